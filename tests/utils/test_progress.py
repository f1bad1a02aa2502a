"""Progress reporting, cancellation, and memory checks before a fit."""

import re
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse

from eigenlens import PCA, InputError, analyze, fitting
from eigenlens.solvers.lanczos import BlockLanczos
from eigenlens.stats.quality.neighbors import find_nearest_neighbors
from eigenlens.utils import memory, progress
from eigenlens.utils.messages import create_message

X = np.random.default_rng(0).standard_normal((300, 200))


class RecordingTracker(progress.ProgressTracker):
    def __init__(self):
        super().__init__()
        self.final_fractions = {}

    def remove_task(self, task):
        self.final_fractions[task.label] = max(task.fraction or 0, self.final_fractions.get(task.label, 0))
        super().remove_task(task)


def test_tracker_receives_reading_fitting_and_resampling(tmp_path):
    np.savetxt(tmp_path / "t.csv", X[:, :5], delimiter=",")
    token = progress.ACTIVE_TRACKER.set(tracker := RecordingTracker())
    try:
        analyze(tmp_path / "t.csv", stream=True)
        PCA(2, svd_solver="krylov").fit(X / np.arange(1, 201) ** 0.3)
        analyze(X[:, :100], 2).bootstrap(1000)
    finally:
        progress.ACTIVE_TRACKER.reset(token)
    assert all(
        0 < tracker.final_fractions[label] <= 1
        for label in ("Reading", "Finding the components", "Resampling")
    )
    assert tracker.get_current_task() is None


def test_progress_is_drawn_only_on_terminal_after_delay(capsys, monkeypatch):
    def capture_progress():
        with progress.track_progress(create_message("Resampling")) as task:
            task.fraction = 0.5
            time.sleep(0.3)
        return capsys.readouterr().err

    monkeypatch.setattr(progress.TERMINAL_PROGRESS, "lang", "en")  # an earlier command may have set it
    monkeypatch.setattr(progress, "REDRAW_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(progress, "DISPLAY_DELAY_SECONDS", 0)
    assert capture_progress() == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(r"Resampling \[#+ +\] 50% \d+ s\r +\r\r$", capture_progress())
    monkeypatch.setattr(progress, "DISPLAY_DELAY_SECONDS", 60)
    assert capture_progress() == ""


@pytest.mark.parametrize("n_dimensions", [3, 14])
def test_cancel_event_stops_neighbor_search(n_dimensions):
    token = progress.CANCEL_EVENT.set(cancel_event := threading.Event())
    cancel_event.set()
    try:
        with pytest.raises(progress.Cancelled):
            find_nearest_neighbors(np.random.default_rng(0).normal(size=(2100, n_dimensions)), 3)
    finally:
        progress.CANCEL_EVENT.reset(token)


def test_cancel_event_stops_computation_at_next_checkpoint():
    token = progress.CANCEL_EVENT.set(cancel_event := threading.Event())
    try:
        with progress.track_progress(create_message("Resampling")) as task:
            task.fraction = 0.1
            cancel_event.set()
            with pytest.raises(progress.Cancelled):
                task.fraction = 0.2
        with pytest.raises(progress.Cancelled):
            analyze(X)
    finally:
        progress.CANCEL_EVENT.reset(token)


def test_stderr_without_isatty_is_supported(monkeypatch):
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=len, flush=tuple))
    assert PCA(2).fit(X).n_components_ == 2


def test_krylov_progress_increases_with_passes(monkeypatch):
    fractions, extend = [], BlockLanczos.extend_basis
    token = progress.ACTIVE_TRACKER.set(tracker := progress.ProgressTracker())
    monkeypatch.setattr(
        BlockLanczos,
        "extend_basis",
        lambda space: fractions.append(tracker.get_current_task().fraction) or extend(space),
    )
    try:
        PCA(50, svd_solver="krylov").fit(scipy.sparse.random_array((3000, 3000), density=0.004, rng=0))
    finally:
        progress.ACTIVE_TRACKER.reset(token)
    assert 0 < fractions[len(fractions) // 4] < 0.6 < fractions[-1] < 1


@pytest.mark.slow
@pytest.mark.parametrize("n_components", [None, 0.85])
def test_fit_over_memory_limit_suggests_n_components(n_components, monkeypatch):
    for module in (memory, fitting):
        monkeypatch.setattr(module, "get_available_memory", lambda: 10**8)
    matrix = scipy.sparse.random_array((9000, 9000), density=0.002, rng=0, format="csr")
    with pytest.raises(InputError, match="n_components") as error_info:
        PCA(n_components).fit(matrix)
    count = int(re.search(r"n_components=(\d+)", str(error_info.value))[1])
    assert PCA(count).fit(matrix).n_components_ == count


@pytest.mark.parametrize("version", [1, 2])
def test_available_memory_respects_cgroup_limit(version, tmp_path, monkeypatch):
    controller = "memory" if version == 1 else ""
    limit, used, prefix = memory.CGROUP_FILES[controller]
    (cgroup := tmp_path / controller / "job").joinpath("step").mkdir(parents=True)
    files = {limit: "9000\n", used: "5000\n", "memory.stat": f"anon 7\n{prefix}inactive_file 300\n"}
    for name, text in (files | {f"step/{limit}": "max\n", f"step/{used}": "1\n"}).items():
        (cgroup / name).write_text(text)
    (tmp_path / "own").write_text(f"3:cpu:/other\n0:{controller}:/job/step\n")
    monkeypatch.setattr(memory, "PROCESS_CGROUPS_FILE", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.get_available_memory() == 4300
