"""An output directory contains the results of one run, and the user's files in it are preserved."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from eigenlens import InputError, analyze, analyze_matrix
from tests.cli.runner import run_cli, run_cli_json
from tests.factories import make_frame, read_output_table

pytestmark = pytest.mark.usefixtures("scratch")
FIRST_RUN_ARGUMENTS = ("weights", "data.csv", "--all-higher", "-k", 2, "--rotate", "varimax")


@pytest.fixture(autouse=True)
def _stub_figure_rendering(monkeypatch):
    monkeypatch.setattr(
        "eigenlens.report.figures.render_figure_file", lambda figure, *_: figure.caption.encode()
    )


def read_directory(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in Path(directory).rglob("*")
        if path.is_file()
    }


def test_second_run_replaces_outputs_and_preserves_user_files():
    make_frame().iloc[:20, :4].to_csv("other.csv")
    run_cli(*FIRST_RUN_ARGUMENTS, "--out", "again", "--figures", "again")
    Path("again/mine.csv").write_text("mine")
    assert "removed from again" in run_cli("analyze", "other.csv", "--out", "again").stdout
    run_cli("analyze", "other.csv", "--out", "fresh")
    assert read_directory("again") == read_directory("fresh") | {"mine.csv": b"mine"}


def test_edited_output_is_preserved_by_later_runs():
    run_cli(*FIRST_RUN_ARGUMENTS, "--out", "out")
    Path("out/rotated_loadings.csv").write_text("edited")
    for _ in range(2):
        assert (
            "changed them: rotated_loadings.csv"
            in run_cli_json("analyze", "data.csv", "--out", "out")["notes"][-1]
        )
    assert Path("out/rotated_loadings.csv").read_text() == "edited"


@pytest.mark.parametrize(
    ("name", "reason"), [("scores", "was changed"), ("rotated_loadings", "is not a file that")]
)
def test_conflicting_user_file_aborts_run(name, reason):
    run_cli("analyze", "data.csv", "--out", "out")
    Path(f"out/{name}.csv").write_text("mine")
    before = read_directory(".")
    assert (
        f"{name}.csv {reason}"
        in run_cli(*FIRST_RUN_ARGUMENTS, "--out", "out", "--save", "model", status=2).stderr
    )
    assert read_directory(".") == before
    os.remove(f"out/{name}.csv")
    run_cli(*FIRST_RUN_ARGUMENTS, "--out", "out")


@pytest.mark.parametrize("manifest", ["", "[1]", '{"scores.csv": 1}', "outside"])
def test_corrupt_manifest_deletes_no_files(manifest):
    run_cli("analyze", "data.csv", "--out", "out")
    scores = Path("out/scores.csv").read_bytes()
    Path("kept.csv").write_bytes(scores)
    entry = json.loads(Path("out/.eigenlens.json").read_bytes())["scores.csv"]
    Path("out/.eigenlens.json").write_text(
        json.dumps({"../kept.csv": entry}) if manifest == "outside" else manifest
    )
    before = read_directory(".")
    run_cli("reconstruct", "data.csv", "--out", "out")
    after = read_directory(".")
    assert [name for name in before if after[name] != before[name]] == ["out/.eigenlens.json"]


def test_figure_directory_keeps_all_formats_of_one_analysis():
    first, second = analyze(make_frame(), 2), analyze(make_frame().iloc[:20], 2)
    first.save_figures("f", "png", rotation="varimax")
    paths = first.save_figures("f", "png") + first.save_figures("f", "pdf")
    assert sorted(Path("f").glob("[!.]*")) == sorted(paths)
    paths = second.save_figures("f", "svg")
    assert sorted(Path("f").glob("[!.]*")) == sorted(paths)
    paths[0].write_text("retouched")
    with pytest.raises(InputError, match="was changed"):
        second.save_figures("f", "svg")


def test_figures_preserve_tables_of_same_fit():
    run_cli("analyze", "data.csv", "--out", "out")
    run_cli("analyze", "data.csv", "--figures", "out")
    assert {"scores.csv", "scree.png"} < set(read_directory("out"))


@pytest.mark.parametrize("name", ["scores", "data"])
def test_input_named_like_output_is_preserved(name):
    os.rename("data.csv", f"{name}.csv")
    before = Path(f"{name}.csv").read_bytes()
    first, second = (run_cli_json("analyze", f"{name}.csv", "--lower", "v0", "--out", ".") for _ in range(2))
    assert first == second
    assert f"{name}_eigenlens.csv" in first["notes"][-1]
    assert Path(f"{name}.csv").read_bytes() == before
    assert len(read_output_table(f"{name}_eigenlens.csv")) == len(make_frame())


def test_previous_output_used_as_input_is_preserved():
    run_cli("reconstruct", "data.csv", "-k", "all", "--out", "out")
    run_cli("analyze", "out/reconstructed.csv", "--out", "out")
    assert [Path("out", name).exists() for name in ("reconstructed.csv", "error_by_sample.csv")] == [
        True,
        False,
    ]


@pytest.mark.parametrize("stream_flag", ["--stream", "--no-stream"])
@pytest.mark.parametrize("output_directory", ["parts", "parts/results"])
def test_outputs_in_partitioned_input_are_not_read(output_directory, stream_flag):
    os.mkdir("parts")
    make_frame().iloc[:20].to_csv("parts/1.csv")
    make_frame().iloc[20:].to_csv("parts/2.csv")
    first, second = (
        run_cli_json(
            "analyze", "parts", stream_flag, "--out", output_directory, "--figures", output_directory
        )
        for _ in range(2)
    )
    assert first == second
    pd.testing.assert_frame_equal(analyze("parts").variance, analyze(make_frame()).variance)
    assert (
        "all.csv is in the input directory"
        in run_cli("analyze", "parts", "--export", f"{output_directory}/all.csv", status=2).stderr
    )


def test_directory_of_only_outputs_is_readable():
    run_cli("analyze", "data.csv", "-k", 3, "--save", "model")
    for day in "ab":
        run_cli("project", "model", "data.csv", "--out", f"days/{day}")
    assert analyze("days", columns=["PC1", "PC2"]).n_samples == 2 * len(make_frame())


@pytest.mark.parametrize("name", ["other.csv", "Results.XLSX", "thesis.docx"])
def test_save_rejects_document_suffix(name):
    Path(name).write_text("mine")
    before = read_directory(".")
    assert "--report" in run_cli("analyze", "data.csv", "--save", name, status=2).stderr
    for model in (analyze(make_frame()), analyze(make_frame()).model):
        with pytest.raises(InputError, match=r"End its name in \.npz"):
            model.save(name)
    assert read_directory(".") == before


def test_export_rejects_path_inside_partitioned_input(monkeypatch):
    os.mkdir("parts")
    make_frame().to_csv("parts/1.csv")
    analysis = analyze("parts")
    monkeypatch.chdir("parts")
    with pytest.raises(InputError, match=r"all\.csv.*input directory"):
        analysis.export("all.csv")
    analysis.export("all.xlsx")
    analysis.export("../all.csv")
    assert analyze(".").n_samples == analysis.n_samples


def test_library_never_overwrites_inputs(monkeypatch):
    Path("system.csv").write_text("name,dimension\nv0,a\nv1,a\nv2,b\n")
    make_frame().corr().to_csv("matrix.html")
    with open("data.csv", "rb") as file:
        analyses = {"data.csv": analyze(file), "matrix.html": analyze_matrix("matrix.html")}
    analyses["system.csv"] = analyze("data.csv", indicators="system.csv", stream=True)
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    for name, analysis in analyses.items():
        with pytest.raises(InputError, match="is an input"):
            (analysis.report if name == "matrix.html" else analysis.save)(f"../{name}")


def test_redirected_standard_input_is_not_overwritten():
    before = read_directory(".")
    with open("data.csv", "rb") as file:
        command = [sys.executable, "-m", "eigenlens", "analyze", "-", "--export", "data.csv"]
        process = subprocess.run(command, stdin=file, capture_output=True, check=False)
    assert b"is an input" in process.stderr
    assert read_directory(".") == before
