"""Control charts for time-ordered rows, and contribution plots for the largest alarms."""

from collections.abc import Iterator

import pandas as pd

from eigenlens import results
from eigenlens.io.grid.cells import format_cell
from eigenlens.report.document import Block, Paragraph
from eigenlens.report.sections.context import ReportContext
from eigenlens.utils.messages import create_message

MAX_CONTRIBUTION_PLOTS = 3


def build_monitoring(context: ReportContext) -> Iterator[Block]:
    """Yield the charts for a time series, or for any table if the `outliers` option is set."""
    if not isinstance(outlier_tests := context.outliers, pd.DataFrame):
        return
    alpha, is_requested = context.options["alpha"], context.options["outliers"]
    if not (is_requested or results.is_time_series(context.fit_result)):
        return
    yield context.create_figure(
        create_message("T² and Q of each row in turn, with their limits"), "monitoring", alpha=alpha
    )
    if context.data_kind.image_shape or not (n_alarms := int(outlier_tests["outlier"].sum())):
        return
    yield Paragraph(
        create_message(
            "In a contribution plot, the bars of all variables add up to the row's T² and Q. A fault in one "
            "variable spreads to those that go with it, so the diamonds show how far the total would fall "
            "if that variable alone were corrected."
        )
    )
    plot_count = min(n_alarms, MAX_CONTRIBUTION_PLOTS if is_requested else 1)
    for label in outlier_tests.index[results.argsort_by_severity(outlier_tests)[:plot_count]]:
        caption = create_message("Contributions: {sample}", sample=format_cell(label))
        yield context.create_figure(caption, "alarm_contributions", sample=label, alpha=alpha)
