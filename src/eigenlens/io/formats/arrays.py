"""Read plain matrices: arrays, .npy, .npz and Matrix Market files. They need no layout detection."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from eigenlens.io import limits
from eigenlens.io.formats.byte_source import ByteSource
from eigenlens.io.formats.frames import FrameSource, to_frame
from eigenlens.io.formats.images import build_image_table
from eigenlens.io.formats.matrix import build_unlabelled_table, check_matrix
from eigenlens.io.grid.head import TableHead
from eigenlens.io.options import ReadRequest
from eigenlens.io.table import Table
from eigenlens.io.types import LoadedValues, SparseMatrix
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

SLICE_CELLS = 4 * 2**20


def build_matrix_table(values: LoadedValues, request: ReadRequest, first_row: int = 1) -> Table:
    """Wrap a matrix or an image stack as a table, with rows numbered from `first_row`."""
    if isinstance(values, np.ndarray) and values.ndim in (3, 4):
        return build_image_table(
            np.moveaxis(values, -1, 0) if request.variables_in_rows else values, first_row
        )
    return build_unlabelled_table(values.T if request.variables_in_rows else values, first_row)


def read_npy(content: ByteSource, request: ReadRequest) -> Table:
    """Read a .npy file, as a memory map if it exceeds `LAZY_THRESHOLD_BYTES`."""
    is_large = content.path.stat().st_size > limits.LAZY_THRESHOLD_BYTES
    return build_matrix_table(np.load(content.path, mmap_mode="r" if is_large else None), request)


def open_npy(content: ByteSource, request: ReadRequest) -> FrameSource:
    """Open a .npy file for reading in slices of about `SLICE_CELLS` values."""
    values = np.load(path := content.path, mmap_mode="r")
    check_matrix(values)
    rows_per_slice = max(1, SLICE_CELLS // max(1, values.shape[1]))
    loaders = [
        partial(_read_npy_slice, path, start, start + rows_per_slice)
        for start in range(0, len(values), rows_per_slice)
    ]
    return FrameSource(TableHead([""] * values.shape[1], _read_npy_slice(path, 0, 2)), loaders)


def _read_npy_slice(path: Path, start: int, stop: int) -> pd.DataFrame:
    # Map the file anew for each slice, so that the pages already read are released.
    return to_frame(start + 1, np.array(np.load(path, mmap_mode="r")[start:stop]))


def read_npz(content: ByteSource, request: ReadRequest) -> Table:
    """Read an .npz file that holds one array or one SciPy sparse matrix."""
    with (path := content.path).open("rb") as file:
        limits.check_expanded_size(limits.get_unzipped_size(file))
    with np.load(path) as archive:
        if len(archive.files) == 1:
            return build_matrix_table(archive[archive.files[0]], request)
        if "format" not in archive.files:
            raise InputError(
                create_message(
                    "The file holds several arrays: {names}.",
                    names=archive.files,
                    remedy=create_message("Save one array, or one sparse matrix."),
                )
            )
    from scipy.sparse import load_npz

    return build_matrix_table(validate_sparse_indices(load_npz(path)), request)


def read_matrix_market(content: ByteSource, request: ReadRequest) -> Table:
    return build_matrix_table(load_matrix_market(content), request)


def load_matrix_market(content: ByteSource) -> LoadedValues:
    """Load a Matrix Market file, after checking its declared size against the free memory."""
    from scipy.io import mminfo, mmread

    # SciPy cannot open a non-ASCII path on Windows, and detects gzip only by the suffix.
    with content.open() as file:
        # Hide `seek`: after a read error, SciPy would seek in the closed file and abort.
        unseekable_file = SimpleNamespace(read=file.read)
        n_rows, n_columns, n_entries = mminfo(unseekable_file)[:3]
        limits.check_expanded_size(32 * n_entries + 100 * max(n_rows, n_columns))
        file.seek(0)
        return mmread(unseekable_file, spmatrix=False)


def validate_sparse_indices(matrix: SparseMatrix) -> SparseMatrix:
    """Check and return `matrix`. Out-of-range indices from a damaged file would crash SciPy."""
    if matrix.format in ("csr", "csc"):
        matrix.check_format()
    return matrix
