"""The same tests for every supported data container."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from eigenlens import PCA, InputError, load
from eigenlens.matrices.device import to_host
from eigenlens.matrices.stream import RowBlocks
from tests.exact import assert_within_tolerance, centre_columns, make_data_with_spectrum, make_gaussian_data


def make_memory_map(X, directory):
    np.save(directory / "X.npy", X)
    return np.load(directory / "X.npy", mmap_mode="r")


def make_csr_with_duplicates(X, _):
    halves = scipy.sparse.csr_array(X / 2)
    return scipy.sparse.csr_array(
        (halves.data.repeat(2), halves.indices.repeat(2), halves.indptr * 2), X.shape
    )


def make_dask_array(X, _):
    rows = (1, 0, len(X) // 3, len(X) - len(X) // 3 - 1)
    return pytest.importorskip("dask.array").from_array(X, chunks=(rows, X.shape[1] // 2 + 1))


def make_dask_frame(X, _):
    return pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(X), npartitions=3)


def make_tensor(X, _, device="cpu"):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.tensor(X, device=device)


CONTAINERS = {
    "array": lambda X, _: X,
    "pandas": lambda X, _: pd.DataFrame(X),
    "polars": lambda X, _: pytest.importorskip("polars").DataFrame(X, orient="row"),
    "memory map": make_memory_map,
    "csr": lambda X, _: scipy.sparse.csr_array(X),
    "csc": lambda X, _: scipy.sparse.csc_matrix(X),
    "coo": lambda X, _: scipy.sparse.coo_array(X),
    "csr with duplicates": make_csr_with_duplicates,
    "stream": lambda X, _: RowBlocks(lambda: iter(np.split(X, [1, 1, 4, len(X) // 2])), X.shape[1]),
    "dask array": make_dask_array,
    "dask frame": make_dask_frame,
    "torch": make_tensor,
    "torch on a GPU": partial(make_tensor, device="cuda"),
    "cupy": lambda X, _: pytest.importorskip("cupy").asarray(X),
}


@pytest.fixture(params=CONTAINERS)
def to_container(request, tmp_path):
    return lambda X: CONTAINERS[request.param](X, tmp_path)


def as_numpy(result):
    return result.compute() if hasattr(result, "compute") else to_host(result)


def make_counts_with_large_mean_column(n=3000, p=40):
    rng = np.random.default_rng(0)
    X = rng.poisson(np.geomspace(9, 1, p), (n, p)) * (rng.random((n, p)) < 0.1) * 1.0
    X[:, 7] = 1e9 + 3 * rng.standard_normal(n) + X[:, 0]
    return X


TALL = make_gaussian_data(2000, np.geomspace(3, 0.3, 12))
DATA = {
    "offset": TALL + 1e9,
    "sorted": TALL[np.argsort(TALL[:, 0])] + np.linspace(0, 50, 2000)[:, None],
    "float32": (make_gaussian_data(12_000, np.geomspace(3, 0.3, 12)) + 1e3).astype(np.float32),
    "ill-conditioned": make_gaussian_data(500, np.geomspace(1, 1e-7, 6)),
    "sparse with a large mean": make_counts_with_large_mean_column(),
    "very sparse": scipy.sparse.random_array((3000, 60), density=0.005, random_state=0).toarray(),
    "wide": make_data_with_spectrum(12, 4200, np.geomspace(90, 1, 11))[0] + 1e5,
}


@pytest.mark.parametrize("name", DATA)
def test_fit_is_within_tolerance(to_container, name):
    X = DATA[name]
    data = to_container(X)
    for solver, scale in [("auto", False), ("auto", True), ("krylov", False), ("svd", True)]:
        pca = PCA(5, scale=scale, svd_solver=solver).fit(data)
        assert_within_tolerance(pca.model_, X, scale)
    expected = centre_columns(X, scale) @ pca.model_.axes.T
    np.testing.assert_allclose(as_numpy(pca.transform(data)), expected, atol=1e-5 * np.abs(expected).max())


def test_variance_ratio_signs_and_likelihood_match_array(to_container):
    actual, expected = PCA(0.85).fit(to_container(TALL)), PCA(0.85).fit(TALL)
    np.testing.assert_allclose(as_numpy(actual.components_), expected.components_, atol=1e-9)
    assert actual.score(to_container(TALL)) == pytest.approx(expected.score(TALL))


def test_partial_fit(to_container):
    X = DATA["offset"]
    assert_within_tolerance(
        PCA(5).partial_fit(to_container(X[:700])).partial_fit(to_container(X[700:])).model_, X
    )


def test_nan_error_names_row_and_column(to_container):
    X = TALL.copy()
    X[1777, 9] = np.nan
    with pytest.raises(InputError, match="NaN at row 1777, column 9"):
        PCA(2).fit(to_container(X))


def test_save_and_pickle_round_trip(to_container, tmp_path):
    pca = PCA(3).fit(to_container(TALL))
    pca.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert isinstance(loaded.components_, np.ndarray)
    np.testing.assert_array_equal(loaded.components_, as_numpy(pickle.loads(pickle.dumps(pca)).components_))
