import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from eigenlens import analyze


def analyze_pasilla(reference, **options):
    return analyze(
        reference.get_path("pasilla_counts"), annotations=reference.get_path("pasilla_samples"), **options
    )


def make_noise(n, p=6, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("x")


def make_separated_groups(sizes, p=30, seed=0):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    data = make_noise(len(groups), p, seed) + 2 * make_noise(len(sizes), p, seed + 1).to_numpy()[groups]
    return data.rename("s{}".format).assign(tissue=np.array(list("ABCD"))[groups])


def find_notes(analysis, *substrings):
    return [note for note in analysis.notes if any(substring in note for substring in substrings)]


def test_pasilla_pc1_follows_the_condition(reference):
    analysis = analyze_pasilla(reference, counts=True)
    r2 = analysis.associations().set_index(["annotation", "component"])["r2"]
    assert r2["condition", "PC1"] > 0.9
    assert find_notes(analysis, "confounded", "lying among") == []


def test_pasilla_log_cpm_matches_r(reference):
    expected, analysis = reference.read_expected("pasilla_pca"), analyze_pasilla(reference, counts="logcpm")
    r2 = analysis.associations().pivot(index="annotation", columns="component", values="r2")
    assert set(analysis.variables) == set(expected["top_genes"])
    assert_allclose(r2, expected["r_squared_of_scores_on_sample_columns"], atol=1e-9)


def test_effects_match_scipy_on_complete_rows():
    rng, data = np.random.default_rng(1), make_noise(60)
    data["colour"] = rng.choice(np.array(["red", "green", "blue", None]), 60)
    data["age"] = (data["x0"] + rng.normal(size=60)).where(np.arange(60) > 4)
    data["batch"] = rng.integers(1, 4, 60)
    analysis = analyze(data, n_components=2, supplementary=["age", "batch"])
    table, scores = analysis.associations(), analysis.scores["PC2"]
    second = table[table["component"] == "PC2"].set_index("annotation")
    regression = stats.linregress(data["age"][5:], scores[5:])
    assert second.loc["age", ["r2", "p_value", "n"]].tolist() == pytest.approx(
        [regression.rvalue**2, regression.pvalue, 55]
    )
    for name in ("colour", "batch"):
        anova = stats.f_oneway(*(group for _, group in scores.groupby(data[name].to_numpy())))
        assert second.loc[name, "p_value"] == pytest.approx(anova.pvalue)
    assert_allclose(table["p_adjusted"], stats.false_discovery_control(table["p_value"]))
    assert table["kept"].tolist() == [True, True, False, False, False, False] * 3


def test_untestable_annotations_are_omitted():
    data = make_noise(12).rename("s{}".format)
    sheet = pd.DataFrame({"same": "a", "own": list("abcdefghijkl"), "empty": np.nan, "flat": 0.1})
    analysis = analyze(data, annotations=sheet.set_axis(data.index))
    assert analysis.associations().empty
    assert list(analysis.associations()) == list(analyze(make_separated_groups([4, 4])).associations())


def test_signal_in_a_dropped_component_is_noted():
    data = make_noise(80) * [9, 8, 7, 3, 2, 0.1]
    data["x5"] += np.arange(80) % 2
    analysis = analyze(data.assign(status=["ill", "well"] * 40), scale=False)
    (note,) = find_notes(analysis, "was dropped")
    assert "PC6" in note
    assert "status" in note


def test_confounded_annotations_are_noted():
    data = make_noise(6).assign(condition=list("aaabbb"), lab=list("xxxyyy"), sex=list("fmfmfm"))
    (note,) = find_notes(analyze(data), "confounded")
    assert "'condition' and 'lab'" in note


@pytest.mark.parametrize("sizes", [[5, 5], [6, 6, 6], [200, 40, 9, 1]])
def test_swapped_labels_are_noted(sizes):
    data = make_separated_groups(sizes)
    assert find_notes(analyze(data), "lying among") == []
    data.iloc[[0, sizes[0]], -1] = ["B", "A"]
    first, second = sorted(find_notes(analyze(data), "lying among"))
    assert f"'A' in 'tissue', but lying among the 'B' samples: s{sizes[0]}." in first
    assert "'A' samples: s0." in second


@pytest.mark.slow
def test_unrelated_annotations_are_rarely_noted():
    noted_count = 0
    for seed in range(40):
        rng, data = np.random.default_rng(seed), make_separated_groups([8, 8, 8], seed=seed)
        data = data.assign(sex=rng.choice(["f", "m"], 24), lab=rng.choice(list("xyz"), 24))
        noted_count += bool(find_notes(analyze(data), "confounded", "lying among", "was dropped"))
    assert noted_count <= 2


def test_top_variables_are_the_largest_entries(examples):
    analysis = analyze(examples / "usarrests.csv", n_components=2)
    top = analysis.top_variables(2)
    for component, rows in top.groupby("component"):
        assert rows["variable"].tolist() == analysis.axes[component].abs().nlargest(2).index.tolist()
        assert_allclose(rows["loading"], analysis.loadings.loc[rows["variable"], component])


def test_relabelled_pasilla_sample_is_noted(reference):
    sheet = reference.read_frame("pasilla_samples")
    sheet.loc["untreated3", "condition"] = "treated"
    analysis = analyze(reference.get_path("pasilla_counts"), counts=True, annotations=sheet)
    assert "samples: untreated3." in find_notes(analysis, "lying among")[0]


def test_dropped_components_of_sparse_data_need_no_refit(monkeypatch):
    from scipy.sparse import csr_array

    rng, groups = np.random.default_rng(0), np.arange(1100) % 3
    counts = rng.poisson(rng.lognormal(-3, 1, (3, 1050))[groups]).astype(float)
    sheet = pd.DataFrame({"depth": rng.normal(size=1100)})
    analysis = analyze(csr_array(counts), scale=False, counts=False, annotations=sheet)
    monkeypatch.setattr(type(analysis._fit_result.dataset), "fit", None)
    centred = counts - counts.mean(axis=0)
    pc5_scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -5]
    r2 = analysis.associations().set_index("component")["r2"]
    assert r2["PC5"] == pytest.approx(np.corrcoef(pc5_scores, sheet["depth"])[0, 1] ** 2, abs=1e-5)
