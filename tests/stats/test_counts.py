import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenlens import InputError, analyze
from eigenlens.stats.counts import fit_count_transform, select_top_variance


def simulate_counts(n=12, genes=3000, dispersion=0.1, level=4.0, seed=0):
    rng = np.random.default_rng(seed)
    depth = np.exp(rng.normal(0, 0.5, n))
    means = np.outer(depth, np.exp(rng.normal(level, 2, genes)))
    return rng.poisson(rng.gamma(1 / dispersion, means * dispersion)), depth


def test_size_factors_are_the_median_of_ratios(reference):
    counts = reference.read_frame("pasilla_counts").to_numpy().T
    logs = np.log(counts[:, counts.all(axis=0)])
    expected = np.exp(np.median(logs - logs.mean(axis=0), axis=1))
    assert_allclose(fit_count_transform(counts).compute_size_factors(counts), expected)


@pytest.mark.parametrize("level", [4, -5])
def test_size_factors_recover_depth_when_every_gene_has_a_zero(level):
    counts, depth = simulate_counts(n=40, level=level)
    counts[np.arange(3000) % 40, np.arange(3000)] = 0
    error = np.log(fit_count_transform(counts).compute_size_factors(counts) / depth)
    assert error.std() < 0.2


def test_transformed_variance_is_independent_of_mean():
    counts, _ = simulate_counts(n=60)
    transform = fit_count_transform(counts)
    deviations, mean = transform.transform(counts).std(axis=0), counts.mean(axis=0)
    assert transform.knee == pytest.approx(10, rel=0.3)
    assert np.median(deviations[(mean > 2) & (mean < 8)]) == pytest.approx(
        np.median(deviations[mean > 500]), rel=0.15
    )


def test_large_counts_approach_log2():
    counts, _ = simulate_counts()
    transform = fit_count_transform(counts)
    normalised = counts / transform.compute_size_factors(counts)[:, None]
    large = normalised > 2000
    assert_allclose(transform.transform(counts)[large], np.log2(normalised[large]), atol=0.02)


@pytest.mark.parametrize("method", ["vst", "logcpm"])
def test_transform_of_subset_matches_full_table(method):
    counts, _ = simulate_counts()
    transform = fit_count_transform(counts, method)
    expected, genes = transform.transform(counts), transform.select_top_genes(counts, 50)
    assert_array_equal(genes, np.sort(np.argsort(-expected.var(axis=0))[:50]))
    assert_allclose(transform.transform(counts[3:4], genes), expected[3:4, genes])


def test_constant_columns_are_never_among_the_most_variable():
    values = np.array([[0.1, 1, 1e9], [0.1, 5, 1e9 + 1], [0.1, 9, 1e9]])
    assert select_top_variance(values, 3).tolist() == [1, 2]
    assert select_top_variance(values, 1).tolist() == [1]


@pytest.mark.parametrize(("cell", "message"), [(-1, "negative"), (np.nan, "empty cell"), (0, "at all: 1")])
def test_invalid_counts_are_rejected(cell, message):
    with pytest.raises(InputError, match=message):
        analyze(np.array([[1, 2, 3], [cell, 0, 0], [4, 5, 6]]).T, counts=True)
