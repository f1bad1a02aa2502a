"""`pp.pca` against scanpy's fastest solver, and a backed file of a million cells. Needs scanpy."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse

import eigenlens
from benchmarks import data
from benchmarks.harness import format_duration, measure_peak_memory, print_table
from benchmarks.scale import compare_with_peers

GENES, DENSITY, MAX_VALUE = 2_000, 0.07, 10
# The backed file repeats DISTINCT_CELLS cells of ALL_GENES genes, of which GENES are highly variable.
DISTINCT_CELLS, ALL_GENES = 10_000, 20_000


def fit_eigenlens(X, **options):
    adata = anndata.AnnData(X)
    eigenlens.pp.pca(adata, **options)
    return adata.uns["pca"]["variance"]


def fit_scanpy(X, solver, scale=False, max_value=None):
    import scanpy as sc

    adata = anndata.AnnData(X)
    if scale:
        sc.pp.scale(adata, max_value=max_value)  # replaces the sparse matrix, and leaves it unchanged
    sc.pp.pca(adata, svd_solver=solver)
    return adata.uns["pca"]["variance"]


def benchmark_in_memory(n_cells, **options):
    """Peak memory includes the sparse input. Randomised SVD is omitted because it is inexact."""
    X = scipy.sparse.csr_matrix(data.make_sparse_data(n_cells, GENES, DENSITY))  # as read_h5ad gives it
    exact = fit_scanpy(X.astype(np.float64), "covariance_eigh", **options)  # also compiles scanpy's kernels
    fit_scanpy(X[:1000], "arpack", **options)
    peers = {solver: partial(fit_scanpy, X, solver, **options) for solver in ("arpack", "covariance_eigh")}
    settings = "".join(f", {name}={value}" for name, value in options.items())
    row = compare_with_peers(
        f"{n_cells:,} x {GENES:,}{settings}", partial(fit_eigenlens, X, **options), peers, exact, 4
    )
    input_bytes = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    return row | {
        "peak GB": (input_bytes + measure_peak_memory(partial(fit_eigenlens, X, **options))) / 1e9,
        "peer's least peak GB": (input_bytes + min(map(measure_peak_memory, peers.values()))) / 1e9,
    }


def write_cells(path, n_cells):
    """Write the file, and return its variance ratios, which repeating the cells does not change."""
    X = data.make_sparse_data(DISTINCT_CELLS, ALL_GENES, 0.05)
    highly_variable = np.arange(ALL_GENES) % (ALL_GENES // GENES) == 0
    var = pd.DataFrame({"highly_variable": highly_variable}, [f"gene{gene}" for gene in range(ALL_GENES)])
    obs = pd.DataFrame(index=[f"cell{cell}" for cell in range(n_cells)])
    anndata.AnnData(obs=obs, var=var).write_h5ad(path)
    with h5py.File(path, "a") as file:
        anndata.io.write_elem(file, "X", X, dataset_kwargs={"indptr_dtype": "int64"})
        for _ in range(n_cells // DISTINCT_CELLS - 1):
            anndata.io.sparse_dataset(file["X"]).append(X)
    eigenvalues = data.ExactSolution(X[:, highly_variable].toarray()).eigenvalues
    return eigenvalues / eigenvalues.sum()


def fit_file(path, options):
    adata = anndata.read_h5ad(path, backed="r")
    start = time.perf_counter()
    eigenlens.pp.pca(adata, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak, adata.uns["pca"]["variance_ratio"]


def run_in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def benchmark_backed(n_cells):
    """Peak memory is that of the whole process. The file takes 8 kB per cell in TMPDIR."""
    n_cells = max(n_cells // DISTINCT_CELLS, 1) * DISTINCT_CELLS
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "cells.h5ad"
        exact = run_in_subprocess(write_cells, path, n_cells)
        for options in ({}, {"scale": True, "max_value": MAX_VALUE}):
            seconds, peak, ratios = run_in_subprocess(fit_file, path, options)
            yield {
                "workload": f"backed, {n_cells:,} x {GENES:,} of {ALL_GENES:,}{', clipped' * bool(options)}",
                "file GB": path.stat().st_size / 1e9,
                "ours": format_duration(seconds),
                "peak GB": peak / 1e9,
                "error": "" if options else f"{np.abs(ratios / exact[: len(ratios)] - 1).max():.0e}",
            }


def main():
    jobs = {"pca": {}, "scaled": {"scale": True}, "clipped": {"scale": True, "max_value": MAX_VALUE}}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["backed", *jobs], help=f"of backed, {', '.join(jobs)}")
    parser.add_argument("--cells", type=int, help="in place of 200,000, and of a million for the file")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "backed" in options.names:  # first, because a new process inherits the peak of this one
        print_table(list(benchmark_backed(options.cells or 1_000_000)))
    if names := [name for name in options.names if name != "backed"]:
        print_table([benchmark_in_memory(options.cells or 200_000, **jobs[name]) for name in names])


if __name__ == "__main__":
    main()
