"""Decide when to load the compiled kernels, and allocate the aligned arrays that they use."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from eigenlens.matrices.protocol import CACHE_LINE_BYTES
from eigenlens.matrices.threads import get_thread_count

# Measured on two cores, like the planner's costs, with a margin for fits that finish sooner than estimated.
IMPORT_SECONDS, COMPILE_SECONDS = 0.6, 0.4
MIN_FUSED_VALUES = 1 << 20

_forgone_seconds: dict[Hashable, float] = defaultdict(float)


@cache
def load_kernels() -> Any:
    """Import the module `compiled`, or return None if Numba is missing or disabled."""
    try:
        return None if import_module("numba").config.DISABLE_JIT else import_module(f"{__package__}.compiled")
    except ImportError:
        return None


def is_worth_loading(signature: Hashable, seconds_saved: float) -> bool:
    """Return whether the `seconds_saved` accumulated for the kernel `signature` cover its loading time."""
    _forgone_seconds[signature] += max(seconds_saved, 0) * min(2 / get_thread_count(), 1)
    load_seconds = COMPILE_SECONDS + IMPORT_SECONDS * ("numba" not in sys.modules)
    return seconds_saved > 0 and _forgone_seconds[signature] >= load_seconds and load_kernels() is not None


def allocate_aligned_rows(
    n_rows: int, dtype: type | np.dtype, values: np.ndarray | None = None
) -> np.ndarray:
    """Return `n_rows` rows of one aligned cache line each, holding `values` padded with zeros."""
    buffer = np.zeros((n_rows + 1) * CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    array: np.ndarray = (
        buffer[start : start + n_rows * CACHE_LINE_BYTES].view(dtype).reshape(n_rows, count_lanes(dtype))
    )
    if values is not None:
        array[:, : values.shape[-1]] = values
    return array


def count_lanes(dtype: type | np.dtype) -> int:
    """Return the number of `dtype` values in a cache line."""
    return CACHE_LINE_BYTES // np.dtype(dtype).itemsize


def apply_in_lane_batches(
    multiply: Callable[[np.ndarray], np.ndarray], vectors: np.ndarray, dtype: type | np.dtype
) -> np.ndarray:
    """Apply `multiply` to the rows of `vectors`, in batches of `count_lanes(dtype)` rows."""
    n_lanes = count_lanes(dtype)
    return np.vstack(
        [multiply(vectors[start : start + n_lanes]) for start in range(0, len(vectors), n_lanes)]
    )
