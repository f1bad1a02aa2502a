"""Linear interpolation in time, within each unit of a panel."""

import numpy as np


def interpolate_panel(values: np.ndarray, units: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return a copy of `values`, shape (n, p), with NaN interpolated. `units` and `times` have shape (n,).

    Before a unit's first value and after its last, the nearest is used. A unit with no value keeps its NaN.
    """
    filled, order = values.astype(float), np.lexsort((times, units))
    units, times = units[order], times[order]
    for column in np.flatnonzero(np.isnan(filled).any(axis=0)):
        series = filled[order, column]
        missing, observed = np.flatnonzero(np.isnan(series)), np.flatnonzero(~np.isnan(series))
        if not observed.size:
            continue
        insertion_points = np.searchsorted(observed, missing)
        before, after = (
            observed[(insertion_points - 1).clip(0)],
            observed[insertion_points.clip(max=len(observed) - 1)],
        )
        has_before, has_after = units[before] == units[missing], units[after] == units[missing]
        before, after = np.where(has_before, before, after), np.where(has_after, after, before)
        span = times[after] - times[before]
        fractions = (times[missing] - times[before]) / np.where(span == 0, np.inf, span)
        estimates = series[before] + fractions * (series[after] - series[before])
        filled[order[missing], column] = np.where(has_before | has_after, estimates, np.nan)
    return filled
