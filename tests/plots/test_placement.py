from itertools import combinations

import numpy as np
import pytest

from eigenlens.plots.marks.placement import place_labels

AREA = np.array([400.0, 300.0])


def place_point_labels(anchors, sizes, obstacles=None):
    return place_labels(
        anchors, sizes, np.zeros_like(anchors), anchors if obstacles is None else obstacles, AREA
    )


@pytest.mark.parametrize("seed", range(5))
def test_boxes_keep_size_stay_in_bounds_and_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    anchors = rng.normal(AREA / 2, 15 + 20 * seed, (60, 2)).clip(0, AREA)
    sizes = np.column_stack([rng.uniform(10, 80, 60), np.full(60, 10)])
    boxes = place_point_labels(anchors, sizes)
    placed = ~np.isnan(boxes[:, 0])
    assert placed[:15].all()
    boxes = boxes[placed]
    np.testing.assert_allclose(boxes[:, 2:] - boxes[:, :2], sizes[placed])
    assert (boxes[:, :2] >= 0).all()
    assert (boxes[:, 2:] <= AREA).all()
    for a, b in combinations(boxes, 2):
        assert (a[2:] <= b[:2]).any() or (b[2:] <= a[:2]).any()


def test_label_avoids_obstacles_on_preferred_side():
    anchor, size = np.array([[200.0, 150.0]]), np.array([[40.0, 10.0]])
    above = np.mgrid[150:250, 152:200].reshape(2, -1).T.astype(float)
    assert place_point_labels(anchor, size)[0, 1] > 150
    assert place_point_labels(anchor, size, above)[0, 3] < 153


def test_out_of_view_and_oversized_labels_are_not_placed():
    boxes = place_point_labels(np.array([[-5.0, 10], [50, 50]]), np.array([[10.0, 10], [500, 10]]))
    assert np.isnan(boxes).all()


def test_clustered_arrow_labels_form_column():
    tips = np.column_stack([np.full(6, 250.0), 150 + np.arange(6)])
    boxes = place_labels(tips, np.tile([80.0, 11], (6, 1)), np.tile([1.0, 0], (6, 1)), tips, AREA)
    assert boxes[0, 0] > 250
    assert (boxes[:, 0] == boxes[0, 0]).all()
