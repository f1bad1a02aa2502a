"""Timing, memory measurement and table output for the benchmarks."""

import gc
import sys
import time
import tracemalloc

# BLAS threads spin for a while after a call, and would slow whatever is timed next.
SETTLE_SECONDS = 0.15
# Enough fits for a process to load the compiled kernel. benchmarks.cold times the first fit.
REPEATS = 10


def configure_numba(is_enabled):
    if not is_enabled:
        sys.modules["numba"] = None


def measure_best_time(function, seconds=1.0, min_runs=3):
    """Return the shortest time, in seconds, of the runs of `function` that fit in `seconds`.

    There are at least `min_runs` runs, unless the first takes over 5 s.
    """
    gc.collect()
    time.sleep(SETTLE_SECONDS)
    times, deadline = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline or (len(times) < min_runs and times[0] < 5):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_peak_memory(function):
    """Return the peak bytes that Python and NumPy allocate during `function()`."""
    gc.collect()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def format_duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_table(rows):
    """Print `rows`, a list of dictionaries, as a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names] + [[_format_cell(row.get(name, "")) for name in names] for row in rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(names))]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)


def _format_cell(value):
    return f"{value:.3g}" if isinstance(value, float) else str(value)
