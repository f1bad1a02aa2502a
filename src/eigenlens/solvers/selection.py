"""Resolve a variance ratio or "mle" to a component count, given the eigenvalues."""

import math

import numpy as np

type ComponentSpec = int | float | str | None  # a count, a variance ratio, "mle", or None for all

# Keeps rounding from missing a variance ratio that is met exactly.
VARIANCE_RATIO_TOLERANCE = 1e-12


def count_components_for_ratio(ratios: np.ndarray, target_ratio: float) -> int:
    """Return the fewest components whose `ratios` sum to at least `target_ratio`, or all if none do."""
    return min(
        int(np.searchsorted(np.cumsum(ratios), target_ratio - VARIANCE_RATIO_TOLERANCE)) + 1, len(ratios)
    )


def estimate_minka_rank(spectrum: np.ndarray, n_samples: int) -> int:
    """Return the most probable rank (Minka, 2000, "Automatic choice of dimensionality for PCA")."""
    p, min_eigenvalue = len(spectrum), 1e-15
    values = spectrum / spectrum[0]
    tail_sums = np.cumsum(values[::-1])[::-1]
    best_rank, best_evidence = 1, -math.inf
    prior = log_retained = hessian = 0.0
    for rank in range(1, min(p, int(np.count_nonzero(values >= min_eigenvalue)) + 1)):
        value, half_dimension = values[rank - 1], (p - rank + 1) / 2
        noise = max(min_eigenvalue, tail_sums[rank] / (p - rank))
        prior += math.lgamma(half_dimension) - half_dimension * math.log(math.pi) - math.log(2)
        log_retained += math.log(value)
        hessian += _sum_logs(value - values[rank:]) + _sum_logs(1 / value - 1 / values[: rank - 1])
        n_pairs = p * rank - rank * (rank + 1) / 2
        evidence = (
            prior
            - n_samples / 2 * (log_retained + (p - rank) * math.log(noise))
            + (n_pairs + rank) / 2 * math.log(2 * math.pi / n_samples)
            - (hessian + (p - rank) * _sum_logs(1 / noise - 1 / values[:rank])) / 2
        )
        if evidence > best_evidence:
            best_rank, best_evidence = rank, evidence
    return best_rank


def _sum_logs(differences: np.ndarray) -> float:
    return float(np.log(np.maximum(differences, 1e-30)).sum())  # tied eigenvalues differ by zero
