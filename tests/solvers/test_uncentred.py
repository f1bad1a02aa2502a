import numpy as np
import pytest
import scipy.sparse

from eigenlens.fitting import fit_matrix, fit_pca
from eigenlens.matrices.convert import as_matrix
from eigenlens.matrices.stream import RowBlocks
from eigenlens.utils.errors import InputError

CONTAINERS = {
    "dense": np.asarray,
    "sparse": scipy.sparse.csr_array,
    "blocks": lambda X: RowBlocks(lambda: iter(np.array_split(X, 3)), X.shape[1]),
}


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "svd"])
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", [(1, 5), (5, 40), (40, 5), (3000, 30), (120, 400)], ids=str)
def test_uncentred_fit_matches_svd(shape, container, solver):
    rng = np.random.default_rng(0)
    X = rng.random(shape) * (rng.random(shape) < 0.4) * np.linspace(1, 3, shape[1])
    X[:, 0] = 2  # constant, but it contributes to an uncentred fit
    k = min(*shape, 5)
    model = fit_matrix(
        as_matrix(CONTAINERS[container](X)), k, False, 1, "largest", None, solver, centre=False
    ).model
    _, values, vectors = np.linalg.svd(X, full_matrices=False)
    np.testing.assert_allclose(model.singular_values, values[:k], rtol=1e-8)
    np.testing.assert_allclose(np.abs(model.axes @ vectors[:k].T), np.eye(k), atol=1e-4)
    np.testing.assert_allclose(model.project(X), X @ model.axes.T, atol=1e-12)


@pytest.mark.parametrize("shape", [(4, 3), (3, 40), (30_000, 5)], ids=str)
def test_uncentred_fit_rejects_nan(shape):
    X = np.ones(shape)
    X[2, 1] = np.nan
    with pytest.raises(InputError, match="row 2, column 1"):
        fit_pca(X, 1, centre=False)
