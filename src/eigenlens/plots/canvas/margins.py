"""Layout of the title, notes, axis labels and legend around a chart.

They are refitted whenever the figure is laid out or drawn, so that none is clipped after a resize.
"""

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import PlaceHolderLayoutEngine, TightLayoutEngine
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox, ScaledTranslation

from eigenlens.plots.canvas.figures import get_root_figure
from eigenlens.plots.canvas.fonts import TextProperties, measure_text_width
from eigenlens.plots.canvas.legend import LegendLayout
from eigenlens.plots.canvas.panel import get_free_space, get_panel_size, move_axes, shrink_axes
from eigenlens.plots.canvas.style import SMALLEST_SIZE
from eigenlens.utils.wrapping import split_at_line_breaks

# In points.
GAP_ABOVE_AXES, NOTE_LINE_HEIGHT, TITLE_LINE_HEIGHT, LABEL_OVERHANG = 5.0, 11.0, 15.0, 8.0


class Margins(Artist):
    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.legend_layout: LegendLayout | None = None
        self.colorbar_axes: Axes | None = None
        self._ax, self._free_space = ax, get_free_space(ax)
        self._title = ""
        self._notes: list[tuple[Annotation, str]] = []
        self._font_sizes: dict[Text, tuple[float, float]] = {}  # (preferred, last applied)
        self._original_positions: dict[Axes, Bbox] = {}  # before `shrink_axes`
        self.set(zorder=0, clip_on=False)  # drawn before the texts that it moves
        ax.add_artist(self)

    def set_title(self, properties: TextProperties) -> None:
        """Use the axes' centre title, so that the user's `set_title` replaces it."""
        self._ax.set_title("").set(**properties, ha="left")
        self._title = properties["text"]

    def add_note(self, properties: TextProperties) -> None:
        note = self._ax.annotate("", (0, 1), (0, 0), xycoords="axes fraction", textcoords="offset points")
        note.set(**properties, in_layout=False, va="bottom")
        self._notes.append((note, properties["text"]))

    def finalize_layout(self) -> None:
        ax = self._ax
        labels = [*(axes.yaxis.label for axes in self._axes_group), ax.xaxis.label]
        labels += [ax.title] if self._title else []
        self._font_sizes = {text: (float(text.get_fontsize()),) * 2 for text in labels}
        if ax.get_subplotspec() and not self._has_layout_engine:
            positions = {axes: axes.get_position(original=True) for axes in self._axes_group}
            shrink_axes(
                self._free_space,
                self._axes_group,
                TITLE_LINE_HEIGHT if self._notes and not self._title else 0,
            )
            self._original_positions = positions

    @property
    def _axes_group(self) -> list[Axes]:
        return [self._ax, self.colorbar_axes] if self.colorbar_axes else [self._ax]

    @property
    def _has_layout_engine(self) -> bool:
        engine = get_root_figure(self._ax).get_layout_engine()
        return not (engine is None or isinstance(engine, PlaceHolderLayoutEngine))

    def draw(self, renderer: RendererBase) -> None:
        self._fit_texts(renderer)

    def get_tightbbox(self, renderer: RendererBase | None = None) -> Bbox:
        """Return the box to reserve. Notes add only height, since they wrap to the available width."""
        if self._original_positions and self._has_layout_engine:
            # A later `tight_layout()` assumes that the axes are at their grid positions.
            while self._original_positions:
                move_axes(*self._original_positions.popitem())
            return self._ax.get_tightbbox(renderer) or self._ax.bbox
        if self.legend_layout:
            self.legend_layout.update_layout()
        self._fit_texts(renderer)
        box = self._ax.bbox
        texts = [*(note for note, _ in self._notes), *self._get_titles()]
        tops = [
            text.get_window_extent(renderer).y1 for text in texts if text.get_visible() and text.get_text()
        ]
        extended_box = Bbox.from_extents(box.x0, box.y0, box.x1, max([box.y1, *tops]))
        return Bbox.union([extended_box, *self._get_legend_boxes(renderer)])

    def _get_legend_boxes(self, renderer: RendererBase | None) -> list[Bbox]:
        legend = self._ax.get_legend()
        return [legend.get_window_extent(renderer)] if legend and legend.get_visible() else []

    def _get_titles(self) -> list[Text]:
        """Return the centre, left and right titles. Matplotlib has no public attributes for the last two."""
        ax = self._ax
        return [child for child in ax.get_children() if isinstance(child, Text) and child not in ax.texts]

    def _fit_texts(self, renderer: RendererBase | None) -> None:
        """Wrap the notes, stack the titles above them, and shrink labels that are longer than the axes."""
        ax, points_per_pixel = self._ax, 72 / self._ax.figure.dpi
        self._fit_font_size(ax.xaxis.label, ax.bbox.width * points_per_pixel + 2 * LABEL_OVERHANG)
        for axes in self._axes_group:
            self._fit_font_size(axes.yaxis.label, ax.bbox.height * points_per_pixel + 2 * LABEL_OVERHANG)
        if not (self._notes or self._title):
            return
        boxes = [ax.bbox, ax.yaxis.get_tightbbox(renderer), *self._get_legend_boxes(renderer)]
        boxes += [child.yaxis.get_tightbbox(renderer) for child in ax.child_axes]
        extent = Bbox.union([box for box in [*boxes, self.colorbar_axes and self.colorbar_axes.bbox] if box])
        left, right = (extent.x0 - ax.bbox.x0) * points_per_pixel, (extent.x1 - ax.bbox.x0) * points_per_pixel
        if isinstance(engine := get_root_figure(ax).get_layout_engine(), TightLayoutEngine):
            # Tight layout measures once and then narrows the axes, so reserve lines for the final width.
            # The y tick labels may get narrower too, so the space above them is not counted.
            padding = engine.get()["pad"] * FontProperties().get_size_in_points()
            left, right = 0, min(right, left + 72 * get_panel_size(ax)[0] - 2 * padding)
        notes = [(note, content) for note, content in self._notes if note.get_visible() and note.axes]
        if ax.get_title() == self._title and (ax.get_title("left") or ax.get_title("right")):
            ax.title.set_text("")
        has_default_title = bool(self._title) and ax.get_title() == self._title
        if has_default_title:
            self._fit_font_size(ax.title, right - left)
        lines = [*notes, *([(ax.title, self._title)] if has_default_title else [])]
        max_width = max(
            (measure_text_width(content, text.get_fontproperties()) for text, content in lines), default=0
        )
        start, height = 0 if max_width <= right else left, GAP_ABOVE_AXES
        for note, content in notes:
            wrapped = _wrap_note(content, note.get_fontproperties(), right - start)
            note.set(text="\n".join(wrapped), position=(start, height))
            height += NOTE_LINE_HEIGHT * len(wrapped)
        for title in self._get_titles():
            is_left_aligned = has_default_title and title is ax.title
            shift = (
                (start - ax.bbox.width * points_per_pixel / 2) / 72 if is_left_aligned else 0,
                (height + 3) / 72,
            )
            title.set_transform(ax.transAxes + ScaledTranslation(*shift, ax.figure.dpi_scale_trans))

    def _fit_font_size(self, text: Text, available_width: float) -> None:
        """Shrink the font of `text` to fit `available_width` points, unless the user has set its size."""
        preferred_size, current_size = self._font_sizes.get(text, (0, 0))
        if text.get_fontsize() == current_size and (
            width := measure_text_width(text.get_text(), text.get_fontproperties())
        ):
            size = min(
                preferred_size, max(SMALLEST_SIZE, int(2 * current_size * available_width / width) / 2)
            )
            text.set_fontsize(size)
            self._font_sizes[text] = preferred_size, size


def _wrap_note(content: str, font: FontProperties, max_width: float) -> list[str]:
    """Split `content` into lines of at most `max_width` points, where it has line break opportunities."""
    lines = [""]
    if measure_text_width(content, font) <= max_width:
        return [content]
    for segment in split_at_line_breaks(content):
        if lines[-1] and measure_text_width(lines[-1] + segment.rstrip(), font) > max_width:
            lines.append("")
        lines[-1] += segment
    return [line.rstrip() for line in lines]
