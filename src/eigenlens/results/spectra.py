"""Find the wavelengths at which each component peaks."""

import numpy as np
import pandas as pd

from eigenlens.inference.rules.spectra import Spectrum
from eigenlens.pipeline.fit_result import FitResult
from eigenlens.results import tables

MAX_PEAKS = 3  # of each sign
MIN_PEAK_FRACTION = 0.5  # of the component's largest absolute entry
MIN_PEAK_SEPARATION_FRACTION = 0.04  # of the spectrum's length


def get_spectral_loadings(fit_result: FitResult) -> pd.DataFrame:
    """Return the loadings, or the axes if unscaled, where correlations would amplify baseline noise."""
    return tables.get_loadings(fit_result) if fit_result.scale else tables.get_axes(fit_result)


def find_spectral_peaks(spectrum: Spectrum, curve: pd.Series) -> tuple[list[str], list[str]]:
    """Return the variables at the highest peaks and at the deepest troughs of `curve`, largest first."""
    from scipy.ndimage import maximum_filter1d

    values = curve.to_numpy()[spectrum.column_indices]
    min_separation = max(1, int(MIN_PEAK_SEPARATION_FRACTION * len(values)))

    def find_maxima(heights: np.ndarray) -> list[str]:
        is_maximum = heights == maximum_filter1d(heights, 2 * min_separation + 1, mode="nearest")
        peak_indices = np.flatnonzero(is_maximum & (heights >= MIN_PEAK_FRACTION * np.abs(values).max()))
        # Keep only the first point of a plateau.
        peak_indices = peak_indices[np.diff(peak_indices, prepend=-np.inf) > min_separation]
        return curve.index[
            spectrum.column_indices[peak_indices[np.argsort(-heights[peak_indices])[:MAX_PEAKS]]]
        ].tolist()

    return find_maxima(values), find_maxima(-values)
