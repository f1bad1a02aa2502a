"""Read MaxQuant's proteinGroups: one protein per row, with sample columns among hundreds of others."""

import re
from dataclasses import replace

import numpy as np

from eigenlens.io.decisions import LEFT_OUT, Decision
from eigenlens.io.formats.byte_source import ByteSource
from eigenlens.io.formats.exports import (
    ExportTable,
    build_export_table,
    get_header_candidates,
    open_export,
    split_line,
)
from eigenlens.io.options import ReadOptions, ReadRequest
from eigenlens.io.table import Table
from eigenlens.utils.errors import InputError, require_valid_name
from eigenlens.utils.messages import Message, create_message

PROTEIN_ID_COLUMNS = ("protein ids", "majority protein ids")
# In order of preference. With reporter ions, Intensity is the sum of an experiment's channels.
QUANTITIES = ("LFQ intensity", "Reporter intensity corrected", "Reporter intensity", "Intensity")
SEPARATOR_PATTERN = re.compile(
    r'protein[ ._]ids[ "]*([\t,;])|([\t,;])[ "]*(?:majority[ ._])?protein[ ._]ids', re.I
)


def is_maxquant(head_text: str) -> bool:
    return "protein" in head_text.lower() and any(
        map(_match_header_separator, get_header_candidates(head_text))
    )


def read_maxquant(content: ByteSource, request: ReadRequest) -> Table:
    """Read the protein groups. The intensity columns are the samples, regardless of `variables_in_rows`."""
    export, notes = open_export(content, request.options, _match_header_separator)
    names = export.column_names
    if (sample_columns := _find_sample_columns(names)) is None:
        raise InputError(
            create_message(
                "This MaxQuant file has no intensity column for each sample.",
                remedy=create_message(
                    "Assign each raw file an experiment name in MaxQuant, and run it again."
                ),
            )
        )
    quantity, samples = sample_columns
    note = create_message(
        "The file was read as MaxQuant's protein groups. The samples are its "
        "{column_count:,} '{quantity}' columns, and its other columns were left out.",
        column_count=len(samples),
        quantity=quantity,
    )
    proteins, is_kept, exclusion_notes = _select_proteins(export, request.options)
    values = export.read_numeric_columns(list(samples), request.options.decimal)[is_kept]
    table = build_export_table(values, proteins[is_kept], samples.values(), [note, *notes, *exclusion_notes])
    return replace(table, zero_is_missing=True)


def _match_header_separator(line: str) -> str | None:
    """Return the separator if `line` is a MaxQuant header, or else None."""
    if not (match := SEPARATOR_PATTERN.search(line)):
        return None
    names = split_line(line, separator := match[1] or match[2])
    normalized_names = set(map(_normalize_name, names))
    has_intensities = _find_sample_columns(names) is not None or {"intensity", "peptides"} <= normalized_names
    return separator if has_intensities and not normalized_names.isdisjoint(PROTEIN_ID_COLUMNS) else None


def _normalize_name(name: str) -> str:
    """Lowercase `name` and restore its spaces, which R and other tools replace with dots or underscores."""
    return name.lower().replace(".", " ").replace("_", " ")


def _find_sample_columns(names: list[str]) -> tuple[str, dict[int, str]] | None:
    """Return the first of `QUANTITIES` that has per-sample columns, and the sample names by column index."""
    for quantity in QUANTITIES:
        pattern = re.compile(quantity.lower() + (" [0-9]" if quantity.startswith("Reporter") else " ."))
        sample_by_index = {
            index: name[len(quantity) + 1 :]
            for index, name in enumerate(names)
            if pattern.match(_normalize_name(name))
        }
        if sample_by_index:
            return quantity, _drop_sum_columns(sample_by_index, quantity)
    return None


def _drop_sum_columns(samples: dict[int, str], quantity: str) -> dict[int, str]:
    """Drop the per-channel and per-experiment sums that MaxQuant adds for labelled experiments."""
    is_silac = {"L", "H"} <= set(samples.values())
    if not is_silac and not quantity.startswith("Reporter"):
        return samples
    channel = "[LMH]" if is_silac else "[0-9]+"
    return {index: name for index, name in samples.items() if re.match(f"{channel}[ ._].", name)} or samples


def _select_proteins(
    export: ExportTable, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray, list[Message]]:
    """Return the protein names and the mask of retained rows, both shape (n_rows,), and exclusion notes."""
    normalized_names = list(map(_normalize_name, export.column_names))
    exclusions = [
        (("reverse", "decoy"), "REV__", create_message("reverse hits")),
        (("potential contaminant", "contaminant"), "CON__", create_message("contaminants")),
        (("only identified by site",), None, create_message("only identified by site")),
    ]
    flag_names = [name for column_names, _, _ in exclusions for name in column_names]
    index_by_name = {
        name: normalized_names.index(name)
        for name in (*PROTEIN_ID_COLUMNS, *flag_names)
        if name in normalized_names
    }
    if isinstance(options.index, str):
        require_valid_name(options.index, export.column_names, create_message("column"))
        index_by_name["index"] = export.column_names.index(options.index)
    frame = export.read_text_columns(sorted(set(index_by_name.values())))
    texts = {name: frame[str(index)] for name, index in index_by_name.items()}
    groups = next(texts[name] for name in PROTEIN_ID_COLUMNS if name in texts)
    # A group lists its leading protein first, and may list hundreds.
    names = groups.str.split(";").list.first().to_numpy()
    if "index" in texts:
        names = np.where(texts["index"] == "", names, texts["index"].to_numpy())
    is_kept, notes = (groups != "").to_numpy(writable=True), list[Message]()
    for column_names, prefix, reason in exclusions:
        flags = [texts[column_name] == "+" for column_name in column_names if column_name in texts]
        flags += [groups.str.starts_with(prefix)] if prefix else []
        if flags and (is_flagged := is_kept & np.any(flags, axis=0)).any():
            evidence = create_message(
                "MaxQuant marks {group_count:protein group/protein groups} as {reason}.",
                group_count=int(is_flagged.sum()),
                reason=reason,
            )
            notes.append(Decision(names[is_flagged].tolist(), LEFT_OUT, evidence))
            is_kept &= ~is_flagged
    return names, is_kept, notes
