"""Float32 passes, integer products and the compiled kernels meet the tolerance, or fall back."""

import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from eigenlens import PCA
from eigenlens.matrices import block_reader, fused, integer_products
from eigenlens.matrices.convert import as_matrix
from eigenlens.matrices.dense import DenseMatrix
from eigenlens.matrices.stream import RowBlocks
from tests.exact import assert_within_tolerance, centre_columns, make_data_with_spectrum

CONTAINERS = {
    "array": np.ascontiguousarray,
    "pandas": pd.DataFrame,
    "csr": scipy.sparse.csr_array,
    "stream": lambda X: RowBlocks(lambda: iter(np.array_split(X, 3)), X.shape[1]),
}
SHAPES = {"covariance": (3001, 70), "gram": (261, 1100), "krylov": (1203, 190), "svd": (2500, 60)}


def make_random_problem(seed, n, p, dtype):
    """Generate spectra from flat to steep, with large means, unequal scales, constants and duplicates."""
    rng = np.random.default_rng(seed)
    deviations = np.arange(1, 61) ** -rng.choice([0.25, 0.5, 1, 3])
    X = rng.standard_normal((n, 60)) * deviations @ rng.standard_normal((60, p)) / np.linalg.norm(deviations)
    if dtype == "bool":
        return rng.choice([0, 1.5]) < X
    if np.dtype(dtype).kind in "iu":
        return np.clip(X * rng.choice([1, 40]) + 100, 0, 255).astype(dtype)
    X = 0.1 * np.rint(X) if rng.random() < 0.3 else X
    X[:, :3] = rng.choice([0, 0.7])
    return (
        (X + rng.choice([0, 3, 300]) * rng.random(p)) * 10.0 ** (rng.choice([0, 1]) * rng.standard_normal(p))
    ).astype(dtype)


def assert_accurate_fit(X, data, k, scale=False, solver="auto"):
    pca = PCA(k, scale=scale, svd_solver=solver)
    scores = pca.fit_transform(data)
    assert_within_tolerance(pca.model_, X, scale)
    expected, tolerance = (
        centre_columns(X, scale) @ pca.model_.axes.T,
        1e-4 if X.dtype == np.float32 else 1e-10,
    )
    np.testing.assert_allclose(scores, expected, atol=tolerance * np.abs(expected).max())
    return pca


@pytest.fixture
def compiled_kernels(monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setattr(fused, "MIN_FUSED_VALUES", 0)
    monkeypatch.setattr(block_reader, "is_worth_loading", lambda signature, seconds_saved: True)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8", "int64", "bool"])
@pytest.mark.parametrize("solver", SHAPES)
def test_accuracy_for_each_solver_dtype_and_container(solver, dtype, container):
    seed = sum(map(ord, solver + dtype + container))
    X = make_random_problem(
        seed, *SHAPES[solver if container != "stream" or solver != "gram" else "krylov"], dtype
    )
    assert_accurate_fit(X, CONTAINERS[container](X), 1 + seed % 9, bool(seed % 2), solver)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("container", "dtype"),
    [("array", "float64"), ("array", "float32"), ("csr", "float64"), ("csr", "float32"), ("csr", "uint8")],
)
def test_compiled_kernel_is_within_tolerance(compiled_kernels, container, dtype, seed):
    X = make_random_problem(seed, *SHAPES["krylov"], dtype)
    assert as_matrix(CONTAINERS[container](X)).to_fused_if_faster(lambda traits: 1).traits.is_fused
    assert_accurate_fit(X, CONTAINERS[container](X), [3, 20, 0.5][seed % 3], bool(seed % 2), "krylov")


@pytest.mark.parametrize("container", ["array", "csr"])
def test_compiled_kernel_finds_multiplicity_above_lane_count(compiled_kernels, container):
    X, _ = make_data_with_spectrum(300, 120, [5] * 11 + [1] * 30)
    assert_accurate_fit(X, CONTAINERS[container](X), 14, solver="krylov")


def test_compiled_kernel_accepts_non_canonical_csr(compiled_kernels):
    X = make_random_problem(2, 403, 60, "float64") * (np.random.default_rng(0).random((403, 60)) < 0.4)
    X[::7] = X[-3:] = 0
    rows = scipy.sparse.csr_array(X[:, ::-1] / 2)
    # Duplicate entries, descending indices, and an unaligned read-only data buffer.
    rows.data = np.frombuffer(b"?" + rows.data.repeat(2).tobytes(), offset=1)
    rows.indices, rows.indptr = 59 - rows.indices.repeat(2).astype(np.int64), 2 * rows.indptr.astype(np.int64)
    assert_accurate_fit(X, rows, 3, solver="krylov")


