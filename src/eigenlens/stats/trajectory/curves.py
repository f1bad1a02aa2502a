"""Principal curves as a mixture model: a sample is a point of a smooth curve plus noise (Tibshirani, 1992).

The noise has a full covariance matrix, so a direction with high variance but no structure does not attract
the curve. `datasets` has shape (n_datasets, n_samples, n_dimensions), so simulations are fitted in batches.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from eigenlens.stats.rows import compute_squared_norms
from eigenlens.utils.progress import raise_if_cancelled

NOISE_FLOOR = 0.01  # fraction of PC1's variance; downweights patterns in minor components
MAX_LANDMARKS = 40


@dataclass(frozen=True)
class CurveFamily:
    """Polynomials, or Fourier series if `closed`, with `n_terms` coefficients for each dimension.

    During fitting, the curve is discretised into `n_nodes` equally likely points.
    """

    n_terms: int
    n_nodes: int
    closed: bool = False

    def evaluate_basis(self, parameters: np.ndarray) -> np.ndarray:
        """Return the basis at `parameters` in [0, 1], shape (len(parameters), n_terms)."""
        if not self.closed:
            return np.polynomial.legendre.legvander(2 * parameters - 1, self.n_terms - 1)
        angles = 2 * np.pi * np.outer(parameters, np.arange(1, self.n_terms // 2 + 1))
        return np.column_stack([np.ones_like(parameters), np.cos(angles), np.sin(angles)])


@dataclass(frozen=True)
class CurveFits:
    family: CurveFamily
    coefficients: np.ndarray  # (n_datasets, n_terms, n_dimensions)
    noise_covariance: np.ndarray  # (n_datasets, n_dimensions, n_dimensions)
    log_likelihood_gain: np.ndarray  # (n_datasets,), relative to a single Gaussian

    def evaluate(self, parameters: np.ndarray) -> np.ndarray:
        return self.family.evaluate_basis(parameters) @ self.coefficients


def fit_curves(datasets: np.ndarray, order: np.ndarray, family: CurveFamily, n_iterations: int) -> CurveFits:
    """Fit one curve of `family` to each data set by EM.

    `datasets` must be centred, with a first component of standard deviation 1. `order`, shape
    (n_datasets, n_samples), holds sort keys that give the initial order of the samples along the curve.
    """
    raise_if_cancelled()
    n_samples = datasets.shape[1]
    basis = _evaluate_node_basis(family)
    augmented = np.concatenate(
        [datasets.mT, np.ones((len(datasets), 1, n_samples))], axis=1, dtype=np.float32
    )
    covariance = datasets.mT @ datasets / n_samples + NOISE_FLOOR * np.eye(datasets.shape[2])
    node = np.argsort(np.argsort(order, axis=1), axis=1) * family.n_nodes // n_samples
    responsibilities = (node[:, None, :] == np.arange(family.n_nodes)[:, None]).astype(np.float32)
    for _ in range(n_iterations):
        moments = responsibilities @ augmented.mT
        sums = basis.T @ moments[..., :-1]
        coefficients = np.linalg.solve(
            basis.T @ (moments[..., -1:] * basis) + 1e-2 * np.eye(family.n_terms), sums
        )
        noise = covariance - coefficients.mT @ sums / n_samples
        precision = np.linalg.inv(noise)
        responsibilities, log_likelihood = _compute_responsibilities(
            augmented, basis @ coefficients, precision
        )
    covariance_term = np.linalg.slogdet(precision @ covariance)[1] - np.einsum(
        "cij,cij->c", precision, covariance
    )
    return CurveFits(
        family, coefficients, noise, log_likelihood + n_samples / 2 * (covariance_term + datasets.shape[2])
    )


@cache
def _evaluate_node_basis(family: CurveFamily) -> np.ndarray:
    return family.evaluate_basis((np.arange(family.n_nodes) + 0.5) / family.n_nodes)


def _compute_responsibilities(
    augmented: np.ndarray, nodes: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Run the E step. Return the responsibilities, and the nodes' term of each data set's log-likelihood.

    `augmented`, shape (n_datasets, n_dimensions + 1, n_samples), holds the samples above a row of ones.
    The responsibilities have shape (n_datasets, n_nodes, n_samples).
    """
    weighted_nodes = nodes @ precision
    offset = -0.5 * (weighted_nodes * nodes).sum(axis=2, keepdims=True)
    probabilities = np.concatenate([weighted_nodes, offset], axis=2, dtype=np.float32) @ augmented
    max_logit = probabilities.max(axis=1, keepdims=True)
    probabilities -= max_logit
    # Clip to avoid subnormal numbers, which are many times slower and negligible.
    np.exp(np.maximum(probabilities, -40, out=probabilities), out=probabilities)
    totals = probabilities.sum(axis=1, keepdims=True)
    probabilities /= totals
    return probabilities, (np.log(totals / nodes.shape[1]) + max_logit).sum(axis=(1, 2), dtype=float)


