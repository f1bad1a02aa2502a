"""Leading eigenpairs of a cross-product matrix, and rounding error bounds on its eigenvalues."""

from collections.abc import Callable

import numpy as np

from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.matrices.protocol import Eigensolver
from eigenlens.matrices.threads import limit_factorisation_threads
from eigenlens.solvers.request import EPSILON, EPSILON_FLOAT32, TOLERANCE, TOLERANCE_FLOAT32
from eigenlens.solvers.ritz import RitzPairs, add_oversampling, orthonormalise_rows
from eigenlens.solvers.selection import ComponentSpec

type EigenvectorGetter = Callable[[int], np.ndarray]

# The matrix orders from which a partial decomposition is faster, for a known and an unknown component count.
MIN_PARTIAL_SIZE, MIN_TRIDIAGONAL_SIZE = 128, 512
# Relative rounding errors of a cross-product. They cancel on continuous data, but accumulate on repeated
# values such as standardised indicators, where 100 epsilons occur.
PRODUCT_ERROR = 200 * EPSILON
EIGH_ERROR = 16 * EPSILON
PRODUCT_ERROR_FLOAT32 = 24 * EPSILON_FLOAT32
PRODUCT_ERROR_FLOAT32_DUPLICATES = 200 * EPSILON_FLOAT32


def compute_eigenpairs(
    symmetric: np.ndarray, eigh: Eigensolver | None, n_components: ComponentSpec, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, EigenvectorGetter]:
    """Return the eigenvalues that `n_components` needs, in descending order, and an eigenvector getter.

    The getter maps k to the first k eigenvectors, shape (k, size). `eigh` is a device's eigensolver, if any.
    """
    size = len(symmetric)
    if eigh is None and size >= MIN_PARTIAL_SIZE and n_components is not None:
        count = n_components if isinstance(n_components, int) else 0
        use_float32 = tolerance == TOLERANCE_FLOAT32 and is_float32_faster(size, count)
        if eigenpairs := (
            use_float32 and _compute_eigenpairs_in_float32(symmetric, count)
        ) or _compute_partial_eigenpairs(symmetric, count):
            return eigenpairs
    with limit_factorisation_threads(size):
        values, vectors = (eigh or np.linalg.eigh)(symmetric)
    return values[::-1], lambda k: vectors.T[::-1][:k]


def is_float32_faster(size: int, count: int) -> bool:
    return size >= 2 * MIN_PARTIAL_SIZE and 0 < count <= size // 4


def _compute_partial_eigenpairs(
    symmetric: np.ndarray, count: int
) -> tuple[np.ndarray, EigenvectorGetter] | None:
    """Compute only the leading eigenvectors, or return None if that is no faster.

    `count` is 0 if it depends on the eigenvalues.
    """
    size = len(symmetric)
    if 0 < count <= size // (12 if size >= MIN_TRIDIAGONAL_SIZE else 8):
        import scipy.linalg

        with limit_factorisation_threads(size):
            index_bounds = (size - count, size - 1)
            values, vectors = scipy.linalg.eigh(symmetric.T, subset_by_index=index_bounds, check_finite=False)
        if len(values) == count:  # LAPACK may return too few when eigenvalues tie
            return values[::-1], lambda k: vectors.T[::-1][:k]
    return _compute_eigenpairs_by_tridiagonal(symmetric) if size >= MIN_TRIDIAGONAL_SIZE else None


def _compute_eigenpairs_in_float32(
    symmetric: np.ndarray, count: int
) -> tuple[np.ndarray, EigenvectorGetter] | None:
    """Compute `count` eigenpairs in float32 and refine them in float64. Return None if inaccurate."""
    max_diagonal = symmetric.diagonal().max()
    float32_matrix = np.multiply(
        symmetric, 1 / max_diagonal, out=np.empty_like(symmetric, np.float32), casting="same_kind"
    )
    if (
        eigenpairs := _compute_partial_eigenpairs(float32_matrix, n_oversampled := add_oversampling(count))
    ) is None:
        return None
    vectors = eigenpairs[1](n_oversampled)
    with limit_blas_threads():  # SciPy's BLAS threads are still busy-waiting
        basis = orthonormalise_rows(vectors.astype(float))
        ritz = RitzPairs.from_basis(basis, basis @ symmetric)
        vectors = ritz.coefficients[:count] @ basis
    return (
        (ritz.values[:count], lambda k: vectors[:k])
        if ritz.is_within_tolerance(count, TOLERANCE_FLOAT32)
        else None
    )


def _compute_eigenpairs_by_tridiagonal(symmetric: np.ndarray) -> tuple[np.ndarray, EigenvectorGetter]:
    """Run LAPACK's steps separately, so that k is chosen from the eigenvalues before back-transformation."""
    from scipy.linalg import eigh_tridiagonal, get_lapack_funcs

    size = len(symmetric)
    tridiagonalise, apply_reflectors = get_lapack_funcs(("sytrd", "ormqr"), (symmetric,))
    with limit_factorisation_threads(size):
        reflectors, diagonal, off_diagonal, factors, _ = tridiagonalise(symmetric.T, lower=1, lwork=64 * size)
        values, vectors = eigh_tridiagonal(diagonal, off_diagonal, check_finite=False)

    def get_eigenvectors(k: int) -> np.ndarray:
        selected = vectors[:, ::-1][:, :k].copy()
        if k:
            with limit_factorisation_threads(size):
                selected[1:] = apply_reflectors(
                    "L", "N", reflectors[1:, :-1], factors, selected[1:], 64 * (size + 65)
                )[0]
        return selected.T

    return values[::-1], get_eigenvectors


def count_accurate_eigenvalues(values: np.ndarray, tolerance: float) -> int:
    """Count the leading eigenvalues that meet `tolerance`. Float64 error is relative to the largest."""
    threshold = PRODUCT_ERROR / tolerance * values[0]
    return len(values) if values[-1] >= threshold else int(np.count_nonzero(values >= threshold))


def estimate_float32_error(duplicate_rate: np.ndarray) -> np.ndarray:
    """Return each column's error relative to its sum of squares. Errors of duplicate values accumulate."""
    return np.minimum(
        PRODUCT_ERROR_FLOAT32 + 1.5 * PRODUCT_ERROR_FLOAT32_DUPLICATES * np.sqrt(duplicate_rate),
        PRODUCT_ERROR_FLOAT32_DUPLICATES,
    )


def is_accurate_in_float32(
    symmetric: np.ndarray,
    values: np.ndarray,
    vectors: np.ndarray,
    tolerance: float,
    relative_error: np.ndarray | float,
) -> bool:
    """Return whether the eigenvalues meet `tolerance`, given the `relative_error` of each diagonal entry."""
    return bool(
        (vectors**2 @ (relative_error * symmetric.diagonal()) <= tolerance * values[: len(vectors)]).all()
    )


def is_accurate_by_column_scale(
    symmetric: np.ndarray, values: np.ndarray, vectors: np.ndarray, tolerance: float
) -> bool:
    """Return whether small eigenvalues meet `tolerance` because they come from small columns.

    A cross-product's error is relative to each column's norm. Only LAPACK's is relative to the largest
    eigenvalue.
    """
    column_magnitudes = (np.abs(vectors) @ np.sqrt(symmetric.diagonal())) ** 2
    return bool(
        (
            PRODUCT_ERROR * column_magnitudes + EIGH_ERROR * values[0] <= tolerance * values[: len(vectors)]
        ).all()
    )
