from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from eigenlens.io.read import read_table
from eigenlens.utils.errors import InputError


def test_each_dtype_becomes_variable_or_annotation():
    frame = pd.DataFrame(
        {
            "kind": ["a", "b", "a"],
            "flag": [True, False, True],
            "count": pd.array([1, None, 3], "Int64"),
            "maybe": pd.array([True, None, False], "boolean"),
            "written": ["1.5", "n/a", 2.345],
            "money": [Decimal("1.25"), None, Decimal(2)],
            "batch": pd.Categorical([1, 2, 1]),
            "when": pd.to_datetime(["2020-01-01"] * 3),
            "id": [2**60 + 1, 2, 3],
        },
        index=[30, 10, 10],
    )
    original = frame.copy()
    table = read_table(frame)
    nan = np.nan
    np.testing.assert_array_equal(
        table.values, [[1, 1, 1, 1.5, 1.25], [0, nan, nan, nan, nan], [1, 3, 0, 2.345, 2]]
    )
    pd.testing.assert_frame_equal(table.annotations, frame[["kind", "batch", "when", "id"]])
    assert table.identifiers == ["id"]
    pd.testing.assert_frame_equal(frame, original)


def test_text_in_numeric_column_is_located():
    with pytest.raises(InputError, match="Row q, column 'a' holds 'x'"):
        read_table(pd.DataFrame({"a": [1, "x", 3]}, ["p", "q", "r"]))


def test_row_labels_from_pandas_index_or_polars_column():
    columns = {"name": ["p", "q"], "a": [1, 2], "b": [0.5, None]}
    assert list(read_table(pd.DataFrame(columns)).samples) == [0, 1]
    table = read_table(pl.DataFrame(columns))
    assert list(table.samples) == ["p", "q"]
    np.testing.assert_array_equal(table.values, [[1, 0.5], [2, np.nan]])
    levels = pd.DataFrame(columns).set_index(["name", "a"])
    assert read_table(levels).samples.equals(levels.index)


def test_frame_with_variables_in_rows_is_transposed():
    frame = pd.DataFrame({"gene": ["g1", "g2"], "s1": [1, 2], "s2": [3, 5]})
    for source in (frame, frame.set_index("gene")):
        table = read_table(source, variables_in_rows=True)
        assert (list(table.variables), table.values.tolist()) == (["g1", "g2"], [[1, 2], [3, 5]])


def test_numeric_input_is_not_copied():
    values = np.random.default_rng(0).random((5, 3), np.float32)
    assert read_table(values).values is values
    assert np.shares_memory(read_table(pd.DataFrame(values, copy=False)).values, values)


def test_containers_and_masked_arrays_keep_missing_values():
    expected = [[1, 2], [np.nan, 4]]
    masked = np.ma.array([[1, 2], [3, 4]], mask=[[0, 0], [1, 0]])
    for source in ([[1, 2], [None, 4]], masked, {"a": [1, None], "b": [2, 4]}, [{"a": 1, "b": 2}, {"b": 4}]):
        np.testing.assert_array_equal(read_table(source).values, expected)


def test_sparse_stays_sparse():
    table = read_table(sparse.coo_array(np.eye(3, 2)), variables_in_rows=True)
    assert (table.values.format, table.values.shape, table.has_variable_names) == ("csr", (2, 3), False)


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        ([1, 2, 3], r"\(3,\)"),
        ([[1, 2], [3]], "length"),
        (np.ones((2, 2, 2, 2, 2)), "2, 2, 2, 2, 2"),
        (np.ones((2, 2), complex), "complex128"),
        (pd.DataFrame({"a": [1j, 2]}), "complex128"),
        (None, "NoneType"),
        (pd.DataFrame(), "no rows"),
    ],
)
def test_non_tabular_source_raises_input_error(source, pattern):
    with pytest.raises(InputError, match=pattern):
        read_table(source)
