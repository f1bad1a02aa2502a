"""A panel of firms from Excel to an exported CSV, by the command.

python -m benchmarks.panel
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import measure_best_time, print_table

FIRMS, YEARS, INDICATORS, TARGET_SECONDS = 5000, 15, 30, 6


def write_panel(path: Path) -> None:
    rng, n = np.random.default_rng(0), FIRMS * YEARS
    values = rng.normal(size=(n, 4)) @ rng.uniform(0, 1, (4, INDICATORS)) + rng.normal(size=(n, INDICATORS))
    values[rng.random(values.shape) < 0.01] = np.nan
    index = pd.MultiIndex.from_product(
        [[f"{firm:06}" for firm in range(FIRMS)], range(2008, 2008 + YEARS)], names=["Stkcd", "year"]
    )
    pd.DataFrame(values.round(6), index).add_prefix("ratio ").reset_index().to_excel(path, index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        write_panel(panel := Path(directory) / "panel.xlsx")
        command = [
            sys.executable,
            "-m",
            "eigenlens",
            "weights",
            panel,
            "--all-higher",
            "--missing",
            "interpolate",
        ]
        command += ["--winsorize", "0.01", "--export", Path(directory) / "scores.csv"]
        seconds = measure_best_time(lambda: subprocess.run(command, check=True, capture_output=True))
        print_table([{"5,000 x 15 x 30, s": seconds, "target": TARGET_SECONDS}])
