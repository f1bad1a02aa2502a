"""Fitted categories drawn as labelled points."""

import numpy as np

from eigenlens.plots.canvas import Canvas
from eigenlens.plots.marks.components import ComponentView
from eigenlens.plots.marks.labels import Labels
from eigenlens.plots.marks.scatter import draw_points
from eigenlens.plots.marks.thinning import find_largest
from eigenlens.utils.messages import create_message

CATEGORY_MARKER = "D"


def draw_categories(
    canvas: Canvas, labels: Labels, view: ComponentView, xy: np.ndarray, max_labels: int, color: str
) -> None:
    """Draw the categories at `xy`, shape (n_categories, 2), and label those that contribute most."""
    metadata = view.fit_result.metadata
    numeric_count = len(metadata.numeric_variables)
    labelled_indices = find_largest(np.square(view.get_axes()[numeric_count:]).sum(axis=1), max_labels)
    style = {"color": color, "marker": CATEGORY_MARKER, "zorder": 4}
    draw_points(canvas, xy[labelled_indices], len(labelled_indices), **style)
    draw_points(canvas, np.delete(xy, labelled_indices, axis=0), len(xy), s=14, alpha=0.45, **style)
    labels.avoid_points(xy)
    labels.add_labels(metadata.variables[numeric_count:][labelled_indices], xy[labelled_indices], color)
    if len(labelled_indices) < len(xy):
        canvas.add_note(
            create_message(
                "The leading {shown_count:,} of {total_count:,} categories are named.",
                shown_count=len(labelled_indices),
                total_count=len(xy),
            )
        )
