import numpy as np
import pytest

from eigenlens import PCA, InputError, load
from tests.exact import assert_within_tolerance, make_gaussian_data

X = make_gaussian_data(300, [3, 2, 1, 0.5])


def fit_batches(pca, batches):
    for batch in batches:
        pca.partial_fit(batch)
    return pca


def test_high_variance_first_batch_loses_no_component():
    data = np.random.default_rng(13).standard_normal((1000, 4)) * [0.1, 0.1, 1.0, 0.1]
    data[:20, :2] *= 55
    assert_within_tolerance(fit_batches(PCA(2), np.split(data, 50)).model_, data)


@pytest.mark.parametrize("seed", range(8))
def test_any_split_matches_single_fit(seed):
    rng = np.random.default_rng(seed)
    data = make_gaussian_data(900, np.geomspace(1, 10.0**-seed, 6), seed) + 1e4
    split_indices = np.unique(rng.integers(1, 900, rng.choice([3, 60, 5000])))
    pca = fit_batches(PCA(scale=seed % 2), np.split(data, split_indices))
    assert pca.n_samples_seen_ == 900
    assert_within_tolerance(pca.model_, data, seed % 2)


def test_partial_fit_defers_eigendecomposition(monkeypatch):
    for name in ("eigh", "svd"):
        monkeypatch.setattr(np.linalg, name, None)
    pca = fit_batches(PCA(0.9), np.split(X, 10))
    monkeypatch.undo()
    assert pca.n_components_ == PCA(0.9).fit(X).n_components_


@pytest.mark.parametrize(
    ("batch", "message"),
    [(np.array([[1, 2, np.nan, 4]]), "NaN"), (np.ones((5, 3)), "3 features.*4 features"), (np.ones(4), "1D")],
)
def test_invalid_batch_leaves_model_unchanged(batch, message):
    pca = PCA(2).partial_fit(X[:100])
    with pytest.raises(InputError, match=message):
        pca.partial_fit(batch)
    assert_within_tolerance(pca.partial_fit(X[100:]).model_, X)


def test_saved_model_accepts_more_batches(tmp_path):
    PCA(2).partial_fit(X[:100]).save(tmp_path / "model.npz")
    assert_within_tolerance(load(tmp_path / "model.npz").partial_fit(X[100:]).model_, X)


def test_partial_fit_after_fit_is_exact_or_raises():
    assert_within_tolerance(PCA(scale=True).fit(X[:100]).partial_fit(X[100:]).model_, X, scale=True)
    with pytest.raises(InputError, match="dropped components"):
        PCA(2).fit(X[:100]).partial_fit(X[100:])


def test_attributes_are_absent_until_enough_rows():
    pca = PCA(3).partial_fit(X[:1]).partial_fit(X[:0])
    assert not hasattr(pca, "components_")
    assert_within_tolerance(pca.partial_fit(X[1:]).model_, X)


def test_too_many_columns_suggests_memory_map():
    with pytest.raises(InputError, match=r"8,192.*8,193.*mmap_mode"):
        PCA(2).partial_fit(np.ones((3, 8193)))
