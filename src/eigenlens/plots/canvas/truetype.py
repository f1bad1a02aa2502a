"""Conversion of PostScript font outlines to TrueType for embedding in a PDF.

Noto Sans CJK, Source Han Sans and the Chinese fonts of macOS have PostScript outlines. Matplotlib embeds
them unconverted but declared as TrueType, which PDF viewers and publishers' checks reject.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text

from eigenlens.plots.canvas.fonts import (
    CJK_CHARACTER_PATTERN,
    PAN_CJK_FAMILIES,
    SIMPLIFIED_FAMILIES,
    TRADITIONAL_FAMILIES,
)

if TYPE_CHECKING:
    from fontTools.ttLib import TTFont

UNITS_PER_EM = 2048


@contextmanager
def substitute_truetype_fonts(figure: Figure) -> Iterator[None]:
    """Temporarily replace the PostScript-outline fonts in `figure` with a TrueType subset of them."""
    texts_by_files: dict[tuple[str, ...], list[Text]] = {}
    for text in figure.findobj(Text):
        if CJK_CHARACTER_PATTERN.search(text.get_text()) and text.get_fontfamily()[-1] in (
            *SIMPLIFIED_FAMILIES,
            *TRADITIONAL_FAMILIES,
            *PAN_CJK_FAMILIES,
        ):
            texts_by_files.setdefault(_find_font_files(text.get_fontproperties()), []).append(text)
    with ExitStack() as stack:
        for files, texts in texts_by_files.items():
            sources = [stack.enter_context(_open_font(file)) for file in files]
            if all("glyf" in source for source in sources):
                continue
            path = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))) / "font.ttf"
            _write_truetype_subset(
                sources, {character for text in texts for character in text.get_text() + " lp"}, path
            )
            for text in texts:
                font: Any = text.get_fontproperties()
                stack.callback(font.set_file, font.get_file())
                font.set_file(path)
        yield


def _find_font_files(font: FontProperties) -> tuple[str, ...]:
    """Return the font file of each family of `font`, in fallback order."""
    single_family = font.copy()
    files = []
    for family in font.get_family():
        single_family.set_family(family)
        files.append(findfont(single_family))
    return tuple(files)


def _open_font(file: str) -> TTFont:
    from fontTools.ttLib import TTFont

    return TTFont(str(file), fontNumber=getattr(file, "face_index", 0), lazy=True)


def _write_truetype_subset(sources: list[TTFont], characters: Iterable[str], path: Path) -> None:
    """Write a TrueType font to `path`, taking each of `characters` from the first source that has it."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    names, glyphs, widths = {}, {".notdef": TTGlyphPen(None).glyph()}, {".notdef": UNITS_PER_EM}
    for code in sorted(map(ord, characters)):
        if source := next((font for font in sources if code in font.getBestCmap()), None):
            names[code] = name = f"u{code:04X}"
            glyphs[name], widths[name] = _convert_glyph(source, code)
    builder = FontBuilder(UNITS_PER_EM, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (widths[name], glyph.xMin) for name, glyph in glyphs.items()})
    header, scale = sources[0]["hhea"], _get_unit_scale(sources[0])
    ascent, descent = round(header.ascent * scale), round(header.descent * scale)
    builder.setupHorizontalHeader(ascent=ascent, descent=descent)
    builder.setupNameTable({"familyName": "Chart Sans", "styleName": "Regular", "psName": "ChartSans"})
    builder.setupOS2(sTypoAscender=ascent, sTypoDescender=descent, fsType=0)
    builder.setupPost()
    builder.save(str(path))


def _convert_glyph(source: TTFont, code: int) -> tuple[object, int]:
    """Return the outline of the character `code` as quadratic curves, and its advance width in font units."""
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.recordingPen import DecomposingRecordingPen
    from fontTools.pens.transformPen import TransformPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    outlines, scale = source.getGlyphSet(), _get_unit_scale(source)
    glyph = outlines[source.getBestCmap()[code]]
    recording = DecomposingRecordingPen(outlines)
    pen = TTGlyphPen(None)
    glyph.draw(recording)
    quadratic_pen = Cu2QuPen(pen, max_err=1, reverse_direction="glyf" not in source)
    recording.replay(TransformPen(quadratic_pen, (scale, 0, 0, scale, 0, 0)))
    return pen.glyph(), round(glyph.width * scale)


def _get_unit_scale(source: TTFont) -> float:
    return UNITS_PER_EM / source["head"].unitsPerEm
