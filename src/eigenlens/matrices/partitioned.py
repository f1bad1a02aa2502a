"""Row-partitioned data: each partition runs the in-memory kernels, and the results are merged."""

from collections.abc import Callable
from copy import copy
from operator import methodcaller
from typing import Self

import numpy as np

from eigenlens.matrices.local import LocalMatrix
from eigenlens.matrices.moments import Moments, ScatterFactor
from eigenlens.matrices.protocol import (
    ArrayExporter,
    MatrixTraits,
    NonFiniteCell,
    RowFunction,
    get_host_exporter,
)
from eigenlens.matrices.types import Array, Block, OutputArray
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

type PartitionOpener = Callable[[Block], LocalMatrix]

NO_ROWS_MESSAGE = create_message("The data has no rows.")


class PartitionedMatrix:
    eigh = None

    def __init__(self, traits: MatrixTraits, open_partition: PartitionOpener) -> None:
        self.traits = traits
        self.open_partition = open_partition

    def reduce_partitions[Summary](
        self, kernel: Callable[[LocalMatrix], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary | None:
        """Run `kernel` on each non-empty partition and `merge` the results in row order. None if no rows."""
        raise NotImplementedError

    def map_partitions(self, kernel: Callable[[LocalMatrix], Array], n_outputs: int) -> OutputArray:
        """Run `kernel` on each partition, and stack the results into shape (n, n_outputs)."""
        raise NotImplementedError

    def _reduce_nonempty[Summary](
        self, kernel: Callable[[LocalMatrix], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        summary = self.reduce_partitions(kernel, merge)
        if summary is None:
            raise InputError(NO_ROWS_MESSAGE)
        return summary

    def to_float64(self) -> Self:
        view = copy(self)
        view.traits = self.traits._replace(uses_float32_products=False)
        return view

    def to_uncentred(self) -> Self:
        view = copy(self)
        view.traits = self.traits._replace(is_centred=False)
        return view

    def to_fused_if_faster(self, estimate_saving: Callable[[MatrixTraits], float]) -> Self:
        return self

    def compute_moments(self, cross: bool) -> Moments:
        moments = self._reduce_nonempty(methodcaller("compute_moments", cross), Moments.merge)
        self.traits = self.traits._replace(n_rows=moments.n_rows)
        return moments

    def estimate_duplicate_rate(self, squares: np.ndarray) -> np.ndarray:
        return np.ones(self.traits.n_columns)

    def compute_scatter_factor(self) -> ScatterFactor:
        return self._reduce_nonempty(methodcaller("compute_scatter_factor"), ScatterFactor.merge)

    def multiply_by_scatter(self, moments: Moments, vectors: np.ndarray) -> np.ndarray:
        return self._reduce_nonempty(methodcaller("multiply_by_scatter", moments, vectors), np.add)

    def compute_gram(self, scale: bool, factored: bool) -> tuple[Moments, np.ndarray]:
        raise NotImplementedError

    def combine_rows(self, moments: Moments, weights: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def apply_affine(
        self, mean: np.ndarray | None, weights: np.ndarray, bias: np.ndarray | None = None
    ) -> OutputArray:
        return self.map_partitions(methodcaller("apply_affine", mean, weights, bias), weights.shape[1])

    def map_rows(self, function: RowFunction) -> OutputArray:
        return self.map_partitions(methodcaller("map_rows", function), function.n_outputs)

    def find_non_finite_cell(self) -> NonFiniteCell | None:
        return self._reduce_nonempty(_search_partition, _merge_searches)[1]

    def get_array_exporter(self) -> ArrayExporter:
        return get_host_exporter(self.traits.is_float32)


def open_unthreaded(open_partition: PartitionOpener, block: Block) -> LocalMatrix:
    """Open `block` without multithreading, for partitions that already run one per core."""
    partition = open_partition(block)
    partition.is_threaded = False
    return partition


def run_on_partition[Summary](
    kernel: Callable[[LocalMatrix], Summary],
    block: Block,
    open_partition: PartitionOpener,
    traits: MatrixTraits,
) -> Summary | None:
    """Return `kernel` of `block`, with the centring and precision of `traits`, or None if it is empty."""
    if not block.shape[0]:
        return None
    partition = open_partition(block)
    if partition.n_columns != traits.n_columns:
        raise InputError(
            create_message(
                "A partition has {actual:column/columns}, expected {expected}.",
                actual=partition.n_columns,
                expected=traits.n_columns,
            )
        )
    partition = partition if traits.is_centred else partition.to_uncentred()
    return kernel(partition if traits.uses_float32_products else partition.to_float64())


type NonFiniteSearch = tuple[int, NonFiniteCell | None]  # the row count, and the first such cell


def _search_partition(partition: LocalMatrix) -> NonFiniteSearch:
    return partition.n_rows, partition.find_non_finite_cell()


def _merge_searches(first: NonFiniteSearch, second: NonFiniteSearch) -> NonFiniteSearch:
    (n_before, cell), (n_after, later_cell) = first, second
    if cell is None and later_cell is not None:
        cell = later_cell._replace(row=n_before + later_cell.row)
    return n_before + n_after, cell
