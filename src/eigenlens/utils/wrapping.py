"""Line wrapping for English and Chinese text."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells

# A line may break after a space or a Chinese character, but not before closing punctuation.
_SEGMENT_PATTERN = re.compile(
    r"(?:[（“「]*[\u2e80-\u9fff]|[^\s\u2e80-\u9fff，。；：、]+|\S)[，。；：、？！）”」]*\s*"
)


def split_at_line_breaks(text: str) -> list[str]:
    """Split `text` into the segments between which a line may break."""
    return _SEGMENT_PATTERN.findall(text)


def wrap_segments(segments: Sequence[str], width: int) -> list[str]:
    """Join `segments` into lines of at most `width` terminal cells. A Chinese character occupies two."""
    lines: list[str] = []
    for segment in segments:
        if lines and cell_len(lines[-1] + segment.rstrip()) <= width:
            lines[-1] += segment
        else:
            lines += chop_cells(segment, width) if cell_len(segment.rstrip()) > width else [segment]
    return [line.rstrip() for line in lines]
