"""The standard normal variate: each spectrum is centred, and divided by its own standard deviation."""

from typing import Any, Self

import numpy as np
import pandas as pd

from eigenlens.io.table import Table, to_dense
from eigenlens.preprocessing.step import TrainingData
from eigenlens.preprocessing.steps.constant import mask_constant_columns
from eigenlens.preprocessing.steps.normalize import (
    RowNormalizer,
    describe_reference_variables,
    select_reference_variables,
)
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message


class SnvNormalizer(RowNormalizer):
    key = "snv"
    option_values = ("snv",)
    supports_sparse = False

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        reference_variables = select_reference_variables(data)
        sentences = [
            create_message("Each sample was centred and divided by its own standard deviation (SNV)."),
            *describe_reference_variables(reference_variables, data),
        ]
        return cls(reference_variables=reference_variables, notes=sentences, methods=sentences)

    def transform(self, table: Table) -> Table:
        reference_values = to_dense(table.take_columns(self.reference_variables).values).astype(
            float, copy=False
        )
        is_constant = mask_constant_columns(reference_values.T)
        if is_constant.any():
            raise InputError(
                create_message(
                    "These samples are constant, so SNV cannot scale them: {rows}.",
                    rows=table.samples[is_constant].tolist(),
                    remedy=create_message("To leave them out, name them in {@exclude_rows}."),
                )
            )
        values = to_dense(table.values) - np.nanmean(reference_values, axis=1, keepdims=True)
        values /= np.nanstd(reference_values, axis=1, ddof=1, keepdims=True)
        return table.with_values(values)

    def serialize(self) -> dict[str, object]:
        return {"basis": self.reference_variables.tolist()}

    @classmethod
    def deserialize(cls, saved: dict[str, Any], variables: pd.Index) -> Self:
        return cls(reference_variables=pd.Index(saved["basis"]))
