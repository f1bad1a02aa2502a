"""Variables drawn as arrows from the origin."""

from collections.abc import Iterable

import numpy as np
from rich.cells import cell_len

from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.fonts import shorten_name
from eigenlens.plots.marks.labels import MAX_LABEL_LENGTH, Labels
from eigenlens.utils.messages import Message, create_message

CHARACTER_WIDTH_FRACTION = 0.018  # of the x axis


def draw_arrows(
    canvas: Canvas, labels: Labels, names: Iterable[object], tips: np.ndarray, color: str
) -> None:
    """Draw a labelled arrow from the origin to each of `tips`, shape (n, 2), in data coordinates."""
    if not len(tips):
        return
    origin = np.zeros_like(tips)
    canvas.ax.quiver(
        *origin.T,
        *tips.T,
        color=color,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.015,
        headwidth=5.5,
        headlength=7.5,
        headaxislength=6.5,
        zorder=3.5,
    )
    canvas.ax.update_datalim(tips)
    labels.avoid_lines(origin, tips)
    labels.add_labels(names, tips, color, outward=True)


def estimate_label_ends(names: Iterable[object], tips: np.ndarray, x_span: float) -> np.ndarray:
    """Estimate where each arrow's label ends, shape (n, 2), if the x axis spans `x_span` data units."""
    lengths = np.array([cell_len(shorten_name(name, MAX_LABEL_LENGTH)) for name in names])
    return tips + np.outer(np.sign(tips[:, 0]) * (lengths + 2) * CHARACTER_WIDTH_FRACTION * x_span, [1, 0])


def create_arrows_note(shown_count: int, variable_count: int) -> Message:
    return create_message(
        "Arrows are the leading {shown_count:,} of {total_count:,} variables.",
        shown_count=shown_count,
        total_count=variable_count,
    )
