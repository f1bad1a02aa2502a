"""Labels of points and arrows, positioned each time the figure is drawn.

The size of the axes is known only then. This keeps labels from overlapping after a resize, a zoom,
a layout change or the user's own `savefig`.
"""

from collections.abc import Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation

from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.fonts import build_text_properties, shorten_names
from eigenlens.plots.canvas.style import MUTED_COLOR, SMALL_SIZE, SMALLEST_SIZE, TEXT_COLOR
from eigenlens.plots.marks.placement import MAX_ADJACENT_DISTANCE, clip_to_boxes, place_labels

MAX_LABEL_LENGTH = 24
NARROW_CHART_WIDTH = 210  # points: axes in a single journal column, which get smaller labels
PADDING = np.array([3.0, 1.5])  # points
# Offsets, in points, that approximate a marker by its centre and 8 surrounding positions.
MARKER_FOOTPRINT = 2.2 * np.array(
    [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]
)


class Labels(Artist):
    """The labels of one chart. Earlier labels have priority, and a label that does not fit is hidden."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._texts: list[Annotation] = []
        self._names: list[object] = []
        self._is_arrow: list[bool] = []
        self._points = np.empty((0, 2))
        self._line_points = np.empty((0, 2))
        self._optional_indices = range(0)
        self._cached_view_key = b""
        self._leader_lines = LineCollection([], colors=MUTED_COLOR, linewidths=0.5, zorder=7)
        canvas.ax.add_collection(self._leader_lines, autolim=False)
        # Drawn before the texts and leaders that it moves.
        self.set(zorder=0, in_layout=False)
        canvas.ax.add_artist(self)

    def add_labels(
        self, names: Iterable[object], xy: np.ndarray, color: str = TEXT_COLOR, outward: bool = False
    ) -> None:
        """Label the points `xy`, shape (n, 2): preferably above, or away from the origin if `outward`."""
        self._names.extend(names)
        self._texts += [self._canvas.add_text("", x, y, color, halo=True) for x, y in xy]
        for text, name in zip(self._texts, shorten_names(self._names, MAX_LABEL_LENGTH), strict=True):
            text.set(**build_text_properties(name, self._canvas.lang))
        self._is_arrow += [outward] * len(xy)

    def make_optional(self, count: int) -> None:
        """Show the last `count` labels only if their placement cost is low."""
        self._optional_indices = range(len(self._texts) - count, len(self._texts))

    def avoid_points(self, xy: np.ndarray) -> None:
        self._points = np.vstack([self._points, xy])

    def avoid_lines(self, starts: np.ndarray, ends: np.ndarray, steps: int = 80) -> None:
        """Keep labels off the segments from `starts` to `ends`, shape (n, 2), sampled `steps` times."""
        self._line_points = np.vstack([self._line_points, np.linspace(starts, ends, steps).reshape(-1, 2)])

    def draw(self, renderer: RendererBase) -> None:
        ax = self._canvas.ax
        pixels_per_point = float(np.asarray(renderer.points_to_pixels(1.0)))
        view_key = np.hstack([ax.bbox.size, ax.viewLim.extents, pixels_per_point]).round(9).tobytes()
        if self._texts and view_key != self._cached_view_key:
            self._arrange_labels(renderer, pixels_per_point)
            self._cached_view_key = view_key

    def _arrange_labels(self, renderer: RendererBase, pixels_per_point: float) -> None:
        """Position each label to avoid the markers, lines and other labels. All lengths are in points."""
        ax = self._canvas.ax

        def to_points(xy: np.ndarray) -> np.ndarray:
            return (ax.transData.transform(xy) - ax.bbox.p0) / pixels_per_point

        anchors = to_points(np.array([text.xy for text in self._texts]))
        for text in self._texts:
            text.set_visible(True)
            if text.get_fontsize() in (SMALL_SIZE, SMALLEST_SIZE):  # Any other size was set by the user.
                text.set_fontsize(
                    SMALL_SIZE if ax.bbox.width / pixels_per_point > NARROW_CHART_WIDTH else SMALLEST_SIZE
                )
        sizes = (
            np.array([text.get_window_extent(renderer).size for text in self._texts]) / pixels_per_point
            + PADDING
        )
        points = to_points(self._points)
        markers = (points[:, None] + MARKER_FOOTPRINT).reshape(-1, 2)
        obstacles = np.vstack([markers, to_points(self._line_points)])
        angles = np.arctan2(*(anchors - to_points(np.zeros(2))).T[::-1])
        directions = np.column_stack([np.cos(angles), np.sin(angles)]) * np.array(self._is_arrow)[:, None]
        boxes = place_labels(
            anchors,
            sizes,
            directions,
            obstacles,
            np.array(ax.bbox.size) / pixels_per_point,
            points,
            self._optional_indices,
        )
        for text, offset in zip(self._texts, (boxes[:, :2] + boxes[:, 2:]) / 2 - anchors, strict=True):
            text.set(visible=not np.isnan(offset[0]), position=tuple(np.nan_to_num(offset)))
        ends = clip_to_boxes(boxes, anchors)
        needs_leader = np.linalg.norm(ends - anchors, axis=1) > MAX_ADJACENT_DISTANCE
        to_data = ax.transData.inverted().transform
        self._leader_lines.set_segments(
            [
                to_data(pair * pixels_per_point + ax.bbox.p0)
                for pair in np.stack([anchors, ends], axis=1)[needs_leader]
            ]
        )
