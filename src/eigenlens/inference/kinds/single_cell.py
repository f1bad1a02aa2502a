"""Expression data in which each sample is one cell."""

from eigenlens.inference.kinds.base import DataKind, DatasetSummary

MIN_CELLS = 200  # a smaller AnnData or sparse matrix may hold bulk samples


def detect_single_cell(summary: DatasetSummary) -> DataKind | None:
    table, counts = summary.input_table, summary.settings["counts"]
    has_cell_format = table and len(table.samples) >= MIN_CELLS and (table.features or not table.is_dense)
    is_single_cell = counts == "lognorm" if counts else has_cell_format
    return DataKind("single-cell", is_single_cell=True) if is_single_cell else None
