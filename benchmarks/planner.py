"""The planner's choice against our fastest solver, over a grid of shapes, component counts and spectra."""

import argparse
from functools import partial

from benchmarks import data
from benchmarks.harness import format_duration, measure_best_time, print_table
from eigenlens import PCA
from eigenlens.matrices.convert import as_matrix
from eigenlens.solvers.plan import plan_solvers

SHAPES = [
    (300, 200),
    (200, 900),
    (5000, 300),
    (1200, 1000),
    (20_000, 1200),
    (1200, 20_000),
    (6000, 2500),
    (2200, 5000),
]
COUNTS = [2, 20, 100, 0.5]
# Solvers estimated to be this many times slower than the planner's choice are skipped.
MAX_COST_RATIO = 6


def measure_solvers(X, n_components):
    estimates = plan_solvers(as_matrix(X).traits, n_components)
    times = {}
    for estimate in estimates:
        if estimate.seconds < MAX_COST_RATIO * estimates[0].seconds or not times:
            fit = partial(PCA(n_components, svd_solver=estimate.solver).fit, X)
            if estimate.solver != "krylov" or PCA(n_components).fit(X).n_components_ <= 2 * max(COUNTS):
                times[estimate.solver] = measure_best_time(fit, 0.1, min_runs=1)
    pca = PCA(n_components)
    seconds = measure_best_time(partial(pca.fit, X), 0.1, min_runs=1)
    return {
        "chosen": pca.model_.solver_choice.solver,
        "time": format_duration(seconds),
        "over the best": seconds / min([seconds, *times.values()]),
        "measured (estimated)": ", ".join(
            f"{estimate.solver} {format_duration(times[estimate.solver])} "
            f"({format_duration(estimate.seconds)})"
            for estimate in estimates
            if estimate.solver in times
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spectrum", choices=data.SPECTRA, default="decaying")
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("shapes", nargs="*", help="such as 5000x300")
    options = parser.parse_args()
    rows = []
    for n, p in [map(int, shape.split("x")) for shape in options.shapes] or SHAPES:
        X = data.make_dense_data(n, p, options.dtype, options.spectrum)
        rows += [
            {"shape": f"{n} x {p}", "k": n_components} | measure_solvers(X, n_components)
            for n_components in COUNTS
        ]
    print_table(rows)
    print(f"Worst: {max(row['over the best'] for row in rows):.2f}")


if __name__ == "__main__":
    main()
