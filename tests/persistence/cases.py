"""The models behind the 0.2.0 fixtures, built with the public API only.

With release 0.2.0 installed, `python -m tests.persistence.cases` rewrites those fixtures.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from eigenlens import PCA, __version__, analyze, load
from eigenlens import sklearn as subclasses

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS, PICKLES = FIXTURES / "models-0.2.0", FIXTURES / "pickles-0.2.0"
EXAMPLES = Path(__file__).parents[2] / "examples"
ARRESTS = pd.read_csv(EXAMPLES / "usarrests.csv", index_col=0)
DIRECTIONS = {"Murder": "lower", "Assault": "higher", "UrbanPop": 60, "Rape": (15, 20)}


def make_counts(row_count, column_count, max_count):
    """Return pseudo-random counts that do not depend on NumPy's generators."""
    rows, columns = np.ogrid[1 : row_count + 1, 1 : column_count + 1]
    return (rows**2 * columns**3 + 7 * rows * columns) % 1009 % (max_count + 1)


def make_cells():
    import anndata

    counts = np.maximum(make_counts(24, 100, 20) - 12.0, 0)
    counts[5] = 0  # an empty barcode
    return anndata.AnnData(np.log1p(counts), layers={"counts": counts})


def make_panel():
    panel = pd.read_csv(EXAMPLES / "regions_panel.csv").iloc[:30, :6]
    panel.iloc[2, 3] = np.nan
    return panel


def make_genes():
    return pd.DataFrame(make_counts(40, 8, 500)).add_prefix("s").rename("g{}".format)


def make_intensities():
    return (ARRESTS / 1000).mask(ARRESTS < 2.2)


# Name -> (function that returns the data, options of `analyze`, options of `save`).
ANALYSES = {
    "directions": (lambda: ARRESTS.assign(valve=0.7), {"directions": DIRECTIONS, "log": True}, {}),
    "topsis": (lambda: ARRESTS, {"directions": "higher"}, {"ranking": "topsis", "rescale": (0, 100)}),
    "entropy": (lambda: ARRESTS, {"directions": "higher"}, {"weights": "entropy"}),
    "questionnaire": (lambda: EXAMPLES / "questionnaire.csv", {}, {}),
    "cells": (make_cells, {"layer": "counts"}, {}),
    "counts": (make_genes, {"counts": True, "top": 10}, {}),
    "images": (lambda: make_counts(12, 20, 255).reshape(12, 5, 4) / 255, {}, {}),
    "panel": (make_panel, {"missing": "interpolate", "directions": "higher"}, {}),
    "intensities": (make_intensities, {"missing": "low", "normalize": "median", "scale": "pareto"}, {}),
    "log_offsets": (lambda: ARRESTS.assign(Murder=ARRESTS["Murder"] - 0.8) / 1000, {"log": True}, {}),
    "snv": (lambda: ARRESTS, {"normalize": "snv", "winsorize": 0.1}, {}),
    "codes": (lambda: ARRESTS.replace(236, 999), {"missing_codes": [999], "missing": "low"}, {}),
    "column_codes": (lambda: ARRESTS, {"missing_codes": {"Assault": [236]}, "missing": "low"}, {}),
    "mixed": (lambda: ARRESTS.assign(group=list("abcab") * 10), {"mixed": True}, {}),
}


def fit_tensor():
    import torch

    return PCA(2).fit(torch.tensor(ARRESTS.to_numpy("f4")))


def fit_and_flip_axis():
    pca = PCA(2).fit(ARRESTS)
    pca.components_[0] *= -1
    return pca


# Name -> function that returns an estimator for the rows of `ARRESTS`.
ESTIMATORS = {
    "fitted": lambda: PCA(2, scale=True, whiten=True).set_output(transform="pandas").fit(ARRESTS),
    "float32": lambda: PCA(2).fit(ARRESTS.astype("f4")),
    "edited": fit_and_flip_axis,
    "batches": lambda: PCA(2, scale=True).partial_fit(ARRESTS[:20]).partial_fit(ARRESTS[20:30]),
    "batches_too_few": lambda: PCA(2, scale=True).partial_fit(ARRESTS[:1]),
    "tensor": fit_tensor,
    "loaded": lambda: load(MODELS / "estimator.npz"),
    "sklearn_pca": lambda: subclasses.PCA(2, whiten=True).fit(ARRESTS),
    "sklearn_batches": lambda: subclasses.IncrementalPCA(2).partial_fit(ARRESTS[:30]),
    "sklearn_truncated_svd": lambda: subclasses.TruncatedSVD(2).fit(ARRESTS),
}


def save_model(name, path):
    if name == "estimator":
        ESTIMATORS["batches"]().set_output(transform="pandas").save(path)
    else:
        make_data, options, save_options = ANALYSES[name]
        analyze(make_data(), 2, **options).save(path, **save_options)


def compute_analysis_outputs(name, model):
    """Return the output of each method that the loaded `model` supports, as arrays by name."""
    data = ANALYSES[name][0]()
    outputs = {"project": model.project(data), "reconstruct": model.reconstruct(data)}
    if name != "mixed":
        outputs["outliers"] = model.outliers(data).drop(columns="blame")
    if "directions" in ANALYSES[name][1]:
        outputs["ranking"] = model.ranking(data)
    return {method: np.asarray(output, float)[:8] for method, output in outputs.items()}


def compute_estimator_outputs(name, estimator):
    """Return the outputs of `estimator` as arrays by name. An incremental fit first gets one more batch."""
    if "batches" in name or name == "loaded":
        estimator.partial_fit(ARRESTS[30:])
    outputs = {
        "transform": estimator.transform(ARRESTS.to_numpy() if name == "tensor" else ARRESTS),
        "components": estimator.components_,
        "explained_variance": estimator.explained_variance_,
    }
    return {method: np.asarray(output)[:8] for method, output in outputs.items()}


def write_fixtures():
    assert __version__ == "0.2.0"
    outputs = {}
    for name in (*ANALYSES, "estimator"):
        save_model(name, MODELS / f"{name}.npz")
    for name in ANALYSES:
        model = load(MODELS / f"{name}.npz")
        (PICKLES / f"{name}.pickle").write_bytes(pickle.dumps(model))
        outputs[name] = compute_analysis_outputs(name, model)
    for name, fit_estimator in ESTIMATORS.items():
        estimator = fit_estimator()
        (PICKLES / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        outputs[name] = compute_estimator_outputs(name, estimator)
    arrays = {f"{name}.{method}": array for name in outputs for method, array in outputs[name].items()}
    np.savez_compressed(FIXTURES / "outputs-0.2.0.npz", **arrays)


if __name__ == "__main__":
    write_fixtures()
