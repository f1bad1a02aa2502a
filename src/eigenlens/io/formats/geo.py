"""Read GEO series matrices: sample metadata lines, then a table with one sample per column."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from eigenlens.io.decisions import LEFT_OUT, Decision
from eigenlens.io.formats.byte_source import ByteSource
from eigenlens.io.formats.exports import ExportTable, build_export_table, read_as_utf8, split_line
from eigenlens.io.grid.cells import ParsedCells
from eigenlens.io.options import ReadRequest
from eigenlens.io.table import Table
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

FIRST_LINE_PATTERN = re.compile(r'\s*"?!(Series|Sample)_\w+"?\t|\s*"?!series_matrix_table_begin')
TABLE_BEGIN_PATTERN = re.compile(rb"!series_matrix_table_begin[^\n]*\n")
# The other lines hold protocols, addresses and dates.
ANNOTATION_LINE_PATTERN = re.compile(
    r"!Sample_(title|source_name|organism|characteristics|platform_id)(?:_ch([0-9]))?"
)
SHORT_NAMES = {"source_name": "source", "platform_id": "platform"}
KEY_VALUE_PATTERN = re.compile(r"([^:]+?) *:(?: +(.*))?|([^\W\d][^:]*):([^:]+)")


def is_geo(head_text: str) -> bool:
    return bool(FIRST_LINE_PATTERN.match(head_text))


def read_geo(content: ByteSource, request: ReadRequest) -> Table:
    """Read a series matrix. Its columns are the samples, regardless of `variables_in_rows`."""
    data, notes = read_as_utf8(content, request.options)
    begin_match = TABLE_BEGIN_PATTERN.search(data)
    start = begin_match.end() if begin_match else len(data)
    end = data.rfind(b"!series_matrix_table_end", start)
    preamble = data[:start].decode("utf-8", "replace")
    export = ExportTable(
        data[start : end if end >= 0 else None].rstrip(b"\r\n"), "\t", preamble.count("\n") + 1
    )
    del data
    samples = export.column_names[1:]
    if not samples or b"\n" not in export.data:
        raise InputError(
            create_message(
                "This GEO series matrix describes the samples but has no table of values, as is usual "
                "for sequencing data.",
                remedy=create_message("Download the counts from the series' supplementary files instead."),
            )
        )
    if end < 0:
        notes.append(
            create_message("The file has no line '!series_matrix_table_end', so it may be truncated.")
        )
    values = export.read_numeric_columns(list(range(1, len(samples) + 1)), request.options.decimal)
    probes = export.read_text_columns([0]).to_series().to_numpy()
    is_empty_row = np.isnan(values).all(axis=1)
    if is_empty_row.any():
        if empty_probes := [probe for probe in probes[is_empty_row] if probe]:
            notes.append(Decision(empty_probes, LEFT_OUT, create_message("The row has no values.")))
        values, probes = values[~is_empty_row], probes[~is_empty_row]
    note = create_message("The file was read as a GEO series matrix, with a sample in each column.")
    table = build_export_table(values, probes, samples, [note, *notes])
    return replace(table, annotations=_parse_annotations(preamble, table.samples))


def _parse_annotations(preamble: str, samples: pd.Index) -> pd.DataFrame:
    """Parse the `!Sample_` lines of `preamble` into a frame of the fields that vary among `samples`."""
    lines = [line for line in preamble.split("\n") if line.lstrip('"').startswith("!Sample_")]
    rows = [split_line(line, "\t") for line in lines]
    accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), [])
    sample_order = accessions if set(samples) <= set(accessions) else list(samples)
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for field_name, *cells in rows:
        if match := ANNOTATION_LINE_PATTERN.fullmatch(field_name):
            channel = "" if match[2] in (None, "1") else f" ch{match[2]}"
            for sample, cell in zip(sample_order, cells, strict=False):
                key, value = _parse_key_value(match[1], cell)
                if value:
                    column = columns[key + channel]
                    column[sample] = f"{column[sample]}; {value}" if sample in column else value
    frame = pd.DataFrame(
        {
            name: _convert_annotation([cells.get(sample, "") for sample in samples])
            for name, cells in columns.items()
        },
        samples,
    )
    return frame.loc[:, frame.nunique(dropna=False) > 1]


def _parse_key_value(field_name: str, cell: str) -> tuple[str, str]:
    """Return the annotation name and value of one metadata `cell`.

    Each characteristics cell has its own key: if a sample lacks one, its later ones move up a line.
    """
    if field_name != "characteristics":
        return SHORT_NAMES.get(field_name, field_name), cell
    match = KEY_VALUE_PATTERN.fullmatch(cell)
    if not match:
        return field_name, cell
    key = match[1] or match[3]
    return f"{key} (2)" if key in ("title", "source") else key, match[2] or match[4] or ""


def _convert_annotation(texts: list[str]) -> np.ndarray:
    """Return `texts` as floats if all are numbers without leading zeros, or else as objects."""
    cells = ParsedCells(np.array([texts], object))
    numbers = cells.point_values[0]
    is_padded = any(re.fullmatch("0[0-9]+", text) for text in texts)
    if (np.isfinite(numbers) | cells.is_missing[0]).all() and np.isfinite(numbers).any() and not is_padded:
        return numbers
    # In a text column, "none" is a treatment level rather than a missing value.
    return np.array([None if text.upper() in ("", "NA", "N/A", "NULL") else text for text in texts], object)
