"""The solver for tall data: one pass for the (p, p) scatter matrix, then its eigendecomposition."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eigenlens.matrices.moments import (
    MIN_CORRELATION_EIGENVALUE,
    Moments,
    ScatterFactor,
    compute_cholesky_factor,
    compute_scatter_if_in_range,
)
from eigenlens.matrices.protocol import Eigensolver, Matrix
from eigenlens.solvers import svd
from eigenlens.solvers.eigen import (
    EIGH_ERROR,
    MIN_PARTIAL_SIZE,
    compute_eigenpairs,
    count_accurate_eigenvalues,
    estimate_float32_error,
    is_accurate_by_column_scale,
    is_accurate_in_float32,
)
from eigenlens.solvers.request import EPSILON, Decomposition, SolverFallbackError, SolverRequest, invert_norms

# Eigenvectors of the correlation matrix with a smaller eigenvalue are recomputed in a second pass.
WEAK_EIGENVALUE_THRESHOLD = 1e-4
# from this size, predicting that `eigh` will be inaccurate is cheaper than running it
MIN_PRECHECK_COLUMNS = 12


def solve_matrix(matrix: Matrix, request: SolverRequest) -> Decomposition:
    moments = matrix.compute_moments(cross=True)
    float32_error = (
        estimate_float32_error(matrix.estimate_duplicate_rate(moments.sums_of_squares))
        if matrix.traits.uses_float32_products
        else None
    )
    if decomposition := _decompose_scatter(moments, request, float32_error, matrix.eigh):
        return decomposition
    # If unequal column scales are the only cause, the scatter matrix still determines the small eigenvalues.
    factor = compute_cholesky_factor(
        moments.scatter,
        MIN_CORRELATION_EIGENVALUE if float32_error is None else float32_error.max() / request.tolerance,
    )
    if factor is None and float32_error is not None:
        raise SolverFallbackError
    if factor is None:
        factor = _compute_refined_factor(
            moments, partial(matrix.multiply_by_scatter, moments.reselect_shift(np.float64))
        )
    return svd.solve_rows(moments, factor, request)


def solve_factor(factor: ScatterFactor, request: SolverRequest) -> Decomposition | None:
    """Decompose a large `factor`, whose SVD is slow. Return None if the SVD is needed for accuracy."""
    if (
        not factor.n_factor_rows >= len(factor.offset) >= MIN_PARTIAL_SIZE
        or (scatter := compute_scatter_if_in_range(np.vstack(factor.blocks))) is None
    ):
        return None
    return _decompose_scatter(
        Moments(factor.n_rows, factor.shift, factor.offset, scatter), request, None, None
    )


def solve_moments(moments: Moments, request: SolverRequest) -> Decomposition:
    """Decompose a scatter matrix without its rows. Eigenvalues within rounding error of zero become zero."""
    if decomposition := _decompose_scatter(moments, request, None, None):
        return decomposition
    norms = np.sqrt(moments.sums_of_squares)
    eigenvalues, vectors = _decompose_correlation(moments)
    is_nonzero = eigenvalues > len(eigenvalues) * EPSILON * eigenvalues[0]
    rows = (
        vectors[is_nonzero]
        * np.sqrt(eigenvalues[is_nonzero])[:, None]
        * (norms > 0 if request.scale else norms)
    )
    return svd.solve_rows(moments, rows, request._replace(scale=False))._replace(norms=norms)


def _decompose_scatter(
    moments: Moments, request: SolverRequest, float32_error: np.ndarray | None, eigh: Eigensolver | None
) -> Decomposition | None:
    """Decompose the scatter matrix, or return None if a requested eigenvalue would miss the tolerance.

    `float32_error` is the relative error per column of float32 products, shape (p,), or None for float64.
    """
    n, scatter = moments.n_rows, moments.scatter
    norms = np.sqrt(scatter.diagonal())
    p, n_varying = len(norms), request.count_varying_columns(n, norms)
    if request.scale:
        factors = invert_norms(norms)
        scatter = scatter * factors
        scatter *= factors[:, None]
    if n_varying < p:
        scatter = scatter[np.ix_(norms > 0, norms > 0)]

    max_rank = request.get_max_rank(n, n_varying)
    if request.n_components is None and max_rank == n_varying >= MIN_PRECHECK_COLUMNS:
        squares = scatter.diagonal()  # their minimum bounds the last eigenvalue from above
        if request.tolerance * squares.min() < EIGH_ERROR * squares.max():
            return None
    eigenvalues, get_eigenvectors = compute_eigenpairs(scatter, eigh, request.n_components, request.tolerance)
    eigenvalues = eigenvalues[:max_rank]
    k, n_accurate = (
        request.resolve_n_components(eigenvalues, n, p),
        count_accurate_eigenvalues(eigenvalues, request.tolerance),
    )
    if n_accurate < (n_required := min(p if request.n_components == "mle" else k, max_rank)):
        if float32_error is not None or not is_accurate_by_column_scale(
            scatter, eigenvalues, get_eigenvectors(n_required), request.tolerance
        ):
            return None
        n_accurate = n_required
    axes = get_eigenvectors(min(k, n_accurate))
    if float32_error is not None:
        n_accurate = len(axes)
        if not is_accurate_in_float32(
            scatter, eigenvalues, axes, request.tolerance, float32_error[norms > 0]
        ):
            return None
    if n_varying < p:
        axes, varying_axes = np.zeros((len(axes), p)), axes
        axes[:, norms > 0] = varying_axes
    return Decomposition(moments, norms, np.sqrt(eigenvalues[:n_accurate]), n_accurate == max_rank, axes, k)


def _decompose_correlation(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    factors = invert_norms(np.sqrt(moments.sums_of_squares))
    eigenvalues, get_eigenvectors = compute_eigenpairs(
        moments.scatter * factors * factors[:, None], None, None
    )
    return eigenvalues, get_eigenvectors(len(eigenvalues))


def _compute_refined_factor(
    moments: Moments, multiply_by_scatter: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return R with RᵀR = ZᵀZ, about as accurate as a QR decomposition, from one more pass.

    The product with a low-variance (weak) direction is small, and so is its rounding error. Those products
    replace the weak rows of the correlation matrix in its eigenbasis, which block Cholesky then factorises.
    """
    norms = np.sqrt(moments.sums_of_squares)
    eigenvalues, vectors = _decompose_correlation(moments)
    n_strong, unscaled_vectors = (
        np.count_nonzero(eigenvalues > WEAK_EIGENVALUE_THRESHOLD),
        vectors * invert_norms(norms),
    )
    recomputed = multiply_by_scatter(unscaled_vectors[n_strong:]) @ unscaled_vectors.T
    strong_norms = np.sqrt(eigenvalues[:n_strong])
    coupling = recomputed[:, :n_strong] / strong_norms
    weak_factor = _compute_pivoted_cholesky(recomputed[:, n_strong:] - coupling @ coupling.T)
    strong_factor = strong_norms[:, None] * vectors[:n_strong] + coupling.T @ vectors[n_strong:]
    return np.vstack([strong_factor, weak_factor @ vectors[n_strong:]]) * norms


def _compute_pivoted_cholesky(lower: np.ndarray) -> np.ndarray:
    """Factorise a semidefinite matrix, reading only the lower triangle of `lower`.

    Each entry there was computed from the weaker of its two directions, and so is the more accurate.
    """
    matrix = np.tril(lower) + np.tril(lower, -1).T
    remaining_diagonal, factor = matrix.diagonal().copy(), np.zeros_like(matrix)
    noise_floor = 4 * EPSILON * (np.sqrt(np.abs(remaining_diagonal)) + 4 * EPSILON)
    for step in range(len(matrix)):
        is_nonzero = remaining_diagonal > noise_floor
        if not is_nonzero.any():
            break
        pivot = np.argmax(remaining_diagonal * is_nonzero)
        factor[step] = (matrix[pivot] - factor[:step, pivot] @ factor[:step]) / np.sqrt(
            remaining_diagonal[pivot]
        )
        remaining_diagonal -= factor[step] ** 2
    return factor
