"""Selecting the columns that `mixed=True` fits as categories."""

from dataclasses import replace

from eigenlens.datasets.in_memory import InMemoryDataset
from eigenlens.inference.groupings import is_grouping, is_label_column, select_category_columns
from eigenlens.inference.roles import get_listed_names
from eigenlens.io.decisions import AS_GROUPS, Decision
from eigenlens.io.grid.labels import assign_row_numbers, describe_label_changes
from eigenlens.io.patterns import expand_patterns
from eigenlens.io.table import Table
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import Message, create_message

AS_CATEGORIES = create_message("fitted as categories")


def select_categories(dataset: InMemoryDataset, input_table: Table) -> InMemoryDataset:
    """Mark the categorical columns of `dataset` that are to be fitted.

    `input_table` has the same rows, with every column of the input and none of a sample sheet.
    """
    coded_columns = _expand_option(dataset, input_table, "categories")
    identifiers = {
        name: input_table.annotations[name].array for name in coded_columns if name in input_table.identifiers
    }
    table = replace(dataset.table, annotations=dataset.table.annotations.assign(**identifiers))
    candidates = _list_candidates(dataset, input_table, table, coded_columns)
    selected = _select_groupings(
        table, candidates, {*get_listed_names(dataset.settings, "columns"), *coded_columns}
    )
    if not selected and table.variables.empty:
        raise InputError(create_message("No column of numbers or of categories is left to analyse."))
    roles = dataset.roles
    notes = _update_decisions(dataset.notes, selected)
    if table.label_column in selected and (label_notes := describe_label_changes(table)):
        notes = [note for note in notes if note not in label_notes]
        table = replace(assign_row_numbers(table), label_column=None, original_labels=None)
        roles = replace(roles, label=None)
    roles = replace(
        roles,
        categories=selected,
        annotations=[name for name in roles.annotations if name not in selected],
        identifiers=[name for name in roles.identifiers if name not in selected],
    )
    return replace(
        dataset,
        preprocessing=replace(
            dataset.preprocessing, schema=replace(dataset.preprocessing.schema, categories=tuple(selected))
        ),
        roles=roles,
        notes=[
            *notes,
            *_describe_unfitted_columns(candidates, selected),
            *_describe_label_column(table, selected),
        ],
        table=table,
        original_table=table,
    )


def _expand_option(dataset: InMemoryDataset, input_table: Table, option: str) -> list[str]:
    return expand_patterns(get_listed_names(dataset.settings, option), input_table.column_names)


def _list_candidates(
    dataset: InMemoryDataset, input_table: Table, table: Table, coded_columns: list[str]
) -> list[str]:
    """Return the input's text and coded columns that the user gave no other role, in the file's order."""
    settings = dataset.settings
    reserved = {
        *_expand_option(dataset, input_table, "supplementary"),
        *_expand_option(dataset, input_table, "exclude"),
        *dataset.roles.supplementary,
    }
    label = input_table.label_column
    if (
        label
        and label not in coded_columns
        and (settings["index"] is not None or is_label_column(input_table, label))
    ):
        reserved.add(label)
    reserved |= set(dataset.panel.names if dataset.panel else ()) - set(coded_columns)
    allowed = {*input_table.annotations.columns, *input_table.variables} - reserved
    if settings["columns"] is not None:
        allowed &= {*_expand_option(dataset, input_table, "columns"), *coded_columns}
    candidates = [name for name in table.annotations.columns if name in allowed]
    column_indices = {name: index for index, name in enumerate(input_table.column_names)}
    return sorted(candidates, key=lambda name: column_indices.get(name, 0))


def _select_groupings(table: Table, candidates: list[str], requested: set[str]) -> list[str]:
    if invalid_names := [
        name for name in candidates if name in requested and not is_grouping(table.annotations[name])
    ]:
        raise InputError(
            create_message(
                "These columns cannot be fitted as categories, since they hold addresses, or values that "
                "few rows share: {names}.",
                names=invalid_names,
                remedy=create_message("To leave them out, name them in {@exclude}."),
            )
        )
    selected = requested.union(select_category_columns(table, candidates))
    return [name for name in candidates if name in selected]


def _update_decisions(notes: list[Message], selected: list[str]) -> list[Message]:
    """Relabel the decisions that made `selected` columns groups, and drop those that excluded them."""
    updated_notes = []
    for note in notes:
        if not (isinstance(note, Decision) and set(note.names) <= set(selected)):
            updated_notes.append(note)
        elif note.decision == AS_GROUPS:
            updated_notes.append(Decision(note.names, AS_CATEGORIES, note.evidence, **note.undo))
    return updated_notes


def _describe_unfitted_columns(candidates: list[str], selected: list[str]) -> list[Message]:
    notes = []
    if not selected:
        notes.append(create_message("There are no categories to fit, so only the numbers were analysed."))
    if unfitted := [name for name in candidates if name not in selected]:
        note = create_message(
            "These columns were not fitted, since they do not sort the rows into a few groups: {names}.",
            names=unfitted,
            remedy=create_message("To fit one that holds dates or many groups, name it in {@categories}."),
        )
        notes.append(note)
    return notes


def _describe_label_column(table: Table, selected: list[str]) -> list[Message]:
    if table.label_column in selected or table.label_column not in table.annotations:
        return []
    return [
        create_message(
            "'{name}' labels the rows, so it was not fitted.",
            name=table.label_column,
            remedy=create_message("To fit it, name it in {@categories}."),
        )
    ]
