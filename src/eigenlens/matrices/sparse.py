"""SciPy sparse matrices, centred implicitly so that they stay sparse.

Only a column that is more than half nonzero can have a mean larger than its standard deviation. Those few are
shifted as dense columns. For the others, subtracting the mean after the product loses no accuracy.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from eigenlens.matrices import fused
from eigenlens.matrices.block_reader import ALL, sum_in_place
from eigenlens.matrices.local import MAX_FLOAT32_SUM_ROWS, LocalMatrix
from eigenlens.matrices.moments import Moments
from eigenlens.matrices.protocol import MatrixTraits, NonFiniteCell, raise_if_non_finite
from eigenlens.matrices.threads import iter_slices, map_in_threads, split_range
from eigenlens.matrices.types import Array
from eigenlens.utils.memory import require_memory
from eigenlens.utils.messages import create_message

CHUNK_VALUES = 1 << 19
# Below this density, a sparse cross-product is faster than the dense kernel on densified blocks.
MAX_SPARSE_PRODUCT_DENSITY = 0.01


class RowChunk(NamedTuple):
    """A range of rows and its transpose, as views of the whole matrix."""

    rows: slice
    csr: scipy.sparse.csr_array
    transposed: scipy.sparse.csc_array


class ScipySparseMatrix(LocalMatrix):
    def __init__(self, values: scipy.sparse.sparray) -> None:
        values = values.tocsr()
        if values.dtype.kind != "f" and not values.has_canonical_format:
            values = values.copy()  # duplicates must be summed in their own dtype, where True + True is True
            values.sum_duplicates()
        (n, p), is_float32 = values.shape, values.dtype == np.float32
        # Float32 needs short chunks, which are efficient only if each has many more values than its result.
        uses_float32 = is_float32 and values.nnz * MAX_FLOAT32_SUM_ROWS > 8 * n * p
        max_row_nnz = int(np.diff(values.indptr).max()) if uses_float32 else None
        super().__init__(
            values, MatrixTraits(n, p, is_float32, uses_float32, values.nnz, max_row_nnz=max_row_nnz)
        )

    @cached_property
    def _csc_values(self) -> scipy.sparse.csc_array:
        return self.values.tocsc()

    def read_block(self, rows: slice, columns: slice, shift: Array | None = None) -> np.ndarray:
        if columns != ALL:
            sparse_block = self._csc_values[:, columns][rows]
        else:
            sparse_block = self.values[rows] if rows.step else self._view_rows(rows)
        block = sparse_block.astype(self.dtype, copy=False).toarray()
        if shift is not None:
            block -= shift
        return block

    def _view_rows(self, rows: slice) -> scipy.sparse.csr_array:
        indptr = self.values.indptr[rows.start : rows.stop + 1]
        value_range = slice(indptr[0], indptr[-1])
        arrays = (self.values.data[value_range], self.values.indices[value_range], indptr - indptr[0])
        return _create_view(scipy.sparse.csr_array, (len(indptr) - 1, self.n_columns), *arrays)

    @cached_property
    def _chunks(self) -> list[list[RowChunk]]:
        """The row chunks, as one list per thread."""
        n_chunks = max(self.values.nnz, 8 * self.n_rows) // max(CHUNK_VALUES, 8 * self.n_columns) + 1
        step = min(
            -(-self.n_rows // n_chunks),
            MAX_FLOAT32_SUM_ROWS if self.traits.uses_float32_products else self.n_rows,
        )

        def create_chunk(rows: slice) -> RowChunk:
            csr = self._view_rows(rows)
            return RowChunk(rows, csr, _view_transpose(csr, csr.data))

        index_ranges = split_range(self.n_rows, step, 4 * n_chunks - 4 if self.is_threaded else 1)
        return [[create_chunk(rows) for rows in iter_slices(index_range)] for index_range in index_ranges]

    def _map_chunks[Result](self, kernel: Callable[[list[RowChunk]], Result]) -> list[Result]:
        with np.errstate(all="ignore"):
            return map_in_threads(kernel, self._chunks)

    def compute_shifted_sums(self, shift: np.ndarray, cross: bool) -> tuple[np.ndarray, np.ndarray]:
        p, shifted_columns = self.n_columns, np.flatnonzero(shift)
        if cross and (len(shifted_columns) or self.values.nnz > MAX_SPARSE_PRODUCT_DENSITY * self.n_rows * p):
            return super().compute_shifted_sums(shift, cross)

        def process_chunks(chunks: list[RowChunk]) -> np.ndarray:
            totals = np.zeros((2, p))
            for _, rows, _ in chunks:
                if not rows.has_canonical_format:
                    rows = rows.copy()
                    rows.sum_duplicates()
                values, ones = rows.data.astype(np.float64), np.ones(rows.shape[0])
                chunk_totals = np.array(
                    [_view_transpose(rows, data) @ ones for data in (values, values * values)]
                )
                if len(shifted_columns):
                    dense = rows[:, shifted_columns].toarray() - shift[shifted_columns]
                    chunk_totals[:, shifted_columns] = dense.sum(0), self.sum_column_squares(dense)
                totals += chunk_totals
            return totals

        sums, squares = sum_in_place(self._map_chunks(process_chunks))
        if not cross:
            return sums, squares
        values = self.values.astype(np.float64)
        return sums, (values.T @ values).toarray()

    def get_kernel_signature(self) -> tuple | None:
        values = self.values
        is_supported = values.dtype.kind in "fiu" and values.dtype.isnative and values.dtype.char != "g"
        if values.nnz < fused.MIN_FUSED_VALUES or not is_supported:
            return None
        return "sparse", values.dtype, values.indices.dtype, values.data.flags.writeable

    def multiply_by_scatter(self, moments: Moments, vectors: np.ndarray) -> np.ndarray:
        if self.traits.is_fused and len(vectors) > fused.count_lanes(self.dtype):
            return fused.apply_in_lane_batches(
                partial(self.multiply_by_scatter, moments), vectors, self.dtype
            )
        product_class = _FusedChunkProduct if self.traits.is_fused else _ChunkProduct
        product = product_class(moments.shift, vectors.T, -(vectors @ moments.offset), self.dtype)

        def process_chunks(chunks: list[RowChunk]) -> np.ndarray:
            total, sums = np.zeros(vectors.shape[::-1]), np.zeros(len(vectors))
            for chunk in chunks:
                scores, chunk_total = product.compute_scores_and_adjoint(chunk)
                total += chunk_total
                sums += np.ones(len(scores), scores.dtype) @ scores
            return np.subtract(total.T, np.outer(sums, moments.offset), order="C")

        return sum_in_place(self._map_chunks(process_chunks))

    def apply_affine(
        self, mean: np.ndarray | None, weights: np.ndarray, bias: np.ndarray | None = None
    ) -> np.ndarray:
        n_outputs = weights.shape[1]
        require_memory(self.n_rows * n_outputs * np.dtype(self.dtype).itemsize, create_message("the result"))
        mean = np.zeros(self.n_columns) if mean is None else mean
        shift = np.where(self.find_large_mean_columns(mean), mean, 0)
        bias = (shift - mean) @ weights + (0 if bias is None else bias)
        product_class, step = (
            (_FusedChunkProduct, fused.count_lanes(self.dtype))
            if self.traits.is_fused
            else (_ChunkProduct, n_outputs)
        )
        groups = list(iter_slices(range(0, n_outputs, step or 1)))
        products = [product_class(shift, weights[:, group], bias[group], self.dtype) for group in groups]
        out = self.allocate_output(n_outputs)

        def process_chunks(chunks: list[RowChunk]) -> None:
            for chunk in chunks:
                for group, product in zip(groups, products, strict=True):
                    out[chunk.rows, group] = product.compute_scores(chunk)

        self._map_chunks(process_chunks)
        if not self.has_finite_sum(out):
            raise_if_non_finite(self.find_non_finite_cell())
        return out

    def find_non_finite_cell(self) -> NonFiniteCell | None:
        is_finite = np.isfinite(self.values.data)
        if is_finite.all():
            return None
        index = int(is_finite.argmin())
        row = int(np.searchsorted(self.values.indptr, index, side="right")) - 1
        return NonFiniteCell(row, int(self.values.indices[index]), self.values.data[index])


class _ChunkProduct:
    """Compute (X - shift)·weights + bias for a chunk. Shifted columns are processed as a dense block."""

    def __init__(self, shift: np.ndarray, weights: np.ndarray, bias: np.ndarray, dtype: type) -> None:
        self.shifted_columns = np.flatnonzero(shift)
        self.shift = shift[self.shifted_columns]
        self.bias: np.ndarray = bias.astype(dtype)
        self.sparse_weights = self._copy_weights(weights, dtype)
        self.dense_weights = self.sparse_weights[self.shifted_columns, : len(bias)]
        self.sparse_weights[self.shifted_columns] = 0

    def compute_scores(self, chunk: RowChunk) -> np.ndarray:
        return self._multiply_sparse_part(chunk, self._compute_dense_part(chunk)[0], with_adjoint=False)[0]

    def compute_scores_and_adjoint(self, chunk: RowChunk) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores and (X - shift)ᵀ·scores."""
        initial_scores, dense = self._compute_dense_part(chunk)
        scores, total = self._multiply_sparse_part(chunk, initial_scores, with_adjoint=True)
        if dense is not None:
            total[self.shifted_columns] = dense.T @ scores
        return scores, total

    def _compute_dense_part(self, chunk: RowChunk) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the shifted columns' scores plus the bias, and those columns (None if there are none)."""
        if not len(self.shifted_columns):
            return self.bias, None
        dense = chunk.csr[:, self.shifted_columns].toarray() - self.shift
        return dense @ self.dense_weights + self.bias, dense

    def _copy_weights(self, weights: np.ndarray, dtype: type) -> np.ndarray:
        return np.array(weights, dtype, order="C")

    def _multiply_sparse_part(
        self, chunk: RowChunk, initial_scores: np.ndarray, with_adjoint: bool
    ) -> tuple[np.ndarray, Any]:
        scores = chunk.csr @ self.sparse_weights
        scores += initial_scores
        return scores, chunk.transposed @ scores if with_adjoint else None


