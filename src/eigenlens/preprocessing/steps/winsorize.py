"""Clipping each column at its quantiles (缩尾)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from eigenlens.io.table import Table, to_dense
from eigenlens.preprocessing.step import Step, TrainingData
from eigenlens.utils.messages import create_message

# A new value is an outlier, although it is clipped, if it lies this many times (high - low) beyond a limit.
OUTLIER_RANGE_MULTIPLE = 3


class Winsorizer(Step):
    option = key = "winsorize"
    supports_sparse = False
    counts_error = create_message("Counts cannot be winsorised.", remedy=create_message("Omit {@winsorize}."))

    columns: pd.Index
    limits: np.ndarray  # shape (2, p): the lower and the upper limit of each column

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        values, fraction = to_dense(data.table.values), data.settings["winsorize"]
        limits = np.nanquantile(values.astype(float, copy=False), [fraction, 1 - fraction], axis=0)
        limits[:, limits[0] == limits[1]] = [[-np.inf], [np.inf]]  # clipping would make it constant
        low, high = limits
        sentence = create_message(
            "Each variable was winsorised at {percent:g}% from each end, which changed {count:cell/cells}.",
            percent=100 * fraction,
            count=int(np.count_nonzero((values < low) | (values > high))),
        )
        return cls(columns=data.table.variables, limits=limits, notes=[sentence], methods=[sentence])

    def transform(self, table: Table) -> Table:
        low, high = self.limits[:, self.columns.get_indexer(table.variables)]
        return table.with_values(np.clip(to_dense(table.values), low, high))

    def iter_outlier_masks(self, table: Table) -> Iterator[tuple[str, np.ndarray]]:
        for name, (low, high) in zip(self.columns, self.limits.T, strict=True):
            if name in table.variables and np.isfinite(low):
                values = table.get_column(name)
                is_outlier = np.abs(values - values.clip(low, high)) > OUTLIER_RANGE_MULTIPLE * (high - low)
                if is_outlier.any():
                    yield name, is_outlier

    def serialize(self) -> dict[str, object]:
        return {"columns": self.columns.tolist(), "limits": self.limits}

    @classmethod
    def deserialize(cls, saved: dict[str, Any], variables: pd.Index) -> Self:
        return cls(
            columns=pd.Index(saved["columns"]), limits=saved["limits"].reshape(2, len(saved["columns"]))
        )
