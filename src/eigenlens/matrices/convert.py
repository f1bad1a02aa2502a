"""Convert user input to a `Matrix`. Optional libraries are recognised without importing them."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.matrices.cluster import DaskMatrix, PartitionLoaders, to_dask_array
from eigenlens.matrices.dense import DenseMatrix
from eigenlens.matrices.device import DeviceMatrix, HostToDeviceMatrix, resolve_device
from eigenlens.matrices.local import LocalMatrix
from eigenlens.matrices.protocol import Matrix, format_column
from eigenlens.matrices.stream import MAX_STREAMED_COLUMNS, RowBlocks, StreamMatrix
from eigenlens.matrices.types import Block, ColumnNames, DeviceLike, OutputArray
from eigenlens.utils.containers import (
    UnsupportedContainerError,
    find_nested_columns,
    get_axis_labels,
    is_dask_collection,
    is_instance_of,
    raise_if_nested,
    to_host_array,
)
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Data of shape (n_samples, n_features). `ArrayLike` covers data frames.
type MatrixLike = ArrayLike | Block | OutputArray | RowBlocks | PartitionLoaders


class NotNumericError(InputError, TypeError):
    """A cell or a column name has the wrong type. scikit-learn raises either of the two base classes."""


def as_matrix(X: Any, device: DeviceLike = None) -> Matrix:
    """Wrap `X`, shape (n, p), without copying where possible. `device` runs the products of host data."""
    if type(X) is np.ndarray and device is None:
        return _as_dense_matrix(X)
    if isinstance(X, RowBlocks):
        return StreamMatrix(X, partial(_as_local_matrix, device=device))
    if is_instance_of(X, "xarray", "DataArray"):
        return as_matrix(X.data, device)
    if isinstance(X, PartitionLoaders) or (is_dask_collection(X) and hasattr(X, "ndim")):
        array = to_dask_array(X)
        _require_real_2d(array.shape, array.dtype)
        return DaskMatrix(array, partial(_as_local_matrix, device=device))
    return _as_local_matrix(X, device)


def as_matrix_to_fit(X: MatrixLike, device: DeviceLike = None) -> Matrix:
    """Like `as_matrix`, but give wide remote data of unknown length the column access that a fit needs."""
    matrix = as_matrix(X, device)
    if (
        matrix.traits.is_remote
        and matrix.traits.n_rows is None
        and matrix.traits.n_columns > MAX_STREAMED_COLUMNS
    ):
        if isinstance(matrix, StreamMatrix):
            return matrix.spool_to_disk()
        return as_matrix(to_dask_array(X).copy().compute_chunk_sizes(), device)
    return matrix


def get_column_names(X: Any) -> ColumnNames:
    """Return the column names of a frame if they are all strings, else None."""
    columns = (
        get_axis_labels(X, 1) if is_instance_of(X, "xarray", "DataArray") else getattr(X, "columns", None)
    )
    if columns is None:
        return None
    names = tuple(columns.tolist() if hasattr(columns, "tolist") else getattr(X, "column_names", columns))
    string_flags = {issubclass(name_type, str) for name_type in set(map(type, names))}
    if len(string_flags) > 1:
        raise NotNumericError(
            create_message(
                "Feature names are only supported if all input features have string names, but some are not "
                "strings.",
                remedy=create_message("Convert them with X.columns = X.columns.astype(str)."),
            )
        )
    return names if string_flags == {True} else None


def get_row_labels(X: Any) -> Any:
    """Return the pandas index of a frame or a DataArray, or None."""
    if is_instance_of(X, "xarray", "DataArray"):
        return get_axis_labels(X, 0)
    return X.index if is_instance_of(X, "pandas", "DataFrame") else None


def is_empty(X: MatrixLike) -> bool:
    """Return whether `X` is known to have no rows, without computing anything."""
    n_rows, *_ = getattr(X, "shape", None) or [None]
    return isinstance(n_rows, int) and n_rows == 0


def _as_local_matrix(X: Any, device: DeviceLike = None) -> LocalMatrix:
    if is_instance_of(X, "torch", "Tensor") or is_instance_of(X, "cupy", "ndarray"):
        _require_real_2d(tuple(X.shape), X.dtype)
        return DeviceMatrix.from_array(X)
    if is_instance_of(X, "scipy.sparse", "sparray", "spmatrix"):
        from eigenlens.matrices.sparse import ScipySparseMatrix

        _require_real_2d(X.shape, X.dtype)
        host_matrix: LocalMatrix = ScipySparseMatrix(X)
    else:
        host_matrix = _as_dense_matrix(_as_array(X), X)
    return (
        host_matrix
        if device is None or device == "cpu"
        else HostToDeviceMatrix(host_matrix, resolve_device(device))
    )


def _as_array(X: Any) -> np.ndarray:
    if is_instance_of(X, "pandas", "DataFrame"):
        dtypes = set(X.dtypes.tolist())
        if len(dtypes) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes):
            # NumPy would convert this mixture to dtype object
            if all(dtype.kind in "fiub" for dtype in dtypes):
                return X.to_numpy(np.float64, na_value=np.nan)
            return X.to_numpy(object, na_value=np.nan)
    if is_instance_of(X, "anndata", "AnnData"):
        raise UnsupportedContainerError(
            create_message(
                "PCA takes a matrix, such as adata.X.",
                remedy=create_message("For an AnnData, use eigenlens.pp.pca or analyze."),
            )
        )
    raise_if_nested(find_nested_columns(X))
    return to_host_array(X)


def _as_dense_matrix(values: np.ndarray, source: MatrixLike | None = None) -> DenseMatrix:
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiub":
        _require_real_2d(values.shape, values.dtype)
        values = _convert_to_float64(values, get_column_names(source))
    return DenseMatrix(values)


def _convert_to_float64(cells: np.ndarray, names: ColumnNames) -> np.ndarray:
    """Convert `cells` to float64, or raise `NotNumericError` with the position of the first that fails."""
    if cells.dtype.kind in "mM":
        return np.where(np.isnat(cells), np.nan, cells.astype(np.float64))
    try:
        return cells.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        for (row, column), cell in np.ndenumerate(cells):
            try:
                np.array([cell], object).astype(np.float64)
            except (TypeError, ValueError, OverflowError) as error:
                raise NotNumericError(
                    create_message(
                        "Row {row}, column {column} (counting from 0) is not a number: {reason}.",
                        row=row,
                        column=format_column(column, names),
                        reason=str(error),
                        remedy=create_message("Correct the cell or leave the column out."),
                    )
                ) from error
        raise


def _require_real_2d(shape: tuple[int, ...], dtype: object) -> None:
    # Programs written for scikit-learn match on this wording.
    if "complex" in str(dtype):
        raise InputError(
            create_message(
                "Complex data not supported.",
                remedy=create_message("Use the real and imaginary parts as columns."),
            )
        )
    if len(shape) != 2:
        raise InputError(
            create_message(
                "Expected 2D array, got {ndim}D array instead.",
                ndim=len(shape),
                remedy=create_message(
                    "Reshape your data to samples x variables: X.reshape(-1, 1) for one variable, or "
                    "X.reshape(1, -1) for one sample."
                ),
            )
        )
    if shape[0] == 0:
        raise InputError(
            create_message(
                "Found array with 0 sample(s) (shape={shape}) while a minimum of 1 is required.",
                shape=str(shape),
            )
        )
    if shape[1] == 0:
        raise InputError(
            create_message(
                "Found array with 0 feature(s) (shape={shape}) while a minimum of 1 is required.",
                shape=str(shape),
            )
        )
