"""`MixedPrecisionMatrix` for wide float64 arrays: a float32 Gram matrix, and a float64 refinement pass."""

from functools import partial

import numpy as np

from eigenlens.matrices.block_reader import ALL, sum_in_place
from eigenlens.matrices.local import LocalMatrix
from eigenlens.matrices.moments import Moments
from eigenlens.matrices.row_maps import SMALL_PRODUCT_MULTIPLY_ADDS
from eigenlens.matrices.threads import iter_slices

MAX_CANCELLATION_RATIO = 1e4  # the largest mean² / variance of a column that needs no shift


def compute_float32_gram(matrix: LocalMatrix, scale: bool) -> np.ndarray:
    n, values, sample = matrix.n_rows, matrix.values, matrix.sample_rows()
    shift, variances = sample.mean(0), sample.var(0)

    def process_range(index_range: range) -> np.ndarray:
        total, buffer = (
            np.zeros((n, n)),
            np.empty_like(values[:, : index_range.step], np.float32, subok=False),
        )
        for columns in iter_slices(index_range):
            block = buffer[:, : columns.stop - columns.start]
            if scale or shift[columns] @ shift[columns] > 2 * variances[columns].sum():
                np.subtract(values[:, columns], shift[columns], out=block, casting="same_kind")
            else:
                np.copyto(block, values[:, columns], "same_kind")
            if scale:
                block -= np.full(n, 1 / n, np.float32) @ block
                norms = np.sqrt(np.einsum("ij,ij->j", block, block))
                block /= np.where(norms > 0, norms, 1)
            total += block @ block.T
        return total

    with np.errstate(all="ignore"):
        gram = sum_in_place(
            matrix.map_ranges(process_range, matrix.n_columns, min(max(matrix.n_columns // 12, n), 8192), n)
        )
        gram -= gram.mean(0)
        gram -= gram.mean(1, keepdims=True)
    return gram


def multiply_by_gram(
    matrix: LocalMatrix, scale: bool, left_vectors: np.ndarray
) -> tuple[Moments, np.ndarray, np.ndarray]:
    """Implement `MixedPrecisionMatrix.multiply_by_gram` for `left_vectors`, shape (k, n)."""
    (n, p), sample = matrix.values.shape, matrix.sample_rows()
    # The rows of `left_vectors` sum to zero, so they centre the data. An extra row computes the means.
    weights = np.column_stack([left_vectors.T, np.full(n, 1 / n)])
    products, squares = np.empty((p, weights.shape[1])), np.empty(p)
    means = products[:, -1]

    def process_range(shift: np.ndarray | None, index_range: range) -> np.ndarray:
        gram_products = np.zeros_like(weights)
        for columns in iter_slices(index_range):  # few NumPy calls, since each contends for the GIL
            block = matrix.read_block(ALL, columns, None if shift is None else shift[columns])
            block_products = np.matmul(block.T, weights, out=products[columns])
            np.einsum("ij,ij->j", block, block, out=squares[columns])
            if scale:
                centred_squares = squares[columns] - n * means[columns] ** 2
                block_products = (
                    block_products / np.where(centred_squares > 0, centred_squares, np.inf)[:, None]
                )
            gram_products += block @ block_products
        return gram_products

    step = max(SMALL_PRODUCT_MULTIPLY_ADDS // weights.size // 8 * 8, 64)
    has_small_means = (sample[0] ** 2 <= MAX_CANCELLATION_RATIO * np.ptp(sample, axis=0) ** 2).all()
    with np.errstate(all="ignore"):
        for shift in [None, sample[0]] if has_small_means else [sample[0]]:
            gram_products = sum_in_place(matrix.map_ranges(partial(process_range, shift), p, step))[:, :-1]
            squares -= n * means**2
            if (n * means**2 <= MAX_CANCELLATION_RATIO * squares).all():
                break
    right_vectors = products[:, :-1].T
    matrix.require_safe_range(squares, lambda: (means != 0) | right_vectors.any(0))
    norms = np.sqrt(squares)
    if scale:
        right_vectors /= np.where(norms > 0, norms, np.inf)
    moments = Moments(n, np.zeros(p) if shift is None else shift, means.copy(), norms)
    return moments, right_vectors, (gram_products - gram_products.mean(0)).T
