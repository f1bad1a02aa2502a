import errno
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import PCA, __version__, analyze
from eigenlens.persistence import analysis_file
from tests.cli.runner import run_cli, run_cli_json
from tests.factories import make_counts, make_frame, make_incomplete_frame, read_output_table, write_parts

pytestmark = pytest.mark.usefixtures("scratch")


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, check=True)


def test_analyze_prints_summary(examples):
    stdout = run_cli("analyze", examples / "credit.csv").stdout
    assert all(part in stdout for part in ("3.4532", "93.53%", "能力", "PC1 ="))


def test_analyze_prints_json(examples):
    fields = run_cli_json("analyze", examples / "credit.csv", "--out", "tables")
    assert (fields["n_samples"], fields["n_components"], fields["variables"][0]) == (15, 2, "能力")
    assert_allclose(fields["eigenvalues"][:2], [3.45317841, 1.22308928])
    assert sum(fields["ratios"]) == pytest.approx(1)
    assert isinstance(fields["notes"], list)


def test_analyze_reads_standard_input():
    fields = json.loads(run_cli("analyze", "-", "--json", stdin=make_frame().to_csv()).stdout)
    assert_allclose(fields["eigenvalues"], analyze(make_frame()).variance["eigenvalue"])


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("-k 3 --no-scale --ddof 0", {"n_components": 3, "scale": False, "ddof": 0}),
        ("--components 60% --exclude v0,v1", {"n_components": 0.6, "exclude": ["v0", "v1"]}),
        ("-k all --columns v2 --columns v0", {"n_components": None, "columns": ["v2", "v0"]}),
        (
            "-k kaiser --supplementary v1 --row-weights v4",
            {"n_components": "kaiser", "supplementary": "v1", "row_weights": "v4"},
        ),
        (
            "--lower v0 --target v1=50 --between v2=45:55",
            {"directions": {"v0": "lower", "v1": 50, "v2": (45, 55)}},
        ),
        ("--variables-in-rows --top 9 --log", {"variables_in_rows": True, "top": 9, "log": True}),
        ("--robust -k 2", {"robust": True, "n_components": 2}),
    ],
)
def test_flags_match_library_options(flags, arguments):
    make_frame().abs().to_csv("data.csv")
    fields, expected = (
        run_cli_json("analyze", "data.csv", *flags.split()),
        analyze(make_frame().abs(), **arguments),
    )
    assert fields["variables"] == list(expected.variables)
    assert_allclose(pd.DataFrame(fields["loadings"]), expected.loadings)


def test_optional_results_appear_in_json_and_text():
    arguments = [
        "--rotate",
        "promax",
        "--retention",
        "--bootstrap",
        20,
        "--alpha",
        0.1,
        "--neighbors",
        "--along",
        "v4",
    ]
    arguments = ["analyze", "data.csv", "--supplementary", "v4", "-k", 2, *arguments]
    assert {
        "rotation",
        "retention",
        "bootstrap",
        "outliers",
        "neighbors",
        "trajectory",
        "associations",
    } < set(run_cli_json(*arguments))
    assert all(title in run_cli(*arguments).stdout for title in ("Rotation", "Outliers", "Trajectory"))


def test_counts_with_sample_sheet():
    make_counts().to_csv("counts.csv")
    pd.DataFrame({"treated": ["yes"] * 4 + ["no"] * 4}, make_counts().columns).to_csv("sheet.csv")
    for option in ("--counts", "--logcpm"):
        assert (
            run_cli_json("analyze", "counts.csv", option, "--annotations", "sheet.csv")["associations"]["r2"][
                0
            ]
            > 0.9
        )


def test_correlation_matrix_input():
    make_frame().corr().to_csv("matrix.csv")
    fields = run_cli_json(
        "weights", "matrix.csv", "--matrix", "--n-samples", 40, "--compare", "--out", "tables"
    )
    assert_allclose(fields["weights"]["weight"], analyze(make_frame()).weights()["weight"])
    assert "Bartlett" in run_cli("analyze", "matrix.csv", "--matrix", "--n-samples", 40).stdout


def test_weights_match_reference_values(examples):
    fields = run_cli_json(
        "weights", examples / "credit.csv", "--method", "signed", "--ranking", "components", "--compare"
    )
    assert_allclose(
        fields["weights"]["weight"], [0.155355, 0.198588, 0.252948, 0.188126, 0.204983], atol=1e-6
    )
    assert fields["ranking"]["rank"] == [6, 10, 15, 2, 14, 12, 11, 13, 7, 1, 9, 3, 5, 8, 4]
    assert "0.2129" in run_cli("weights", examples / "credit.csv", "--compare", "--bootstrap", 20).stdout


