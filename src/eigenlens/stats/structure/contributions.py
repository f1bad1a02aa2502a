"""Contributions of points to components, and squared cosines of components with points."""

import numpy as np

from eigenlens.stats.structure.components import divide_or_zero


def compute_contribution_percentages(
    coordinates: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's percentage of each column's sum of squares in `coordinates`, shape (n, k)."""
    squares = coordinates**2 if weights is None else coordinates**2 * weights[:, None]
    return 100 * divide_or_zero(squares, squares.sum(axis=0))


def compute_squared_cosines(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the fraction of each point's squared norm that lies along each axis, shape (n, k).

    `points` (n, p) are centered, with a spread near 1; `axes` is (k, p). A point at the origin gets NaN.
    """
    squared_norms = np.vecdot(points, points)[:, None]
    return (points @ axes.T) ** 2 / np.where(squared_norms > 1e-24, squared_norms, np.nan)
