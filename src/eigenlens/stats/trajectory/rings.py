"""Test whether a curve is closed. A loop can be fitted to any data, so its fit alone is not evidence."""

import numpy as np

from eigenlens.stats.rows import compute_squared_norms

MIN_HOLE_WIDTH = 5  # standard deviations of the noise
MIN_WIDTH_RATIO, THIN_WIDTH_RATIO = 5.5, 11  # hole width / RMS distance of the samples from the ring
GAP_SIGNIFICANCE = 0.02
MIN_GAP_LIMIT, MAX_GAP_LIMIT = 0.045, 0.19  # fractions of the ring's length
DENSITY_WINDOW = 0.1  # fraction of the ring's length
LARGE_SAMPLE_SIZE = 100
STRICT_GAP_LIMIT, STRICT_WIDTH_FACTOR = 0.14, 300  # the second is divided by n_samples


def measure_hole_width(ring: np.ndarray) -> float:
    """Return the minimum distance between opposite points of `ring`, an evenly spaced closed polyline."""
    points = ring[:-1]
    return float(np.sqrt(compute_squared_norms(points - np.roll(points, len(points) // 2, axis=0)).min()))


def is_ring(
    ring: np.ndarray, metric: np.ndarray, pseudotime: np.ndarray, residuals: np.ndarray, strict: bool
) -> bool:
    """Return whether the samples surround a clear hole, with no large gap along the ring.

    Parameters
    ----------
    ring : ndarray of shape (n_points, n_dimensions)
    metric : ndarray of shape (n_dimensions, n_dimensions)
        Whitens the noise.
    pseudotime : ndarray of shape (n_samples,)
        Positions on the ring, in [0, 1).
    residuals : ndarray of shape (n_samples, n_dimensions)
    strict : bool
        Use stricter limits, because a loop fits a small sample of almost any shape.
    """
    n_samples = len(pseudotime)
    min_width_ratio, max_spacing = (
        (max(MIN_WIDTH_RATIO, STRICT_WIDTH_FACTOR / n_samples), STRICT_GAP_LIMIT)
        if strict
        else (MIN_WIDTH_RATIO, MAX_GAP_LIMIT)
    )
    plane = np.linalg.svd(ring - ring.mean(axis=0), full_matrices=False)[2][:2].T
    width = measure_hole_width(ring @ plane)
    scatter = np.sqrt(compute_squared_norms(residuals @ plane).mean())
    if measure_hole_width(ring @ metric) < MIN_HOLE_WIDTH or width < min_width_ratio * scatter:
        return False
    pseudotime = np.sort(pseudotime)
    spacings = np.diff(pseudotime, append=pseudotime[0] + 1)
    # Among n uniform draws on a circle, a gap of width g has a probability of about n(1 - g)^(n - 1).
    critical_spacing = 1 - (GAP_SIGNIFICANCE / n_samples) ** (1 / (n_samples - 1))
    if spacings.max() > np.clip(critical_spacing, MIN_GAP_LIMIT, max_spacing):
        return False
    # In a large sample, noise puts a few points into any gap, so test the minimum density too.
    window_counts = (
        np.searchsorted(np.append(pseudotime, pseudotime + 1), pseudotime + DENSITY_WINDOW)
        - np.arange(n_samples)
        - 1
    )
    if n_samples >= LARGE_SAMPLE_SIZE and window_counts.min() / (DENSITY_WINDOW * n_samples) < min(
        0.28, 0.4 - 2.5 / np.sqrt(n_samples)
    ):
        return False
    # Greenwood's statistic, 2 ± 2/sqrt(n) for uniform draws, rejects clusters joined by a few outliers.
    return bool(
        n_samples * spacings @ spacings
        < (min(3, 2.2 + 4 / np.sqrt(n_samples)) if width < THIN_WIDTH_RATIO * scatter else 3)
    )
