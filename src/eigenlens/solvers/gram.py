"""The solver for wide data: the (n, n) Gram matrix of the rows, then one more pass for the axes."""

import numpy as np

from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.matrices.moments import SAFE_SQUARES_RANGE_FLOAT32, Moments
from eigenlens.matrices.protocol import Matrix, MatrixTraits, MixedPrecisionMatrix
from eigenlens.solvers.eigen import (
    PRODUCT_ERROR_FLOAT32_DUPLICATES,
    compute_eigenpairs,
    count_accurate_eigenvalues,
    is_accurate_in_float32,
)
from eigenlens.solvers.request import Decomposition, SolverFallbackError, SolverRequest, invert_norms
from eigenlens.solvers.ritz import RitzPairs, add_oversampling, orthonormalise_rows
from eigenlens.solvers.selection import ComponentSpec

# The ratio of largest to smallest singular value up to which the axes are orthogonal to about 1e-12.
MAX_ORTHOGONAL_CONDITION = 100
# The ratio beyond which they may be too far from orthogonal for Cholesky QR, the fast correction.
MAX_CHOLESKY_CONDITION = 1e10
MIN_FLOAT32_EIGENVALUE_RATIO = 1e-5  # relative to the largest; float32 does not resolve smaller eigenvalues
MAX_REFINEMENTS = 2


def solve_matrix(matrix: Matrix, request: SolverRequest) -> Decomposition:
    """Decompose `matrix`, shape (n, p), by the eigenvectors of its centred Gram matrix, shape (n, n).

    Raise `SolverFallbackError` if a requested component cannot meet `request.tolerance`.
    """
    if (
        is_mixed_precision_faster(matrix.traits, request.n_components)
        and request.is_centred
        and isinstance(matrix, MixedPrecisionMatrix)
        and (decomposition := _solve_in_mixed_precision(matrix, request))
    ):
        return decomposition
    moments, gram = matrix.compute_gram(request.scale, factored=False)
    n, norms, uses_float32 = moments.n_rows, moments.scatter, matrix.traits.uses_float32_products
    n_varying = request.count_varying_columns(n, norms)
    eigenvalues, get_eigenvectors = compute_eigenpairs(
        gram, matrix.eigh, request.n_components, request.tolerance
    )
    max_rank = request.get_max_rank(n, n_varying)
    eigenvalues = eigenvalues[:max_rank]
    k = request.resolve_n_components(eigenvalues, n, len(norms))
    n_accurate = count_accurate_eigenvalues(eigenvalues, request.tolerance)
    if n_accurate < min(n if request.n_components == "mle" else k, max_rank):
        raise SolverFallbackError
    left_vectors = get_eigenvectors(min(k, n_accurate))
    if uses_float32 and not is_accurate_in_float32(
        gram, eigenvalues, left_vectors, request.tolerance, PRODUCT_ERROR_FLOAT32_DUPLICATES
    ):
        raise SolverFallbackError
    singular_values = np.sqrt(eigenvalues[: len(left_vectors) if uses_float32 else n_accurate])
    axes = compute_axes(matrix, moments, left_vectors, singular_values, request.scale)
    retained_values = singular_values[: len(left_vectors)]
    scores = (
        left_vectors * retained_values[:, None]
        if len(left_vectors) and retained_values[0] <= MAX_ORTHOGONAL_CONDITION * retained_values[-1]
        else None
    )
    return Decomposition(moments, norms, singular_values, len(singular_values) == max_rank, axes, k, scores)


def is_mixed_precision_faster(traits: MatrixTraits, n_components: ComponentSpec) -> bool:
    """Return whether halving the time of the Gram matrix outweighs the longer second pass."""
    n = traits.n_rows or 0
    has_few_components = (
        isinstance(n_components, int) and n_components > 0 and n >= 100 + 10 * add_oversampling(n_components)
    )
    return (
        has_few_components and traits.n_columns >= 4 * n and traits.n_stored is None and not traits.is_float32
    )


def _solve_in_mixed_precision(matrix: MixedPrecisionMatrix, request: SolverRequest) -> Decomposition | None:
    """Find the leading vectors in float32, then refine and verify them in the float64 pass for the axes.

    Return None if they do not meet the tolerance.
    """
    k, float32_gram = int(request.n_components or 0), matrix.compute_float32_gram(request.scale)
    if not _is_in_safe_float32_range(float32_gram.trace()):
        return None
    eigenvalues, get_eigenvectors = compute_eigenpairs(float32_gram, None, add_oversampling(k))
    if eigenvalues[add_oversampling(k) - 1] < MIN_FLOAT32_EIGENVALUE_RATIO * eigenvalues[0]:
        return None
    left_vectors = get_eigenvectors(add_oversampling(k))
    for _ in range(MAX_REFINEMENTS):
        left_vectors = orthonormalise_rows(left_vectors - left_vectors.mean(1, keepdims=True))
        moments, right_vectors, gram_products = matrix.multiply_by_gram(request.scale, left_vectors)
        request.count_varying_columns(moments.n_rows, moments.scatter)
        if request.scale and not _is_in_safe_float32_range(moments.scatter[moments.scatter > 0] ** 2):
            # those columns left the float32 range, and residuals cannot reveal a missing component
            return None
        with limit_blas_threads():
            ritz = RitzPairs.from_basis(left_vectors, gram_products)
            singular_values, residuals = np.sqrt(ritz.values[:k]), ritz.residuals[:k]
            # An axis is Zᵀu / s, so its residual is Zᵀ times that of u, over s.
            axis_residuals = (
                np.sqrt(np.abs(np.einsum("ij,ij->i", residuals @ float32_gram, residuals))) / singular_values
            )
            if ritz.is_within_tolerance(k, request.tolerance, axis_residuals):
                coefficients = ritz.coefficients[:k] / singular_values[:, None]
                return Decomposition(
                    moments,
                    moments.scatter,
                    singular_values,
                    False,
                    coefficients @ right_vectors,
                    k,
                    coefficients @ gram_products,
                )
        left_vectors = ritz.coefficients @ gram_products / ritz.values[:, None]
    return None


def _is_in_safe_float32_range(squares: np.ndarray) -> bool:
    lower_bound, upper_bound = SAFE_SQUARES_RANGE_FLOAT32
    return bool(lower_bound < squares.min() and squares.max() < upper_bound)


def compute_axes(
    matrix: Matrix, moments: Moments, left_vectors: np.ndarray, singular_values: np.ndarray, scale: bool
) -> np.ndarray:
    """Return the axes V = U·Z / s, shape (k, p), for the `left_vectors` U, shape (k, n)."""
    singular_values = singular_values[: len(left_vectors)]
    axes = matrix.combine_rows(moments, np.ascontiguousarray(left_vectors))
    if scale:
        axes *= invert_norms(moments.scatter)
    axes /= singular_values[:, None]
    # Dividing by a small s amplifies contamination by the larger axes. Orthogonalising in order removes it.
    condition_number = singular_values[0] / singular_values[-1] if len(axes) else 1
    if condition_number > MAX_CHOLESKY_CONDITION:
        return np.linalg.qr(axes.T)[0].T
    if condition_number > MAX_ORTHOGONAL_CONDITION or matrix.traits.uses_float32_products:
        with limit_blas_threads():  # SciPy's BLAS threads may still be busy-waiting
            return orthonormalise_rows(axes)
    return axes
