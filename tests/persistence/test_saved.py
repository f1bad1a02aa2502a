import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from eigenlens import PCA, InputError, analyze, load
from eigenlens.persistence.model_file import read_model, write_model
from tests.cli.runner import run_cli
from tests.factories import make_counts, make_frame


def save_and_load(analysis, tmp_path, **save_options):
    analysis.save(tmp_path / "model", **save_options)
    return load(tmp_path / "model")


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"log": True, "top": 4},
        {"robust": True},
        {"directions": {"v0": "lower", "v1": 50, "v2": (45, 55)}},
    ],
)
def test_loaded_model_matches_analysis_on_raw_rows(tmp_path, arguments):
    frame = make_frame().abs().assign(flat=1.0)
    analysis = analyze(frame, 2, exclude="v4", **{"directions": "higher"} | arguments)
    model, new = save_and_load(analysis, tmp_path, ranking="components"), frame.iloc[:7]
    assert isinstance(model, PCA)
    for rows in (new, new.iloc[:, ::-1], new.drop(columns="v4").to_numpy()):
        assert_allclose(model.transform(rows), analysis.scores[:7])
    pd.testing.assert_frame_equal(model.project(new), analysis.project(new))
    pd.testing.assert_frame_equal(model.outliers(new, 0.05), analysis.outliers(new, 0.05))
    assert_allclose(model.ranking(new)["score"], analysis.ranking("components")["score"][:7])
    assert_allclose(model.inverse_transform(model.transform(new)), analysis.reconstruct()[:7])
    assert_allclose(model.score_samples(new), analysis.model.score_samples(analysis.data[:7]))
    assert_allclose(save_and_load(model, tmp_path).transform(new), analysis.scores[:7])


def test_counts(tmp_path):
    analysis = analyze(make_counts(), 2, counts=True, top=30)
    model = save_and_load(analysis, tmp_path)
    assert_allclose(model.transform(make_counts()[["s1"]]), analysis.scores.loc[["s1"]])
    with pytest.raises(InputError, match="composite score"):
        model.ranking(make_counts())


def test_file_contains_no_row_data(tmp_path):
    sizes = []
    for n in (100, 1000):
        analyze(make_frame(n).assign(secret="diagnosis"), 2, directions="higher").save(
            path := tmp_path / "model.npz"
        )
        assert not any(
            private_value in path.read_bytes() for private_value in (b"s17", b"secret", b"diagnosis")
        )
        with np.load(path) as arrays:
            sizes.append({name: arrays[name].size for name in arrays if name != "header"})
    assert sizes[0] == sizes[1]


def test_estimator_file_loads_as_estimator(tmp_path):
    assert isinstance(save_and_load(PCA(2).fit(make_frame()), tmp_path), PCA)


def test_refitting_saved_analysis_raises(tmp_path):
    model = save_and_load(analyze(make_frame()), tmp_path)
    for refit in (model.fit, model.partial_fit, model.fit_transform):
        with pytest.raises(InputError, match=r"saved analysis.*analyze"):
            refit(make_frame())


def test_corrupt_preprocessing_raises(tmp_path):
    analyze(make_frame()).save(path := tmp_path / "model.npz")
    write_model(path, read_model(path)[0], {"analysis": {"recipe": {}}})
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_input_is_not_overwritten(tmp_path):
    make_frame().to_csv(path := tmp_path / "data.csv")
    with pytest.raises(InputError, match=r"data\.csv.*input"):
        analyze(path).save(path)


def test_directions_apply_after_log(tmp_path):
    frame = make_frame()
    analysis = analyze(frame, None, log=True, directions={"v0": "lower", "v1": 50})
    assert_allclose(analysis.data["v0"], np.log2(frame["v0"].max() / frame["v0"]), atol=1e-12)
    distance = np.abs(np.log(frame["v1"] / 50))
    assert_allclose(analysis.data["v1"], 1 - distance / distance.max(), atol=1e-12)
    assert_allclose(analysis.reconstruct(), frame.assign(v1=analysis.data["v1"]), atol=1e-9)
    assert_allclose(save_and_load(analysis, tmp_path).project(frame), analysis.scores, atol=1e-9)


