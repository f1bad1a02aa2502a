"""Labels identify their points unambiguously, and shortened names stay distinct."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection

from eigenlens import analyze
from eigenlens.plots.marks.placement import MAX_ADJACENT_DISTANCE, place_labels
from tests.plots.chart_helpers import get_points, get_texts, make_grouped_data


def compute_box_distances(box, xy):
    return np.linalg.norm(np.clip(xy, box[:2], box[2:]) - xy, axis=1)


def find_ambiguous_labels(ax):
    """Return the drawn labels that are nearer to another point than to their own and have no leader line."""
    ax.figure.canvas.draw()
    to_pixels = ax.transData.transform
    leaders = [
        to_pixels(line)
        for collection in ax.collections
        if type(collection) is LineCollection
        for line in collection.get_segments()
    ]
    labels = [text for text in ax.texts if text.get_visible() and text.xycoords == "data"]
    assert labels
    point_pixels, ambiguous = to_pixels(get_points(ax)), []
    for text in labels:
        anchor, box = to_pixels([text.xy]), text.get_window_extent().extents
        has_leader = any(
            np.allclose(start, anchor[0]) and compute_box_distances(box, end[None]) < 3
            for start, end in leaders
        )
        if (
            not has_leader
            and compute_box_distances(box, point_pixels).min() < compute_box_distances(box, anchor) - 1e-6
        ):
            ambiguous.append(text.get_text())
    return ambiguous


@pytest.mark.parametrize(
    ("size", "n"),
    [((7, 3), 8), ((7, 3), 12), ((3.35, 2.5), 8), ((3.35, 3.35), 30), ((7, 7), 60), ((4, 9), 24)],
)
@pytest.mark.parametrize("chart", ["scores", "biplot"])
def test_label_is_nearest_to_its_point_or_has_leader(size, n, chart):
    rng = np.random.default_rng(n)
    values = rng.normal(size=(n, 4)) * 0.15 + rng.normal(size=(3, 4))[np.arange(n) % 3]
    analysis = analyze(pd.DataFrame(values, [f"treated_rep{i}" for i in range(n)]).add_prefix("v"), 2)
    ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    assert not find_ambiguous_labels(getattr(analysis.plot, chart)(ax=ax, labels=True))
    if n == 8:
        assert set(analysis.scores.index) <= set(get_texts(ax))


@pytest.mark.parametrize("seed", range(60))
def test_label_without_leader_is_nearest_by_edge_and_centre(seed):
    rng = np.random.default_rng(seed)
    area, n = rng.uniform(120, 600, 2), int(rng.integers(2, 40))
    xy = (
        rng.uniform(0.2, 0.8, (4, 2))[rng.integers(0, 4, n)] * area + rng.normal(0, 3 + seed / 2, (n, 2))
    ).clip(0, area)
    anchors = xy[: rng.integers(1, n + 1)]
    sizes = np.column_stack([rng.uniform(10, 70, len(anchors)), np.full(len(anchors), 10)])
    boxes = place_labels(anchors, sizes, np.zeros_like(anchors), xy, area, xy)
    assert not np.isnan(boxes[0]).any()
    for index, box in enumerate(boxes):
        if compute_box_distances(box, xy)[index] <= MAX_ADJACENT_DISTANCE:
            assert compute_box_distances(box, xy).argmin() == index
            assert np.linalg.norm(xy - (box[:2] + box[2:]) / 2, axis=1).argmin() == index


@pytest.fixture(scope="module")
def departments():
    parts = ["Chemical", "Civil", "Mechanical"]
    frame = make_grouped_data(18, 3, [f"Department of {part} Engineering" for part in parts])
    frame.columns = [*(f"Spending by the faculty on {part} research, per head" for part in parts), "group"]
    frame.index = [f"The national institute number {100 + i} of technology" for i in range(18)]
    return analyze(frame, 2, directions="higher")


@pytest.mark.parametrize("chart", ["scores", "biplot", "correlation_circle", "loadings", "weights", "ranks"])
def test_shortened_names_stay_distinct(departments, chart):
    options = {"intervals": False} if chart in ("weights", "ranks") else {}
    ax = getattr(departments.plot, chart)(**options)
    legend = ax.get_legend().get_texts() if ax.get_legend() else []
    truncated = [
        text.get_text() for text in [*ax.texts, *ax.get_yticklabels(), *legend] if "…" in text.get_text()
    ]
    assert len(set(truncated)) == len(truncated) >= 3


def test_dense_chart_labels_only_extreme_points():
    values = np.random.default_rng(0).uniform(size=(700, 3)) * [5, 3, 1]
    cells = pd.DataFrame(values).rename("AAACATACAACC-{}".format)

    def get_cell_labels(ax):
        return [text for text in get_texts(ax) if text.startswith("AAAC")]

    assert get_cell_labels(analyze(cells, scale=False).plot.scores()) == []
    cells.iloc[7, 0] = 20
    assert get_cell_labels(analyze(cells, scale=False).plot.scores()) == ["AAACATACAACC-7"]
    cells.iloc[10:40, 2] += np.linspace(3, 4, 30) * (-1) ** np.arange(30)
    assert 3 <= len(get_cell_labels(analyze(cells, 2, scale=False).plot.outliers())) <= 6
