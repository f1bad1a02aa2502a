import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from eigenlens.utils.row_blocks import compute_block_boundaries, read_row_blocks

VALUES = np.arange(40.0).reshape(10, 4)


@pytest.mark.parametrize(("block_values", "expected"), [(16, [0, 4, 8, 10]), (1, range(11)), (99, [0, 10])])
def test_block_boundaries_cover_all_rows(block_values, expected):
    assert_array_equal(compute_block_boundaries(10, 40, block_values), expected)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("prefetch_count", [0, 2])
def test_selection_takes_one_read_per_group_of_rows(convert, prefetch_count):
    row_indices, column_indices, row_ranges = np.array([3, 1, 9, 0]), np.array([2, 0]), []

    def read_rows(start, stop):
        row_ranges.append((start, stop))
        return convert(VALUES[start:stop])

    blocks = read_row_blocks(
        read_rows, np.array([0, 4, 8, 10]), row_indices, column_indices, sparse.csr_array, prefetch_count
    )
    assert_array_equal(sparse.vstack(list(blocks)).toarray(), VALUES[row_indices][:, column_indices])
    assert sorted(row_ranges) == [(0, 1), (1, 4), (9, 10)]
