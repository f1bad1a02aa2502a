import ctypes
from types import SimpleNamespace

import pytest

from eigenlens.cli.language import get_system_language


@pytest.fixture
def _no_locale(monkeypatch):
    for name in ("LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.usefixtures("_no_locale")
@pytest.mark.parametrize(
    ("name", "lang"),
    [("zh_CN.UTF-8", "zh"), ("zh_TW.Big5", "zh-TW"), ("zh-Hans-HK", "zh"), ("de_DE", "en"), ("C", "en")],
)
def test_language_follows_locale(monkeypatch, name, lang):
    monkeypatch.setenv("LANG", name)
    assert get_system_language() == lang


@pytest.mark.usefixtures("_no_locale")
@pytest.mark.parametrize(
    ("code", "lang"), [(0x0804, "zh"), (0x0404, "zh-TW"), (0x0C04, "zh-TW"), (0x0409, "en")]
)
def test_language_follows_windows_ui_language(monkeypatch, code, lang):
    windll = SimpleNamespace(kernel32=SimpleNamespace(GetUserDefaultUILanguage=lambda: code))
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    monkeypatch.setattr("eigenlens.cli.language.sys", SimpleNamespace(platform="win32"))
    assert get_system_language() == lang
