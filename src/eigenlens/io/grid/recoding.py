"""Rename columns to readable or short names, and recode text answers as ratings."""

import numpy as np

from eigenlens.io.codebook import Codebook, RatingScale
from eigenlens.io.decisions import Decision
from eigenlens.io.grid.cells import ParsedCells
from eigenlens.io.grid.head import ColumnContents, TableHead
from eigenlens.io.grid.names import is_identifier_candidate
from eigenlens.io.options import ReadRequest
from eigenlens.io.questionnaire import answers, questions
from eigenlens.io.questionnaire.ratings import MIN_ITEMS, is_rating_column
from eigenlens.utils.messages import create_message

MAX_RECODED_COLUMNS = 1000
MAX_SUBSAMPLE_ROWS = 1000


def build_codebook(
    head: TableHead, contents: ColumnContents, request: ReadRequest
) -> tuple[list[str], Codebook, list[Decision]]:
    """Return the column names to use, the codebook of original names and rating scales, and the decisions."""
    if request.variables_in_rows or request.is_sample_sheet or not any(head.names):
        return head.names, Codebook(), []
    text_cells = contents.get_text_cells(MAX_RECODED_COLUMNS) if request.ratings is not False else {}
    scales = _select_rating_scales(head, contents, text_cells, request)
    if request.codebook is not None:
        return *_apply_fitted_codebook(head.names, scales, request.codebook), []
    names, decisions = head.names, list[Decision]()
    if head.is_untyped if request.rename is None else request.rename:
        names, decisions = (
            _use_readable_names(head) if head.readable_names else _shorten_item_names(head, contents, scales)
        )
    columns_by_scale: dict[tuple, list[int]] = {}
    for index, scale in sorted(scales.items()):
        columns_by_scale.setdefault(tuple(scale.items()), []).append(index)
    for group in columns_by_scale.values():
        legend = answers.format_scale_legend(
            scales[group[0]], np.concatenate([text_cells[index] for index in group])
        )
        evidence = create_message("The answers are the points of a rating scale: {points}.", points=legend)
        decisions.append(
            Decision(
                [names[index] for index in group], create_message("read as numbers"), evidence, ratings=False
            )
        )
    renamed = {
        name: original_name
        for name, original_name in zip(names, head.names, strict=True)
        if name != original_name
    }
    return names, Codebook(renamed, {names[index]: scale for index, scale in scales.items()}), decisions


def _select_rating_scales(
    head: TableHead, contents: ColumnContents, text_cells: dict[int, np.ndarray], request: ReadRequest
) -> dict[int, RatingScale]:
    """Map the index of each text column to recode to its rating scale.

    A few rating columns among many measurements remain annotations, unless the user requested them.
    """
    scales = answers.detect_rating_scales(text_cells) if text_cells else {}
    if not scales:
        return {}
    numeric_indices = [
        index
        for index in np.flatnonzero(contents.is_numeric).tolist()
        if not is_identifier_candidate(head.names[index])
    ]
    n_measured = (
        len(numeric_indices)
        - is_rating_column(_parse_head_columns(head, numeric_indices[:MAX_RECODED_COLUMNS])).sum()
    )
    if (
        request.ratings
        or questions.is_wenjuanxing_export(head.names)
        or len(scales) >= max(MIN_ITEMS, n_measured)
    ):
        return scales
    request = request.expand_patterns(head.names)
    return {index: scale for index, scale in scales.items() if head.names[index] in (request.only or ())}


def _apply_fitted_codebook(
    original_names: list[str], scales: dict[int, RatingScale], fitted_codebook: Codebook
) -> tuple[list[str], Codebook]:
    """Apply the fitted table's names and scales to new rows, which may be too few to determine them."""
    names = (
        list(map(fitted_codebook.resolve_name, original_names))
        if fitted_codebook.original_names
        else original_names
    )
    return names, Codebook(
        fitted_codebook.original_names,
        {names[index]: scale for index, scale in scales.items()} | fitted_codebook.scales,
    )


def _use_readable_names(head: TableHead) -> tuple[list[str], list[Decision]]:
    evidence = create_message(
        "The header has a row of codes, and a row of names below it. Options take either."
    )
    codes = [code for code, name in zip(head.names, head.readable_names, strict=True) if code != name]
    return head.readable_names, [
        Decision(codes, create_message("shown under their readable names"), evidence, rename=False)
    ]


def _shorten_item_names(
    head: TableHead, contents: ColumnContents, scales: dict[int, RatingScale]
) -> tuple[list[str], list[Decision]]:
    """Shorten long item names. All items are numbered, so Q7 is the same question under any selection."""
    names = head.names
    if (
        len(names) > MAX_RECODED_COLUMNS
        or not questions.has_long_names(names)
        or len(set(names)) < len(names)
    ):
        return names, []
    numeric_indices, is_export = np.flatnonzero(contents.is_numeric), questions.is_wenjuanxing_export(names)
    rating_indices = numeric_indices[
        is_rating_column(_parse_head_columns(head, numeric_indices.tolist()))
    ].tolist()
    items = [
        names[index]
        for index in sorted({*rating_indices, *scales})
        if names[index]
        and not (is_identifier_candidate(names[index]) or names[index] in questions.TOTAL_COLUMNS)
        and not questions.is_demographic_question(names[index], is_export)
    ]
    short_names = dict(zip(items, questions.shorten_item_names(items), strict=True))
    if set(short_names.values()) & set(names):
        return names, []
    evidence = create_message(
        "The questions are long. Reports have a key to them, and options take either name."
    )
    decision = Decision(
        short_names.values(), create_message("short names for the items"), evidence, rename=False
    )
    return [short_names.get(name, name) for name in names], [decision] if short_names else []


def _parse_head_columns(head: TableHead, columns: list[int]) -> np.ndarray:
    return ParsedCells(head.frame.iloc[:MAX_SUBSAMPLE_ROWS, columns].to_numpy(object)).values
