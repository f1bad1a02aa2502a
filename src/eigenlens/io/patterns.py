"""Match names exactly, by a wildcard pattern such as LFQ*, or by a range such as Q1..Q16."""

import re
from collections.abc import Iterable, Sequence


def expand_patterns(patterns: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return the `names` that match `patterns`, without duplicates if any pattern is expanded.

    An exact name takes precedence over pattern syntax. A pattern with no match is returned unchanged.
    """
    patterns = list(patterns)
    if not any(map(has_pattern_syntax, patterns)):
        return patterns
    index_by_name = {name: index for index, name in reversed(list(enumerate(names)))}
    matches = [
        name
        for pattern in patterns
        for name in ([pattern] if pattern in index_by_name else _match_pattern(pattern, names, index_by_name))
    ]
    return list(dict.fromkeys(matches))


def has_pattern_syntax(text: str) -> bool:
    return "*" in text or "?" in text or ".." in text


def _match_pattern(pattern: str, names: Sequence[str], index_by_name: dict[str, int]) -> Sequence[str]:
    for dots in re.finditer(r"(?=\.\.)", pattern):  # a name may itself end in a dot
        endpoints = pattern[: dots.start()], pattern[dots.start() + 2 :]
        if all(endpoint in index_by_name for endpoint in endpoints):
            first, last = sorted(index_by_name[endpoint] for endpoint in endpoints)
            return names[first : last + 1]
    regex = re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.DOTALL)
    return list(filter(regex.fullmatch, names)) or [pattern]
