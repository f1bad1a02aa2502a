import numpy as np
import pytest

from eigenlens import PCA
from eigenlens.fitting import fit_covariance, fit_pca
from eigenlens.matrices.protocol import MatrixTraits
from eigenlens.solvers.plan import plan_solvers
from tests.exact import assert_within_tolerance, make_data_with_spectrum, make_gaussian_data

SOLVERS = ["covariance", "gram", "krylov", "svd"]
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "int32", ">f8"])
@pytest.mark.parametrize(
    "shape", [(30, 7), (9, 40), (30_001, 13), (4100, 90), (230, 250), (45, 8000)], ids=str
)
def test_solvers_agree(shape, dtype, layout):
    X, _ = make_data_with_spectrum(*shape, np.geomspace(1e6, 1e4, min(shape[0] - 1, shape[1], 20)))
    X = LAYOUTS[layout]((X + 500).astype(dtype))
    solvers = [solver for solver in SOLVERS if solver != "covariance" or shape[1] < 1000]
    first, *others = (PCA(4, svd_solver=solver).fit(X) for solver in solvers)
    assert_within_tolerance(first.model_, X)
    atol = 2e-3 if dtype == "float32" else 1e-6
    for other in others:
        np.testing.assert_allclose(other.components_, first.components_, atol=atol)
        np.testing.assert_allclose(
            other.explained_variance_ratio_, first.explained_variance_ratio_, atol / 100
        )


@pytest.mark.parametrize("seed", range(60))
def test_every_solver_is_within_tolerance_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, p = (int(size) for size in np.exp(rng.uniform(0.8, 5.5, 2)))
    rank = rng.integers(1, min(n - 1, p) + 1)
    X, _ = make_data_with_spectrum(n, p, np.geomspace(1, 10.0 ** -rng.choice([0, 1, 5, 11, 20]), rank), seed)
    X = X * 10.0 ** (rng.choice([0, 2]) * rng.standard_normal(p)) + rng.choice([0, 1e3])
    X = X.astype(rng.choice(["float64", "float64", "float32"]))
    n_components = [None, int(rng.integers(1, min(n, p) + 1)), float(rng.uniform(0.3, 0.999))][seed % 3]
    for solver in SOLVERS:
        assert_within_tolerance(
            PCA(n_components, scale=seed % 2, svd_solver=solver).fit(X).model_, X, seed % 2
        )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("variance_ratio", [0.2, 0.6, 0.95])
def test_variance_ratio_with_every_solver(solver, variance_ratio):
    exact = 1 / np.arange(1.0, 200)
    pca = PCA(variance_ratio, svd_solver=solver).fit(make_data_with_spectrum(200, 260, exact)[0])
    assert pca.solver_.startswith(solver)
    assert pca.n_components_ == np.argmax(np.cumsum(exact) >= variance_ratio * exact.sum()) + 1


@pytest.mark.slow
def test_variance_ratio_of_large_flat_spectrum_uses_direct_solver():
    X = np.random.default_rng(0).standard_normal((1400, 1300))
    pca = PCA(0.85).fit(X)
    assert pca.solver_.startswith("covariance")
    assert_within_tolerance(pca.model_, X)


@pytest.mark.parametrize(
    ("traits", "n_components", "solver"),
    [
        (MatrixTraits(150, 4), None, "covariance"),
        (MatrixTraits(1_000_000, 100), 10, "covariance"),
        (MatrixTraits(500, 50_000), 10, "gram"),
        (MatrixTraits(10_000, 4000), 20, "krylov"),
        (MatrixTraits(10_000, 4000), None, "covariance"),
        (MatrixTraits(30_000, 20_000, n_stored=18_000_000), 50, "krylov"),
        (MatrixTraits(None, 1000, has_column_access=False, is_remote=True), 10, "covariance"),
    ],
)
def test_planner_selects_expected_solver(traits, n_components, solver):
    assert plan_solvers(traits, n_components)[0].solver == solver


def test_fallback_names_failed_solver():
    solver, reason = PCA().fit(make_data_with_spectrum(4, 500, [1, 1e-8, 1e-16])[0]).solver_.split(": ", 1)
    assert solver != "gram"
    assert "gram" in reason


def test_row_weights_equal_repeated_rows():
    X, repeats = make_gaussian_data(30, [3, 2, 1]) + 50, np.random.default_rng(0).integers(0, 4, 30)
    weighted, repeated = (
        fit_pca(X, ddof=0, row_weights=repeats),
        fit_pca(np.repeat(X, repeats, axis=0), ddof=0),
    )
    for field in ("mean", "eigenvalues", "axes", "column_deviations"):
        np.testing.assert_allclose(getattr(weighted, field), getattr(repeated, field), rtol=1e-10)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("deviations", [[3, 2, 1], [3, 2, 0]])
def test_fit_covariance_matches_fit_on_rows(deviations, scale):
    X = make_gaussian_data(40, deviations)
    from_covariance, from_rows = (
        fit_covariance(np.cov(X.T), 2, n_samples=40, scale=scale),
        fit_pca(X, scale=scale),
    )
    np.testing.assert_allclose(from_covariance.variance_ratios, from_rows.variance_ratios, atol=1e-12)
    np.testing.assert_allclose(from_covariance.eigenvalues, from_rows.eigenvalues[:2])
    np.testing.assert_allclose(from_covariance.axes, from_rows.axes[:2])
