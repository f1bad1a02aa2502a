"""Matrices that are read as a stream of row blocks, such as files larger than memory."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.matrices.block_reader import ALL
from eigenlens.matrices.local import LocalMatrix
from eigenlens.matrices.moments import OutOfRangeError
from eigenlens.matrices.partitioned import (
    NO_ROWS_MESSAGE,
    PartitionedMatrix,
    PartitionOpener,
    open_unthreaded,
    run_on_partition,
)
from eigenlens.matrices.protocol import MatrixTraits, NotFiniteError, raise_if_non_finite
from eigenlens.matrices.threads import call_with_blas_limit
from eigenlens.matrices.types import Array, Block
from eigenlens.utils.errors import InputError
from eigenlens.utils.prefetch import map_with_prefetch

# Up to this many columns, one pass for the covariance matrix suffices. Wider data needs column access or many
# passes.
MAX_STREAMED_COLUMNS = 4096
# Beyond this many columns, computation dominates reading, and each block's cross-product is large.
MAX_PREFETCH_COLUMNS = 512
MAX_PREFETCH_BLOCKS = 4


class RowBlocks(NamedTuple):
    """A repeatable source of rows: each call of `read_blocks` starts from the first block.

    Several blocks are in use at once, so blocks must not share a buffer.
    """

    read_blocks: Callable[[], Iterator[Block]]
    n_columns: int


class StreamMatrix(PartitionedMatrix):
    def __init__(self, source: RowBlocks, open_partition: PartitionOpener) -> None:
        super().__init__(
            MatrixTraits(None, source.n_columns, has_column_access=False, is_remote=True), open_partition
        )
        self.read_blocks = source.read_blocks

    def _iter_results[Summary](self, kernel: Callable[[LocalMatrix], Summary]) -> Iterator[Summary]:
        """Yield `kernel` of each block, in order. Narrow blocks run on worker threads, to overlap reading."""
        if self.traits.n_columns > MAX_PREFETCH_COLUMNS:
            yield from map(
                partial(self._run_kernel, kernel, self.open_partition), self._iter_indexed_blocks()
            )
            return
        with limit_blas_threads() as n_threads:
            run_kernel = partial(self._run_kernel, kernel, partial(open_unthreaded, self.open_partition))
            yield from map_with_prefetch(
                partial(call_with_blas_limit, run_kernel),
                self._iter_indexed_blocks(),
                min(n_threads, MAX_PREFETCH_BLOCKS),
            )

    def _iter_indexed_blocks(self) -> Iterator[tuple[int, Block]]:
        """Yield (start_row, block) for each non-empty block."""
        start_row = 0
        for block in self.read_blocks():
            if block.shape[0]:
                yield start_row, block
            start_row += block.shape[0]

    def _run_kernel[Summary](
        self,
        kernel: Callable[[LocalMatrix], Summary],
        open_partition: PartitionOpener,
        indexed_block: tuple[int, Block],
    ) -> Any:
        start_row, block = indexed_block
        try:
            return run_on_partition(kernel, block, open_partition, self.traits)
        except (OutOfRangeError, NotFiniteError):
            cell = open_partition(block).find_non_finite_cell()
            raise_if_non_finite(cell and cell._replace(row=start_row + cell.row))
            raise

    def reduce_partitions[Summary](
        self, kernel: Callable[[LocalMatrix], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary | None:
        total = None
        for result in self._iter_results(kernel):
            total = result if total is None else merge(total, result)
        return total

    def map_partitions(self, kernel: Callable[[LocalMatrix], Array], n_outputs: int) -> np.ndarray:
        return np.concatenate(
            [self.get_array_exporter()(np.empty((0, n_outputs))), *self._iter_results(kernel)]
        )

    def spool_to_disk(self) -> LocalMatrix:
        """Copy the rows to a memory-mapped temporary file, so that they are parsed only once."""
        with tempfile.TemporaryFile() as file:
            for block in self._iter_results(
                lambda partition: partition.to_numpy(partition.read_block(slice(0, partition.n_rows), ALL))
            ):
                file.write(np.ascontiguousarray(block).data)
            if not file.tell():
                raise InputError(NO_ROWS_MESSAGE)
            file.flush()
            return self.open_partition(np.memmap(file, np.float64, "r").reshape(-1, self.traits.n_columns))
