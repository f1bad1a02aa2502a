"""Expand and resolve the paths that users pass."""

import os
import re
from pathlib import Path

PathLike = str | os.PathLike[str]


def expand_home(path: PathLike) -> Path:
    """Expand a leading ~ to the home directory. On Windows, ~report.docx is a file name."""
    name = os.fspath(path)
    can_expand = os.name == "posix" or re.match(r"~($|[/\\])", name)
    return Path(os.path.expanduser(name) if can_expand else name)


def resolve_path(path: PathLike) -> Path:
    """Expand ~ and follow symbolic links. A loop of links raises `OSError` later, when the path is used."""
    return Path(os.path.realpath(expand_home(path)))
