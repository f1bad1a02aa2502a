import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from eigenlens import InputError, analyze, results
from tests.factories import make_counts, make_frame


def assert_same_fit(actual, expected):
    assert_allclose(actual.variance["eigenvalue"], expected.variance["eigenvalue"], atol=1e-10)
    assert_allclose(actual.scores, expected.scores, atol=1e-8)


def test_options_assign_column_roles():
    frame = make_frame().assign(group=["a", "b"] * 20, flat=7, w=np.arange(1, 41))
    analysis = analyze(frame, exclude="v0", supplementary=["v1"], row_weights="w")
    assert list(analysis.variables) == ["v2", "v3", "v4"]
    assert list(analysis.annotations) == ["group", "v1"]
    assert analysis.roles.left_out == {"v0": "excluded", "flat": "constant"}
    assert analysis.roles.weights == "w"


def test_unused_columns_are_not_validated(tmp_path):
    frame = make_frame().astype({"v0": object})
    frame.iloc[3, 0], frame.iloc[4, 1] = "1O.5", np.nan
    frame.to_csv(path := tmp_path / "typo.csv")
    with pytest.raises(InputError, match=r"1O\.5"):
        analyze(path)
    expected = analyze(frame[["v2", "v3", "v4"]])
    assert_same_fit(analyze(path, exclude=["v0", "v1"]), expected)
    assert_same_fit(analyze(path, columns=["v2", "v3", "v4"]), expected)
    assert_allclose(analyze(path, exclude=["v0", "v1"]).project(path), expected.scores)


@pytest.mark.parametrize("argument", ["columns", "exclude", "supplementary", "row_weights"])
def test_unknown_column_suggests_close_match(argument):
    with pytest.raises(InputError, match="Did you mean 'height'"):
        analyze(make_frame().rename(columns={"v0": "height"}), **{argument: "hieght"})


def test_text_column_in_columns_is_rejected():
    with pytest.raises(InputError, match=r"'group'.*text"):
        analyze(make_frame().assign(group=["a", "b"] * 20), columns=["v0", "group"])


def test_integer_row_weights_equal_repeated_rows():
    frame = make_frame()
    weights = pd.Series(np.arange(40) % 3 + 1, frame.index)
    repeated = analyze(frame.loc[frame.index.repeat(weights)].to_numpy(), 2, ddof=0)
    for row_weights in (weights.to_numpy(), weights[::-1]):
        analysis = analyze(frame, 2, ddof=0, row_weights=row_weights)
        assert_allclose(analysis.loadings, repeated.loadings)
        assert_allclose(analysis.correlation, repeated.correlation)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "2 row weights for 40"),
        ([1, -1] * 20, "'s1'"),
        (pd.Series(1, [f"t{i}" for i in range(40)]), "labels"),
    ],
)
def test_invalid_row_weights_are_rejected(weights, message):
    with pytest.raises(InputError, match=message):
        analyze(make_frame(), row_weights=weights)


def test_missing_values_are_reported_dropped_or_imputed():
    frame = make_frame()
    frame.iloc[[2, 5], 1] = frame.iloc[5, 3] = np.nan
    with pytest.raises(InputError, match=r"(?s)v1 \(2\), v3 \(1\).*--missing drop.*--missing impute"):
        analyze(frame)
    weights = np.arange(1.0, 41)
    dropped = analyze(frame, missing="drop", row_weights=weights)
    assert_same_fit(dropped, analyze(frame.dropna(), row_weights=np.delete(weights, [2, 5])))
    assert any("s2, s5" in note for note in dropped.notes)
    filled = analyze(frame, 2, missing="impute")
    assert filled.imputed[["sample", "variable"]].to_numpy().tolist() == [
        ["s2", "v1"],
        ["s5", "v1"],
        ["s5", "v3"],
    ]
    assert_allclose(filled.imputed["value"], filled.data.to_numpy()[frame.isna()])
    pd.testing.assert_frame_equal(filled.data.mask(frame.isna()), frame)


def test_empty_column_is_excluded_before_rows_are_dropped():
    frame = make_frame().assign(blank=np.nan)
    assert_same_fit(analyze(frame, missing="drop"), analyze(make_frame()))


def test_imputed_cells_are_in_original_units():
    frame = make_frame()
    frame.iloc[2, 1] = np.nan
    plain, reoriented = (
        analyze(frame, 2, missing="impute", directions=directions) for directions in (None, {"v1": "lower"})
    )
    assert_allclose(reoriented.imputed["value"], plain.imputed["value"], rtol=1e-5)


def test_infinite_value_error_names_cell():
    frame = make_frame()
    frame.iloc[7, 2] = -np.inf
    with pytest.raises(InputError, match="'s7', column 'v2' is infinite"):
        analyze(frame, missing="drop")


def test_directions_apply_to_new_rows_and_are_inverted():
    frame = make_frame()
    analysis = analyze(frame, None, directions={"v0": "lower", "v1": 50, "v2": (-1e3, 1e3)})
    assert_allclose(analysis.data["v0"], frame["v0"].max() - frame["v0"])
    assert_allclose(analysis.data["v1"], 1 - (frame["v1"] - 50).abs() / (frame["v1"] - 50).abs().max())
    assert analysis.roles.left_out == {"v2": "constant"}
    assert_allclose(analysis.project(frame.iloc[:2]), analysis.scores.iloc[:2])
    assert_allclose(analysis.reconstruct()[["v0", "v3"]], frame[["v0", "v3"]])
    assert "v1" in analysis.reconstruction_notes[0]
    with pytest.raises(InputError, match=r"Column 'v0'.*Did you mean 'lower'"):
        analyze(frame, directions={"v0": "lowr"})


