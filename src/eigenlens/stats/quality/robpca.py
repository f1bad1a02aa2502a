"""ROBPCA (Hubert, Rousseeuw and Vanden Branden, 2005): the PCA of the majority of the rows."""

from dataclasses import replace

import numpy as np

from eigenlens.fitting import fit_pca
from eigenlens.model import Model, SolverChoice
from eigenlens.stats.quality import limits
from eigenlens.stats.quality.monitor import build_monitor_from_rows
from eigenlens.stats.quality.outliers import compute_rounding_q, compute_t2_and_q, drop_null_components
from eigenlens.stats.rows import (
    compute_squared_norms,
    estimate_magnitude,
    make_block_slices,
    permute_by_value,
)
from eigenlens.stats.structure.component_count import ComponentRule, count_components
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message
from eigenlens.utils.progress import raise_if_cancelled

MIN_ROWS = 8
CORE_FRACTION = 0.75
DIRECTION_COUNT = 250
MAX_LEADING_AXES = 20
MAX_MEDIAN_ROWS = 2000
CUTOFF_RATE = 0.025
READMISSION_ALPHA = 0.002


def fit_robpca(
    values: np.ndarray, regular: np.ndarray, n_components: ComponentRule, scale: bool, ddof: int
) -> Model:
    """Fit the rows of `values`, shape (n, p), in the mask `regular`.

    Their full spectrum is computed, since a variance fraction or rule in `n_components` needs it.
    """
    model = fit_pca(values[regular], None, scale=scale, ddof=ddof, sign="sum")
    if model.constant_mask.any():
        raise InputError(
            create_message(
                "The columns at these positions vary only among the outliers: {positions}.",
                positions=(np.flatnonzero(model.constant_mask) + 1).tolist(),
                remedy=create_message("Exclude them with {@exclude}, or omit {@robust:True}."),
            )
        )
    route = SolverChoice(
        "robpca",
        create_message(
            "{count:,} of {total_count:,} rows follow the majority",
            count=model.n_samples,
            total_count=len(values),
        ),
    )
    deviations = np.pad(model.deviations, (0, min(values.shape) - len(model.deviations)))
    return replace(
        model.truncate_components(count_components(n_components, model)),
        n_samples=len(values),
        deviations=deviations,
        solver_choice=route,
    )


