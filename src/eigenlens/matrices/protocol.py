"""The `Matrix` protocol: the operations that solvers and models require of the data.

Throughout the engine, X is the data of shape (n, p), Z is the centred data, which is never materialised, and
k is the number of components. The scatter matrix is ZᵀZ and the Gram matrix is ZZᵀ.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from eigenlens.matrices.moments import Moments, ScatterFactor
from eigenlens.matrices.types import Array, OutputArray
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

type ArrayExporter = Callable[[np.ndarray], Array]
type Eigensolver = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

CACHE_LINE_BYTES = 64  # a cache line, and the widest vector register


class MatrixTraits(NamedTuple):
    """The shape and storage properties from which the planner estimates costs."""

    n_rows: int | None  # None until a stream has been read once
    n_columns: int
    is_float32: bool = False  # the values are no more precise than float32
    uses_float32_products: bool = False
    n_stored: int | None = None  # the number of stored values, if sparse
    has_column_access: bool = True  # blocks of complete columns can be read
    is_remote: bool = False  # each pass reads from a disk or a network
    is_centred: bool = True  # if not, the mean is taken to be zero
    is_fused: bool = False  # `multiply_by_scatter` uses the compiled kernel
    max_row_nnz: int | None = None  # the maximum stored values per row, if sparse with float32 products


class NonFiniteCell(NamedTuple):
    row: int
    column: int
    value: float


class RowFunction(NamedTuple):
    """A row-wise function, `apply(rows - mean, *constants)`, with `n_outputs` values per row."""

    apply: Callable[..., Array]
    mean: np.ndarray | None
    constants: tuple[np.ndarray, ...]
    n_outputs: int


class Matrix(Protocol):
    """A data matrix. Statistics are NumPy float64; per-row results use the input's array type."""

    traits: MatrixTraits

    def to_float64(self) -> "Matrix":
        """Return a view of the data that computes products in float64."""

    def to_uncentred(self) -> "Matrix":
        """Return a view of the data for which Z = X."""

    def to_fused_if_faster(self, estimate_saving: Callable[[MatrixTraits], float]) -> "Matrix":
        """Return a view that uses the compiled kernel, if that amortises its loading time.

        `estimate_saving` maps the traits of that view to the seconds that it would save.
        """

    def compute_moments(self, cross: bool) -> Moments:
        """Return the mean and ZᵀZ, shape (p, p), or only its diagonal if `cross` is False."""

    def estimate_duplicate_rate(self, squares: np.ndarray) -> np.ndarray:
        """Estimate, per column, the probability that two rows have the same rounding error.

        `squares` holds the columns' sums of squares, shape (p,). Duplicate values are the usual cause.
        """

    def compute_scatter_factor(self) -> ScatterFactor:
        """Return the mean and a factor of ZᵀZ that is as accurate as a QR decomposition."""

    def multiply_by_scatter(self, moments: Moments, vectors: np.ndarray) -> np.ndarray:
        """Return `vectors`·ZᵀZ, shape (k, p), in one pass. `moments` supplies the mean."""

    def compute_gram(self, scale: bool, factored: bool) -> tuple[Moments, np.ndarray]:
        """Return the moments and ZZᵀ, shape (n, n), or if `factored` a factor R with RᵀR = ZZᵀ.

        `scale` normalises the columns of Z. The moments hold the column norms in place of the scatter.
        """

    def combine_rows(self, moments: Moments, weights: np.ndarray) -> np.ndarray:
        """Return `weights`·Z for `weights` of shape (k, n). `moments` is from `compute_gram`."""

    @property
    def eigh(self) -> Eigensolver | None:
        """The eigensolver of the device that holds the data, if it is not the host."""

    def apply_affine(
        self, mean: np.ndarray | None, weights: np.ndarray, bias: np.ndarray | None = None
    ) -> OutputArray:
        """Return (X - mean)·weights + bias, shape (n, k), for `weights` of shape (p, k)."""

    def map_rows(self, function: RowFunction) -> OutputArray:
        """Apply `function` to every row. The result has shape (n, function.n_outputs)."""

    def find_non_finite_cell(self) -> NonFiniteCell | None:
        """Return the first cell that is NaN or infinite, or None."""

    def get_array_exporter(self) -> ArrayExporter:
        """Return a function that converts a NumPy array to the input's array type, dtype and device."""


@runtime_checkable
class MixedPrecisionMatrix(Protocol):
    """Optional operations of a centred float64 `Matrix` whose Gram matrix is faster in float32."""

    def compute_float32_gram(self, scale: bool) -> np.ndarray:
        """Return ZZᵀ, shape (n, n), from float32 products. `scale` normalises the columns of Z."""

    def multiply_by_gram(
        self, scale: bool, left_vectors: np.ndarray
    ) -> tuple[Moments, np.ndarray, np.ndarray]:
        """Return the moments of `compute_gram`, U·Z and U·ZZᵀ, in one float64 pass.

        U is `left_vectors`, shape (k, n). Each of its rows must sum to zero.
        """


class NotFiniteError(InputError):
    """The data holds NaN or infinity."""


def format_column(column: int, names: tuple[str, ...] | None) -> str:
    return f"{column} ('{names[column]}')" if names else str(column)


def get_host_exporter(is_float32: bool) -> Callable[[np.ndarray], np.ndarray]:
    return _cast_to_float32 if is_float32 else np.asarray


def _cast_to_float32(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32) if is_in_float32_range(array) else array


def is_in_float32_range(array: np.ndarray) -> bool:
    """Return whether float32 can represent `array`. The variances of float32 data may overflow it."""
    largest = float(np.abs(array).max(initial=0))
    return not largest or 1e-30 < largest < 3e38


def raise_if_non_finite(cell: NonFiniteCell | None, names: tuple[str, ...] | None = None) -> None:
    if cell is None:
        return
    column = format_column(cell.column, names)
    if np.isnan(cell.value):
        raise NotFiniteError(
            create_message(
                "Input X contains NaN at row {row}, column {column}, counting from 0.",
                row=cell.row,
                column=column,
                remedy=create_message(
                    "Remove or impute the missing values, "
                    "or run analyze with {@missing:drop} or {@missing:impute}."
                ),
            )
        )
    raise NotFiniteError(
        create_message(
            "Input X contains infinity at row {row}, column {column}, counting from 0.",
            row=cell.row,
            column=column,
            remedy=create_message("Correct the value or remove the row."),
        )
    )
