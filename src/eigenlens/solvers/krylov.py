"""The iterative solver for a few components of large data: block Lanczos with a residual stopping test."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.matrices.moments import SHIFT_THRESHOLD_SD, SHIFT_THRESHOLD_SD_FLOAT32
from eigenlens.matrices.protocol import CACHE_LINE_BYTES, Matrix, MatrixTraits
from eigenlens.solvers.eigen import count_accurate_eigenvalues
from eigenlens.solvers.lanczos import BlockLanczos
from eigenlens.solvers.request import (
    EPSILON,
    EPSILON_FLOAT32,
    PROGRESS_LABEL,
    RESIDUAL_TOLERANCES,
    Decomposition,
    SolverFallbackError,
    SolverRequest,
    invert_norms,
)
from eigenlens.solvers.ritz import orthonormalise_rows
from eigenlens.solvers.selection import VARIANCE_RATIO_TOLERANCE, count_components_for_ratio
from eigenlens.utils.progress import ProgressTask, track_progress

MAX_PASSES = 2000
FORECAST_PASS = 3
# Float32 products can meet the tolerance for eigenvalues down to this fraction of the largest.
MIN_FLOAT32_EIGENVALUE_RATIO = 1e-3
# Relative to the largest eigenvalue: the square of the SVD solver's threshold for zero.
NULL_EIGENVALUE_RATIO = (32 * EPSILON) ** 2


def choose_block_size(traits: MatrixTraits, k: int) -> int:
    """Return the vectors per pass. Small blocks need fewer products in total, and large ones fewer passes."""
    if traits.is_remote:
        return min(max(k + 16, 32), 128)
    if traits.is_fused:
        return CACHE_LINE_BYTES // (4 if traits.uses_float32_products else 8)
    if traits.n_stored is not None:
        fits_in_cache = traits.n_columns <= 4096 and k > 24
        return (24 if fits_in_cache else 16) if traits.uses_float32_products else 8
    return 16 if k <= 48 else 32


def get_max_basis_size(k: int, block_size: int) -> int:
    return 3 * k + 10 * block_size


def solve_matrix(matrix: Matrix, request: SolverRequest) -> Decomposition:
    """Find the leading components of `matrix`, shape (n, p), by iterating on products with its scatter.

    The (p, p) scatter matrix is never formed. Each product is one pass over the data.
    """
    uses_float32 = matrix.traits.uses_float32_products
    dtype, threshold_sd = (
        (np.float32, SHIFT_THRESHOLD_SD_FLOAT32) if uses_float32 else (np.float64, SHIFT_THRESHOLD_SD)
    )
    moments = matrix.compute_moments(cross=False).reselect_shift(dtype, threshold_sd)
    n, norms = moments.n_rows, np.sqrt(moments.scatter)
    n_varying = request.count_varying_columns(n, norms)
    # The total variance is 1 in these units, which also keeps float32 products in range.
    total_scatter = n_varying if request.scale else moments.scatter.sum()
    factors = (invert_norms(norms) if request.scale else norms > 0) / math.sqrt(total_scatter)

    def multiply(source: Matrix, vectors: np.ndarray) -> np.ndarray:
        return source.multiply_by_scatter(moments, vectors * factors) * factors

    max_rank = request.get_max_rank(n, n_varying)
    n_components = (
        request.n_components if isinstance(request.n_components, int | float) else min(n, len(norms))
    )
    with limit_blas_threads(), track_progress(PROGRESS_LABEL) as task:
        search = _EigenpairSearch(
            partial(multiply, matrix), len(norms), max_rank, n_components, request, uses_float32, task
        )
        values, axes = search.find_eigenpairs(
            choose_block_size(matrix.traits, n_components if isinstance(n_components, int) else 16)
        )
        mean_sum_of_squares = n * np.square(moments.offset * factors).sum()
        if (
            uses_float32
            and _estimate_float32_error(values, mean_sum_of_squares, matrix.traits) > 0.75 * request.tolerance
        ):
            _verify_eigenpairs(partial(multiply, matrix.to_float64()), values, axes, request.tolerance)
    has_full_spectrum = len(values) == max_rank or not values[-1]
    values = values[values > 0]
    k = (
        len(values)
        if isinstance(n_components, float)
        else request.resolve_n_components(values, n, len(norms))
    )
    axes = axes[: min(k, len(values))]
    if n_varying < len(norms):  # a null axis is rounding noise, and may have weight on constant columns
        axes = orthonormalise_rows(axes * (norms > 0))
    return Decomposition(moments, norms, np.sqrt(values * total_scatter), has_full_spectrum, axes, k)


def _estimate_float32_error(values: np.ndarray, mean_sum_of_squares: float, traits: MatrixTraits) -> float:
    """Bound the last eigenvalue's relative error, by a formula fitted to data with correlated rounding.

    The error of the basis is relative to the largest eigenvalue. The error of the products is relative to the
    values as multiplied, whose unsubtracted means contribute `mean_sum_of_squares`, and grows with row
    length.
    """
    condition_number, row_length = values[0] / values[-1], traits.max_row_nnz or traits.n_columns
    product_error = (
        25
        * math.sqrt(condition_number)
        * (1 + math.sqrt(mean_sum_of_squares / values[0]))
        * max(row_length / 2000, 1)
    )
    return EPSILON_FLOAT32 * (2.5 * condition_number + product_error)


def _verify_eigenpairs(
    multiply: Callable[[np.ndarray], np.ndarray], values: np.ndarray, axes: np.ndarray, tolerance: float
) -> None:
    """Check the eigenpairs in one float64 pass, and raise `SolverFallbackError` if they miss `tolerance`.

    Rounding errors are most correlated on the first axes and matter most on the last, so only those are
    checked.
    """
    if len(values) > 8:
        indices = np.r_[:3, -5:0]
        values, axes = values[indices], axes[indices]
    residuals = multiply(axes) - values[:, None] * axes
    errors = np.abs(np.einsum("ij,ij->i", residuals, axes))
    residual_norms = np.linalg.norm(residuals, axis=1)
    if (errors > tolerance / 4 * values).any() or (
        residual_norms > 1.1 * RESIDUAL_TOLERANCES[tolerance] * values
    ).any():
        raise SolverFallbackError


class _EigenpairSearch:
    """Find eigenpairs in descending order. Dominant pairs are locked, so that smaller ones stay accurate."""

    def __init__(
        self,
        multiply: Callable[[np.ndarray], np.ndarray],
        size: int,
        max_rank: int,
        n_components: float,
        request: SolverRequest,
        uses_float32: bool,
        task: ProgressTask,
    ) -> None:
        self.task = task
        self.multiply, self.max_rank, self.n_components, self.uses_float32 = (
            multiply,
            max_rank,
            n_components,
            uses_float32,
        )
        self.tolerance, self.full_precision = request.tolerance, request.full_precision
        self.max_passes, self.max_iterative_components = request.max_passes, request.max_iterative_components
        self.values, self.axes = np.empty(0), np.empty((0, size))

    def find_eigenpairs(self, block_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the eigenvalues and the eigenvectors, shape (k, p)."""
        while True:
            capacity = (
                get_max_basis_size(self.n_components if isinstance(self.n_components, int) else 0, block_size)
                + block_size
            )
            lanczos = BlockLanczos(self.multiply, block_size, self.axes, capacity, self.uses_float32)
            values, is_finished = self._iterate_to_convergence(lanczos, block_size)
            if not lanczos.is_exhausted and _has_block_sized_tie(values, block_size, self.tolerance):
                # A block finds at most `block_size` copies of a repeated eigenvalue.
                self.max_passes *= block_size / (len(values) + block_size)
                block_size += len(values)
                continue
            self.values = np.append(self.values, values)
            self.axes = np.vstack([self.axes, lanczos.compute_ritz_vectors(len(values))])
            if is_finished:
                return np.where(
                    self.values > NULL_EIGENVALUE_RATIO * self.values[0], self.values, 0
                ), self.axes

    def _iterate_to_convergence(self, lanczos: BlockLanczos, block_size: int) -> tuple[np.ndarray, bool]:
        """Return the eigenvalues that converge in `lanczos`, and whether they complete the request."""
        k, next_check_pass, expected_passes, is_confirming = 0, 0.0, 0.0, False
        for n_passes in range(1, MAX_PASSES):
            lanczos.extend_basis()
            if n_passes > FORECAST_PASS:  # each pass completes a fraction of the remainder; forecasts err low
                progress = self.task.fraction or 0
                self.task.fraction = progress + (1 - progress) / (
                    2 + max(expected_passes - n_passes, n_passes / 3)
                )
            if (
                n_passes < next_check_pass
                and lanczos.dimension <= get_max_basis_size(k, block_size)
                and not lanczos.is_exhausted
            ):
                continue
            values, residuals = lanczos.compute_ritz_values()
            k = (
                min(self._count_remaining_components(values), len(values))
                if lanczos.is_exhausted
                else self._count_remaining_components(values)
            )
            if k <= len(values):
                n_converged, residual_ratio = self._measure_convergence(values, residuals, k, block_size)
                if (
                    residual_ratio <= 1
                    and not (is_confirming or lanczos.is_exhausted)
                    and _has_signs_of_missed_eigenvalue(values, residuals, k, block_size, n_passes)
                ):
                    is_confirming = True
                    continue
                if residual_ratio <= 1:
                    if self.uses_float32 and values[k - 1] < MIN_FLOAT32_EIGENVALUE_RATIO * values[0]:
                        raise SolverFallbackError
                    return values[:n_converged], n_converged == k
                remaining_passes = _estimate_remaining_passes(values, k, block_size, residual_ratio)
            else:
                remaining_passes = 2 * (k - len(values)) / block_size
            # each check costs an `eigh`
            next_check_pass = n_passes + remaining_passes / 2 if n_passes >= FORECAST_PASS else 0
            if n_passes == FORECAST_PASS:
                remaining_passes = max(
                    remaining_passes,
                    self._forecast_passes(values, lanczos.estimate_multiplicities(block_size), k, block_size),
                )
            expected_passes = (
                max(expected_passes, n_passes + remaining_passes) if n_passes >= FORECAST_PASS else 0
            )
            # Completed passes are a sunk cost, so only the remaining ones count against the direct solver.
            is_slow = n_passes >= FORECAST_PASS and (
                remaining_passes > self.max_passes or remaining_passes == math.inf
            )
            if is_slow or n_passes > 2 * self.max_passes + FORECAST_PASS:
                break
            if lanczos.dimension > get_max_basis_size(k, block_size):
                lanczos.restart_basis(3 * k // 2 + 2 * block_size)
        raise SolverFallbackError(is_slow=True)

    def _forecast_passes(
        self, values: np.ndarray, multiplicities: np.ndarray, k: int, block_size: int
    ) -> float:
        """Forecast the remaining passes from an early estimate of the spectral density."""
        needs_more_variance = (
            isinstance(self.n_components, float) and values.sum() < self.n_components and not len(self.values)
        )
        if (
            needs_more_variance
            and _estimate_component_count(self.n_components, values, multiplicities, block_size)
            > 1.2 * self.max_iterative_components
        ):
            return math.inf
        # A Ritz value that still represents many eigenvalues lies in a flat part of the spectrum. The
        # constants were fitted to the pass counts of power-law, flat and spiked spectra.
        cluster_size = multiplicities[: min(k, block_size)][-4:].mean() * block_size / 16
        return (
            -0.55 * math.log2(cluster_size + 1) * math.log(RESIDUAL_TOLERANCES[self.tolerance])
            if cluster_size > 4
            else 0
        )

    def _count_remaining_components(self, values: np.ndarray) -> int:
        """Estimate how many more components are needed, from the current Ritz `values`."""
        max_remaining = self.max_rank - len(self.values)
        if isinstance(self.n_components, int):
            return min(max(self.n_components, 1) - len(self.values), max_remaining)
        remaining_ratio = self.n_components - self.values.sum()
        shortfall = remaining_ratio - values.sum()
        if shortfall <= VARIANCE_RATIO_TOLERANCE:
            return min(count_components_for_ratio(values, remaining_ratio), max_remaining)
        return min(len(values) + math.ceil(shortfall / max(values[len(values) // 2], EPSILON)), max_remaining)

    def _measure_convergence(
        self, values: np.ndarray, residuals: np.ndarray, k: int, block_size: int
    ) -> tuple[int, float]:
        """Return how many pairs this subspace can resolve, and their largest ratio of residual to limit."""
        max_eigenvalue = self.values[0] if len(self.values) else values[0]
        if values[0] <= NULL_EIGENVALUE_RATIO * max_eigenvalue:
            return k, 0
        if count_accurate_eigenvalues(values[:k], self.tolerance) < k:
            n_locked = int(np.count_nonzero(values[:k] > 1e-3 * values[0]))
            return n_locked, residuals[:n_locked].max() / (8 * EPSILON * values[0])
        if self.full_precision:
            return k, residuals[:k].max() / (
                8 * (EPSILON_FLOAT32 if self.uses_float32 else EPSILON) * values[0]
            )
        # An eigenvalue's error is residual² / gap, where the gap is to the values that the block cannot hold
        # at the same time. Within a cluster it may be as large as the residual.
        gap_indices = np.minimum(np.arange(k) + block_size // 2, len(values) - 1)
        gap_bound = np.sqrt(self.tolerance * np.abs(1 - values[gap_indices] / values[:k]))
        # An eigenvalue just above a cluster affects the residual only through its small weight in the
        # starting block.
        min_bound = self.tolerance / 2 * min(block_size / self.axes.shape[1], 1) ** 0.5
        max_residuals = np.clip(gap_bound / 2, min_bound, RESIDUAL_TOLERANCES[self.tolerance])
        return k, (residuals[:k] / (max_residuals * values[:k])).max()


def _has_block_sized_tie(values: np.ndarray, block_size: int, tolerance: float) -> bool:
    """Return whether `block_size` eigenvalues tie, so that a missed one would displace a smaller one."""
    first, last = values[: max(len(values) - block_size + 1, 0)], values[block_size - 1 :]
    margin = tolerance * first
    return bool(((first - last < 4 * margin) & (first - values[-1] > margin) & (last > 0)).any())


def _has_signs_of_missed_eigenvalue(
    values: np.ndarray, residuals: np.ndarray, k: int, block_size: int, n_passes: int
) -> bool:
    """Return whether a larger eigenvalue may still enter the first `k`, which the next pass will show.

    When they are well separated from the rest, `block_size` eigenvalues converge at once, even if there are
    more. The signs are a full block of values near the k-th, or large residuals in the values after it.
    """
    if n_passes > 4 + k / block_size:
        return False
    is_block_full = np.count_nonzero(values > values[k - 1] / 2) >= block_size
    return bool(is_block_full or (3 * residuals[k:] > values[k - 1] - values[k:]).any())


def _estimate_component_count(
    variance_ratio: float, values: np.ndarray, multiplicities: np.ndarray, block_size: int
) -> float:
    """Estimate how many components reach `variance_ratio`. Isolated leading Ritz values count once each."""
    is_isolated = (multiplicities < 2.5) & (np.arange(len(values)) < block_size)
    density_scale = (1 - values[is_isolated].sum()) / max(
        values[~is_isolated] @ multiplicities[~is_isolated], EPSILON
    )
    counts = np.where(is_isolated, 1, multiplicities * density_scale)
    return float(np.interp(variance_ratio, np.cumsum(values * counts), np.cumsum(counts)))


def _estimate_remaining_passes(values: np.ndarray, k: int, block_size: int, residual_ratio: float) -> float:
    """Apply the Chebyshev rate to the k-th value. Early Ritz values overstate the gap, so this errs low."""
    if k + block_size >= len(values) or values[k + block_size] <= max(values[-1], 0):
        return 0
    relative_gap = (values[k - 1] - values[k + block_size]) / (values[k + block_size] - max(values[-1], 0))
    return math.log(residual_ratio) / max(math.acosh(1 + 2 * relative_gap), 1e-3)
