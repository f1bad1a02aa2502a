"""Contribution plot: each variable's contribution to the T² and Q of one row."""

import numpy as np

from eigenlens.io.grid.cells import format_cell
from eigenlens.plots.canvas import MIN_ROW_INCHES, Canvas, format_tick_number
from eigenlens.plots.canvas.fonts import shorten_name
from eigenlens.plots.canvas.panel import get_panel_size
from eigenlens.plots.canvas.style import BLUE, ORANGE, TEXT_COLOR
from eigenlens.plots.marks.intervals import label_rows
from eigenlens.plots.marks.scatter import create_legend_handle
from eigenlens.plots.marks.thinning import create_variables_note, find_largest
from eigenlens.results import Alarm
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

MIN_VARIABLES, MAX_VARIABLES = 3, 12
MARGIN_INCHES = 1.6


def draw_alarm(canvas: Canvas, alarm: Alarm) -> None:
    ax, limits, variable_count = canvas.ax, alarm.limits, len(alarm.contributions)
    table = alarm.contributions
    if not np.isfinite(alarm.t2 + alarm.q):
        name = table["deviation"].abs().idxmax()
        raise InputError(
            create_message(
                "The value of '{name}' in this row is too extreme to draw: T² or Q overflows.", name=name
            )
        )
    combined = table["t2"] / limits.t2 + table["q"] / (limits.q or 1)
    indices = find_largest(
        np.maximum(combined, table["relief"]).to_numpy(), _allocate_rows(canvas, variable_count)
    )
    table = table.iloc[indices]
    rows, bar_starts, entries = np.arange(len(table)), np.zeros(len(table)), []
    statistics = [
        ("t2", alarm.t2, limits.t2, BLUE, create_message("T²")),
        ("q", alarm.q, limits.q, ORANGE, create_message("Q")),
    ]
    for column, value, limit, color, name in statistics[: 1 + (limits.q > 0)]:
        lengths = table[column].to_numpy() / limit
        bars = ax.barh(rows, lengths, 0.68, bar_starts, color=color, linewidth=0)
        entries.append(
            (bars[0], create_message("{name}: {multiple:.3g} × limit", name=name, multiple=value / limit))
        )
        bar_starts = bar_starts + lengths
    ax.plot(
        table["relief"],
        rows,
        "D",
        color=TEXT_COLOR,
        markersize=5,
        markeredgecolor="white",
        mew=0.6,
        clip_on=False,
    )
    ax.set_xlim(0, 1.05 * max(bar_starts.max(), table["relief"].max()) or 1)
    label_rows(canvas, table.index, list(map(_format_signed, table["deviation"])))
    canvas.set_grid("x")
    canvas.add_legend_below(
        [*entries, (create_legend_handle(TEXT_COLOR, "D"), create_message("Fall if corrected"))]
    )
    canvas.add_note(
        create_message(
            "Sample {name}. On the right: standard deviations from the mean.",
            name=shorten_name(format_cell(alarm.label)),
        )
    )
    if len(table) < variable_count:
        canvas.add_note(create_variables_note(len(table), variable_count))
    if alarm.changed_constants:
        canvas.add_note(
            create_message(
                "Constant in the fit, and changed here: {names}.",
                names=list(map(shorten_name, alarm.changed_constants)),
            )
        )
    canvas.set_titles(
        create_message("Contributions to T² and Q"),
        create_message("Contribution, in multiples of the limit"),
    )


def _allocate_rows(canvas: Canvas, variable_count: int) -> int:
    """Return the number of bars that fit, allowing for this chart's larger notes and legend."""
    height = get_panel_size(canvas.ax)[1]
    return canvas.allocate_rows(
        min(variable_count, MAX_VARIABLES, max(MIN_VARIABLES, int((height - MARGIN_INCHES) / MIN_ROW_INCHES)))
    )


def _format_signed(value: float) -> str:
    return "+" * bool(value >= 0.05) + format_tick_number(value, ".1f" if abs(value) < 1e4 else ".0e")
