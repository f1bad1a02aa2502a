"""Rayleigh-Ritz refinement of approximate eigenvectors, with an a posteriori accuracy check."""

from typing import NamedTuple

import numpy as np

from eigenlens.solvers.request import RESIDUAL_FLOORS, RESIDUAL_TOLERANCES


def add_oversampling(count: int) -> int:
    """Return `count` plus extra vectors, which widen the gap to the rest of the spectrum."""
    return count + max(5, count // 6)


class RitzPairs(NamedTuple):
    """The best eigenpair approximations within a subspace, in descending order."""

    values: np.ndarray
    coefficients: np.ndarray  # the Ritz vectors as combinations of the basis rows
    residuals: np.ndarray  # one row per pair

    @classmethod
    def from_basis(cls, basis: np.ndarray, products: np.ndarray) -> "RitzPairs":
        """Solve the projected problem. `basis` has orthonormal rows; `products` is basis·A, A symmetric."""
        values, vectors = np.linalg.eigh(products @ basis.T)
        values, coefficients = values[::-1], np.ascontiguousarray(vectors.T[::-1])
        return cls(values, coefficients, coefficients @ products - values[:, None] * (coefficients @ basis))

    def is_within_tolerance(self, k: int, tolerance: float, axis_residuals: np.ndarray | None = None) -> bool:
        """Return whether the first `k` pairs meet `tolerance`, using `axis_residuals` if given.

        The subspace is close to the dominant one, so its last Ritz value bounds the rest of the spectrum.
        """
        values, residual_norms = self.values[:k], np.linalg.norm(self.residuals, axis=1)
        spectral_gaps = values - self.values[-1] - 4 * residual_norms.max()
        errors = (
            residual_norms[:k]
            * residual_norms[:k]
            / np.maximum(spectral_gaps, residual_norms[:k] + np.finfo(float).tiny)
        )
        errors = np.where(spectral_gaps > 0, errors, 4 * residual_norms.max())
        residuals = residual_norms[:k] if axis_residuals is None else axis_residuals
        max_residuals = (RESIDUAL_TOLERANCES[tolerance] * values + RESIDUAL_FLOORS[tolerance] * values[0]) / 2
        return bool((errors <= tolerance / 4 * values).all() and (residuals <= max_residuals).all())


def orthonormalise_rows(rows: np.ndarray) -> np.ndarray:
    """Orthonormalise nearly orthonormal `rows` by Cholesky QR."""
    return np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows
