"""Exact float32 cross-products of small integers (pixels, genotypes, ratings), which are faster.

No partial sum of a block's cross-product exceeds its largest diagonal entry, so the whole product is exact if
that entry is.
"""

import numpy as np

MAX_EXACT_INTEGER = 2**24
MIN_BLOCK_ROWS, MAX_BLOCK_ROWS = 1024, 4096
# The column counts from which the faster product outweighs the conversion, and the check that floats are
# integers.
MIN_INTEGER_COLUMNS, MIN_FLOAT_COLUMNS = 48, 256


def choose_block_rows(sample: np.ndarray, dtype: np.dtype) -> int:
    """Return how many rows like `sample` can be multiplied exactly at once, or 0 if it is not worthwhile."""
    if sample.shape[1] < (MIN_FLOAT_COLUMNS if dtype.kind == "f" else MIN_INTEGER_COLUMNS):
        return 0
    if not (np.abs(sample).max() < MAX_EXACT_INTEGER / 2 and (sample == np.rint(sample)).all()):
        return 0
    variance = sample.var(0).max()
    return (
        MAX_BLOCK_ROWS
        if 2 * MAX_BLOCK_ROWS * variance < MAX_EXACT_INTEGER
        else MIN_BLOCK_ROWS * int(variance <= 128**2)
    )


def compute_exact_sums(rows: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the column sums and cross-product of `rows - shift`, or None if float32 would round them.

    `shift` must hold integers.
    """
    if rows.dtype.kind == "f" and not (rows == np.rint(rows)).all():
        return None
    block = rows.astype(np.float32)
    block -= shift.astype(np.float32)
    product = block.T @ block
    if not product.diagonal().max() < MAX_EXACT_INTEGER:
        return None
    return np.ones(len(block), np.float32) @ block, product
