"""Row-wise functions, such as projection, for data that one process can address."""

import math

import numpy as np

from eigenlens.matrices.block_reader import ALL, SAMPLE_ROWS, BlockReader, floor_to_power_of_two, sum_in_place
from eigenlens.matrices.protocol import RowFunction, raise_if_non_finite
from eigenlens.matrices.threads import iter_slices
from eigenlens.matrices.types import Array
from eigenlens.utils.memory import require_memory
from eigenlens.utils.messages import create_message

# Up to this many multiply-adds, OpenBLAS skips packing its operands, which dominates a thin product.
SMALL_PRODUCT_MULTIPLY_ADDS = 1_000_000


class RowMapper(BlockReader):
    def apply_affine(
        self, mean: np.ndarray | None, weights: np.ndarray, bias: np.ndarray | None = None
    ) -> Array:
        if mean is not None:
            shift = self.choose_shift(mean, weights.shape[1])
            if shift is not mean:
                correction = (shift - mean) @ weights
                mean, bias = shift, correction if bias is None else correction + bias
        if self.n_columns > 16 * max(self.n_rows, 256) and mean is not None:
            return self._apply_affine_by_columns(mean, weights, bias)
        weights = np.ascontiguousarray(weights)
        constants = (weights,) if bias is None else (weights, bias)
        return self.map_rows(RowFunction(multiply_and_add, mean, constants, weights.shape[1]))

    def _apply_affine_by_columns(
        self, shift: np.ndarray, weights: np.ndarray, bias: np.ndarray | None
    ) -> Array:
        """Accumulate over column blocks, for data so wide that a few complete rows exceed the cache."""

        def process_range(index_range: range) -> np.ndarray:
            total = self.create_zeros(self.n_rows, weights.shape[1])
            for columns in iter_slices(index_range):
                block = self.read_block(
                    ALL, columns, self.to_backend(shift[columns]) if shift[columns].any() else None
                )
                total += block @ self.to_backend(weights[columns])
            return self.to_numpy(total)

        result = sum_in_place(
            self.map_ranges(
                process_range, self.n_columns, self.choose_block_length(self.n_columns, self.n_rows, 256)
            )
        )
        if not np.isfinite(result).all():
            raise_if_non_finite(self.find_non_finite_cell())
        out = self.allocate_output(weights.shape[1])
        self.store_rows(out, ALL, self.to_backend(result if bias is None else result + bias))
        return out

    def choose_shift(self, mean: np.ndarray, n_outputs: int) -> np.ndarray:
        """Return the shift to subtract before a product. The rest of `mean` is subtracted from the result."""
        is_cheaper = self.n_columns > 2 * n_outputs + 32 or n_outputs >= 24  # NumPy adds to short rows slowly
        if self.n_rows > SAMPLE_ROWS and is_cheaper and not self.find_large_mean_columns(mean).any():
            return np.zeros_like(mean)
        return self.to_numpy(self.to_backend(mean)) if self.traits.uses_float32_products else mean

    def find_large_mean_columns(self, mean: np.ndarray) -> np.ndarray:
        """Return a mask of the columns where subtracting `mean` after a product would cause cancellation."""
        with np.errstate(all="ignore"):
            return np.abs(mean) > (16 if self.traits.uses_float32_products else 256) * np.abs(
                self.sample_rows() - mean
            ).mean(0)

    def map_rows(self, function: RowFunction) -> Array:
        require_memory(
            self.n_rows * function.n_outputs * np.dtype(self.dtype).itemsize, create_message("the result")
        )
        out, constants = (
            self.allocate_output(function.n_outputs),
            [self.to_backend(constant) for constant in function.constants],
        )
        is_in_place = function.apply is multiply_and_add and self.xp is np and out.dtype == self.dtype

        def process_range(index_range: range) -> bool:
            is_finite = True
            for rows, block in self.iter_blocks(index_range, function.mean):
                if is_in_place:
                    result = np.matmul(block, constants[0], out=out[rows])
                    for bias in constants[1:]:
                        result += bias
                else:
                    result = function.apply(block, *constants)
                    self.store_rows(out, rows, result)
                is_finite &= self.has_finite_sum(result)
            return is_finite

        min_rows = 256 if function.n_outputs < 256 else 1024
        step = self.choose_block_length(self.n_rows, max(self.n_columns, function.n_outputs), min_rows)
        if (
            self.xp is np
            and (
                small_product_rows := SMALL_PRODUCT_MULTIPLY_ADDS
                // max(self.n_columns * function.n_outputs, 1)
            )
            >= 256
        ):
            step = min(step, floor_to_power_of_two(small_product_rows))
        # A non-finite value propagates to its row of the result, which is cheaper to check than the data.
        if not all(self.map_ranges(process_range, self.n_rows, step)):
            raise_if_non_finite(self.find_non_finite_cell())
        return out

    def has_finite_sum(self, block: Array) -> bool:
        return math.isfinite(np.vdot(block, block))


def multiply_and_add(block: Array, weights: Array, bias: Array | None = None) -> Array:
    result = block @ weights
    if bias is not None:
        result += bias
    return result
