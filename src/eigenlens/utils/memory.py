"""Check the available memory before a job allocates it."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import Message, create_message

MAX_UNCHECKED_BYTES = 1 << 26
PROCESS_CGROUPS_FILE, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
CGROUP_FILES = {  # by controller, for cgroup v2 and v1: limit file, usage file, prefix in memory.stat
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def get_available_memory() -> int:
    """Return the bytes available to this process, within the limits of its control groups."""
    import psutil

    return min([psutil.virtual_memory().available, *_iter_cgroup_available_bytes()])


def _iter_cgroup_available_bytes() -> Iterator[int]:
    """Yield the bytes left under each control group's limit, as in Docker or Slurm."""
    for line in _read_text_or_empty(PROCESS_CGROUPS_FILE).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers not in CGROUP_FILES:
            continue
        limit_file, usage_file, cache_key = CGROUP_FILES[controllers]
        group_path = PurePosixPath(path.lstrip("/"))
        for group in (CGROUP_ROOT / controllers / ancestor for ancestor in (group_path, *group_path.parents)):
            limit, usage = (
                _read_text_or_empty(group / limit_file).strip(),
                _read_text_or_empty(group / usage_file).strip(),
            )
            if limit.isdigit() and usage.isdigit():
                # Cached files count as usage, but the kernel reclaims them.
                cached_sizes = re.findall(
                    rf"^{cache_key}(?:in)?active_file (\d+)", _read_text_or_empty(group / "memory.stat"), re.M
                )
                yield max(int(limit) - int(usage) + sum(map(int, cached_sizes)), 0)


def _read_text_or_empty(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= MAX_UNCHECKED_BYTES or n_bytes <= get_available_memory()


def require_memory(n_bytes: float, purpose: Message, remedy: Message | None = None) -> None:
    """Raise `InputError` if `n_bytes` are not available. `purpose` names the allocation."""
    if not fits_in_memory(n_bytes):
        raise InputError(
            create_message(
                "Not enough memory for {purpose}: it needs {required:,.1f} GB "
                "and {available:,.1f} GB is free.",
                remedy=remedy or create_message("Ask for fewer components, or use fewer rows or columns."),
                purpose=purpose,
                required=n_bytes / 1e9,
                available=get_available_memory() / 1e9,
            )
        )
