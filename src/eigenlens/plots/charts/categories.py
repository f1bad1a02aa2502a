"""The centres of the fitted categories on two components."""

from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.style import BLUE
from eigenlens.plots.marks.categories import draw_categories
from eigenlens.plots.marks.components import Component, create_view
from eigenlens.plots.marks.labels import Labels
from eigenlens.plots.marks.scatter import draw_origin
from eigenlens.results import FitResult
from eigenlens.utils.messages import create_message

MAX_CATEGORY_LABELS = 24


def draw_category_map(canvas: Canvas, fit_result: FitResult, plane: tuple[Component, Component]) -> None:
    view = create_view(fit_result, plane)
    draw_categories(canvas, Labels(canvas), view, view.get_category_centres(), MAX_CATEGORY_LABELS, BLUE)
    canvas.ax.margins(0.15)
    draw_origin(canvas)
    canvas.set_titles(create_message("Centres of the categories"), *view.titles)
