"""Compact encoding of names and numbers for embedding in HTML."""

import json
from base64 import b64encode
from collections.abc import Iterable

import numpy as np

from eigenlens.plots.canvas.fonts import shorten_name
from eigenlens.utils.shortening import shorten_distinctly

MAX_NAME_LENGTH, MAX_LABEL_LENGTH = 300, 28
MISSING_CODE = 2**16 - 1


def to_json(data: object) -> str:
    # Escape "<" so that no name can close the script element.
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def measure_json_bytes(data: object) -> int:
    return len(to_json(data).encode())


def sanitize_names(names: Iterable[object]) -> list[str]:
    """Return `names` as printable single-line strings of at most `MAX_NAME_LENGTH` characters."""
    return [
        name if len(name) <= MAX_NAME_LENGTH and name.isprintable() else shorten_name(name, MAX_NAME_LENGTH)
        for name in map(str, names)
    ]


def abbreviate_names(names: list[str]) -> dict[int, str]:
    """Map the index of each name that is too long for a label to its abbreviation."""
    shortened = enumerate(shorten_distinctly(names, MAX_LABEL_LENGTH))
    return {index: abbreviation for index, abbreviation in shortened if abbreviation != names[index]}


def round_numbers(values: np.ndarray) -> list[float | None]:
    """Round `values` to a millionth of their range, which is invisible at any zoom. NaN becomes None."""
    if values.dtype.kind == "i":
        return values.tolist()
    is_finite = np.isfinite(values)
    span = np.ptp(values[is_finite]) if is_finite.any() else 0
    rounded = values.astype(float).round(6 - int(np.ceil(np.log10(span)))) if span else values
    return np.where(is_finite, rounded.astype(object), np.array(None)).tolist()


def pack_numbers(values: np.ndarray) -> dict[str, float | str]:
    """Quantize `values` to 16-bit codes: `value = (low + code) * step`, with `step` a power of ten."""
    is_finite = np.isfinite(values)
    low, high = (
        (float(values[is_finite].min()), float(values[is_finite].max())) if is_finite.any() else (0, 0)
    )
    step = 10.0 ** np.ceil(np.log10(((high - low) or abs(low) or 1) / (MISSING_CODE - 2)))
    offset = np.round(low / step)
    codes = np.where(is_finite, np.round(values.astype(float) / step) - offset, MISSING_CODE).astype("<u2")
    return {"low": offset, "step": step, "codes": b64encode(codes.tobytes()).decode()}
