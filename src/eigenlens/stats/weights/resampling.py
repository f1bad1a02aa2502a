"""Vectorized fits to many resamples. A resample is represented by a weight for each row."""

import numpy as np

from eigenlens.stats.structure.components import RetainedComponents, divide_or_zero

CONSTANT_VARIANCE_TOLERANCE = 1e-12  # variance / mean square, below which a resampled column is constant


def draw_counts(rng: np.random.Generator, n_resamples: int, n_rows: int) -> np.ndarray:
    """Return how often each row occurs in each resample with replacement, shape (n_resamples, n_rows)."""
    flat_indices = rng.integers(n_rows, size=(n_resamples, n_rows)) + n_rows * np.arange(n_resamples)[:, None]
    return np.bincount(flat_indices.ravel(), minlength=n_resamples * n_rows).reshape(n_resamples, n_rows)


def fit_resamples(
    rows: np.ndarray, weights: np.ndarray, scale: bool, n_components: int
) -> tuple[RetainedComponents, np.ndarray]:
    """Return the leading components and the column scale factors for each row of `weights` (n_resamples, n).

    `rows` (n, p) must be centered, so that subtracting a resample's small mean loses no precision.
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    means, mean_squares = weights @ rows, weights @ rows**2
    variances = mean_squares - means**2
    stds = np.sqrt(np.where(variances > CONSTANT_VARIANCE_TOLERANCE * mean_squares, variances, 0))
    column_scales = divide_or_zero(np.ones(1), stds) if scale else (stds > 0).astype(float)
    decompose = _decompose_covariance if len(rows) >= rows.shape[1] else _decompose_gram
    axes, eigenvalues = decompose(rows, np.sqrt(weights)[..., None], means, column_scales, n_components)
    return RetainedComponents(axes, eigenvalues, stds * column_scales), column_scales


def match_axes(axes: np.ndarray, fitted_axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index and sign of the axis in `axes` that matches each of `fitted_axes` (k, p).

    Both have shape (n_resamples, k). Matching is greedy, in descending order of absolute cosine.
    """
    cosines = fitted_axes @ axes.mT
    similarities, resample_indices = np.abs(cosines), np.arange(len(axes))
    matched_indices = np.empty(cosines.shape[:2], dtype=int)
    for _ in fitted_axes:
        fitted_index, matched_index = np.divmod(
            similarities.reshape(len(axes), -1).argmax(axis=1), axes.shape[1]
        )
        matched_indices[resample_indices, fitted_index] = matched_index
        similarities[resample_indices, fitted_index, :] = similarities[
            resample_indices, :, matched_index
        ] = -1
    return matched_indices, np.where(
        np.take_along_axis(cosines, matched_indices[..., None], -1)[..., 0] < 0, -1, 1
    )


def _decompose_covariance(
    rows: np.ndarray,
    sqrt_weights: np.ndarray,
    means: np.ndarray,
    column_scales: np.ndarray,
    n_components: int,
) -> tuple[np.ndarray, np.ndarray]:
    weighted = rows * sqrt_weights
    covariances = weighted.mT @ weighted - means[:, None] * means[..., None]
    return _compute_leading_eigenpairs(
        covariances * column_scales[:, None] * column_scales[..., None], n_components
    )


def _decompose_gram(
    rows: np.ndarray,
    sqrt_weights: np.ndarray,
    means: np.ndarray,
    column_scales: np.ndarray,
    n_components: int,
) -> tuple[np.ndarray, np.ndarray]:
    weighted = (rows - means[:, None]) * sqrt_weights * column_scales[:, None]
    vectors, eigenvalues = _compute_leading_eigenpairs(weighted @ weighted.mT, n_components)
    return divide_or_zero(vectors @ weighted, np.sqrt(eigenvalues)[..., None]), eigenvalues


def _compute_leading_eigenpairs(matrices: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray]:
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    eigenvalues, eigenvectors = (
        eigenvalues[:, ::-1][:, :n_components],
        np.ascontiguousarray(eigenvectors.mT[:, ::-1][:, :n_components]),
    )
    # A resample has fewer distinct rows than the data, and so may have fewer components.
    return eigenvectors, np.where(eigenvalues > 1e-14 * eigenvalues[:, :1], eigenvalues, 0)
