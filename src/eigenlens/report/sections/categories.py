"""Fitted categorical columns: their squared loadings and the category centroids."""

from collections.abc import Iterator

from eigenlens import results
from eigenlens.report.document import Block, TableBlock
from eigenlens.report.sections.context import ReportContext, get_display_row_count
from eigenlens.report.typeset.glossary import VARIABLE_HEADER
from eigenlens.report.typeset.numbers import CORRELATION_FORMAT
from eigenlens.stats.rows import argsort_descending
from eigenlens.utils.messages import create_message

STRONG_SQUARED_LOADING = 0.25  # the square of a strong loading


def build_categories(context: ReportContext) -> Iterator[Block]:
    fit_result = context.fit_result
    squared_loadings = results.compute_squared_loadings(fit_result)
    note = create_message(
        "How closely each column goes with each component: r² for a number, and η² for categories. "
        "Bold: 0.25 or more."
    )
    yield TableBlock(
        "squared_loadings",
        create_message("Squared loadings"),
        squared_loadings,
        VARIABLE_HEADER,
        CORRELATION_FORMAT,
        max_rows=get_display_row_count(squared_loadings),
        bold_threshold=STRONG_SQUARED_LOADING,
        note=note,
    )
    caption = create_message("Centres of the categories")
    centroids = results.compute_category_centroids(fit_result)
    frame = results.count_category_samples(fit_result).to_frame().join(centroids)
    row_count = get_display_row_count(frame)
    leading_contributions = (
        results.compute_contribution_table(fit_result).loc[frame.index].iloc[:, :2].sum(axis=1)
    )
    yield TableBlock(
        "fitted_categories",
        caption,
        frame,
        create_message("Category"),
        CORRELATION_FORMAT,
        row_order=argsort_descending(leading_contributions) if row_count < len(frame) else None,
        max_rows=row_count,
        note=create_message("The mean score of the samples in each category."),
    )
    if context.has_two_components:
        yield context.create_figure(caption, "categories")
