import io
import re

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

from eigenlens.report.document import BulletList, DefinitionList, Equations, Paragraph, TableBlock
from eigenlens.report.render.terminal import print_document, render_text
from eigenlens.report.typeset.numbers import DECIMAL_FORMAT, MIXED_UNIT_FORMAT, P_VALUE_FORMAT, PERCENT_FORMAT
from tests.report.helpers import SPECIAL_NAMES, make_document


def make_table(frame, **options):
    return TableBlock("numbers", "Caption", frame, "Name", **options)


@pytest.mark.parametrize(
    ("number_format", "value", "expected"),
    [
        (DECIMAL_FORMAT, -1e-9, "0.0000"),
        (MIXED_UNIT_FORMAT, 2.5e-7, "2.5000e-07"),
        (MIXED_UNIT_FORMAT, -3e15, "-3.0000e+15"),
        (MIXED_UNIT_FORMAT, 0.0, "0.0000"),
        (PERCENT_FORMAT, 0.93447, "93.45%"),
        (P_VALUE_FORMAT, 0.0, "<0.001"),
        (P_VALUE_FORMAT, 0.0421, "0.042"),
    ],
)
def test_format_number(number_format, value, expected):
    assert number_format.format_number(value) == expected


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize("seed", range(5))
def test_lines_fit_width_without_truncating_numbers(width, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(4, 12)) * 10.0 ** rng.integers(-3, 12, 12)
    names = ["很长的指标名称" * 9, "x" * 200, "short", "a name with spaces " * 5]
    frame = pd.DataFrame(values, names, names * 3)
    text = render_text(
        make_document(make_table(frame, number_format=MIXED_UNIT_FORMAT, has_user_columns=True)), width=width
    )
    assert max(map(cell_len, text.splitlines())) <= width
    expected_numbers = {
        MIXED_UNIT_FORMAT.adapt_to_magnitude(abs(column).max()).format_number(value)
        for column in values.T
        for value in column
    }
    assert expected_numbers <= set(text.split())


def test_columns_with_chinese_names_are_aligned():
    frame = pd.DataFrame({"能力": [1.0, -20.5, 3.0], "b": [1.0, 2.0, 3.0]}, ["北京", "x", "内蒙古 A"])
    lines = render_text(make_document(make_table(frame))).splitlines()[-5:]
    assert len(set(map(cell_len, lines))) == 1


def test_chinese_text_wraps_but_not_before_punctuation():
    lines = render_text(make_document(Paragraph("方差贡献率很高。" * 40)), width=43).splitlines()[3:]
    assert "".join(lines) == "方差贡献率很高。" * 40
    assert all(cell_len(line) <= 43 and not line.startswith("。") for line in lines)


def test_truncated_table_reports_its_size_and_csv_file():
    text = render_text(make_document(make_table(pd.DataFrame(np.ones((5000, 40))))))
    assert "Showing 50 of 5,000 rows. Showing 12 of 40 columns." in text
    assert "numbers.csv" in text


def test_truncated_equation_keeps_largest_terms():
    coefficients = pd.DataFrame({"PC1": np.r_[np.full(99, 0.01), -0.9]}, [f"g{j}" for j in range(100)])
    text = render_text(make_document(Equations(coefficients)))
    assert "PC1 = -0.9000 × g99 + 0.0100 × g0" in text
    assert "8 largest of 100 terms" in text


def test_user_columns_are_not_looked_up_in_glossary():
    text = render_text(make_document(make_table(pd.DataFrame({"ratio": [0.5]}), has_user_columns=True)))
    assert text.split()[-1] == "0.5000"
    assert "Share" not in text


def test_markup_and_control_codes_in_names_are_not_interpreted():
    frame = pd.DataFrame(np.eye(len(SPECIAL_NAMES)), SPECIAL_NAMES, SPECIAL_NAMES)
    blocks = [
        make_table(frame),
        Equations(frame),
        BulletList(SPECIAL_NAMES),
        DefinitionList([("a", SPECIAL_NAMES[-1])]),
    ]
    console = Console(file=io.StringIO(), force_terminal=True, color_system=None, width=80)
    print_document(make_document(*blocks, Paragraph(":smile: \u202eabc")), "en", console)
    output = console.file.getvalue()
    assert all(name in output for name in [*SPECIAL_NAMES[:-1], ":smile:"])
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", output)