def test_arrays_unsupported_by_numba_use_uncompiled_kernel(compiled_kernels):
    X = make_random_problem(2, 403, 60, "float64")
    for data in (
        scipy.sparse.csr_array(X.astype(np.longdouble)),
        np.frombuffer(b"?" + X.tobytes(), offset=1).reshape(X.shape),
        X.astype(X.dtype.newbyteorder()),
    ):
        assert_accurate_fit(X, data, 3, solver="krylov")


@pytest.mark.parametrize("seed", range(4))
def test_float32_krylov_on_long_rows_of_repeated_values(seed):
    X = (np.random.default_rng(seed).standard_normal((24, 4)) * [1, 0.3, 0.1, 0.05]).repeat(15_000, axis=1)
    X = (X + 3.5 * X.std(0)).astype(np.float32)
    assert_within_tolerance(PCA(3, svd_solver="krylov").fit(scipy.sparse.csr_array(X)).model_, X)


def test_krylov_finds_cluster_slightly_larger_than_block():
    for seed in range(60):
        rng, k = np.random.default_rng(seed), 6 + seed % 10
        leading, trailing = 1 - 1e-3 * rng.random(k), 0.99 - 0.02 * rng.random(17 - k)
        X = make_data_with_spectrum(2200, 60, np.r_[leading, trailing, np.full(20, 1e-6)], seed)[0].astype(
            np.float32
        )
        actual = PCA(k, svd_solver="krylov").fit(X).explained_variance_
        np.testing.assert_allclose(actual, np.sort(leading)[::-1], 1e-4)


@pytest.mark.parametrize("container", ["array", "csr"])
def test_krylov_beyond_rank_with_mean_just_below_shift_threshold(container):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((3859, 5)) @ rng.standard_normal((5, 40))
        X += 15.7 * X.std(0)
        assert_accurate_fit(X, CONTAINERS[container](X), 12, True, "krylov")


@pytest.mark.parametrize("is_fused", [False, True])
def test_float32_krylov_at_minimum_eigenvalue_ratio(is_fused, request):
    if is_fused:
        request.getfixturevalue("compiled_kernels")
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = make_data_with_spectrum(140, 1000, 1.05e-3 * np.linspace(1.1, 1, 4), seed)[0] * 1000**0.5
        X += (level := rng.standard_normal((140, 1))) / level.std(ddof=1)  # one axis of equal entries
        X = (X + 3.9 * X.std(0) * (seed % 2)).astype(np.float32)
        values = np.linalg.svd(centre_columns(X), compute_uv=False)[:4] ** 2 / 139
        np.testing.assert_allclose(PCA(4, svd_solver="krylov").fit(X).model_.spectrum, values, 3e-5)


