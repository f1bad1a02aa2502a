"""Copy cached results before they reach users, so that editing one result cannot change another."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import pandas as pd


def copy_result[Result](result: Result) -> Result:
    """Copy a pandas object with its labels, a list or dict (shallow), or a dataclass (recursively)."""
    item: Any = result
    if isinstance(item, pd.Index):
        return item.copy(deep=True)
    if isinstance(item, pd.DataFrame | pd.Series):
        item = item.copy()
        item.index = item.index.copy(deep=True)  # even a deep copy shares its labels
        if item.ndim == 2:
            item.columns = item.columns.copy(deep=True)
        return item
    if isinstance(item, list | dict):
        return item.copy()  # type: ignore[return-value]
    if is_dataclass(result):
        return replace(item, **{field.name: copy_result(getattr(item, field.name)) for field in fields(item)})
    return result
