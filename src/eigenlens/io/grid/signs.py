"""Check unit signs across blocks: a variable cannot hold 35 in one block and 35% in another."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from eigenlens.io.grid.columns import ColumnLayout
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

FRACTION_SIGNS = ["%", "‰"]
LEADING_ROWS = 100


@dataclass(eq=False)
class UnitSignTracker:
    """The unit signs seen so far, by variable index."""

    column_layout: ColumnLayout
    signs: dict[int, str] = field(default_factory=dict)
    has_unsigned_values: np.ndarray | None = None  # per variable: an unsigned value above 1 was seen

    def update(self, values: np.ndarray, signs: dict[int, str], rows: pd.Index) -> None:
        """Record a block, and raise InputError if it is inconsistent with the earlier blocks.

        `values` has shape (len(rows), n_variables), and `signs` maps variable indices to the block's signs.
        """
        if self.has_unsigned_values is None:
            self.has_unsigned_values = np.zeros(values.shape[1], bool)
        for index, sign in signs.items():
            if self.signs.setdefault(index, sign) != sign or (
                sign in FRACTION_SIGNS and self.has_unsigned_values[index]
            ):
                self._raise_mismatch(index, sign, rows[np.argmax(abs(values[:, index]) > 0)])
        for index, sign in self.signs.items():
            if (
                sign in FRACTION_SIGNS
                and index not in signs
                and (is_large := abs(values[:, index]) > 1).any()
            ):
                self._raise_mismatch(index, sign, rows[is_large.argmax()])
        # The leading rows decide most columns. Scan the other rows only if they were parsed from text.
        self.has_unsigned_values |= _has_magnitude_above_one(values[:LEADING_ROWS])
        if self.column_layout.is_untyped and not self.has_unsigned_values.all():
            self.has_unsigned_values |= _has_magnitude_above_one(values)
        self.has_unsigned_values[list(signs)] = False

    def _raise_mismatch(self, index: int, sign: str, row: object) -> None:
        raise InputError(
            create_message(
                "In column '{column}', row {row} differs in notation from the earlier rows: only some "
                "have the unit sign {sign}.",
                column=self.column_layout.names[self.column_layout.variable_indices[index]],
                row=row,
                sign=sign,
                remedy=create_message("Use one unit for all of them."),
            )
        )


def _has_magnitude_above_one(values: np.ndarray) -> np.ndarray:
    return (np.fmax.reduce(values, initial=0) > 1) | (np.fmin.reduce(values, initial=0) < -1)
