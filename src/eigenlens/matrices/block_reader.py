"""Multithreaded block access to data that one process can address."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import reduce
from typing import Any, Self

import numpy as np

from eigenlens.matrices.fused import is_worth_loading
from eigenlens.matrices.protocol import ArrayExporter, MatrixTraits, NonFiniteCell, get_host_exporter
from eigenlens.matrices.threads import get_thread_count, iter_slices, map_in_threads, split_range
from eigenlens.matrices.types import Array

ALL = slice(None)
SAMPLE_ROWS = 64
# The total cells that per-thread cross-products may always use. Beyond it, BLAS's threads share one.
MAX_CROSS_PRODUCT_CELLS = 1 << 23


class BlockReader:
    """Base class that splits a matrix into blocks. Subclasses implement `read_block`."""

    xp: Any = np
    eigh: Any = None
    block_cells = 160 << 10  # fits in cache, yet is large enough that threads seldom wait for the GIL
    is_threaded = True

    def __init__(self, values: Any, traits: MatrixTraits) -> None:
        self.values = values
        self.traits = traits
        self.n_rows, self.n_columns = values.shape
        self.dtype: Any = np.float32 if traits.uses_float32_products else np.float64

    def read_block(self, rows: slice, columns: slice, shift: Array | None = None) -> Array:
        """Return a dense block in the working precision. With `shift`, return a new array, block - shift."""
        raise NotImplementedError

    def to_backend(self, array: np.ndarray) -> Array:
        """Convert a NumPy array to the backend's array type, in the working precision."""
        return array.astype(self.dtype, copy=False)

    def to_numpy(self, array: Array) -> np.ndarray:
        """Convert a backend array to NumPy float64."""
        return array.astype(np.float64, copy=False)

    def create_zeros(self, *shape: int) -> Array:
        return np.zeros(shape)

    def allocate_output(self, n_outputs: int) -> Array:
        """Return an uninitialised array of shape (n_rows, n_outputs), in the precision of the input."""
        return np.empty((self.n_rows, n_outputs), np.float32 if self.traits.is_float32 else np.float64)

    def store_rows(self, out: Array, rows: slice, block: Array) -> None:
        out[rows] = block

    def get_array_exporter(self) -> ArrayExporter:
        return get_host_exporter(self.traits.is_float32)

    def to_float64(self) -> Self:
        return (
            self._replace_traits(uses_float32_products=False, is_fused=False)
            if self.traits.uses_float32_products
            else self
        )

    def to_uncentred(self) -> Self:
        return self._replace_traits(is_centred=False)

    def to_fused_if_faster(self, estimate_saving: Callable[[MatrixTraits], float]) -> Self:
        if self.traits.is_fused or (signature := self.get_kernel_signature()) is None:
            return self
        view = self._replace_traits(is_fused=True)
        return view if is_worth_loading((*signature, self.dtype), estimate_saving(view.traits)) else self

    def get_kernel_signature(self) -> tuple | None:
        """Return the key of the compiled kernel for this data, or None if no kernel supports it."""
        return None

    def _replace_traits(self, **changes: Any) -> Self:
        view = copy(self)
        view.traits = self.traits._replace(**changes)
        view.dtype = np.float32 if view.traits.uses_float32_products else np.float64
        return view

    def iter_blocks(self, index_range: range, shift: np.ndarray | None) -> Iterator[tuple[slice, Array]]:
        """Yield (rows, block - shift) for each step of `index_range`. The next block may reuse the buffer."""
        backend_shift = self.to_backend(shift) if shift is not None and shift.any() else None
        return ((rows, self.read_block(rows, ALL, backend_shift)) for rows in iter_slices(index_range))

    def map_ranges[Result](
        self, kernel: Callable[[range], Result], length: int, step: int, cross_size: int = 0
    ) -> list[Result]:
        """Split `range(0, length, step)` into one range per thread, and return `kernel` of each.

        `cross_size` is the order of the square cross-product that each call accumulates, or 0 for none.
        """
        n_cells = self.n_rows * self.n_columns
        max_parts = n_cells // self.block_cells if self.is_threaded else 1
        if (
            max_parts > 1
            and cross_size
            and get_thread_count() * cross_size**2 > max(MAX_CROSS_PRODUCT_CELLS, n_cells // 32)
        ):
            max_parts = 1
        with np.errstate(all="ignore"):
            return map_in_threads(kernel, split_range(length, step, max_parts))

    def choose_block_length(self, length: int, width: int, min_length: int, cross: bool = False) -> int:
        """Return the number of rows (or columns) per block, out of `length`, each with `width` cells.

        A block fills the cache. It grows to `min_length`, for BLAS efficiency, if that is a small fraction of
        the data. `cross` indicates that the block's cross-product is computed.
        """
        cache_length = (
            self.block_cells * (2 if self.traits.uses_float32_products or width <= 32 else 1) // max(width, 1)
        )
        # page faults on one large block cost more than the product
        if cross and length * width < self.block_cells:
            cache_length //= 4
        block_length = max(
            cache_length, min(min_length, max(length // 32, max(width, 2 * cache_length) if cross else 1)), 1
        )
        return floor_to_power_of_two(block_length) if block_length > 256 else block_length

    def sample_rows(self, start: int = 0) -> np.ndarray:
        """Return about `SAMPLE_ROWS` or fewer evenly spaced rows from row `start`, as NumPy float64."""
        sample_size = min(max(self.block_cells // self.n_columns, 8), SAMPLE_ROWS)
        return self.to_numpy(self.read_block(slice(start, None, max(self.n_rows // sample_size, 1)), ALL))

    def find_non_finite_cell(self) -> NonFiniteCell | None:
        for rows, block in self.iter_blocks(
            range(0, self.n_rows, self.choose_block_length(self.n_rows, self.n_columns, 1)), None
        ):
            if not self.xp.all(self.xp.isfinite(block)):
                values = self.to_numpy(block)
                row, column = np.argwhere(~np.isfinite(values))[0]
                return NonFiniteCell(rows.start + int(row), int(column), values[row, column])
        return None


def floor_to_power_of_two(length: int) -> int:
    """Round `length` down. BLAS splits other lengths unevenly, and is up to a sixth slower on them."""
    return 1 << length.bit_length() - 1


def sum_in_place(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Return the sum of `arrays`, accumulated in the first one."""
    return reduce(np.ndarray.__iadd__, arrays)
