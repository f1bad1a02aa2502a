"""Every method, chart, report and command of an analysis, against its fastest peer or else the plain fit.

python -m benchmarks.analysis PART [TABLE ...] [--only NAME ...] [--skip NAME ...]

PART is inputs, methods, plots, reports, commands or growth. TABLE is small, tall, wide or ROWSxCOLUMNS.
A ratio is the peer's time over ours. `growth` exits with 1 if a job misses its limits.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl

from benchmarks.data import make_dense_data
from benchmarks.harness import format_duration, measure_peak_memory, print_table
from eigenlens import PCA, analyze, analyze_matrix, load

TABLES = {"small": "43x9", "tall": "70000x37", "wide": "90x7000"}
K = 4  # components, where a peer cannot take a variance ratio
MAX_GROWTH_RATIO = 12
TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
DIRECTORY = Path(TEMPORARY_DIRECTORY.name)


def make_table(n, p):
    """Return named columns in different units, and sample annotations."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(make_dense_data(n, p, seed=5) * rng.lognormal(0, 1, p)).add_prefix("v")
    return frame, pd.DataFrame({"group": rng.choice(list("abc"), n), "age": rng.random(n)})


def measure_job(job, setup=lambda: None):
    """Return the best time of `job(setup())`. An analysis caches its results, so each run gets a new one."""
    times, deadline = [], time.perf_counter() + 0.1
    while len(times) < (1 if times and times[0] > 1.5 else 2) or time.perf_counter() < deadline:
        job_input, start = setup(), time.perf_counter()
        job(job_input)
        times.append(time.perf_counter() - start)
        plt.close("all")
    return min(times)


def build_row(name, seconds, peers, fit_seconds):
    row = {"job": name, "eigenlens": format_duration(seconds), "plain fits": seconds / fit_seconds}
    if not peers:
        return row
    fastest_peer = min(peers, key=peers.get)
    return row | {
        "peer": fastest_peer,
        "peer's time": format_duration(peers[fastest_peer]),
        "ratio": peers[fastest_peer] / seconds,
    }


def measure_plain_fit(frame):
    values = frame.to_numpy()
    return measure_job(lambda _: PCA(scale=True).fit(values))


def fit_sklearn(data, k=K):
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), PCA(k)).fit(data)


def fit_prince(frame):
    import prince

    return prince.PCA(n_components=K).fit(frame)


def fit_statsmodels(incomplete):
    from statsmodels.multivariate.pca import PCA

    return PCA(incomplete, K, method="eig", missing="fill-em")


def is_tall(frame):
    """Return whether statsmodels can be timed: it builds p x p matrices, and takes minutes on wide data."""
    return len(frame) > frame.shape[1]


def benchmark_inputs(frame, annotations, is_selected):
    """Time each input type, from data in memory to the scores."""
    values = np.ascontiguousarray(frame)
    incomplete = np.where(np.random.default_rng(0).random(frame.shape) < 0.02, np.nan, values)
    inputs = {
        "array": values,
        "Fortran array": np.asfortranarray(values),
        "integers": (values * 1000).astype(int),
        "pandas": frame,
        "polars": pl.from_pandas(frame),
    }
    for name in filter(is_selected, inputs):
        data = inputs[name]
        for k in (K, 0.85):
            peers = {"scikit-learn": measure_job(lambda _, d=data, k=k: fit_sklearn(d, k).transform(d))}
            if name == "pandas" and k == K:
                peers["prince"] = measure_job(lambda _: fit_prince(frame).row_coordinates(frame))
            yield f"{name}, {k}", measure_job(lambda _, d=data, k=k: analyze(d, k).scores), peers
    if is_selected("impute"):
        peers = {"statsmodels": lambda _: fit_statsmodels(incomplete.copy())} if is_tall(frame) else {}
        seconds = measure_job(lambda _: analyze(incomplete, K, missing="impute"))
        yield "impute", seconds, {peer_name: measure_job(job) for peer_name, job in peers.items()}
    if is_selected("matrix") and is_tall(frame):
        matrix = frame.corr()
        yield "matrix", measure_job(lambda _: analyze_matrix(matrix, len(frame), K).loadings), {}
    if is_selected("load"):
        analyze(frame, K).save(DIRECTORY / "model.npz")
        yield "load", measure_job(lambda _: load(DIRECTORY / "model.npz")), {}
    if is_selected("robust"):
        yield "robust", measure_job(lambda _: analyze(frame, K, robust=True)), {}


