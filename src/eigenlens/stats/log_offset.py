"""The offset to add before a logarithm, so that zeros are valid and other values keep their ratios."""

import numpy as np

from eigenlens.stats.rows import DenseOrSparse

# If the smallest positive value is higher, an offset of 1 makes each zero an outlier.
MAX_SMALLEST_POSITIVE = 100
MIN_EXPRESSION_VARIABLES = 100
PER_MILLION = 1e6


def choose_log_offsets(values: DenseOrSparse, original_values: DenseOrSparse) -> np.ndarray:
    """Return an offset for each column of the dense or sparse `values`, shape (p,).

    It is 0 if there are no zeros, and 1 where that suits the scale. Otherwise it is half the smallest
    positive value: that of the column if it has zeros, and that of the table if it has none.
    `original_values` are the values before normalisation.
    """
    n, p = values.shape
    if isinstance(values, np.ndarray) and values.all():  # fast path: no zeros
        return np.zeros(p)
    n_zeros, min_positive, mean_positive = _summarize_columns(values)
    has_positive = np.isfinite(min_positive)
    if not n_zeros.any() or not has_positive.any():
        return np.full(p, float(n_zeros.any()))
    # In an expression table, an offset of 1 is intended to damp the many barely expressed genes.
    min_fraction = 0.1 if p >= MIN_EXPRESSION_VARIABLES and n_zeros.sum() > 0.02 * n * p else 0.9
    is_one_suitable = (
        min_positive.min() <= MAX_SMALLEST_POSITIVE
        and (mean_positive[has_positive] >= 1).mean() >= min_fraction
    )
    if is_one_suitable or _is_count_data(original_values) or is_per_million(values):
        return np.ones(p)
    return np.where(has_positive & (n_zeros > 0), min_positive, min_positive.min()) / 2


def _summarize_columns(values: DenseOrSparse) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's number of zeros, and the minimum and the mean of its positive values."""
    if isinstance(values, np.ndarray):
        positive = values > 0
        n_positive, n_zeros = positive.sum(axis=0), (values == 0).sum(axis=0)
        min_positive = np.where(positive, values, np.inf).min(axis=0)
        sums = values.sum(axis=0, dtype=float, where=positive)
    else:
        cells, p = values.tocoo(), values.shape[1]
        columns, positive_values = cells.col[cells.data > 0], cells.data[cells.data > 0].astype(float)
        n_positive, sums = np.bincount(columns, minlength=p), np.bincount(columns, positive_values, p)
        n_zeros, min_positive = values.shape[0] - n_positive, np.full(p, np.inf)
        np.minimum.at(min_positive, columns, positive_values)
    return n_zeros, min_positive.astype(float), sums / np.maximum(n_positive, 1)


def _is_count_data(values: DenseOrSparse) -> bool:
    cells = values if isinstance(values, np.ndarray) else values.data
    positive = cells[cells > 0]
    return bool(positive.size and positive.min() <= MAX_SMALLEST_POSITIVE and not (positive % 1).any())


def is_per_million(values: DenseOrSparse) -> bool:
    """Whether each row sums to about a million, as TPM or CPM do even without the rarest genes."""
    sums = np.asarray(values.sum(axis=1, dtype=float))
    return bool(((sums > 0.9 * PER_MILLION) & (sums < 1.001 * PER_MILLION)).all())
