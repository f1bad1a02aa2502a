"""Read dense and sparse matrices from an HDF5 file or a Zarr store. Large ones are read on demand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.io import limits
from eigenlens.io.errors import wrap_read_errors
from eigenlens.io.formats.arrays import validate_sparse_indices
from eigenlens.io.formats.byte_source import ByteSource
from eigenlens.io.lazy import LazyMatrix, ReaderOpener
from eigenlens.io.types import LoadedValues, SparseMatrix
from eigenlens.utils.containers import is_instance_of
from eigenlens.utils.errors import InputError, import_extra
from eigenlens.utils.messages import create_message
from eigenlens.utils.row_blocks import RowReader, compute_block_boundaries

if TYPE_CHECKING:
    import h5py

type NodeRowReader = Callable[[h5py.HLObject, int, int], LoadedValues]  # (node, start, stop) to rows

BLOCK_VALUES = 1 << 22


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Open `path`, and convert the errors for a missing or damaged dataset into `ValueError`."""
    h5py_module = import_extra("h5py", "h5ad")
    if ByteSource(path).is_compressed:  # as GEO serves them
        raise InputError(
            create_message("This HDF5 file is gzipped.", remedy=create_message("Decompress it first."))
        )
    with h5py_module.File(path, "r") as file:
        try:
            yield file
        except (KeyError, AttributeError, TypeError, RuntimeError) as error:
            raise ValueError(*error.args) from error


def read_h5_array(node: h5py.Dataset) -> np.ndarray:
    limits.check_expanded_size(node.nbytes)
    return node.asstr("utf-8")[()] if node.dtype.kind in "OS" else node[()]


def read_h5_dense(node: h5py.Dataset, path: Path | None) -> np.ndarray | LazyMatrix:
    """Read the dataset `node`, lazily if large. `path` is the file to reopen, or None if it stays open."""
    if node.ndim != 2 or node.nbytes <= limits.LAZY_THRESHOLD_BYTES:
        return read_h5_array(node)
    n_rows, n_columns = node.shape
    block_boundaries = compute_block_boundaries(n_rows, n_rows * n_columns, BLOCK_VALUES)
    return LazyMatrix.from_reader(
        _create_opener(node, path, _read_dense_rows), block_boundaries, n_columns, node.dtype, True
    )


def read_h5_sparse(
    group: h5py.Group, shape: np.ndarray, is_csr: bool, path: Path | None
) -> SparseMatrix | LazyMatrix:
    """Read the sparse matrix in `group`, lazily if it is large and CSR. See `read_h5_dense` for `path`.

    A CSC matrix has no efficient row access, so it is always loaded.
    """
    n_rows, n_columns = map(int, shape)
    data, index_pointers = group["data"], read_h5_array(group["indptr"])
    n_bytes = data.nbytes + group["indices"].nbytes
    if not is_csr or n_bytes <= limits.LAZY_THRESHOLD_BYTES:
        limits.check_expanded_size(n_bytes)
        rows = _read_sparse_rows(
            index_pointers, n_columns if is_csr else n_rows, group, 0, len(index_pointers) - 1
        )
        return rows if is_csr else rows.T
    # Start each block at a non-empty row, so that sampling finds cells among empty droplets.
    starts = np.searchsorted(index_pointers, np.arange(0, data.size, BLOCK_VALUES), "right") - 1
    opener = _create_opener(group, path, partial(_read_sparse_rows, index_pointers, n_columns))
    return LazyMatrix.from_reader(opener, [0, *starts, len(index_pointers) - 1], n_columns, data.dtype, False)


def _read_dense_rows(node: h5py.Dataset, start: int, stop: int) -> np.ndarray:
    return node[start:stop]


def _read_sparse_rows(
    index_pointers: np.ndarray, n_columns: int, group: h5py.Group, start: int, stop: int
) -> SparseMatrix:
    """Read rows `start` to `stop` (exclusive) of `group` as a CSR matrix."""
    from scipy.sparse import csr_array

    first, last, indices = int(index_pointers[start]), int(index_pointers[stop]), group["indices"]
    # 10x stores 64-bit indices. Narrowing them saves a third of the matrix's memory.
    index_type = np.int32 if max(n_columns, last - first) < 2**31 else np.int64
    indices = indices.astype(index_type) if is_instance_of(indices, "h5py", "Dataset") else indices
    block_pointers = (index_pointers[start : stop + 1] - first).astype(index_type)
    arrays = group["data"][first:last], indices[first:last], block_pointers
    return validate_sparse_indices(csr_array(arrays, (stop - start, n_columns)))


def _create_opener(node: h5py.HLObject, path: Path | None, read_rows: NodeRowReader) -> ReaderOpener:
    if path is None:
        return partial(_use_open_node, node, read_rows)
    return partial(_reopen_node, path, _get_file_stamp(path), node.name, read_rows)


@contextmanager
def _use_open_node(node: h5py.HLObject, read_rows: NodeRowReader) -> Iterator[RowReader]:
    if is_instance_of(node, "h5py", "HLObject") and not node.id.valid:
        raise _create_stale_file_error()
    yield partial(read_rows, node)


@contextmanager
def _reopen_node(
    path: Path, stamp: tuple[int, int], name: str, read_rows: NodeRowReader
) -> Iterator[RowReader]:
    if not path.is_file() or _get_file_stamp(path) != stamp:
        raise _create_stale_file_error()
    with wrap_read_errors(path.name), open_hdf5(path) as file:
        yield partial(read_rows, file[name])


def _get_file_stamp(path: Path) -> tuple[int, int]:
    """Return the size in bytes and the modification time in nanoseconds, to detect a changed file."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _create_stale_file_error() -> InputError:
    return InputError(
        create_message(
            "This result needs to read the input file again, but it was changed or closed.",
            remedy=create_message("Run the analysis again."),
        )
    )