def build_method_jobs(frame):
    def make_job(name, *arguments):
        return lambda analysis: member(*arguments) if callable(member := getattr(analysis, name)) else member

    names = """variance axes loadings communalities scores data model notes reconstruct descriptives adequacy
        retention supplementary_variables supplementary_categories weights ranking compare_weights
        compare_rankings associations top_variables neighbors outliers trajectory compression summary"""
    jobs = {name: make_job(name) for name in names.split()}
    for name in ("contributions", "cos2"):
        jobs |= {f"{name} of {target}": make_job(name, target) for target in ("variables", "samples")}
    jobs |= {method: make_job("rotate", method) for method in ("varimax", "oblimin")}
    jobs |= {"project": make_job("project", frame), "outliers of new rows": make_job("outliers", frame)}
    jobs |= {"bootstrap": make_job("bootstrap", 100), "save": make_job("save", DIRECTORY / "model.npz")}
    jobs["steps"] = lambda analysis: str(analysis.steps())
    return jobs | ({"correlation": make_job("correlation")} if is_tall(frame) else {})


def build_method_peers(frame):
    """Return peers that start from their own completed fit, as our methods do."""
    from sklearn.neighbors import NearestNeighbors
    from statsmodels.multivariate.factor_rotation import rotate_factors

    model, fitted = fit_sklearn(frame), fit_prince(frame)
    loadings = analyze(frame, K).loadings.to_numpy()
    transform = {"scikit-learn": lambda: model.transform(frame), "prince": lambda: fitted.transform(frame)}
    rotations = {
        "varimax": {"statsmodels": lambda: rotate_factors(loadings, "varimax")},
        "oblimin": {"statsmodels": lambda: rotate_factors(loadings, "oblimin", 0, "oblique")},
    }
    return {
        "scores": transform,
        "project": transform,
        "reconstruct": {"scikit-learn": lambda: model.inverse_transform(model.transform(frame))},
        "correlation": {"NumPy": lambda: np.corrcoef(frame, rowvar=False)},
        "descriptives": {"pandas": lambda: [frame.mean(), frame.std(), frame.min(), frame.max()]},
        "cos2 of samples": {"prince": lambda: fitted.row_cosine_similarities(frame)},
        "neighbors": {
            "scikit-learn": lambda: NearestNeighbors().fit(model.transform(frame)).kneighbors(None, 3)
        },
    } | (rotations if is_tall(frame) else {})


def build_plot_jobs(_):
    from eigenlens.plots import Plots

    names = [name for name, method in vars(Plots).items() if callable(method) and name[0] != "_"]
    return {
        f"plot.{name}": lambda analysis, name=name: getattr(analysis.plot, name)(path=DIRECTORY / "chart.png")
        for name in names
        if name not in ("categories", "trend")  # these need a mixed fit and a panel
    }


def build_report_jobs(_):
    return {
        suffix: lambda analysis, suffix=suffix: analysis.report(DIRECTORY / f"report.{suffix}")
        for suffix in ("html", "xlsx", "docx")
    }


def make_setup(frame, annotations):
    return partial(analyze, frame, K, annotations=annotations, directions="higher")


def benchmark_jobs(make_jobs, make_peers, frame, annotations, is_selected):
    jobs, peers = make_jobs(frame), make_peers(frame)
    for name in filter(is_selected, jobs):
        peer_seconds = {
            peer_name: measure_job(lambda _, job=job: job()) for peer_name, job in peers.get(name, {}).items()
        }
        yield name, measure_job(jobs[name], make_setup(frame, annotations)), peer_seconds


