"""Numerically difficult inputs: small ones, and ones large enough to reach each fast path."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from threadpoolctl import threadpool_limits

from eigenlens import PCA, InputError
from tests.exact import (
    assert_within_tolerance,
    centre_columns,
    compute_exact_eigenvalues,
    make_data_with_spectrum,
    make_gaussian_data,
)

DEVIATIONS = [3.0, 2.0, 1.0, 0.5, 0.25]
SOLVERS = ["auto", "covariance", "krylov", "svd"]
# The shape for which the planner selects each fast solver.
LARGE_SHAPES = {"covariance": (40_000, 24), "gram": (60, 12_000), "krylov": (1500, 1400)}


def make_data_with_total_column():
    parts = np.round(make_gaussian_data(200, [40.0, 20.0, 10.0]) + 100)
    return np.column_stack([parts, parts.sum(1)])


SMALL_CASES = {
    "offset 1e6": (make_gaussian_data(2000, DEVIATIONS) + 1e6, 1e-10),
    "offset 1e9": (make_gaussian_data(2000, DEVIATIONS) + 1e9, 1e-10),
    "offset 1e9, few rows": (make_gaussian_data(49, DEVIATIONS) + 1e9, 1e-10),
    "offset 1e14": (make_gaussian_data(300, DEVIATIONS) + 1e14, 1e-10),
    "float32 offset": ((make_gaussian_data(2000, DEVIATIONS) + 1e3).astype(np.float32), 1e-4),
    "mixed scales": (make_gaussian_data(500, [2, 1.5, 1, 0.8, 0.6]) * [1, 1e-3, 1e8, 1e-2, 1e4], 1e-6),
    "mixed scales, 24": (
        make_gaussian_data(200, np.linspace(2, 0.6, 24)) * np.roll(np.logspace(8, -3, 24), 9),
        1e-4,
    ),
    "near collinear": (make_gaussian_data(500, [1, 1e-2, 1e-4, 1e-6, 1e-9]), 1e-5),
    "total column": (make_data_with_total_column(), 1e-10),
    "constant column": (np.insert(make_gaussian_data(60, [2, 1, 0.5]), 1, 0.1, axis=1), 1e-10),
    "bytes": (np.clip(make_gaussian_data(200, [60, 30, 10]) + 128, 0, 255).astype(np.uint8), 1e-10),
    "integers past 2**53": (make_gaussian_data(200, [600, 300, 100]).astype(np.int64) + 2**60, 1e-10),
    "ties": (np.array([[a, b, c] for a in (-2.0, 2.0) for b in (-1, 1) for c in (-1, 1)]), 1e-10),
}


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", SMALL_CASES)
def test_small_cases_match_exact_arithmetic(name, scale):
    X, tolerance = SMALL_CASES[name]
    exact, original = compute_exact_eigenvalues(X, scale).astype(float), X.copy()
    for solver in SOLVERS:
        actual = PCA(scale=scale, svd_solver=solver).fit(X).explained_variance_
        np.testing.assert_allclose(actual, exact, rtol=tolerance, err_msg=solver)
    np.testing.assert_array_equal(X, original)


def distort_data(kind, X):
    rng, (n, p) = np.random.default_rng(1), X.shape
    match kind:
        case "offset":
            return X + 1e9
        case "float32 offset":
            return (X + 1e3).astype(np.float32)
        case "outlier in first row":
            return np.vstack([X[0] + 30, X[1:]]) + 1e7
        case "sorted rows":
            return X[np.argsort(X[:, 0])] + np.linspace(0, 3, n)[:, None]
        case "mixed scales":
            return X * np.concatenate([[1e7, 1e5, 1e3], np.ones(p - 3)])
        case "constant columns":
            return np.where(rng.random(p) < 0.2, 0.1, X)
        case "bytes":
            return np.clip(X * 20 / X.std() + 128, 0, 255).astype(np.uint8)
        case "float32 indicators":
            return (X.std() < X).astype(np.float32)
        case "float32 mixed scales":
            return (X * np.concatenate([[3e3, 1e2], np.ones(p - 2)])).astype(np.float32)


@pytest.fixture(scope="module", params=["covariance", "gram", pytest.param("krylov", marks=pytest.mark.slow)])
def large_case(request):
    n, p = LARGE_SHAPES[request.param]
    rng = np.random.default_rng(0)
    signal = (rng.standard_normal((n, 12)) * np.geomspace(2, 0.5, 12)) @ rng.standard_normal((12, p))
    return request.param, signal + rng.standard_normal((n, p))


def test_planner_selects_each_fast_solver(large_case):
    solver, X = large_case
    assert PCA(5).fit(X).solver_.startswith(solver)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        "offset",
        "float32 offset",
        "outlier in first row",
        "sorted rows",
        "mixed scales",
        "constant columns",
        "bytes",
        "float32 indicators",
        "float32 mixed scales",
    ],
)
def test_large_cases_are_within_tolerance(large_case, kind):
    X, scale = distort_data(kind, large_case[1]), kind == "constant columns"
    pca = PCA(5, scale=scale)
    scores = pca.fit_transform(X)
    assert_within_tolerance(pca.model_, X, scale)
    expected = centre_columns(X, scale) @ pca.model_.axes.T
    np.testing.assert_allclose(scores, expected, atol=1e-5 * np.abs(expected).max())
    atol = (1e-5 if X.dtype == np.float32 else 1e-12) * np.abs(expected).max()
    np.testing.assert_allclose(scores, pca.transform(X), rtol=0, atol=atol)


@pytest.mark.parametrize("factor", [1e160, 1e-170])
@pytest.mark.parametrize("shape", [(100, 5), (8, 40), (70_000, 5)])
@pytest.mark.parametrize("scale", [False, True])
def test_sums_of_squares_outside_float64_range(factor, shape, scale):
    X = np.random.default_rng(0).standard_normal(shape) * np.linspace(3, 1, shape[1])
    plain, extreme = (PCA(3, scale=scale).fit(X * multiplier) for multiplier in (1, factor))
    np.testing.assert_allclose(extreme.explained_variance_ratio_, plain.explained_variance_ratio_, rtol=1e-10)
    np.testing.assert_allclose(extreme.components_, plain.components_, atol=1e-9)


@pytest.mark.parametrize("factor", [1e25, 1e-25])
def test_sums_of_squares_outside_float32_range(large_case, factor):
    X = (large_case[1] * factor).astype(np.float32)
    assert_within_tolerance(PCA(3).fit(X).model_, X)


def test_long_float32_sum():
    X = (make_gaussian_data(300_000, [2.0, 1.0, 0.5]) + 1000).astype(np.float32)
    model = PCA().fit(X).model_
    assert_within_tolerance(model, X)
    np.testing.assert_allclose(model.mean, X.mean(0, dtype=np.float64), rtol=1e-9)


@pytest.mark.parametrize("p", [10, 100])
def test_float32_columns_of_repeated_values(p):
    rng = np.random.default_rng(0)
    X = np.eye(p)[rng.choice(p, 60_000, p=rng.dirichlet(np.ones(p)))][:, 1:]
    X = ((X - X.mean(0)) / np.maximum(X.std(0), 1e-3) + rng.uniform(-1, 1, p - 1)).astype(np.float32)
    for k in (3, None):
        assert_within_tolerance(PCA(k).fit(X).model_, X)


def test_unrepresentative_row_sample():
    X = make_gaussian_data(64_000, DEVIATIONS).astype(np.float32) + 1e4
    X[::1000] += 300
    assert_within_tolerance(PCA().fit(X).model_, X)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["auto", "covariance", "krylov", "svd"])
@pytest.mark.parametrize("power", [None, 0.5, 2, 11])
def test_spectra_are_exact_and_reproducible(power, solver):
    exact = np.linspace(2, 1, 200) if power is None else np.arange(1.0, 201) ** -power
    X, _ = make_data_with_spectrum(600, 200, exact)
    first, second = (PCA(10, svd_solver=solver).fit(X) for _ in range(2))
    np.testing.assert_allclose(first.explained_variance_, exact[:10], rtol=1e-8)
    np.testing.assert_array_equal(first.components_, second.components_)
    assert_within_tolerance(first.model_, X)


@pytest.mark.parametrize("spread", [0, 1e-7, 1e-5])
@pytest.mark.parametrize("k", [10, 45])
def test_multiplicity_larger_than_krylov_block(k, spread):
    exact = np.concatenate([np.linspace(9 * (1 + spread), 9, 40), np.geomspace(3, 0.1, 260)])
    X, _ = make_data_with_spectrum(400, 300, exact)
    pca = PCA(k, svd_solver="krylov").fit(X)
    assert pca.solver_.startswith("krylov")
    np.testing.assert_allclose(pca.explained_variance_, exact[:k], rtol=1e-8)


@pytest.mark.parametrize(("dtype", "excess", "tolerance"), [("float32", 5e-4, 1e-4), ("float64", 3e-8, 1e-8)])
def test_eigenvalue_just_above_large_cluster(dtype, excess, tolerance):
    half = scipy.sparse.diags_array(np.append(1 + excess, np.ones(2999)).astype(dtype))
    pca = PCA(1).fit(scipy.sparse.vstack([half, -half]))
    assert pca.explained_variance_[0] == pytest.approx(2 * (1 + excess) ** 2 / 5999, rel=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("n_components", [5, 0.5])
def test_all_eigenvalues_tied_in_a_large_eigenproblem(n_components):
    pca = PCA(n_components, svd_solver="covariance").fit(np.eye(1301))
    assert pca.n_components_ == (5 if n_components == 5 else 650)
    np.testing.assert_allclose(pca.explained_variance_, 1 / 1300)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(pca.n_components_), atol=1e-10)


def test_constant_column_has_no_weight():
    pca = PCA(scale=True).fit(SMALL_CASES["constant column"][0])
    assert pca.explained_variance_.sum() == pytest.approx(3)
    assert not pca.components_[:3, 1].any()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_whitening_scores_a_null_component_zero(dtype):
    X = (make_data_with_total_column() / 7).astype(dtype)
    scores = PCA(whiten=True).fit(X).transform(X[:1] + np.array([0, 0, 0, 0.01], dtype))
    assert scores[0, 3] == 0
    assert 0 < np.abs(scores).max() < 6


@pytest.mark.parametrize("seed", range(4))
def test_wide_data_of_rank_one(seed):
    X, _ = make_data_with_spectrum(100, 8000, [1.0], seed)
    assert_within_tolerance(PCA(24, scale=True).fit(X).model_, X, scale=True)


def test_wide_data_null_component_and_noise_variance():
    exact = np.concatenate([[50.0, 30.0], np.linspace(2, 1, 17)])
    X, _ = make_data_with_spectrum(20, 100, exact)
    np.testing.assert_allclose(PCA().fit(X + 3).explained_variance_, np.append(exact, 0), rtol=1e-10)
    assert PCA(2).fit(X).noise_variance_ == pytest.approx(exact[2:].sum() / 98)


@pytest.mark.parametrize("sign", ["largest", "sum"])
def test_tied_sign_is_independent_of_row_order_and_solver(sign):
    X, rng = make_gaussian_data(50, [2.0, 1.0]), np.random.default_rng(0)
    expected = PCA(scale=True, sign=sign).fit(X).components_
    assert (expected[:, 0] > 0).all()
    for solver in SOLVERS * 5:
        actual = PCA(scale=True, sign=sign, svd_solver=solver).fit(rng.permutation(X)).components_
        np.testing.assert_allclose(actual, expected, atol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
def test_variance_ratio_met_exactly_adds_no_component(solver):
    assert PCA(0.5, svd_solver=solver).fit(SMALL_CASES["ties"][0][:, 1:]).n_components_ == 1


@pytest.mark.parametrize(("value", "label"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_non_finite_error_names_row_and_column(large_case, value, label):
    fitted, X = PCA(2).fit(large_case[1]), large_case[1].copy()
    X[57, 13] = value
    for call in (PCA(2).fit, PCA(2, svd_solver="full").fit, fitted.transform, fitted.score):
        with pytest.raises(InputError, match=f"{label} at row 57, column 13"):
            call(X)


@pytest.mark.parametrize("shape", [(30, 3), (3, 30), (50_000, 9)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_constant_data_raises(shape, solver):
    with pytest.raises(InputError, match="no variance"):
        PCA(2, svd_solver=solver).fit(np.full(shape, 0.1))


def test_single_row_raises():
    with pytest.raises(InputError, match="1 sample"):
        PCA().fit([[1.0, 2.0, 4.0]])


@pytest.mark.parametrize("n_components", [6, -1, 1.0, 1.5, 0.0, True, "all", float("nan")])
def test_invalid_n_components_raises(n_components):
    with pytest.raises(InputError, match="n_components"):
        PCA(n_components).fit(make_gaussian_data(20, DEVIATIONS))


def test_fit_over_memory_limit_raises_before_reading_data():
    with pytest.raises(InputError, match=r"memory.*2,000,000|2,000,000.*memory"):
        PCA().fit(np.broadcast_to(0.0, (3_000_000, 2_000_000)))


@pytest.mark.parametrize("shape", [(800_000, 20), (100, 160_000)])
def test_no_centred_copy_is_made(shape):
    X = np.random.default_rng(0).random(shape) + 5
    tracemalloc.start()
    with threadpool_limits(2):
        PCA(2).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
