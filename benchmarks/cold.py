"""Repeated fits in a new process, with and without Numba: the first fit, and the cumulative times."""

import json
import subprocess
import sys
import time

import numpy as np

from benchmarks import data
from benchmarks.harness import configure_numba, format_duration, print_table

JOBS = {
    "10,000 x 4,000, k = 20": (lambda: data.make_dense_data(10_000, 4000), 20),
    "sparse 90,000 x 2,000, k = 50": (lambda: data.make_sparse_data(90_000, 2000, 0.07), 50),
    "sparse 30,000 x 20,000, k = 50": (lambda: data.make_sparse_data(30_000, 20_000, 0.03), 50),
    "sparse 400,000 x 2,000, k = 50": (lambda: data.make_sparse_data(400_000, 2000, 0.07), 50),
}
N_FITS = 6


def time_fits(name, numba):
    configure_numba(numba == "with")
    from eigenlens import PCA

    make_data, k = JOBS[name]
    X, times = make_data(), []
    for _ in range(N_FITS):
        start = time.perf_counter()
        PCA(k).fit(X)
        times.append(time.perf_counter() - start)
    print(json.dumps(times))


def measure_in_subprocess(name, numba):
    times = json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.cold", name, numba]))
    totals = {
        f"{n_fits} fits": format_duration(total)
        for n_fits, total in enumerate(np.cumsum(times), 1)
        if n_fits > 1
    }
    return {"job": name, "Numba": numba, "first fit": format_duration(times[0]), **totals}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        time_fits(*sys.argv[1:])
    else:
        print_table([measure_in_subprocess(name, numba) for name in JOBS for numba in ("with", "without")])
