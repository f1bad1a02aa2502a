"""Type aliases for input data. They are evaluated lazily, so importing this module loads no library."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import IO

    import numpy as np
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    from anndata import AnnData
    from numpy.typing import ArrayLike
    from scipy import sparse

    from eigenlens.utils.paths import PathLike

type SparseMatrix = sparse.sparray | sparse.spmatrix
type LoadedValues = np.ndarray | SparseMatrix  # the array may be a memory map
type DataFrame = pd.DataFrame | pl.DataFrame | pl.LazyFrame | pa.Table
# ArrayLike includes tensors, xarray objects and Dask collections.
type DataSource = PathLike | IO | DataFrame | AnnData | ArrayLike | SparseMatrix | Mapping | Sequence
