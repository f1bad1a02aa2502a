from typing import get_args

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import analyze, analyze_matrix
from eigenlens.options.settings import RetentionRule


def make_noise(n, p):
    return pd.DataFrame(np.random.default_rng(0).standard_normal((n, p))).add_prefix("v")


@pytest.mark.parametrize("name", ["credit", "decathlon", "bfi", "china_higher_education", "harman23"])
def test_kmo_and_bartlett_match_psych(reference, name):
    psych = reference.read_expected(f"{name}_kmo_bartlett")
    if name == "harman23":
        actual = analyze_matrix(reference.read_frame("harman23_correlation"), n_samples=305).adequacy()
    else:
        actual = analyze(reference.read_frame(name)[psych["columns"]], scale=name != "decathlon").adequacy()
    assert_allclose(actual.kmo, psych["kmo_overall"], rtol=1e-8)
    assert actual.kmo_by_variable.to_dict() == pytest.approx(psych["kmo_per_variable"], rel=1e-8)
    bartlett = {"chi_square": actual.bartlett_chi2, "df": actual.bartlett_df, "p_value": actual.bartlett_p}
    assert bartlett == pytest.approx(psych["bartlett"], rel=1e-8, abs=1e-300)
    assert actual.reasons == []


@pytest.mark.parametrize(
    ("data", "expected_reason"),
    [
        (
            make_noise(30, 4).assign(total=lambda frame: frame.v0 + frame.v2),
            "from the others: v0, v2, total.",
        ),
        (make_noise(6, 9), "6 samples for 9 variables"),
        (make_noise(9, 1), "two variables, got 1"),
    ],
)
def test_undefined_adequacy_gives_reason_without_raising(data, expected_reason):
    analysis = analyze(data, directions="higher", keep="*")
    adequacy = analysis.adequacy()
    assert np.isnan([adequacy.kmo, adequacy.bartlett_chi2, adequacy.bartlett_p]).all()
    assert expected_reason in adequacy.reasons[0]
    assert analysis.ranking()["score"].notna().all()
    assert analysis.retention().loc["parallel", "reason"] == ""


def test_matrix_without_n_samples_gives_partial_results():
    analysis = analyze_matrix(make_noise(50, 4).corr())
    adequacy, retention = analysis.adequacy(), analysis.retention()
    assert adequacy.kmo == pytest.approx(analyze(make_noise(50, 4)).adequacy().kmo)
    assert np.isnan(adequacy.bartlett_p)
    assert "n_samples" in adequacy.reasons[0]
    assert list(retention.index[retention["n_components"].isna()]) == [
        "parallel",
        "mle",
        "gavish-donoho",
        "cross-validation",
    ]
    assert "n_samples" in retention.loc["parallel", "reason"]


def test_uncorrelated_variables_have_no_kmo():
    adequacy = analyze_matrix(np.eye(3), n_samples=50).adequacy()
    assert (np.isnan(adequacy.kmo), adequacy.bartlett_p) == (True, pytest.approx(1))
    assert "x1, x2, x3" in adequacy.reasons[0]


@pytest.mark.parametrize("weights", [None, np.arange(1, 51)])
def test_each_rule_as_n_components_matches_retention_table(examples, weights):
    path = examples / "usarrests.csv"
    counts = analyze(path, n_components=1, row_weights=weights).retention()["n_components"]
    assert counts["share"] == 2
    for rule in get_args(RetentionRule):
        assert analyze(path, n_components=rule, row_weights=weights).n_components == max(1, counts[rule])


def test_parallel_analysis_finds_the_five_personality_traits(reference):
    counts = analyze(reference.read_frame("bfi")).retention()["n_components"]
    assert (counts["kaiser"], counts["parallel"]) == (6, 5)


def test_descriptives_are_of_the_data_before_directions():
    data = make_noise(20, 3)
    expected = data.describe().T[["count", "mean", "std", "min", "50%", "max"]]
    assert_allclose(analyze(data, directions={"v1": "lower"}).descriptives(), expected)


def test_notes_on_a_low_kmo_and_a_tie_at_the_cut(examples):
    opposed = [[1, 0.5, 0.5], [0.5, 1, -0.3], [0.5, -0.3, 1]]
    assert any("under 0.5" in note for note in analyze_matrix(np.array(opposed)).notes)
    equal = analyze_matrix(0.5 + 0.5 * np.eye(4), n_components=2)
    assert any("PC2 and PC3 are tied" in note for note in equal.notes)
    assert not any("KMO" in note or "tied" in note for note in analyze(examples / "credit.csv").notes)
