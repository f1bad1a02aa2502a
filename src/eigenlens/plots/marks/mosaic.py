"""A grid of images on one pair of axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from eigenlens.io.formats.images import is_channels_first
from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.figures import RESIZABLE_GID, get_root_figure
from eigenlens.plots.canvas.panel import get_panel_size
from eigenlens.plots.canvas.style import FAINT_COLOR
from eigenlens.utils.messages import Message

TILE_GAP = 0.06  # in tile widths
# The heights of the title with its notes, the figure margins, one caption line and the whole figure.
HEADER_INCHES, MARGIN_INCHES, CAPTION_INCHES, MAX_FIGURE_INCHES = 0.75, 0.25, 0.19, 7.0
MAX_TILE_PIXELS = 600  # per side; a printed tile cannot resolve more


class Mosaic:
    """A grid of tiles with `caption_lines[row]` lines above each row. One data unit is a tile's width."""

    def __init__(
        self,
        canvas: Canvas,
        stack: np.ndarray,
        row_count: int,
        column_count: int,
        caption_lines: Sequence[int],
    ) -> None:
        self.canvas, self.tile_height = canvas, get_aspect_ratio(stack)
        width, height = get_available_size(canvas)
        caption_offsets = CAPTION_INCHES * np.cumsum(caption_lines)
        grid_width = column_count * (1 + TILE_GAP) - TILE_GAP
        grid_height = row_count * (self.tile_height + TILE_GAP) - TILE_GAP
        self.tile_inches = max(0.1, min(width / grid_width, (height - caption_offsets[-1]) / grid_height))
        self.row_tops = caption_offsets / self.tile_inches + np.arange(row_count) * (
            self.tile_height + TILE_GAP
        )
        bottom = self.row_tops[-1] + self.tile_height
        canvas.ax.set(xlim=(-0.01, grid_width + 0.01), ylim=(bottom + 0.01, 0), aspect="equal", anchor="NW")
        canvas.ax.set_autoscale_on(False)
        canvas.ax.set_axis_off()

    def finalize_layout(self, title: Message) -> None:
        """Set the title, and crop a resizable figure to the tiles and the text above them."""
        self.canvas.set_titles(title)
        ax: Any = self.canvas.ax
        header_inches = (ax.get_tightbbox().y1 - ax.bbox.y1) / ax.figure.dpi
        self.canvas.resize(height=header_inches + MARGIN_INCHES + ax.get_ylim()[0] * self.tile_inches)

    def draw_tile(self, row: int, column: int, image: np.ndarray, low: float, high: float) -> None:
        """Draw `image` with the value `low` as black and `high` as white."""
        left, top, ax = column * (1 + TILE_GAP), self.row_tops[row], self.canvas.ax
        intensities = np.clip((_to_display_image(image) - low) / (high - low or 1), 0, 1)
        extent = left, left + 1, top + self.tile_height, top
        ax.imshow(
            intensities, "gray", vmin=0, vmax=1, extent=extent, origin="upper", interpolation="antialiased"
        )
        ax.add_patch(
            Rectangle((left, top), 1, self.tile_height, fill=False, edgecolor=FAINT_COLOR, linewidth=0.5)
        )

    def add_caption(self, row: int, column: int, text: object, line: float = 0, centred: bool = True) -> None:
        """Add `text` above a tile, raised by `line` caption lines."""
        x, offset = column * (1 + TILE_GAP) + centred / 2, (0, 2 + line * CAPTION_INCHES * 72)
        alignment = "center" if centred else "left"
        self.canvas.add_text(
            text, x, self.row_tops[row], xytext=offset, ha=alignment, va="bottom", annotation_clip=False
        )


def get_available_size(canvas: Canvas) -> tuple[float, float]:
    """Return the (width, height) in inches available for the tiles."""
    figure = get_root_figure(canvas.ax)
    if figure.get_layout_engine() is None:
        return canvas.ax.bbox.width / figure.dpi, canvas.ax.bbox.height / figure.dpi
    width, height = get_panel_size(canvas.ax)
    return width - MARGIN_INCHES, max(
        1, (MAX_FIGURE_INCHES if figure.get_gid() == RESIZABLE_GID else height) - HEADER_INCHES
    )


def get_aspect_ratio(stack: np.ndarray) -> float:
    """Return the height / width of the images in `stack`, clipped so that thin strips stay visible."""
    height, width = _to_display_image(stack[0]).shape[:2]
    return float(np.clip(height / width, 0.2, 5))


def get_finite_range(images: np.ndarray) -> tuple[float, float]:
    finite_values = images[np.isfinite(images)]
    return (float(finite_values.min()), float(finite_values.max())) if finite_values.size else (0, 1)


def _to_display_image(image: np.ndarray) -> np.ndarray:
    """Return `image` downsampled, with shape (height, width) or (height, width, 3)."""
    image = np.moveaxis(image, 0, -1) if is_channels_first(image.shape) else image
    step = -(-max(image.shape[:2]) // MAX_TILE_PIXELS)
    image = image[::step, ::step]
    return image if image.ndim == 2 else image[..., 0] if image.shape[2] == 1 else image[..., :3]