def test_weights_asks_about_ambiguous_direction(examples):
    read_output_table(examples / "credit.csv").assign(
        cost=lambda frame: -frame["能力"] - frame["品格"] ** 2
    ).to_csv("opposed.csv")
    assert "cost" in run_cli("weights", "opposed.csv", status=2).stderr
    run_cli("weights", "opposed.csv", "--all-higher")
    run_cli("weights", "opposed.csv", "--lower", "cost")


@pytest.mark.parametrize("format_flags", [[], ["--markdown"], ["--json"]])
def test_explain_prints_intermediate_values(examples, format_flags):
    arguments = [examples / "tiny_variables_in_rows.csv", "--variables-in-rows", "--no-scale", "--ddof", 0]
    stdout = run_cli("explain", *arguments, *format_flags).stdout
    assert all(number in stdout for number in ("1.6667", "1.4536", "0.1019", "0.6464", "0.7630", "93.45"))


def test_project_outputs_scores_outliers_and_composite_scores():
    run_cli("weights", "data.csv", "-k", 2, "--lower", "v0", "--method", "oecd", "--save", "model")
    new_rows = make_frame().iloc[:6, ::-1].copy()
    new_rows.iloc[2, 0] += 500
    new_rows.to_csv("new.csv")
    assert "1 row is an outlier" in run_cli("project", "model", "new.csv", "--out", "new").stdout
    analysis, scores = (
        analyze(make_frame(), 2, directions={"v0": "lower"}),
        read_output_table("new/scores.csv"),
    )
    assert_allclose(scores[["PC1", "PC2"]], analysis.project(new_rows))
    assert_allclose(scores[["score", "rank"]], analysis.ranking(weights="oecd", new=new_rows))
    assert run_cli_json("project", "model", "new.csv")["scores"]["outlier"] == [
        False,
        False,
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize("has_labels", [True, False])
def test_project_accepts_estimator_model_file(has_labels):
    rows = make_frame() if has_labels else make_frame().to_numpy()
    (pca := PCA(2, whiten=True).fit(rows)).save("model.npz")
    assert_allclose(
        run_cli_json("project", "model.npz", "data.csv")["scores"]["PC2"], pca.transform(rows)[:, 1]
    )


def test_project_accepts_single_row_with_numeric_header():
    spectra = make_frame().set_axis([400, 410, 420, 430, 440], axis=1)
    spectra.to_csv("spectra.csv", index=False)
    spectra.iloc[[3]].to_csv("one.csv", index=False)
    run_cli("analyze", "spectra.csv", "--header", "--save", "model")
    expected = analyze(spectra).scores["PC1"].iloc[[3]]
    assert_allclose(run_cli_json("project", "model", "one.csv")["scores"]["PC1"], expected)
    assert run_cli_json("project", "model", "one.csv", "--stream")["n_samples"] == 1


def test_project_accepts_numeric_gene_ids():
    genes = make_counts().set_axis(range(7000, 7400)).rename_axis("entrez")
    genes.to_csv("genes.csv")
    genes.iloc[::-1, :2].to_csv("two.csv")
    run_cli("analyze", "genes.csv", "--counts", "--index", "first", "--save", "model")
    expected = analyze(genes, counts=True).scores["PC1"][:2]
    assert_allclose(run_cli_json("project", "model", "two.csv")["scores"]["PC1"], expected)


def test_reconstruct_reports_errors():
    fields = run_cli_json("reconstruct", "data.csv", "-k", 2, "--lower", "v0", "--out", "rebuilt")
    errors = read_output_table("rebuilt/reconstructed.csv") - make_frame()
    assert fields["rmse"] == pytest.approx(np.sqrt((errors**2).mean(axis=None)))
    assert_allclose(
        read_output_table("rebuilt/error_by_sample.csv")["rmse"], np.sqrt((errors**2).mean(axis=1))
    )
    assert "Storage ratio" in run_cli("reconstruct", "data.csv").stdout


@pytest.mark.slow
def test_streamed_output_matches_in_memory_output(tmp_path):
    write_parts(tmp_path / "parts", make_incomplete_frame())
    for stream_flag in ("--stream", "--no-stream"):
        common_arguments = ["parts", stream_flag, "--missing", "drop"]
        run_cli(
            "analyze",
            *common_arguments,
            "-k",
            2,
            "--all-higher",
            "--out",
            f"a{stream_flag}",
            "--save",
            f"m{stream_flag}",
        )
        run_cli("reconstruct", *common_arguments, "-k", 2, "--out", f"r{stream_flag}")
        assert (
            run_cli_json("project", "m--stream", *common_arguments, "--out", f"p{stream_flag}")["n_samples"]
            == 197
        )
    for name in ("a{}/scores.csv", "r{}/reconstructed.csv", "r{}/error_by_variable.csv", "p{}/scores.csv"):
        streamed, in_memory = (
            read_output_table(name.format("--stream")),
            read_output_table(name.format("--no-stream")),
        )
        pd.testing.assert_frame_equal(
            streamed, in_memory.drop(columns="rank", errors="ignore"), check_names=False
        )
    assert run_cli_json("project", "m--stream", "parts", "--stream", "--missing", "drop")["n_samples"] == 197


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze absent.csv", "absent.csv"),
        ("analyze data.csv -k 9", "at most 5"),
        ("analyze data.csv -k kaizer", "'kaiser'"),
        ("analyze data.csv --exclude v11", "'v1'"),
        ("analyze absent.csv --rotate varimx", "'varimax'"),
        ("analyze absent.csv --report report.pdf", ".docx"),
        ("analyze absent.csv --alpha 5", "between 0 and 1"),
        ("analyze data.csv --save data.csv", "is an input"),
        ("analyze data.csv --out data.csv", "--out"),
        ("analyze data.csv --save data.csv/model", "data.csv"),
        ("analyze data.csv --save a.html --report a.html", "Two outputs"),
        ("analyze data.csv --lang fr", "zh-TW"),
        ("analyze data.csv --matrix --row-weights v1", "--row-weights"),
        ("analyze data.csv --n-samples 9", "--matrix"),
        ("weights absent.csv --method ocde", "'oecd'"),
        ("weights data.csv --target v1", "pH=7"),
        ("weights data.csv --between v1=3", "18:24"),
        ("weights data.csv --lower v1 --target v1=3", "two directions"),
        ("project data.csv data.csv", "not an eigenlens model"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_nothing(arguments, message):
    result = run_cli(*arguments.split(), "--json", status=2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert os.listdir() == ["data.csv"]


@pytest.mark.parametrize(
    ("failure", "status"),
    [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left"), 2), (MemoryError(), 2)],
)
def test_late_failure_preserves_previous_output(tmp_path, monkeypatch, failure, status):
    def raise_failure(*_, **__):
        raise failure

    def read_files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    arguments = ["analyze", "data.csv", "--out", "tables", "--save", "model"]
    run_cli(*arguments)
    before = read_files()
    monkeypatch.setattr(analysis_file, "save_analysis", raise_failure)
    assert run_cli(*arguments, "--no-scale", status=status).stdout == ""
    assert read_files() == before


@pytest.mark.slow
def test_report_flag_is_repeatable(tmp_path):
    make_frame().corr().to_csv("matrix.csv")
    stdout = run_cli(
        "weights", "matrix.csv", "--matrix", "--report", "new/a.html", "--report", "b.xlsx"
    ).stdout
    assert "b.xlsx" in stdout
    assert "Indicator weights" in (tmp_path / "new/a.html").read_text("utf-8")
    assert zipfile.is_zipfile("b.xlsx")


def test_errors_are_translated(monkeypatch):
    monkeypatch.setattr(
        "eigenlens.utils.messages.load_catalogue", lambda lang: {"Error: {problem}": lang + "：{problem}"}
    )
    assert run_cli("analyze", "absent.csv", "--lang", "zh_HK", status=2).stderr.startswith("zh-TW：")
    assert run_cli("analyze", "absent.csv", status=2, env={"LC_ALL": "zh_CN.UTF-8"}).stderr.startswith("zh：")


@pytest.mark.parametrize("encoding", ["ascii", "gbk"])
@pytest.mark.slow
def test_output_to_non_utf8_pipe(examples, encoding):
    arguments = ["-m", "eigenlens", "analyze", examples / "credit.csv"]
    if encoding == "gbk":
        assert "能力" in run_python(*arguments, PYTHONIOENCODING=encoding).stdout.decode(encoding)
    else:
        assert b"3.4532" in run_python(*arguments, PYTHONIOENCODING=encoding).stdout
        assert (
            json.loads(run_python(*arguments, "--json", PYTHONIOENCODING=encoding).stdout)["variables"][0]
            == "能力"
        )


@pytest.mark.parametrize(
    ("arguments", "heavy_modules"),
    [
        (["--help"], {"numpy", "pandas"}),
        (["analyze", "data.csv"], {"scipy", "matplotlib", "jinja2", "sklearn"}),
    ],
)
def test_heavy_libraries_are_not_loaded(arguments, heavy_modules):
    log = run_python("-X", "importtime", "-m", "eigenlens", *arguments).stderr.decode()
    loaded_modules = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in loaded_modules
    assert not loaded_modules & heavy_modules


def test_version_flag_prints_version():
    assert run_cli("--version").stdout == f"eigenlens {__version__}\n"
