"""The SVD of uncentred data, with the variances that scikit-learn and scanpy report for it."""

from typing import NamedTuple

import numpy as np

from eigenlens.fitting import MatrixFit, fit_matrix
from eigenlens.matrices.column_statistics import compute_mean_and_std
from eigenlens.matrices.convert import as_matrix
from eigenlens.matrices.protocol import Matrix
from eigenlens.matrices.sparse import ScipySparseMatrix
from eigenlens.matrices.types import ColumnNames, OutputArray
from eigenlens.model import Model


class Embedding(NamedTuple):
    """A model, the scores of its training rows, and the variance of each score column."""

    model: Model
    scores: OutputArray
    variance: np.ndarray
    variance_ratio: np.ndarray


def fit_truncated_svd(matrix: Matrix, n_components: int, names: ColumnNames) -> Embedding:
    """Fit `n_components` singular vectors to `matrix`. `names` labels columns in errors.

    The variances are about the mean, with divisor n, so unlike the singular values they need not decrease.
    """
    total_deviation = np.hypot.reduce(compute_mean_and_std(matrix, 0, names)[1])
    reduced_matrix = _reduce_wide_sparse(matrix, n_components)
    model, compute_scores = _fit_uncentred(reduced_matrix, n_components)
    scores = compute_scores(False) if reduced_matrix is matrix else model.compute_scores(matrix)
    deviations = compute_mean_and_std(as_matrix(scores), ddof=0)[1]
    return Embedding(model, scores, deviations**2, (deviations / (total_deviation or np.inf)) ** 2)


def _fit_uncentred(matrix: Matrix, n_components: int) -> MatrixFit:
    return fit_matrix(matrix, n_components, False, 0, "largest", None, centre=False)


def _reduce_wide_sparse(matrix: Matrix, n_components: int) -> Matrix:
    """Replace a wide sparse X by UᵀX, which has the same leading singular values and axes.

    The left singular vectors U are shorter than the axes, so iterating on them is faster.
    """
    if not isinstance(matrix, ScipySparseMatrix) or 3 * matrix.n_rows > 2 * matrix.n_columns:
        return matrix
    return as_matrix(_fit_uncentred(as_matrix(matrix.values.T), n_components).compute_scores(False).T)
