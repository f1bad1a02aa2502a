"""The loadings as a heat map, a spectrum or images."""

import numpy as np

from eigenlens import results
from eigenlens.plots.canvas import Canvas
from eigenlens.plots.charts.images import draw_component_images
from eigenlens.plots.charts.spectrum import draw_spectrum
from eigenlens.plots.marks.components import get_variable_labels
from eigenlens.plots.marks.heatmap import allocate_cells, draw_heatmap
from eigenlens.plots.marks.thinning import create_components_note, create_variables_note, select_leading_rows
from eigenlens.results import FitResult
from eigenlens.stats.method_names import METHOD_NAMES
from eigenlens.utils.messages import create_message

MAX_ROWS, TRUNCATED_ROW_COUNT = 30, 24


def draw_loadings(canvas: Canvas, fit_result: FitResult, rotation: str | None) -> None:
    if fit_result.metadata.data_kind.image_shape and rotation is None:
        draw_component_images(canvas, fit_result, None)
    elif spectrum := fit_result.metadata.data_kind.spectrum:
        draw_spectrum(canvas, fit_result, spectrum, rotation)
    else:
        _draw_loadings_heatmap(canvas, fit_result, rotation)


def _draw_loadings_heatmap(canvas: Canvas, fit_result: FitResult, rotation: str | None) -> None:
    table = (
        results.get_loadings(fit_result)
        if rotation is None
        else results.compute_rotation(fit_result, rotation).loadings
    )
    n_variables, n_components = table.shape
    row_count, column_count = allocate_cells(
        canvas, n_variables if n_variables <= MAX_ROWS else TRUNCATED_ROW_COUNT, n_components, table.index
    )
    table = table.iloc[:, :column_count].set_axis(get_variable_labels(canvas, fit_result))
    if column_count < n_components:
        canvas.add_note(create_components_note(column_count, n_components))
    if row_count < n_variables:
        magnitudes = np.abs(
            (results.get_axes(fit_result) if rotation is None else table).to_numpy()[:, :column_count]
        )
        row_indices = select_leading_rows(magnitudes, row_count)
        values = table.to_numpy()[row_indices]
        dominant_components = np.abs(values).argmax(axis=1)
        table = table.iloc[
            row_indices[np.lexsort((-values[np.arange(row_count), dominant_components], dominant_components))]
        ]
        canvas.add_note(create_variables_note(row_count, n_variables))
    draw_heatmap(canvas, table, create_message("Loading"), signed=True)
    canvas.set_titles(
        create_message("Loadings")
        if rotation is None
        else create_message("Loadings after {method} rotation", method=METHOD_NAMES[rotation])
    )
