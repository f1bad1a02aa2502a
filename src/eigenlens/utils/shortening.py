"""Truncation of long names for table cells and chart labels. Widths are in terminal cells."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, count
from os.path import commonprefix

from rich.cells import cell_len, set_cell_size

_WORD_PATTERN = re.compile(r"[^\W_\u2e80-\U0003134f]+")  # Excludes Chinese, which has no word separators.


def truncate_middle(text: str, width: int) -> str:
    """Replace the middle of `text` with an ellipsis so that it is at most `width` cells wide.

    A Chinese character occupies two cells. The suffix is kept because names often differ only there.
    """
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], width // 3).rstrip()[::-1]
    return set_cell_size(text, width - 1 - cell_len(tail)).rstrip() + "…" + tail


def to_single_line(name: object) -> str:
    return " ".join("".join(character if character.isprintable() else " " for character in str(name)).split())


def shorten_distinctly(names: Sequence[str], width: int) -> list[str]:
    """Return each name on one line, at most `width` cells wide.

    Distinct names stay distinct: the parts in which they differ are kept or, failing that, a number is added.
    """
    single_lines = {name: to_single_line(name) for name in names}
    truncated = {line: truncate_middle(line, width) for line in single_lines.values()}
    # Names that differ only in the last 3 characters before the ellipsis count as colliding.
    for collisions in _group_by(truncated, lambda line: re.sub(".{0,3}…", "…", truncated[line], count=1)):
        for line, divergence_indices in _find_divergence_indices(collisions).items():
            if divergence_indices and cell_len(line) > width:
                truncated[line] = _truncate_around(line, divergence_indices, width)
    labels = {name: truncated[line] for name, line in single_lines.items()}
    used_labels = set(labels.values())
    for collisions in _group_by(labels, labels.__getitem__):
        suffixes = (f" ({number})" for number in count(1))
        for name in collisions if len(collisions) > 1 else ():
            while labels[name] in used_labels:
                number = next(suffixes)
                labels[name] = truncate_middle(single_lines[name], max(width - len(number), 1)) + number
            used_labels.add(labels[name])
    return [labels[name] for name in names]


def _group_by(names: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return list(groups.values())


def _find_divergence_indices(names: list[str]) -> dict[str, list[int]]:
    """Map each name to the character indices at which it diverges from other names."""
    indices: dict[str, list[int]] = {name: [] for name in names}
    pending = [names]
    while pending:
        if len(group := pending.pop()) > 1:
            prefix_length = len(commonprefix(group))  # noqa: RUF071 (they are not paths)
            for name in group:
                indices[name].append(min(prefix_length, len(name) - 1))
            pending += _group_by(group, lambda name: name[prefix_length : prefix_length + 1])  # noqa: B023
    return indices


def _truncate_around(name: str, divergence_indices: list[int], width: int) -> str:
    """Truncate `name` to `width` cells.

    The words at `divergence_indices` have priority, then the prefix and the text after those indices.
    """
    offsets = list(accumulate(map(cell_len, name)))
    word_starts = {
        index: word.start() for word in _WORD_PATTERN.finditer(name) for index in range(*word.span())
    }

    def get_distance(index: int, divergence: int) -> float:
        distance = abs(offsets[index] - offsets[divergence])
        if word_starts.get(index, index) == word_starts.get(divergence, divergence):
            return 0.3 * distance
        if index > divergence:
            return 2 + distance
        return distance + (20 if divergence in word_starts else 6)  # a Chinese word may begin before the fork

    def get_priority(index: int) -> float:
        is_footnote_marker = name[index:] == "*"
        return (
            0
            if is_footnote_marker
            else min(
                3 + offsets[index] / (2 if word_starts.get(index) == 0 else 1),
                *(get_distance(index, divergence) for divergence in divergence_indices),
            )
        )

    order = sorted(range(len(name)), key=get_priority)

    def keep_characters(length: int) -> str:
        kept_indices = set(order[:length])
        return re.sub(
            r" ?…[… ]*",
            "…",
            "".join(character if index in kept_indices else "…" for index, character in enumerate(name)),
        )

    return keep_characters(
        bisect_right(range(1, len(name)), width, key=lambda length: cell_len(keep_characters(length)))
    )
