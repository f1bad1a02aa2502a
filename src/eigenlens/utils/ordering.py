"""Natural sorting of names that contain numbers."""

import re


def get_natural_sort_key(name: str) -> str:
    """Return a key that sorts "day 2" before "day 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
