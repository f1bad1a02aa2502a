"""Number formats, for text and for Excel cells."""

from dataclasses import dataclass, replace

MAX_FIXED_POINT = 1e10


@dataclass(frozen=True)
class NumberFormat:
    decimals: int
    is_percentage: bool = False
    has_data_units: bool = False
    """The values are in the units of the data, so small ones are not negligible."""
    min_fixed_point: float = 0.0
    """Smaller absolute values use scientific notation."""
    floor: float = 0.0
    """Smaller values are formatted as an upper bound, such as "<0.001"."""

    def adapt_to_magnitude(self, max_magnitude: float) -> NumberFormat:
        """Switch to scientific notation if a column in data units has a `max_magnitude` below 0.01."""
        return replace(self, min_fixed_point=1.0) if self.has_data_units and max_magnitude < 0.01 else self

    def format_number(self, value: float) -> str:
        if value < self.floor and self.floor:
            return f"<{self.floor}"
        if self._needs_exponent(value):
            return f"{value:.{self.decimals}e}"
        return f"{value:z.{self.decimals}{'%' if self.is_percentage else 'f'}}"

    def get_excel_format(self, value: float) -> str:
        """Return the Excel format code that approximates `format_number` for `value`."""
        if self._needs_exponent(value) or 0 < value < self.floor:
            return "0.000E+00"
        return f"{0:.{self.decimals}f}{'%' if self.is_percentage else ''}"

    def _needs_exponent(self, value: float) -> bool:
        return 0 < abs(value) < self.min_fixed_point or abs(value) >= MAX_FIXED_POINT


COUNT_FORMAT = NumberFormat(0)
TWO_DECIMAL_FORMAT = NumberFormat(2)
CORRELATION_FORMAT = NumberFormat(3)
DECIMAL_FORMAT = NumberFormat(4)
SINGLE_UNIT_FORMAT = NumberFormat(4, has_data_units=True)  # a column in one unit
MIXED_UNIT_FORMAT = NumberFormat(4, has_data_units=True, min_fixed_point=1e-3)  # a column of mixed units
VARIANCE_FORMAT = NumberFormat(4, has_data_units=True, min_fixed_point=5e-5)
PERCENT_FORMAT = NumberFormat(2, is_percentage=True)
P_VALUE_FORMAT = NumberFormat(3, floor=0.001)
