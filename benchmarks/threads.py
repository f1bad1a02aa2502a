"""Six fits on six threads, against the same fits one after another."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks import data
from benchmarks.harness import configure_numba, format_duration, measure_best_time, print_table
from eigenlens import PCA

JOBS = [(2000, 60, 5), (200_000, 100, 10), (300, 20_000, 10), (3000, 1500, 10), (2000, 900, None)]


def measure_job(n, p, k, pool):
    X = data.make_dense_data(n, p)

    def time_six_fits(map_function):
        return measure_best_time(lambda: list(map_function(lambda _: PCA(k).fit_transform(X), range(6))), 0.5)

    serial_seconds, threaded_seconds = time_six_fits(map), time_six_fits(pool.map)
    return {
        "job": f"{n:,} x {p:,}, k = {k or 'all'}",
        "in series": format_duration(serial_seconds),
        "on threads": format_duration(threaded_seconds),
        "ratio": serial_seconds / threaded_seconds,
    }


if __name__ == "__main__":
    configure_numba(False)  # it would load between the two timings
    with ThreadPoolExecutor(6) as pool:
        print_table([measure_job(*job, pool) for job in JOBS])
