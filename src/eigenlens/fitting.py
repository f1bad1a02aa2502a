"""Fit a model: validate the request, run the planned solvers, then apply the divisor and the sign rule."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from eigenlens.matrices.column_statistics import compute_mean_and_std
from eigenlens.matrices.convert import MatrixLike, as_matrix, as_matrix_to_fit, get_column_names
from eigenlens.matrices.moments import Moments, OutOfRangeError, ScatterFactor
from eigenlens.matrices.protocol import Matrix, MatrixTraits, raise_if_non_finite
from eigenlens.matrices.threads import get_thread_count, share_cores
from eigenlens.matrices.types import ColumnNames, DeviceLike, OutputArray
from eigenlens.model import SIGN_RULES, Model, SolverChoice, compute_axis_signs
from eigenlens.solvers import covariance, gram, krylov, svd
from eigenlens.solvers.plan import (
    CostEstimate,
    estimate_seconds_saved,
    find_max_iterative_components,
    is_large,
    plan_solvers,
)
from eigenlens.solvers.request import (
    PROGRESS_LABEL,
    SEED,
    TOLERANCE,
    TOLERANCE_FLOAT32,
    Decomposition,
    SolverFallbackError,
    SolverRequest,
)
from eigenlens.solvers.selection import ComponentSpec
from eigenlens.utils.errors import InputError, require_valid_name
from eigenlens.utils.memory import fits_in_memory, get_available_memory, require_memory
from eigenlens.utils.messages import Message, create_message
from eigenlens.utils.progress import raise_if_cancelled, track_progress

SOLVERS = {
    "covariance": covariance.solve_matrix,
    "gram": gram.solve_matrix,
    "krylov": krylov.solve_matrix,
    "svd": svd.solve_matrix,
}
# The solver that each `svd_solver` value tries first: scikit-learn's names, then ours.
SOLVER_ALIASES = {
    "auto": None,
    "full": "svd",
    "covariance_eigh": "covariance",
    "arpack": "krylov",
    "randomized": "krylov",
    **{name: name for name in SOLVERS},
}

# A fit to a variance ratio that is estimated to exceed MAX_FIT_SECONDS is rejected. The error suggests an
# n_components that takes about SUGGESTED_FIT_SECONDS.
MAX_FIT_SECONDS, SUGGESTED_FIT_SECONDS = 3600, 300

type SolverFailures = dict[str, SolverFallbackError | OutOfRangeError]


def fit_pca(
    X: MatrixLike,
    n_components: ComponentSpec = None,
    *,
    scale: bool = False,
    ddof: int = 1,
    sign: str = "largest",
    row_weights: np.ndarray | None = None,
    names: Sequence[str] | None = None,
    device: DeviceLike = None,
    centre: bool = True,
) -> Model:
    """Fit the exact principal components of `X`, shape (n, p), in any supported container.

    `n_components`, `scale`, `ddof`, `sign` and `device` are as in `eigenlens.PCA`. `row_weights` has
    shape (n,). `names` overrides the column names. `centre=False` gives a truncated SVD.
    """
    names = get_column_names(X) if names is None else tuple(names)
    if row_weights is None:
        return fit_matrix(
            as_matrix_to_fit(X, device), n_components, scale, ddof, sign, names, centre=centre
        ).model
    raise_if_non_finite(as_matrix(X).find_non_finite_cell(), names)
    mean, rows = _absorb_row_weights(X, row_weights)
    model = fit_matrix(as_matrix(rows, device), n_components, scale, ddof, sign, names).model
    return replace(model, mean=mean)


class MatrixFit(NamedTuple):
    model: Model
    compute_scores: Callable[[bool], OutputArray]  # the training rows' scores; the argument is `whiten`


def fit_matrix(
    matrix: Matrix,
    n_components: ComponentSpec,
    scale: bool,
    ddof: int,
    sign: str,
    names: ColumnNames,
    solver: str = "auto",
    centre: bool = True,
    full_precision: bool = False,
) -> MatrixFit:
    """Like `fit_pca`, for a `Matrix`.

    `solver` is the key in `SOLVER_ALIASES` of the solver to try first. `full_precision` iterates to machine
    precision instead of to the documented tolerance.
    """
    request = build_request(n_components, scale, ddof, sign, matrix.traits.is_float32)
    if full_precision:
        request = request._replace(full_precision=True)
    if not centre:  # no mean is estimated, so no degree of freedom is lost
        matrix, request, ddof = matrix.to_uncentred(), request._replace(is_centred=False), 0
    traits = matrix.traits
    request.validate_shape(traits.n_rows, traits.n_columns)
    if solver not in SOLVER_ALIASES:
        require_valid_name(solver, SOLVER_ALIASES, create_message("solver"))
    if solver == "arpack":  # as in scikit-learn: machine precision, and by default all components but one
        all_but_one = min(traits.n_rows or traits.n_columns, traits.n_columns) - 1
        request = request._replace(
            full_precision=True,
            n_components=all_but_one if request.n_components is None else request.n_components,
        )
    with create_fit_context(traits):
        decomposition, solver_choice, solver_matrix = _execute_plan(
            matrix, request, SOLVER_ALIASES[solver], names
        )
        model = _build_model(decomposition, solver_choice, scale, ddof, sign, names, traits.is_float32)
    return MatrixFit(model, partial(_compute_training_scores, model, decomposition, solver_matrix, matrix))


def create_fit_context(traits: MatrixTraits) -> AbstractContextManager[None]:
    """Return the context for a fit. A large one shares the cores and reports progress."""
    return _create_large_fit_context() if is_large(traits) else nullcontext()


@contextmanager
def _create_large_fit_context() -> Iterator[None]:
    with share_cores(), track_progress(PROGRESS_LABEL):
        yield


def _compute_training_scores(
    model: Model, decomposition: Decomposition, solver_matrix: Matrix, input_matrix: Matrix, whiten: bool
) -> OutputArray:
    """Return the scores of the training rows, reusing those of the solver where it computed them."""
    # `transform` rounds a mean that is far larger than the deviations, and both paths must agree.
    has_large_mean = (
        decomposition.scores is not None
        and (np.abs(model.mean) > 1e3 * model.deviations[0] * model.column_divisors).any()
    )
    if (
        decomposition.scores is None
        or len(decomposition.scores) < model.n_components
        or has_large_mean
        or input_matrix.traits.is_remote
    ):
        return model.compute_scores(
            solver_matrix
            if solver_matrix.traits.uses_float32_products == input_matrix.traits.uses_float32_products
            else input_matrix,
            whiten,
        )
    factors = np.sign(np.einsum("ij,ij->i", decomposition.axes, model.axes))
    if model.scale is not None:
        factors *= (model.n_samples - model.ddof) ** 0.5
    if whiten:
        factors /= np.where(model.null_mask, np.inf, model.deviations[: len(factors)])
    return input_matrix.get_array_exporter()(np.multiply(decomposition.scores.T, factors, order="C"))


def compute_column_deviations(X: MatrixLike, ddof: int, row_weights: np.ndarray | None = None) -> np.ndarray:
    """Return the standard deviation of each column, shape (p,), as a fit would compute it."""
    if row_weights is not None:
        X = _absorb_row_weights(X, row_weights)[1]
    return compute_mean_and_std(as_matrix(X), ddof)[1]


def fit_scatter_factor(
    factor: ScatterFactor,
    n_components: ComponentSpec,
    scale: bool,
    ddof: int,
    sign: str,
    names: ColumnNames,
    is_float32: bool,
) -> Model:
    """Fit a model to the merged scatter `factor` of the batches given to `partial_fit`."""
    request = build_request(n_components, scale, ddof, sign)
    with create_fit_context(MatrixTraits(factor.n_factor_rows, len(factor.offset))):
        covariance_result = covariance.solve_factor(factor, request)
        decomposition = covariance_result or svd.solve_factor(factor, request)
    solver_choice = SolverChoice(
        "covariance" if covariance_result else "svd",
        create_message("the batches were merged into one triangular factor"),
    )
    return _build_model(decomposition, solver_choice, scale, ddof, sign, names, is_float32)


def fit_covariance(
    matrix: np.ndarray,
    n_components: ComponentSpec = None,
    *,
    n_samples: int | None,
    scale: bool = False,
    ddof: int = 1,
    sign: str = "largest",
    names: Sequence[str] | None = None,
) -> Model:
    """Fit a model to a covariance or correlation `matrix`, shape (p, p). `n_samples` is None if unknown."""
    request = build_request(n_components, scale, ddof, sign)
    p = len(matrix)
    n = max(n_samples or 0, p + 1 + ddof)
    moments = Moments(n, np.zeros(p), np.zeros(p), np.asarray(matrix, np.float64) * (n - ddof))
    decomposition = covariance.solve_moments(moments, request._replace(n_components=None))
    solver_choice = SolverChoice("covariance", create_message("the matrix was given"))
    model = _build_model(
        decomposition, solver_choice, scale, ddof, sign, None if names is None else tuple(names), False
    )
    request.validate_shape(n, p)
    return replace(
        model.truncate_components(request.resolve_n_components(model.spectrum, n, p)),
        n_samples=n_samples or 0,
    )


def build_request(
    n_components: object, scale: bool, ddof: int, sign: str, is_float32: bool = False
) -> SolverRequest:
    """Validate `n_components`, `ddof` and `sign`, and return a request with the tolerance of the dtype."""
    # Test membership first: building the Message would be a measurable part of a small fit.
    if sign not in SIGN_RULES:
        require_valid_name(sign, SIGN_RULES, create_message("sign rule"))
    if ddof not in (0, 1):
        raise InputError(
            create_message(
                "ddof must be 1 (divide by n - 1) or 0 (divide by n), not {ddof}.", ddof=repr(ddof)
            )
        )
    return SolverRequest(
        _validate_n_components(n_components), scale, TOLERANCE_FLOAT32 if is_float32 else TOLERANCE
    )


def _validate_n_components(n_components: object) -> ComponentSpec:
    if n_components is None or (type(n_components) is int and n_components >= 0):
        return n_components
    if isinstance(n_components, Integral) and not isinstance(n_components, bool) and int(n_components) >= 0:
        return int(n_components)
    if isinstance(n_components, Real) and 0 < float(n_components) < 1:
        return float(n_components)
    if isinstance(n_components, str) and n_components == "mle":
        return n_components
    raise InputError(
        create_message(
            "n_components must be a non-negative integer, a variance ratio between 0 and 1, 'mle' or "
            "None, got {value}.",
            value=repr(n_components),
        )
    )


def _execute_plan(
    matrix: Matrix, request: SolverRequest, preferred_solver: str | None, names: ColumnNames
) -> tuple[Decomposition, SolverChoice, Matrix]:
    """Run the solvers in order of cost, and return the result, the solver choice and the matrix view used.

    A solver that cannot meet the tolerance with float32 products is retried in float64 before the next one.
    """
    failures: SolverFailures = {}
    while True:
        raise_if_cancelled()
        if is_large(matrix.traits):
            matrix = matrix.to_fused_if_faster(
                partial(estimate_seconds_saved, matrix.traits, request.n_components, preferred_solver)
            )
        traits = matrix.traits
        candidates = _list_remaining_solvers(traits, request.n_components, preferred_solver, failures)
        candidate = candidates[0]
        if candidate.pass_seconds and candidate.solver != preferred_solver:
            direct_seconds = next(
                (other.seconds for other in candidates[1:] if fits_in_memory(other.memory_bytes)), math.inf
            )
            max_components = (
                find_max_iterative_components(traits, direct_seconds)
                if direct_seconds < math.inf
                else _estimate_max_components(traits, MAX_FIT_SECONDS)
            )
            request = request._replace(
                max_passes=direct_seconds / candidate.pass_seconds, max_iterative_components=max_components
            )
        try:
            decomposition = SOLVERS[candidate.solver](matrix, request)
            return (
                decomposition,
                SolverChoice(
                    candidate.solver,
                    partial(_explain_solver_choice, candidate.solver, preferred_solver, traits, failures),
                ),
                matrix,
            )
        except (SolverFallbackError, OutOfRangeError) as failure:
            if isinstance(failure, OutOfRangeError):
                raise_if_non_finite(matrix.find_non_finite_cell(), names)
            if traits.uses_float32_products and not getattr(failure, "is_slow", False):
                matrix = matrix.to_float64()
            else:
                failures[candidate.solver] = failure.with_traceback(None)


def _list_remaining_solvers(
    traits: MatrixTraits, n_components: ComponentSpec, preferred_solver: str | None, failures: SolverFailures
) -> Sequence[CostEstimate]:
    """Return the solvers that `failures` do not rule out, starting from the first that fits in memory."""
    candidates: Sequence[CostEstimate] = plan_solvers(traits, n_components, preferred_solver)
    if failures:
        excluded = set(failures)
        if any(isinstance(failure, OutOfRangeError) for failure in failures.values()):
            excluded |= {"covariance", "gram", "krylov"}
        elif excluded & {"covariance", "gram"}:  # both have the same rounding error
            excluded |= {"covariance", "gram"}
        candidates = [candidate for candidate in candidates if candidate.solver not in excluded]
    if not candidates:
        raise InputError(
            create_message(
                "The values of X overflow float64 when they are centred.",
                remedy=create_message("Divide X by a constant."),
            )
        )
    for index, candidate in enumerate(candidates):
        if fits_in_memory(candidate.memory_bytes):
            return candidates[index:]
    purpose = create_message(
        "a PCA of {n_columns:,} columns with {@n_components}",
        n_columns=traits.n_columns,
        n_components=n_components,
    )
    suggested_count = int(float(f"{0.6 * _estimate_max_components(traits, SUGGESTED_FIT_SECONDS):.1g}"))
    remedy = create_message("Use {@n_components} or fewer.", n_components=suggested_count)
    require_memory(
        min(candidate.memory_bytes for candidate in candidates), purpose, remedy if suggested_count else None
    )
    return candidates


def _estimate_max_components(traits: MatrixTraits, seconds: float) -> int:
    """Estimate how many components the Krylov solver finds in `seconds` with this machine's resources."""
    if not is_large(traits):
        return traits.n_columns
    return find_max_iterative_components(
        traits, seconds * max(get_thread_count() / 2, 1), get_available_memory()
    )


