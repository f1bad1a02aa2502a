import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from sklearn import clone, config_context
from sklearn.decomposition import PCA as ScikitPCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from eigenlens import PCA, InputError
from tests.exact import make_gaussian_data

X = make_gaussian_data(80, [5, 3, 2, 0.3, 0.25, 0.2]) + 4
FRAME = pd.DataFrame(X, columns=list("abcdef"))


@pytest.mark.filterwarnings("ignore:Estimator PCA does not inherit", "ignore:Skipping check")
@pytest.mark.parametrize("pca", [PCA(), PCA(scale=True, whiten=True, sign="sum")], ids=repr)
def test_check_estimator(pca):
    statuses = {result["status"] for result in estimator_checks.check_estimator(pca)}
    assert statuses <= {"passed", "skipped"}


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_output_and_feature_name_checks(check):
    getattr(estimator_checks, check)("PCA", PCA())


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("n_components", [None, 2, 0.9, "mle"])
def test_results_match_scikit_learn(n_components, whiten):
    actual, expected = (
        cls(n_components, whiten=whiten, svd_solver="full").fit(X) for cls in (PCA, ScikitPCA)
    )
    for name in vars(expected):
        if name.endswith("_") and not name.startswith("_"):
            np.testing.assert_allclose(
                getattr(actual, name), getattr(expected, name), atol=1e-10, err_msg=name
            )
    scores = expected.transform(X)
    np.testing.assert_allclose(actual.transform(X), scores, atol=1e-9)
    np.testing.assert_allclose(actual.inverse_transform(scores), expected.inverse_transform(scores))
    assert list(actual.get_feature_names_out()) == list(expected.get_feature_names_out())
    if not whiten:  # with it, scikit-learn's covariance is not that of the data
        np.testing.assert_allclose(actual.get_covariance(), expected.get_covariance(), atol=1e-10)
        np.testing.assert_allclose(actual.get_precision(), expected.get_precision(), atol=1e-9)
        np.testing.assert_allclose(actual.score_samples(X), expected.score_samples(X))


@pytest.mark.parametrize("seed", range(10))
def test_mle_count_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    data = make_gaussian_data(rng.integers(15, 200), rng.exponential(1, 12) ** 2 + 0.5, seed)
    assert PCA("mle").fit(data).n_components_ == ScikitPCA("mle").fit(data).n_components_


@pytest.mark.parametrize("whiten", [False, True])
def test_likelihood_is_in_data_units(whiten):
    pca = PCA(2, scale=True, whiten=whiten).fit(X)
    gaussian = scipy.stats.multivariate_normal(X.mean(0), pca.get_covariance())
    np.testing.assert_allclose(pca.score_samples(X), gaussian.logpdf(X))
    np.testing.assert_allclose(PCA(scale=True, whiten=whiten).fit(X).get_covariance(), np.cov(X.T))


@pytest.mark.parametrize("ddof", [0, 1])
def test_scale_and_eigenvalues_use_same_ddof(ddof):
    pca = PCA(scale=True, ddof=ddof).fit(X)
    np.testing.assert_allclose(pca.scale_, X.std(0, ddof=ddof))
    np.testing.assert_allclose(pca.transform(X).var(0, ddof=ddof), pca.explained_variance_)
    np.testing.assert_allclose(pca.inverse_transform(pca.transform(X)), X)
    assert pca.explained_variance_.sum() == pytest.approx(6)


def test_singular_fit_gives_log_likelihood():
    pca = PCA().fit(X[:4])
    assert pca.score(X[:4]) > 0 > -1e9 > pca.score(X[4:])


def test_arpack_precision_and_default_count():
    wide = make_gaussian_data(300, np.linspace(2, 1, 200))
    np.testing.assert_allclose(
        *(PCA(3, svd_solver=solver).fit(wide).components_ for solver in ("arpack", "full")), atol=1e-11
    )
    assert PCA(svd_solver="arpack").fit(X).n_components_ == 5


