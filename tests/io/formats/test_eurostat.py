import gzip

import numpy as np
import pytest

from eigenlens.io.stream import open_stream
from eigenlens.utils.errors import InputError

TEXT = (
    "freq,unit,geo\\TIME_PERIOD\t2019 \t2020 \t2021 \r\n"
    "A,PC,AT\t12.3 p\t: \t-1.234 \r\n"
    "A,PC,NA\t4 bep\t5 \t: c\r\n"
    "A,PC,DE\t: @C\t7.5 e\t2 \r\n"
)
VALUES = [[12.3, np.nan, -1.234], [4, 5, np.nan], [np.nan, 7.5, 2]]


def test_flags_are_stripped_and_colons_are_missing(read_content, write_file):
    table = read_content(gzip.compress(TEXT.encode()))
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.label_column, list(table.samples)) == ("geo", ["AT", "NA", "DE"])
    assert list(table.variables) == ["2019", "2020", "2021"]
    assert {"cell_count": 5, "flags": ["@C", "bep", "c", "e", "p"]} in [note.values for note in table.notes]
    np.testing.assert_array_equal(next(open_stream(write_file(TEXT)).iter_blocks()).values, VALUES)
    np.testing.assert_array_equal(read_content(TEXT, variables_in_rows=True).values.T, VALUES)


def test_varying_codes_become_labels_and_annotations(read_content):
    table = read_content("unit,age,geo\\time\t2020\t2019\nT,15,AT\t1\t2\nT,15,BE\t3\t7\nT,65,AT\t9\t4\n")
    assert (list(table.samples), list(table.variables)) == (["15 AT", "15 BE", "65 AT"], ["2020", "2019"])
    assert table.annotations["geo"].tolist() == ["AT", "BE", "AT"]


def test_unknown_flag_error_names_cell(read_content):
    with pytest.raises(InputError, match=r"Row 3 .*column '2020' holds '5 kg'"):
        read_content(TEXT.replace("\t5 ", "\t5 kg"))


@pytest.mark.parametrize("first_header", ["site", "site\\year"])
@pytest.mark.parametrize("cell", ["12 kg", "5 m", "3 p"])
def test_units_in_ordinary_files_are_not_flags(read_content, first_header, cell):
    with pytest.raises(InputError, match=f"'{cell}'"):
        read_content(f"{first_header}\ta\tb\nx\t1\t2\ny\t{cell}\t3\nz\t4\t9\n")


def test_dimension_names_may_contain_commas(read_content):
    table = read_content(
        "GEO,SEX\\TIME\t2005\t2006\nKorea, Republic of,Total\t:\t2\nItaly,Total\t3\t7\nPeru,Total\t9\t4\n"
    )
    assert list(table.samples) == ["Korea, Republic of", "Italy", "Peru"]
