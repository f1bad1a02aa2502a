"""Time courses, batches coded as numbers, and labels that may be wrong."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eigenlens import analyze
from eigenlens.results.covariates import to_covariate
from eigenlens.stats.levels import has_levels
from eigenlens.stats.quality.associations import Covariate, compute_effect
from eigenlens.stats.quality.neighbors import estimate_agreement_probability
from eigenlens.stats.structure.noise import count_above_noise
from tests.results.simulated_experiments import make_clustered_data, make_time_course


def find_notes(analysis, substring):
    return [note for note in analysis.notes if substring in note]


def test_transient_time_response_explains_pc1():
    data, sheet = make_time_course()
    analysis = analyze(data, scale=False, annotations=sheet)
    row = analysis.associations().set_index(["annotation", "component"]).loc["minute", "PC1"]
    scores = analysis.scores["PC1"]
    anova = stats.f_oneway(*(group for _, group in scores.groupby(sheet["minute"])))
    assert row["kind"] == "category"
    assert row["r2"] == pytest.approx(scores.groupby(sheet["minute"]).transform("mean").var() / scores.var())
    assert row["r2"] > 0.98
    assert row["p_value"] == pytest.approx(2 * anova.pvalue, rel=1e-6, abs=0)
    assert not find_notes(analysis, "lying among")


def test_linear_trend_over_levels_matches_regression():
    dose = np.repeat(np.arange(12) * 5.0, 2)
    column = dose / 20 + np.random.default_rng(0).normal(size=24)
    result, regression = (
        compute_effect(Covariate(dose, False), column[:, None]),
        stats.linregress(dose, column),
    )
    assert [result.r2[0], result.p_values[0]] == pytest.approx([regression.rvalue**2, 2 * regression.pvalue])


@pytest.mark.parametrize(("times", "replicates"), [(3, 3), (6, 6), (24, 2)])
def test_combined_trend_and_anova_test_controls_false_positive_rate(times, replicates):
    minutes = np.repeat(np.arange(times) * 15.0, replicates)
    columns = np.random.default_rng(0).normal(size=(len(minutes), 20_000))
    p_values = compute_effect(Covariate(minutes, False), columns).p_values
    assert 0.02 < np.mean(p_values < 0.05) <= 0.053
    assert np.mean(p_values < 0.005) <= 0.006


@pytest.mark.parametrize("name", ["batch", "Charge", "提取日"])
def test_integer_batch_codes_are_categorical_for_any_column_name(name):
    batches = np.repeat([1, 2, 3], 6)
    data = make_clustered_data(batches - 1)
    as_text, as_codes = (
        analyze(data, annotations=pd.DataFrame({name: column}, data.index))
        for column in (batches.astype(str), batches)
    )
    pd.testing.assert_frame_equal(as_codes.associations(), as_text.associations())
    pd.testing.assert_frame_equal(
        as_codes.supplementary_categories().coordinates, as_text.supplementary_categories().coordinates
    )
    assert as_codes.supplementary_variables().empty
    batches[[0, 17]] = 3, 1
    swapped = analyze(data, annotations=pd.DataFrame({name: batches}, data.index))
    assert find_notes(swapped, "mislabelled")[0].startswith(
        f"Labelled '1' in '{name}', but lying among the '3'"
    )


def test_column_name_does_not_make_measurements_categorical():
    ages = pd.Series(np.random.default_rng(0).integers(20, 70, 200))
    assert not to_covariate(ages).to_categorical().is_category
    assert has_levels(np.repeat(np.arange(1.0, 31), 2))


def test_swap_between_time_points_is_detected():
    data, sheet = make_time_course()
    sheet.loc[["s0", "s12"], "minute"] = 30, 0
    first, second = find_notes(analyze(data, scale=False, annotations=sheet), "mislabelled")
    assert "'0' in 'minute', but lying among the '30' samples: s12." in first
    assert "samples: s0." in second


def test_agreement_p_value_matches_enumeration():
    clusters = np.repeat([0, 1], 6)
    difference_counts = (np.array(list(itertools.product([0, 1], repeat=12))) != clusters).sum(axis=1)
    mismatch_counts = np.minimum(difference_counts, 12 - difference_counts)
    assert estimate_agreement_probability(clusters, np.array([0]), np.array([1])) == pytest.approx(
        np.mean(mismatch_counts <= 1)
    )


@pytest.mark.parametrize("n", [8, 10, 12])
def test_random_labels_are_rarely_flagged(n):
    data, rng = make_clustered_data(np.arange(n) % 2), np.random.default_rng(n)
    flagged_count = 0
    for _ in range(6):
        sheet = pd.DataFrame(rng.choice(["f", "m"], (n, 25)), data.index).add_prefix("trait")
        flagged_names = {
            note.values["name"] for note in find_notes(analyze(data, annotations=sheet), "lying among")
        }
        flagged_count += len(flagged_names)
    assert flagged_count <= 2


def test_swap_in_small_sample_is_reported_as_uncertain():
    data = make_clustered_data(np.repeat([0, 1], 5))
    analysis = analyze(data.assign(tissue=list("BAAAAABBBB")))
    assert len(find_notes(analysis, "may be chance")) == 2
    assert not find_notes(analysis, "mislabelled")


def test_swap_is_detected_in_alternating_design():
    data = make_clustered_data(np.array([1, 0, *[0, 1] * 5]))
    notes = find_notes(analyze(data.assign(tissue=list("AB" * 6))), "mislabelled")
    assert [note.values["samples"] for note in notes] == [["s0"], ["s1"]]


@pytest.mark.parametrize("order", [range(10), [7, 2, 9, 0, 4, 5, 1, 8, 3, 6]])
def test_swap_is_detected_in_balanced_design_for_any_row_order(order):
    data = make_clustered_data(np.array([0, 1, 0, 0, 0, 1, 1, 1, 0, 1])).assign(tissue=list("AAAAABBBBB"))
    data.index = [f"S{number}" for number in range(5, 15)]
    notes = find_notes(analyze(data.iloc[list(order)]), "check for a swap")
    assert sorted(note.values["samples"] for note in notes) == [["S13"], ["S6"]]


def test_no_mislabel_note_if_another_annotation_explains_clusters():
    data = make_clustered_data(np.repeat([0, 1], 6)).assign(sex=list("mffffffmmmmm"))
    assert find_notes(analyze(data), "mislabelled")
    assert not find_notes(analyze(data.assign(tissue=list("AAAAAABBBBBB"))), "lying among")


def test_no_mislabel_note_for_overlapping_stages(reference):
    cells = reference.read_frame("guo_embryo").query("num_cells <= 16")
    assert not find_notes(analyze(cells, supplementary=["num_cells"]), "lying among")


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(("n", "p", "k"), [(40, 10, 0), (12, 300, 0), (12, 300, 2), (150, 60, 2)])
def test_signal_component_count_equals_factor_count(n, p, k, scale):
    counts = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = rng.normal(size=(n, k)) * [3, 1][:k] @ rng.normal(size=(k, p)) + rng.normal(size=(n, p))
        counts.append(count_above_noise(analyze(data, 3, scale=scale)._fit_result.model, n))
    assert counts.count(k) >= 9


@pytest.mark.parametrize(("factors", "counts"), [(3, range(3, 11)), (20, [20])])
def test_heteroscedastic_noise_adds_few_default_components(factors, counts):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(100, 2000)) * rng.lognormal(0, 0.2, (100, 1))
    data = rng.normal(size=(100, factors)) @ rng.normal(0, 0.3, (factors, 2000)) + noise
    assert analyze(data).n_components in counts
