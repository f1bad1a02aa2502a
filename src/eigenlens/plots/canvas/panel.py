"""Geometry of a panel: the region of a figure occupied by one chart's axes and margins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, BboxTransform

PADDING_INCHES = 0.04


def get_panel_size(ax: Axes) -> np.ndarray:
    """Return the (width, height) in inches, independent of where a layout engine moves the axes."""
    figure: Any = ax.figure
    margins = figure.subplotpars
    fraction = np.ptp(_get_grid_corners(ax), axis=0) / [
        margins.right - margins.left,
        margins.top - margins.bottom,
    ]
    return np.minimum(fraction, 1) * figure.bbox.size / figure.dpi


def _get_grid_corners(ax: Axes) -> np.ndarray:
    """Return [[x0, y0], [x1, y1]] in figure fractions, before any layout engine has moved `ax`."""
    figure: Any = ax.figure
    spec = ax.get_subplotspec()
    return (spec.get_position(figure) if spec else ax.get_position(original=True)).get_points()


def get_free_space(ax: Axes) -> Bbox:
    """Return the box, in figure fractions, that extends to the figure edges or halfway to adjacent axes."""
    (own_min, own_max), low, high = _get_grid_corners(ax), np.zeros(2), np.ones(2)
    for other_min, other_max in map(_get_grid_corners, ax.figure.axes):
        low = np.maximum(low, np.where(other_max <= own_min, (other_max + own_min) / 2, 0))
        high = np.minimum(high, np.where(other_min >= own_max, (other_min + own_max) / 2, 1))
    return Bbox([low, high])


def shrink_axes(free_space: Bbox, axes_group: Sequence[Axes], title_height: float) -> None:
    """Shrink `axes_group` until it fits in `free_space` with its margins, for figures with no layout engine.

    `title_height`, in points, is reserved for a title that the user may add.
    """
    figure: Any = axes_group[0].figure
    for _ in range(3):  # Notes are rewrapped as the axes get narrower.
        extent: Any = Bbox.union([box for ax in axes_group if (box := ax.get_tightbbox())]).padded(
            PADDING_INCHES * figure.dpi
        )
        extent.y1 += title_height / 72 * figure.dpi
        extent = extent.transformed(figure.transSubfigure.inverted())
        old_box: Any = Bbox.union([ax.get_position(original=True) for ax in axes_group])
        new_box: Any = Bbox(
            [
                old_box.min + (free_space.min - extent.min).clip(0),
                old_box.max - (extent.max - free_space.max).clip(0),
            ]
        )
        if (new_box.size < 0.3 * old_box.size).any() or np.allclose(new_box.size, old_box.size, atol=1e-3):
            return
        for ax in axes_group:
            move_axes(ax, ax.get_position(original=True).transformed(BboxTransform(old_box, new_box)))


def move_axes(ax: Axes, position: Bbox) -> None:
    ax.set_position(position)
    ax.set_in_layout(True)  # which `set_position` turns off
