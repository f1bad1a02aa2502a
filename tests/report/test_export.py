import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import InputError, analyze

INPUT_CSV = """code,name,a,b,note,c,PC1
001,=1+1,1,5,x,2,7
002,<r>q</r>,4,2,y,8,8
003,r,7,,z,3,9
004,s,3,1,,1,1
005,t,9,8,w,9,2
006,u,2,3,w,4,2
Total,,26,19,,27,29
"""


@pytest.fixture
def analysis(tmp_path):
    (tmp_path / "t.csv").write_text(INPUT_CSV)
    return analyze(tmp_path / "t.csv", 1, missing="drop", exclude="PC1", directions={"b": "lower"})


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_export_appends_scores_to_all_input_rows_and_columns(analysis, tmp_path, suffix):
    analysis.export(path := tmp_path / f"out.{suffix}", rescale=(0, 100))
    exported = pd.read_csv(path) if suffix == "csv" else pd.read_excel(path, engine="calamine")
    original = pd.read_csv(tmp_path / "t.csv")
    assert exported.columns.tolist() == [*original, "PC1 (2)", "score", "rank"]
    pd.testing.assert_frame_equal(exported[original.columns][1:], original[1:], check_dtype=False)
    assert exported["score"].isna().tolist() == [False, False, True, False, False, False, True]
    assert_allclose(exported[["score", "rank"]].dropna(), analysis.ranking(rescale=(0, 100)))


def test_excel_export_preserves_cell_types(analysis, tmp_path):
    analysis.export(tmp_path / "out.xlsx", "zh")
    header, first_row = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)[:2]
    assert [(cell.value, cell.data_type) for cell in first_row[:2]] == [("001", "s"), ("=1+1", "s")]
    assert first_row[6].value == 7
    assert header[-2].value == "综合得分"


def test_export_does_not_overwrite_input(analysis, tmp_path):
    with pytest.raises(InputError, match=r"t\.csv is an input"):
        analysis.export(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == INPUT_CSV


def test_export_of_unlabelled_frame_adds_no_label_column(examples, tmp_path):
    frame = pd.read_csv(examples / "usarrests.csv").iloc[:, 1:]
    analyze(frame).export(tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").columns.tolist() == [*frame, "PC1", "PC2", "score", "rank"]


def test_export_preserves_literal_na_country_code(tmp_path):
    (tmp_path / "t.csv").write_text("name,iso,a,b\np,NA,1,5\nq,FR,4,2\nr,DE,7,9\ns,CN,3,1\nt,ZA,8,8\n")
    analyze(tmp_path / "t.csv").export(tmp_path / "out.csv")
    assert "p,NA,1,5," in (tmp_path / "out.csv").read_text("utf-8")
