"""x′: each indicator scaled to run from 0 to 1, the scale on which entropy, CRITIC and TOPSIS are defined."""

import numpy as np

from eigenlens.stats.structure.components import divide_or_zero
from eigenlens.stats.weights.method import IndicatorData
from eigenlens.utils.messages import create_message

SCORE_FORMULA = create_message(
    "score = Σ w·x′ over the indicators, where w is the weight and x′ the value scaled to run from 0 to 1"
)


def scale_indicators(indicators: IndicatorData) -> tuple[np.ndarray, np.ndarray]:
    """Return x′ (n, p) and the row weights (n, 1). A row of weight 0 is set to 0."""
    rows, weights = indicators.get_rows()
    minimum, value_range = compute_min_and_range(rows, weights)
    row_weights = weights[..., None]
    return divide_or_zero(rows - minimum[..., None, :], value_range[..., None, :]) * (
        row_weights > 0
    ), row_weights


def compute_score_coefficients(
    indicators: IndicatorData, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return c (p,) and b such that Z·c + b = Σ w·x′, where w is `weights`."""
    minimum, value_range = compute_min_and_range(*indicators.get_rows())
    coefficients = divide_or_zero(weights, value_range)
    return coefficients, -np.sum(coefficients * minimum, axis=-1)


def compute_min_and_range(rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's minimum and range over the `rows` whose weight is positive."""
    is_included = weights[..., None] > 0
    minimum = rows.min(axis=-2, where=is_included, initial=np.inf)
    return minimum, rows.max(axis=-2, where=is_included, initial=-np.inf) - minimum
