"""Distinguish ratings from measurements by their values, shape (n_respondents, n_columns)."""

import numpy as np

MIN_ITEMS, MAX_ITEMS = 3, 300
MIN_RESPONDENTS, MAX_SUBSAMPLE_ROWS = 20, 3000
MIN_RATING, MAX_RATING = -5, 10
MIN_RATING_FRACTION = 0.8  # the others may be missing-value codes or imputed values


def is_rating(values: np.ndarray) -> np.ndarray:
    """Return a mask of the cells that are integers from `MIN_RATING` to `MAX_RATING`."""
    return np.isin(values, range(MIN_RATING, MAX_RATING + 1))


def is_rating_column(values: np.ndarray) -> np.ndarray:
    """Return a mask of the columns that hold mostly ratings."""
    return is_rating(values).sum(axis=0) > MIN_RATING_FRACTION * np.isfinite(values).sum(axis=0)


def is_questionnaire(values: np.ndarray) -> bool:
    n_respondents, n_items = values.shape
    return (
        n_respondents >= MIN_RESPONDENTS
        and n_items <= MAX_ITEMS
        and has_common_scale(values[:MAX_SUBSAMPLE_ROWS])
    )


def has_common_scale(values: np.ndarray) -> bool:
    """Return whether all columns are ratings with about the same range, which small counts do not have."""
    if values.shape[1] < MIN_ITEMS or not is_rating_column(values).all():
        return False
    spans = np.ptp(find_rating_range(values), axis=0)
    median_span = np.median(spans)
    return bool(median_span >= 2 and (spans == median_span).mean() > 0.5 and spans.max() <= median_span + 1)


def find_rating_range(values: np.ndarray) -> np.ndarray:
    """Return the minimum and maximum rating of each column, shape (2, n_columns)."""
    ratings = np.where(is_rating(values), values, np.nan)
    return np.array([np.fmin.reduce(ratings), np.fmax.reduce(ratings)])
