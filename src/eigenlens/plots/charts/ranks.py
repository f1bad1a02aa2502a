"""The samples in order of composite score, with bootstrap intervals of their ranks."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from eigenlens import results
from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.style import BLUE
from eigenlens.plots.marks.intervals import (
    draw_bars,
    draw_intervals,
    format_row_values,
    label_rows,
    resolve_bootstrap,
)
from eigenlens.plots.marks.thinning import find_largest
from eigenlens.results import Bootstrap, FitResult
from eigenlens.utils.messages import create_message

MAX_ROWS, TRUNCATED_ROW_COUNT = 50, 30


def draw_ranks(
    canvas: Canvas,
    fit_result: FitResult,
    method: str,
    weights: str,
    rescale: Sequence[float] | None,
    intervals: bool | Bootstrap | None,
) -> None:
    table = results.compute_ranking(fit_result, method, weights, rescale=rescale)
    bootstrap = resolve_bootstrap(fit_result, intervals, weights=weights, ranking=method)
    scores, sample_count = table["score"].to_numpy(), len(table)
    rows = find_largest(
        scores, canvas.allocate_rows(sample_count if sample_count <= MAX_ROWS else TRUNCATED_ROW_COUNT)
    )
    if bootstrap:
        ranks = table["rank"].to_numpy()[rows]
        draw_intervals(
            canvas,
            ranks,
            bootstrap.ranks.iloc[rows],
            bootstrap,
            color=(BLUE, 0.4),
            linewidth=3.5,
            capstyle="round",
        )
        canvas.ax.scatter(ranks, np.arange(len(rows)), s=24, color=BLUE, zorder=3)
        max_rank = max(ranks.max(), bootstrap.ranks["high"].iloc[rows].max())
        ticks = np.asarray(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, max_rank))
        canvas.ax.set_xticks([1, *ticks[(ticks > 1 + max_rank / 25) & (ticks <= max_rank)]])
        value_labels, x_title = [str(rank) for rank in ranks], create_message("Rank (1 is best)")
    else:
        draw_bars(canvas, scores[rows])
        value_labels, x_title = format_row_values(scores[rows]), create_message("Composite score")
    if len(rows) < sample_count:
        canvas.add_note(
            create_message(
                "The best {shown_count} of {total_count:,} samples are shown.",
                shown_count=len(rows),
                total_count=sample_count,
            )
        )
    label_rows(canvas, table.index[rows], value_labels)
    canvas.set_grid("both" if bootstrap else "x")
    canvas.set_titles(create_message("Ranking"), x_title)
