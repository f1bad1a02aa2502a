"""`eigenlens reconstruct`: the data reconstructed from the retained components, and its error."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from eigenlens import results
from eigenlens.commands.fitting import fit_and_write_outputs
from eigenlens.commands.json_fields import build_analysis_fields, to_labelled_columns
from eigenlens.commands.output import CommandOutput
from eigenlens.options.report import DEFAULT_REPORT_OPTIONS
from eigenlens.report.document import (
    Block,
    BulletList,
    DefinitionList,
    Document,
    Paragraph,
    Section,
    TableBlock,
)
from eigenlens.report.typeset.glossary import COLUMN_FORMATS, SAMPLE_HEADER, VARIABLE_HEADER
from eigenlens.report.typeset.numbers import DECIMAL_FORMAT, MIXED_UNIT_FORMAT
from eigenlens.results import FitResult
from eigenlens.stats.rows import argsort_descending
from eigenlens.utils.messages import Message, create_message

MAX_ERROR_ROWS, PREVIEW_ROW_COUNT, EXTRA_COMPONENT_ROWS = 10, 20, 5


def run_reconstruct(user_options: Mapping[str, object], output: CommandOutput, data_path: str) -> None:
    with fit_and_write_outputs(data_path, user_options, DEFAULT_REPORT_OPTIONS, output) as fit_result:
        _write_results(fit_result, output)


def _write_results(fit_result: FitResult, output: CommandOutput) -> None:
    """Write the reconstructed table or images and the error tables to `output`, and set its result."""
    totals, tables = _compute_errors(fit_result)
    notes = [*fit_result.metadata.preprocessing_notes, *_iter_unit_notes(fit_result)]
    if fit_result.metadata.data_kind.image_shape:
        _write_image_stack(fit_result, output)
    else:
        output.write_table("reconstructed", results.iter_reconstructed_blocks(fit_result))
    for table in tables:
        output.write_table(str(table.name), table.frame)

    def build_document() -> Document:
        summary_items = [(COLUMN_FORMATS["n_components"][0], str(fit_result.metadata.n_components))]
        summary_items += [
            (COLUMN_FORMATS[name][0], (COLUMN_FORMATS[name][1] or DECIMAL_FORMAT).format_number(value))
            for name, value in totals.items()
        ]
        error_blocks: list[Block] = [DefinitionList(summary_items), *tables]
        sections = [
            _build_preview_section(fit_result, output),
            Section(create_message("Reconstruction error"), error_blocks),
        ]
        if notes:
            sections.append(Section(create_message("Notes"), [BulletList(notes)]))
        return Document(None, sections)

    def build_json_fields() -> dict[str, object]:
        error_tables = {
            str(table.name): to_labelled_columns(table.frame, str(table.name).removeprefix("error_by_"))
            for table in tables
        }
        return (
            build_analysis_fields(fit_result, DEFAULT_REPORT_OPTIONS)
            | totals
            | error_tables
            | {"notes": notes}
        )

    output.set_result(build_document, build_json_fields)


def _build_preview_section(fit_result: FitResult, output: CommandOutput) -> Section:
    title = create_message("Reconstructed data")
    if fit_result.metadata.data_kind.image_shape:
        hint = create_message(
            "{@out:DIR} writes the images as reconstructed.npy, and {@figures:DIR} draws some of them."
        )
        return Section(title, [Paragraph(hint)])
    note = (
        None
        if output.table_directory
        else create_message("To write all of it as reconstructed.csv, add {@out:DIR}.")
    )
    first_block = next(results.iter_reconstructed_blocks(fit_result))
    table = TableBlock(
        None,
        title,
        first_block,
        SAMPLE_HEADER,
        MIXED_UNIT_FORMAT,
        has_user_columns=True,
        max_rows=PREVIEW_ROW_COUNT,
        note=note,
    )
    return Section(title, [table])


def _write_image_stack(fit_result: FitResult, output: CommandOutput) -> None:
    """Write reconstructed.npy block by block, so that the full stack is never in memory."""
    if output.table_directory is None:
        return
    with output.table_directory.stage_file("reconstructed.npy").open("wb") as file:
        for block_index, block in enumerate(results.iter_reconstructed_data(fit_result)):
            if not block_index:
                header = np.lib.format.header_data_from_array_1_0(block)
                shape = fit_result.metadata.n_samples, *block.shape[1:]
                np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
            file.write(block.tobytes())


def _compute_errors(fit_result: FitResult) -> tuple[dict[str, float], list[TableBlock]]:
    """Return the overall error measures by name, and the error tables."""
    if not fit_result.metadata.is_in_memory:
        totals, by_variable = results.compute_compression_from_model(fit_result)
        return totals, [_build_variable_error_table(by_variable)]
    compression = results.compute_compression(fit_result)
    by_count = TableBlock(
        "error_by_components",
        create_message("By number of components"),
        compression.by_components,
        COLUMN_FORMATS["n_components"][0],
        max_rows=fit_result.metadata.n_components + EXTRA_COMPONENT_ROWS,
    )
    by_sample = _build_error_table(
        "error_by_sample",
        create_message("By sample, worst first"),
        compression.by_sample,
        SAMPLE_HEADER,
        "rmse",
    )
    totals = {
        "rmse": compression.rmse,
        "variance_lost": compression.variance_lost,
        "storage_ratio": compression.storage_ratio,
    }
    by_variable = (
        []
        if fit_result.metadata.data_kind.image_shape
        else [_build_variable_error_table(compression.by_variable)]
    )
    return totals, [by_count, *by_variable, by_sample]


def _build_variable_error_table(errors: pd.DataFrame) -> TableBlock:
    return _build_error_table(
        "error_by_variable",
        create_message("By variable, worst first"),
        errors,
        VARIABLE_HEADER,
        "variance_lost",
    )


def _build_error_table(
    name: str, caption: Message, errors: pd.DataFrame, index_label: Message, sort_column: str
) -> TableBlock:
    return TableBlock(
        name,
        caption,
        errors,
        index_label,
        row_order=argsort_descending(errors[sort_column]),
        max_rows=MAX_ERROR_ROWS,
    )


def _iter_unit_notes(fit_result: FitResult) -> Iterator[Message]:
    yield from results.get_reconstruction_notes(fit_result)
    if "log" in fit_result.metadata.transforms:
        yield create_message(
            "The reconstructed values are in the original units, and the errors are on the log2 scale."
        )
