import numpy as np
import pandas as pd
import pytest

from eigenlens import analyze
from eigenlens.io.grid.labels import describe_label_changes
from eigenlens.io.read import read_sample_sheet, read_table
from eigenlens.utils.errors import InputError


@pytest.mark.parametrize(
    "name",
    [
        "id",
        "ID",
        "sample_id",
        "PatientID",
        "编号",
        "企业编号",
        "序号",
        "Year",
        "年份",
        "No.",
        "respondent",
        "index",
    ],
)
def test_identifier_column_is_not_variable(read_content, name):
    first = read_content(f"{name},a,b\n7,1,5\n8,4,2\n9,3,3\n")
    assert (first.label_column, list(first.samples), list(first.variables)) == (name, [7, 8, 9], ["a", "b"])
    later = read_content(f"a,{name},b\n1,7,5\n4,8,2\n3,9,3\n")
    assert (later.identifiers, list(later.variables)) == ([name], ["a", "b"])
    assert later.annotations[name].tolist() == [7, 8, 9]


@pytest.mark.parametrize("name", ["NO", "n", "acid", "BID", "years", "index", "time", "Rank", "Na", "genes"])
def test_measurement_with_identifier_like_name_is_variable(read_content, name):
    assert list(read_content(f"{name},a\n12,1\n45,4\n33,3\n").variables) == [name, "a"]


def test_consecutive_first_column_is_variable(read_content):
    assert list(read_content("dose,a\n1,1\n2,4\n3,3\n").variables) == ["dose", "a"]


@pytest.mark.parametrize(
    "text",
    [
        "c\n001\n010",
        "d\n20200131\n20200201",
        "Tube No.\n11\n25",
        "年份(年)\n2001\n2005",
        "gene\n780\n5982",
        "时间\n2018\n2010",
        "t\n2018\n2017",
        "t\n2020.09\n2020.1",
        "Monat\n01.2020\n02.2020",
    ],
)
def test_first_column_of_codes_or_dates_labels_rows(read_content, text):
    name, first, second = text.split("\n")
    assert list(map(str, read_content(f"{name},a\n{first},1\n{second},4\n").samples)) == [first, second]


def test_numbers_with_units_raise(read_content):
    for cells in (["12kg", "14.5 kg", ""], ["(1.5)", "(2)", "4"], ["3.1±0.2", "4±1", "5.5±1"]):
        with pytest.raises(InputError, match="Row 2, column 'w' holds"):
            read_content("a,w\n" + "".join(f"{index},{cell}\n" for index, cell in enumerate(cells)))


def test_doses_and_ordinals_are_annotations(read_content, write_file):
    table = read_content("a,dose,班\n1,10mg,1班\n4,20mg,2班\n2,10mg,3班\n5,20mg,4班\n")
    assert list(table.annotations) == ["dose", "班"]
    assert "dose" in table.notes[0]
    assert list(read_sample_sheet(write_file("sample,dose\np,1mg\nq,2mg\n"))["dose"]) == ["1mg", "2mg"]


def test_selected_identifier_is_variable(read_content):
    assert list(read_content("year,a\n2001,1\n2002,4\n", only=["year", "a"]).variables) == ["year", "a"]


def test_text_columns_are_annotations(read_content):
    table = read_content("code,a,region,b,day\nNA,1,north,2,2020-01-01\n007,4,,5,2020-01-02\n")
    assert list(table.samples) == ["NA", "007"]
    assert (list(table.annotations), table.identifiers) == (["region", "day"], [])
    assert table.annotations["region"].isna().tolist() == [False, True]


def test_similar_level_spellings_add_note(read_content):
    table = read_content("a,kind\n1,Wild\n4,wild\n2,Ｗild.\n5,mutant\n")
    assert table.annotations["kind"].nunique() == 4
    assert "Wild, wild, Ｗild." in table.notes[0]


def test_index_option_selects_label_column(read_content):
    text = "k,a,who\n5,1,p\n6,4,q\n"
    assert list(read_content(text, index=True).samples) == [5, 6]
    assert list(read_content(text, index="who").samples) == ["p", "q"]
    assert list(read_content("who,a\np,1\nq,2\n", index=False).annotations) == ["who"]
    with pytest.raises(InputError, match=r"'whom'.*'who'"):
        read_content(text, index="whom")


