"""NumPy arrays and memory maps."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from eigenlens.matrices import fused, integer_products
from eigenlens.matrices.block_reader import ALL, sum_in_place
from eigenlens.matrices.float32_gram import compute_float32_gram, multiply_by_gram
from eigenlens.matrices.local import MAX_FLOAT32_SUM_ROWS, SUM_CHUNK_ROWS, LocalMatrix
from eigenlens.matrices.moments import Moments
from eigenlens.matrices.protocol import MatrixTraits
from eigenlens.matrices.threads import iter_slices
from eigenlens.matrices.types import Array

MAX_NARROW_COLUMNS = 64

SMALL_MATRIX_CELLS = 1 << 14
LOW_BITS_MASK = 2047  # the bits of a 64-bit integer that float64 may round away


class DenseMatrix(LocalMatrix):
    def __init__(self, values: np.ndarray) -> None:
        is_float32 = values.dtype.kind == "f" and values.itemsize <= 4
        super().__init__(
            values,
            MatrixTraits(
                len(values), values.shape[1], is_float32, is_float32 and values.size > 8 * SMALL_MATRIX_CELLS
            ),
        )

    def read_block(
        self, rows: slice, columns: slice, shift: Array | None = None, out: np.ndarray | None = None
    ) -> np.ndarray:
        block = self.values[rows, columns]
        if shift is None:
            # BLAS accepts this layout without a copy
            if block.itemsize in block.strides and min(block.strides) > 0:
                return block.astype(self.dtype, copy=False)
            return block.astype(self.dtype)
        if block.dtype.kind in "iu" and block.itemsize == 8 and np.abs(shift).max() > 2**52:
            low_bits = block & LOW_BITS_MASK
            return ((block - low_bits) - shift) + low_bits
        is_stackable = self.n_columns <= MAX_NARROW_COLUMNS and not len(block) % SUM_CHUNK_ROWS
        if is_stackable and out is not None and out.flags.c_contiguous and block.flags.c_contiguous:
            # Broadcasting over short rows is slow. Reshaping SUM_CHUNK_ROWS rows into one gives NumPy long
            # inner loops.
            stacked_shape = (len(block) // SUM_CHUNK_ROWS, -1)
            np.subtract(
                block.reshape(stacked_shape),
                np.tile(shift, SUM_CHUNK_ROWS),
                out.reshape(stacked_shape),
                dtype=self.dtype,
            )
            return out
        return np.subtract(block, shift, out=out, dtype=self.dtype)

    def iter_blocks(self, index_range: range, shift: np.ndarray | None) -> Iterator[tuple[slice, np.ndarray]]:
        if shift is None or not shift.any():
            yield from super().iter_blocks(index_range, shift)
            return
        order: Any = "C" if abs(self.values.strides[0]) >= abs(self.values.strides[1]) else "F"
        buffer = np.empty(
            (min(index_range.step, index_range.stop - index_range.start), self.n_columns), self.dtype, order
        )
        for rows in iter_slices(index_range):
            yield rows, self.read_block(rows, ALL, self.to_backend(shift), buffer[: rows.stop - rows.start])

    def compute_cross_product(self, block: np.ndarray) -> np.ndarray:
        n_rows, p = block.shape
        if not 1 < p <= MAX_NARROW_COLUMNS or n_rows < 4 * SUM_CHUNK_ROWS:
            return block.T @ block
        # BLAS's small-matrix kernel is faster than its symmetric one (syrk) here. NumPy selects syrk for two
        # views of the same shape, so the last column is omitted from one operand and filled in afterwards.
        n_aligned = n_rows - n_rows % SUM_CHUNK_ROWS
        stack = block[:n_aligned].reshape(-1, SUM_CHUNK_ROWS, p)
        product = np.empty((p, p))
        np.matmul(stack.mT[:, :-1], stack).sum(0, out=product[:-1])
        product[-1, :-1] = product[:-1, -1]
        product[-1, -1] = block[:n_aligned, -1] @ block[:n_aligned, -1]
        if n_aligned < n_rows:
            product += block[n_aligned:].T @ block[n_aligned:]
        return product

    def _compute_shifted_moments(self, shift: np.ndarray, cross: bool) -> Moments:
        """Use exact float32 products for the blocks that hold small integers."""
        if not cross or self.traits.uses_float32_products:
            return super()._compute_shifted_moments(shift, cross)
        sample = self.sample_rows()
        if not (step := integer_products.choose_block_rows(sample, self.values.dtype)):
            return super()._compute_shifted_moments(shift, cross)
        shift, p = np.rint(np.where(shift != 0, shift, sample.mean(0))), self.n_columns

        def process_range(index_range: range) -> tuple[np.ndarray, np.ndarray]:
            sums, products = np.zeros(p), np.zeros((p, p))
            for rows in iter_slices(index_range):
                if (block_sums := integer_products.compute_exact_sums(self.values[rows], shift)) is None:
                    block = self.read_block(rows, ALL, shift)
                    block_sums = self.sum_columns(block), self.compute_cross_product(block)
                sums += block_sums[0]
                products += block_sums[1]
            return sums, products

        sums, products = zip(*self.map_ranges(process_range, self.n_rows, step, p), strict=True)
        return self._build_moments(shift, sum_in_place(sums), sum_in_place(products))

    def get_kernel_signature(self) -> tuple | None:
        values = self.values
        is_supported = (
            values.size >= fused.MIN_FUSED_VALUES and values.dtype == self.dtype and values.flags.c_contiguous
        )
        return ("dense", values.flags.writeable) if is_supported and values.flags.aligned else None

    def multiply_by_scatter(self, moments: Moments, vectors: np.ndarray) -> np.ndarray:
        if not self.traits.is_fused:
            return super().multiply_by_scatter(moments, vectors)
        return fused.apply_in_lane_batches(
            partial(self._multiply_by_scatter_fused, moments), vectors, self.dtype
        )

    def _multiply_by_scatter_fused(self, moments: Moments, vectors: np.ndarray) -> np.ndarray:
        values, shift, n_vectors = np.asarray(self.values), self.to_backend(moments.shift), len(vectors)
        aligned_vectors, bias = (
            fused.allocate_aligned_rows(self.n_columns, self.dtype, vectors.T),
            -(vectors @ moments.offset),
        )

        def process_range(index_range: range) -> np.ndarray:
            total, sums = np.zeros((self.n_columns, n_vectors)), np.zeros(n_vectors)
            for rows in iter_slices(index_range):
                block = values[rows]
                scores = fused.allocate_aligned_rows(len(block), self.dtype, bias)
                block_total, n_aligned = (
                    fused.allocate_aligned_rows(self.n_columns, self.dtype),
                    len(block) - len(block) % 8,
                )
                fused.load_kernels().multiply_dense_rows(
                    block[:n_aligned], shift if shift.any() else None, aligned_vectors, scores, block_total
                )
                if n_aligned < len(block):
                    scores[n_aligned:] += (remainder := block[n_aligned:] - shift) @ aligned_vectors
                    block_total += remainder.T @ scores[n_aligned:]
                total += block_total[:, :n_vectors]
                sums += np.ones(len(scores)) @ scores[:, :n_vectors]
            return total.T - np.outer(sums, moments.offset)

        return sum_in_place(
            self.map_ranges(
                process_range,
                self.n_rows,
                MAX_FLOAT32_SUM_ROWS if self.traits.uses_float32_products else 1 << 14,
            )
        )

    compute_float32_gram = compute_float32_gram
    multiply_by_gram = multiply_by_gram

    def apply_affine(
        self, mean: np.ndarray | None, weights: np.ndarray, bias: np.ndarray | None = None
    ) -> Array:
        values = self.values
        is_small = (
            values.size <= SMALL_MATRIX_CELLS and self.n_rows * weights.shape[1] <= 8 * SMALL_MATRIX_CELLS
        )
        if is_small and values.dtype.kind == "f" and math.isfinite(np.vdot(values, values)):
            result = np.dot(values if mean is None else values - mean, weights)
            if bias is not None:
                result += bias
            return result.astype(np.float32 if self.traits.is_float32 else np.float64, copy=False)
        return super().apply_affine(mean, weights, bias)
