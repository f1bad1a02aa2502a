"""Probabilistic PCA (Tipping and Bishop, 1999): the Gaussian distribution that a model defines."""

import math

import numpy as np

from eigenlens.matrices.protocol import Matrix, RowFunction
from eigenlens.matrices.types import Array, OutputArray
from eigenlens.model import Model


def compute_noise_variance(model: Model) -> float:
    """Return the residual variance averaged over all p - k remaining directions, even if n < p."""
    k, p = model.axes.shape
    return model.residual_variance / (p - k) if k < p else 0.0


def compute_covariance(model: Model) -> np.ndarray:
    return _assemble_matrix(model, model.eigenvalues, compute_noise_variance(model), model.column_divisors)


def compute_precision(model: Model) -> np.ndarray:
    return _assemble_matrix(model, *_invert_variances(model), 1 / model.column_divisors)


def compute_log_density(model: Model, matrix: Matrix) -> OutputArray:
    """Return each row's log-density, shape (n,), in the data's units, without building a (p, p) matrix."""
    (k, p), (axis_precisions, noise_precision), divisors = (
        model.axes.shape,
        _invert_variances(model),
        model.column_divisors,
    )
    log_determinant = (
        2 * np.log(divisors).sum() - np.log(axis_precisions).sum() - (p - k) * math.log(noise_precision or 1)
    )
    log_normaliser = np.array([-(p * math.log(2 * math.pi) + log_determinant) / 2])
    constants = (
        1 / divisors,
        model.axes,
        -axis_precisions[:, None] / 2,
        np.full((p, 1), -noise_precision / 2),
        log_normaliser,
    )
    return matrix.to_float64().map_rows(RowFunction(_compute_block_log_density, model.mean, constants, 1))[
        :, 0
    ]


def _compute_block_log_density(
    block: Array,
    factors: Array,
    axes: Array,
    axis_weights: Array,
    noise_weights: Array,
    log_normaliser: Array,
) -> Array:
    residuals = block * factors
    scores = residuals @ axes.T
    residuals -= scores @ axes
    residuals *= residuals
    return (scores * scores) @ axis_weights + residuals @ noise_weights + log_normaliser


def _invert_variances(model: Model) -> tuple[np.ndarray, float]:
    """Return the precision along each axis, shape (k,), and that of the noise.

    A zero variance is raised to the rounding level, so a row outside the data's subspace is very unlikely.
    """
    (k, p), floor = model.axes.shape, np.finfo(np.float64).eps * model.spectrum[0]
    axis_variances = np.where(model.eigenvalues > 0, model.eigenvalues, floor)
    return 1 / axis_variances, 1 / (compute_noise_variance(model) or floor) if k < p else 0.0


def _assemble_matrix(
    model: Model, axis_values: np.ndarray, noise_value: float, column_factors: np.ndarray
) -> np.ndarray:
    """Build the scaled (p, p) matrix with `axis_values` along the axes and `noise_value` elsewhere."""
    axes = model.axes * column_factors
    matrix = (axes.T * (axis_values - noise_value)) @ axes
    matrix.reshape(-1)[:: len(matrix) + 1] += noise_value * column_factors**2
    return matrix
