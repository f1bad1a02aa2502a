"""Selection of the command's output language."""

import locale
import os
import sys
from collections.abc import Sequence
from itertools import pairwise, takewhile

from eigenlens.utils.errors import require_language
from eigenlens.utils.messages import parse_locale_name


def detect_language(arguments: Sequence[str]) -> str:
    """Find --lang in the unparsed `arguments`, so that help and usage errors are translated too."""
    tokens = [token for argument in takewhile("--".__ne__, arguments) for token in argument.split("=", 1)]
    requested_languages = [parse_locale_name(value) for flag, value in pairwise(tokens) if flag == "--lang"]
    return next(filter(None, reversed(requested_languages)), None) or get_system_language()


def parse_language(name: str) -> str:
    lang = parse_locale_name(name) or name
    require_language(lang)
    return lang


def get_system_language() -> str:
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if sys.platform == "win32" and not name:
        import ctypes

        name = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return parse_locale_name(name) or "en"
