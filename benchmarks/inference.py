"""The time that table inference adds to the command: python -m benchmarks.inference"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import measure_best_time, print_table
from eigenlens.inference.structure import infer_structure
from eigenlens.io.read import read_table
from eigenlens.options.settings import validate_settings

TARGET_OVERHEAD = 0.1
SHAPES = [(40, 9), (2000, 30), (500_000, 50), (200, 20_000)]


def measure_overhead(path, n, p):
    rng = np.random.default_rng(0)
    values = 40 + rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + 3 * rng.normal(size=(n, p))
    labels = pd.Index([f"s{index}" for index in range(n)], name="name")
    pd.DataFrame(values.round(3), labels).add_prefix("v").to_csv(path)
    command = [sys.executable, "-m", "eigenlens", "analyze", str(path)]
    command_seconds = measure_best_time(partial(subprocess.run, command, check=True, capture_output=True))
    inference_seconds = measure_best_time(partial(infer_structure, read_table(path), validate_settings({})))
    overhead = inference_seconds / (command_seconds - inference_seconds)
    return {
        "table": f"{n:,} x {p:,}",
        "command (s)": command_seconds,
        "inference (s)": inference_seconds,
        "adds": overhead,
        "target": TARGET_OVERHEAD,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        print_table([measure_overhead(Path(directory) / "table.csv", n, p) for n, p in SHAPES])