def find_regular_rows(values: np.ndarray, n_components: ComponentRule, scale: bool) -> np.ndarray:
    """Return a mask, shape (n,), of the rows that follow the majority. It is independent of row order."""
    if len(values) < MIN_ROWS:
        raise InputError(
            create_message(
                "The robust fit needs at least {min_count} rows, got {row_count}.",
                min_count=MIN_ROWS,
                row_count=len(values),
                remedy=create_message("Omit {@robust:True}."),
            )
        )
    values, rng = values / estimate_magnitude(values), np.random.default_rng(0)
    order = permute_by_value(values, rng)
    rows = _standardize_robustly(values[order], scale)
    core_size = int(np.ceil(CORE_FRACTION * len(rows)))
    core = np.argsort(_compute_outlyingness(rows, rng), kind="stable")[:core_size]
    if not np.ptp(rows[core], axis=0).any():
        raise InputError(
            create_message(
                "Most rows are identical, so the robust fit finds no variance in them.",
                remedy=create_message("Omit {@robust:True}."),
            )
        )
    model = _fit_subset(rows, core, n_components)
    is_near_subspace = _find_rows_near_subspace(model, rows)
    model = _fit_subset(rows, is_near_subspace, n_components)
    scores = model.project(rows)[:, : max(1, len(rows) // 10)]
    regular = is_near_subspace & _find_rows_near_centre(scores, core)
    return _readmit_rows(values[order], regular, n_components, scale)[np.argsort(order)]


def _standardize_robustly(values: np.ndarray, scale: bool) -> np.ndarray:
    rows = np.subtract(values, np.median(values[:MAX_MEDIAN_ROWS], axis=0), dtype=float)
    if scale:
        spread = limits.MAD_TO_SD * np.median(np.abs(rows[:MAX_MEDIAN_ROWS]), axis=0)
        spread[spread == 0] = rows[:, spread == 0].std(axis=0)
        rows /= np.where(spread > 0, spread, 1)
    return rows


def _fit_subset(
    rows: np.ndarray, subset: np.ndarray, n_components: ComponentRule, scale: bool = False
) -> Model:
    model = fit_pca(rows[subset], None, scale=scale)
    return model.truncate_components(count_components(n_components, model))


def _compute_outlyingness(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each row's largest robust z-score, over directions defined by other rows and over its norm.

    In high dimensions a single outlier differs only in norm, and any row is extreme on its own directions.
    """
    reference_count = min(len(rows), MAX_MEDIAN_ROWS)
    first = rng.integers(reference_count, size=DIRECTION_COUNT)
    second = (first + rng.integers(1, reference_count, size=DIRECTION_COUNT)) % reference_count
    directions = np.vstack(
        [rows[first] - rows[second], _compute_discriminant_directions(rows[:reference_count], first)]
    ).T

    def project_block(block: slice) -> np.ndarray:
        return np.column_stack([rows[block] @ directions, np.cbrt(compute_squared_norms(rows[block]))])

    reference = project_block(slice(reference_count))
    median = np.median(reference, axis=0)
    spread = np.median(np.abs(reference - median), axis=0)
    spread[spread == 0] = np.inf

    def compute_max_z_scores(block: slice) -> np.ndarray:
        scores = (project_block(block) - median) / spread
        row_indices = np.arange(block.start, block.start + len(scores))[:, None]
        scores[:, : 2 * DIRECTION_COUNT][
            np.hstack([(row_indices == first) | (row_indices == second), row_indices == first])
        ] = 0
        return np.maximum(np.abs(scores[:, :-1]).max(axis=1), scores[:, -1])

    return np.concatenate(
        [compute_max_z_scores(block) for block in make_block_slices(len(rows), 2 * DIRECTION_COUNT)]
    )


def _compute_discriminant_directions(rows: np.ndarray, row_indices: np.ndarray) -> np.ndarray:
    """Return the direction that best separates a group around each of `row_indices`, then the leading axes.

    Directions through two rows lie mostly in the leading components, and miss groups outside that subspace.
    """
    if not np.ptp(rows, axis=0).any():
        return rows[row_indices]
    model = drop_null_components(fit_pca(rows, min(MAX_LEADING_AXES, len(rows) // 4, rows.shape[1])))
    offsets, excess = rows[row_indices] - model.mean, 1 - model.eigenvalues[-1] / model.eigenvalues
    return np.vstack([offsets - (offsets @ model.axes.T * excess) @ model.axes, model.axes])


def _find_rows_near_subspace(model: Model, rows: np.ndarray) -> np.ndarray:
    q = compute_t2_and_q(model, rows)[1]
    return q <= max(
        limits.compute_median_q_limit(q, limits.compute_normal_score(CUTOFF_RATE)),
        compute_rounding_q(model, 1e-20),
    )


def _find_rows_near_centre(scores: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Return a mask of the rows inside the minimum covariance determinant ellipsoid, from two starts."""
    shortest = np.argsort(compute_squared_norms(_standardize_robustly(scores, True)), kind="stable")[
        : len(core)
    ]
    squares = min(
        (_run_concentration_steps(scores, start) for start in (core, shortest)), key=lambda end: end[0]
    )[1]
    k = scores.shape[1]
    return squares * limits.compute_chi_square_limit(k, 0.5) <= np.median(
        squares
    ) * limits.compute_chi_square_limit(k, CUTOFF_RATE)


def _run_concentration_steps(scores: np.ndarray, subset: np.ndarray) -> tuple[float, np.ndarray]:
    """Run C-steps (Rousseeuw and Van Driessen, 1999). Return the log determinant and squared distances."""
    log_determinant = np.inf
    for _ in range(30):
        raise_if_cancelled()
        centred = scores - scores[subset].mean(axis=0)
        subset_scores = centred[subset]
        variances, axes = np.linalg.eigh(subset_scores.T @ subset_scores)
        variances = np.maximum(variances, 1e-14 * variances[-1] + 1e-300)
        squares = compute_squared_norms(centred @ (axes / np.sqrt(variances)))
        previous, log_determinant = log_determinant, float(np.log(variances).sum())
        if previous - log_determinant < 1e-3 * len(variances):
            break
        subset = np.argsort(squares, kind="stable")[: len(subset)]
    return log_determinant, squares


def _readmit_rows(
    rows: np.ndarray, regular: np.ndarray, n_components: ComponentRule, scale: bool
) -> np.ndarray:
    """Add to the mask `regular` the rejected rows that are within the control limits for new rows.

    The earlier cutoffs are asymptotic. They reject many regular rows of a small or wide table, which would
    underestimate the variance.
    """
    for _ in range(3):
        raise_if_cancelled()
        model, rejected = _fit_subset(rows, regular, n_components, scale), np.flatnonzero(~regular)
        control_limits = build_monitor_from_rows(model, rows[regular]).compute_limits(
            model, READMISSION_ALPHA
        )
        passed = rejected[~control_limits.is_exceeded(*compute_t2_and_q(model, rows[rejected]))]
        regular[passed] = True
        if len(passed) <= READMISSION_ALPHA * len(rows):
            break
    return regular
