import numpy as np
import pytest
from scipy import stats

from eigenlens.stats.quality import limits


@pytest.mark.parametrize(("n", "k"), [(10, 2), (40, 28), (5000, 3)])
def test_t2_limits_equal_beta_and_f_quantiles(n, k):
    expected_fitted = (n - 1) ** 2 / n * stats.beta.isf(0.01, k / 2, (n - k - 1) / 2)
    expected_new = k * (n**2 - 1) / (n * (n - k)) * stats.f.isf(0.01, k, n - k)
    assert limits.compute_fitted_t2_limit(n, k, 1, 0.01) == pytest.approx(expected_fitted)
    assert limits.compute_new_t2_limit(n, k, 1, 0.01) == pytest.approx(expected_new)
    assert limits.compute_new_t2_rate(n, k, 1, expected_new) == pytest.approx(0.01)


@pytest.mark.parametrize("df", [1, 5, 20_000])
@pytest.mark.parametrize("rate", [0.2, 0.005, 1e-6])
def test_equal_weights_give_chi_square_and_beta_quantiles(df, rate):
    weight, count, n = np.array([2.0]), np.array([df]), 2 * df + 20
    log_limit = np.interp(
        limits.compute_normal_score(rate), *limits.approximate_chi_square_mixture(weight, count)
    )
    assert stats.chi2.sf(np.exp(log_limit) / 2, df) == pytest.approx(rate, rel=0.1)
    quantile = limits.compute_fitted_q_limit(weight, count, n, 1, rate) / 2 * n / (n - 1) ** 2
    assert stats.beta.sf(quantile, df / 2, (n - 1 - df) / 2) == pytest.approx(rate, rel=0.1)


def test_dominant_weight_matches_simulated_tail_rate():
    rng = np.random.default_rng(0)
    draws = 10 * rng.chisquare(1, 400_000) + rng.chisquare(100, 400_000)
    quantile_table = limits.approximate_chi_square_mixture(np.array([10.0, 1]), np.array([1, 100]))
    log_limit = np.interp(limits.compute_normal_score(0.005), *quantile_table)
    assert np.mean(np.log(draws) > log_limit) == pytest.approx(0.005, rel=0.2)
