"""Files in tests/fixtures were written by the release that introduced their format, and must always load."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eigenlens import PCA, load

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_estimator(examples):
    arrests = pd.read_csv(examples / "usarrests.csv", index_col=0)
    pca = load(FORMAT_1 / "estimator.npz")
    assert (pca.n_components, pca.scale, pca.whiten) == (2, True, True)
    expected = PCA(2, scale=True, whiten=True).fit(arrests[:30])
    np.testing.assert_allclose(pca.transform(arrests), expected.transform(arrests), atol=1e-10)
    # R's prcomp on all 50 states.
    assert pca.partial_fit(arrests[30:]).explained_variance_ == pytest.approx([2.4802416, 0.9897652])


@pytest.mark.parametrize("name", ["indicators", "counts"])
def test_analysis(name, examples):
    saved, rows = (
        load(FORMAT_1 / f"{name}.npz"),
        examples / {"indicators": "credit.csv", "counts": "counts.csv"}[name],
    )
    results = [saved.project(rows), saved.outliers(rows)[["t2", "q", "t2_limit", "q_limit"]]]
    results += [saved.ranking(rows)] if name == "indicators" else []
    recorded = pd.read_csv(FORMAT_1 / f"{name}.csv", index_col=0)
    np.testing.assert_allclose(pd.concat(results, axis=1)[recorded.columns], recorded, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", ["intensities", "snv", "mixed"])
def test_format_2_steps(name):
    directory = FORMAT_1.with_name("format-2")
    recorded = pd.read_csv(directory / f"{name}.csv", index_col=0)
    np.testing.assert_allclose(
        load(directory / f"{name}.npz").project(directory / "rows.csv"), recorded, atol=1e-9
    )
