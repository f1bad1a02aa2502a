"""Tables whose categorical columns are fitted."""

from eigenlens.inference.kinds.base import DataKind, DatasetSummary


def detect_mixed(summary: DatasetSummary) -> DataKind | None:
    return DataKind("mixed", is_mixed=True) if summary.categories else None
