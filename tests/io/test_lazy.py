"""A large file-backed matrix gives the same results as one in memory."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from eigenlens import InputError, analyze
from eigenlens.inference.rules import single_cell
from eigenlens.io import limits
from eigenlens.io.formats import hdf5
from eigenlens.io.read import read_table
from eigenlens.io.table import sum_along_axis, to_dense
from eigenlens.options.settings import validate_settings
from eigenlens.results import run_analysis
from eigenlens.results.sample_values import get_sample_values
from tests.io.tenx_files import make_counts, write_tenx_h5


@pytest.fixture
def enable_lazy_reading(monkeypatch):
    def enable(block_values=500):
        monkeypatch.setattr(limits, "LAZY_THRESHOLD_BYTES", 0)
        monkeypatch.setattr(hdf5, "BLOCK_VALUES", block_values)

    return enable


def test_lazy_indexing_matches_dense_matrix(tmp_path, enable_lazy_reading):
    enable_lazy_reading()
    values, rng = make_counts(), np.random.default_rng(1)
    values[[0, 1, 50, -1]] = 0
    lazy = read_table(write_tenx_h5(tmp_path / "a.h5", values)).values
    assert len(list(lazy.iter_blocks())) > 5
    for rows in (slice(None), slice(None, None, 7), rng.integers(120, size=40), rng.random(120) < 0.3, []):
        columns = rng.permutation(150)[:20]
        assert_array_equal(to_dense(lazy[rows][:, columns]), values[rows][:, columns])
        assert_array_equal(lazy[rows].load_values().toarray(), values[rows])
    mask = rng.random(150) < 0.5
    assert_array_equal(sum_along_axis(lazy, 1, mask), values[:, mask].sum(axis=1))
    assert_array_equal(sum_along_axis(lazy, 0), values.sum(axis=0))


@pytest.mark.parametrize(
    ("options", "expected_lazy"),
    [
        ({}, True),
        ({"top": 20, "exclude": ["G1*"], "exclude_rows": ["#3"], "supplementary": ["G5"]}, True),
        ({"columns": ["G2*"]}, True),
        ({"counts": False, "top": 30}, True),
        ({"counts": True}, False),
        ({"log": True}, False),
        ({"stream": False}, False),
    ],
)
def test_lazy_analysis_matches_in_memory_analysis(tmp_path, enable_lazy_reading, options, expected_lazy):
    values = make_counts()
    values[7] = 0
    path = write_tenx_h5(tmp_path / "a.h5", values)
    new_path = write_tenx_h5(tmp_path / "b.h5", make_counts(9, seed=3))
    expected = analyze(path, 3, **options)
    projected, expected_values = expected.project(new_path), get_last_gene_values(expected)
    enable_lazy_reading()
    analysis = analyze(path, 3, **options)
    assert_frame_equal(analysis.scores, expected.scores)
    assert_frame_equal(analysis.project(new_path), projected)
    assert analysis.notes == expected.notes
    assert_allclose(get_last_gene_values(analysis), expected_values)
    assert run_analysis(path, validate_settings(options)).dataset.input_table.is_lazy == expected_lazy


def get_last_gene_values(analysis):
    return get_sample_values(analysis._fit_result, "G149")


def test_lazy_counts_are_detected_among_empty_droplets(tmp_path, enable_lazy_reading, monkeypatch):
    monkeypatch.setattr(single_cell, "MAX_SUBSAMPLE_VALUES", 3000)
    enable_lazy_reading()
    values = np.zeros((1200, 150), int)
    values[7::10] = make_counts()
    assert_allclose(
        analyze(write_tenx_h5(tmp_path / "a.h5", values), 3).scores,
        analyze(write_tenx_h5(tmp_path / "b.h5", make_counts()), 3).scores,
        atol=1e-9,
    )


@pytest.mark.slow
def test_peak_memory_scales_with_selected_genes(tmp_path, enable_lazy_reading, monkeypatch):
    monkeypatch.setattr(single_cell, "MAX_SUBSAMPLE_VALUES", 20_000)
    values = np.random.default_rng(0).poisson(0.6, (6000, 1000))
    path = write_tenx_h5(tmp_path / "a.h5", values)
    enable_lazy_reading(20_000)
    analyze(write_tenx_h5(tmp_path / "imports.h5", make_counts()), 2)
    tracemalloc.start()
    analyze(path, 2, top=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.count_nonzero(values) / 3


def test_negative_count_error_names_gene_and_value(tmp_path, enable_lazy_reading):
    enable_lazy_reading()
    values = make_counts()
    values[100, 4] = -2
    with pytest.raises(InputError, match="'G4' is -2"):
        analyze(write_tenx_h5(tmp_path / "a.h5", values), counts="lognorm")


def test_modified_file_raises_on_reread(tmp_path, enable_lazy_reading):
    enable_lazy_reading()
    analysis = analyze(path := write_tenx_h5(tmp_path / "a.h5", make_counts()), 2)
    write_tenx_h5(path, make_counts(200))
    assert len(analysis.scores) == 120
    with pytest.raises(InputError, match="changed or closed"):
        get_last_gene_values(analysis)
