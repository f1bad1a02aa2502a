import pickle

import numpy as np
import pandas as pd
import pytest

from eigenlens.io.options import ReadOptions
from eigenlens.io.read import read_table
from eigenlens.io.stream import open_stream
from eigenlens.utils.errors import InputError

READERS = {
    "whole": lambda path, **options: [read_table(path, **options)],
    "blocks": lambda path, **options: list(open_stream(path, **options).iter_blocks()),
    "parts": lambda path, **options: [
        read_block()
        for read_block in pickle.loads(
            pickle.dumps(open_stream(path, **options).create_block_readers(get_block))
        )
    ],
}
parametrize_readers = pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
CONFLICTING_SIGNS = [("35", "35%"), ("35%", "35"), ("$5", "5 €"), ("5%", "5‰")]


def get_block(block_index, block):
    return block


def make_rows(cell, n_rows=3):
    return "".join(f"s{index},{index % 7},{cell}\n" for index in range(n_rows))


@parametrize_readers
@pytest.mark.parametrize(("first", "second"), CONFLICTING_SIGNS)
def test_unit_sign_conflict_between_files_is_located(write_file, tmp_path, reader, first, second):
    for name, cell in (("part1.csv", first), ("part2.csv", second)):
        write_file("name,a,width\n" + make_rows(cell), name)
    with pytest.raises(InputError, match=r"part2\.csv: .*'width', row 2 "):
        reader(tmp_path)
    assert sum(len(table.samples) for table in reader(tmp_path, ignore=["width"])) == 6


@parametrize_readers
@pytest.mark.parametrize(("first", "second"), CONFLICTING_SIGNS)
def test_unit_sign_conflict_between_blocks_is_located(write_file, small_blocks, reader, first, second):
    # Rows of zeros, which need no sign, put the two notations in separate blocks.
    with pytest.raises(InputError, match="column 'width', row 402 "):
        reader(
            write_file("name,a,width\n" + make_rows(first, 200) + make_rows(0, 200) + make_rows(second, 200))
        )


def test_unit_sign_conflict_within_large_block_is_rejected(read_content, monkeypatch):
    monkeypatch.setattr("eigenlens.io.grid.blocks.BATCH_CELLS", 6)
    with pytest.raises(InputError, match="unit sign"):
        read_content("name,a,width\n" + make_rows("35") + make_rows("35%"))


@parametrize_readers
@pytest.mark.parametrize(
    ("first", "second", "expected"), [("0.35", "135%", 1.35), ("135%", "135%", 1.35), ("$5", "7", 7)]
)
def test_compatible_unit_signs_are_accepted(write_file, tmp_path, reader, first, second, expected):
    for name, cell in (("part1.csv", first), ("part2.csv", second), ("part3.csv", second)):
        write_file("name,a,width\n" + make_rows(cell), name)
    assert reader(tmp_path)[-1].values[-1, 1] == expected


@parametrize_readers
@pytest.mark.parametrize("keys", [["region"], ["region", "batch"]])
@pytest.mark.parametrize("regions", [["东 部", "a/b", "东 部", "a/b"], ["west"] * 4])
def test_parquet_partition_keys_become_annotations(tmp_path, reader, keys, regions):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"name": list("pqrs"), "a": [1.0, 2, 4, 8], "b": [3.0, 1, 7, 2], "region": regions})
    frame = frame.assign(batch=[1, 1, 2, 2])[["name", "a", "b", *keys]]
    frame.to_parquet(tmp_path / "data", partition_cols=keys)
    tables = reader(tmp_path / "data")
    annotations = pd.concat([table.annotations for table in tables])
    expected = frame.set_index("name").loc[annotations.index]
    assert len(annotations) == 4
    assert annotations.to_numpy().tolist() == expected[keys].astype(str).to_numpy().tolist()
    np.testing.assert_array_equal(np.vstack([table.values for table in tables]), expected[["a", "b"]])


def test_csv_partition_keys_become_annotations(tmp_path):
    for value in ("2020", "__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / f"year={value}").mkdir()
        (tmp_path / f"year={value}" / "0.csv").write_text("a,b\n1,2\n3,5\n")
    table = read_table(tmp_path)
    assert table.values.tolist() == [[1, 2], [3, 5]] * 2
    assert table.annotations["year"].isna().tolist() == [False, False, True, True]
    assert read_table(tmp_path, ReadOptions(index="year")).label_column == "year"
