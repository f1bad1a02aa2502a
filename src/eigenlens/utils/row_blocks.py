"""Read selected rows and columns of a stored matrix, one block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.utils.prefetch import map_with_prefetch

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Block = np.ndarray | csr_array
type RowReader = Callable[[int, int], Block]  # returns the rows from a start to a stop (exclusive)


def compute_block_boundaries(n_rows: int, n_values: int, block_values: int) -> np.ndarray:
    """Return each block's first row, then `n_rows`, for about `block_values` of the `n_values` per block."""
    return np.r_[: n_rows : max(block_values * n_rows // max(n_values, 1), 1), n_rows]


def find_block_edges(block_boundaries: np.ndarray, row_indices: np.ndarray) -> np.ndarray:
    """Return the positions in `row_indices` at which the block changes, including both ends."""
    block_indices = np.searchsorted(block_boundaries, row_indices, "right")
    return np.flatnonzero(np.diff(block_indices, prepend=-1, append=-1))


def read_row_blocks(
    read_rows: RowReader,
    block_boundaries: np.ndarray,
    row_indices: np.ndarray,
    column_indices: np.ndarray,
    transform: Callable[[Block], Block] | None = None,
    prefetch_count: int = 0,
) -> Iterator[Block]:
    """Yield the selected rows in order, with one read for each consecutive group within a block.

    Parameters
    ----------
    read_rows : callable
        Reads a range of rows with all their columns.
    block_boundaries : ndarray of shape (n_blocks + 1,)
        The first row of each block, then the row count.
    row_indices, column_indices : ndarray of int
        The selection, in any order.
    transform : callable, optional
        Applied to each block after the selection, on the thread that read it.
    prefetch_count : int
        The number of blocks to read ahead on threads. With 0, the caller's thread reads.
    """

    def read_block(indices: np.ndarray) -> Block:
        start = int(indices.min())
        block = _take_indices(read_rows(start, int(indices.max()) + 1), indices - start, 0)
        block = _take_indices(block, column_indices, 1)
        return transform(block) if transform else block

    groups = (
        row_indices[start:stop] for start, stop in pairwise(find_block_edges(block_boundaries, row_indices))
    )
    return (
        map_with_prefetch(read_block, groups, prefetch_count) if prefetch_count else map(read_block, groups)
    )


def _take_indices(block: Block, indices: np.ndarray, axis: int) -> Block:
    """Select `indices` along `axis`, without a copy if they are all of them in order."""
    if np.array_equal(indices, np.arange(block.shape[axis])):
        return block
    if isinstance(block, np.ndarray):
        return block.take(indices, axis)
    return block[:, indices] if axis else block[indices]
