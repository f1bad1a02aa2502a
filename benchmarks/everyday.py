"""`fit_transform` on the jobs that people run most, against scikit-learn's default, accurate or not.

The digits, and the two photographs that the patches are cut from, come with scikit-learn.
"""

import argparse
from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_sample_images
from sklearn.decomposition import PCA as ScikitPCA
from sklearn.feature_extraction.image import extract_patches_2d

from benchmarks import data
from benchmarks.harness import format_duration, measure_best_time, print_table
from eigenlens import PCA


def make_patches(n, height, width, seed):
    """Return `n` grey 8-bit image patches, one per row."""
    photographs = [image.mean(2).astype(np.uint8) for image in load_sample_images().images]
    extract_patches = partial(
        extract_patches_2d, patch_size=(height, width), max_patches=n // 2, random_state=seed
    )
    return np.concatenate(list(map(extract_patches, photographs))).reshape(-1, height * width)


# name: (data factory, n_components, target speed-up)
JOBS = {
    "digits": (lambda seed: load_digits().data, None, 1.1),
    "digits-2": (lambda seed: load_digits().data, 2, 1),
    "cancer": (lambda seed: load_breast_cancer().data, None, 1),
    "table": (lambda seed: data.make_dense_data(5000, 300, seed=seed), None, 1.2),
    "faces": (lambda seed: make_patches(1300, 62, 47, seed).astype(np.float32) / 255, 150, 1.5),
    "pixels": (lambda seed: make_patches(60_000, 28, 28, seed).astype(np.float32) / 255, 50, 1.2),
    "bytes": (lambda seed: make_patches(60_000, 28, 28, seed), 0.95, 1.7),
    "bytes-99": (lambda seed: make_patches(60_000, 28, 28, seed), 0.99, 1),
    "embeddings": (lambda seed: data.make_dense_data(10_000, 384, "float32", "slow", seed), 2, 1),
    "genes": (lambda seed: data.make_dense_data(100, 20_000, seed=seed), 10, 1),
    "cells": (lambda seed: data.make_dense_data(3000, 2000, "float32", seed=seed), 50, 1),
}


def measure_job(name, seed):
    make_data, k, target = JOBS[name]
    X = make_data(seed)
    pca, peer, exact = PCA(k), ScikitPCA(k, random_state=0), data.ExactSolution(X)
    seconds, peer_seconds = (
        measure_best_time(partial(estimator.fit_transform, X), 0.6) for estimator in (pca, peer)
    )
    (error, is_accurate), (peer_error, _) = (
        exact.evaluate_fit(estimator.explained_variance_, estimator.components_) for estimator in (pca, peer)
    )
    return {
        "job": f"{name}, {len(X):,} x {X.shape[1]:,} {X.dtype}, k = {pca.n_components_}",
        "solver": pca.model_.solver_choice.solver,
        "ours": format_duration(seconds),
        "scikit-learn": format_duration(peer_seconds),
        "ratio": peer_seconds / seconds,
        "target": target,
        "error": f"{error:.0e}" + " INACCURATE" * (not is_accurate),
        "its error": f"{peer_error:.0e}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(JOBS), help=f"of {', '.join(JOBS)}")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_table([measure_job(name, options.seed) for name in options.names])


if __name__ == "__main__":
    main()
