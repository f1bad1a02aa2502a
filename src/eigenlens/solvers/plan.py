"""The planner: a pure function from a matrix's traits to the solvers in order of estimated cost."""

import math
from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

from eigenlens.matrices.protocol import MatrixTraits
from eigenlens.solvers import eigen
from eigenlens.solvers.gram import is_mixed_precision_faster
from eigenlens.solvers.krylov import choose_block_size, get_max_basis_size
from eigenlens.solvers.selection import ComponentSpec

# Seconds per operation on two cores, fitted with benchmarks/planner.py. Only their ratios matter.
MULTIPLY_ADD_SECONDS = 1.05e-11
CROSS_MULTIPLY_ADD_SECONDS = 1.25e-11
READ_SECONDS = 3.5e-10
REMOTE_READ_SECONDS = 4e-9
SPARSE_MULTIPLY_ADD_SECONDS = 1.6e-10
FUSED_SECONDS, FUSED_SPARSE_SECONDS = 3.2e-10, 9e-10  # per value, for both products with a block of vectors
EIGH_CUBIC_SECONDS, EIGH_QUADRATIC_SECONDS = 5e-11, 3.5e-8
PYTHON_OVERHEAD_SECONDS = 4e-4

# The assumed rows per column of a stream of unknown length, and the assumed component count for a variance
# ratio.
ASSUMED_ASPECT_RATIO = 100
ASSUMED_N_COMPONENTS = 16


class CostEstimate(NamedTuple):
    solver: str
    seconds: float
    memory_bytes: float
    pass_seconds: float = 0  # per pass, for the iterative solver


@lru_cache(maxsize=256, typed=True)
def plan_solvers(
    traits: MatrixTraits, n_components: ComponentSpec, preferred_solver: str | None = None
) -> tuple[CostEstimate, ...]:
    """Return the applicable solvers in ascending order of time, with `preferred_solver` first."""
    n, p = _estimate_shape(traits)
    k = (
        n_components
        if isinstance(n_components, int)
        else ASSUMED_N_COMPONENTS
        if isinstance(n_components, float)
        else min(n, p)
    )
    k = min(k, n, p)
    estimates = [
        _estimate_cross_product_cost("covariance", traits, n, p, k),
        _estimate_svd_cost(traits, n, p, k),
        _estimate_krylov_cost(traits, n, p, k),
    ]
    if traits.has_column_access and n <= p:
        estimates.append(_estimate_cross_product_cost("gram", traits, p, n, k))
    return tuple(
        sorted(estimates, key=lambda estimate: (estimate.solver != preferred_solver, estimate.seconds))
    )


def is_large(traits: MatrixTraits) -> bool:
    """Return whether the matrix is large enough for BLAS to use multiple threads."""
    return (traits.n_rows or ASSUMED_ASPECT_RATIO * traits.n_columns) * traits.n_columns > 20_000


def estimate_seconds_saved(
    traits: MatrixTraits, n_components: ComponentSpec, preferred_solver: str | None, new_traits: MatrixTraits
) -> float:
    """Estimate the seconds saved if the matrix had `new_traits` instead of `traits`."""
    return (
        plan_solvers(traits, n_components, preferred_solver)[0].seconds
        - plan_solvers(new_traits, n_components, preferred_solver)[0].seconds
    )


def find_max_iterative_components(
    traits: MatrixTraits, seconds: float, memory_bytes: float = math.inf
) -> int:
    """Return the most components that the Krylov solver should find within `seconds` and `memory_bytes`."""
    n, p = _estimate_shape(traits)

    def is_too_many(k: int) -> bool:
        estimate = _estimate_krylov_cost(traits, n, p, k)
        return estimate.seconds > seconds or estimate.memory_bytes > memory_bytes

    return bisect(range(min(n, p)), False, key=is_too_many)


