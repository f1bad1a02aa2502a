"""Reports on large data against one on a small table. Targets: under 4 times as long, and HTML under 10 MB.

    python -m benchmarks.reports [html] [xlsx] [docx] [terminal]

Each time includes the fit and leaves out reading a file. The small table is `decathlon` where
EIGENLENS_REFERENCE names the reference data, and otherwise a simulated one of its shape.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import measure_best_time, print_table
from eigenlens import analyze


def simulate_table(n: int, p: int) -> pd.DataFrame:
    """Return a few factors plus noise, so that many components are retained, and a group for each row."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n, 5)) @ rng.uniform(size=(5, p)) + rng.normal(size=(n, p))
    frame = pd.DataFrame(values, [f"s{i}" for i in range(n)], [f"x{j}" for j in range(p)])
    return frame.assign(group=rng.choice(["a", "b", "c"], n))


def load_small_table() -> pd.DataFrame:
    if directory := os.environ.get("EIGENLENS_REFERENCE"):
        return pd.read_csv(Path(directory) / "data" / "decathlon.csv", index_col=0)
    return simulate_table(41, 12)


def time_reports(suffix: str, directory: Path) -> list[dict[str, object]]:
    path, rows, times = directory / f"report.{suffix}", [], []
    for frame in (load_small_table(), simulate_table(100_000, 50), simulate_table(200, 20_000)):
        times.append(measure_best_time(lambda frame=frame: analyze(frame).report(path)))
        rows.append(
            {
                "format": suffix,
                "data": format_shape(frame),
                "seconds": round(times[-1], 2),
                "times the small": round(times[-1] / times[0], 2),
                "MB": round(path.stat().st_size / 1e6, 2),
            }
        )
    return rows


def time_summaries() -> list[dict[str, object]]:
    return [
        {
            "data": format_shape(frame),
            "analysis, seconds": round(measure_best_time(lambda frame=frame: analyze(frame)), 3),
            "with its summary": round(measure_best_time(lambda frame=frame: repr(analyze(frame))), 3),
        }
        for frame in (simulate_table(n, p).drop(columns="group") for n, p in [(500_000, 50), (200, 20_000)])
    ]


def format_shape(frame: pd.DataFrame) -> str:
    return "{:,} x {:,}".format(*frame.select_dtypes("number").shape)


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        for output_format in sys.argv[1:] or ["html", "xlsx", "docx", "terminal"]:
            print_table(
                time_summaries()
                if output_format == "terminal"
                else time_reports(output_format, Path(directory))
            )
