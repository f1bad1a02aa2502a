"""Reconstruction error and storage ratio of a truncated PCA."""

from dataclasses import dataclass

import numpy as np

from eigenlens.model import Model
from eigenlens.stats.quality.outliers import Rows, decompose_rows, split_row_blocks
from eigenlens.stats.rows import compute_squared_norms


@dataclass(frozen=True)
class ReconstructionErrors:
    rmse: np.ndarray  # in the data's own units
    variance_lost: np.ndarray  # as a fraction, after any standardisation


def compute_storage_ratio(
    n_samples: int, n_variables: int, n_components: int | np.ndarray, scaled: bool
) -> float | np.ndarray:
    """Return the number of data values divided by the number stored: scores, axes, means and any scales."""
    return n_samples * n_variables / (n_components * (n_samples + n_variables) + n_variables * (1 + scaled))


def compute_row_and_column_errors(
    model: Model, rows: Rows
) -> tuple[ReconstructionErrors, ReconstructionErrors]:
    """Return the reconstruction errors of `rows`, shape (n, p), per row and per column."""
    (n, p), (max_scale, squared_scales) = rows.shape, _get_relative_squared_scales(model)
    by_row, by_column = np.empty((3, n)), np.zeros((2, p))
    for block in split_row_blocks(rows):
        scores, residuals = decompose_rows(model, rows[block])
        squares, total_squares = residuals**2, (residuals + scores @ model.axes) ** 2
        by_row[:, block] = squares @ squared_scales, squares.sum(axis=1), total_squares.sum(axis=1)
        by_column += squares.sum(axis=0), total_squares.sum(axis=0)
    return (
        ReconstructionErrors(max_scale * np.sqrt(by_row[0] / p), _divide_or_zero(by_row[1], by_row[2])),
        ReconstructionErrors(
            max_scale * np.sqrt(by_column[0] * squared_scales / n),
            _divide_or_zero(by_column[0], by_column[1]),
        ),
    )


def compute_errors_by_count(model: Model, rows: Rows) -> ReconstructionErrors:
    """Return the errors with 1, 2, ..., k components, from one pass over `rows`.

    Each is the error with k components plus the terms of the later ones, which avoids cancellation.
    """
    k, (max_scale, squared_scales) = model.n_components, _get_relative_squared_scales(model)
    weighted = model.axes * squared_scales
    scatter, cross, residual_squares = np.zeros((k, k)), np.zeros(k), np.zeros(len(squared_scales))
    for block in split_row_blocks(rows):
        scores, residuals = decompose_rows(model, rows[block])
        scatter += scores.T @ scores
        cross += np.einsum("ik,ik->k", scores, residuals @ weighted.T)
        residual_squares += compute_squared_norms(residuals.T)
    pair_terms = scatter * (weighted @ model.axes.T)
    error_terms = 2 * cross + pair_terms.diagonal() + 2 * np.triu(pair_terms, 1).sum(axis=1)
    squared_error = np.maximum(residual_squares @ squared_scales + _compute_tail_sums(error_terms), 0)
    lost_squares = residual_squares.sum() + _compute_tail_sums(scatter.diagonal())
    return ReconstructionErrors(
        max_scale * np.sqrt(squared_error / np.prod(rows.shape)),
        lost_squares / (residual_squares.sum() + scatter.trace()),
    )


def _get_relative_squared_scales(model: Model) -> tuple[float, np.ndarray]:
    """Return the largest column scale, and the squared ratio of each scale to it, which cannot overflow."""
    scale = model.column_divisors
    return scale.max(), (scale / scale.max()) ** 2


def _compute_tail_sums(terms: np.ndarray) -> np.ndarray:
    return np.append(terms[:0:-1].cumsum()[::-1], 0)


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
