"""Nearest neighbours of samples, and detection of mislabelled samples."""

import math
from collections import Counter

import numpy as np

from eigenlens.matrices.threads import map_in_threads
from eigenlens.stats.quality.associations import compute_group_means
from eigenlens.stats.rows import compute_squared_norms, estimate_magnitude, make_block_slices
from eigenlens.utils.progress import raise_if_cancelled

MAX_TREE_DIMENSIONS = 10
MAX_OVERLAP_FRACTION = 0.025
MAX_ARGMIN_NEIGHBORS = 10  # Up to this k, repeated argmin is faster than argpartition.


def find_nearest_neighbors(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and distances, each of shape (n, k), of each point's exact nearest neighbours.

    Neighbours are sorted by distance, and exclude the point itself.
    """
    scale = estimate_magnitude(points)
    points = np.ascontiguousarray(points, dtype=float) / scale
    use_tree = points.shape[1] <= MAX_TREE_DIMENSIONS and len(points) > 2000
    indices = (_search_kd_tree if use_tree else _search_blocks)(points, k)
    distances = np.column_stack(
        [np.sqrt(compute_squared_norms(points - points[neighbors])) for neighbors in indices.T]
    )
    order = np.lexsort((indices, distances))
    return np.take_along_axis(indices, order, axis=1), scale * np.take_along_axis(distances, order, axis=1)


def _search_kd_tree(points: np.ndarray, k: int) -> np.ndarray:
    from scipy.spatial import KDTree

    tree, indices = KDTree(points), np.empty((len(points), k + 1), int)
    for rows in make_block_slices(*indices.shape):
        raise_if_cancelled()
        indices[rows] = tree.query(points[rows], k + 1, workers=-1)[1]
    # With duplicate rows, a point is not necessarily its own first neighbour.
    self_last = np.argsort(indices == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(indices, self_last[:, :k], axis=1)


def _search_blocks(points: np.ndarray, k: int) -> np.ndarray:
    # One product gives |y|²/2 - x·y, which orders the points y by their distance from x.
    queries = np.column_stack([-points, np.ones(len(points))])
    targets = np.vstack([points.T, compute_squared_norms(points) / 2])

    def search_block(rows: slice) -> np.ndarray:
        raise_if_cancelled()
        sort_keys = queries[rows] @ targets
        np.fill_diagonal(sort_keys[:, rows], np.inf)
        if k > MAX_ARGMIN_NEIGHBORS:
            return np.argpartition(sort_keys, k - 1, axis=1)[:, :k].copy()
        indices = np.empty((len(sort_keys), k), int)
        for nearest in indices.T:
            nearest[:] = sort_keys.argmin(axis=1)
            sort_keys[np.arange(len(nearest)), nearest] = np.inf
        return indices

    return np.vstack(
        map_in_threads(search_block, make_block_slices(len(points), min(len(points), 1 << 15), 1 << 19))
    )


def find_mislabelled(points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the `points`, shape (n, k), that lie in another group, and those groups.

    `groups`, shape (n,), are zero-based codes. The result is empty unless the groups are well separated.
    """
    points, sizes = points / estimate_magnitude(points), np.bincount(groups)
    is_testable = sizes[groups] > 1
    max_suspects = max(1, int(is_testable.sum() / 5))

    def restore_minority_groups(trusted: np.ndarray) -> np.ndarray:
        return trusted | (2 * np.bincount(groups, trusted)[groups] <= sizes[groups])

    # Mislabelled points bias the centres of small groups, so repeat without the most extreme ones.
    positions = _compute_relative_positions(points, groups, np.ones(len(points), bool))[0] * is_testable
    trusted = positions < max(0.5, np.sort(positions)[-max_suspects])
    if not trusted.all():
        trusted = _compute_relative_positions(points, groups, restore_minority_groups(trusted))[0] < 0.5
    # Unrelated labels often match two small clusters by chance, so only a few suspects are allowed.
    if not 0 < np.count_nonzero(~trusted[is_testable]) <= max_suspects:
        return np.empty(0, int), np.empty(0, int)
    trusted = restore_minority_groups(trusted)
    positions, centre_distances, other_groups = _compute_relative_positions(points, groups, trusted)
    is_reference = trusted & is_testable
    squares = is_reference * ((positions - positions[is_reference].mean()) * centre_distances) ** 2
    group_variances = np.bincount(groups, squares) / np.bincount(groups, trusted)
    # The farthest of n Gaussian values lies about sqrt(2 ln n) deviations out.
    tolerance = (
        (np.sqrt(2 * np.log(len(points))) + 1)
        * np.sqrt(np.maximum(group_variances, squares[is_reference].mean()))[groups]
        / centre_distances
    )
    is_in_other_group = (positions > np.maximum(0.6, positions[is_reference].mean() + tolerance)) & (
        positions < 1.25 + tolerance
    )
    suspects = np.flatnonzero(is_in_other_group & ~trusted & (sizes[other_groups] > 1))
    # If two groups overlap, the farthest point is only the tail of its distribution.
    crossing_counts = np.zeros((len(sizes), len(sizes)))
    np.add.at(crossing_counts, (groups, other_groups), is_testable & ~is_in_other_group & (positions > 0.5))
    overlap = crossing_counts + crossing_counts.T > np.maximum(
        1, MAX_OVERLAP_FRACTION * np.add.outer(sizes, sizes)
    )
    suspects = suspects[~overlap[groups[suspects], other_groups[suspects]]]
    return suspects, other_groups[suspects]


def estimate_agreement_probability(
    groups: np.ndarray, suspects: np.ndarray, other_groups: np.ndarray
) -> float:
    """Estimate the probability that random labels match the clusters in all but `len(suspects)` points."""
    n, sizes = len(groups), np.bincount(groups)
    match_probability, mismatch_counts = float(sizes @ sizes) / n**2, np.arange(len(suspects) + 1)
    log_binomials = np.append(0, np.log((n - mismatch_counts[:-1]) / mismatch_counts[1:]).cumsum())
    log_probability = np.logaddexp.reduce(
        log_binomials
        + mismatch_counts * np.log(1 - match_probability)
        + (n - mismatch_counts) * np.log(match_probability)
    )
    # Any permutation of groups to clusters counts. Only half of all pairs of mismatches are swaps.
    moves = Counter(zip(groups[suspects].tolist(), other_groups.tolist(), strict=True))
    swaps = sum(min(count, moves[other, group]) for (group, other), count in moves.items()) // 2
    return math.exp(min(0, log_probability + math.lgamma(len(sizes) + 1) - min(swaps, 1) * math.log(2)))


def is_contiguous(groups: np.ndarray) -> bool:
    """Return whether each group's rows are consecutive, which suggests a designed factor."""
    return bool(np.count_nonzero(np.diff(groups)) < len(np.unique(groups)))


def is_alternating(groups: np.ndarray) -> bool:
    """Return whether the groups repeat cyclically from row to row, as in a, b, a, b."""
    count = len(np.unique(groups))
    return np.array_equal(groups[count:], groups[:-count])


def _compute_relative_positions(
    points: np.ndarray, groups: np.ndarray, trusted: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Project each point on the line from its group's centre (0) to the nearest other centre (1).

    Centres are means over the mask `trusted`. Return the positions, the distances between the two centres,
    and the other groups, each of shape (n,).
    """
    centres, sizes = compute_group_means(points[trusted], groups[trusted])
    positions = np.empty(len(points))
    squared_distances = np.empty(len(points))
    other_groups = np.empty(len(points), int)
    for rows in make_block_slices(len(points), points.shape[1] + len(centres)):
        block, own_groups = points[rows], groups[rows]
        sort_keys = compute_squared_norms(centres) / 2 - block @ centres.T
        sort_keys[np.arange(len(block)), own_groups] = np.inf
        other_groups[rows] = sort_keys.argmin(axis=1)
        # Exclude each point from its own group's centre.
        leave_one_out_factor = np.where(
            trusted[rows], sizes[own_groups] / np.maximum(sizes[own_groups] - 1, 1), 1
        )
        offset = (block - centres[own_groups]) * leave_one_out_factor[:, None]
        direction = centres[other_groups[rows]] - (block - offset)
        squared_distances[rows] = np.maximum(compute_squared_norms(direction), 1e-200)
        positions[rows] = np.einsum("ij,ij->i", offset, direction) / squared_distances[rows]
    return positions, np.sqrt(squared_distances), other_groups
