"""Select columns and rows by Boolean masks."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from eigenlens.io.grid.cells import format_cell
from eigenlens.io.grid.labels import format_labels
from eigenlens.io.grid.names import deduplicate_names
from eigenlens.io.table import Table
from eigenlens.options.basic_types import Mask
from eigenlens.options.settings import Settings, has_variables_in_rows
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import NO_VALUE, OptionReference, create_message


def get_column_masks(settings: Settings) -> dict[str, Mask]:
    return {
        name: value for name, value in settings.items() if isinstance(value, Mask) and name != "exclude_rows"
    }


def resolve_column_masks(settings: Settings, table: Table) -> Settings:
    """Return `settings` with each column mask replaced by the names that it selects.

    A mask may cover all columns of `table`, all but the label column, or only the numeric ones.
    """
    candidates = [
        table.column_names,
        [name for name in table.column_names if name != table.label_column],
        table.variables.tolist(),
    ]
    if (has_variables_in_rows(settings) and not table.features) or table.has_fixed_orientation:
        candidates.append(format_labels(table.samples).tolist())  # the file's columns are the samples
    resolved: Any = dict(settings)
    for option, mask in get_column_masks(settings).items():
        names = next(
            (candidate for candidate in candidates if len(candidate) == len(mask)),
            table.column_names or candidates[2],
        )
        if mask.labels is not None and table.has_variable_names:
            names = _format_mask_labels(mask)
        resolved[option] = list(compress(names, _check_mask_length(mask, len(names), option)))
        if option == "columns" and not resolved[option]:
            raise InputError(
                create_message("The mask for {@columns} is all False, so there are no columns to fit.")
            )
    return resolved


def align_row_mask(mask: Mask, table: Table, n_rows: int) -> Sequence[bool]:
    """Return `mask` in the row order of `table`, which may hold only some of the source's `n_rows` rows."""
    _check_mask_length(mask, n_rows, "exclude_rows")
    if mask.labels is None:
        return mask
    value_by_label = dict(zip(_format_mask_labels(mask), mask, strict=True))
    labels = format_labels(table.samples).tolist()
    has_same_labels = len(labels) == n_rows and set(labels) == set(value_by_label)
    return [value_by_label[label] for label in labels] if has_same_labels else mask


def _check_mask_length(mask: Mask, expected_length: int, option: str) -> Mask:
    if len(mask) != expected_length:
        raise InputError(
            create_message(
                "The mask for {option} must have length {expected_length:,}, got {length:,}.",
                option=OptionReference(option, NO_VALUE),
                expected_length=expected_length,
                length=len(mask),
            )
        )
    return mask


def _format_mask_labels(mask: Mask) -> list[str]:
    """Return the labels of `mask` as text, with duplicates numbered as in a table."""
    return deduplicate_names(map(format_cell, mask.labels or ()))[0]
