import gzip

import numpy as np
import pytest

from eigenlens.utils.errors import InputError

PREAMBLE = """!Series_title\t"Yeast, in the cold"
!Series_summary\t"Cells at 4 °C"

!Sample_title\t"cold 1"\t"cold 2"\t"warm 1"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_submission_date\t"Jan 01 2020"\t"Jan 02 2020"\t"Jan 03 2020"
!Sample_source_name_ch1\t"flask"\t"flask"\t"plate"
!Sample_organism_ch1\t"yeast"\t"yeast"\t"yeast"
!Sample_characteristics_ch1\t"age: 3"\t"treatment: none"\t"age: 4.5"
!Sample_characteristics_ch1\t"treatment: salt"\t""\t"treatment: 1:2 mix"
!Sample_characteristics_ch1\t"strain: A"\t"strain: A"\t"strain: A"
!Sample_supplementary_file\t"a.CEL"\t"b.CEL"\t"c.CEL"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"""
ROWS = '"007"\t1.234\t2\t3\n"Total"\t4\tnull\t6e-1\n"p3"\t\t\t\n"p4"\t7\t8\t\n'
END = "!series_matrix_table_end\n"
ENCODERS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "decimal comma": lambda text: text.replace("1.234", "1,2340").encode(),
}


@pytest.mark.parametrize("variant", ENCODERS)
@pytest.mark.parametrize("variables_in_rows", [False, True])
def test_columns_are_samples_in_any_encoding(read_content, variant, variables_in_rows):
    table = read_content(ENCODERS[variant](PREAMBLE + ROWS + END), variables_in_rows=variables_in_rows)
    assert (list(table.samples), list(table.variables)) == (["GSM1", "GSM2", "GSM3"], ["007", "Total", "p4"])
    np.testing.assert_array_equal(table.values, [[1.234, 4, 7], [2, np.nan, 8], [3, 0.6, np.nan]])
    assert "p3: left out" in table.notes[1]


def test_characteristics_are_split_by_key(read_content):
    annotations = read_content(PREAMBLE + ROWS + END).annotations
    assert list(annotations) == ["title", "source", "age", "treatment"]
    np.testing.assert_array_equal(annotations["age"], [3, np.nan, 4.5])
    assert annotations["treatment"].to_dict() == {"GSM1": "salt", "GSM2": "none", "GSM3": "1:2 mix"}


def test_annotations_are_aligned_by_accession(read_content):
    table = read_content(
        PREAMBLE.replace('"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"', "ID_REF\tGSM3\tGSM1") + "p\t1\t2\n" + END
    )
    assert table.annotations["title"].to_dict() == {"GSM3": "warm 1", "GSM1": "cold 1"}


@pytest.mark.parametrize("text", [PREAMBLE + END, PREAMBLE.partition("!series_matrix")[0]])
def test_series_without_table_suggests_supplementary_files(read_content, text):
    with pytest.raises(InputError, match="supplementary files"):
        read_content(text)


def test_invalid_cell_and_truncated_file_are_reported(read_content):
    with pytest.raises(InputError, match="Row 16, column 'GSM2' holds 'high'"):
        read_content(PREAMBLE + ROWS.replace("null", "high") + END)
    assert "!series_matrix_table_end" in read_content(PREAMBLE + ROWS).notes[1]
