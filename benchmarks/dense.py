"""`fit` and `fit_transform` on dense arrays, compared with scikit-learn, scikit-learn-intelex and PROPACK.

Each peer uses its fastest setting that meets the documented tolerances, or its default if none does.
"""

import argparse
import logging
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA as ScikitPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearnex.decomposition import PCA as IntelPCA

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


class Workload(NamedTuple):
    n: int
    p: int
    k: int | float | None
    target: float
    dtype: str = "float64"
    scale: bool = False

    def __str__(self):
        extras = [self.dtype] * (self.dtype != "float64") + ["standardised"] * self.scale
        return ", ".join([f"{self.n:,} x {self.p:,}", f"k = {self.k or 'all'}", *extras])


WORKLOADS = {
    "small": Workload(150, 4, None, 4),
    "narrow": Workload(2_000_000, 20, 5, 3),
    "tall": Workload(1_000_000, 100, 10, 2),
    "scaled": Workload(1_000_000, 100, 10, 5, scale=True),
    "float32": Workload(100_000, 768, 50, 1.2, "float32"),
    "wide": Workload(500, 50_000, 10, 6),
    "square": Workload(10_000, 4_000, 20, 2.5),
    "share": Workload(4_000, 3_000, 0.85, 1.2),
}


def iter_peers(workload):
    """Yield (name, estimator) for each setting that could be the fastest at this size."""
    settings = [{"svd_solver": "auto"}] if workload.p <= 1000 or isinstance(workload.k, int) else []
    if workload.p <= 5000:
        settings.append({"svd_solver": "covariance_eigh"})
    if workload.n * workload.p * min(workload.n, workload.p) < 2e10 and workload.n < 100_000:
        settings.append({"svd_solver": "full"})
    if isinstance(workload.k, int) and workload.p > 500:
        settings.append({"svd_solver": "arpack"})
        settings.append(
            {"svd_solver": "randomized", "n_oversamples": 2 * workload.k + 10, "iterated_power": 7}
        )
        yield "PROPACK", Propack(workload.k)
    for library, estimator in (("scikit-learn", ScikitPCA), ("intelex", IntelPCA)):
        for setting in settings:
            # For any other setting, intelex calls scikit-learn.
            if estimator is ScikitPCA or (
                setting["svd_solver"] in ("auto", "covariance_eigh") and workload.p <= 5000
            ):
                pca = estimator(workload.k, random_state=0, **setting)
                yield f"{library} {setting['svd_solver']}", pca


def fit_and_read(estimator, X):
    """Fit and read the results, so that no lazy computation escapes the timing."""
    pca = estimator.fit(X)[-1] if hasattr(estimator, "steps") else estimator.fit(X)
    return pca.explained_variance_, pca.components_


def find_fastest_peers(workload, X, exact):
    trials = []
    for name, pca in iter_peers(workload):
        estimator = make_pipeline(StandardScaler(), pca) if workload.scale else pca
        start = time.perf_counter()
        eigenvalues, axes = fit_and_read(estimator, X)
        seconds = time.perf_counter() - start
        # StandardScaler divides by n, which makes every eigenvalue n / (n - 1) too large.
        error, is_accurate = exact.evaluate_fit(
            eigenvalues * ((len(X) - 1) / len(X) if workload.scale else 1), axes
        )
        trials.append((name, estimator, error, is_accurate, seconds))
    eligible = [trial for trial in trials if trial[3]] or [trial for trial in trials if "auto" in trial[0]]
    best_seconds = min(trial[4] for trial in eligible)
    return [trial[:3] for trial in eligible if trial[4] < 2 * best_seconds + 0.2]


def measure_workload(workload, spectrum, seed):
    X = data.make_dense_data(workload.n, workload.p, workload.dtype, spectrum, seed)
    exact, pca = data.ExactSolution(X, workload.scale), PCA(workload.k, scale=workload.scale)
    error, is_accurate = exact.evaluate_fit(*fit_and_read(pca, X))
    contenders = find_fastest_peers(workload, X, exact)
    fit_seconds = measure_best_time(partial(fit_and_read, pca, X), min_runs=REPEATS)
    fit_transform_seconds = measure_best_time(partial(pca.fit_transform, X))
    peer_fit_seconds, name, peer_error, peer = min(
        (measure_best_time(partial(fit_and_read, peer, X), 0.7), name, error, peer)
        for name, peer, error in contenders
    )
    peer_fit_transform_seconds = min(
        measure_best_time(partial(peer.fit_transform, X), 0.7) for _, peer, _ in contenders
    )
    product_seconds = measure_best_time(lambda: X.T @ X if workload.n >= workload.p else X @ X.T, 0.3)
    return {
        "workload": str(workload),
        "solver": pca.model_.solver_choice.solver,
        "fit": format_duration(fit_seconds),
        "peer": f"{format_duration(peer_fit_seconds)} ({name})",
        "ratio": peer_fit_seconds / fit_seconds,
        "fit_transform": format_duration(fit_transform_seconds),
        "its ratio": peer_fit_transform_seconds / fit_transform_seconds,
        "target": workload.target,
        "error": f"{error:.0e}" + " INACCURATE" * (not is_accurate),
        "peer's error": f"{peer_error:.0e}",
        "over XᵀX": fit_seconds / product_seconds,
        "extra MB": measure_peak_memory(partial(pca.fit, X)) / 1e6,
        "peer's MB": measure_peak_memory(partial(peer.fit, X)) / 1e6,
        "input MB": X.nbytes / 1e6,
    }


def measure_single_row(seed):
    X = data.make_dense_data(1000, 20, seed=seed)
    seconds, *peer_seconds = (
        measure_best_time(partial(estimator(5).fit(X).transform, X[:1]), 0.3)
        for estimator in (PCA, ScikitPCA, IntelPCA)
    )
    return {
        "workload": "transform of one row",
        "fit": format_duration(seconds),
        "peer": format_duration(min(peer_seconds)),
        "ratio": min(peer_seconds) / seconds,
        "target": 6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=["row", *WORKLOADS], help=f"of row, {', '.join(WORKLOADS)}"
    )
    parser.add_argument("--rows", type=float, default=1, help="multiply each workload's rows by this")
    parser.add_argument("--columns", type=float, default=1, help="multiply each workload's columns by this")
    parser.add_argument("--spectrum", choices=data.SPECTRA, default="decaying")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-numba", action="store_true", help="as without the extra `fast`")
    options = parser.parse_args()
    configure_numba(not options.no_numba)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = [measure_single_row(options.seed)] if "row" in options.names else []
    for workload in (WORKLOADS[name] for name in options.names if name != "row"):
        workload = workload._replace(
            n=round(workload.n * options.rows), p=round(workload.p * options.columns)
        )
        rows.append(measure_workload(workload, options.spectrum, options.seed))
    print_table(sorted(rows, key=lambda row: "solver" not in row))
    for column in ("ratio", "its ratio"):
        ratios = [row[column] for row in rows if column in row]
        print(f"Geometric mean of '{column}': {np.exp(np.mean(np.log(ratios))):.2f}")


if __name__ == "__main__":
    main()
