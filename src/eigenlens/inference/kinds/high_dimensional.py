"""Tables with very many variables, such as gene expression."""

from eigenlens.inference.kinds.base import DataKind, DatasetSummary

MIN_VARIABLES = 500
MIN_VARIABLES_IF_WIDE = 100  # if there are no more samples than variables


def detect_high_dimensional(summary: DatasetSummary) -> DataKind | None:
    variable_count = len(summary.variables)
    is_wide = summary.sample_count is not None and summary.sample_count <= variable_count
    if variable_count < (MIN_VARIABLES_IF_WIDE if is_wide else MIN_VARIABLES):
        return None
    return DataKind("high-dimensional", is_high_dimensional=True)
