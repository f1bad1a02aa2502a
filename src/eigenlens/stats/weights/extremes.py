"""Detect a single extreme value that alone ranks its sample near the top."""

from collections.abc import Callable

import numpy as np

from eigenlens.stats.rows import argsort_descending
from eigenlens.stats.weights.composite import CompositeScorer

TOP_RANK_COUNT, MIN_ROWS = 3, 20
EXTREME_DISTANCE_RATIO = 10  # relative to the distance from the median to the winsorizing limit


def choose_winsorize_fraction(n_samples: int) -> float:
    """Return 0.01, or the smallest integer percentage that clips at least one value in each tail."""
    return max(1, -(-100 // (n_samples - 1))) / 100


def find_influential_cell(
    rows: np.ndarray,
    standardize: Callable[[np.ndarray], np.ndarray],
    scores: np.ndarray,
    scorer: CompositeScorer,
) -> tuple[int, int] | None:
    """Return the (row, column) of an extreme value on which a top rank depends, or None.

    `rows` (n, p) are unstandardized, and `scores` (n,) come from `scorer`. A sample that stays near the top
    after the value is winsorized is not reported.
    """
    if len(rows) < MIN_ROWS:
        return None
    for row in argsort_descending(scores)[:TOP_RANK_COUNT].tolist():
        column = int(np.argmax(standardize(rows[[row]]) * scorer.coefficients))
        fraction = choose_winsorize_fraction(len(rows))
        low, median, high = np.quantile(rows[:, column].astype(float), [fraction, 0.5, 1 - fraction])
        clipped = rows[[row]].astype(float)
        clipped[0, column] = clipped[0, column].clip(low, high)
        is_extreme = (
            abs(rows[row, column] - median) > EXTREME_DISTANCE_RATIO * abs(clipped[0, column] - median) > 0
        )
        if is_extreme and (scores > scorer.score_rows(standardize(clipped))[0]).sum() > max(
            TOP_RANK_COUNT, len(rows) / 10
        ):
            return row, column
    return None
