"""Each option is declared once, and behaves the same in the library and the command."""

import inspect
import runpy
from pathlib import Path

import pytest

from eigenlens import InputError, analyze
from eigenlens.options.option import get_declared_options
from eigenlens.options.settings import AnalyzeOptions
from tests.cli.runner import invoke_cli

DOCS = Path(__file__).parents[2] / "docs"


def test_analyze_signature_lists_every_option():
    for name in get_declared_options(AnalyzeOptions):
        assert name in inspect.signature(analyze).parameters
        assert f"\n{name} : " in analyze.__doc__


def test_options_page_is_up_to_date():
    expected = runpy.run_path(str(DOCS / "make_options.py"))["render_page"]()
    assert (DOCS / "options.md").read_text("utf-8") == expected, "Run python docs/make_options.py"
    assert [name for name in get_declared_options(AnalyzeOptions) if f"`{name}`" not in expected] == []


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--missing dorp", {"missing": "dorp"}),
        ("--top 0", {"top": 0}),
        ("--top many", {"top": "many"}),
        ("--ddof 2", {"ddof": 2}),
        ("-k 1.5", {"n_components": 1.5}),
        ("--decimal x", {"decimal": "x"}),
        ("--counts --log", {"counts": True, "log": True}),
    ],
)
def test_invalid_option_is_rejected_before_reading(flags, options):
    with pytest.raises(InputError, match=str([*options.values()][-1])) as raised:
        analyze("absent.csv", **options)
    result = invoke_cli("analyze", "absent.csv", "--lang", "en", *flags.split())
    assert "absent" not in str(raised.value)
    assert result.exit_code == 2
    assert "absent" not in result.stderr
    assert flags.split()[-1].strip("-") in str(raised.value)
    assert flags.split()[-1] in result.stderr


@pytest.mark.parametrize(
    "name", ["weights", "ranking", "rotation", "lead", "alpha", "bootstrap", "trajectory"]
)
def test_report_validates_unused_options(name, examples, tmp_path):
    counts = analyze(examples / "counts.csv", counts=True, top=20)
    with pytest.raises(InputError, match="nonsense"):
        counts.report(tmp_path / "r.html", **{name: "nonsense"})
    assert not list(tmp_path.iterdir())
