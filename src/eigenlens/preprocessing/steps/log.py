"""The logarithm to base 2."""

from typing import Any, Self

import numpy as np
import pandas as pd

from eigenlens.io.lazy import load_if_lazy
from eigenlens.io.table import Table, to_dense
from eigenlens.preprocessing.cells import (
    align_to_variables,
    find_first_cell,
    get_stored_values,
    scale_columns,
)
from eigenlens.preprocessing.step import Step, TrainingData
from eigenlens.stats.log_offset import choose_log_offsets
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message


class LogTransformer(Step):
    """x becomes log2(x + c) or, if `keeps_zeros`, log2(x / c + 1), which differs by a constant."""

    option, key = "log", "log_offset"

    offset: float | pd.Series  # c, for all the columns or by name
    keeps_zeros: bool = False

    @property
    def format_version(self) -> int:  # type: ignore[override]
        return 2 if isinstance(self.offset, pd.Series) else 1

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        table = data.table
        offsets = choose_log_offsets(load_if_lazy(table.values), load_if_lazy(data.original_table.values))
        if not offsets.any():
            note = create_message("Each value x was replaced by log2(x).")
            return cls(offset=0.0, notes=[note], methods=[create_message("Values were put on a log2 scale.")])
        if (offsets == 1).all():
            note = create_message("Each value x was replaced by log2(x + 1), since the data holds zeros.")
            return cls(offset=1.0, notes=[note], methods=[note])
        note = create_message(
            "Each value x was replaced by {formula}, since the data holds zeros and adding 1 does not suit "
            "its scale. c is half the smallest positive value of the variable, or of the table if the "
            "variable has no zeros.",
            formula="log2(x + c)" if table.is_dense else "log2(x / c + 1)",
        )
        offset = pd.Series(offsets, table.variables)
        return cls(offset=offset, keeps_zeros=not table.is_dense, notes=[note], methods=[note])

    def get_offsets(self, variables: pd.Index | list[str]) -> np.ndarray:
        if isinstance(self.offset, pd.Series):
            return align_to_variables(self.offset, variables, 1)
        return np.full(len(variables), self.offset)

    def transform(self, table: Table) -> Table:
        offsets = self.get_offsets(table.variables)
        has_offset = bool(offsets.any())
        if not (self.keeps_zeros or (offsets == 1).all()):
            table = table.with_values(to_dense(table.values))
        if cell := find_first_cell(table, lambda cells: cells < 0 if has_offset else cells <= 0):
            raise InputError(
                create_message(
                    "Row '{row}', column '{column}' holds {value:g}, which has no logarithm.",
                    **cell,
                    remedy=create_message("Correct it, exclude the column, or omit {@log:True}."),
                )
            )
        values = load_if_lazy(table.values)
        logged = scale_columns(values, 1 / offsets) if self.keeps_zeros else values.astype(float)
        cells = get_stored_values(logged)
        cells += offsets if table.is_dense and not self.keeps_zeros else 1
        np.log2(cells, out=cells)
        return table.with_values(logged)

    def inverse_transform(self, values: np.ndarray, variables: pd.Index) -> np.ndarray:
        offsets = self.get_offsets(variables)
        return (np.exp2(values) - 1) * offsets if self.keeps_zeros else np.exp2(values) - offsets

    def serialize(self) -> object:
        if not isinstance(self.offset, pd.Series):
            return self.offset
        columns = self.offset.index.tolist()
        return {"columns": columns, "offsets": self.offset.to_numpy(), "keeps_zeros": self.keeps_zeros}

    @classmethod
    def deserialize(cls, saved: float | dict[str, Any], variables: pd.Index) -> Self:
        if not isinstance(saved, dict):
            return cls(offset=float(saved))
        return cls(offset=pd.Series(saved["offsets"], saved["columns"]), keeps_zeros=saved["keeps_zeros"])
