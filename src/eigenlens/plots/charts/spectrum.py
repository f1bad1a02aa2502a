"""The loadings of a spectrum, as lines against wavelength."""

import numpy as np

from eigenlens import results
from eigenlens.inference.rules.spectra import Spectrum
from eigenlens.plots.canvas import Canvas
from eigenlens.plots.canvas.style import FAINT_COLOR, PALETTE
from eigenlens.plots.marks.thinning import create_components_note
from eigenlens.results import FitResult
from eigenlens.stats.method_names import METHOD_NAMES
from eigenlens.utils.messages import create_message

# Distinct line styles keep the curves identifiable in greyscale.
LINE_STYLES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), "-")
MIN_GAP_STEPS = 5  # A step this many times the local median is an omitted band, and breaks the line.
MAX_DASHED_POINTS = 600  # Denser curves are too jagged for dashes to be visible.


def draw_spectrum(canvas: Canvas, fit_result: FitResult, spectrum: Spectrum, rotation: str | None) -> None:
    if rotation is None:
        table, ratios = results.get_spectral_loadings(fit_result), results.get_variance_ratios(fit_result)
    else:
        rotated = results.compute_rotation(fit_result, rotation)
        table, ratios = rotated.loadings, rotated.variance["ratio"].to_numpy()
    order = np.argsort(spectrum.positions, kind="stable")
    positions = spectrum.positions[order]
    values = table.to_numpy()[spectrum.column_indices[order], : len(LINE_STYLES)]
    gap_indices = _find_gaps(positions)
    positions, values = (
        np.insert(positions, gap_indices, np.nan),
        np.insert(values, gap_indices, np.nan, axis=0),
    )
    ax, entries = canvas.ax, []
    for index, curve in enumerate(values.T):
        line_style, width = (LINE_STYLES[index], 1.3) if len(positions) <= MAX_DASHED_POINTS else ("-", 0.9)
        (line,) = ax.plot(
            positions, curve, color=PALETTE[index], ls=line_style, lw=width, zorder=3 - index / 10
        )
        entries.append(
            (line, create_message("{name} ({ratio:.1%})", name=table.columns[index], ratio=ratios[index]))
        )
    ax.axhline(0, color=FAINT_COLOR, linewidth=0.8, zorder=1)
    ax.set_xlim(*positions[[-1, 0] if spectrum.is_descending else [0, -1]])
    canvas.add_legend_below(entries)
    if len(entries) < table.shape[1]:
        canvas.add_note(create_components_note(len(entries), table.shape[1]))
    if omitted_count := len(table) - len(order):
        canvas.add_note(
            create_message("Not drawn: {count:variable/variables} beside the spectrum.", count=omitted_count)
        )
    canvas.set_titles(
        create_message("Loadings after {method} rotation", method=METHOD_NAMES[rotation])
        if rotation
        else create_message("Loadings"),
        spectrum.title,
        create_message("Loading")
        if rotation or fit_result.metadata.scale
        else create_message("Eigenvector entry"),
    )


def _find_gaps(positions: np.ndarray) -> np.ndarray:
    """Return the indices of `positions` that follow a gap.

    Each step is compared with the local median, since evenly spaced wavenumbers are uneven wavelengths.
    """
    from scipy.ndimage import median_filter

    steps = np.diff(positions)
    return np.flatnonzero(steps > MIN_GAP_STEPS * median_filter(steps, 21)) + 1
