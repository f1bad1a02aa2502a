from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens.fitting import fit_covariance, fit_pca
from eigenlens.options.settings import RetentionRule
from eigenlens.stats.structure.retention import (
    compute_marchenko_pastur_median,
    count_by_rule,
    count_supported_components,
)
from eigenlens.utils.errors import InputError


def make_three_factor_data(n_samples, n_variables):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n_samples, 3))[:, np.arange(n_variables) % 3] + 0.6 * rng.standard_normal(
        (n_samples, n_variables)
    )


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("rule", get_args(RetentionRule))
def test_rule_recovers_three_factors(rule, scale):
    data = np.column_stack([make_three_factor_data(400, 18), np.ones(400)])
    assert count_by_rule(rule, fit_pca(data, scale=scale)) == 3


@pytest.mark.parametrize("rule", ["parallel", "broken-stick", "gavish-donoho"])
def test_rule_recovers_three_factors_in_wide_data(rule):
    assert count_by_rule(rule, fit_pca(make_three_factor_data(40, 600), scale=True)) == 3


def test_kaiser_and_broken_stick_match_hand_calculation():
    # For a total variance of 48, the broken-stick thresholds are 25, 13, 7 and 3; Kaiser's is 12.
    model = fit_covariance(np.diag([26.0, 12.5, 7.5, 2]), n_samples=None)
    assert (
        count_supported_components("kaiser", model),
        count_supported_components("broken-stick", model),
    ) == (2, 1)


def test_uncorrelated_data_retains_one_component():
    model = fit_covariance(np.eye(5), n_samples=100, scale=True)
    assert (count_supported_components("kaiser", model), count_by_rule("kaiser", model)) == (0, 1)


@pytest.mark.parametrize("weighted", [False, True])
def test_parallel_analysis_false_positive_rate_is_near_5_percent(weighted):
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=80) if weighted else None
    models = [fit_pca(rng.standard_normal((80, 5)), scale=True, row_weights=weights) for _ in range(100)]
    assert (
        1 <= sum(count_supported_components("parallel", model, weights=weights) > 0 for model in models) <= 11
    )


def test_marchenko_pastur_median_matches_published_and_simulated_values():
    # For a square matrix, Gavish and Donoho's threshold is 2.858 times the median singular value.
    assert 4 / np.sqrt(3 * compute_marchenko_pastur_median(1)) == pytest.approx(2.858, abs=1e-3)
    noise = np.random.default_rng(0).standard_normal((1600, 400))
    assert_allclose(
        compute_marchenko_pastur_median(0.25), np.median(np.linalg.eigvalsh(noise.T @ noise)) / 1600, 0.01
    )


@pytest.mark.parametrize("rule", ["parallel", "mle", "gavish-donoho"])
def test_rule_without_n_samples_raises(rule):
    with pytest.raises(InputError, match="n_samples"):
        count_by_rule(rule, fit_covariance(np.diag([3.0, 2, 1]), n_samples=None))
