"""Sparse matrices, batches and a Dask cluster, against their peers."""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn.decomposition import PCA as ScikitPCA
from sklearn.decomposition import IncrementalPCA

from benchmarks import data
from benchmarks.harness import (
    REPEATS,
    configure_numba,
    format_duration,
    measure_best_time,
    measure_peak_memory,
    print_table,
)
from benchmarks.propack import Propack
from eigenlens import PCA


def compare_with_peers(name, run_eigenlens, peers, exact, min_runs=2):
    """Return a table row. `run_eigenlens` and each of `peers` fit a model and return its eigenvalues."""
    eigenvalues = {}

    def time_function(label, function):
        return measure_best_time(
            lambda: eigenvalues.__setitem__(label, function()), 1, min_runs=2 if label in peers else min_runs
        )

    seconds = time_function("ours", run_eigenlens)
    peer_seconds, peer = min((time_function(label, function), label) for label, function in peers.items())
    errors = {
        label: f"{np.abs(values / exact[: len(values)] - 1).max():.0e}"
        for label, values in eigenvalues.items()
    }
    return {
        "workload": name,
        "ours": format_duration(seconds),
        "peer": f"{format_duration(peer_seconds)} ({peer})",
        "ratio": peer_seconds / seconds,
        "error": errors["ours"],
        "peer's error": errors[peer],
    }


def fit_eigenvalues(estimator, X):
    return estimator.fit(X).explained_variance_


def benchmark_sparse(n, p, density, dtype, seed):
    X = data.make_sparse_data(n, p, density, dtype, seed)
    exact = fit_eigenvalues(ScikitPCA(50, svd_solver="arpack", random_state=0), X.astype(np.float64))
    solvers = ["arpack", "covariance_eigh"] if p <= 5000 else ["arpack"]
    peers = {
        solver: partial(fit_eigenvalues, ScikitPCA(50, svd_solver=solver, random_state=0), X)
        for solver in solvers
    }
    peers["PROPACK"] = partial(fit_eigenvalues, Propack(50), X)
    name = f"sparse {n:,} x {p:,}, {X.nnz / (n * p):.0%} full, k = 50, {dtype}"
    return compare_with_peers(name, partial(fit_eigenvalues, PCA(50), X), peers, exact, REPEATS) | {
        "extra MB": measure_peak_memory(partial(PCA(50).fit, X)) / 1e6,
        "input MB": (X.data.nbytes + X.indices.nbytes + X.indptr.nbytes) / 1e6,
    }


def benchmark_batches(seed):
    X = data.make_dense_data(1_000_000, 100, spectrum="slow", seed=seed)

    def fit_batches(estimator):
        pca = estimator(10)
        for batch in np.split(X, 200):
            pca.partial_fit(batch)
        return pca.explained_variance_

    name, peers = (
        "partial_fit, 1,000,000 x 100 in batches of 5,000",
        {"IncrementalPCA": partial(fit_batches, IncrementalPCA)},
    )
    return compare_with_peers(name, partial(fit_batches, PCA), peers, data.ExactSolution(X).eigenvalues)


def benchmark_cluster(seed):
    import dask.array
    from dask_ml.decomposition import PCA as DaskPCA
    from distributed import Client, LocalCluster, wait

    X = data.make_dense_data(1_000_000, 100, spectrum="slow", seed=seed)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as workers, Client(workers):
        dask_array = dask.array.from_array(X, chunks=(50_000, 100), name=False).persist()
        wait(dask_array)
        peers = {
            f"dask-ml {solver}": partial(
                fit_eigenvalues, DaskPCA(10, svd_solver=solver, random_state=0), dask_array
            )
            for solver in ("auto", "full")
        }
        name = "Dask, 1,000,000 x 100 on two workers"
        return compare_with_peers(
            name, partial(fit_eigenvalues, PCA(10), dask_array), peers, data.ExactSolution(X).eigenvalues
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["sparse-tall", "sparse-square", "batches", "cluster"])
    parser.add_argument("--dtype", default="float32", help="of the sparse matrices")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-numba", action="store_true", help="as without the extra `fast`")
    options = parser.parse_args()
    configure_numba(not options.no_numba)
    warnings.simplefilter("ignore")
    jobs = {
        "sparse-tall": partial(benchmark_sparse, 90_000, 2_000, 0.07, options.dtype),
        "sparse-square": partial(benchmark_sparse, 30_000, 20_000, 0.03, options.dtype),
        "batches": benchmark_batches,
        "cluster": benchmark_cluster,
    }
    print_table([jobs[name](options.seed) for name in options.names])


if __name__ == "__main__":
    main()
