"""Reading files, against the underlying libraries.

python -m benchmarks.reading [full | growth | csv | parquet] [--directory DIR]

`csv` and `parquet` analyse files of 2 GB and 8 GB, each run in a fresh process that has its imports done.
Files are written once, and kept if a directory is given.
"""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow.parquet as pq

from benchmarks.harness import format_duration, measure_best_time, print_table
from eigenlens import analyze
from eigenlens.io.read import read_table


def make_random_frame(n_rows, n_columns, decimals=None):
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return pl.DataFrame(
        values.round(decimals) if decimals else values, [f"v{index}" for index in range(n_columns)]
    )


def write_labelled_csv(directory, n_rows, n_columns, decimals=4):
    path = directory / f"{n_rows}x{n_columns}-{decimals}.csv"
    if not path.exists():
        labels = pl.Series("sample", [f"s{index}" for index in range(n_rows)])
        make_random_frame(n_rows, n_columns, decimals).insert_column(0, labels).write_csv(path)
    return path


def compare_with_pandas(path, name):
    seconds, peer_seconds = (
        measure_best_time(lambda: read_table(path)),
        measure_best_time(lambda: pd.read_csv(path)),
    )
    return {
        "file": name,
        "read_table": format_duration(seconds),
        "pandas.read_csv": format_duration(peer_seconds),
        "ratio": seconds / peer_seconds,
    }


def benchmark_full(directory):
    return [
        compare_with_pandas(
            write_labelled_csv(directory, rows, columns, decimals), f"{rows:,} x {columns:,}, {digits}"
        )
        for rows, columns in ((500_000, 50), (200, 20_000))
        for decimals, digits in ((4, "4 decimals"), (None, "every digit"))
    ]


def benchmark_growth(directory):
    return [
        compare_with_pandas(write_labelled_csv(directory, rows, 50), f"{rows:,} x 50")
        for rows in (100_000, 1_000_000)
    ]


def benchmark_csv(directory):
    path = directory / "large.csv"
    if not path.exists():
        frame = make_random_frame(100_000, 50)
        with path.open("wb") as file:
            for repeat in range(21):
                frame.write_csv(file, include_header=repeat == 0)
    return compare_streaming(path, read_pandas_chunks)


def benchmark_parquet(directory):
    path = directory / "large.parquet"
    if not path.exists():
        group = make_random_frame(250_000, 100).to_arrow()
        with pq.ParquetWriter(path, group.schema, use_dictionary=False) as writer:
            for _ in range(41):
                writer.write_table(group)
    return compare_streaming(path, read_arrow_batches)


def run_streaming_analysis(path):
    result = analyze(path, stream=True)
    return result.variance, result.loadings


def read_pandas_chunks(path):
    deque(pd.read_csv(path, chunksize=50_000), 0)


def read_arrow_batches(path):
    deque(pq.ParquetFile(path, pre_buffer=False, buffer_size=2**19).iter_batches(40_000), 0)


def compare_streaming(path, read_with_peer):
    """Read from the disk, as for a file larger than memory, and from the page cache."""
    rows = []
    for location in ("disk", "cache") if hasattr(os, "posix_fadvise") else ("cache",):
        repeats = range(2 if location == "cache" else 1)  # the first may still be filling the cache
        (peer_seconds, _), (seconds, peak) = (
            min(run_in_subprocess(job, path, location) for _ in repeats)
            for job in (read_with_peer, run_streaming_analysis)
        )
        rows.append(
            {
                "file": f"{path.stat().st_size / 1e9:.1f} GB",
                "from": location,
                read_with_peer.__name__: format_duration(peer_seconds),
                "analyze": format_duration(seconds),
                "ratio": seconds / peer_seconds,
                "peak MB": peak // 10**6,
            }
        )
    return rows


def run_in_subprocess(job, path, location):
    if location == "disk":
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(measure_job, job, path).result()


def measure_job(job, path):
    """Return the seconds that `job(path)` takes, and the peak resident bytes of the process."""
    process, sizes, done = psutil.Process(), [], threading.Event()

    def sample_memory():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    start = time.perf_counter()
    job(path)
    done.set()
    return time.perf_counter() - start, max(sizes)


def main():
    topics = {
        topic.__name__.removeprefix("benchmark_"): topic
        for topic in (benchmark_full, benchmark_growth, benchmark_csv, benchmark_parquet)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", nargs="?", default="full", choices=topics)
    parser.add_argument("--directory", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_table(topics[arguments.topic](arguments.directory or Path(temporary_directory)))


if __name__ == "__main__":
    main()