def _estimate_shape(traits: MatrixTraits) -> tuple[int, int]:
    return traits.n_rows or ASSUMED_ASPECT_RATIO * traits.n_columns, traits.n_columns


def _estimate_read_seconds(traits: MatrixTraits, n_cells: int) -> float:
    return n_cells * (
        REMOTE_READ_SECONDS if traits.is_remote else READ_SECONDS / (2 if traits.uses_float32_products else 1)
    )


def _estimate_eigh_seconds(size: int, k: int) -> float:
    cost_fraction = 0.45 + k / size if size >= eigen.MIN_PARTIAL_SIZE and k <= size // 8 else 1
    return cost_fraction * (EIGH_CUBIC_SECONDS * size**3 + EIGH_QUADRATIC_SECONDS * size**2)


def _estimate_cross_product_cost(
    solver: str, traits: MatrixTraits, length: int, size: int, k: int
) -> CostEstimate:
    """Estimate the cost of a (size, size) cross-product over `length` terms, and of its `k` eigenvectors."""
    rate = MULTIPLY_ADD_SECONDS / (2 if traits.uses_float32_products else 1)
    in_float32 = traits.uses_float32_products or (solver == "gram" and is_mixed_precision_faster(traits, k))
    seconds = (
        _estimate_read_seconds(traits, length * size)
        + CROSS_MULTIPLY_ADD_SECONDS / (2 if in_float32 else 1) * length * size**2 / 2
        + _estimate_eigh_seconds(size, k)
        * (0.65 if traits.is_float32 and eigen.is_float32_faster(size, k) else 1)
    )
    if solver == "gram":
        seconds += (
            2 * _estimate_read_seconds(traits, length * size)
            + rate * length * size * k
            + PYTHON_OVERHEAD_SECONDS / 4
        )
    return CostEstimate(solver, seconds, 8 * (5 * size**2 + 2 * k * traits.n_columns))


def _estimate_svd_cost(traits: MatrixTraits, n: int, p: int, k: int) -> CostEstimate:
    size = min(n, p)
    seconds = (
        3 * _estimate_read_seconds(traits, n * p)
        + 8 * MULTIPLY_ADD_SECONDS * n * p * size
        + 4 * _estimate_eigh_seconds(size, size)
    )
    n_factor_cells = size * (size if traits.has_column_access and 2 * n < p else p)
    return CostEstimate("svd", seconds + PYTHON_OVERHEAD_SECONDS / 2, 8 * (12 * n_factor_cells + 2 * k * p))


def _estimate_krylov_cost(traits: MatrixTraits, n: int, p: int, k: int) -> CostEstimate:
    block_size = choose_block_size(traits, k)
    if traits.is_fused:
        product_seconds = (
            FUSED_SECONDS * n * p
            if traits.n_stored is None
            else FUSED_SPARSE_SECONDS * traits.n_stored + 16 * READ_SECONDS * (n + p)
        )
    elif traits.n_stored is None:
        rate = MULTIPLY_ADD_SECONDS / (2 if traits.uses_float32_products else 1)
        product_seconds = _estimate_read_seconds(traits, n * p) + 2 * rate * n * p * block_size
    else:
        rate = SPARSE_MULTIPLY_ADD_SECONDS / (2 if traits.uses_float32_products else 1)
        product_seconds = (2 * rate * traits.n_stored + 4 * READ_SECONDS * (n + p)) * block_size
    n_vectors = min(get_max_basis_size(k, block_size), p)
    algebra_seconds = (
        16 * MULTIPLY_ADD_SECONDS * p * block_size * n_vectors
        + _estimate_eigh_seconds(n_vectors * 2 // 3 + 1, k)
        + PYTHON_OVERHEAD_SECONDS
    )
    n_passes = 10 + 2 * k / block_size
    return CostEstimate(
        "krylov",
        n_passes * (product_seconds + algebra_seconds),
        8 * p * 3 * n_vectors,
        product_seconds + algebra_seconds,
    )
