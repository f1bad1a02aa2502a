import re
import zipfile
from html import escape

import docx
import numpy as np
import pandas as pd
import pytest

from eigenlens import analyze
from eigenlens.report.document import TableBlock
from eigenlens.report.render import excel, html, word
from eigenlens.utils.errors import InputError
from tests.report.helpers import SPECIAL_NAMES, make_correlated_frame, make_document, make_special_names_frame

PRINTABLE_NAMES = SPECIAL_NAMES[:-1]


@pytest.fixture(scope="module")
def analysis():
    return analyze(make_special_names_frame())


@pytest.mark.slow
def test_html_is_self_contained_and_escapes_names(analysis, tmp_path):
    analysis.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    markup = re.sub(r"<script.*?</script>", "", page, flags=re.S)
    assert "</script>" not in markup
    assert all(f">{escape(name)}</td>" in markup for name in PRINTABLE_NAMES)
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', markup))
    for kind in ("Table", "Figure"):
        numbers = [int(number) for number in re.findall(rf"<figcaption>{kind} (\d+)\. ", markup)]
        assert numbers == list(range(1, max(len(numbers), 5) + 1))
    assert "eigenlens-explorer" in markup


@pytest.mark.slow
def test_excel_has_numeric_cells_and_no_formulas(analysis, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    analysis.report(tmp_path / "report.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert not [cell for sheet in workbook for row in sheet for cell in row if cell.data_type == "f"]
    sheet = next(sheet for sheet in workbook if sheet.title.endswith(" Loadings"))
    rows = list(sheet.values)[2 : 2 + len(SPECIAL_NAMES)]
    assert [row[0] for row in rows[:-1]] == PRINTABLE_NAMES
    numbers = [row[1 : 1 + analysis.n_components] for row in rows]
    np.testing.assert_allclose(numbers, analysis.loadings, rtol=1e-15)
    links = [cell.hyperlink.location for (cell,) in workbook["Summary"] if cell.hyperlink]
    assert links == [f"'{name}'!A1" for name in workbook.sheetnames[1:-1]]


@pytest.mark.slow
def test_word_has_three_line_tables_figures_and_east_asian_fonts(analysis, tmp_path):
    analysis.report(tmp_path / "report.docx", lang="zh-TW", full=True)
    word_document = docx.Document(tmp_path / "report.docx")
    assert [cell.text for cell in word_document.tables[0].columns[0].cells[1:-1]] == PRINTABLE_NAMES
    for table in word_document.tables:
        borders = table._tbl.xpath("w:tblPr/w:tblBorders/* | w:tr/w:tc[1]/w:tcPr/w:tcBorders/*")
        assert [border.tag.rpartition("}")[2] for border in borders] == ["top", "bottom", "bottom"]
    assert len(word_document.inline_shapes) >= 5
    assert b'w:eastAsia="PMingLiU"' in zipfile.ZipFile(tmp_path / "report.docx").read("word/styles.xml")


def test_word_splits_wide_table_without_losing_columns(tmp_path):
    frame = make_correlated_frame(3, 25)
    word.write_word(make_document(TableBlock("wide", "Wide", frame, "Name")), tmp_path / "wide.docx", "en")
    tables = docx.Document(tmp_path / "wide.docx").tables
    assert len(tables) > 1
    assert [cell.text for table in tables for cell in table.rows[0].cells[1:]] == list(frame)


def test_large_table_is_truncated_with_a_note(tmp_path):
    document = make_document(TableBlock("scores", "Scores", pd.DataFrame(np.ones((100_000, 50))), "Name"))
    html.write_html(document, tmp_path / "large.html", "en")
    excel.write_excel(document, tmp_path / "large.xlsx", "en")
    strings = zipfile.ZipFile(tmp_path / "large.xlsx").read("xl/sharedStrings.xml").decode()
    for text in ((tmp_path / "large.html").read_text("utf-8"), strings):
        assert "of 100,000 rows." in text
        assert "scores.csv" in text
        assert len(text) < 200_000


def test_notebook_summary_is_escaped_and_has_no_scripts_or_images(analysis):
    fragment = analysis._repr_html_()
    assert "&lt;/script&gt;" in fragment
    assert not re.search("<script|<img|<body", fragment)
    assert f"{analysis.variance['ratio'].iloc[0]:.2%}" in fragment


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("report.pdf", {}, r"\.html, \.xlsx or \.docx"),
        ("report.html", {"lang": "zh-tw"}, "Did you mean 'zh-TW'"),
        ("report.html", {"rotation": "varymax"}, "Did you mean 'varimax'"),
        ("report.html", {"weights": "singed"}, "Did you mean 'signed'"),
        ("report.html", {"ranking": "component"}, "Did you mean 'components'"),
        ("report.html", {"alpha": 5}, "alpha"),
        ("report.html", {"lead": "weight"}, "Did you mean 'weights'"),
    ],
)
def test_invalid_option_raises_and_writes_no_file(analysis, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        analysis.report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_report_does_not_overwrite_input(tmp_path):
    path = tmp_path / "data.xlsx"
    make_correlated_frame(10, 3).to_excel(path)
    original_bytes = path.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        analyze(path).report(path)
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize("shape", [(2, 3), (10, 1)])
def test_report_supports_rank_one_data(shape, tmp_path):
    analyze(make_correlated_frame(*shape)).report(tmp_path / "report.html")
    assert "keeps 100.0% of the variance" in (tmp_path / "report.html").read_text("utf-8")