def order_by_angle(datasets: np.ndarray) -> np.ndarray:
    """Return each sample's angle in the plane of the first two components, in radians from the widest gap."""
    plane = datasets[..., :2] / np.sqrt(datasets[..., :2].var(axis=1, keepdims=True) + NOISE_FLOOR)
    return measure_from_widest_gap(np.arctan2(plane[..., 1], plane[..., 0]), 2 * np.pi)


def measure_from_widest_gap(angles: np.ndarray, period: float) -> np.ndarray:
    """Shift each row of `angles` modulo `period`, so that 0 is the angle after the row's widest gap."""
    sorted_angles = np.sort(angles, axis=1)
    spacings = np.diff(sorted_angles, axis=1, prepend=sorted_angles[:, -1:] - period)
    return (angles - np.take_along_axis(sorted_angles, spacings.argmax(axis=1)[:, None], axis=1)) % period


def order_by_geodesic(datasets: np.ndarray) -> np.ndarray:
    """Return each sample's shortest-path distance from one end of its data set, through landmarks.

    An edge costs its length to the fourth power, so paths take short steps and follow a winding curve.
    """
    landmarks = _select_landmarks(datasets)
    for _ in range(3):
        nearest = (compute_squared_norms(landmarks)[:, None, :] / 2 - datasets @ landmarks.mT).argmin(axis=2)
        members = (nearest[:, None, :] == np.arange(landmarks.shape[1])[:, None]).astype(float)
        landmarks = (members @ datasets + 1e-9 * landmarks) / (members.sum(axis=2, keepdims=True) + 1e-9)
    cost = (compute_squared_norms(landmarks[:, :, None] - landmarks[:, None]) ** 2).astype(np.float32)
    for via in range(landmarks.shape[1]):
        np.minimum(cost, cost[:, :, via, None] + cost[:, None, via], out=cost)
    distances = cost[np.arange(len(datasets)), cost.sum(axis=2).argmax(axis=1)]
    return np.take_along_axis(distances, nearest, axis=1)


def _select_landmarks(datasets: np.ndarray) -> np.ndarray:
    """Select landmarks by farthest-point sampling, shape (n_datasets, n_landmarks, n_dimensions)."""
    landmarks, dataset_indices = [], np.arange(len(datasets))
    min_distances, squared_norms = np.full(datasets.shape[:2], np.inf), compute_squared_norms(datasets)
    for _ in range(min(MAX_LANDMARKS, datasets.shape[1])):
        landmarks.append(landmark := datasets[dataset_indices, min_distances.argmax(axis=1), None])
        np.minimum(
            min_distances,
            squared_norms + compute_squared_norms(landmark) - 2 * (datasets @ landmark.mT)[..., 0],
            out=min_distances,
        )
    return np.concatenate(landmarks, axis=1)


def order_by_spiral(points: np.ndarray) -> np.ndarray:
    """Return each sample's unwrapped angle in radians on the best spiral through `points`, one data set.

    On a spiral the angle is linear in the radius, which holds even where noise makes the arms overlap.
    """
    plane = points[:, :2] / np.sqrt(points[:, :2].var(axis=0) + NOISE_FLOOR) @ [1, 1j]
    grid = np.linspace(-0.6, 0.6, 7)
    offsets = plane - np.add.outer(grid, 1j * grid).reshape(-1, 1)
    angles, radii = np.angle(offsets), np.abs(offsets)
    radii /= radii.std(axis=1, keepdims=True)
    # Radians per standard deviation of the radius: from 0.5 to 3 turns in total, in both directions.
    rates = np.outer([1, -1], np.linspace(1, 5.5, 10)).ravel()
    coherence = np.array([np.exp(1j * (angles - rate * radii)[:, :500]).mean(axis=1) for rate in rates])
    rate, centre = np.unravel_index(np.abs(coherence).argmax(), coherence.shape)
    expected = rates[rate] * radii[centre] + np.angle(coherence[rate, centre])
    return expected + (angles[centre] - expected + np.pi) % (2 * np.pi) - np.pi
