"""Concurrent fits. Each test of the BLAS thread limit runs in a new process, with the limit unmodified."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from eigenlens import PCA
from eigenlens.matrices import blas_limit
from eigenlens.matrices.threads import get_thread_count, split_range
from eigenlens.utils.progress import CANCEL_EVENT, Cancelled

PREAMBLE = """
import os, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, threadpoolctl
from eigenlens import PCA
from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.matrices.threads import map_in_threads

def get_limits(_=None):
    libraries = threadpoolctl.threadpool_info()
    return {library["num_threads"] for library in libraries if library["user_api"] == "blas"}

def limit_until(event, entered):
    with limit_blas_threads():
        entered.set()
        event.wait()
        return get_limits()

X = np.random.default_rng(0).random((100_000, 12)) * np.arange(1, 13)
initial_limits, pool = get_limits(), ThreadPoolExecutor(6)
"""
SCRIPTS = {
    "concurrent fits agree and restore the limit": """
components = list(pool.map(lambda _: PCA().fit(X).components_, range(48)))
assert get_limits() == initial_limits
np.testing.assert_array_equal(components, [PCA().fit(X).components_] * 48)
""",
    "the first to finish does not lift the limit of the rest": """
done, entered = threading.Event(), threading.Event()
with limit_blas_threads():
    future = pool.submit(limit_until, done, entered)
    entered.wait()
done.set()
assert future.result() == {1} and get_limits() == initial_limits
""",
    "the user's limit works after a fit in a pool": """
pool.submit(PCA().fit, X).result()
with threadpoolctl.threadpool_limits(1):
    assert get_limits() == {1}
assert get_limits() == initial_limits
""",
    "each worker is limited": "assert map_in_threads(get_limits, range(8)) == [{1}] * 8",
    "a child forked during a fit has its threads": """
done, entered = threading.Event(), threading.Event()
pool.submit(limit_until, done, entered)
entered.wait()
if not (child := os.fork()):
    is_limited = get_limits() != initial_limits
    os._exit(is_limited or PCA(1).fit(X).n_components_ != 1 or get_limits() != initial_limits)
done.set()
assert os.waitpid(child, 0)[1] == 0
""",
    "a child forked while a batch is merged and progress is drawn waits for neither": """
import signal, sys, time
from eigenlens import estimator
from eigenlens.utils.progress import TERMINAL_PROGRESS
sys.stderr.isatty, entered = lambda: True, threading.Event()
def merge_and_draw():
    with TERMINAL_PROGRESS._lock:
        with estimator._MERGE_LOCK:
            entered.set()
            time.sleep(0.2)
        time.sleep(0.2)
pool.submit(merge_and_draw)
entered.wait()
if not (child := os.fork()):
    signal.alarm(30)
    os._exit(PCA(1).partial_fit(X).n_components_ != 1)
assert os.waitpid(child, 0)[1] == 0
""",
    "batches on several threads share the cores": """
from eigenlens.matrices.dense import DenseMatrix
compute_factor, barrier, observed = DenseMatrix.compute_scatter_factor, threading.Barrier(2), []
def record_limits(matrix):
    barrier.wait()
    observed.append(get_limits())
    barrier.wait()
    return compute_factor(matrix)
DenseMatrix.compute_scatter_factor = record_limits
list(pool.map(PCA(1).partial_fit, [X, X]))
assert {1} in observed and get_limits() == initial_limits
""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_blas_thread_limit(name):
    if "fork" in name and not hasattr(os, "fork"):
        pytest.skip("no fork")
    assert subprocess.run([sys.executable, "-c", PREAMBLE + SCRIPTS[name]], timeout=120).returncode == 0


def test_user_thread_limit_is_respected():
    with threadpool_limits(1):
        assert split_range(1000, 10, max_parts=8) == [range(0, 1000, 10)]


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_environment_limits_undetected_blas(name, monkeypatch):
    monkeypatch.setattr(blas_limit, "_find_blas_libraries", lambda with_scipy: ([], []))
    monkeypatch.setenv(name, "1")
    assert get_thread_count() == 1


def test_partial_fit_from_several_threads_loses_no_batch():
    X = np.random.default_rng(0).random((40_000, 12)) * np.arange(1, 13)
    pca, barrier = PCA(3), threading.Barrier(4)

    def fit_batches(rows):
        barrier.wait()
        for batch in np.split(rows, 25):
            assert pca.partial_fit(batch).components_.shape == (3, 12)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fit_batches, np.split(X, 4)))
    assert pca.n_samples_seen_ == len(X)
    np.testing.assert_allclose(pca.components_, PCA(3).fit(X).components_, atol=1e-9)


def test_block_loop_raises_when_cancelled():
    X = np.random.default_rng(0).random((40_000, 12))
    pca, event = PCA(3).fit(X), threading.Event()
    event.set()
    token = CANCEL_EVENT.set(event)
    try:
        with pytest.raises(Cancelled):
            pca.transform(X)
    finally:
        CANCEL_EVENT.reset(token)
