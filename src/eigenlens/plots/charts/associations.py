"""Heat map of the variance of each component that each annotation explains."""

import numpy as np

from eigenlens import results
from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.style import TEXT_COLOR
from eigenlens.plots.marks.heatmap import MAX_HEATMAP_COLUMNS, allocate_cells, draw_heatmap
from eigenlens.plots.marks.thinning import find_largest
from eigenlens.results import FitResult
from eigenlens.stats.quality.associations import SIGNIFICANCE_LEVEL
from eigenlens.stats.rows import argsort_descending
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

MAX_ANNOTATIONS = 24


def draw_associations(canvas: Canvas, fit_result: FitResult) -> None:
    table = results.compute_associations(fit_result)
    if table.empty:
        raise InputError(
            create_message(
                "There is no annotation that can be tested against the components.",
                remedy=create_message("Provide a sample sheet with {@annotations}."),
            )
        )
    order = {"index": table["annotation"].unique(), "columns": table["component"].unique()}
    r2, p_values = (
        table.pivot(index="annotation", columns="component", values=name).reindex(**order)
        for name in ("r2", "p_adjusted")
    )
    is_significant = p_values.to_numpy(float) < SIGNIFICANCE_LEVEL
    n_rows, n_columns = allocate_cells(
        canvas, min(len(r2), MAX_ANNOTATIONS), min(r2.shape[1], MAX_HEATMAP_COLUMNS), r2.index
    )
    strengths = np.nan_to_num(r2.to_numpy(float))
    rows = np.sort(find_largest(strengths.max(axis=1), n_rows))
    # Select PC1 and PC2, then the components with a significant association, then the rest in order.
    priority = (strengths * is_significant).max(axis=0)
    priority[:2] = np.inf
    columns = np.sort(argsort_descending(priority)[:n_columns])
    draw_heatmap(
        canvas,
        r2.iloc[rows, columns],
        create_message("R²"),
        signed=False,
        starred=is_significant[np.ix_(rows, columns)],
    )
    if (kept_count := int((columns < fit_result.metadata.n_components).sum())) < len(columns):
        canvas.ax.axvline(kept_count - 0.5, color=TEXT_COLOR, linewidth=1.2, linestyle=":")
        canvas.add_note(create_message("Components right of the dotted line were dropped."))
    if n_rows < len(r2):
        canvas.add_note(
            create_message(
                "The strongest {shown_count} of {total_count:,} annotations are shown.",
                shown_count=n_rows,
                total_count=len(r2),
            )
        )
    canvas.add_note(create_message("* marks an adjusted p under {level}.", level=SIGNIFICANCE_LEVEL))
    canvas.set_titles(create_message("Components against annotations"))