@pytest.mark.parametrize("seed", range(6))
def test_null_axes_are_orthonormal_with_constant_columns(seed):
    n_groups = 6 + 2 * seed
    X = 1.0 * ((np.arange(892) * n_groups // 892)[:, None] == np.arange(212) * n_groups // 212)
    X[:, :3] = 0.7
    X = (X + 15 * X.std(0)).astype(np.float32)
    assert_within_tolerance(
        PCA(28, scale=True, svd_solver="krylov").fit(scipy.sparse.csr_array(X)).model_, X, True
    )


@pytest.mark.slow
@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("kind", ["sorted groups", "outliers"])
def test_float32_sums_with_correlated_rounding_and_few_duplicates(kind, device):
    device = device and pytest.importorskip("torch").device(device)
    n, p = (50_000, 3) if device else (16_000, 100)
    for seed in range(10, 16):
        rng, X = np.random.default_rng(seed), np.zeros((n, p), np.float32)
        if kind == "outliers":
            X[:, :2], size = rng.standard_normal((n, 2)), rng.uniform(2000, 9000)
            X[[1, -9], :2] = size * np.array([[1, 1], [0.125, -0.125]])
        else:
            groups = np.linalg.qr(centre_columns(np.exp(rng.standard_normal((66, 2)))))[0] * 66**0.5
            X[:, :2] = (groups @ [[1, 1], [0.123, -0.123]])[np.arange(n) * 66 // n]
        exact = np.linalg.svd(centre_columns(X[:, :2]), compute_uv=False) ** 2 / (n - 1)
        pca = PCA(2, svd_solver="covariance", device=device).fit(X)
        np.testing.assert_allclose(pca.explained_variance_, exact, 1e-4)


def test_numba_loads_once_savings_cover_loading_time(monkeypatch):
    monkeypatch.setattr(fused, "load_kernels", lambda: True)
    monkeypatch.setattr(fused, "get_thread_count", lambda: 2)
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    assert [fused.is_worth_loading("small jobs", 0.3) for _ in range(5)] == [False] * 3 + [True] * 2
    assert fused.is_worth_loading("a large job", 5)
    monkeypatch.setattr(fused, "load_kernels", lambda: None)
    assert not fused.is_worth_loading("a large job", 5)


@pytest.mark.parametrize("seed", range(12))
def test_float32_gram_is_refined_or_falls_back(seed):
    X = make_random_problem(seed, 300, 1300, "float64") * [1, 1e30, 1e-30][seed % 3 if seed > 8 else 0]
    assert_accurate_fit(X, X, 6, bool(seed % 2), "gram")


@pytest.mark.parametrize("size", [1e-30, 1e25])
def test_float32_gram_keeps_scaled_columns_outside_float32_range(size):
    rng, left_vectors = np.random.default_rng(0), make_data_with_spectrum(300, 40, np.ones(40))[0]
    ordinary_columns = left_vectors[:, 1:] / np.arange(1, 40) @ rng.standard_normal((39, 700))
    X = np.hstack([ordinary_columns, size * left_vectors[:, :1] * rng.standard_normal(700)])
    assert_accurate_fit(X, X, 3, True, "gram")


def test_scores_of_wide_dask_array_are_lazy():
    X = make_random_problem(0, 40, 900, "float64")
    pca = PCA(3, svd_solver="gram")
    scores = pca.fit_transform(pytest.importorskip("dask.array").from_array(X, (40, 300)))
    np.testing.assert_allclose(scores.compute(), pca.transform(X), atol=1e-8)


def test_float32_gram_falls_back_only_for_tied_eigenvalues(monkeypatch):
    float64_calls, compute_gram = [], DenseMatrix.compute_gram
    monkeypatch.setattr(
        DenseMatrix,
        "compute_gram",
        lambda *args, **kwargs: float64_calls.append(1) or compute_gram(*args, **kwargs),
    )
    for spectrum, expected_calls in ((1 / np.arange(1, 200), 0), (1 + 1e-7 * np.arange(199), 1)):
        X = make_data_with_spectrum(300, 1300, spectrum)[0]
        assert_accurate_fit(X, X, 6, solver="gram")
        assert len(float64_calls) == expected_calls


@pytest.mark.slow
@pytest.mark.parametrize("slope", [0, 1, 2, 4])
def test_eigenvectors_in_float32_are_checked(slope):
    X = make_data_with_spectrum(700, 520, np.arange(1.0, 521) ** -slope)[0].astype(np.float32)
    assert_accurate_fit(X, X, 60, solver="covariance")


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float64"])
@pytest.mark.parametrize("unsampled_value", [None, 30_000, 0.1])
def test_integer_cross_product_is_exact(dtype, unsampled_value):
    X = make_random_problem(1, 3000, 260, "uint8").astype(dtype)
    if unsampled_value and dtype != "uint8":
        X[2001, 5] = unsampled_value  # in a row that `sample_rows` skips
    matrix = as_matrix(X)
    assert integer_products.choose_block_rows(matrix.sample_rows(), X.dtype)
    Z = centre_columns(X)
    np.testing.assert_allclose(
        matrix.compute_moments(cross=True).scatter, Z.T @ Z, atol=1e-13 * (Z * Z).sum(0).max()
    )


@pytest.mark.parametrize("solver", ["krylov", "covariance"])
@pytest.mark.parametrize("threshold", [0.5, 0.03])
def test_float32_with_repeated_values_over_many_rows(solver, threshold):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((300_000, 1)) * rng.random((300_000, 4)) < threshold, 0.7, 0.1).astype(np.float32)
    assert_accurate_fit(X, X, 2, True, solver)


@pytest.mark.parametrize("dtype", ["bool", "uint8"])
@pytest.mark.parametrize("solver", ["covariance", "krylov"])
def test_duplicate_sparse_entries_add_up_in_their_own_type(dtype, solver):
    once = scipy.sparse.csr_array((200 * (np.random.default_rng(0).random((9000, 30)) < 0.2)).astype(dtype))
    twice = scipy.sparse.csr_array((once.data.repeat(2), once.indices.repeat(2), once.indptr * 2), once.shape)
    assert_accurate_fit(twice.toarray(), twice, 3, solver=solver)
    assert twice.nnz == 2 * once.nnz


@pytest.mark.parametrize("size", [1e20, 1e-25])
def test_variances_outside_float32_range_are_float64(size):
    X = (np.random.default_rng(0).standard_normal((200, 3)) * size).astype(np.float32)
    pca = PCA().fit(X)
    np.testing.assert_allclose(pca.explained_variance_.sum(), X.astype(float).var(0, ddof=1).sum(), 1e-6)
    assert pca.components_.dtype == pca.transform(X).dtype == np.float32
