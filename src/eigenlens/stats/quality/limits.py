"""Control limits of T² and Q.

`rate` is the probability of exceeding a limit, `n` the number of fitted rows and `k` that of components.
"""

from statistics import NormalDist

import numpy as np

MAD_TO_SD = 1 / NormalDist().inv_cdf(0.75)


def split_alpha(alpha: float) -> float:
    """Return the rate at which two independent tests have the combined false-alarm rate `alpha`."""
    return alpha / (1 + (1 - alpha) ** 0.5)


def compute_normal_score(rate: float) -> float:
    return -NormalDist().inv_cdf(rate)


def compute_chi_square_limit(k: int, rate: float) -> float:
    from scipy.special import chdtri

    return float(chdtri(k, rate))


def compute_fitted_t2_limit(n: int, k: int, ddof: int, rate: float) -> float:
    from scipy.special import betainccinv

    # With n - 1 components every fitted row has the same T², which rounding must not push over the limit.
    quantile = betainccinv(k / 2, (n - k - 1) / 2, rate) if k < n - 1 else 1.001
    return float((n - ddof) * (n - 1) / n * quantile)


def compute_new_t2_limit(n: int, k: int, ddof: int, rate: float) -> float:
    """Return k(n² - 1) / (n(n - k)) · F(k, n - k), via the beta distribution for accuracy at tiny rates."""
    from scipy.special import betaincinv

    return float((n - ddof) * (n + 1) / n * (1 / betaincinv((n - k) / 2, k / 2, rate) - 1))


def compute_new_t2_rate(n: int, k: int, ddof: int, limit: float) -> float:
    """Return the rate at which new rows exceed `limit`. This inverts `compute_new_t2_limit`."""
    from scipy.special import betainc

    return float(betainc((n - k) / 2, k / 2, 1 / (1 + limit * n / ((n - ddof) * (n + 1)))))


def compute_fitted_q_limit(
    eigenvalues: np.ndarray, multiplicities: np.ndarray, n: int, ddof: int, rate: float
) -> float:
    """Return the Q limit of a fitted row, given the dropped `eigenvalues` and their `multiplicities`.

    For any eigenvalues, a Gaussian row has a uniformly random direction in the n - 1 centred dimensions.
    Its Q is the average of the eigenvalues, weighted by the squared coordinates of that direction.
    """
    normal_scores, log_quantiles = approximate_chi_square_mixture(
        np.append(eigenvalues, 0), np.append(multiplicities, n - 1 - multiplicities.sum()), ratio=True
    )
    return float(
        (n - ddof) * (n - 1) / n * np.exp(np.interp(compute_normal_score(rate), normal_scores, log_quantiles))
    )


def compute_median_q_limit(q: np.ndarray, normal_score: float) -> float:
    """Return the Q that is `normal_score` robust deviations above the median, on the cube root scale."""
    roots = np.cbrt(q)  # approximately normal
    median = np.median(roots)
    return float((median + normal_score * MAD_TO_SD * np.median(np.abs(roots - median))) ** 3)


def approximate_chi_square_mixture(
    weights: np.ndarray, counts: np.ndarray, ratio: bool = False
) -> tuple[np.ndarray, ...]:
    """Return increasing normal scores and the log quantiles of Σ weight·χ²(count) at those scores.

    With `ratio`, the sum is divided by Σ χ²(count). This is the saddlepoint approximation r*
    (Barndorff-Nielsen, 1986), which is accurate far into the tail for any `weights`.
    """
    steps = np.geomspace(3e-3, 16, 200)
    tilts = np.concatenate([-steps[::-1], steps])
    tilted_scales = 1 / (1 + np.expm1(-tilts)[:, None] * (weights / weights.max()))
    if ratio:
        tilted_scales /= (tilted_scales @ counts / counts.sum())[:, None]
    excess = tilted_scales - 1
    likelihood_root = np.sign(tilts) * np.sqrt((excess - np.log1p(excess)) @ counts)
    wald = np.sign(tilts) * np.sqrt(excess**2 @ counts / 2)
    quantiles = tilted_scales @ (weights * counts) / (counts.sum() if ratio else 1)
    return np.maximum.accumulate(likelihood_root + np.log(wald / likelihood_root) / likelihood_root), np.log(
        quantiles
    )
