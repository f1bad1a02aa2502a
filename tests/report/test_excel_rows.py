"""Long text in Excel, whose maximum row height is 409 points."""

import pandas as pd
import pytest
from rich.cells import cell_len

from eigenlens.report.document import Document, Paragraph, Section, TableBlock
from eigenlens.report.render import excel

openpyxl = pytest.importorskip("openpyxl")


@pytest.mark.parametrize("word", ["variable{} ", "第{}个指标，", "GENE{}", "<r>{}</r> "])
def test_long_text_is_complete_and_fits_its_rows(word, tmp_path):
    text, name = ("".join(map(word.format, range(word_count))).strip() for word_count in (5000, 150))
    table = TableBlock(
        "t", "T", pd.DataFrame({name: [1.0]}, [name]), "Name", has_user_columns=True, note=text
    )
    excel.write_excel(Document("Title", [Section("S", [Paragraph(text), table])]), tmp_path / "r.xlsx", "en")
    summary, sheet, _ = openpyxl.load_workbook(tmp_path / "r.xlsx", rich_text=True)
    widths = {
        index: dimension.width
        for dimension in sheet.column_dimensions.values()
        for index in range(dimension.min, dimension.max + 1)
    }
    note_width = sum(widths.get(index, 8.43) for index in range(1, 7))
    for cells, width in ((summary["A"][4:-1], excel.TEXT_WIDTH), (sheet["A"][4:], note_width)):
        assert "".join(str(cell.value) for cell in cells).replace(" ", "") == text.replace(" ", "")
        for cell in cells:
            height = cell.parent.row_dimensions[cell.row].height
            assert 15 * cell_len(str(cell.value)) / width <= height <= 409
    for cell in (sheet["B2"], sheet["A3"]):
        assert cell.alignment.wrap_text
        assert (
            15 * cell_len(str(cell.value)) / widths[cell.column]
            <= sheet.row_dimensions[cell.row].height
            <= 409
        )
