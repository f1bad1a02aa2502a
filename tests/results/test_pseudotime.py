import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from eigenlens import analyze
from eigenlens.stats.trajectory.paths import compute_curve_p_value, fit_principal_curve
from eigenlens.utils.errors import InputError
from tests.results.simulated_experiments import make_time_course


def make_arc(turns, n_samples=200, seed=0):
    rng = np.random.default_rng(seed)
    time = rng.random(n_samples)
    points = np.column_stack([np.cos(2 * np.pi * turns * time), np.sin(2 * np.pi * turns * time)])
    return pd.DataFrame(points + 0.1 * rng.normal(size=(n_samples, 2)), columns=["x", "y"]).assign(time=time)


def fit_trajectory(data, direction="time"):
    return analyze(data, supplementary=["time"]).trajectory(direction, n_simulations=39)


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"scale": False, "n_components": 2}])
def test_embryo_cells_are_ordered_by_stage(reference, options):
    cells = reference.read_frame("guo_embryo").query("num_cells <= 16")
    trajectory = analyze(cells, supplementary=["num_cells"], **options).trajectory("num_cells")
    assert spearmanr(trajectory.pseudotime, cells["num_cells"]).statistic > 0.9
    assert not trajectory.closed


def test_noisy_circle_is_closed_and_ordered():
    data = make_arc(1)
    trajectory = fit_trajectory(data)
    assert trajectory.closed
    assert trajectory.p_value < 0.05
    assert np.cos(2 * np.pi * (trajectory.pseudotime - data["time"])).mean() > 0.97
    assert_allclose(trajectory.curve.iloc[0], trajectory.curve.iloc[-1], atol=1e-9)


@pytest.mark.parametrize("turns", [0.3, 0.5, 0.75])
def test_arc_is_open_and_oriented_by_annotation(turns):
    data = make_arc(turns)
    trajectory = fit_trajectory(data)
    assert not trajectory.closed
    assert trajectory.explained > 0.9
    assert spearmanr(trajectory.pseudotime, data["time"]).statistic > 0.97
    assert_allclose(
        fit_trajectory(data.assign(time=-data["time"])).pseudotime, 1 - trajectory.pseudotime, atol=1e-9
    )


def test_group_level_sets_origin():
    data = make_arc(0.5).assign(stage=lambda frame: np.where(frame["time"] > 0.8, "late", "early"))
    assert spearmanr(fit_trajectory(data, ("stage", "late")).pseudotime, data["time"]).statistic < -0.97
    with pytest.raises(InputError, match=r"'stages'.*'stage'"):
        fit_trajectory(data, "stages")


def test_text_stages_are_ordered_numerically():
    data = make_arc(0.5).assign(
        stage=lambda frame: (14 - 12 * frame["time"]).round(-1).map("day {:.0f}".format)
    )
    trajectory = fit_trajectory(data, "stage")
    assert spearmanr(trajectory.pseudotime, data["time"]).statistic < -0.97
    assert "day 0, day 10" in trajectory.notes[0]


def test_pseudotime_is_invariant_to_row_order():
    data = make_arc(0.6, n_samples=400)
    forward, backward = fit_trajectory(data, None), fit_trajectory(data[::-1], None)
    assert_allclose(backward.pseudotime.to_numpy()[::-1], forward.pseudotime, atol=1e-4)


@pytest.mark.slow
def test_p_value_is_uniform_for_gaussian_data():
    rng = np.random.default_rng(0)
    p_values = np.array(
        [compute_curve_p_value(rng.normal(size=(30, 2)) * [5, 1], None, 19, seed) for seed in range(100)]
    )
    assert np.mean(p_values <= 0.05) <= 0.11
    assert 0.42 < p_values.mean() < 0.62


def test_nonsignificant_curve_falls_back_to_pc1():
    analysis = analyze(np.random.default_rng(0).normal(size=(100, 3)) * [9, 2, 1], scale=False)
    trajectory = analysis.trajectory()
    assert "No path stands out" in trajectory.notes[0]
    assert np.corrcoef(trajectory.pseudotime, analysis.scores["PC1"])[0, 1] == pytest.approx(1)


def test_too_few_samples_raise():
    with pytest.raises(InputError, match=r"\b10\b"):
        fit_trajectory(make_arc(1, n_samples=6))


def make_spiral(turns, growth, n_samples=300, noise=0.12, seed=0):
    rng = np.random.default_rng(seed)
    time = rng.random(n_samples)
    points = (1 + growth * (time - 0.5)) * np.exp(2j * np.pi * turns * time)
    values = np.column_stack([points.real, points.imag]) + noise * rng.normal(size=(n_samples, 2))
    return pd.DataFrame(values, columns=["x", "y"]).assign(time=time)


