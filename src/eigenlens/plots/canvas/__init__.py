"""A wrapper of Matplotlib axes that translates all chart text and never parses it as mathtext."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.text import Annotation
from rich.cells import cell_len

from eigenlens.plots.canvas.figures import RESIZABLE_GID, TITLED_GID, get_root_figure
from eigenlens.plots.canvas.fonts import (
    MAX_NAME_LENGTH,
    TextProperties,
    build_text_properties,
    find_latin_families,
    shorten_names,
)
from eigenlens.plots.canvas.legend import LegendEntries, LegendLayout, LegendSection
from eigenlens.plots.canvas.margins import Margins
from eigenlens.plots.canvas.panel import get_panel_size
from eigenlens.plots.canvas.style import (
    FAINT_COLOR,
    GRID_COLOR,
    MUTED_COLOR,
    SMALL_SIZE,
    TEXT_COLOR,
    TEXT_SIZE,
    TITLE_SIZE,
)
from eigenlens.utils.messages import Message

if TYPE_CHECKING:
    from matplotlib.axes._secondary_axes import SecondaryAxis

# Row heights, and the height taken by the notes and the x axis with and without a title.
MIN_ROW_INCHES, PREFERRED_ROW_INCHES, TITLED_MARGIN_INCHES, UNTITLED_MARGIN_INCHES = 0.154, 0.3, 1.3, 0.9
# The maximum fraction of the panel width for row labels, and the average width of one character.
MAX_NAME_WIDTH_FRACTION, CHARACTER_INCHES = 0.36, 0.062


class Canvas:
    def __init__(self, ax: Axes, lang: str) -> None:
        self.ax, self.lang = ax, lang
        self._margins = Margins(ax)
        ax.set(facecolor="white", axisbelow=True)
        ax.spines[["top", "right"]].set_visible(False)
        style_ticks(ax)
        self.set_grid("both")

    def get_text_properties(
        self, text: object, size: float = TEXT_SIZE, color: str = TEXT_COLOR
    ) -> TextProperties:
        return build_text_properties(text, self.lang) | {"fontsize": size, "color": color}

    def set_grid(self, axis: Literal["x", "y", "both"] | None) -> None:
        """Draw grid lines for `axis`, or none if it is None."""
        self.ax.grid(False)
        if axis:
            self.ax.grid(True, axis=axis, color=GRID_COLOR, linewidth=0.7, linestyle="-")

    def set_titles(self, title: Message, x_title: object = "", y_title: object = "") -> None:
        """Set the chart and axis titles, then lay out the margins. Call this after all other drawing."""
        if self.ax.get_gid() == TITLED_GID:
            self._margins.set_title(self.get_text_properties(title, TITLE_SIZE))
        self.ax.xaxis.label.set(**self.get_text_properties(x_title))
        self.ax.yaxis.label.set(**self.get_text_properties(y_title))
        self._margins.finalize_layout()

    def add_note(self, text: Message) -> None:
        """Add a line of small text above the chart, wrapped to the available width."""
        self._margins.add_note(self.get_text_properties(text, SMALL_SIZE, MUTED_COLOR))

    def add_text(
        self, text: object, x: float, y: float, color: str = TEXT_COLOR, halo: bool = False, **options: Any
    ) -> Annotation:
        """Add small text at (`x`, `y`) in data coordinates, offset by the `xytext` option in points.

        `halo` adds a translucent white background. `options` are passed to `Axes.annotate`.
        """
        defaults: dict[str, Any] = {"xytext": (0, 0), "ha": "center", "va": "center", "zorder": 6}
        annotation = self.ax.annotate("", (x, y), textcoords="offset points", **defaults | options)
        annotation.set(in_layout=False, **self.get_text_properties(text, SMALL_SIZE, color))
        if halo:
            annotation.set_bbox({"boxstyle": "round,pad=0.02", "facecolor": (1, 1, 1, 0.75), "linewidth": 0})
        return annotation

    def set_tick_labels(self, axis: Axis, names: Iterable[object]) -> None:
        """Label the positions 0, 1, 2, ... of `axis` with shortened `names`."""
        tick_properties = [
            self.get_text_properties(name, SMALL_SIZE) for name in shorten_names(names, self._max_name_length)
        ]
        axis.set_ticks(range(len(tick_properties)), [properties["text"] for properties in tick_properties])
        axis.set_tick_params(length=0, pad=5)
        for tick, properties in zip(axis.get_major_ticks(), tick_properties, strict=True):
            tick.label1.set(**properties)

    @property
    def _max_name_length(self) -> int:
        return max(
            12,
            min(
                MAX_NAME_LENGTH, int(MAX_NAME_WIDTH_FRACTION * get_panel_size(self.ax)[0] / CHARACTER_INCHES)
            ),
        )

    def get_width_beside(self, names: Iterable[object]) -> float:
        """Return the panel width, in inches, that remains beside the row labels `names`."""
        max_length = max((cell_len(str(name)) for name in names), default=0)
        return get_panel_size(self.ax)[0] - CHARACTER_INCHES * min(max_length, self._max_name_length)

    def set_row_labels(self, names: Sequence[object]) -> None:
        self.set_tick_labels(self.ax.yaxis, names)
        self.ax.set_ylim(len(names) - 0.5, -0.5)

    def allocate_rows(self, row_count: int) -> int:
        """Return how many of `row_count` labelled rows fit. A resizable figure is resized to fit them all."""
        figure = get_root_figure(self.ax)
        if figure.get_gid() != RESIZABLE_GID:
            height = min(
                self.ax.bbox.height / figure.dpi, get_panel_size(self.ax)[1] - UNTITLED_MARGIN_INCHES
            )
            return max(1, min(row_count, int(height / MIN_ROW_INCHES)))
        preferred_height = min(
            max(row_count, 3) * PREFERRED_ROW_INCHES, figure.get_figheight() - TITLED_MARGIN_INCHES
        )
        self.resize(height=TITLED_MARGIN_INCHES + max(preferred_height, row_count * MIN_ROW_INCHES))
        return row_count

    def count_fitting_columns(self, column_inches: float) -> int:
        return max(1, int(self.ax.bbox.width / get_root_figure(self.ax).dpi / column_inches))

    def resize(self, width: float | None = None, height: float | None = None) -> None:
        """Set the figure size in inches, unless the user chose it."""
        figure = get_root_figure(self.ax)
        if figure.get_gid() == RESIZABLE_GID:
            figure.set_size_inches(width or figure.get_figwidth(), height or figure.get_figheight())

    def add_legend(self, entries: LegendEntries, title: object, *extra_sections: LegendSection) -> None:
        """Add a legend to the right of the chart, or below it if that leaves a larger plotting area."""
        self._margins.legend_layout = LegendLayout(
            self.ax, self.lang, [(entries, title), *extra_sections], force_below=False
        )

    def add_legend_below(self, entries: LegendEntries, title: object = "") -> None:
        self._margins.legend_layout = LegendLayout(self.ax, self.lang, [(entries, title)], force_below=True)

    def add_colorbar(self, mappable: ScalarMappable, title: object) -> None:
        colorbar = get_root_figure(self.ax).colorbar(mappable, ax=self.ax, fraction=0.04, pad=0.03, aspect=22)
        colorbar.ax.spines[:].set_visible(False)
        colorbar.ax.yaxis.label.set(**self.get_text_properties(title, SMALL_SIZE + 1))
        style_ticks(colorbar.ax)
        self._margins.colorbar_axes = colorbar.ax


def style_ticks(ax: Axes | SecondaryAxis) -> None:
    ax.spines[:].set(color=FAINT_COLOR, linewidth=0.8)
    ax.tick_params(
        color=FAINT_COLOR,
        length=3,
        labelcolor=MUTED_COLOR,
        labelsize=SMALL_SIZE,
        labelfontfamily=list(find_latin_families()),
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set(color=MUTED_COLOR, fontsize=SMALL_SIZE)


def format_tick_number(value: float, format_spec: str) -> str:
    """Format `value` with a Unicode minus sign, as on the axes, and no sign on zero."""
    return format(value, "z" + format_spec).replace("-", "−")
