"""Recognise years, dates and other periods."""

import re
from collections.abc import Iterable

import numpy as np

from eigenlens.io.grid.cells import format_cell

_YEAR, _MONTH = "(19|20)[0-9]{2}", "(0[1-9]|1[0-2])"
YEAR_PATTERN = re.compile(_YEAR)
# A date in the form of a number, such as 20200105 or 2020.01.
NUMERIC_DATE_PATTERN = re.compile(
    rf"{_YEAR}{_MONTH}([0-2][0-9]|3[01])?|{_YEAR}\.({_MONTH}|1)|{_MONTH}\.{_YEAR}"
)
DATE_PATTERN = re.compile(f"{_YEAR}[-/年].*", re.DOTALL)
# A year, alone or with its half, quarter, month or day.
PERIOD_PATTERN = re.compile(_YEAR + r"(\.0|年度?|[-/.年 ]?[QqHhMm]?\d\d?([-/.月].*|季度)?|\d{4})?")


def is_period_column(cells: Iterable[object], pattern: re.Pattern[str] = PERIOD_PATTERN) -> bool:
    """Return whether all `cells` match `pattern`: `PERIOD`, `DATE`, `NUMERIC_DATE` or `YEAR`."""
    return all(pattern.fullmatch(format_cell(cell).strip()) for cell in cells)


def is_year_array(numbers: np.ndarray) -> bool:
    return bool(np.isin(numbers, range(1900, 2101)).all())
