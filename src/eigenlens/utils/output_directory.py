"""A directory that holds one run's tables or figures, with a manifest of the files that eigenlens wrote."""

import hashlib
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eigenlens.utils.errors import InputError
from eigenlens.utils.file_transaction import FileTransaction
from eigenlens.utils.messages import Message, create_message
from eigenlens.utils.paths import PathLike, expand_home, resolve_path

if TYPE_CHECKING:
    import pandas as pd

MANIFEST_NAME = ".eigenlens.json"
TABLE_KIND = "tables"


class ManifestEntry(NamedTuple):
    sha256: str
    kind: str  # TABLES, or a format of figures
    analysis: str  # the fit's fingerprint


class OutputDirectory:
    """New files replace those of previous runs, except files of another kind from the same analysis."""

    def __init__(self, path: PathLike, transaction: FileTransaction) -> None:
        self.path, self._resolved_path, self._transaction = expand_home(path), resolve_path(path), transaction
        self._previous_manifest = read_manifest(self._resolved_path)
        self._staged_files: dict[str, tuple[Path, str]] = {}  # temporary path and kind, by file name
        self._notes: list[Message] = []

    def stage_file(self, name: str, kind: str = TABLE_KIND) -> Path:
        file = self.path / name
        if self._transaction.is_input(file):
            file = file.with_stem(f"{file.stem}_eigenlens")
            self._notes.append(
                create_message(
                    "{name} is an input, so the result of that name is in {path}.", name=name, path=file
                )
            )
        self._require_overwritable(file.name)
        self._staged_files[file.name] = self._transaction.stage_file(file), kind
        return self._staged_files[file.name][0]

    def finalize_run(self, analysis: str) -> list[Message]:
        """Stage the manifest and the removal of previous outputs, after the staged files are written.

        `analysis` is the fit's fingerprint. Returns notes on the directory's other files.
        """
        if not self._staged_files:
            return []
        for name in self._staged_files:
            self._require_overwritable(name)  # a file may have appeared since it was staged
        manifest = self._remove_previous_outputs(analysis) | {
            name: ManifestEntry(_compute_sha256(temporary_path), kind, analysis)
            for name, (temporary_path, kind) in self._staged_files.items()
        }
        text = json.dumps({name: entry._asdict() for name, entry in manifest.items()}, indent=1)
        self._transaction.stage_file(self.path / MANIFEST_NAME).write_text(text, "utf-8")
        return self._notes

    def _is_unmodified(self, name: str) -> bool:
        file = self._resolved_path / name
        return (
            name in self._previous_manifest
            and file.is_file()
            and _compute_sha256(file) == self._previous_manifest[name].sha256
        )

    def _require_overwritable(self, name: str) -> None:
        file = self.path / name
        if not file.exists() or self._is_unmodified(name):
            return
        problem = (
            create_message("{path} was changed after eigenlens wrote it", path=file)
            if name in self._previous_manifest
            else create_message("{path} is not a file that eigenlens wrote", path=file)
        )
        raise InputError(
            create_message(
                "{problem}, so it is not overwritten.",
                problem=problem,
                remedy=create_message("Rename or delete it, or choose another directory."),
            )
        )

    def _remove_previous_outputs(self, analysis: str) -> dict[str, ManifestEntry]:
        """Stage the removal of previous runs' unmodified files, and return the remaining entries."""
        kinds = {kind for _, kind in self._staged_files.values()}
        retained_entries, removed_names, modified_names = {}, [], []
        for name, entry in self._previous_manifest.items():
            file = self._resolved_path / name
            if self._transaction.is_output(file):
                continue
            if (entry.analysis == analysis and entry.kind not in kinds) or self._transaction.is_input(file):
                retained_entries[name] = entry
            elif self._is_unmodified(name) and os.access(file, os.W_OK):
                self._transaction.remove_file(file)
                removed_names.append(name)
            else:
                retained_entries[name] = entry
                modified_names.append(name)
        if removed_names:
            self._notes.append(
                create_message(
                    "Files of an earlier run were removed from {path}: {names}.",
                    path=self.path,
                    names=removed_names,
                )
            )
        if modified_names:
            self._notes.append(
                create_message(
                    "These files in {path} are from an earlier run, and stay because you changed them: "
                    "{names}.",
                    path=self.path,
                    names=modified_names,
                )
            )
        return retained_entries


def read_manifest(directory: Path) -> dict[str, ManifestEntry]:
    """Return the entries of the files that exist in `directory`, so that none can name a path outside it."""
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_bytes())
        return {
            name: ManifestEntry(**manifest[name])
            for name in sorted(os.listdir(directory))
            if name in manifest
        }
    except (OSError, ValueError, TypeError):
        return {}


def exclude_output_files(files: list[Path]) -> list[Path]:
    """Return the `files` that no manifest lists, or all of them if every one is listed."""
    manifests = {directory: read_manifest(directory) for directory in {file.parent for file in files}}
    return [file for file in files if file.name not in manifests[file.parent]] or files


def compute_fingerprint(table: "pd.DataFrame") -> str:
    """Hash a numeric frame, rounded to 6 decimals because the last digits may vary between runs."""
    return hashlib.sha256((table.to_numpy(float).round(6) + 0.0).tobytes()).hexdigest()[:16]


def _compute_sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
