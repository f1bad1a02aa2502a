"""Excluding the variables whose fraction of missing values exceeds `max_missing`."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from eigenlens.preprocessing.cells import find_missing_cells
from eigenlens.preprocessing.step import Step, TrainingData
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message


class MissingFractionFilter(Step):
    is_persistent = False
    option = "max_missing"

    @classmethod
    def is_enabled(cls, settings: Mapping[str, object]) -> bool:
        return settings["max_missing"] is not None

    @classmethod
    def fit(cls, data: TrainingData) -> Self | None:
        table, max_fraction = data.table, data.settings["max_missing"]
        fractions = np.bincount(find_missing_cells(table)[1], minlength=len(table.variables)) / len(
            table.samples
        )
        if not (is_excluded := fractions > max_fraction).any():
            return None
        if is_excluded.all():
            raise InputError(
                create_message(
                    "Every variable is missing in more than {limit:.0%} of the samples; the most complete is "
                    "missing in {minimum:.0%}.",
                    limit=max_fraction,
                    minimum=fractions.min(),
                    remedy=create_message("Increase {@max_missing}."),
                )
            )
        sentence = create_message(
            "Left out {count:variable/variables} of {total_count:,} for missing values in more than "
            "{limit:g}% of the samples.",
            count=int(is_excluded.sum()),
            total_count=len(is_excluded),
            limit=100 * max_fraction,
        )
        excluded_columns = dict.fromkeys(
            table.variables[is_excluded].tolist(), create_message("too many missing values")
        )
        return cls(excluded_columns=excluded_columns, notes=[sentence], methods=[sentence])