def _explain_solver_choice(
    solver: str, preferred_solver: str | None, traits: MatrixTraits, failures: SolverFailures
) -> Message:
    if failures:
        failed_solver, failure = list(failures.items())[-1]
        cause = (
            failure.reason
            if isinstance(failure, SolverFallbackError)
            else create_message("the squares of the values are outside the range of float64")
        )
        return create_message(
            "fallback from the {solver} solver, because {cause}", solver=failed_solver, cause=cause
        )
    if solver == preferred_solver:
        return create_message("it was requested")
    p = traits.n_columns
    if solver == "covariance":
        return create_message("one pass and a {p:,} x {p:,} eigenproblem cost least", p=p)
    if solver == "gram":
        return create_message(
            "with {n:,} rows and {p:,} columns, the rows' inner products cost least", n=traits.n_rows, p=p
        )
    if solver == "krylov":
        return create_message(
            "few components of {p:,} columns are requested, so passes over the data cost least", p=p
        )
    return create_message("it costs least among the solvers that fit in memory")


def _build_model(
    decomposition: Decomposition,
    solver_choice: SolverChoice,
    scale: bool,
    ddof: int,
    sign: str,
    names: ColumnNames,
    is_float32: bool,
) -> Model:
    """Convert singular values to deviations, add the null components and apply the `sign` rule."""
    moments, norms, axes = decomposition.moments, decomposition.norms, decomposition.axes
    n = moments.n_rows
    deviation_factor = (n - ddof) ** -0.5
    column_deviations = norms * deviation_factor
    deviations = decomposition.singular_values * (1 if scale else deviation_factor)
    if decomposition.has_full_spectrum and len(deviations) < min(n, len(norms)):
        deviations = np.append(deviations, np.zeros(min(n, len(norms)) - len(deviations)))
    if len(axes) < decomposition.n_components:
        axes = _append_null_axes(axes, decomposition.n_components, norms == 0)
    return Model(
        mean=moments.shift + moments.offset,
        column_deviations=column_deviations,
        scale=np.where(norms > 0, column_deviations, 1) if scale else None,
        axes=np.multiply(axes, compute_axis_signs(axes, sign)[:, None], order="C"),
        deviations=deviations,
        n_samples=n,
        ddof=int(ddof),
        solver_choice=solver_choice,
        names=names,
        is_float32=is_float32,
    )


