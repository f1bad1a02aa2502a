"""Every method of `PCA` and every kind of array, on shapes and spectra unlike those of dense.py."""

import argparse
import logging
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.decomposition import PCA as ScikitPCA
from sklearnex.decomposition import PCA as IntelPCA

from benchmarks import data
from benchmarks.harness import format_duration, measure_best_time, measure_peak_memory, print_table
from eigenlens import PCA

SHAPES = {"small": (83, 11), "medium": (3100, 170), "tall": (310_000, 57), "wide": (170, 13_000)}
# scikit-learn builds p x p matrices for the likelihood, so wider data skips those methods.
MAX_LIKELIHOOD_COLUMNS = 2000


def iter_fit_jobs(n, p):
    X = data.make_dense_data(n, p, spectrum="slow", seed=7)
    names = [f"x{column}" for column in range(p)]
    yield "fit", X, 7
    yield "fit, pandas", pd.DataFrame(X, columns=names), 7
    yield "fit, polars", pl.DataFrame(X, schema=names, orient="row"), 7
    yield "fit, Fortran order", np.asfortranarray(X), 7
    yield "fit, int32", (X * 100).astype(np.int32), 7
    yield "fit, float32", X.astype(np.float32), 7
    yield "fit, all components", X, None
    yield "fit, all components, float32", X.astype(np.float32), None
    yield "fit, all components, a total column", np.column_stack([X[:, 1:], X[:, 1:4].sum(1)]), None
    yield "fit, 85% of a flat spectrum", data.make_dense_data(n, p, spectrum="flat", seed=7), 0.85
    if n > p:
        yield "fit, mle", X, "mle"


def compare_with_peers(job, shape, run_eigenlens, peers):
    seconds = measure_best_time(run_eigenlens, 0.1)
    peer_seconds, peer = min((measure_best_time(function, 0.1), name) for name, function in peers.items())
    return {
        "job": job,
        "table": shape,
        "ours": format_duration(seconds),
        "peer": f"{format_duration(peer_seconds)} ({peer})",
        "ratio": peer_seconds / seconds,
    }


def fit_components(estimator, X):
    return estimator.fit(X).components_


def benchmark_shape(shape):
    """Run the peers with their defaults, whether or not those meet the documented tolerances."""
    n, p = SHAPES[shape]
    libraries = {"scikit-learn": ScikitPCA} | ({"intelex": IntelPCA} if p < MAX_LIKELIHOOD_COLUMNS else {})
    for job, X, k in iter_fit_jobs(n, p):
        peers = {name: partial(fit_components, estimator(k), X) for name, estimator in libraries.items()}
        yield compare_with_peers(job, shape, partial(fit_components, PCA(k), X), peers)
    X = data.make_dense_data(n, p, spectrum="slow", seed=7)
    pca, peers = PCA(7).fit(X), {name: estimator(7).fit(X) for name, estimator in libraries.items()}
    calls = {"transform": (X,), "inverse_transform": (pca.transform(X),), "fit_transform": (X,)}
    if p < MAX_LIKELIHOOD_COLUMNS:
        calls |= {"score": (X,), "get_covariance": (), "get_precision": ()}
    for method, arguments in calls.items():
        peer_calls = {name: partial(getattr(peer, method), *arguments) for name, peer in peers.items()}
        yield compare_with_peers(method, shape, partial(getattr(pca, method), *arguments), peer_calls)


def measure_growth():
    """Yield the time and memory ratios for ten times the rows."""
    tables = [data.make_dense_data(n, 57, spectrum="slow", seed=7) for n in (310_000, 3_100_000)]
    pca = PCA(7).fit(tables[0])
    for method in ("fit", "transform", "score"):
        run_small, run_large = (partial(getattr(pca, method), X) for X in tables)
        yield {
            "job": method,
            "time": measure_best_time(run_large) / measure_best_time(run_small),
            "memory": measure_peak_memory(run_large) / measure_peak_memory(run_small),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SHAPES, "growth"])
    names = parser.parse_args().names
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if rows := [row for shape in names if shape in SHAPES for row in benchmark_shape(shape)]:
        print_table(sorted(rows, key=lambda row: row["ratio"]))
    if "growth" in names:
        print_table(list(measure_growth()))


if __name__ == "__main__":
    main()
