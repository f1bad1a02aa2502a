"""Blockwise iteration over rows, and other row-level helpers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from scipy.sparse import sparray

type DenseOrSparse = np.ndarray | sparray


BLOCK_CELLS = 1 << 17
MAX_DENSIFIED_CELLS = 1 << 22


def make_block_slices(length: int, width: int, max_cells: int = BLOCK_CELLS) -> list[slice]:
    """Split `length` rows of `width` cells into slices of up to `max_cells`, by default cache-sized."""
    step = max(1, max_cells // max(1, width))
    return [slice(start, start + step) for start in range(0, length, step)]


def argsort_descending(values: ArrayLike) -> np.ndarray:
    """Return the indices that sort `values` in descending order along the last axis. The sort is stable."""
    return np.argsort(-np.asarray(values, dtype=float), kind="stable")


def permute_by_value(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return row indices, shape (n,), in a random order that does not depend on the order of `points`."""
    key = points @ rng.standard_normal(points.shape[1])
    return np.argsort(key, kind="stable")[rng.permutation(len(points))]


def compute_squared_norms(rows: np.ndarray) -> np.ndarray:
    """Return the squared norm of each row: shape (..., p) -> (...)."""
    return np.einsum("...j,...j->...", rows, rows)


def estimate_magnitude(values: np.ndarray) -> float:
    """Return a power of two near the largest magnitude in up to 64 evenly spaced rows of `values`."""
    magnitudes = np.abs(values[:: -(-len(values) // 64)], dtype=float)
    return float(np.ldexp(0.5, np.frexp(np.fmax.reduce(magnitudes, axis=None))[1]))


def iter_dense_blocks(values: DenseOrSparse) -> Iterator[np.ndarray]:
    """Yield the rows of the dense or sparse `values` as dense blocks of up to MAX_DENSIFIED_CELLS."""
    for rows in make_block_slices(values.shape[0], values.shape[1], MAX_DENSIFIED_CELLS):
        yield values[rows] if isinstance(values, np.ndarray) else values[rows].toarray()
