"""Rotations. Loadings have shape (k, p), one component per row; the rotated loadings are T @ loadings."""

from functools import cache

import numpy as np

from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.stats.rows import argsort_descending
from eigenlens.stats.structure.components import ZERO_SUM_TOLERANCE, RetainedComponents, divide_or_zero
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

OBLIQUE_METHODS = ("promax", "oblimin")
PROMAX_POWER = 4
ANGLE_TOLERANCE = 1e-10  # radians
MAX_ITERATIONS = 20_000


def compute_rotation_matrix(
    loadings: np.ndarray, method: str = "varimax", normalize: bool = True
) -> np.ndarray:
    """Return T, shape (k, k). The rotated components have variance 1 and the correlations inv(T·Tᵀ).

    `normalize` applies Kaiser normalization, which weights the variables equally whatever their communality.
    Promax always starts from the normalized varimax solution, as in both SPSS and R.
    """
    loadings = loadings / np.abs(loadings).max(
        axis=(-2, -1), keepdims=True, initial=1e-300
    )  # so that fourth powers cannot overflow
    criterion_loadings = _normalize_columns(loadings) if normalize else loadings
    if method == "promax":
        rotation = _solve_orthomax(_normalize_columns(loadings), gamma=1)
        return _solve_promax(rotation @ loadings, rotation @ criterion_loadings) @ rotation
    rotation = _solve_orthomax(criterion_loadings, gamma=0 if method == "quartimax" else 1)
    return _solve_oblimin(rotation @ criterion_loadings) @ rotation if method == "oblimin" else rotation