class _FusedChunkProduct(_ChunkProduct):
    """The compiled variant, for at most one cache line of weights per column."""

    def _copy_weights(self, weights: np.ndarray, dtype: type) -> np.ndarray:
        return fused.allocate_aligned_rows(len(weights), dtype, weights)

    def _multiply_sparse_part(
        self, chunk: RowChunk, initial_scores: np.ndarray, with_adjoint: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, dtype = chunk.csr, self.sparse_weights.dtype
        scores, total = (
            fused.allocate_aligned_rows(rows.shape[0], dtype, initial_scores),
            fused.allocate_aligned_rows(rows.shape[1] * with_adjoint, dtype),
        )
        fused.load_kernels().multiply_sparse_rows(
            rows.indptr, rows.indices, rows.data, self.sparse_weights, scores, total
        )
        return scores[:, : len(self.bias)], total[:, : len(self.bias)]


def _view_transpose(rows: scipy.sparse.csr_array, data: np.ndarray) -> scipy.sparse.csc_array:
    return _create_view(scipy.sparse.csc_array, rows.shape[::-1], data, rows.indices, rows.indptr)


def _create_view(
    sparse_class: type, shape: tuple[int, int], data: np.ndarray, indices: np.ndarray, indptr: np.ndarray
) -> scipy.sparse.sparray:
    """Wrap the arrays without a copy. SciPy's constructors, slices and transposes copy small views."""
    matrix = sparse_class(shape, dtype=data.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr
    return matrix
