"""Saving the report's figures, from the command line and the library."""

import base64
import re

import pytest

from eigenlens import InputError, analyze
from eigenlens.options.option import get_declared_options
from eigenlens.options.report import FigureOptions
from eigenlens.plots import Plots
from tests.cli.runner import invoke_cli


def run_analyze(examples, *flags):
    input_arguments = [
        str(examples / "counts.csv"),
        "--counts",
        "--top",
        "30",
        "--annotations",
        str(examples / "samples.csv"),
    ]
    return invoke_cli("analyze", *input_arguments, "--lang", "en", *flags)


@pytest.mark.slow
def test_all_report_figures_are_saved_with_marker_options(examples, tmp_path):
    marker_flags = ["--color", "batch", "--shape", "condition", "--palette", "#123456,#abcdef,#fedcba"]
    result = run_analyze(
        examples,
        *marker_flags,
        "--figures",
        tmp_path / "f",
        "--figure-format",
        "SVG",
        "--report",
        tmp_path / "r.html",
    )
    assert result.exit_code == 0, result.stderr
    page = (tmp_path / "r.html").read_text("utf-8")
    embedded_images = set(map(base64.b64decode, re.findall(r'src="data:image/svg\+xml;base64,([^"]+)', page)))
    assert len(list((tmp_path / "f").glob("*.svg"))) == len(embedded_images)
    assert (tmp_path / "f" / "scores.svg").read_bytes() in embedded_images
    scores = (tmp_path / "f" / "scores.svg").read_text("utf-8")
    assert all(part in scores for part in (">batch<", ">condition<", "#123456"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--color", "bacth"], "Did you mean 'batch'"), (["--figure-format", "pdf"], "--figures DIR")],
)
def test_invalid_figure_option_exits_with_status_2(examples, flags, message):
    result = run_analyze(examples, *flags)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_repeated_chart_gets_unique_name_and_failure_writes_nothing(examples, tmp_path, monkeypatch):
    analysis = analyze(examples / "credit.csv")
    monkeypatch.setattr(
        "eigenlens.report.figures.render_figure_file", lambda figure, *_: figure.caption.encode()
    )
    paths = analysis.save_figures(tmp_path / "all", rotation="varimax")
    assert {"loadings.png", "loadings_rotation.png", "scree.png"} <= {path.name for path in paths}
    assert sorted(paths) == sorted((tmp_path / "all").glob("*.png"))
    monkeypatch.undo()
    monkeypatch.setattr(Plots, "loadings", lambda self, **options: self.scores(x=0, **options))
    with pytest.raises(InputError, match="got 0"):
        analysis.save_figures(tmp_path / "none", "svg")
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("Set2", "Set2"),
        ("red, #123456", ["red", "#123456"]),
        ("对照=grey，5=red", {"对照": "grey", "5": "red"}),
    ],
)
def test_palette_argument_round_trips(argument, expected):
    option = get_declared_options(FigureOptions)["palette"]
    assert (
        option.parse_arguments(argument)
        == option.parse_arguments(option.format_arguments(expected)[1])
        == expected
    )
