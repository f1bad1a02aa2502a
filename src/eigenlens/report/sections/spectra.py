"""Loadings of spectra, which are displayed as curves and described by their peaks."""

from collections.abc import Iterator

import numpy as np

from eigenlens import results
from eigenlens.report.document import Block, TableBlock
from eigenlens.report.sections.context import ReportContext
from eigenlens.report.typeset.glossary import VARIABLE_HEADER
from eigenlens.report.typeset.numbers import CORRELATION_FORMAT
from eigenlens.results import Spectrum
from eigenlens.utils.messages import Message, create_message

MAX_PEAK_COMPONENTS = 3
MIN_BASELINE_COSINE = 0.9  # cosine with a constant vector, above which a component is a baseline shift


def build_spectrum_loadings(context: ReportContext, spectrum: Spectrum) -> Iterator[Block]:
    """Yield the loading curves and tables. Only the Excel report shows rows other than the peaks."""
    fit_result = context.fit_result
    curves = results.get_spectral_loadings(fit_result).iloc[:, :MAX_PEAK_COMPONENTS]
    names = [
        name
        for _, curve in curves.items()
        for extrema in results.find_spectral_peaks(spectrum, curve)
        for name in extrema
    ]
    peak_indices = np.unique(curves.index.get_indexer(names))
    order = np.r_[peak_indices, np.delete(np.arange(len(curves)), peak_indices)]
    note = create_message(
        "A loading is a variable's correlation with a component. "
        "The peaks and troughs of the leading components come first."
    )
    yield context.create_figure(create_message("Loadings along the spectrum"), "loadings")
    table = results.get_loadings(fit_result)
    yield TableBlock(
        "loadings",
        create_message("Loadings"),
        table,
        VARIABLE_HEADER,
        CORRELATION_FORMAT,
        row_order=order,
        max_rows=len(peak_indices),
        note=note,
    )
    if not context.is_summary:
        yield TableBlock(
            "axes",
            create_message("Eigenvectors"),
            results.get_axes(fit_result),
            VARIABLE_HEADER,
            row_order=order,
            max_rows=len(peak_indices),
        )


def describe_spectral_components(
    context: ReportContext, spectrum: Spectrum, n_described: int
) -> Iterator[Message]:
    variance_ratios = results.get_variance_table(context.fit_result)["ratio"]
    for name, curve in results.get_spectral_loadings(context.fit_result).iloc[:, :n_described].items():
        values = curve.to_numpy()[spectrum.column_indices]
        peaks, troughs = results.find_spectral_peaks(spectrum, curve)
        fields = {"name": name, "variance_ratio": variance_ratios[name], "peaks": peaks, "troughs": troughs}
        if values.mean() > MIN_BASELINE_COSINE * np.sqrt(np.mean(values**2)):
            yield create_message(
                "{name} ({variance_ratio:.1%}) raises or lowers the whole spectrum.", **fields
            )
        elif peaks and troughs:
            yield create_message(
                "{name} ({variance_ratio:.1%}) has peaks at {peaks}, and troughs at {troughs}.", **fields
            )
        elif peaks:
            yield create_message("{name} ({variance_ratio:.1%}) has peaks at {peaks}.", **fields)
        elif troughs:
            yield create_message("{name} ({variance_ratio:.1%}) has troughs at {troughs}.", **fields)
