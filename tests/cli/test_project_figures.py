"""`project --figures`, and `reconstruct` for images."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens import analyze
from tests.cli.runner import run_cli
from tests.factories import make_image_stack


@pytest.fixture(autouse=True)
def _saved_pump_model(tmp_path, monkeypatch, examples):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C")
    analyze(examples / "pump_normal.csv").save("pump.npz")


def list_file_stems(directory):
    return sorted(path.stem for path in Path(directory).glob("[!.]*"))


def test_project_writes_monitoring_and_contribution_figures(examples):
    arguments = "project", "pump.npz", examples / "pump_new.csv", "--figure-format", "svg", "--figures"
    run_cli(*arguments, "whole")
    run_cli(*arguments, "chosen", "--stream", "--sample", "2026-03-04 02:00")
    assert list_file_stems("whole") == ["alarm_contributions", "monitoring"]
    assert "6 of 48 flagged" in Path("whole/monitoring.svg").read_text("utf-8")
    assert Path("whole/monitoring.svg").read_bytes() == Path("chosen/monitoring.svg").read_bytes()
    assert "2026-03-04 07:50" in Path("whole/alarm_contributions.svg").read_text("utf-8")
    assert "2026-03-04 02:00" in Path("chosen/alarm_contributions.svg").read_text("utf-8")


def test_unknown_sample_writes_no_files(examples):
    arguments = "project", "pump.npz", examples / "pump_new.csv", "--sample", "noon"
    assert "Unknown sample 'noon'" in run_cli(*arguments, "--figures", "out", "--out", "out", status=2).output
    assert not list(Path().glob("out/*"))
    assert "--sample requires --figures DIR" in run_cli(*arguments, status=2).output


def test_reconstruct_writes_image_stack():
    np.save("stack.npy", images := make_image_stack((9, 7, 3)))
    run_cli("reconstruct", "stack.npy", "-k", 3, "--out", "out", "--save", "model.npz")
    assert_allclose(np.load("out/reconstructed.npy"), analyze(images, 3).reconstruct())
    run_cli("project", "model.npz", "stack.npy", "--figures", "new")
    assert list_file_stems("new") == ["monitoring", "rebuilt_images"]
