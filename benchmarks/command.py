"""A plain `eigenlens analyze x.csv` against the usual pandas and scikit-learn script, as whole processes.

python -m benchmarks.command [ROWSxCOLUMNS ...] [--keep DIRECTORY]
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import eigenlens
from benchmarks.harness import format_duration, measure_best_time, print_table

SHAPES = ["15x5", "500000x50", "200x20000"]
PEER_SCRIPT = """
import sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv(sys.argv[1], index_col=0)
pca = PCA(0.85).fit(StandardScaler().fit_transform(frame))
print(pca.explained_variance_ratio_)
print(pd.DataFrame(pca.components_.T * pca.explained_variance_**0.5, frame.columns))
"""


def write_table(path, n_rows, n_columns):
    """Write five factors plus noise to six significant digits, with a label for each row."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, n_columns)) + rng.normal(
        size=(n_rows, n_columns)
    )
    header = ",".join(["name", *(f"v{j}" for j in range(n_columns))])
    table = np.column_stack([np.arange(n_rows), values])
    np.savetxt(path, table, ",".join(["s%d", *["%.6g"] * n_columns]), header=header, comments="")


def measure_process_time(*arguments):
    return measure_best_time(
        lambda: subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    )


def measure_shape(shape, directory):
    path = Path(directory) / f"{shape}.csv"
    if not path.exists():
        write_table(path, *map(int, shape.split("x")))
    seconds, peer_seconds = (
        measure_process_time("-m", "eigenlens", "analyze", path),
        measure_process_time("-c", PEER_SCRIPT, path),
    )
    return {
        "table": shape,
        "eigenlens": format_duration(seconds),
        "pandas + scikit-learn": format_duration(peer_seconds),
        "ratio": peer_seconds / seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--keep", help="a directory in which to keep the tables between runs")
    options = parser.parse_args()
    # An installed package has its bytecode, which a source tree may lack.
    compileall.compile_dir(Path(eigenlens.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_table([measure_shape(shape, options.keep or temporary_directory) for shape in options.shapes])
