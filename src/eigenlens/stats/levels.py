"""Detecting numbers that are the levels of a design, such as six time points with replicates."""

import numpy as np

MAX_LEVELS = 12
MAX_DESIGNED_LEVELS = 100


def has_few_levels(values: np.ndarray) -> bool:
    """Whether the finite `values` take 2 to MAX_LEVELS distinct values, at least half of them repeated."""
    return 2 <= len(_count_replicated_levels(values)[0]) <= MAX_LEVELS


def has_levels(values: np.ndarray) -> bool:
    """Whether `values` have few levels, or more that are consecutively numbered or equally replicated."""
    levels, counts = _count_replicated_levels(values)
    if len(levels) <= MAX_LEVELS:
        return len(levels) >= 2
    is_balanced = np.mean(counts == np.median(counts)) >= 0.75
    is_numbered = _is_consecutive(levels) and np.mean(counts > 1) >= 0.9
    return len(levels) <= MAX_DESIGNED_LEVELS and bool(is_balanced or is_numbered)


def is_group_coding(values: np.ndarray) -> bool:
    """Whether `values` have few levels that are consecutive integers from 0 or 1, as batch numbers are."""
    return has_few_levels(values) and _is_consecutive(_count_replicated_levels(values)[0])


def compute_mid_ranks(values: np.ndarray) -> np.ndarray:
    """Return the ranks of `values` as fractions between 0 and 1. Ties get their mean rank."""
    _, level_indices, tie_counts = np.unique(values, return_inverse=True, return_counts=True)
    return (tie_counts.cumsum() - tie_counts / 2)[level_indices] / len(values)


def _count_replicated_levels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values and their counts, or empty arrays unless at least half are repeated."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    return (levels, counts) if 2 * np.count_nonzero(counts > 1) >= len(counts) else (levels[:0], counts[:0])


def _is_consecutive(levels: np.ndarray) -> bool:
    return bool(levels[0] in (0, 1) and (np.diff(levels) == 1).all())