def compute_rotation(
    components: RetainedComponents, method: str = "varimax", normalize: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return T (k, k) and the rotated variances (k,), in units of `components.scale_unit` squared.

    The rotated components are in descending order of variance, and the loadings of each have a positive sum.
    """
    # After normalization, loadings and covariances give the same rotation, and loadings are better scaled.
    rotation = compute_rotation_matrix(
        components.loadings if normalize else components.covariances, method, normalize
    )
    structure = np.linalg.inv(rotation).mT if method in OBLIQUE_METHODS else rotation
    variances = np.sum(rotation * structure * components.eigenvalues[..., None, :], axis=-1)
    rotation = rotation * np.where(
        (rotation @ components.loadings).sum(axis=-1, keepdims=True) < -ZERO_SUM_TOLERANCE, -1, 1
    )
    order = argsort_descending(variances)
    return np.take_along_axis(rotation, order[..., None], -2), np.take_along_axis(variances, order, -1)


def _normalize_columns(loadings: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(loadings, axis=-2, keepdims=True)
    # A variable with zero communality stays 0, so that rounding errors are not amplified.
    return divide_or_zero(loadings, np.where(norms > 1e-10, norms, 0))


def _solve_orthomax(loadings: np.ndarray, gamma: float) -> np.ndarray:
    """Return T for `loadings` (..., k, p) by Kaiser's (1958) pairwise rotations.

    `gamma` is 1 for varimax and 0 for quartimax.
    """
    n_components, n_variables = loadings.shape[-2:]
    stack = loadings.reshape(-1, n_components, n_variables)
    # An identity matrix is rotated together with the loadings, and accumulates T.
    state = np.concatenate(
        [stack, np.broadcast_to(np.eye(n_components), (len(stack), n_components, n_components))], axis=-1
    )
    rounds, unconverged = _schedule_pairs(n_components), np.arange(len(stack) if n_components > 1 else 0)
    for _ in range(MAX_ITERATIONS):
        if not unconverged.size:
            return state[..., n_variables:].reshape(*loadings.shape[:-1], n_components)
        active = state[unconverged]
        angles = [_rotate_pairs(active, left, right, n_variables, gamma) for left, right in rounds]
        state[unconverged] = active
        unconverged = unconverged[np.max(angles, axis=0) > ANGLE_TOLERANCE]
    raise _create_convergence_error()


@cache
def _schedule_pairs(n_components: int) -> list[np.ndarray]:
    """Return a round-robin schedule: arrays of shape (2, m) of disjoint pairs, covering each pair once."""
    pairs, round_count = np.transpose(np.triu_indices(n_components, 1)), (n_components - 1) | 1
    pair_rounds = np.where(pairs[:, 1] == round_count, 2 * pairs[:, 0], pairs.sum(axis=1)) % round_count
    return [pairs[pair_rounds == round_index].T for round_index in np.unique(pair_rounds)]


def _rotate_pairs(
    state: np.ndarray, left: np.ndarray, right: np.ndarray, n_variables: int, gamma: float
) -> np.ndarray:
    """Rotate the row pairs (`left`, `right`) of `state` in place, as complex numbers.

    Return each matrix's largest angle, in radians.
    """
    points = state[:, left] + 1j * state[:, right]
    squares = points[..., :n_variables] ** 2
    fourth_moment = (squares * squares).sum(axis=-1) - gamma / n_variables * squares.sum(axis=-1) ** 2
    has_gradient = np.abs(fourth_moment) > 1e-10 * np.vecdot(squares, squares).real
    angles = np.arctan2(fourth_moment.imag, fourth_moment.real) * has_gradient / 4
    points *= np.exp(-1j * angles)[..., None]
    state[:, left], state[:, right] = points.real, points.imag
    return np.abs(angles).max(axis=-1)


def _solve_promax(varimax_loadings: np.ndarray, criterion_loadings: np.ndarray) -> np.ndarray:
    """Return Hendrickson and White's least-squares fit to a power of `criterion_loadings`, shape (k, k)."""
    target = criterion_loadings * np.abs(criterion_loadings) ** (PROMAX_POWER - 1)
    rotation = np.linalg.lstsq(varimax_loadings.T, target.T)[0].T
    return rotation * np.linalg.norm(np.linalg.inv(rotation), axis=0)[:, None]


def _solve_oblimin(loadings: np.ndarray) -> np.ndarray:
    """Return T for direct oblimin with delta 0, which minimizes cross products of squared loadings."""
    from scipy.optimize import minimize

    n_components = len(loadings)
    # Smaller steps along components of little variance, where the criterion is steep and would stall.
    eigenvalues, eigenvectors = np.linalg.eigh(loadings @ loadings.T)
    damping = (eigenvectors * (eigenvalues / eigenvalues[-1]).clip(1e-16) ** 0.25) @ eigenvectors.T

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        directions = damping @ parameters.reshape(n_components, n_components)
        norms = np.linalg.norm(directions, axis=0)
        directions /= norms
        rotation = np.linalg.inv(directions)
        pattern = rotation @ loadings
        squares = pattern**2
        other_squares = squares.sum(axis=0) - squares
        gradient = -rotation.T @ ((pattern * other_squares) @ pattern.T)
        gradient -= directions * np.sum(directions * gradient, axis=0)
        return float(np.vdot(squares, other_squares)) / 4, (damping @ gradient / norms).ravel()

    initial_parameters = _normalize_columns(np.linalg.inv(damping)).ravel()
    solver_options = {"ftol": 0, "gtol": 1e-12, "maxiter": MAX_ITERATIONS, "maxfun": 2 * MAX_ITERATIONS}
    with limit_blas_threads():  # avoid contention between the thread pools of NumPy and SciPy
        solution = minimize(
            compute_loss_and_gradient, initial_parameters, jac=True, method="L-BFGS-B", options=solver_options
        )
    if np.abs(solution.jac).max() > 1e-5 * max(1, solution.fun):
        raise _create_convergence_error()
    return np.linalg.inv(_normalize_columns(damping @ solution.x.reshape(n_components, n_components)))


def _create_convergence_error() -> InputError:
    return InputError(
        create_message(
            "The rotation did not converge.",
            remedy=create_message("Keep fewer components with {@n_components}."),
        )
    )