def _append_null_axes(axes: np.ndarray, k: int, constant_mask: np.ndarray) -> np.ndarray:
    """Extend `axes` to `k` orthonormal rows. Constant columns are used only as a last resort."""
    n_random = min(k, int(np.count_nonzero(~constant_mask))) - len(axes)
    random_axes = np.empty((0, len(constant_mask)))
    if n_random:
        random_axes = (
            np.random.default_rng(SEED).standard_normal((n_random, len(constant_mask))) * ~constant_mask
        )
    for _ in range(2 if n_random else 0):
        random_axes = np.linalg.qr((random_axes - (random_axes @ axes.T) @ axes).T)[0].T * ~constant_mask
    unit_axes = np.zeros((k - len(axes) - n_random, len(constant_mask)))
    unit_axes[np.arange(len(unit_axes)), np.flatnonzero(constant_mask)[: len(unit_axes)]] = 1
    return np.vstack([axes, random_axes, unit_axes])


def _absorb_row_weights(X: MatrixLike, row_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted mean, and centred rows whose unweighted scatter equals the weighted scatter.

    The rows sqrt(w)·(x - mean) have that scatter, and are orthogonal to sqrt(w). A Householder reflection
    that maps sqrt(w) to the vector of minus ones preserves the scatter and makes their unweighted mean zero.
    """
    values, row_weights = np.asarray(X, np.float64), np.asarray(row_weights, np.float64)
    row_weights = row_weights / row_weights.mean()
    rows = values - values[row_weights.argmax()]
    offset = row_weights @ rows / len(rows)
    rows -= offset
    rows *= np.sqrt(row_weights)[:, None]
    reflector = np.sqrt(row_weights) + 1
    rows -= np.outer(reflector, 2 * (reflector @ rows) / (reflector @ reflector))
    return values[row_weights.argmax()] + offset, rows
