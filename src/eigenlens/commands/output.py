"""The output of a command. Its files are committed together, before anything is printed."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_ISDIR
from typing import Any

import numpy as np
import pandas as pd

from eigenlens.io.sources import list_source_files, require_outside_input_directory
from eigenlens.options.commands import OutputOptions
from eigenlens.report.document import Document, Paragraph, Section
from eigenlens.report.render.csv import write_csv
from eigenlens.utils.errors import InputError
from eigenlens.utils.file_transaction import FileTransaction
from eigenlens.utils.messages import NO_VALUE, Message, OptionReference, create_message, translate
from eigenlens.utils.output_directory import OutputDirectory
from eigenlens.utils.paths import expand_home, resolve_path

type CommandResult = Document | dict[str, Any] | str


@dataclass
class CommandOutput:
    transaction: FileTransaction
    as_json: bool
    lang: str
    input_paths: list[str]
    table_directory: OutputDirectory | None = None
    fingerprint: str = ""  # identifies the analysis in directory manifests
    directories: dict[Path, OutputDirectory] = field(default_factory=dict)
    written_paths: list[str] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    result: CommandResult = ""

    def stage_file(self, path: str) -> Path:
        """Return the temporary file to write for `path`. An unwritable `path` raises at once."""
        require_outside_input_directory(path, self.input_paths)
        self.written_paths.append(str(Path(path)))
        return self.transaction.stage_file(path)

    def open_directory(self, path: str, option_name: str) -> OutputDirectory:
        _check_directory(expand_home(path), option_name)
        self.written_paths.append(str(Path(path)))
        return self.directories.setdefault(resolve_path(path), OutputDirectory(path, self.transaction))

    def write_table(self, name: str, rows: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
        if self.table_directory is not None:
            write_csv(self.table_directory.stage_file(f"{name}.csv"), rows)

    def set_result(
        self, build_document: Callable[[], Document | str], build_json_fields: Callable[[], dict[str, object]]
    ) -> None:
        """Set the result to print. Only the builder of the requested format is called."""
        self.result = build_json_fields() if self.as_json else build_document()

    def finalize_result(self) -> CommandResult:
        """Return the result as JSON-compatible values, or as a document that ends with the saved paths."""
        result = self.result
        if isinstance(result, dict):
            fields = result | {"notes": [*result["notes"], *self.notes]}
            return {key: _to_json_value(value, self.lang) for key, value in fields.items()}
        if isinstance(result, str) or not self.written_paths:
            return result
        closing_messages = [
            create_message("Saved: {paths}", paths=list(dict.fromkeys(self.written_paths))),
            *self.notes,
        ]
        return replace(
            result, sections=[*result.sections, Section(None, list(map(Paragraph, closing_messages)))]
        )


@contextmanager
def open_command_output(options: OutputOptions, input_paths: list[str]) -> Iterator[CommandOutput]:
    """Commit the files staged in the block when it ends without an error. `input_paths` are protected."""
    part_files = [
        file for path in input_paths if expand_home(path).is_dir() for file in list_source_files(path)
    ]
    with FileTransaction([*input_paths, *part_files]) as transaction:
        output = CommandOutput(transaction, options["json"], options["lang"], input_paths)
        if options["out"] is not None:
            output.table_directory = output.open_directory(options["out"], "out")
        yield output
        for directory in output.directories.values():
            output.notes += directory.finalize_run(output.fingerprint)


def _check_directory(directory: Path, option_name: str) -> None:
    existing_path = next(
        (path for path in (directory, *directory.parents) if os.path.lexists(path)), directory
    )
    with suppress(FileNotFoundError):  # a symbolic link whose target does not exist yet
        if not S_ISDIR(existing_path.stat().st_mode):
            raise InputError(
                create_message(
                    "{option} must be a directory, but {path} is a file.",
                    option=OptionReference(option_name, NO_VALUE),
                    path=existing_path,
                )
            )
        if not os.access(existing_path, os.W_OK):
            raise InputError(
                create_message(
                    "The directory {path} is not writable.",
                    path=existing_path,
                    remedy=create_message("Choose another."),
                )
            )


def _to_json_value(value: object, lang: str) -> object:
    """Convert `value` recursively to JSON types. Non-finite numbers become None."""
    if isinstance(value, dict):
        return {str(key): _to_json_value(item, lang) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return {str(name): _to_json_value(column, lang) for name, column in value.items()}
    if isinstance(value, pd.Series) and value.dtype == float and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return _to_json_value(value.tolist(), lang)
    if isinstance(value, list | tuple):
        return [_to_json_value(item, lang) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or value is pd.NA:
        return None
    return value if isinstance(value, int) else translate(value, lang)
