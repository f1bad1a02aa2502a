"""Block Lanczos with full reorthogonalisation and thick restarts, on a symmetric operator."""

from collections.abc import Callable

import numpy as np

from eigenlens.solvers.request import EPSILON, SEED


class BlockLanczos:
    """A Krylov basis of the operator `multiply`, kept orthogonal to `locked`. Vectors are rows throughout.

    `capacity` is the initial number of rows of the basis buffer, which is float32 if `uses_float32`.
    """

    def __init__(
        self,
        multiply: Callable[[np.ndarray], np.ndarray],
        block_size: int,
        locked: np.ndarray,
        capacity: int,
        uses_float32: bool,
    ) -> None:
        self._multiply = multiply
        self._locked = locked
        self._rng = np.random.default_rng([SEED, len(locked)])
        size = locked.shape[1]
        self._max_dimension = size - len(locked)
        self._buffer = np.empty(
            (min(capacity, self._max_dimension), size), np.float32 if uses_float32 else np.float64
        )
        self._projected = np.empty((0, 0))
        self.dimension = self._recent_start = 0
        self._next_block = self._orthonormalise_against_basis(
            self._rng.standard_normal((min(block_size, self._max_dimension), size))
        )

    @property
    def _basis(self) -> np.ndarray:
        return self._buffer[: self.dimension]

    @property
    def is_exhausted(self) -> bool:
        return self.dimension == self._max_dimension

    def extend_basis(self) -> None:
        """Add one block to the basis, at the cost of one product with the operator."""
        block_size = len(self._next_block)
        self._append_block(self._next_block)
        product = self._multiply(self._next_block)
        _project_out(product, self._locked)
        # The product overlaps only the last two blocks. Reorthogonalisation below removes rounding error
        # along the others.
        recent_basis = self._basis[self._recent_start :]
        overlaps = _project_out(product, recent_basis)
        self._projected = np.pad(self._projected, (0, block_size))
        self._projected[-block_size:, self._recent_start :] = overlaps
        self._recent_start = self.dimension - block_size
        self._residual_gram = product @ product.T
        self._next_block = self._orthonormalise_against_basis(product)[: self._max_dimension - self.dimension]

    def compute_ritz_values(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the Ritz values in descending order, and their residual norms."""
        values, vectors = np.linalg.eigh(self._projected)
        self._ritz_values, self._coefficients = values[::-1], np.ascontiguousarray(vectors.T[::-1])
        last_block = self._coefficients[:, -len(self._residual_gram) :]
        squared_residuals = np.abs(np.einsum("ij,ij->i", last_block @ self._residual_gram, last_block))
        return self._ritz_values, np.sqrt(squared_residuals) * (not self.is_exhausted)

    def estimate_multiplicities(self, block_size: int) -> np.ndarray:
        """Estimate how many eigenvalues each Ritz value represents, by stochastic quadrature.

        Valid only before the first restart.
        """
        return (self._coefficients[:, :block_size] ** 2).mean(1) * self._max_dimension

    def compute_ritz_vectors(self, count: int) -> np.ndarray:
        """Return the first `count` Ritz vectors of the last `compute_ritz_values` call."""
        return (self._coefficients[:count].astype(self._buffer.dtype) @ self._basis).astype(float, copy=False)

    def restart_basis(self, count: int) -> None:
        """Shrink the basis to its first `count` Ritz vectors (Wu and Simon, 2000)."""
        self._buffer[:count] = self.compute_ritz_vectors(count)
        self.dimension, self._recent_start = count, 0
        self._projected = np.diag(self._ritz_values[:count])

    def _append_block(self, block: np.ndarray) -> None:
        end = self.dimension + len(block)
        if end > len(self._buffer):
            basis, self._buffer = (
                self._basis,
                np.empty_like(self._buffer, shape=(min(end * 3 // 2, self._max_dimension), block.shape[1])),
            )
            self._buffer[: self.dimension] = basis
        self._buffer[self.dimension : end] = block
        self.dimension = end

    def _orthonormalise_against_basis(self, block: np.ndarray) -> np.ndarray:
        """Orthonormalise `block` against the basis, with random directions where it is rank-deficient."""
        n_free = self._max_dimension - self.dimension
        if n_free < len(block):
            block = self._rng.standard_normal((n_free, block.shape[1]))
        if not n_free:
            return block
        block, _ = self._orthonormalise_block(block)
        while True:
            for basis in (self._locked, self._basis):
                _project_out(block, basis)
            block, min_eigenvalue = self._orthonormalise_block(block)
            if min_eigenvalue > 0.5:
                return block

    def _orthonormalise_block(self, block: np.ndarray) -> tuple[np.ndarray, float]:
        """Return orthonormal rows for `block`, and its smallest Gram eigenvalue (0 if rank-deficient)."""
        eigenvalues, coefficients = np.linalg.eigh(block @ block.T)
        if eigenvalues[0] > 1e-10 * eigenvalues[-1] > 0:
            return (coefficients / np.sqrt(eigenvalues)).T @ block, eigenvalues[0]
        noise = self._rng.standard_normal(block.shape) * (EPSILON**2 * np.sqrt(eigenvalues[-1]) or 1)
        return np.ascontiguousarray(np.linalg.qr((block + noise).T)[0].T), 0


def _project_out(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Subtract from `block`, in place, its projection on the orthonormal `basis`. Return the coefficients."""
    if not len(basis):
        return np.empty((len(block), 0))
    overlaps = block.astype(basis.dtype, copy=False) @ basis.T
    block -= overlaps @ basis
    return overlaps
