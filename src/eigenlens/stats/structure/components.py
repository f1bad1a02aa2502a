"""The retained components, in the form that indicator weights and composite scores need.

An eigenvector's sign is arbitrary, and so is the basis of tied eigenvectors. `magnitudes` and
`orientations` remove both ambiguities, so that the column order cannot change a weight.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.model import SIGN_TIE_TOLERANCE, Model
from eigenlens.stats.structure.retention import get_analyzed_stds

EIGENVALUE_TIE_TOLERANCE = 1e-9  # relative difference that is attributed to rounding error
ZERO_SUM_TOLERANCE = SIGN_TIE_TOLERANCE  # an axis with a smaller absolute sum has no orientation


@dataclass(frozen=True)
class RetainedComponents:
    """The k retained components of p variables. Each array may have a leading dimension of resamples."""

    axes: np.ndarray  # (k, p), one eigenvector per row
    eigenvalues: np.ndarray  # (k,)
    column_stds: np.ndarray  # (p,), after any scaling
    scale_unit: float = 1.0  # divisor of unscaled data that prevents overflow and underflow of squares

    @classmethod
    def from_model(cls, model: Model) -> RetainedComponents:
        """Return the components of `model` that have nonzero variance."""
        n_components = int(np.cumprod(~model.null_mask).sum())
        scale_unit = float(model.deviations[0]) if model.scale is None else 1.0
        eigenvalues = (model.deviations[:n_components] / scale_unit) ** 2
        return cls(model.axes[:n_components], eigenvalues, get_analyzed_stds(model) / scale_unit, scale_unit)

    @property
    def variance_fractions(self) -> np.ndarray:
        """g: each component's fraction of the retained variance, (k,)."""
        return divide_or_zero(self.eigenvalues, self.eigenvalues.sum(axis=-1, keepdims=True))

    @property
    def covariances(self) -> np.ndarray:
        """v·sqrt(λ): covariances of the standardized scores with the variables, (k, p)."""
        return self.axes * np.sqrt(self.eigenvalues)[..., None]

    @property
    def loadings(self) -> np.ndarray:
        """Correlations with the variables, (k, p)."""
        return divide_or_zero(self.covariances, self.column_stds[..., None, :])

    @property
    def score_coefficients(self) -> np.ndarray:
        """v / sqrt(λ), (k, p), which gives scores of variance 1."""
        return divide_or_zero(self.axes, self.scale_unit * np.sqrt(self.eigenvalues)[..., None])

    @cached_property
    def tie_matrix(self) -> np.ndarray:
        """(k, k): 1 where two components have the same eigenvalue."""
        return are_tied(self.eigenvalues[..., None], self.eigenvalues[..., None, :]).astype(float)

    @property
    def magnitudes(self) -> np.ndarray:
        """|v|, (k, p); for tied components, their root mean square."""
        return np.sqrt(self.tie_matrix @ self.axes**2 / self.tie_matrix.sum(axis=-1, keepdims=True))

    @property
    def orientations(self) -> np.ndarray:
        """(k, 1): the sign that gives each axis a positive sum, or 0 if the sum is 0.

        Tied axes get the coefficients of the unit-length combination that has the largest sum.
        """
        sums = self.axes.sum(axis=-1, keepdims=True)
        norms = np.sqrt(self.tie_matrix @ sums**2)
        return divide_or_zero(sums, np.where(norms > ZERO_SUM_TOLERANCE, norms, 0))


def are_tied(eigenvalues: np.ndarray, other_eigenvalues: np.ndarray) -> np.ndarray:
    return np.abs(eigenvalues - other_eigenvalues) <= EIGENVALUE_TIE_TOLERANCE * np.abs(eigenvalues)


def divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide elementwise, with 0 where `denominator` is 0."""
    return numerator / np.where(denominator == 0, np.inf, denominator)
