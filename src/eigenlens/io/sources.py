"""Resolve a source to the files that it consists of."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeIs

from eigenlens.io.formats.images import is_image_file, select_images_or_tables
from eigenlens.io.formats.registry import has_part_suffix
from eigenlens.io.formats.tenx import find_samples
from eigenlens.io.formats.unsupported import raise_if_zarr
from eigenlens.io.types import DataSource
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message
from eigenlens.utils.ordering import get_natural_sort_key
from eigenlens.utils.output_directory import exclude_output_files
from eigenlens.utils.paths import PathLike, expand_home, resolve_path


def is_path(source: object) -> TypeIs[PathLike]:
    return isinstance(source, str | os.PathLike)


def to_absolute_path(source: PathLike) -> Path:
    return expand_home(source).absolute()


def _is_visible_in(file: Path, directory: Path) -> bool:
    is_inside = file.is_relative_to(directory)
    return is_inside and not any(name.startswith((".", "_")) for name in file.relative_to(directory).parts)


def list_source_files(source: DataSource) -> list[Path]:
    """Return the files of `source`: one file, the files of 10x matrices, or a directory's parts.

    Parts are in natural order, with part2 before part10. The list is empty unless `source` is a path.
    """
    if not is_path(source) or source == "-":
        return []
    path = to_absolute_path(source)
    if not path.exists():
        raise InputError(create_message("There is no file {path}.", path=source))
    raise_if_zarr(path)
    if samples := find_samples(path):
        return [file for sample in samples for file in sample]
    if not path.is_dir():
        return [path]
    parts = [
        file
        for file in path.rglob("*")
        if has_part_suffix(file) and file.is_file() and _is_visible_in(file, path)
    ]
    parts = select_images_or_tables(exclude_output_files(parts))
    if not parts:
        raise InputError(
            create_message("The directory {path} has no CSV, Parquet, .npy or image files.", path=source)
        )
    return sorted(parts, key=lambda file: get_natural_sort_key(str(file)))


def list_protected_files(source: DataSource) -> list[Path]:
    """Return the files of `source` that no output may overwrite, including that of an open file object."""
    name = getattr(source, "name", None) if isinstance(source, io.IOBase) else None
    return list_source_files(name if isinstance(name, str) and os.path.isfile(name) else source)


def require_outside_input_directory(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise `InputError` if `output` would be read as a part of a directory among `inputs`."""
    if not has_part_suffix(Path(output)) or is_image_file(Path(output)):
        return
    for directory in filter(Path.is_dir, map(resolve_path, inputs)):
        if _is_visible_in(resolve_path(output), directory) and not (
            find_samples(directory) or is_image_file(list_source_files(directory)[0])
        ):
            raise InputError(
                create_message(
                    "{path} is in the input directory, so the next run would read it as a part of the table.",
                    path=output,
                    remedy=create_message("Write it to another directory."),
                )
            )
