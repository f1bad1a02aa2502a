"""Selection of the rows and variables to draw, which bounds the cost of a chart for any data size."""

from collections.abc import Iterable

import numpy as np

from eigenlens.plots.marks.coloring import Coloring
from eigenlens.stats.rows import argsort_descending
from eigenlens.utils.messages import Message, create_message

MAX_POINTS, MAX_FLAGGED_POINTS = 5_000, 10_000
EXTREME_POINT_COUNT, MIN_POINTS_PER_GROUP = 100, 10


def find_largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` largest `values`, in descending order of value."""
    if not 0 < count < len(values):
        return argsort_descending(values)[:count]
    top = np.argpartition(-values, count)[:count]
    return top[argsort_descending(values[top])]


def compute_squared_distances(scores: np.ndarray) -> np.ndarray:
    """Return each row's squared distance from the origin, after scaling `scores` to unit variance."""
    squares = np.square(scores, dtype=float)
    variances = squares.mean(axis=0)
    return squares @ (1 / np.where(variances > 0, variances, 1))


def subsample_rows(
    distances: np.ndarray, colorings: Iterable[Coloring | None] = (), flagged: np.ndarray | None = None
) -> np.ndarray:
    """Return the sorted indices of the rows to draw.

    Above `MAX_POINTS` rows, these are the rows with the largest `distances`, a few from every group of
    `colorings`, and a seeded random sample. The row indices `flagged`, most severe first, are added.
    """
    row_count = len(distances)
    if row_count <= MAX_POINTS:
        return np.arange(row_count)
    # The probability decreases smoothly with rank. A hard threshold would draw a spurious ring of points.
    probability = np.empty(row_count)
    probability[np.argsort(-distances)] = MAX_POINTS / row_count + EXTREME_POINT_COUNT / np.arange(
        1, row_count + 1
    )
    priority = np.random.default_rng(0).random(row_count) / -probability
    for coloring in filter(None, colorings):
        for group_index in range(len(coloring.groups)):
            members = np.flatnonzero(coloring.values == group_index)
            priority[members[find_largest(priority[members], MIN_POINTS_PER_GROUP)]] = 1
    priority[find_largest(distances, EXTREME_POINT_COUNT)] = 2
    rows = np.sort(find_largest(priority, MAX_POINTS))
    return rows if flagged is None else np.union1d(rows, flagged[:MAX_FLAGGED_POINTS])


def create_subsampling_note(shown_count: int, total_count: int) -> Message:
    return create_message(
        "{shown_count:,} of {total_count:,} samples are drawn, favouring the extremes.",
        shown_count=shown_count,
        total_count=total_count,
    )


def select_leading_rows(strengths: np.ndarray, count: int) -> np.ndarray:
    """Return `count` row indices, taken round-robin from the largest values of each column of `strengths`."""
    interleaved = np.column_stack([find_largest(column, count) for column in strengths.T]).ravel()
    return np.array(list(dict.fromkeys(interleaved))[:count])


def select_arrows(axes: np.ndarray, max_count: int = 20, truncated_count: int = 12) -> np.ndarray:
    """Return the indices of the variables to draw, given `axes` of shape (n_variables, 2).

    Above `max_count` variables, select the `truncated_count` that extend furthest in 8 directions.
    """
    if len(axes) <= max_count:
        return find_largest(np.square(axes).sum(axis=1), len(axes))
    angles = np.pi / 4 * np.array([0, 4, 2, 6, 1, 5, 3, 7])
    projections = axes / np.abs(axes).max(axis=0) @ np.array([np.cos(angles), np.sin(angles)])
    return select_leading_rows(projections[:, projections.max(axis=0) > 0.5], truncated_count)


def create_components_note(shown_count: int, total_count: int) -> Message:
    return create_message(
        "The first {shown_count} of {total_count:,} components are shown.",
        shown_count=shown_count,
        total_count=total_count,
    )


def create_variables_note(shown_count: int, total_count: int) -> Message:
    return create_message(
        "The leading {shown_count} of {total_count:,} variables are shown.",
        shown_count=shown_count,
        total_count=total_count,
    )
