"""Quality control: speed, growth with the rows, and error rates.

Run `python -m benchmarks.quality [counts | growth | outliers | alarms | paths | loops | notes |
swaps | levels | noise | ranks]`.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks import shapes
from benchmarks.harness import measure_best_time, print_table
from eigenlens import PCA, analyze
from eigenlens.stats.structure.noise import count_above_noise


def make_factor_data(n, p, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + noise * rng.normal(size=(n, p))


def make_horseshoe(n):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 4.5, n)
    plane = np.column_stack([np.cos(angles), np.sin(angles)])
    return plane @ rng.normal(size=(2, 10)) + 0.2 * rng.normal(size=(n, 10))


def benchmark_counts():
    """60,000 genes x 500 samples, from counts to associations. Target: 3 times the plain fit."""
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(3, 2, (60_000, 1))) * rng.uniform(0.5, 2, 500)
    table = pd.DataFrame(rng.poisson(means * rng.gamma(10, 0.1, means.shape))).add_prefix("s")
    annotations = pd.DataFrame({"group": rng.choice(list("abc"), 500), "age": rng.random(500)}, table.columns)
    floats = np.ascontiguousarray(table.to_numpy(float).T)
    fit_seconds = measure_best_time(lambda: PCA(10).fit(floats))
    total_seconds = measure_best_time(
        lambda: analyze(table, counts=True, annotations=annotations).associations()
    )
    return [
        {
            "plain fit (s)": fit_seconds,
            "counts to associations (s)": total_seconds,
            "ratio": total_seconds / fit_seconds,
        }
    ]


def benchmark_growth():
    """Time ROBPCA and trajectories. Target: seconds, and about linear in the row count."""
    jobs = [
        (
            "ROBPCA, k = 3",
            5000,
            lambda n: make_factor_data(n, 200),
            lambda x: analyze(x, n_components=3, robust=True),
        ),
        ("trajectory", 50_000, make_horseshoe, lambda x: analyze(x).trajectory()),
    ]
    return [
        {"job": name, "rows": rows, "seconds": measure_best_time(lambda job=job, data=data: job(data))}
        for name, n, make_data, job in jobs
        for rows, data in ((rows, make_data(rows)) for rows in (n, 4 * n))
    ]


def benchmark_outliers():
    """Time `outliers`, which reports call by default, and the cross-validation that saving a model runs."""
    return [
        {
            "shape": f"{len(data):,} x {data.shape[1]:,}",
            "analyze (s)": measure_best_time(lambda data=data: analyze(data)),
            "outliers (s)": measure_best_time(analyze(data).outliers),
            "analyze and monitor (s)": measure_best_time(lambda data=data: analyze(data).outliers(data[:1])),
        }
        for data in (make_factor_data(100_000, 50), make_factor_data(200, 20_000))
    ]


def benchmark_alarms():
    """False alarms on Gaussian rows, in percent, averaged over training sets."""
    table = []
    for n, p, k, repeats in [(30, 12, 3, 300), (40, 200, 3, 150), (40, 200, 20, 150), (5000, 50, 3, 20)]:
        rates = Counter()
        for seed in range(repeats):
            data = make_factor_data(n + 1000, p, seed)
            analysis = analyze(data[:n], n_components=k)
            for alpha in (0.01, 0.05):
                for rows, new in (("fitted", None), ("new", data[n:])):
                    rates[f"{rows}, {alpha:.0%}"] += (
                        100 * analysis.outliers(new, alpha).outlier.mean() / repeats
                    )
        table.append({"training": f"{n} x {p}", "k": k, "sets": repeats, **rates})
    return table


def benchmark_paths(sizes=(40, 200)):
    """Gaussian data with deviations 5, 2, 1 and 1. Target: p < 0.05 for one in twenty."""
    table = []
    for n in sizes:
        datasets = np.random.default_rng(n).normal(size=(200, n, 4)) * [5, 2, 1, 1]
        annotations = pd.DataFrame({"time": np.arange(n) % 8 * 10})
        fits = [analyze(data, scale=False, annotations=annotations) for data in datasets]
        row = {"rows": n, "data sets": 200}
        for name, direction in (("p < 0.05 (%)", None), ("with a time (%)", "time")):
            row[name] = (
                sum(
                    analysis.trajectory(direction, seed=seed).p_value < 0.05
                    for seed, analysis in enumerate(fits)
                )
                / 2
            )
        table.append(row)
    return table


def benchmark_loops(sizes=(30, 50, 100, 300), n_datasets=18):
    """The loop detection rate in percent, without / with the times. Noise is 0.1, 0.15 or 0.2."""
    table = []
    for kind, family in shapes.FAMILIES.items():
        for name, shape in family.items():
            row = {"kind": kind, "shape": name}
            for n in sizes:
                detections = np.zeros(2)
                for seed in range(n_datasets):
                    data, times = shapes.sample_shape(shape, n, (0.1, 0.15, 0.2)[seed % 3], 10_000 + n + seed)
                    analysis = analyze(data, scale=False, annotations=pd.DataFrame({"time": times}))
                    detections += [
                        analysis.trajectory(direction, n_simulations=19).closed
                        for direction in (None, "time")
                    ]
                row[f"{n} rows"] = "{:.0f} / {:.0f}".format(*100 * detections / n_datasets)
            table.append(row)
    return table


def make_clustered_data(clusters, seed):
    rng = np.random.default_rng([seed, 1])
    centres = rng.normal(0, 3, (clusters.max() + 1, 30))
    return pd.DataFrame(make_factor_data(len(clusters), 30, seed) + centres[clusters])


def benchmark_notes():
    """Measure the percentage of data sets with two real clusters where random annotations get a note."""
    table = []
    for n in (8, 10, 12, 24, 200):
        rates = Counter(dict.fromkeys(["confounded", "was dropped", "mislabelled", "may be chance"], 0))
        for seed in range(400):
            rng = np.random.default_rng(seed)
            data = pd.DataFrame(
                make_factor_data(n, 30, seed) + np.outer(np.arange(n) % 2, rng.normal(0, 4, 30))
            )
            data = data.assign(sex=rng.choice(["f", "m"], n), lab=rng.choice(list("xyz"), n))
            text = " ".join(analyze(data).notes)
            rates.update({phrase: 0.25 for phrase in rates if phrase in text})
        table.append({"rows": n, **rates})
    return table


def benchmark_swaps(n_datasets=200):
    """Measure how often, in percent, a sample is called mislabelled / is named. Rows are in cluster order."""

    def swap_labels(labels, rng):
        pair = [rng.choice(np.flatnonzero(labels == group)) for group in (0, 1)]
        labels[pair] = 1, 0
        return labels

    def corrupt_label(labels, rng):
        labels[rng.choice(np.flatnonzero(labels == 0))] = 1
        return labels

    def format_rates(tables):
        texts = [" ".join(analyze(table).notes) for table in tables]
        counts = [sum(phrase in text for text in texts) for phrase in ("mislabelled", "lying among")]
        return "{:.1f} / {:.1f}".format(*(100 * count / n_datasets for count in counts))

    def make_labelled_data(clusters, labels, seed):
        return make_clustered_data(clusters, seed).assign(group=labels.astype(str))

    def shuffle_rows(table, rng):
        return table.rename("s{}".format).iloc[rng.permutation(len(table))]

    def iter_generators():
        return ((seed, np.random.default_rng([seed, 2])) for seed in range(n_datasets))

    labellings = {
        "right": lambda labels, rng: labels,
        "random": lambda labels, rng: rng.integers(0, labels.max() + 1, len(labels)),
        "shuffled": lambda labels, rng: rng.permutation(labels),
        "one wrong": corrupt_label,
        "two swapped": swap_labels,
    }
    table = []
    for groups, size in [(2, 4), (2, 5), (2, 6), (3, 4), (2, 8)]:
        clusters, row = np.repeat(np.arange(groups), size), {"design": f"{groups} x {size}"}
        for name, labelling in labellings.items():
            row[name] = format_rates(
                make_labelled_data(clusters, labelling(clusters.copy(), rng), seed)
                for seed, rng in iter_generators()
            )
        row["tubes swapped"] = format_rates(
            shuffle_rows(make_labelled_data(swap_labels(clusters.copy(), rng), clusters, seed), rng)
            for seed, rng in iter_generators()
        )
        row["no effect"] = format_rates(
            make_labelled_data(rng.integers(0, groups, len(clusters)), clusters, seed)
            for seed, rng in iter_generators()
        )
        table.append(row)
    return table


def benchmark_levels():
    """Times unrelated to the data: tests with p < 0.05, and tables with any finding, in percent."""
    table = []
    for times, replicates in [(3, 3), (6, 2), (6, 6), (12, 3)]:
        annotations = pd.DataFrame({"time": np.repeat(np.arange(times) ** 2 * 15, replicates)})
        associations = [
            analyze(make_factor_data(len(annotations), 30, seed), annotations=annotations).associations()
            for seed in range(500)
        ]
        table.append(
            {
                "design": f"{times} x {replicates}",
                "p < 0.05": 100 * np.mean([(result["p_value"] < 0.05).mean() for result in associations]),
                "any adjusted p < 0.05": 100
                * np.mean([result["p_adjusted"].min() < 0.05 for result in associations]),
            }
        )
    return table


def benchmark_noise():
    """Measure how often, in percent, the count above noise exceeds or falls short of the factor count."""
    table = []
    for n, p, k in [(30, 8, 0), (100, 12, 2), (12, 500, 0), (12, 500, 2), (300, 200, 2)]:
        for scale in (True, False):
            counts = np.empty(200)
            for seed in range(len(counts)):
                rng = np.random.default_rng(seed)
                data = rng.normal(size=(n, k)) * [2, 0.7][:k] @ rng.normal(size=(k, p)) + rng.normal(
                    size=(n, p)
                )
                counts[seed] = count_above_noise(analyze(data, scale=scale)._fit_result.model, n)
            errors = {"more": 100 * np.mean(counts > k), "fewer": 100 * np.mean(counts < k)}
            table.append({"shape": f"{n} x {p}", "factors": k, "scaled": scale, **errors})
    return table


def benchmark_ranks(n_datasets=50):
    """Measure how often, in percent, cross-validation finds the number of factors, and its mean count."""
    table = []
    for n, p, k, sd in [
        (100, 20, 3, 1),
        (200, 30, 5, 0.5),
        (50, 8, 2, 0.5),
        (30, 500, 4, 1),
        (300, 6, 3, 0.3),
    ]:
        rngs = map(np.random.default_rng, range(n_datasets))
        tables = (
            rng.normal(size=(n, k)) @ rng.normal(size=(k, p)) + rng.normal(0, sd, (n, p)) for rng in rngs
        )
        counts = np.array([analyze(data, "cross-validation").n_components for data in tables])
        table.append(
            {"shape": f"{n} x {p}", "factors": k, "right": 100 * np.mean(counts == k), "mean": counts.mean()}
        )
    return table


if __name__ == "__main__":
    for topic in (
        benchmark_counts,
        benchmark_growth,
        benchmark_outliers,
        benchmark_alarms,
        benchmark_paths,
        benchmark_loops,
        benchmark_notes,
        benchmark_swaps,
        benchmark_levels,
        benchmark_noise,
        benchmark_ranks,
    ):
        if topic.__name__.removeprefix("benchmark_") in sys.argv[1:] or not sys.argv[1:]:
            print(topic.__doc__)
            print_table(topic())
