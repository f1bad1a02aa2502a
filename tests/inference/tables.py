"""Generators of random tables of common kinds, with no aggregate rows, derived columns or codes."""

import numpy as np
import pandas as pd


def make_labels(rng, count):
    """Return `count` distinct random strings that match no name pattern."""
    labels = {}
    while len(labels) < count:
        labels["".join(rng.choice(list("bcdfghjklpqrvwxz"), 6)).title()] = None
    return list(labels)


def make_correlated(rng, n_rows, n_columns):
    strength = rng.uniform(0, 2)
    values = rng.normal(size=(n_rows, 1)) * strength * rng.uniform(0.5, 1, n_columns) + rng.normal(
        size=(n_rows, n_columns)
    )
    return values / values.std()


def make_measurements(rng, n_rows, n_columns):
    return (40 + 5 * make_correlated(rng, n_rows, n_columns)).round(rng.integers(1, 4))


def make_mixed_units(rng, n_rows, n_columns):
    return (
        (rng.uniform(2, 8, n_columns) + make_correlated(rng, n_rows, n_columns))
        * 10.0 ** rng.integers(0, 5, n_columns)
    ).round(2)


def make_ratings(rng, n_rows, n_columns):
    max_rating = rng.choice([4, 5, 7])
    return np.rint(
        rng.uniform(0.4, 0.8) * max_rating + max_rating / 4 * make_correlated(rng, n_rows, n_columns)
    ).clip(1, max_rating)


def make_binary(rng, n_rows, n_columns):
    return (make_correlated(rng, n_rows, n_columns) > rng.uniform(-0.5, 0.5, n_columns)).astype(float)


def make_small_counts(rng, n_rows, n_columns):
    return rng.poisson(
        rng.uniform(0.5, 8, n_columns) * np.exp(0.3 * make_correlated(rng, n_rows, n_columns))
    ).astype(float)


def make_skewed(rng, n_rows, n_columns):
    return np.exp(
        rng.uniform(3, 7, n_columns) + rng.uniform(0.5, 1.5) * make_correlated(rng, n_rows, n_columns)
    ).round(rng.choice([0, 2]))


def make_signed(rng, n_rows, n_columns):
    return (make_correlated(rng, n_rows, n_columns) * rng.choice([1, 3, 20])).round(rng.choice([0, 2, 15]))


def make_compositions(rng, n_rows, n_columns):
    return (100 * rng.dirichlet(np.full(n_columns, rng.uniform(1, 20)), n_rows)).round(rng.choice([1, 2, 15]))


def make_dominant_row(rng, n_rows, n_columns):
    values = make_measurements(rng, n_rows, n_columns)
    values[rng.choice([0, n_rows // 2, n_rows - 1])] *= rng.uniform(3, n_rows) * rng.uniform(
        0.8, 1.2, n_columns
    )
    return values.round(2)


def make_random_walks(rng, n_rows, n_columns):
    return (50 + make_correlated(rng, n_rows, n_columns).cumsum(axis=0)).round(1)


def make_mixed_kinds(rng, n_rows, n_columns):
    generators = (make_measurements, make_ratings, make_binary, make_small_counts, make_skewed)
    return np.hstack([generators[rng.integers(len(generators))](rng, n_rows, 1) for _ in range(n_columns)])


CONTINUOUS_GENERATORS = [make_measurements, make_mixed_units, make_skewed]
ALL_GENERATORS = [
    *CONTINUOUS_GENERATORS,
    make_ratings,
    make_binary,
    make_small_counts,
    make_signed,
    make_compositions,
    make_dominant_row,
    make_random_walks,
    make_mixed_kinds,
]


def make_frame(rng, values):
    n_rows, n_columns = values.shape
    return pd.DataFrame(values, pd.Index(make_labels(rng, n_rows), name="name"), make_labels(rng, n_columns))


def make_clean_table(seed, generators=ALL_GENERATORS):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = (
        int(np.exp(rng.uniform(np.log(10), np.log(300)))),
        int(np.exp(rng.uniform(np.log(3), np.log(25)))),
    )
    return rng, make_frame(rng, generators[seed % len(generators)](rng, n_rows, n_columns))


def insert_rows(frame, rows):
    """Insert `rows`, which maps a row index of `frame` to the (label, values) to insert before it."""
    for index in sorted(rows, reverse=True):
        label, values = rows[index]
        frame = pd.concat([frame[:index], pd.DataFrame([values], [label], frame.columns), frame[index:]])
    return frame.rename_axis("name")
