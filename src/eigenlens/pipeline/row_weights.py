"""Row weights, from a column or from values."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eigenlens.io.grid.cells import parse_numeric_column
from eigenlens.io.table import Table
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message


def resolve_row_weights(
    row_weights: ArrayLike | None, table: Table, input_row_count: int
) -> np.ndarray | None:
    """Return one positive weight per row of `table`, or None if `row_weights` is None.

    `row_weights` is a column name, a labelled Series or a sequence. A sequence has one value per row of
    `table`, or one for each of the `input_row_count` rows that were read.
    """
    if row_weights is None:
        return None
    if isinstance(row_weights, str) and row_weights in table.annotations:
        row_weights = parse_numeric_column(table.annotations[row_weights])
    elif isinstance(row_weights, str):
        row_weights = table.get_column(row_weights)
    elif isinstance(row_weights, pd.Series):
        row_weights = _align_by_label(row_weights, table.samples)
    try:
        weights = np.array(row_weights, dtype=float)
    except TypeError, ValueError:
        raise InputError(
            create_message(
                "{@row_weights} must be a column name or one number per row, got {type_name}.",
                type_name=type(row_weights).__name__,
            )
        ) from None
    if weights.shape == (input_row_count,) and table.original_row_indices is not None:
        weights = weights[table.original_row_indices]
    if weights.shape != table.samples.shape:
        raise InputError(
            create_message(
                "There are {actual:,} row weights for {count:row/rows}.",
                actual=weights.size,
                count=len(table.samples),
            )
        )
    if (invalid_rows := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))).size:
        raise InputError(
            create_message(
                "Row '{row}' has the weight {value:g}, but a weight must be above 0.",
                row=table.samples[invalid_rows[0]],
                value=weights[invalid_rows[0]],
                remedy=create_message("Correct or remove the row."),
            )
        )
    return weights


def _align_by_label(weights: pd.Series, samples: pd.Index) -> pd.Series:
    """Reorder `weights` by the labels `samples`. A Series with a RangeIndex keeps its order."""
    if weights.index.equals(samples) or isinstance(weights.index, pd.RangeIndex):
        return weights
    if not (weights.index.is_unique and samples.isin(weights.index).all()):
        raise InputError(
            create_message(
                "The labels of {@row_weights} do not match the rows.",
                remedy=create_message("To use the weights in order, pass an array."),
            )
        )
    return weights.reindex(samples)
