"""Encoding categorical columns as dummy variables or as missing-value indicators."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from eigenlens.io.grid.cells import format_cell
from eigenlens.io.grid.names import deduplicate_names
from eigenlens.io.table import Table, to_dense
from eigenlens.utils.memory import require_memory
from eigenlens.utils.messages import create_message

type CategoryLevels = Mapping[str, list[str]]  # the categories of each column


def format_categories(column: pd.Series) -> pd.Series:
    """Format each value as a spreadsheet shows it, with None for a missing value."""
    codes, unique_values = pd.factorize(column)
    texts = np.array(
        [*(format_cell(value).strip() or None for value in unique_values.tolist()), None], object
    )
    return pd.Series(texts[codes], column.index, object, column.name)


def find_levels(table: Table, names: Sequence[str]) -> dict[str, list[str]]:
    """Return the sorted categories of each annotation column in `names`."""
    return {name: sorted(format_categories(table.annotations[name]).dropna().unique()) for name in names}


def encode_categories(column: pd.Series, levels: list[str]) -> np.ndarray:
    """Return the index in `levels` of each value of `column`, or -1 for a value that is not there."""
    codes, unique_values = pd.factorize(column)
    level_indices = {level: index for index, level in enumerate(levels)}
    return np.array([*(_find_level_index(value, level_indices) for value in unique_values.tolist()), -1])[
        codes
    ]


def _find_level_index(value: object, level_indices: dict[str, int]) -> int:
    if (text := format_cell(value).strip()) not in level_indices:
        with suppress(TypeError, ValueError):  # the code 1 may be written 1.0 or 01
            text = format_cell(float(value))  # type: ignore[arg-type]
    return level_indices.get(text, -1)


def append_dummy_columns(table: Table, levels: CategoryLevels) -> Table:
    """Append a 0/1 variable such as "sex=male" for each category in `levels`."""
    if not levels:
        return table
    names = [
        *table.variables,
        *(f"{name}={level}" for name, column_levels in levels.items() for level in column_levels),
    ]
    require_memory(16 * len(table.samples) * len(names), create_message("a column for each category"))
    dummies = [
        encode_categories(table.annotations[name], column_levels)[:, None] == np.arange(len(column_levels))
        for name, column_levels in levels.items()
    ]
    values = np.hstack([to_dense(table.values), *dummies], dtype=float)
    return replace(table, values=values, variables=pd.Index(deduplicate_names(names)[0]))


def append_missing_indicators(table: Table, names: Sequence[str]) -> Table:
    """Append a variable for each annotation in `names` that is NaN where it is missing, and otherwise 0."""
    if not names:
        return table
    indicators = [np.where(format_categories(table.annotations[name]).isna(), np.nan, 0) for name in names]
    values = np.column_stack([to_dense(table.values), *indicators])
    return replace(table, values=values, variables=pd.Index([*table.variables, *names]))
