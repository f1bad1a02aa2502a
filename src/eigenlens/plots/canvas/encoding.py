"""Figure encoding for publication: PDF with TrueType fonts, SVG with editable text, PNG and TIFF."""

import os
import re
from contextlib import nullcontext
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from PIL import Image

from eigenlens.plots.canvas.settings import override_rc_params
from eigenlens.plots.canvas.style import TIFF_DPI
from eigenlens.plots.canvas.truetype import substitute_truetype_fonts

# Timestamps are omitted so that the output is reproducible.
METADATA: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
EDITABLE_TEXT = {"pdf.fonttype": 42, "svg.fonttype": "none"}
_SVG_FONT_FAMILIES_PATTERN = re.compile(
    rb"""(<text [^>]*?font(?:-family)?:[^;"]*'(?:Liberation Sans|Arial)')([^;"]*)"""
)


def enable_editable_text(figure: Figure) -> None:
    """Make `figure.savefig` write editable text, as the charts' `path` argument does."""
    if "savefig" not in vars(figure):
        figure.savefig = partial(_save_figure, figure)  # type: ignore[method-assign]


def _save_figure(figure: Figure, fname: Any, **options: Any) -> None:
    # PdfPages embeds fonts on closing, outside the override, so its pages must use the global settings.
    if hasattr(fname, "savefig"):
        return type(figure).savefig(figure, fname, **options)
    suffix = Path(fname).suffix[1:] if isinstance(fname, str | os.PathLike) else ""
    is_pdf = (options.get("format") or suffix or rcParams["savefig.format"]).lower() == "pdf"
    with override_rc_params(EDITABLE_TEXT), substitute_truetype_fonts(figure) if is_pdf else nullcontext():
        return type(figure).savefig(figure, fname, **options)


def encode_figure(figure: Figure, format: str, dpi: int) -> bytes:
    buffer = BytesIO()
    if format == "tiff":
        # Journals reject the alpha channel that Matplotlib would write.
        rgba_buffer = BytesIO()
        _save_figure(figure, rgba_buffer, format="tiff", dpi=TIFF_DPI, facecolor="auto", transparent=False)
        rgb_image = Image.open(rgba_buffer).convert("RGB")
        rgb_image.save(buffer, "tiff", compression="tiff_lzw", dpi=(TIFF_DPI, TIFF_DPI))
        return buffer.getvalue()
    with override_rc_params({"svg.hashsalt": "eigenlens"}):
        _save_figure(figure, buffer, format=format, dpi=dpi, facecolor="auto", metadata=METADATA[format])
    if format == "svg":  # Add fallback families with the same metrics.
        return _SVG_FONT_FAMILIES_PATTERN.sub(rb"\1, Arial, Helvetica\2, sans-serif", buffer.getvalue())
    return buffer.getvalue()
