"""Rendering for a terminal. Text is wrapped and tables are split to fit; numbers are never truncated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text as Styled

from eigenlens.report.document import (
    TEXT_BLOCK_TYPES,
    Block,
    BulletList,
    DefinitionList,
    Document,
    Equations,
    Formula,
    Paragraph,
    TableBlock,
)
from eigenlens.report.typeset.layout import (
    TableLayout,
    TableLimits,
    TypesetColumn,
    format_text,
    join_sentences,
    lay_out_equations,
    lay_out_table,
    measure_longest_word,
    split_into_panels,
)
from eigenlens.utils.errors import require_language
from eigenlens.utils.shortening import shorten_distinctly
from eigenlens.utils.wrapping import split_at_line_breaks, wrap_segments

TABLE_LIMITS = TableLimits(max_rows=50, max_columns=12, max_cells=600)
DEFAULT_WIDTH = 80
MAX_PARAGRAPH_WIDTH = MAX_CELL_WIDTH = 100
GUTTER = "  "


def print_document(document: Document, lang: str, console: Console) -> None:
    console.print(Styled("\n").join(_render_lines(document, lang, console.width)), soft_wrap=True)


def render_text(document: Document, lang: str = "en", width: int = DEFAULT_WIDTH) -> str:
    require_language(lang)
    return "\n".join(line.plain for line in _render_lines(document, lang, width))


def _render_lines(document: Document, lang: str, width: int) -> list[Styled]:
    lines: list[Styled] = []
    if document.title:
        lines += _wrap_text(format_text(document.title, lang), width, style="bold")
        lines += _wrap_text(format_text(document.subtitle or "", lang), width, style="dim")
        lines.append(Styled())
    for section in document.filter_blocks(*TEXT_BLOCK_TYPES).sections:
        if section.title:
            lines += _wrap_text(format_text(section.title, lang), width, style="bold cyan")
        for block in section.blocks:
            if isinstance(block, TableBlock) and block.caption != section.title:
                lines += _wrap_text(format_text(block.caption, lang), width, style="bold")
            lines += [*_render_block(block, lang, width), Styled()]
    return lines[:-1]


def _render_block(block: Block, lang: str, width: int) -> Iterator[Styled]:
    match block:
        case Paragraph():
            yield from _wrap_text(join_sentences(block.sentences, lang), width)
        case BulletList():
            for item in block.items:
                yield from _wrap_text(format_text(item, lang), width, prefix="- ")
        case DefinitionList():
            names = [format_text(name, lang) for name, _ in block.pairs]
            for name, (_, value) in zip(names, block.pairs, strict=True):
                prefix = _pad_text(name, max(map(cell_len, names))) + GUTTER
                yield from _wrap_text(format_text(value, lang), width, prefix=prefix)
        case Formula():
            yield from _wrap_text(format_text(block.plain, lang), width, prefix=GUTTER)
        case Equations():
            equations, notes = lay_out_equations(block, lang, TABLE_LIMITS)
            for left, *terms in equations:
                yield from _wrap_segments([term + " " for term in terms], width, left + " ")
            yield from _render_notes(notes, width)
        case TableBlock():
            yield from _render_table(lay_out_table(block, lang, TABLE_LIMITS), width)


def _render_notes(notes: Sequence[str], width: int) -> Iterator[Styled]:
    for note in notes:
        yield from _wrap_text(note, width, style="dim")


def _wrap_text(text: str, width: int, prefix: str = "", style: str = "") -> Iterator[Styled]:
    return _wrap_segments(split_at_line_breaks(text), width, prefix, style)


def _wrap_segments(segments: Sequence[str], width: int, prefix: str, style: str = "") -> Iterator[Styled]:
    """Yield `segments` on lines of at most `width`, with `prefix` on the first and a hanging indent."""
    indent = cell_len(prefix)
    for line_index, line in enumerate(
        wrap_segments(segments, max(min(width, MAX_PARAGRAPH_WIDTH) - indent, 20))
    ):
        yield Styled((" " * indent if line_index else prefix) + line, style)


def _render_table(layout: TableLayout, width: int) -> Iterator[Styled]:
    def split_columns(widths: Sequence[int]) -> list[list[int]]:
        return split_into_panels([column_width + len(GUTTER) for column_width in widths], width + len(GUTTER))

    headers = _truncate_texts([column.header for column in layout.columns])
    columns = [replace(column, header=name) for column, name in zip(layout.columns, headers, strict=True)]
    widths = min(_iter_candidate_widths(columns, width), key=lambda widths: len(split_columns(widths)))
    for panel_index, panel in enumerate(split_columns(widths)):
        if panel_index:
            yield Styled()
        yield from _render_panel([(columns[index], widths[index]) for index in panel], layout.n_rows)
    yield from _render_notes(layout.notes, width)


def _iter_candidate_widths(columns: Sequence[TypesetColumn], width: int) -> Iterator[list[int]]:
    """Yield lists of column widths for a terminal of `width`, with progressively narrower headers."""
    # In a table with few columns, text may use all the width that the numeric columns do not.
    max_text_width = max(width * 2 // 5, width - 20 * (len(columns) - 1), 12)
    cell_widths = [
        column.width if column.is_numeric else min(column.width, max_text_width) for column in columns
    ]
    for preferred_header_width in (width, 16, 10):
        header_widths = [
            _measure_header_width(column.header, preferred_header_width, width * 2 // 5) for column in columns
        ]
        yield [max(pair) for pair in zip(cell_widths, header_widths, strict=True)]


def _measure_header_width(header: str, preferred_width: int, max_width: int) -> int:
    lines = wrap_segments(
        split_at_line_breaks(header), min(max(preferred_width, measure_longest_word(header)), max_width)
    )
    return max(map(cell_len, lines), default=1)


def _render_panel(columns: Sequence[tuple[TypesetColumn, int]], n_rows: int) -> Iterator[Styled]:
    headers = [_wrap_cell(column.header, width)[::-1] for column, width in columns]
    for texts in reversed(list(zip_longest(*headers, fillvalue=""))):
        yield _render_row(columns, texts, [True] * len(columns))
    yield Styled(GUTTER.join("-" * width for _, width in columns), "dim")
    cells = [[_wrap_cell(text, width) for text in _truncate_texts(column.texts)] for column, width in columns]
    for row in range(n_rows):
        for texts in zip_longest(*(column[row] for column in cells), fillvalue=""):
            yield _render_row(columns, texts, [column.is_bold(row) for column, _ in columns])


def _wrap_cell(text: str, width: int) -> list[str]:
    return [text] if cell_len(text) <= width else wrap_segments(split_at_line_breaks(text), width)


def _truncate_texts(texts: list[str]) -> list[str]:
    is_too_long = any(cell_len(text) > MAX_CELL_WIDTH for text in texts)
    return shorten_distinctly(texts, MAX_CELL_WIDTH) if is_too_long else texts


def _render_row(
    columns: Sequence[tuple[TypesetColumn, int]], texts: Sequence[str], bold_flags: Sequence[bool]
) -> Styled:
    line = Styled(GUTTER).join(
        Styled(_pad_text(text, width, align_right=column.is_numeric), "bold" if is_bold else "")
        for (column, width), text, is_bold in zip(columns, texts, bold_flags, strict=True)
    )
    line.rstrip()
    return line


def _pad_text(text: str, width: int, *, align_right: bool = False) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if align_right else text + padding
