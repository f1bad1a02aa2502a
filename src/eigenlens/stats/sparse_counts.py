"""Blockwise operations on sparse counts, which are never made dense."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.stats.rows import DenseOrSparse, make_block_slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_STORED_CELLS = 1 << 20


def iter_csr_blocks(values: DenseOrSparse) -> Iterator[csr_array]:
    """Yield the rows of the dense or sparse `values` as float64 CSR blocks that may be overwritten."""
    from scipy.sparse import csr_array

    n_rows = values.shape[0]
    values, width = (
        (values, values.shape[1])
        if isinstance(values, np.ndarray)
        else (values.tocsr(), values.nnz // n_rows)
    )
    for rows in make_block_slices(n_rows, width, MAX_STORED_CELLS):
        block = csr_array(values[rows], dtype=float, copy=True)
        block.sum_duplicates()
        yield block


def iter_log_normalized(
    counts: DenseOrSparse, depth: float, genes: np.ndarray | None = None
) -> Iterator[csr_array]:
    """Yield ln(1 + x) of the rows scaled to a total of `depth`, for all genes or the indices `genes`."""
    for block in iter_csr_blocks(counts):
        factors = depth / block.sum(axis=1)
        block = block if genes is None else block[:, genes]
        block.data = np.log1p(block.data * np.repeat(factors, np.diff(block.indptr)))
        yield block


def compute_column_scatter(blocks: Iterable[csr_array]) -> np.ndarray:
    """Return each column's sum of squared deviations. Blocks are merged as by Chan, Golub and LeVeque."""
    n_rows, mean, scatter = 0, np.zeros(1), np.zeros(1)
    for block in blocks:
        (n, p), columns = block.shape, block.indices
        block_mean = np.bincount(columns, block.data, p) / n
        block_scatter = np.bincount(columns, (block.data - block_mean[columns]) ** 2, p)
        block_scatter = block_scatter + (n - np.bincount(columns, minlength=p)) * block_mean**2
        mean_difference, n_rows = block_mean - mean, n_rows + n
        scatter = scatter + block_scatter + mean_difference**2 * n * (1 - n / n_rows)
        mean = mean + mean_difference * (n / n_rows)
    return scatter
