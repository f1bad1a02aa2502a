"""Distinguish text columns that group the samples from names, free text and addresses."""

import pandas as pd

from eigenlens.io.grid.labels import describe_label_changes
from eigenlens.io.grid.names import is_identifier_candidate
from eigenlens.io.grid.periods import DATE_PATTERN, is_period_column
from eigenlens.io.table import Table

# An e-mail, IPv4, IPv6 or web address, or the digits of a telephone or identity number.
ADDRESS = r"\S@\S+\.\w|\d+\.\d+\.\d+\.\d|(?:[0-9a-fA-F]{0,4}:){4}|\w::|://|(?:\d[ ()-]{0,2}){10}(?![:.\d])"
MAX_INSPECTED_LEVELS = 200
MAX_CATEGORY_LEVELS = 60  # more levels suggest names, such as firms, and would dominate the fit


def is_grouping(column: pd.Series) -> bool:
    """Return whether most levels of `column` occur in several rows, and none matches `ADDRESS`."""
    values = column.dropna().infer_objects()
    level_counts = values.value_counts()
    level_counts = level_counts[level_counts > 0]
    n_levels = len(level_counts)
    has_repeats = (level_counts == 1).sum() <= max(2, n_levels / 2) and n_levels < len(values)
    if not has_repeats or values.dtype.kind in "mM":
        return bool(has_repeats)
    return not level_counts.index[:MAX_INSPECTED_LEVELS].astype(str).str.contains(ADDRESS).any()


def is_category(column: pd.Series) -> bool:
    """Return whether `mixed=True` fits `column` by default."""
    if not 1 < column.nunique() <= MAX_CATEGORY_LEVELS or column.dtype.kind in "mM":
        return False
    return is_grouping(column) and not is_period_column(column.dropna().unique(), DATE_PATTERN)


def is_label_column(table: Table, name: str) -> bool:
    """Return whether column `name` labels the rows. One with repeats, such as sex, is a grouping instead."""
    return name == table.label_column and (is_identifier_candidate(name) or not describe_label_changes(table))


def select_category_columns(table: Table, names: list[str]) -> list[str]:
    def get_column(name: str) -> pd.Series:
        return table.annotations[name] if name in table.annotations else pd.Series(table.get_column(name))

    return [name for name in names if not is_label_column(table, name) and is_category(get_column(name))]
