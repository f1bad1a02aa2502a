"""Missing categorical values, which are rejected or dropped as numeric ones are, or filled with the mode."""

from dataclasses import field, replace
from typing import Self

from eigenlens.io.table import Table
from eigenlens.preprocessing.cells import describe_missing_cells, find_missing_cells
from eigenlens.preprocessing.encoding import append_missing_indicators, format_categories
from eigenlens.preprocessing.step import Step, TrainingData
from eigenlens.preprocessing.steps.missing_values import MissingValueHandler
from eigenlens.utils.messages import create_message


class MissingCategoryHandler(Step):
    is_persistent = False

    columns: list[str]
    missing_handler: Step | None = None
    modes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fit(cls, data: TrainingData) -> Self | None:
        table = data.table
        texts = {
            name: format_categories(table.annotations[name]) for name in data.preprocessing.schema.categories
        }
        if not (columns := [name for name, column in texts.items() if column.hasnans]):
            return None
        indicators = append_missing_indicators(table, columns)
        if data.settings["missing"] in ("error", "drop"):
            handler = MissingValueHandler.fit(replace(data, table=indicators))
            return cls(columns=columns, missing_handler=handler, notes=handler.notes if handler else ())
        indicators = indicators.take_columns(columns)
        method = create_message(
            "Missing categorical values were imputed with the most frequent category of their column."
        )
        note = create_message(
            "{missing_summary} Each was filled with its column's most common category.",
            missing_summary=describe_missing_cells(find_missing_cells(indicators), indicators),
        )
        modes = {name: mode for name in columns for mode in texts[name].mode()[:1]}
        return cls(columns=columns, modes=modes, notes=[note], methods=[method])

    def transform(self, table: Table) -> Table:
        if self.missing_handler:
            return self.missing_handler.transform(
                append_missing_indicators(table, self.columns)
            ).take_columns(table.variables)
        filled = {
            name: format_categories(table.annotations[name]).fillna(mode).array
            for name, mode in self.modes.items()
        }
        return replace(table, annotations=table.annotations.assign(**filled))
