"""Sufficient statistics that merge exactly across threads, batches, files and Dask partitions.

A mean is stored as `shift + offset`: a value near the mean that was subtracted from the data, and the
remainder. A single float cannot represent the mean of 1e9 + noise accurately enough for centring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.matrices.threads import limit_factorisation_threads

# A scatter matrix whose correlation matrix has no eigenvalue below this loses at most five digits.
MIN_CORRELATION_EIGENVALUE = 1e-5
# A mean within this many standard deviations of zero can be subtracted after a pass instead of before it.
SHIFT_THRESHOLD_SD, SHIFT_THRESHOLD_SD_FLOAT32 = 16, 4
# The threshold for sums of squares, whose error grows quadratically with the mean and which may scale the
# columns.
SHIFT_THRESHOLD_SD_SQUARES = 4
SAFE_SQUARES_RANGE, SAFE_SQUARES_RANGE_FLOAT32 = (1e-200, 1e200), (1e-20, 1e36)


class OutOfRangeError(ArithmeticError):
    """A sum of squares is NaN, or outside the safe range of the working precision."""


class Moments(NamedTuple):
    """The row count, mean and scatter. `scatter` has shape (p, p), or (p,) for the diagonal alone."""

    n_rows: int
    shift: np.ndarray
    offset: np.ndarray
    scatter: np.ndarray

    @property
    def sums_of_squares(self) -> np.ndarray:
        return self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()

    def merge(self, other: "Moments") -> "Moments":
        n_rows, offset, between_row = _merge_means(self, other)
        scatter = between_row * between_row if self.scatter.ndim == 1 else np.outer(between_row, between_row)
        scatter += self.scatter
        scatter += other.scatter
        return Moments(n_rows, self.shift, offset, scatter)

    def reselect_shift(self, dtype: type, threshold_sd: float = 1) -> "Moments":
        """Return equivalent moments whose shift is exactly representable in `dtype`.

        The shift is zero for columns whose mean is within `threshold_sd` standard deviations of zero.
        """
        mean = self.shift + self.offset
        shift = np.where(mean * mean * self.n_rows > threshold_sd**2 * self.sums_of_squares, mean, 0)
        shift = shift.astype(dtype).astype(float)
        return self._replace(shift=shift, offset=(self.shift - shift) + self.offset)


class ScatterFactor(NamedTuple):
    """Like `Moments`, but with a factor R of the scatter RᵀR, which avoids squaring the condition number.

    R is the vertical concatenation of `blocks`, shape (n_factor_rows, p).
    """

    n_rows: int
    shift: np.ndarray
    offset: np.ndarray
    blocks: tuple[np.ndarray, ...]
    n_factor_rows: int

    def merge(self, other: "ScatterFactor") -> "ScatterFactor":
        n_rows, offset, between_row = _merge_means(self, other)
        blocks = (*self.blocks, *other.blocks, between_row[None])
        n_factor_rows = self.n_factor_rows + other.n_factor_rows + 1
        if n_factor_rows > max(3 * len(offset), 512):
            blocks, n_factor_rows = (_compress_rows(np.vstack(blocks)),), len(offset)
        return ScatterFactor(n_rows, self.shift, offset, blocks, n_factor_rows)


def compute_scatter_if_in_range(rows: np.ndarray) -> np.ndarray | None:
    """Return `rows.T @ rows`, or None if a column's sum of squares is outside `SAFE_SQUARES_RANGE`."""
    with np.errstate(all="ignore"):
        scatter = rows.T @ rows
    squares, (lower_bound, upper_bound) = scatter.diagonal(), SAFE_SQUARES_RANGE
    return scatter if squares.max() < upper_bound and not rows[:, squares < lower_bound].any() else None


def _compress_rows(rows: np.ndarray) -> np.ndarray:
    """Like `compute_qr_factor`, but by Cholesky where that is accurate, which is several times as fast."""
    with limit_factorisation_threads(rows.shape[1]):
        factor = (
            None
            if (scatter := compute_scatter_if_in_range(rows)) is None
            else compute_cholesky_factor(scatter)
        )
    return compute_qr_factor(rows) if factor is None else factor


def _merge_means(
    first: Moments | ScatterFactor, second: Moments | ScatterFactor
) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the combined row count and offset, and the row r with between-group scatter rᵀr."""
    n_rows = first.n_rows + second.n_rows
    mean_difference = (second.shift - first.shift) + (second.offset - first.offset)
    second_fraction = second.n_rows / n_rows
    return (
        n_rows,
        first.offset + mean_difference * second_fraction,
        mean_difference * (first.n_rows * second_fraction) ** 0.5,
    )


def concatenate_moments(parts: Sequence[Moments]) -> Moments:
    """Concatenate the diagonal moments of several column groups over the same rows."""
    shift, offset, scatter = (np.concatenate(field) for field in list(zip(*parts, strict=True))[1:])
    return Moments(parts[0].n_rows, shift, offset, scatter)


def compute_cholesky_factor(
    scatter: np.ndarray, min_eigenvalue: float = MIN_CORRELATION_EIGENVALUE
) -> np.ndarray | None:
    """Return R with RᵀR = `scatter`, or None if a correlation eigenvalue is below `min_eigenvalue`.

    Rounding error in a scatter matrix is relative to each column's norm, so unequal scales lose no accuracy
    (Demmel and Veselić, 1992).
    """
    norms = np.sqrt(scatter.diagonal())
    divisor = np.where(norms > 0, norms, 1)
    correlation = scatter / divisor / divisor[:, None]
    try:
        np.fill_diagonal(correlation, 1 - min_eigenvalue)
        np.linalg.cholesky(correlation)
    except np.linalg.LinAlgError:
        return None
    np.fill_diagonal(correlation, 1)
    return np.linalg.cholesky(correlation).T * norms


def compute_qr_factor(rows: np.ndarray) -> np.ndarray:
    """Return the R factor of `rows`, which has at most p rows and the same cross-product."""
    with limit_factorisation_threads(rows.shape[1]):
        return np.asarray(np.linalg.qr(rows, mode="r"))


def compute_column_norms(rows: np.ndarray) -> np.ndarray:
    """Return the Euclidean norm of each column, even where its squares would overflow or underflow."""
    max_magnitude = np.abs(rows).max(0, initial=0)
    scaled = rows / np.where(max_magnitude > 0, max_magnitude, 1)
    return max_magnitude * np.sqrt(np.einsum("ij,ij->j", scaled, scaled))
