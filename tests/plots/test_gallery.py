"""Behaviour common to all charts."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from eigenlens import analyze, analyze_matrix
from eigenlens.plots import render_chart
from eigenlens.utils.errors import InputError
from tests.plots.chart_helpers import (
    CHARTS,
    SPECIAL_NAMES,
    find_overlapping_texts,
    get_texts,
    make_grouped_data,
    make_special_names_data,
)


@pytest.fixture(scope="module")
def special_names_plot():
    return analyze(make_special_names_data(), directions="higher", n_components=2).plot


@pytest.fixture(scope="module")
def arrests(examples):
    return analyze(examples / "usarrests.csv")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chart", CHARTS)
def test_special_names_render_literally_without_clipping_or_rcparams_changes(special_names_plot, chart):
    rc_params_before = dict(matplotlib.rcParams)
    ax = getattr(special_names_plot, chart)()
    texts = set(get_texts(ax))
    assert dict(matplotlib.rcParams) == rc_params_before
    if chart == "associations":
        assert "_$\\nope$ <i>" in texts
    elif chart not in ("scree", "outliers"):
        assert set(SPECIAL_NAMES) <= texts
    assert not find_overlapping_texts(ax)
    content_box, page = ax.figure.get_tightbbox(), ax.figure.bbox_inches
    assert (content_box.min >= page.min).all()
    assert (content_box.max <= page.max).all()


def test_legend_includes_groups_with_special_names(special_names_plot):
    legend = special_names_plot.scores().get_legend()
    assert [text.get_text() for text in legend.get_texts()] == sorted(SPECIAL_NAMES)


def test_labels_do_not_overlap_after_resize_and_zoom(arrests, tmp_path):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, 5))
    assert arrests.plot.biplot(ax=left, labels=True) is left
    assert not right.has_data()
    assert tuple(figure.get_size_inches()) == (12, 5)
    for size, limits in [((12, 5), (-4, 4)), ((6, 3), (-4, 4)), ((6, 3), (0, 2))]:
        figure.set_size_inches(size)
        left.set_xlim(limits)
        figure.savefig(tmp_path / "mine.png")
        assert not find_overlapping_texts(left)
        assert sum(text.get_visible() for text in left.texts) >= 8


def test_legend_fits_without_layout_engine():
    figure, ax = pyplot.subplots()
    analyze(make_grouped_data(groups=("a rather long group name", "b"))).plot.scores(ax=ax)
    figure.canvas.draw()
    assert ax.get_legend().get_window_extent().x1 <= figure.bbox.x1


@pytest.mark.parametrize(("suffix", "signature"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_saving_leaves_one_file_and_no_open_figure(arrests, tmp_path, suffix, signature):
    path = tmp_path / f"scree.{suffix}"
    arrests.plot.scree(path=path)
    assert path.read_bytes().startswith(signature)
    assert list(tmp_path.iterdir()) == [path]
    assert not pyplot.get_fignums()


def test_render_ignores_user_style(arrests):
    expected = render_chart(lambda ax: arrests.plot.scree(ax=ax), "svg")
    with pyplot.style.context("dark_background"):
        assert render_chart(lambda ax: arrests.plot.scree(ax=ax), "svg") == expected
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "chart.bmp"}, r"chart\.bmp"),
        ({"lang": "fr"}, "Unknown language"),
        ({"color": "Murdre"}, "Did you mean 'Murder'"),
        ({"labels": ["Texsa"]}, "Did you mean 'Texas'"),
        ({"x": 0}, "got 0"),
        ({"x": "PC2"}, "PC2"),
        ({"y": 9}, "PC9.* 4 components"),
    ],
)
def test_invalid_options_raise_and_close_figure(arrests, options, message):
    with pytest.raises(InputError, match=message):
        arrests.plot.scores(**options)
    assert not pyplot.get_fignums()


def test_matrix_input_supports_only_charts_without_rows():
    plot = analyze_matrix(np.corrcoef(make_grouped_data().iloc[:, :-1].T)).plot
    for chart in (plot.scree, plot.loadings, plot.correlation_circle, plot.weights):
        assert chart().has_data()
    for chart in (plot.scores, plot.biplot, plot.ranks, plot.outliers, plot.associations):
        with pytest.raises(InputError, match="covariance matrix"):
            chart()
