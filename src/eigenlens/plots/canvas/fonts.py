"""Font selection for Latin and CJK text."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TypedDict

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from eigenlens.utils.messages import create_message, translate
from eigenlens.utils.shortening import shorten_distinctly, to_single_line, truncate_middle

LATIN_FAMILIES = ("Arial", "Liberation Sans")
SIMPLIFIED_FAMILIES = (
    *("Microsoft YaHei", "SimHei", "DengXian", "SimSun"),
    *("PingFang SC", "Hiragino Sans GB", "Heiti SC", "STHeiti"),
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Source Han Sans CN"),
)
TRADITIONAL_FAMILIES = (
    *("Microsoft JhengHei", "PMingLiU", "PingFang TC", "PingFang HK", "Heiti TC"),
    *("Noto Sans CJK TC", "Noto Sans TC", "Source Han Sans TC", "Source Han Sans TW"),
)
# Older Matplotlib sees only the first face of a collection, which for Noto is the Japanese one.
PAN_CJK_FAMILIES = (
    *("Noto Sans CJK JP", "Arial Unicode MS", "Malgun Gothic"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)
CJK_CHARACTER_PATTERN = re.compile(
    "[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003134f]"
)
INVALID_XML_CHARACTER_PATTERN = re.compile("[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
MAX_NAME_LENGTH = 30


class TextProperties(TypedDict, total=False):
    text: str
    fontfamily: list[str]
    fontsize: float
    color: str
    parse_math: bool
    usetex: bool


def build_text_properties(text: object, lang: str) -> TextProperties:
    """Return Matplotlib `Text` properties that show `text` literally, in `lang`, in fonts that cover it."""
    content, families = INVALID_XML_CHARACTER_PATTERN.sub(" ", translate(text, lang)), find_latin_families()
    if CJK_CHARACTER_PATTERN.search(content):
        if cjk_families := find_cjk_families(lang):
            families += cjk_families
        else:
            _warn_missing_font(lang)
            # Use English and placeholder boxes, since Matplotlib warns about every missing glyph.
            content = CJK_CHARACTER_PATTERN.sub("□", str(text))
    return {"text": content, "fontfamily": list(families), "parse_math": False, "usetex": False}


def shorten_name(name: object, max_length: int = MAX_NAME_LENGTH) -> str:
    """Return `name` on one line, at most `max_length` Latin characters wide."""
    return truncate_middle(to_single_line(name), max_length)


def shorten_names(names: Iterable[object], max_length: int = MAX_NAME_LENGTH) -> list[str]:
    """Shorten `names` to `max_length` Latin characters, keeping distinct names distinct."""
    return shorten_distinctly(list(map(str, names)), max_length)


def measure_text_width(text: str, font: FontProperties) -> float:
    """Return the width of `text` in points, plus 3% for the hinting of small glyphs."""
    return 1.03 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] if text else 0


@cache
def find_latin_families() -> tuple[str, ...]:
    return (*_filter_installed(LATIN_FAMILIES)[:1], "DejaVu Sans")


@cache
def find_cjk_families(lang: str) -> tuple[str, ...]:
    """Return the preferred installed family for `lang`, followed by fallbacks for missing characters."""
    groups = (
        (TRADITIONAL_FAMILIES, SIMPLIFIED_FAMILIES, PAN_CJK_FAMILIES)
        if lang == "zh-TW"
        else (SIMPLIFIED_FAMILIES, TRADITIONAL_FAMILIES, PAN_CJK_FAMILIES)
    )
    if not any(map(_filter_installed, groups)):
        _register_new_fonts()
    return tuple(name for group in groups for name in _filter_installed(group)[:1])


def _filter_installed(names: tuple[str, ...]) -> list[str]:
    installed_names = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in names if name in installed_names]


def _register_new_fonts() -> None:
    """Register the system fonts that were installed after Matplotlib cached its font list."""
    registered_paths = {font.fname for font in font_manager.fontManager.ttflist}
    for path in set(font_manager.findSystemFonts()) - registered_paths:
        with suppress(OSError, RuntimeError, ValueError):
            font_manager.fontManager.addfont(path)


@cache
def _warn_missing_font(lang: str) -> None:
    message = create_message(
        "No installed font has Chinese characters, so charts cannot show them.",
        remedy=create_message(
            "Install Noto Sans CJK (on Debian or Ubuntu: sudo apt install fonts-noto-cjk) and run again."
        ),
    )
    warnings.warn(translate(message, lang), stacklevel=2)
