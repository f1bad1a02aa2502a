"""Scaling with clipping, as in `scanpy.pp.scale`, but preserving zeros.

Clipping a gene's z-scores equals clipping its values at that many deviations from the mean. PCA is invariant
to a constant added to a gene, so subtracting the image of zero keeps the matrix sparse and the result exact.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse

from eigenlens.matrices.threads import iter_slices, map_in_threads, split_range
from eigenlens.utils.memory import require_memory
from eigenlens.utils.messages import create_message
from eigenlens.utils.row_blocks import Block

CHUNK_VALUES = 1 << 16


class ClippedScaler(NamedTuple):
    """Map each gene's x to (clip(x, lower_bound, upper_bound) - origin) * factor. Fields: (n_genes,)."""

    lower_bound: np.ndarray
    upper_bound: np.ndarray
    origin: np.ndarray
    factor: np.ndarray

    @classmethod
    def from_statistics(
        cls, mean: np.ndarray, deviations: np.ndarray, max_value: float | None, centre: bool
    ) -> Self:
        """As in scanpy, divide a constant gene by 1, and clip uncentred values only from above."""
        deviations = np.where(deviations > 0, deviations, 1)
        clip_distance = deviations * (np.inf if max_value is None else max_value)
        lower_bound, upper_bound = (
            (mean - clip_distance, mean + clip_distance)
            if centre
            else (np.full_like(clip_distance, -np.inf), clip_distance)
        )
        return cls(lower_bound, upper_bound, np.clip(0, lower_bound, upper_bound), 1 / deviations)

    def transform(self, block: Block) -> Block:
        """Return a scaled copy of `block`. A sparse copy shares its indices with the original."""
        if isinstance(block, np.ndarray):
            return self._scale_values(block, None)
        block = block.tocsr()
        if not block.has_canonical_format:  # duplicate entries must be summed before clipping
            block = block.copy()
            block.sum_duplicates()
        values = self._scale_values(block.data, block.indices)
        return scipy.sparse.csr_array((values, block.indices, block.indptr), block.shape)

    def _scale_values(self, values: np.ndarray, gene_indices: np.ndarray | None) -> np.ndarray:
        """Scale dense rows, or sparse `values` whose columns are `gene_indices`, in cache-sized chunks."""
        dtype = get_scaled_dtype(values.dtype)
        require_memory(values.size * dtype.itemsize, create_message("the scaled values"))
        out = np.empty(values.shape, dtype)

        def process_range(index_range: range) -> None:
            for chunk in iter_slices(index_range):
                chunk_genes = None if gene_indices is None else gene_indices[chunk].astype(np.intp)
                lower_bound, upper_bound, origin, factor = (
                    self if chunk_genes is None else (field[chunk_genes] for field in self)
                )
                clipped = np.maximum(values[chunk], lower_bound)
                np.minimum(clipped, upper_bound, out=clipped)
                clipped -= origin
                np.multiply(clipped, factor, out=out[chunk])

        step = max(CHUNK_VALUES * len(values) // max(values.size, 1), 1)
        map_in_threads(process_range, split_range(len(values), step, len(values) // step))
        return out


def get_scaled_dtype(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.float32 if dtype in (np.float16, np.float32) else np.float64)
