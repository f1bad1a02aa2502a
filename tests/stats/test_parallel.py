import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenlens.stats.structure.parallel import simulate_noise_thresholds


def simulate_reference_thresholds(variances, n_samples, draws):
    data = np.random.default_rng(1).standard_normal((draws, n_samples, len(variances)))
    data -= data.mean(axis=1, keepdims=True)
    data *= np.sqrt(variances) / np.linalg.norm(data, axis=1, keepdims=True)
    products = data.mT @ data if n_samples > len(variances) else data @ data.mT
    return np.percentile(np.linalg.eigvalsh(products)[:, ::-1], 95, axis=0)[: n_samples - 1]


@pytest.mark.parametrize(
    ("n_samples", "variances", "draws"),
    [
        (60, np.ones(8), 1500),
        (60, np.geomspace(1, 100, 8), 1500),
        (12, np.ones(30), 1500),
        (7, np.ones(400), 1000),
        (15, np.arange(1, 501) ** -0.7, 600),
        (250, np.ones(110), 400),
        (105, np.ones(400), 100),
    ],
    ids=["tall", "unscaled", "wide", "pooled", "pooled and unscaled", "tridiagonal", "wide tridiagonal"],
)
@pytest.mark.slow
def test_thresholds_match_direct_simulation(n_samples, variances, draws):
    expected = simulate_reference_thresholds(variances, n_samples, draws)
    assert_allclose(
        simulate_noise_thresholds(variances, n_samples - 1, draws), expected, atol=0.02 * expected[0]
    )


@pytest.mark.parametrize(("n_samples", "n_variables"), [(100_000, 50), (200, 20_000)])
def test_large_shapes_reach_the_marchenko_pastur_edge(n_samples, n_variables):
    excess = simulate_noise_thresholds(np.ones(n_variables), n_samples - 1, draws=40)[0] - max(
        1, n_variables / n_samples
    )
    assert excess == pytest.approx(
        (1 + np.sqrt(n_variables / n_samples)) ** 2 - max(1, n_variables / n_samples), rel=0.08
    )


def test_thresholds_depend_on_seed_and_not_on_column_order():
    variances = np.arange(1.0, 6)
    assert_array_equal(
        simulate_noise_thresholds(variances, 20), simulate_noise_thresholds(variances[::-1], 20)
    )
    assert (
        simulate_noise_thresholds(variances, 20) != simulate_noise_thresholds(variances, 20, seed=1)
    ).all()
