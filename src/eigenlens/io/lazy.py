"""A file-backed matrix, of which only the selected rows and columns are loaded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from eigenlens.io.types import LoadedValues, SparseMatrix
from eigenlens.utils.memory import require_memory
from eigenlens.utils.messages import create_message
from eigenlens.utils.progress import track_progress
from eigenlens.utils.row_blocks import RowReader, find_block_edges, read_row_blocks

SAMPLED_BLOCK_COUNT = 16

type ReaderOpener = Callable[[], AbstractContextManager[RowReader]]
type Indexer = slice | Sequence[int] | np.ndarray


class MatrixSummary(NamedTuple):
    column_sums: np.ndarray
    row_sums: np.ndarray
    extremes: np.ndarray  # (minimum, maximum) of the values and 0; NaN if any value is missing


@dataclass(frozen=True, eq=False)
class LazyMatrix:
    """A selection of rows and columns of a stored matrix. Indexing reads no data."""

    open_reader: ReaderOpener
    block_boundaries: np.ndarray  # the first row of each source block, then the row count
    dtype: np.dtype
    is_dense: bool
    row_indices: np.ndarray
    column_indices: np.ndarray
    ndim = 2

    @classmethod
    def from_reader(
        cls,
        open_reader: ReaderOpener,
        block_boundaries: Sequence[int] | np.ndarray,
        n_columns: int,
        dtype: np.dtype,
        is_dense: bool,
    ) -> Self:
        """Select the full matrix. `block_boundaries` holds each block's first row, then the row count."""
        return cls(
            open_reader,
            np.unique(block_boundaries),
            dtype,
            is_dense,
            np.arange(block_boundaries[-1]),
            np.arange(n_columns),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_indices), len(self.column_indices)

    def __getitem__(self, key: Indexer | tuple[Indexer, Indexer]) -> Self:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        return replace(self, row_indices=self.row_indices[rows], column_indices=self.column_indices[columns])

    def iter_blocks(self) -> Iterator[LoadedValues]:
        """Yield the selected rows in order, one block of the source at a time."""
        n_rows_read = 0
        with self.open_reader() as read_rows, track_progress(create_message("Reading")) as task:
            for block in read_row_blocks(
                read_rows, self.block_boundaries, self.row_indices, self.column_indices
            ):
                n_rows_read += block.shape[0]
                task.fraction = n_rows_read / len(self.row_indices)
                yield block

    def load_values(self) -> LoadedValues:
        """Load the selection as an array if the source is dense, or else as a CSR matrix."""
        return (
            self.toarray()
            if self.is_dense
            else stack_sparse_blocks(self.iter_blocks(), len(self.column_indices), self.dtype)
        )

    def toarray(self) -> np.ndarray:
        """Load the selection as a dense array. The name matches that of SciPy's sparse matrices."""
        _require_copy_memory(len(self.row_indices) * len(self.column_indices) * self.dtype.itemsize)
        values, offset = np.empty(self.shape, self.dtype), 0
        for block in self.iter_blocks():
            values[offset : (offset := offset + block.shape[0])] = (
                block if isinstance(block, np.ndarray) else block.toarray()
            )
        return values

    def sample_rows(self, n_rows: int) -> LoadedValues:
        """Load about `n_rows` rows, from the starts of evenly spaced blocks."""
        starts = find_block_edges(self.block_boundaries, self.row_indices)[:-1]
        starts = starts[:: -(-len(starts) // SAMPLED_BLOCK_COUNT)]
        rows = np.unique(starts[:, None] + np.arange(max(n_rows // len(starts), 1)))
        return self[rows[rows < len(self.row_indices)]].load_values()

    @cached_property
    def summary(self) -> MatrixSummary:
        """The column sums, row sums and value range, computed in one pass."""
        column_sums, row_sums, extremes = np.zeros(len(self.column_indices)), [], []
        for block in self.iter_blocks():
            stored_values = block if isinstance(block, np.ndarray) else block.data
            extremes += [stored_values.min(initial=0), stored_values.max(initial=0)]
            column_sums += np.ones(block.shape[0]) @ block
            row_sums.append(block @ np.ones(block.shape[1]))
        return MatrixSummary(
            column_sums, np.concatenate(row_sums), np.array([np.min(extremes), np.max(extremes)])
        )


type TableValues = LoadedValues | LazyMatrix


def load_if_lazy(values: TableValues) -> LoadedValues:
    return values.load_values() if isinstance(values, LazyMatrix) else values


def iter_row_blocks(values: TableValues) -> Iterable[LoadedValues]:
    """Return the rows of `values` as in-memory blocks: a single block unless `values` is lazy."""
    return values.iter_blocks() if isinstance(values, LazyMatrix) else [values]


def stack_sparse_blocks(blocks: Iterable[SparseMatrix], n_columns: int, dtype: DTypeLike) -> SparseMatrix:
    """Stack CSR `blocks` vertically. The arrays grow in place; SciPy's `vstack` needs a second copy."""
    from scipy.sparse import csr_array

    data, indices, row_lengths, n_stored = np.empty(0, dtype), np.empty(0, np.int32), [np.zeros(1, int)], 0
    for block in blocks:
        if (end := n_stored + block.nnz) > len(data):
            capacity = end + end // 8
            _require_copy_memory((capacity - len(data)) * (data.itemsize + indices.itemsize))
            data.resize(capacity, refcheck=False)
            indices.resize(capacity, refcheck=False)
        data[n_stored:end], indices[n_stored:end], n_stored = block.data, block.indices, end
        row_lengths.append(np.diff(block.indptr))
    data.resize(n_stored, refcheck=False)
    indices.resize(n_stored, refcheck=False)
    row_pointers = np.cumsum(np.concatenate(row_lengths), dtype=np.int32 if n_stored < 2**31 else np.int64)
    return csr_array((data, indices, row_pointers), (len(row_pointers) - 1, n_columns))


def _require_copy_memory(n_bytes: int) -> None:
    remedy = create_message("Fit fewer genes with {@top}, or use eigenlens.pp.pca, which does not load them.")
    require_memory(n_bytes, create_message("a copy of the chosen columns"), remedy)
