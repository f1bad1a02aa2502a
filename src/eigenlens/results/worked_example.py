"""The intermediate matrices of the step-by-step calculation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from eigenlens.pipeline.fit_result import FitResult
from eigenlens.pipeline.metadata import make_component_names
from eigenlens.results.suitability import require_finite_variance
from eigenlens.stats.rows import make_block_slices
from eigenlens.utils.errors import InputError


def require_worked_example(fit_result: FitResult) -> None:
    if fit_result.worked_calculation_error:
        raise InputError(fit_result.worked_calculation_error)
    require_finite_variance(fit_result)


def get_column_means(fit_result: FitResult) -> pd.DataFrame:
    """Return each variable's `mean`, and its `sd` if the fit is standardised."""
    table = pd.DataFrame({"mean": fit_result.model.mean}, fit_result.variables)
    return table if fit_result.model.scale is None else table.assign(sd=fit_result.model.scale)


def get_first_rows(fit_result: FitResult, row_count: int, centred: bool) -> pd.DataFrame:
    """Return the first `row_count` rows of the data X, or of the standardised data Z if `centred`."""
    table = fit_result.get_dense_table()
    values = fit_result.model.standardise(table.values[:row_count]) if centred else table.values[:row_count]
    return pd.DataFrame(values, table.samples[:row_count], fit_result.variables)


def compute_covariance_submatrix(fit_result: FitResult, variable_count: int) -> pd.DataFrame:
    """Return the covariance matrix of the first `variable_count` analysed variables."""
    if fit_result.metadata.has_dense_rows:
        values = sum(
            block[:, :variable_count].T @ block[:, :variable_count]
            for block in _iter_scaled_blocks(fit_result)
        )
    else:
        values = (
            fit_result.full_model.axes[:, :variable_count].T * fit_result.full_model.eigenvalues
        ) @ fit_result.full_model.axes[:, :variable_count]
    return pd.DataFrame(values, fit_result.variables[:variable_count], fit_result.variables[:variable_count])


def get_eigenvectors(fit_result: FitResult, include_dropped: bool) -> pd.DataFrame:
    model = fit_result.full_model if include_dropped else fit_result.model
    axes = model.axes[: model.rank]
    return pd.DataFrame(axes.T, fit_result.variables, make_component_names(len(axes)))


def compute_projection_error(fit_result: FitResult) -> float:
    """Measure the residual variance on the rows. Total minus kept variance would not be a check."""
    axes = fit_result.model.axes
    return sum(np.square(block - block @ axes.T @ axes).sum() for block in _iter_scaled_blocks(fit_result))


def _iter_scaled_blocks(fit_result: FitResult) -> Iterator[np.ndarray]:
    """Yield row blocks of Z, scaled so that their ZᵀZ sum to the covariance matrix."""
    values, weights = fit_result.get_dense_table().values, fit_result.effective_row_weights
    for rows in make_block_slices(*values.shape):
        row_factors = weights[rows, None] / (len(weights) - fit_result.model.ddof)
        yield fit_result.model.standardise(values[rows]) * np.sqrt(row_factors)
