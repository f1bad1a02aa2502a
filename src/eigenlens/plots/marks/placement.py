"""Greedy label placement. Labels never overlap each other, and avoid other marks where possible.

Coordinates and lengths are in points from the lower left of the plotting area. A box is (x0, y0, x1, y1).
"""

from collections.abc import Collection

import numpy as np

CELL_SIZE = 1.5
# Labels that cover more of the plotting area than this are unreadable.
MAX_AREA_FRACTION = 0.3
CANDIDATE_DISTANCES = np.array([4.0, 9.0, 16.0, 26.0, 38.0, 54.0, 74.0])
# An adjacent label has no leader line, so every other point must be further away by the clearance.
MAX_ADJACENT_DISTANCE, CLEARANCE = 5.0, 3.0
CANDIDATE_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
# Costs are in points of distance between a label and its anchor.
COVERED_CELL_COST = 5.0
MAX_COVERING_COST = 45.0
COVERED_ANCHOR_COST = 40.0
CROSSED_LEADER_COST = 40.0
DIRECTION_COST = 5.0
MAX_OPTIONAL_COST = 42.0
PASSED_POINT_COST, TOUCHED_POINT_COST, LEADER_COST = 20.0, 8.0, 6.0

# The labels of arrows whose tips are within this radius are stacked in a column beside them.
CLUSTER_RADIUS, OUT_OF_COLUMN_COST = 16.0, 45.0

_RING_OFFSETS = (
    CANDIDATE_DISTANCES[:, None, None] * np.column_stack([np.cos(CANDIDATE_ANGLES), np.sin(CANDIDATE_ANGLES)])
).reshape(-1, 2)
_COLUMN_OFFSETS = np.array([(x, y) for x in (14, 24, 36) for y in range(-72, 73, 2)], dtype=float)
_LEADER_FRACTIONS = np.linspace(0.15, 0.9, 10)[:, None, None]


def place_labels(
    anchors: np.ndarray,
    sizes: np.ndarray,
    directions: np.ndarray,
    obstacles: np.ndarray,
    area_size: np.ndarray,
    points: np.ndarray | None = None,
    optional: Collection[int] = (),
) -> np.ndarray:
    """Choose the lowest-cost box for each label, in order.

    Parameters
    ----------
    anchors, sizes : ndarray of shape (n, 2)
        The point that each label names, and the label's width and height.
    directions : ndarray of shape (n, 2)
        The unit vector of the arrow that a label names, or zeros for a point.
    obstacles : ndarray of shape (m, 2)
        Points that labels should not cover.
    area_size : ndarray of shape (2,)
        The width and height of the plotting area.
    points : ndarray of shape (k, 2), optional
        Points other than `anchors` to which a reader might attribute a label.
    optional : collection of int
        The indices of the labels to omit if their cost reaches `MAX_OPTIONAL_COST`.

    Returns
    -------
    ndarray of shape (n, 4)
        The boxes, with NaN for labels that were not placed.
    """
    occupancy = _OccupancyGrid(obstacles, area_size)
    all_points = anchors if points is None else np.vstack([anchors, points])
    boxes = np.full((len(anchors), 4), np.nan)
    leader_points = np.empty((0, 2))
    leader_lines = np.empty((0, 2, 2))
    tips = anchors[directions.any(axis=1)]
    in_view = np.flatnonzero(((anchors >= 0) & (anchors <= area_size)).all(axis=1))
    for index in in_view[sizes[in_view].prod(axis=1).cumsum() <= MAX_AREA_FRACTION * area_size.prod()]:
        is_clustered = (np.linalg.norm(tips - anchors[index], axis=1) < CLUSTER_RADIUS).sum() > 2
        candidates, cost = _generate_candidates(
            anchors[index],
            sizes[index],
            directions[index],
            in_column=is_clustered and directions[index].any(),
        )
        ends = clip_to_boxes(candidates, anchors[index])
        paths = anchors[index] + _LEADER_FRACTIONS * (ends - anchors[index])
        cost += _compute_ambiguity_costs(candidates, anchors[index], all_points)
        cost += CROSSED_LEADER_COST * _find_crossings(anchors[index], ends, leader_lines)
        cost += np.minimum(COVERED_CELL_COST * occupancy.count_occupied(candidates), MAX_COVERING_COST)
        cost += CROSSED_LEADER_COST * _find_contained(boxes[:index], paths).any(axis=(0, 2))
        cost += CROSSED_LEADER_COST * _find_contained(candidates, leader_points).any(axis=0)
        cost += COVERED_ANCHOR_COST * _find_contained(candidates, anchors).any(axis=0)
        outside = (candidates[:, :2] < 0).any(axis=1) | (candidates[:, 2:] > area_size).any(axis=1)
        cost[outside | _find_overlaps(candidates, boxes[:index])] = np.inf
        best_index = int(cost.argmin())
        if cost[best_index] < (MAX_OPTIONAL_COST if index in optional else np.inf):
            boxes[index] = candidates[best_index]
            leader_points = np.vstack([leader_points, paths[:, best_index]])
            leader_lines = np.vstack([leader_lines, [[anchors[index], ends[best_index]]]])
    return boxes


