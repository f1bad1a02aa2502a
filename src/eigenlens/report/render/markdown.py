"""Rendering as Markdown, with formulas in LaTeX."""

import re
from collections.abc import Iterable, Iterator

from eigenlens.report.document import Block, BulletList, Document, Equations, Formula, Paragraph, TableBlock
from eigenlens.report.typeset.layout import (
    TableLayout,
    TableLimits,
    format_text,
    join_sentences,
    lay_out_equations,
    lay_out_table,
)

TABLE_LIMITS = TableLimits(max_rows=20, max_columns=10, max_cells=200)
_SPECIAL_CHARACTERS_PATTERN = re.compile(r"[\\`*_\[\]<>|~#&]")


def render_markdown(document: Document, lang: str) -> str:
    parts = [f"# {_escape_markdown(format_text(document.title, lang))}"] if document.title else []
    for section in document.sections:
        if section.title:
            parts.append(f"## {_escape_markdown(format_text(section.title, lang))}")
        for block in section.blocks:
            parts += _render_block(block, lang)
    return "\n\n".join(parts) + "\n"


def _escape_markdown(text: str) -> str:
    # A backslash does not hide a dollar sign from a notebook's MathJax; an element around it does.
    return _SPECIAL_CHARACTERS_PATTERN.sub(r"\\\g<0>", text).replace("$", r"<span>\$</span>")


def _render_block(block: Block, lang: str) -> Iterator[str]:
    match block:
        case Paragraph():
            yield _escape_markdown(join_sentences(block.sentences, lang))
        case BulletList():
            yield _render_list(format_text(item, lang) for item in block.items)
        case Formula():
            yield f"$$\n{block.latex}\n$$"
        case Equations():
            equations, notes = lay_out_equations(block, lang, TABLE_LIMITS)
            yield _render_list(" ".join(terms) for terms in equations)
            yield from map(_escape_markdown, notes)
        case TableBlock():
            layout = lay_out_table(block, lang, TABLE_LIMITS)
            yield f"**{_escape_markdown(layout.caption)}**"
            yield _render_matrix(layout, block) if block.symbol else _render_table(layout)
            yield from map(_escape_markdown, layout.notes)


def _render_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_escape_markdown(item)}" for item in items)


def _render_table(layout: TableLayout) -> str:
    columns = [
        [
            _escape_markdown(column.header),
            "--:" if column.is_numeric else ":--",
            *map(_escape_markdown, column.texts),
        ]
        for column in layout.columns
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _render_matrix(layout: TableLayout, table: TableBlock) -> str:
    columns = [[format_latex_number(text) for text in column.texts] for column in layout.columns[1:]]
    if len(columns) < table.shape[1]:
        columns.append([r"\cdots"] * layout.n_rows)
    rows = [" & ".join(row) for row in zip(*columns, strict=True)]
    if len(rows) < table.shape[0]:
        rows.append(" & ".join([r"\vdots"] * len(columns)))
    body = " \\\\\n".join(rows)
    return f"$$\n{table.symbol} = \\begin{{bmatrix}}\n{body}\n\\end{{bmatrix}}\n$$"


def format_latex_number(text: str) -> str:
    """Convert a formatted number, such as "1.5e-07" or "12%", to LaTeX."""
    mantissa, _, exponent = text.partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else text.replace("%", r"\%")
