import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar

from eigenlens import InputError, analyze, load, results
from tests.factories import make_spectra
from tests.report.helpers import build_report, get_section_titles, make_correlated_frame

TIMES = pd.date_range("2026-03-01", periods=12, freq="D")


@pytest.fixture(scope="module")
def baseline():
    return analyze(make_correlated_frame(200, 6).assign(valve=1.0), 2)


def make_faulty_rows(n=12):
    """Return new rows, with x3 far too low in row 5."""
    rows = make_correlated_frame(n, 6, seed=1).assign(valve=1.0)
    rows.iloc[5, 3] -= 15
    return rows


def create_axes():
    return Figure().add_subplot()


def get_history_times(analysis, new):
    return results.build_monitoring_history(results.detect_outliers(analysis._fit_result, new, 0.01)).points[
        "when"
    ]


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"robust": True}, {"n_components": None}])
@pytest.mark.parametrize("is_new", [True, False])
def test_contributions_sum_to_statistics(options, is_new):
    analysis, new = (
        analyze(make_correlated_frame(80, 6), **{"n_components": 2} | options),
        make_faulty_rows() if is_new else None,
    )
    contributions = analysis.alarm_contributions(new, "s5")
    assert_allclose(
        contributions[["t2", "q"]].sum(),
        analysis.outliers(new).loc["s5", ["t2", "q"]].astype(float),
        atol=1e-12,
    )


def test_relief_equals_gain_from_correcting_one_variable(baseline):
    reading, contributions = make_faulty_rows().loc["s5"], baseline.alarm_contributions(make_faulty_rows())

    def compute_combined_index(name, change):
        statistics = baseline.outliers(reading + change * (reading.index == name)).iloc[0]
        return statistics["t2"] / statistics["t2_limit"] + statistics["q"] / statistics["q_limit"]

    for name in ("x3", "x0"):
        minimum = minimize_scalar(lambda change, name=name: compute_combined_index(name, change), (-1, 1)).fun
        assert contributions.at[name, "relief"] == pytest.approx(compute_combined_index(name, 0) - minimum)
    assert contributions.index[0] == baseline.outliers(reading)["blame"].iloc[0] == "x3"
    training_data = baseline.data
    assert_allclose(
        contributions["deviation"][training_data.columns],
        (reading[training_data.columns] - training_data.mean()) / training_data.std(),
    )


def test_loaded_model_plots_match_analysis(baseline, tmp_path):
    baseline.save(tmp_path / "model.npz")
    model, new = load(tmp_path / "model.npz"), make_faulty_rows().set_axis(TIMES)
    statistics = baseline.outliers(new)
    for predictor in (baseline, model):
        for panel, name in zip(
            predictor.plot.monitoring(new, ax=create_axes()).figure.axes, ("t2", "q"), strict=True
        ):
            values, limit = statistics[name], statistics[f"{name}_limit"].iloc[0]
            assert_allclose(panel.lines[0].get_xydata(), np.column_stack([date2num(TIMES), values]))
            assert_allclose(panel.lines[1].get_ydata(), limit)
            assert_allclose(panel.collections[0].get_offsets()[:, 1], values[values > limit])
        ax = predictor.plot.alarm_contributions(new, "2026-03-06", ax=create_axes())
        assert ax.get_yticklabels()[0].get_text() == "x3"
        total = (statistics["t2"] / statistics["t2_limit"] + statistics["q"] / statistics["q_limit"]).iloc[5]
        assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(total)
    with pytest.raises(InputError, match=r"new.*None"):
        model.plot.monitoring(ax=create_axes())
    with pytest.raises(InputError, match=r"sample.*2026-04-01"):
        model.alarm_contributions(new, "2026-04-01")


@pytest.mark.parametrize(
    "date_format", ["%Y-%m-%d", "%Y/%m/%d %H:%M", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y年%m月%d日"]
)
def test_date_labels_are_parsed(baseline, date_format):
    assert_array_equal(
        get_history_times(baseline, make_faulty_rows().set_axis(TIMES.strftime(date_format))), TIMES
    )


def test_history_is_sorted_by_time_or_numbered(baseline):
    assert_array_equal(
        get_history_times(baseline, make_faulty_rows().assign(stamp=TIMES[::-1].tz_localize("Asia/Tokyo"))),
        TIMES,
    )
    assert get_history_times(baseline, make_faulty_rows()).tolist() == list(range(1, 13))


def test_changed_constant_is_plotted(baseline):
    new = make_faulty_rows()
    new.loc["s8", "valve"] = 0
    assert baseline.plot.monitoring(new, ax=create_axes()).collections[1].get_offsets()[:, 0].tolist() == [9]
    notes = [text.get_text() for text in baseline.plot.alarm_contributions(new, "s8", ax=create_axes()).texts]
    assert any("valve" in note for note in notes)


def test_downsampled_history_keeps_peaks(baseline):
    new = make_faulty_rows(20_000).reset_index(drop=True)
    statistics = baseline.outliers(new)
    full_history, first, second = (
        results.build_monitoring_history(results.detect_outliers(baseline._fit_result, rows, 0.01))
        for rows in (new, new[:9000], new[9000:])
    )
    for history in (full_history, first.append_block(second)):
        assert len(history.points) <= 3000
        assert (history.n_rows, history.n_alarms) == (20_000, statistics["outlier"].sum())
        assert_allclose(history.points["q"], statistics["q"].iloc[history.points["when"] - 1])
        assert {statistics["q"].idxmax() + 1, statistics["t2"].idxmax() + 1} <= set(history.points["when"])


def test_report_has_monitoring_section_for_time_series():
    table = make_correlated_frame(150, 5)
    dated = table.set_axis(pd.date_range("2026-01-01", periods=150, freq="h"))
    drifting = table.reset_index(drop=True).rolling(5).mean().dropna()
    for rows, expected in [
        (table, False),
        (table.reset_index(drop=True), False),
        (dated, True),
        (drifting, True),
    ]:
        assert ("Monitoring" in get_section_titles(build_report(analyze(rows)))) == expected
    assert "Monitoring" in get_section_titles(build_report(analyze(table), outliers=True))


@pytest.mark.parametrize(("window", "expected"), [(3, False), (100, True)])
def test_spectra_are_time_series_only_if_strongly_autocorrelated(window, expected):
    rows = make_spectra(n=400).reset_index(drop=True).rolling(window).mean().dropna()
    assert ("Monitoring" in get_section_titles(build_report(analyze(rows)))) == expected
