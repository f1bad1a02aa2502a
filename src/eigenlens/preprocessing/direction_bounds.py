"""Converting the best value or range of a direction to the unit of its column, where 50% may be 0.5."""

from numbers import Real
from typing import Any

import numpy as np

from eigenlens.options.basic_types import parse_percentage
from eigenlens.options.questions import Answer, Question
from eigenlens.stats.directions import split_bounds
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

MIN_PERCENT_RATIO = 5  # a bound this many times the column's 90th percentile may be a percentage


def resolve_percent_bounds(specs: dict[str, object], columns: dict[str, np.ndarray]) -> dict[str, object]:
    """Convert the percentages in `specs`, the directions by column name, to the units of `columns`.

    Raise `Question` for a bound that seems to be a percentage without its sign, and `InputError` for
    an ambiguous pair of a percentage and a plain number.
    """
    resolved, ambiguous_bounds = dict(specs), {}
    for name, column in columns.items():
        bounds = _parse_bounds(specs[name])
        if not bounds or np.isnan(column).all():
            continue
        low, high = np.nanquantile(column, [0.1, 0.9])
        percentages = [parse_percentage(bound) for bound in bounds]
        if any(number is not None for number in percentages):
            numbers = [
                bound if number is None else number for bound, number in zip(bounds, percentages, strict=True)
            ]
            divisor = _infer_percent_divisor(numbers[-1], column)
            # In "40:60%" the percent sign applies to both bounds. In "0.1:60%", 0.1 may be a fraction.
            if percentages[1] is None or (
                percentages[0] is None
                and divisor == 100
                and 0 < abs(numbers[0]) < 1
                and numbers[0] <= numbers[1] / 100
            ):
                raise InputError(
                    create_message(
                        "Column '{name}': only one of the bounds {bounds} is a percentage.",
                        name=name,
                        bounds=bounds,
                        remedy=create_message("Write both with a percent sign, or neither."),
                    )
                )
            resolved[name] = [number / divisor for number in numbers]
        elif (
            0 < MIN_PERCENT_RATIO * high < bounds[1] < np.inf
            and 0 <= bounds[0] / 100 <= high
            and not low < bounds[0] <= high
        ):
            ambiguous_bounds[name] = bounds
    if ambiguous_bounds:
        raise _create_percent_question(specs, ambiguous_bounds)
    return resolved


def _infer_percent_divisor(percent: float, column: np.ndarray) -> int:
    """Return 100 if `column` holds 0.5 for 50%, or 1 if it holds 50: whichever suits `percent` better."""
    magnitudes = np.abs(column[np.isfinite(column) & (column != 0)])
    if not (percent and magnitudes.size) or magnitudes.max() <= 1:
        return 100
    log_range = np.log(np.quantile(magnitudes, [0.1, 0.9]))
    distances = [
        abs(log_value - log_value.clip(*log_range))
        for log_value in np.log([abs(percent) / 100, abs(percent)])
    ]
    return 100 if distances[0] <= distances[1] else 1


def _parse_bounds(spec: object) -> list[Any]:
    """Return [low, high] for a best value or range, or [] for any other `spec`."""
    bounds = split_bounds(spec)
    is_valid = len(bounds) == 2 and all(
        isinstance(bound, Real) or parse_percentage(bound) is not None for bound in bounds
    )
    return bounds if is_valid else []


def _create_percent_question(specs: dict[str, object], ambiguous_bounds: dict[str, list[float]]) -> Question:
    def create_options(factor: int) -> dict[str, object]:
        percentages = {
            name: [f"{factor * bound:.12g}%" for bound in bounds] for name, bounds in ambiguous_bounds.items()
        }
        return {
            "directions": specs
            | {name: low if low == high else (low, high) for name, (low, high) in percentages.items()}
        }

    message = create_message(
        "The best values given lie far above these columns, in which 50% would be 0.5: {names}.",
        names=list(ambiguous_bounds),
        remedy=create_message("Are the best values percentages?"),
    )
    return Question(
        [message],
        [
            Answer(create_message("They are percentages"), create_options(1)),
            Answer(create_message("They are plain numbers"), create_options(100)),
        ],
    )
