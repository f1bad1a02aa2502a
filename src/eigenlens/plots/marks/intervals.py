"""Labelled rows of bars or intervals, for the charts of weights and ranks."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from eigenlens import results
from eigenlens.plots.canvas import Canvas, format_tick_number
from eigenlens.plots.canvas.style import BLUE, MUTED_COLOR, ORANGE
from eigenlens.results import Bootstrap, FitResult
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

# Up to this size the bootstrap is fast, and intervals are drawn by default.
MAX_AUTO_BOOTSTRAP_ROWS, MAX_AUTO_BOOTSTRAP_VARIABLES = 1_000, 40


def resolve_bootstrap(
    fit_result: FitResult, intervals: bool | Bootstrap | None, **methods: Any
) -> Bootstrap | None:
    """Return the bootstrap for `intervals`: computed if True, none if False, and by data size if None."""
    if intervals is True:
        return results.compute_bootstrap_intervals(fit_result, **methods)
    if intervals is not None:
        return intervals or None
    if (fit_result.metadata.n_samples or 0) <= MAX_AUTO_BOOTSTRAP_ROWS and len(
        fit_result.metadata.variables
    ) <= MAX_AUTO_BOOTSTRAP_VARIABLES:
        with suppress(InputError):
            return resolve_bootstrap(fit_result, True, **methods)
    return None


def draw_bars(canvas: Canvas, values: np.ndarray, alpha: float = 1) -> None:
    colors = [ORANGE if value < 0 else BLUE for value in values]
    canvas.ax.barh(np.arange(len(values)), values, height=0.68, color=colors, alpha=alpha, linewidth=0)
    canvas.ax.axvline(0, color=MUTED_COLOR, linewidth=0.8)


def draw_intervals(
    canvas: Canvas, values: np.ndarray, bounds: pd.DataFrame, bootstrap: Bootstrap, **line_style: Any
) -> None:
    """Draw a line from "low" to "high" for each row of `bounds`, whose "estimate" must equal `values`."""
    if not np.allclose(bounds["estimate"], values):
        raise InputError(
            create_message(
                "The bootstrap passed as intervals is for another method or analysis.",
                remedy=create_message("Pass intervals=True to compute them."),
            )
        )
    canvas.ax.hlines(np.arange(len(bounds)), bounds["low"], bounds["high"], **line_style)
    canvas.add_note(
        create_message(
            "Lines are {level:.0%} intervals from {count:,} resamples.",
            level=bootstrap.level,
            count=bootstrap.n_resamples,
        )
    )


def label_rows(canvas: Canvas, names: pd.Index, value_labels: list[str]) -> None:
    """Put `names` on the left axis and `value_labels` in a column to the right of the plotting area."""
    canvas.set_row_labels(list(names))
    canvas.ax.spines["left"].set_visible(False)
    coordinates, offset = ("axes fraction", "data"), (8 + 5 * max(map(len, value_labels)), 0)
    for row, value_label in enumerate(value_labels):
        canvas.add_text(value_label, 1, row, xycoords=coordinates, xytext=offset, ha="right").set_in_layout(
            row == 0
        )


def format_row_values(values: np.ndarray) -> list[str]:
    """Format `values` with the number of decimals that gives the largest three significant digits."""
    decimals = int(np.clip(2 - np.floor(np.log10(np.abs(values).max() or 1)), 0, 8))
    return [format_tick_number(value, f".{decimals}f") for value in values]