@pytest.mark.parametrize("offset", [0, 1])
def test_log_is_applied_and_inverted(offset):
    frame = make_frame().abs()
    frame.iloc[0, 0] = 1 - offset
    analysis = analyze(frame, None, log=True)
    assert_allclose(analysis.data, np.log2(frame + offset))
    assert_allclose(analysis.reconstruct(), frame, atol=1e-9)
    assert_allclose(analysis.project(frame.iloc[1:]), analysis.scores.iloc[1:])
    with pytest.raises(InputError, match=r"'s0', column 'v1'.*no logarithm"):
        analysis.project(frame.assign(v1=-3))


def test_top_selects_highest_variance():
    frame = make_frame()
    analysis = analyze(frame, top=2)
    assert set(analysis.variables) == set(frame.var().nlargest(2).index)
    assert any("share of their variance" in note for note in analysis.notes)


@pytest.mark.parametrize("method", [True, "logcpm"])
def test_counts_read_genes_in_rows_and_project_single_sample(method):
    genes = make_counts()
    analysis = analyze(genes, 2, counts=method, top=50)
    assert analysis.data.shape == (8, 50)
    assert not analysis.model.scale
    assert abs(np.corrcoef(analysis.scores["PC1"], np.arange(8) < 4)[0, 1]) > 0.99
    assert_allclose(analysis.project(genes[["s3"]].iloc[::-1]), analysis.scores.loc[["s3"]])
    assert_same_fit(analyze(genes.T, 2, counts=method, top=50, variables_in_rows=False), analysis)
    assert any(f"{(genes.sum(axis=1) == 0).sum()} genes with no counts" in note for note in analysis.notes)


def test_featurecounts_metadata_columns_are_not_samples(tmp_path):
    genes = make_counts()
    extra = pd.DataFrame(
        {"Chr": "1;1", "Start": "10;40", "End": 90, "Strand": "+", "Length": range(400)}, genes.index
    )
    text = extra.join(genes).to_csv(sep="\t", index_label="Geneid")
    (path := tmp_path / "counts.txt").write_text("# Program:featureCounts v2.0.1\n" + text)
    assert_same_fit(analyze(path, counts=True), analyze(genes, counts=True))
    assert_same_fit(analyze(path, counts=True, exclude="s2"), analyze(genes.drop(columns="s2"), counts=True))


def test_invalid_counts_error_names_sample():
    with pytest.raises(InputError, match="'g0' is -1 in 's1'"):
        analyze(make_counts().assign(s1=-1), counts=True)
    with pytest.raises(InputError, match="no counts at all: s1"):
        analyze(make_counts().assign(s1=0), counts=True)


def test_pasilla_first_component_separates_conditions(reference):
    analysis = analyze(
        reference.get_path("pasilla_counts"), counts=True, annotations=reference.get_path("pasilla_samples")
    )
    assert (
        analysis.associations().set_index(["annotation", "component"]).loc[("condition", "PC1"), "r2"] > 0.9
    )


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize(
    "arguments", [{}, {"log": True, "top": 6}, {"exclude": "x2", "supplementary": "x3"}, {"missing": "drop"}]
)
def test_sparse_equals_dense(layout, arguments):
    values = np.random.default_rng(0).poisson(0.5, (60, 10)) * np.arange(10.0)
    if "missing" in arguments:
        values[4, 4] = np.nan
    analysis, expected = analyze(layout(values), 3, **arguments), analyze(values, 3, **arguments)
    assert list(analysis.variables) == list(expected.variables)
    assert_same_fit(analysis, expected)
    assert_allclose(analysis.project(layout(values[:3])), expected.scores[:3])
    with pytest.raises(InputError, match="sparse"):
        _ = analysis.data


def test_sparse_counts_equal_dense(monkeypatch):
    monkeypatch.setattr("eigenlens.stats.rows.MAX_DENSIFIED_CELLS", 1200)
    values = make_counts().to_numpy()
    analysis, expected = (
        analyze(matrix, counts=True, top=50) for matrix in (sparse.csr_array(values), values)
    )
    assert_same_fit(analysis, expected)
    assert_allclose(
        results.get_original_data(analysis._fit_result), results.get_original_data(expected._fit_result)
    )
    assert_allclose(analysis.project(sparse.csr_array(values)), expected.scores)


@pytest.mark.parametrize("as_frame", [False, True])
def test_empty_column_is_excluded_in_either_orientation(tmp_path, as_frame):
    def analyze_text(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return analyze(pd.read_csv(tmp_path / "t.csv") if as_frame else tmp_path / "t.csv", **options)

    analysis = analyze_text("name,a,b,c\np,1,5,\nq,4,2,\nr,7,9,\n")
    assert (analysis.variables.tolist(), analysis.roles.left_out) == (["a", "b"], {"c": "empty"})
    analysis = analyze_text("gene,s1,s2,s3\ngroup,a,,b\ng1,1,,3\ng2,4,,6\n", variables_in_rows=True)
    assert analysis.annotations["group"].to_dict() == {"s1": "a", "s3": "b"}