@pytest.mark.parametrize("arguments", [{}, {"log": True}, {"stream": True}])
def test_changed_constant_column_is_an_outlier(tmp_path, arguments):
    frame = make_frame().assign(valve=0.7)
    frame.to_csv(tmp_path / "normal.csv")
    analysis = analyze(tmp_path / "normal.csv", 2, **arguments)
    new = frame.mean().to_frame().T.iloc[[0, 0]].assign(valve=[0.7, 0.6])
    for model in (analysis, save_and_load(analysis, tmp_path)):
        assert model.outliers(new)[["outlier", "blame"]].to_numpy().tolist() == [[False, ""], [True, "valve"]]
        assert not model.outliers(new.drop(columns="valve"))["outlier"].any()


def test_model_of_unnamed_columns_takes_named_rows_by_position(tmp_path):
    analysis = analyze(make_frame().to_numpy())
    assert_allclose(save_and_load(analysis, tmp_path).project(make_frame()), analysis.scores, atol=1e-9)


def test_edited_components_apply_to_every_method(examples, tmp_path):
    rows = examples / "usarrests.csv"
    analysis = analyze(rows, log=True)
    analysis.save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    model.components_[0] *= -1
    for predictor in (model, clone(model)):
        assert_allclose(predictor.project(rows), analysis.scores * [-1, 1])
        assert_allclose(predictor.transform(rows), analysis.scores * [-1, 1])


def test_loaded_estimator_outliers_match_command(examples, tmp_path):
    normal, new = (pd.read_csv(examples / f"pump_{name}.csv", index_col=0) for name in ("normal", "new"))
    PCA(3, scale=True, whiten=True).fit(normal).save(tmp_path / "m.npz")
    run_cli("project", tmp_path / "m.npz", examples / "pump_new.csv", "--out", tmp_path)
    written, model = pd.read_csv(tmp_path / "scores.csv", index_col=0), load(tmp_path / "m.npz")
    assert model.outliers(new)["outlier"].tolist() == written["outlier"].tolist()
    assert 0 < written["outlier"].sum() < len(new)
    assert_allclose(model.project(new), written[["PC1", "PC2", "PC3"]])
    assert_allclose(model.project(new), model.transform(new))
    assert clone(model).fit(new).get_feature_names_out().tolist() == ["pca0", "pca1", "pca2"]


def test_unknown_step_raises(examples, tmp_path):
    analyze(examples / "credit.csv").save(tmp_path / "m.npz")
    model, extras = read_model(tmp_path / "m.npz")
    extras["analysis"]["recipe"]["smoothing"] = 3
    write_model(tmp_path / "m.npz", model, extras)
    with pytest.raises(InputError, match=r"m\.npz.*smoothing"):
        load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    "options",
    [
        {"log": True},
        {"winsorize": 0.1},
        {"missing_codes": [7.9], "missing": "drop"},
        {"directions": {"Rape": 20}},
    ],
)
def test_each_step_transforms_fitted_and_new_rows_equally(examples, tmp_path, options):
    frame = pd.read_csv(examples / "usarrests.csv", index_col=0)
    analysis = analyze(frame, top=3, **options)
    for model in (analysis, save_and_load(analysis, tmp_path)):
        assert_allclose(model.project(frame.loc[analysis.scores.index]), analysis.scores)


def test_limits_are_recomputed_when_components_are_dropped(examples, tmp_path):
    model = save_and_load(analyze(examples / "usarrests.csv"), tmp_path)
    model.components_ = model.components_[:1]
    expected = analyze(examples / "usarrests.csv", 1, stream=True).outliers(examples / "usarrests.csv")
    pd.testing.assert_frame_equal(model.outliers(examples / "usarrests.csv"), expected)
