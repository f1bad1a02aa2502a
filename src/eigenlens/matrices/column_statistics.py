"""Column means and standard deviations of any `Matrix`."""

import numpy as np

from eigenlens.matrices.moments import Moments, OutOfRangeError, ScatterFactor, compute_column_norms
from eigenlens.matrices.protocol import Matrix, raise_if_non_finite
from eigenlens.matrices.types import ColumnNames


def compute_mean_and_std(
    matrix: Matrix, ddof: int, names: ColumnNames = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the column means and standard deviations (divisor n - ddof), each of shape (p,).

    `names` labels the column in the error for a non-finite value.
    """
    matrix = matrix.to_float64()
    moments: Moments | ScatterFactor
    try:
        moments = matrix.compute_moments(cross=False)
        norms = np.sqrt(np.maximum(moments.scatter, 0))
    except OutOfRangeError:
        raise_if_non_finite(matrix.find_non_finite_cell(), names)
        moments = matrix.compute_scatter_factor()  # avoids the squares that are out of range
        norms = compute_column_norms(np.vstack(moments.blocks))
    return moments.shift + moments.offset, norms / max(moments.n_rows - ddof, 1) ** 0.5
