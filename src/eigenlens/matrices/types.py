"""Type aliases for the engine's inputs and outputs. They are lazy, so no optional library is imported."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import cupy
    import dask.array
    import torch
    from scipy.sparse import sparray

# A dense array of one of the supported backends.
type Array = np.ndarray | torch.Tensor | cupy.ndarray
# A result with one row per sample, in the container of the input. It is lazy for Dask input.
type OutputArray = Array | dask.array.Array
type Block = Array | sparray
type DeviceLike = str | torch.device | None
type ColumnNames = tuple[str, ...] | None