@pytest.mark.parametrize("closed", [False, None])
@pytest.mark.parametrize("persistent_effect", [0, 0.3])
def test_transient_response_is_ordered_by_time(closed, persistent_effect):
    data, sheet = make_time_course(persistent_effect=persistent_effect)
    trajectory = analyze(data, scale=False, annotations=sheet).trajectory(
        "minute", closed=closed, n_simulations=39
    )
    assert not trajectory.closed
    assert trajectory.pseudotime.groupby(sheet["minute"]).median().is_monotonic_increasing
    assert trajectory.pseudotime[:6].max() < trajectory.pseudotime[6:].min()
    assert trajectory.explained > 0.9
    assert not any("cannot" in note for note in trajectory.notes)


def test_response_that_retraces_its_path_is_open():
    rng, time = np.random.default_rng(0), np.repeat(np.arange(9) * 10.0, 4)
    values = np.outer(np.sin(np.pi * time / 80), [3, 1]) + rng.normal(0, 0.15, (36, 2))
    data = pd.DataFrame(values, columns=["x", "y"]).assign(time=np.where(np.arange(36) == 5, np.nan, time))
    trajectory = fit_trajectory(data)
    assert not trajectory.closed
    assert spearmanr(trajectory.pseudotime, data["time"], nan_policy="omit").statistic > 0.95
    assert "fitted along 'time'" in trajectory.notes[0]
    assert trajectory.pseudotime.between(0, 1).all()


def test_unrelated_time_column_adds_note():
    data = make_arc(0.5).assign(time=np.random.default_rng(1).permutation(200) % 5 * 10)
    assert "cannot put the samples in the order of 'time'" in fit_trajectory(data).notes[-1]


@pytest.mark.parametrize("direction", [None, "time"])
@pytest.mark.parametrize(("turns", "growth"), [(0.85, 0), (1, 1), (1.5, 1.1), (2, 1.3)])
def test_horseshoes_and_noisy_spirals_are_open(turns, growth, direction):
    assert not fit_trajectory(make_spiral(turns, growth), direction).closed


def test_three_clusters_with_intermediate_samples_are_open():
    rng = np.random.default_rng(0)
    corners = np.array([[0, 1.2], [-1, -0.5], [1, -0.5]])
    side, mixing_weight = rng.integers(0, 3, 270), rng.beta(0.25, 0.25, (270, 1))
    values = (
        corners[side] * mixing_weight
        + corners[side - 1] * (1 - mixing_weight)
        + rng.normal(0, 0.17, (270, 2))
    )
    assert not analyze(values).trajectory(n_simulations=19).closed


@pytest.mark.parametrize("direction", [None, "time"])
@pytest.mark.parametrize("n_cycles", [1, 2.4])
def test_cycle_is_closed_for_any_cycle_count(n_cycles, direction):
    data = make_spiral(n_cycles, 0, noise=0.2)
    trajectory = fit_trajectory(data, direction)
    assert trajectory.closed
    phase_coherence = [
        np.exp(2j * np.pi * (trajectory.pseudotime - sign * n_cycles * data["time"])).mean()
        for sign in (1, -1)
    ]
    assert np.abs(phase_coherence).max() > 0.95


@pytest.mark.parametrize("scale", [True, False])
def test_yeast_cell_cycle_is_closed_with_115_minute_period(reference, scale):
    analysis = analyze(reference.get_path("spellman_cdc15"), supplementary=["minutes"], scale=scale)
    trajectory = analysis.trajectory("minutes", n_simulations=39)
    assert trajectory.closed
    assert (
        abs(np.exp(2j * np.pi * (trajectory.pseudotime - analysis.annotations["minutes"] / 115)).mean()) > 0.8
    )


def test_embryo_trajectory_is_open(reference):
    analysis = analyze(reference.read_frame("guo_embryo"), supplementary=["num_cells"], scale=False)
    assert not analysis.trajectory(n_simulations=19).closed


@pytest.mark.slow
def test_small_samples_of_nearly_closed_curve_are_rarely_closed():
    shapes = [(0.85, 0), (1, 1), (1.25, 0.9)]
    datasets = [
        make_spiral(*shape, n_samples=30, seed=seed)[["x", "y"]].to_numpy()
        for shape in shapes
        for seed in range(25)
    ]
    assert np.mean([fit_principal_curve(points, None, 0).closed for points in datasets]) < 0.12


@pytest.mark.parametrize("n_samples", [16, 30, 45, 60])
def test_evenly_spaced_samples_of_circle_are_closed(n_samples):
    angles = np.linspace(0, 2 * np.pi, n_samples, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    datasets = circle + np.random.default_rng(0).normal(0, 0.07, (20, n_samples, 2))
    assert sum(fit_principal_curve(points, None, 0).closed for points in datasets) >= 18


def test_nearly_closed_curve_is_open_with_note():
    trajectory = fit_trajectory(make_spiral(0.87, 0, n_samples=50, noise=0.08), None)
    assert not trajectory.closed
    assert "do not show that they join" in trajectory.notes[0]
    assert fit_trajectory(make_spiral(0.5, 0, n_samples=60, noise=0.05), None).notes == []
    assert fit_trajectory(make_spiral(1, 0, n_samples=40)).notes == []
