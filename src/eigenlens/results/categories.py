"""Relate the fitted categorical variables to the components."""

import numpy as np
import pandas as pd

from eigenlens.pipeline.fit_result import FitResult, cache_per_fit
from eigenlens.preprocessing.encoding import encode_categories
from eigenlens.preprocessing.steps.mixed import MixedDataEncoder
from eigenlens.results import tables
from eigenlens.stats.structure.supplementary import compute_category_means
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message


@cache_per_fit
def compute_category_centroids(fit_result: FitResult, count: int = 0) -> pd.DataFrame:
    """Return the mean scores of each fitted category, indexed by the name of its indicator variable."""
    if not (codes := _get_category_codes(fit_result)):
        raise InputError(
            create_message(
                "The fit has no categorical variables.",
                remedy=create_message("To include them, use {@mixed:True}."),
            )
        )
    scores = tables.get_scores(fit_result, count)
    means = [
        compute_category_means(column_codes, scores.to_numpy(), fit_result.effective_row_weights)
        for column_codes in codes.values()
    ]
    return pd.DataFrame(
        np.vstack(means), fit_result.variables[len(fit_result.numeric_variables) :], scores.columns
    )


def count_category_samples(fit_result: FitResult) -> pd.Series:
    counts = np.concatenate(
        [np.bincount(column_codes) for column_codes in _get_category_codes(fit_result).values()]
    )
    return pd.Series(counts, fit_result.variables[len(fit_result.numeric_variables) :], name="count")


@cache_per_fit
def compute_squared_loadings(fit_result: FitResult, count: int = 0) -> pd.DataFrame:
    """Return r² for each numeric column and η² for each categorical column, per component."""
    squares = tables.get_loadings(fit_result, count) ** 2
    if not (codes := _get_category_codes(fit_result)):
        return squares
    weights, numeric_count = fit_result.effective_row_weights, len(fit_result.numeric_variables)
    # η² is the sum over a column's categories of (1 - frequency) times the category's r².
    frequencies = [np.bincount(column_codes, weights) / weights.sum() for column_codes in codes.values()]
    columns = np.repeat(list(codes), list(map(len, frequencies)))
    terms = squares.iloc[numeric_count:].mul(1 - np.concatenate(frequencies), axis=0)
    return pd.concat([squares.iloc[:numeric_count], terms.groupby(columns, sort=False).sum()])


def _get_category_codes(fit_result: FitResult) -> dict[str, np.ndarray]:
    step = fit_result.dataset.preprocessing.find_step(MixedDataEncoder)
    levels = step.levels if step else {}
    return {
        name: encode_categories(tables.get_annotations(fit_result)[name], column_levels)
        for name, column_levels in levels.items()
    }
