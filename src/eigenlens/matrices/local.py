"""The statistics and products of the `Matrix` protocol, for data that one process can address."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce

import numpy as np

from eigenlens.matrices.block_reader import ALL, sum_in_place
from eigenlens.matrices.moments import (
    SAFE_SQUARES_RANGE,
    SAFE_SQUARES_RANGE_FLOAT32,
    SHIFT_THRESHOLD_SD_SQUARES,
    Moments,
    OutOfRangeError,
    ScatterFactor,
    compute_cholesky_factor,
    compute_column_norms,
    compute_qr_factor,
    concatenate_moments,
)
from eigenlens.matrices.row_maps import RowMapper
from eigenlens.matrices.threads import iter_slices
from eigenlens.matrices.types import Array

SUM_CHUNK_ROWS = 128
# The most terms that a naive float32 sum accumulates with acceptable error.
MAX_FLOAT32_SUM_ROWS = 1024
ABSORPTION_RATIO = 1e6  # a float32 sum this many times a term keeps only a few of the term's bits


class LocalMatrix(RowMapper):
    def compute_cross_product(self, block: Array) -> Array:
        return self.multiply_blocks(block.T, block)

    def sum_columns(self, block: Array) -> Array:
        if not self.traits.uses_float32_products:
            return self.xp.ones_like(block[:, 0]) @ block
        # Long float32 sums of repeated values drift, so the sums of short chunks are added in float64.
        n_aligned = len(block) - len(block) % SUM_CHUNK_ROWS
        stack = block[:n_aligned].reshape(-1, SUM_CHUNK_ROWS, block.shape[1])
        chunk_sums = self.xp.concat([self.to_backend(np.ones(SUM_CHUNK_ROWS)) @ stack, block[n_aligned:]])
        return self.xp.sum(chunk_sums, axis=0, dtype=self.xp.float64)

    def sum_column_squares(self, block: Array) -> Array:
        if not self.traits.uses_float32_products or len(block) <= 2 * SUM_CHUNK_ROWS:
            return self.xp.einsum("ij,ij->j", block, block)
        n_aligned = len(block) - len(block) % SUM_CHUNK_ROWS
        stack = block[:n_aligned].reshape(-1, SUM_CHUNK_ROWS, block.shape[1])
        chunk_sums = self.xp.einsum("sij,sij->sj", stack, stack)
        return self.xp.sum(chunk_sums, axis=0, dtype=self.xp.float64) + self.sum_column_squares(
            block[n_aligned:]
        )

    def multiply_blocks(self, left: Array, right: Array) -> Array:
        """Return left·right, where the inner dimension is the length of a block."""
        return left @ right

    def read_centred_block(self, rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray, Array]:
        """Return the shift, the offset and the centred block.

        The shift is the first row, so that a constant column becomes exactly zero.
        """
        shift = self.read_block(slice(rows.start, rows.start + 1), columns)[0]
        if not self.traits.is_centred:
            zero = np.zeros(len(shift))
            return zero, zero, self.read_block(rows, columns, self.to_backend(zero))
        block = self.read_block(rows, columns, shift)
        if self.traits.uses_float32_products and len(block) > MAX_FLOAT32_SUM_ROWS:
            offset = self.xp.astype(self.sum_columns(block) / len(block), block.dtype)
        else:
            offset = self.to_backend(np.full(len(block), 1 / len(block))) @ block
        block -= offset
        return self.to_numpy(shift).copy(), self.to_numpy(offset), block

    def require_safe_range(self, squares: np.ndarray, get_varying_mask: Callable[[], np.ndarray]) -> None:
        """Raise `OutOfRangeError` if a sum of `squares` overflows, or underflows in a non-constant column."""
        lower_bound, upper_bound = (
            SAFE_SQUARES_RANGE_FLOAT32 if self.traits.uses_float32_products else SAFE_SQUARES_RANGE
        )
        if not squares.max() < upper_bound or (
            squares.min() < lower_bound and get_varying_mask()[squares < lower_bound].any()
        ):
            raise OutOfRangeError

    def find_nonzero_columns(self, block: Array) -> np.ndarray:
        return self.to_numpy(self.xp.any(block != 0, axis=0)) > 0

    def estimate_duplicate_rate(self, squares: np.ndarray) -> np.ndarray:
        sample, next_rows = self.sample_rows(), self.sample_rows(start=1)
        sorted_sample = np.sort(sample, axis=0)
        n, positions = len(sorted_sample), np.arange(1, len(sorted_sample))[:, None]
        n_earlier_duplicates = positions - np.maximum.accumulate(
            positions * (sorted_sample[1:] != sorted_sample[:-1])
        )
        pair_rate = n_earlier_duplicates.sum(0) / max(n * (n - 1) / 2, 1)
        # Adjacent duplicates occur in rows sorted by group.
        adjacent_rate = ((sample[: len(next_rows)] == next_rows).sum(0) / n) ** 2
        # When added to an outlier's square, the other squares all round in the same direction.
        is_absorbed = squares > max(4 * self.n_rows, ABSORPTION_RATIO) * sample.var(0)
        return np.max([pair_rate, adjacent_rate, is_absorbed], axis=0)

    def compute_moments(self, cross: bool) -> Moments:
        with np.errstate(all="ignore"):
            if self.n_rows * self.n_columns <= self.block_cells // 4:
                shift, offset, block = self.read_centred_block(slice(0, self.n_rows), ALL)
                scatter = self.to_numpy(
                    self.multiply_blocks(block.T, block) if cross else self.sum_column_squares(block)
                )
                moments = Moments(self.n_rows, shift, offset, scatter)
                self.require_safe_range(moments.sums_of_squares, lambda: self.find_nonzero_columns(block))
                return moments
            sample = self.sample_rows()
            if not self.traits.is_centred:
                zero = np.zeros(self.n_columns)
                sums, scatter = self.compute_shifted_sums(zero, cross)
                moments = Moments(self.n_rows, zero, zero, scatter)
                self.require_safe_range(moments.sums_of_squares, lambda: sample.any(0) | (sums != 0))
                return moments
            differences = sample - sample[0]
            offset = differences.mean(0)
            sample_moments = Moments(len(sample), sample[0], offset, len(sample) * differences.var(0))
            threshold_sd = (
                1
                if cross or (self.traits.uses_float32_products and self.traits.n_stored is None)
                else SHIFT_THRESHOLD_SD_SQUARES
            )
            moments = self._compute_shifted_moments(
                sample_moments.reselect_shift(self.dtype, threshold_sd).shift, cross
            )
            if (moments.offset**2 * self.n_rows > 4 * threshold_sd**2 * moments.sums_of_squares).any():
                # The sample was unrepresentative, so repeat the pass with a better shift.
                moments = self._compute_shifted_moments(
                    moments.reselect_shift(self.dtype, threshold_sd).shift, cross
                )
            self.require_safe_range(
                moments.sums_of_squares, lambda: differences.any(0) | (moments.offset != 0)
            )
            return moments

    def _compute_shifted_moments(self, shift: np.ndarray, cross: bool) -> Moments:
        return self._build_moments(shift, *self.compute_shifted_sums(shift, cross))

    def _build_moments(self, shift: np.ndarray, sums: np.ndarray, scatter: np.ndarray) -> Moments:
        offset = sums / self.n_rows
        if scatter.ndim == 2:
            for rows in iter_slices(range(0, self.n_columns, 256)):
                scatter[rows] -= np.outer(sums[rows], offset)
        else:
            scatter -= sums * offset
        return Moments(self.n_rows, shift, offset, scatter)

    def compute_shifted_sums(self, shift: np.ndarray, cross: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the column sums of X - shift, and its cross-product (only the diagonal unless `cross`)."""
        p = self.n_columns

        def process_range(index_range: range) -> tuple[np.ndarray, np.ndarray]:
            sums, products = self.create_zeros(p), self.create_zeros(p, p) if cross else self.create_zeros(p)

            for _, block in self.iter_blocks(index_range, shift):
                products += self.compute_cross_product(block) if cross else self.sum_column_squares(block)
                sums += self.sum_columns(block)
            return self.to_numpy(sums), self.to_numpy(products)

        step = self.choose_block_length(self.n_rows, p, max(min(10 * p, 4096), p) if cross else 1, cross)
        sums, products = zip(
            *self.map_ranges(process_range, self.n_rows, step, p if cross else 0), strict=True
        )
        return sum_in_place(sums), sum_in_place(products)

    def compute_scatter_factor(self) -> ScatterFactor:
        """Factorise by Cholesky where that is accurate, else by QR, which is much slower."""
        float64_matrix, p = self.to_float64(), self.n_columns
        if self.n_rows > p:
            with suppress(OutOfRangeError):
                moments = float64_matrix.compute_moments(cross=True)
                if (factor := compute_cholesky_factor(moments.scatter)) is not None:
                    return ScatterFactor(self.n_rows, moments.shift, moments.offset, (factor,), p)

        def factorise_block(rows: slice) -> ScatterFactor:
            shift, offset, block = float64_matrix.read_centred_block(rows, ALL)
            factor = self.compute_qr_factor(block) if len(block) > p else self.to_numpy(block)
            if not np.isfinite(factor).all():
                raise OutOfRangeError
            return ScatterFactor(len(block), shift, offset, (factor,), len(factor))

        def process_range(index_range: range) -> ScatterFactor:
            return reduce(ScatterFactor.merge, map(factorise_block, iter_slices(index_range)))

        return reduce(
            ScatterFactor.merge,
            self.map_ranges(process_range, self.n_rows, max(self.block_cells // p, 4 * p), p),
        )

    def compute_qr_factor(self, block: Array) -> np.ndarray:
        return compute_qr_factor(block)

    def multiply_by_scatter(self, moments: Moments, vectors: np.ndarray) -> np.ndarray:
        backend_vectors, bias = self.to_backend(vectors), self.to_backend((vectors @ moments.offset)[:, None])

        def process_range(index_range: range) -> np.ndarray:
            total, sums = self.create_zeros(*vectors.shape), self.create_zeros(len(vectors))
            for _, block in self.iter_blocks(index_range, moments.shift):
                scores = backend_vectors @ block.T - bias
                total += self.multiply_blocks(scores, block)
                sums += self.xp.sum(scores, axis=1, dtype=self.xp.float64)
            return self.to_numpy(total) - np.outer(self.to_numpy(sums), moments.offset)

        return sum_in_place(
            self.map_ranges(
                process_range, self.n_rows, self.choose_block_length(self.n_rows, self.n_columns, 128)
            )
        )

    def compute_gram(self, scale: bool, factored: bool) -> tuple[Moments, np.ndarray]:
        source, n = self.to_float64() if factored else self, self.n_rows

        def process_range(index_range: range) -> tuple[Moments, np.ndarray]:
            total, block_moments = np.empty((0, n)) if factored else self.create_zeros(n, n), []
            for columns in iter_slices(index_range):
                moments, block = source._read_column_block(columns, scale, factored)
                block_moments.append(moments)
                if factored:
                    total = self.compute_qr_factor(self.xp.concat([source.to_backend(total), block.T]))
                else:
                    total += self.multiply_blocks(block, block.T)
            return concatenate_moments(block_moments), total if factored else self.to_numpy(total)

        step = self.choose_block_length(self.n_columns, n, max(4 * n if factored else n, 1024), cross=True)
        return merge_grams(self.map_ranges(process_range, self.n_columns, step, n), factored)

    def _read_column_block(self, columns: slice, scale: bool, allow_any_range: bool) -> tuple[Moments, Array]:
        """Return the moments (with column norms as scatter) and the centred block of `columns`."""
        shift, offset, block = self.read_centred_block(slice(0, self.n_rows), columns)
        squares = self.to_numpy(self.sum_column_squares(block))
        try:
            self.require_safe_range(squares, lambda: self.find_nonzero_columns(block))
            norms = np.sqrt(squares)
        except OutOfRangeError:
            if not allow_any_range or not self.xp.all(self.xp.isfinite(block)):
                raise
            norms = compute_column_norms(self.to_numpy(block))
        if scale:
            block /= self.to_backend(np.where(norms > 0, norms, 1))
        return Moments(self.n_rows, shift, offset, norms), block

    def combine_rows(self, moments: Moments, weights: np.ndarray) -> np.ndarray:
        out, backend_weights = np.empty((len(weights), self.n_columns)), self.to_backend(weights)
        weight_sums = weights.sum(1)
        mean = moments.shift + moments.offset
        has_large_mean = np.abs(mean) * self.n_rows**0.5 > moments.scatter

        def process_range(index_range: range) -> None:
            for columns in iter_slices(index_range):
                needs_shift = has_large_mean[columns].any()
                block = self.read_block(
                    ALL, columns, self.to_backend(moments.shift[columns]) if needs_shift else None
                )
                remaining_mean = (moments.offset if needs_shift else mean)[columns]
                np.subtract(
                    self.to_numpy(backend_weights @ block),
                    np.outer(weight_sums, remaining_mean),
                    out=out[:, columns],
                )

        self.map_ranges(
            process_range, self.n_columns, self.choose_block_length(self.n_columns, self.n_rows, 256)
        )
        return out


def merge_grams(parts: list[tuple[Moments, np.ndarray]], factored: bool) -> tuple[Moments, np.ndarray]:
    """Merge the `compute_gram` results of several column groups."""
    moments, grams = zip(*parts, strict=True)
    return concatenate_moments(moments), np.vstack(grams) if factored else sum_in_place(grams)
