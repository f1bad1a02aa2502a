"""The input and output of every solver, and the accuracy tolerances."""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.matrices.moments import Moments, ScatterFactor
from eigenlens.solvers.selection import ComponentSpec, count_components_for_ratio, estimate_minka_rank
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import Message, create_message

EPSILON = float(np.finfo(np.float64).eps)
EPSILON_FLOAT32 = float(np.finfo(np.float32).eps)


TOLERANCE, TOLERANCE_FLOAT32 = 1e-8, 1e-4
# The stopping residual relative to the eigenvalue, within the documented 1e-6 and 1e-3.
RESIDUAL_TOLERANCES = {TOLERANCE: 9e-7, TOLERANCE_FLOAT32: 8e-4}
RESIDUAL_FLOORS = {TOLERANCE: 1e-13, TOLERANCE_FLOAT32: 1e-6}  # relative to the largest eigenvalue

# Not 0 or 42: data simulated from the same seed would share its vectors with ours.
SEED = 0x5EED_E16E
PROGRESS_LABEL = create_message("Finding the components")


class SolverFallbackError(ArithmeticError):
    """The solver cannot meet the tolerance on this data, or would be slow to. The next solver runs."""

    def __init__(self, is_slow: bool = False) -> None:
        self.is_slow = is_slow

    @property
    def reason(self) -> Message:
        if self.is_slow:
            return create_message("the eigenvalues are too close together for it to converge faster")
        return create_message("its rounding error exceeds the tolerance of the smallest requested eigenvalue")


class SolverRequest(NamedTuple):
    n_components: ComponentSpec
    scale: bool
    tolerance: float  # the maximum relative error of an eigenvalue
    is_centred: bool = True
    full_precision: bool = False  # iterate to machine precision instead of `tolerance`
    # The limits beyond which a direct solver is faster than the iterative one:
    max_passes: float = math.inf
    max_iterative_components: float = math.inf

    def validate_shape(self, n_rows: int | None, n_columns: int) -> None:
        """Raise `InputError` if this shape cannot give `n_components`. `n_rows` is None if unknown."""
        if n_rows == 1 and self.is_centred:
            raise InputError(create_message("PCA needs at least two rows, but the data has 1 sample."))
        max_components = min(n_rows or n_columns, n_columns)
        if isinstance(self.n_components, int) and self.n_components > max_components:
            raise InputError(
                create_message(
                    "n_components={n_components} must be between 0 and min(n_samples, "
                    "n_features)={max_components}.",
                    n_components=self.n_components,
                    max_components=max_components,
                    remedy=create_message("Request fewer components."),
                )
            )
        if self.n_components == "mle" and max_components < n_columns:
            raise InputError(
                create_message(
                    "n_components='mle' is only supported if n_samples >= n_features, got {n_rows} and "
                    "{n_columns}.",
                    n_rows=n_rows,
                    n_columns=n_columns,
                    remedy=create_message("Pass a component count."),
                )
            )

    def count_varying_columns(self, n_rows: int, norms: np.ndarray) -> int:
        """Count the nonzero column `norms`. Raise `InputError` if the data cannot satisfy the request."""
        self.validate_shape(n_rows, len(norms))
        n_varying = int(np.count_nonzero(norms))
        if not n_varying:
            raise InputError(
                create_message(
                    "The data has no variance: every column is constant.",
                    remedy=create_message("Check the input."),
                )
            )
        return n_varying

    def get_max_rank(self, n_rows: int, n_varying: int) -> int:
        return min(n_rows - self.is_centred, n_varying)

    def resolve_n_components(self, eigenvalues: np.ndarray, n_rows: int, n_columns: int) -> int:
        """Return the number of components to retain, given all `eigenvalues` not known to be zero."""
        max_components = min(n_rows, n_columns)
        if self.n_components is None:
            return max_components
        if isinstance(self.n_components, int):
            return self.n_components
        if isinstance(self.n_components, float):
            return count_components_for_ratio(eigenvalues / eigenvalues.sum(), self.n_components)
        return estimate_minka_rank(np.pad(eigenvalues, (0, max_components - len(eigenvalues))), n_rows)


class Decomposition(NamedTuple):
    """The SVD of the centred data, with unit-norm columns if scaled. Null components may be omitted."""

    moments: Moments | ScatterFactor
    norms: np.ndarray  # of the centred columns
    singular_values: np.ndarray  # those that meet the tolerance, in descending order
    has_full_spectrum: bool  # all other singular values are zero
    axes: np.ndarray  # (k, p)
    n_components: int
    scores: np.ndarray | None = None  # (k, n), if the solver computed them as a by-product


def invert_norms(norms: np.ndarray) -> np.ndarray:
    """Return the factors that scale columns to unit norm, with 0 for constant columns."""
    return 1 / np.where(norms > 0, norms, np.inf)