def test_pipeline_search_and_pickle():
    search = GridSearchCV(make_pipeline(PCA(), LogisticRegression()), {"pca__n_components": [1, 3]})
    search = pickle.loads(pickle.dumps(search.fit(FRAME, X[:, 0] > 4)))
    assert search.best_params_ == {"pca__n_components": 3}
    assert search.score(FRAME, X[:, 0] > 4) > 0.9


def test_set_output_survives_clone_and_overrides_global_config():
    with config_context(transform_output="polars"):
        assert isinstance(clone(PCA(2).set_output(transform="pandas")).fit_transform(FRAME), pd.DataFrame)


def test_flipped_axis_flips_scores():
    pca = PCA(2).fit(X)
    original_scores = pca.transform(X)
    pca.components_[0] *= -1
    np.testing.assert_allclose(pca.transform(X), original_scores * [-1, 1])
    np.testing.assert_allclose(pca.fit_transform(X), original_scores)


@pytest.mark.parametrize(
    "change",
    [
        lambda pca: vars(pca).update(
            components_=pca.components_[::-1], explained_variance_=pca.explained_variance_[::-1]
        ),
        lambda pca: setattr(pca, "explained_variance_", pca.explained_variance_ + 3),
        lambda pca: setattr(pca, "noise_variance_", 0.7),
        lambda pca: setattr(pca, "mean_", np.zeros(6)),
    ],
)
def test_changed_attributes_act_as_in_scikit_learn(change, tmp_path):
    for whiten, method in ((True, "transform"), (False, "score_samples")):
        actual, expected = (cls(2, whiten=whiten).fit(X) for cls in (PCA, ScikitPCA))
        change(actual), change(expected)
        actual.save(tmp_path / "model.npz")
        for estimator in (actual, PCA.load(tmp_path / "model.npz")):
            np.testing.assert_allclose(getattr(estimator, method)(X), getattr(expected, method)(X))


def test_transform_with_assigned_attributes():
    fitted, assigned = PCA(2).fit(X), PCA(2)
    assigned.components_, assigned.mean_ = fitted.components_, fitted.mean_
    np.testing.assert_allclose(assigned.transform(X), fitted.transform(X))


def test_subclass_clones_and_saves(tmp_path):
    class Custom(PCA):
        def __init__(self, n_components=2, extra=1, **kwargs):
            super().__init__(n_components, **kwargs)
            self.extra = extra

    custom = clone(Custom(extra=5)).fit(X)
    custom.save(tmp_path / "model.npz")
    assert list(custom.get_feature_names_out()) == ["custom0", "custom1"]
    np.testing.assert_array_equal(PCA.load(tmp_path / "model.npz").components_, custom.components_)


def test_fit_in_thread_after_main_thread_exits():
    program = (
        "import threading, numpy, eigenlens; pca = eigenlens.PCA(2); X = numpy.random.rand(100_000, 20);"
        "threading.Timer(0.1, lambda: print(pca.fit(X).n_components_)).start()"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "2"


def test_frames_of_mixed_types():
    frame = FRAME.round().astype({"a": "Int64", "b": "int32", "c": "Float32"}).assign(f=FRAME.f > 4)
    expected = PCA().fit(frame.to_numpy(float)).explained_variance_
    for data in (frame, pl.DataFrame(frame.to_dict("list"))):
        np.testing.assert_allclose(PCA().fit(data).explained_variance_, expected)
    frame.loc[3, "a"] = None
    with pytest.raises(InputError, match=r"NaN at row 3, column 0 \('a'\)"):
        PCA().fit(frame)


def test_non_numeric_error_names_row_and_column():
    with pytest.raises(InputError, match=r"Row 0, column 6 \('name'\)"):
        PCA().fit(FRAME.assign(name="x"))


def test_masked_cells_are_treated_as_nan():
    with pytest.raises(InputError, match="NaN"):
        PCA().fit(np.ma.masked_greater(X, 9))


def test_reordered_columns_raise():
    with pytest.raises(InputError, match="same order"):
        PCA().fit(FRAME).transform(FRAME.iloc[:, ::-1])


def test_unfitted_estimator_raises():
    with pytest.raises(NotFittedError):
        PCA().transform(X)
    assert not hasattr(PCA(), "components_")