SCRIPT = """
import sys, pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
frame = pd.read_csv("data.csv", index_col=0)
model = make_pipeline(StandardScaler(), PCA(4)).set_output(transform="pandas")
scores = model.fit_transform(frame)
"""
WEIGHTS = "w = model[1].explained_variance_ @ abs(model[1].components_); print((frame @ w).rank())"
COMMANDS = {
    "analyze data.csv -k 4 --save model.npz": "import pickle; pickle.dump(model, open('model.pkl', 'wb'))",
    "project model.npz data.csv --out out": "scores.to_csv('scores.csv')",
    "weights data.csv -k 4 --all-higher": WEIGHTS,
    "reconstruct data.csv -k 4 --out out": "pd.DataFrame(model.inverse_transform(scores)).to_csv('back.csv')",
    "explain data.csv -k 4": None,
}


def benchmark_commands(frame, annotations, is_selected):
    """Time whole processes, against a script that uses pandas and scikit-learn."""

    def measure_process(*arguments):
        run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, cwd=DIRECTORY)
        return measure_job(lambda _: run([sys.executable, *arguments]))

    pl.from_pandas(frame.add_prefix("s", axis=0).reset_index()).write_csv(
        DIRECTORY / "data.csv", float_precision=5
    )
    analyze(frame, K).save(DIRECTORY / "model.npz")
    for line in filter(is_selected, COMMANDS):
        peers = {"script": measure_process("-c", SCRIPT + COMMANDS[line])} if COMMANDS[line] else {}
        yield line, measure_process("-m", "eigenlens", *line.split()), peers


def measure_growth(n, p, is_selected):
    """Compare a tenth of the longer side with all of it. "squares" is the memory over that side squared."""
    sizes = [(n // 10, p), (n, p)] if n > p else [(n, p // 10), (n, p)]
    costs = {}
    for frame, annotations in (make_table(*size) for size in sizes):
        setup = make_setup(frame, annotations)
        jobs = (
            {"analyze": lambda _, setup=setup: setup()} | build_method_jobs(frame) | build_report_jobs(frame)
        )
        jobs |= build_plot_jobs(frame)
        for name in filter(is_selected, jobs):
            cost = measure_job(jobs[name], setup), measure_peak_memory(partial(jobs[name], setup()))
            costs.setdefault(name, []).append(cost)
    for name, (small_cost, large_cost) in ((name, pair) for name, pair in costs.items() if len(pair) == 2):
        seconds, memory = np.divide(large_cost, small_cost)
        quadratic_ratio = large_cost[1] / (8 * max(n, p) ** 2)
        missed = max(seconds, memory) > MAX_GROWTH_RATIO or quadratic_ratio > 0.5
        yield {"job": name, "time": seconds, "memory": memory, "squares": quadratic_ratio, "missed": missed}


PARTS = {
    "inputs": benchmark_inputs,
    "methods": partial(benchmark_jobs, build_method_jobs, build_method_peers),
    "plots": partial(benchmark_jobs, build_plot_jobs, lambda _: {}),
    "reports": partial(benchmark_jobs, build_report_jobs, lambda _: {}),
    "commands": benchmark_commands,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=[*PARTS, "growth"])
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--only", nargs="+", default=[""], help="the jobs whose names start like this")
    parser.add_argument("--skip", nargs="+", default=[], help="all jobs but these")
    options = parser.parse_args()

    def is_selected(name):
        return name.startswith(tuple(options.only)) and not name.startswith(tuple(options.skip))

    missed = False
    for name in options.tables or list(TABLES)[options.part == "growth" :]:
        n, p = map(int, TABLES.get(name, name).split("x"))
        print(f"\n{n:,} x {p:,}")
        if options.part == "growth":
            rows = list(measure_growth(n, p, is_selected))
            missed |= any(row["missed"] for row in rows)
        else:
            frame, annotations = make_table(n, p)
            fit_seconds = measure_plain_fit(frame)
            rows = [
                build_row(*timing, fit_seconds)
                for timing in PARTS[options.part](frame, annotations, is_selected)
            ]
            rows.sort(key=lambda row: (row.get("ratio", np.inf), -row["plain fits"]))
        print_table(rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