def test_duplicate_names_and_labels_are_numbered(read_content):
    table = read_content("kind,a,a,a (2)\np,1,2,3\np,4,5,6\nq,7,8,0\nq,1,1,1\n")
    assert list(table.variables) == ["a", "a (3)", "a (2)"]
    assert list(table.samples) == ["p", "p (2)", "q", "q (2)"]
    assert table.annotations["kind"].tolist() == ["p", "p", "q", "q"]
    assert len(table.notes + describe_label_changes(table)) == 2


def test_variables_in_rows_transposes_with_annotations(read_content):
    text = "gene,symbol,s1,s2,s3\ngroup,,a,a,b\ng1,X,1,2,3\nyear,,2001,2002,2003\ng2,Y,4,0,6\nsex,,f,m,f\n"
    table = read_content(text, variables_in_rows=True)
    assert table.values.tolist() == [[1, 4], [2, 0], [3, 6]]
    assert (list(table.samples), list(table.variables)) == (["s1", "s2", "s3"], ["g1", "g2"])
    assert table.annotations["group"].tolist() == ["a", "a", "b"]
    assert (list(table.annotations), table.identifiers) == (["group", "year", "sex"], ["year"])
    assert "symbol" in table.notes[0]
    with pytest.raises(InputError, match=r"Row 5 \('g2'\), column 's2' holds 'O'"):
        read_content(text.replace(",0,", ",O,"), variables_in_rows=True)
    assert read_content(
        text.replace(",0,", ",O,"), variables_in_rows=True, ignore=["g2", "s1"]
    ).values.tolist() == [
        [2],
        [3],
    ]


def test_featurecounts_output_keeps_only_sample_columns(read_content):
    text = (
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf" "-o" "counts.txt"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\tb.bam\n"
        "g1\t1;1\t11869;12010\t12227;12057\t+;+\t1735\t0\t7\n"
        "g2\t1\t14404\t14501\t-\t1351\t12\t3\n"
        "g3\tX\t17369\t17436\t-\t68\t5\t9\n"
    )
    table = read_content(text, variables_in_rows=True)
    assert list(table.samples) == ["a.bam", "b.bam"]
    assert table.values.tolist() == [[0, 12, 5], [7, 3, 9]]


def test_gene_length_column_is_not_sample(read_content):
    table = read_content("Geneid,Length,start,s2\ng1,1735,0,7\ng2,1351,12,3\n", variables_in_rows=True)
    assert list(table.samples) == ["start", "s2"]
    assert "Length" in table.notes[0]


def test_transposed_file_matches_original(examples, read_content):
    expected = read_table(examples / "credit.csv")
    transposed = read_content(
        pd.read_csv(examples / "credit.csv").T.to_csv(header=False), variables_in_rows=True
    )
    assert np.array_equal(transposed.values, expected.values)
    assert transposed.samples.equals(expected.samples)
    assert transposed.variables.equals(expected.variables)


def test_cars_dataset_is_read_with_row_names(reference):
    table = read_table(reference.get_path("cars"))
    assert (table.values.shape, table.variables[0], table.samples[0]) == ((387, 18), "Sports", "Acura 3.5 RL")


def test_sample_sheet_keeps_labels_and_column_types(write_file):
    sheet = read_sample_sheet(write_file("sample,age,condition\n01,30,treated\n02,41,none\n02,NA,treated\n"))
    assert (list(sheet.index), list(sheet)) == (["01", "02", "02"], ["age", "condition"])
    assert sheet["condition"].tolist() == ["treated", "none", "treated"]
    assert sheet["age"].sum() == 71
    frame = pd.DataFrame({"sample": ["p", "q"], "kind": ["a", "b"]})
    for source in (frame, frame.set_index("sample"), write_file(frame.to_csv(index=False))):
        assert read_sample_sheet(source)["kind"].to_dict() == {"p": "a", "q": "b"}


@pytest.mark.parametrize("exclude", ["w", "w*"])
def test_weight_column_may_also_be_excluded(tmp_path, exclude):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((30, 4)) + 0.1, columns=list("wabc"))
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    expected = analyze(frame[list("abc")], row_weights=frame["w"].to_numpy()).variance
    for source in (frame, path):
        pd.testing.assert_frame_equal(analyze(source, row_weights="w", exclude=exclude).variance, expected)
