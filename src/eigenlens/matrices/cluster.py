"""Dask arrays and frames: kernels run on the workers, and their results merge in a tree reduction."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from eigenlens.matrices.local import LocalMatrix, merge_grams
from eigenlens.matrices.moments import Moments, compute_qr_factor
from eigenlens.matrices.partitioned import (
    PartitionedMatrix,
    PartitionOpener,
    open_unthreaded,
    run_on_partition,
)
from eigenlens.matrices.protocol import MatrixTraits, NotFiniteError
from eigenlens.matrices.types import Array, Block, OutputArray
from eigenlens.utils.errors import InputError, import_extra
from eigenlens.utils.messages import create_message

MERGE_FAN_IN = 8


class PartitionLoaders(NamedTuple):
    loaders: Sequence[Callable[[], Block]]
    n_columns: int


def create_partition_loaders(loaders: Sequence[Callable[[], Block]], n_columns: int) -> PartitionLoaders:
    """Describe data for `fit_pca` whose row blocks the Dask workers load by calling `loaders`."""
    return PartitionLoaders(loaders, n_columns)


def merge_partitions[Summary](
    loaders: Sequence[Callable[[], Summary]], merge: Callable[[Summary, Summary], Summary]
) -> Any:
    """Call `loaders` on the Dask workers, and reduce their results in order with `merge`."""
    return _reduce_as_tree([_delay_call(load)() for load in loaders], merge)


def to_dask_array(source: Any) -> Any:
    """Convert `PartitionLoaders`, a Dask frame or a Dask array to a Dask array."""
    array = import_extra("dask.array", "dask")
    if isinstance(source, PartitionLoaders):
        shape = (math.nan, source.n_columns)
        blocks = [array.from_delayed(_delay_call(load)(), shape, float) for load in source.loaders]
        return array.concatenate(blocks, allow_unknown_chunksizes=True)
    if source.ndim == 1 or isinstance(source, array.Array):
        return source if isinstance(source, array.Array) else source.to_dask_array()
    if non_numeric_names := [name for name, dtype in source.dtypes.items() if dtype.kind not in "fiub"]:
        raise InputError(
            create_message(
                "These columns are not numeric: {names}.",
                names=non_numeric_names,
                remedy=create_message("Drop them before fitting."),
            )
        )
    is_float32 = all(dtype == np.float32 for dtype in source.dtypes)
    return source.astype(np.float32 if is_float32 else np.float64).to_dask_array()


class DaskMatrix(PartitionedMatrix):
    def __init__(self, array: Any, open_partition: PartitionOpener) -> None:
        n_rows, n_columns = array.shape
        if math.isnan(n_columns):
            raise InputError(
                create_message(
                    "The number of columns is unknown.",
                    remedy=create_message("Call X.compute_chunk_sizes() first."),
                )
            )
        has_known_length, is_float32 = not math.isnan(n_rows), array.dtype in (np.float32, np.float16)
        traits = MatrixTraits(
            n_rows if has_known_length else None,
            n_columns,
            is_float32,
            is_float32,
            has_column_access=has_known_length,
            is_remote=True,
        )
        super().__init__(traits, partial(open_unthreaded, open_partition))
        self.array = array

    def _merge_chunks(self, axis: int) -> Any:
        """Return the array rechunked to a single chunk along `axis`."""
        if self.array.numblocks[axis] == 1:
            return self.array
        has_known_length = self.traits.has_column_access
        return self.array.rechunk({axis: -1, 1 - axis: "auto"} if has_known_length else {axis: -1})

    def reduce_partitions[Summary](
        self, kernel: Callable[[LocalMatrix], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary | None:
        # One task holds the kernel, so that its vectors are sent to each worker only once.
        shared_kernel = _delay_call(
            partial(run_on_partition, kernel, open_partition=self.open_partition, traits=self.traits)
        )
        blocks = self._merge_chunks(1).to_delayed().ravel()
        return _reduce_as_tree([_delay_call(_call_kernel)(shared_kernel, block) for block in blocks], merge)

    def _reduce_column_chunks(
        self, make_kernel: Callable[[slice], Any], merge: Callable[[Any, Any], Any]
    ) -> Any:
        """Run `make_kernel(columns)` on each chunk of complete columns, and `merge` the results."""
        array, tasks, start = self._merge_chunks(0), [], 0
        for block, width in zip(array.to_delayed().ravel(), array.chunks[1], strict=True):
            traits = self.traits._replace(n_columns=width)
            run_kernel = partial(
                run_on_partition,
                make_kernel(slice(start, start + width)),
                open_partition=self.open_partition,
                traits=traits,
            )
            tasks += [_delay_call(run_kernel)(block)] if width else []
            start += width
        return _reduce_as_tree(tasks, merge)

    def compute_gram(self, scale: bool, factored: bool) -> tuple[Moments, np.ndarray]:
        return self._reduce_column_chunks(
            lambda _: methodcaller("compute_gram", scale, factored), partial(_merge_gram_pair, factored)
        )

    def combine_rows(self, moments: Moments, weights: np.ndarray) -> np.ndarray:
        def make_kernel(columns: slice) -> Callable[[LocalMatrix], np.ndarray]:
            chunk_moments = Moments(
                moments.n_rows, moments.shift[columns], moments.offset[columns], moments.scatter[columns]
            )
            return methodcaller("combine_rows", chunk_moments, weights)

        return self._reduce_column_chunks(make_kernel, partial(np.append, axis=1))

    def map_partitions(self, kernel: Callable[[LocalMatrix], Array], n_outputs: int) -> OutputArray:
        array = self._merge_chunks(1)
        empty = self.get_array_exporter()(np.empty((0, n_outputs)))
        run_kernel = partial(_map_block, kernel, self.open_partition, self.traits, empty)
        return array.map_blocks(
            run_kernel, chunks=(array.chunks[0], (n_outputs,)), dtype=empty.dtype, meta=empty
        )


def _delay_call(function: Any) -> Any:
    return import_extra("dask", "dask").delayed(function, traverse=False)


def _call_kernel[Summary](kernel: Callable[[Block], Summary], block: Block) -> Summary:
    return kernel(block)


def _map_block(
    kernel: Callable[[LocalMatrix], Array],
    open_partition: PartitionOpener,
    traits: MatrixTraits,
    empty: np.ndarray,
    block: Block,
    block_id: tuple[int, int],
) -> Array:
    try:
        result = run_on_partition(kernel, block, open_partition, traits)
    except NotFiniteError as error:
        raise NotFiniteError(
            create_message("In chunk {chunk}: {cause}", chunk=block_id[0], cause=error.message)
        ) from None
    return empty if result is None else result


def _merge_gram_pair(
    factored: bool, first: tuple[Moments, np.ndarray], second: tuple[Moments, np.ndarray]
) -> tuple[Moments, np.ndarray]:
    # A task may rerun after a worker is lost, so it must not modify its inputs.
    moments, gram = merge_grams([(first[0], first[1].copy()), second], factored)
    return moments, compute_qr_factor(gram) if factored else gram


def _merge_group[Summary](
    merge: Callable[[Summary, Summary], Summary], *summaries: Summary | None
) -> Summary | None:
    non_empty = [summary for summary in summaries if summary is not None]
    return reduce(merge, non_empty) if non_empty else None


def _reduce_as_tree(tasks: list[Any], merge: Callable[[Any, Any], Any]) -> Any:
    combine = _delay_call(partial(_merge_group, merge))
    while len(tasks) > 1:
        tasks = [
            combine(*tasks[start : start + MERGE_FAN_IN]) for start in range(0, len(tasks), MERGE_FAN_IN)
        ]
    return tasks[0].compute()
