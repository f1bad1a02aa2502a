"""Pickles written by release 0.1.0 must always load, and new pickles hold only plain values."""

import io
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenlens import PCA, load
from eigenlens.solvers.request import SolverFallbackError

FIXTURES = Path(__file__).parents[1] / "fixtures"
ARRESTS = pd.read_csv(Path(__file__).parents[2] / "examples" / "usarrests.csv", index_col=0)
ILL_CONDITIONED = np.random.default_rng(0).normal(size=(6, 30)) * np.logspace(0, -12, 6)[:, None]


def fit_and_flip_axis():
    pca = PCA(2).fit(ARRESTS)
    pca.components_[0] *= -1
    return pca


# Fixture name -> (function that fits the same estimator, rows that it accepts).
CASES = {
    "fitted": (lambda: PCA(2, scale=True, whiten=True).set_output(transform="pandas").fit(ARRESTS), ARRESTS),
    "float32": (lambda: PCA(2).fit(ARRESTS.to_numpy("f4")), ARRESTS.to_numpy("f4")),
    "edited": (fit_and_flip_axis, ARRESTS),
    "batches": (lambda: PCA(2, scale=True).partial_fit(ARRESTS[:30]), ARRESTS),
    "batches_solved": (lambda: PCA(2, scale=True).partial_fit(ARRESTS[:30]), ARRESTS),
    "handed_over": (lambda: PCA(svd_solver="gram").fit(ILL_CONDITIONED), ILL_CONDITIONED),
    "out_of_range": (lambda: PCA(2).fit(ARRESTS * 1e-120), ARRESTS),
    "loaded": (lambda: load(FIXTURES / "format-1" / "estimator.npz"), ARRESTS),
    "indicators": (lambda: load(FIXTURES / "format-1" / "indicators.npz"), "credit.csv"),
    "counts": (lambda: load(FIXTURES / "format-1" / "counts.npz"), "counts.csv"),
}


def load_released_pickle(name):
    return pickle.loads((FIXTURES / "pickles-0.1.0" / f"{name}.pickle").read_bytes())


@pytest.fixture(params=CASES)
def case(request, examples):
    fit_estimator, rows = CASES[request.param]
    return request.param, fit_estimator(), examples / rows if isinstance(rows, str) else rows


def test_released_pickle_loads_and_round_trips(case):
    name, expected, rows = case
    for loaded in (load_released_pickle(name), pickle.loads(pickle.dumps(load_released_pickle(name)))):
        assert loaded.get_params() == expected.get_params()
        assert loaded.solver_ == expected.solver_
        assert loaded.components_.dtype == expected.components_.dtype
        assert type(loaded.transform(rows)) is type(expected.transform(rows))
        assert_allclose(
            loaded.transform(rows),
            expected.transform(rows),
            rtol=1e-4,
            atol=1e-4 * (name == "float32") + 1e-9,
        )
        if name in ("indicators", "counts"):
            pd.testing.assert_frame_equal(loaded.outliers(rows), expected.outliers(rows))
        if name.startswith("batches"):
            # R's prcomp on all 50 states.
            assert loaded.partial_fit(ARRESTS[30:]).explained_variance_ == pytest.approx(
                [2.4802416, 0.9897652]
            )


def test_released_pickle_of_unfitted_estimator():
    assert load_released_pickle("unfitted").fit(ARRESTS).n_components_ == 3


@pytest.mark.slow
def test_released_pickle_restores_device():
    torch = pytest.importorskip("torch")
    components = load_released_pickle("tensor").components_
    assert components.dtype == torch.float32
    assert_allclose(components, PCA(2).fit(ARRESTS).components_, atol=1e-6)


def test_released_pickle_keeps_reason_for_slow_solver_fallback():
    pca = load_released_pickle("slow_fallback")
    reason = str(SolverFallbackError(is_slow=True).reason)
    assert reason != str(SolverFallbackError().reason)
    assert reason in pca.solver_


def test_released_pickle_of_estimator_loads_in_new_process_without_table_readers():
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')).components_; print(*sys.modules)"
    command = [sys.executable, "-c", script, FIXTURES / "pickles-0.1.0" / "handed_over.pickle"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "eigenlens.io"} & set(modules)


def test_unknown_name_in_migrated_module_raises_attribute_error():
    with pytest.raises(AttributeError, match=r"eigenlens\.model.*'Missing'"):
        _ = sys.modules["eigenlens.model"].Missing


def test_new_pickle_names_only_its_class(case):
    _, pca, rows = case
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.update([] if module.startswith("numpy") else [(module, name)])
            return super().find_class(module, name)

    scores = pca.transform(rows)
    assert_array_equal(Recorder(io.BytesIO(pickle.dumps(pca))).load().transform(rows), scores)
    assert names == {(type(pca).__module__, type(pca).__name__)}


def test_hash_changes_on_edit_but_not_on_use(case):
    _, pca, rows = case
    before = joblib.hash(pca)
    pca.inverse_transform(pca.transform(rows))
    pca.score(rows), pca.get_covariance(), repr(pca)
    for name in dir(pca):
        getattr(pca, name)
    assert joblib.hash(pca) == before
    pca.mean_ += 1
    assert joblib.hash(pca) != before


def test_partial_fit_with_too_few_rows_can_be_pickled():
    pca = pickle.loads(pickle.dumps(PCA(2).partial_fit(ARRESTS[:1])))
    assert_allclose(pca.partial_fit(ARRESTS[1:]).components_, PCA(2).fit(ARRESTS).components_)