def _compute_ambiguity_costs(candidates: np.ndarray, anchor: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the cost, shape (n_candidates,), of each box being misread as the label of another point."""
    distances = np.linalg.norm(points - anchor, axis=1)
    search_radius = np.linalg.norm(candidates[0, 2:] - candidates[0, :2]) + 2 * (
        MAX_ADJACENT_DISTANCE + CLEARANCE
    )
    neighbors = points[(distances > 1e-6) & (distances < search_radius)]  # Ignore coincident points.
    ends, centres = clip_to_boxes(candidates, anchor), (candidates[:, :2] + candidates[:, 2:]) / 2
    anchor_distances = np.linalg.norm(ends - anchor, axis=1)
    is_adjacent = anchor_distances <= MAX_ADJACENT_DISTANCE
    cost = np.where(is_adjacent, 0, LEADER_COST)
    # The anchor must be the nearest point to both the edge and the centre of an adjacent label.
    to_edge = _compute_box_distances(candidates[is_adjacent], neighbors).min(axis=0, initial=np.inf)
    to_middle = np.linalg.norm(neighbors[:, None] - centres[is_adjacent], axis=2).min(axis=0, initial=np.inf)
    anchor_to_middle = np.linalg.norm(centres[is_adjacent] - anchor, axis=1)
    cost[is_adjacent] += np.where(
        (to_edge > anchor_distances[is_adjacent] + CLEARANCE) & (to_middle > anchor_to_middle + 1), 0, np.inf
    )
    # A label with a leader is unambiguous, but is clearer if the box and the leader avoid other points.
    order = np.argsort(distances)
    nearest_points = points[order[distances[order] > CLEARANCE][:60]]
    cost += TOUCHED_POINT_COST * (
        _compute_box_distances(candidates, nearest_points) < MAX_ADJACENT_DISTANCE
    ).any(axis=0)
    leader_directions = (ends - anchor) / anchor_distances.clip(1e-9)[:, None]
    projections = ((nearest_points - anchor) @ leader_directions.T).clip(0, anchor_distances)
    leader_distances = np.linalg.norm(
        nearest_points[:, None] - anchor - projections[..., None] * leader_directions, axis=2
    )
    return cost + PASSED_POINT_COST * (leader_distances < CLEARANCE).any(axis=0)


def _compute_box_distances(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the distance from each point to each box, shape (n_points, n_boxes)."""
    return np.linalg.norm(clip_to_boxes(boxes, points[:, None]) - points[:, None], axis=2)


def _find_crossings(start: np.ndarray, ends: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Return a mask of the segments from `start` to `ends` that intersect any of `lines`, shape (m, 2, 2)."""

    def compute_orientation(a: np.ndarray, b: np.ndarray, point: np.ndarray) -> np.ndarray:
        edge, offset = b - a, point - a
        return edge[..., 0] * offset[..., 1] - edge[..., 1] * offset[..., 0]

    a, b = lines[:, :1], lines[:, 1:]
    return (
        (compute_orientation(start, ends, a) * compute_orientation(start, ends, b) < 0)
        & (compute_orientation(a, b, start) * compute_orientation(a, b, ends) < 0)
    ).any(axis=0)


def _generate_candidates(
    anchor: np.ndarray, size: np.ndarray, direction: np.ndarray, in_column: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidate boxes of one label, shape (n, 4), and their base costs, shape (n,)."""
    distances = np.linalg.norm(_RING_OFFSETS, axis=1)
    unit_offsets = _RING_OFFSETS / distances[:, None]
    # Shift each box by up to half its size, so that a side or a corner of the box faces the anchor.
    offsets = _RING_OFFSETS + np.clip(1.6 * unit_offsets, -1, 1) * size / 2
    cost = distances - DIRECTION_COST * unit_offsets @ (
        2 * direction if direction.any() else np.array([0, 1])
    )
    if in_column and abs(direction[0]) > 0.6:
        offsets = np.vstack(
            [offsets, (_COLUMN_OFFSETS + np.array([size[0] / 2, 0])) * [np.sign(direction[0]), 1]]
        )
        cost = np.hstack([cost + OUT_OF_COLUMN_COST, np.abs(_COLUMN_OFFSETS).sum(axis=1) / 2])
    return np.hstack([anchor + offsets - size / 2, anchor + offsets + size / 2]), cost


def clip_to_boxes(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the position in each of `boxes` that is nearest to `points`, with broadcasting."""
    return np.clip(points, boxes[:, :2], boxes[:, 2:])


def _find_overlaps(candidates: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = candidates.T[:, :, None]
    return ((x0 < boxes[:, 2]) & (x1 > boxes[:, 0]) & (y0 < boxes[:, 3]) & (y1 > boxes[:, 1])).any(axis=1)


def _find_contained(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return a mask of shape (..., n_boxes) of the `boxes` that contain each of `points`, shape (..., 2)."""
    x, y = points[..., :1], points[..., 1:]
    return (x > boxes[:, 0]) & (x < boxes[:, 2]) & (y > boxes[:, 1]) & (y < boxes[:, 3])


class _OccupancyGrid:
    """A summed-area table of the cells that contain an obstacle, which counts any box in constant time."""

    def __init__(self, obstacles: np.ndarray, area_size: np.ndarray) -> None:
        self.shape = (area_size / CELL_SIZE).astype(int) + 1
        cells = (obstacles[((obstacles >= 0) & (obstacles <= area_size)).all(axis=1)] / CELL_SIZE).astype(
            int
        ) + 1
        occupied = np.zeros(self.shape + 1, dtype=np.int32)
        occupied[cells[:, 0], cells[:, 1]] = 1
        self.sums = occupied.cumsum(axis=0).cumsum(axis=1)

    def count_occupied(self, boxes: np.ndarray) -> np.ndarray:
        x0, y0, x1, y1 = np.clip(np.rint(boxes / CELL_SIZE), 0, np.tile(self.shape, 2)).astype(int).T
        return self.sums[x1, y1] - self.sums[x0, y1] - self.sums[x1, y0] + self.sums[x0, y0]
