"""The fallback solver: the SVD of a triangular factor built in blocks, with no cross-product."""

import numpy as np

from eigenlens.matrices.moments import Moments, ScatterFactor, compute_column_norms, compute_qr_factor
from eigenlens.matrices.protocol import Matrix
from eigenlens.matrices.threads import limit_factorisation_threads
from eigenlens.solvers.gram import compute_axes
from eigenlens.solvers.request import EPSILON, Decomposition, SolverRequest, invert_norms

# A singular value below this many epsilons times the largest is rounding error, and is treated as zero.
NULL_THRESHOLD_EPSILONS = 32


def solve_matrix(matrix: Matrix, request: SolverRequest) -> Decomposition:
    n_rows, n_columns = matrix.traits[:2]
    if n_rows is not None and 2 * n_rows < n_columns and matrix.traits.has_column_access:
        return _solve_wide_matrix(matrix.to_float64(), request)
    return solve_factor(matrix.compute_scatter_factor(), request)


def solve_factor(factor: ScatterFactor, request: SolverRequest) -> Decomposition:
    return solve_rows(factor, np.vstack(factor.blocks), request)


def solve_rows(moments: Moments | ScatterFactor, rows: np.ndarray, request: SolverRequest) -> Decomposition:
    """Decompose any `rows`, shape (m, p), whose cross-product is the scatter matrix."""
    norms = compute_column_norms(rows)
    # Ordering the columns by descending norm preserves the accuracy of small singular values.
    order = np.argsort(-norms, kind="stable")[: request.count_varying_columns(moments.n_rows, norms)]
    rows = rows[:, order] * invert_norms(norms[order]) if request.scale else rows[:, order]
    values, vectors, k = _compute_svd(rows, request, moments.n_rows, len(norms))
    axes = np.zeros((len(vectors), len(norms)))
    axes[:, order] = vectors
    return Decomposition(moments, norms, values, True, axes, k)


def _solve_wide_matrix(matrix: Matrix, request: SolverRequest) -> Decomposition:
    moments, factor = matrix.compute_gram(request.scale, factored=True)
    norms = moments.scatter
    request.count_varying_columns(moments.n_rows, norms)
    values, left_vectors, k = _compute_svd(factor, request, moments.n_rows, len(norms))
    return Decomposition(
        moments, norms, values, True, compute_axes(matrix, moments, left_vectors, values, request.scale), k
    )


def _compute_svd(
    rows: np.ndarray, request: SolverRequest, n_rows: int, n_columns: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the nonzero singular values, the requested right singular vectors and the component count."""
    if len(rows) > rows.shape[1]:
        rows = compute_qr_factor(rows)
    with limit_factorisation_threads(len(rows)):
        _, values, vectors = np.linalg.svd(rows, full_matrices=False)
    values = values[values > NULL_THRESHOLD_EPSILONS * EPSILON * values[0]][
        : request.get_max_rank(n_rows, n_columns)
    ]
    k = request.resolve_n_components((values / values[0]) ** 2, n_rows, n_columns)
    return values, vectors[: min(k, len(values))], k
