import os
from functools import partial

import numpy as np
import pandas as pd
import pytest

from eigenlens import PCA, InputError
from eigenlens.fitting import fit_pca
from eigenlens.matrices.cluster import create_partition_loaders
from tests.exact import assert_within_tolerance, make_gaussian_data

array = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

X = make_gaussian_data(6000, np.geomspace(3, 0.3, 8)) + 1e6


def test_tall_fit_takes_one_pass_and_transform_is_lazy():
    reads = []

    def record_read(block):
        reads.append(len(block))
        return block

    lazy_data = array.from_array(X, chunks=(300, 8)).map_blocks(record_read, meta=X[:0])
    scores = PCA(0.9).fit_transform(lazy_data)
    assert sum(reads) == len(X)
    np.testing.assert_allclose(scores.compute(), PCA(0.9).fit_transform(X), atol=1e-8)


def test_frame_scores_keep_index_and_errors_name_position():
    frame = pd.DataFrame(X, np.arange(6000) * 3, list("abcdefgh"), copy=True)
    to_dask = partial(pytest.importorskip("dask.dataframe").from_pandas, npartitions=3)
    pca = PCA(2).set_output(transform="pandas").fit(to_dask(frame))
    pd.testing.assert_frame_equal(pca.transform(to_dask(frame)).compute(), pca.transform(frame))
    with pytest.raises(InputError, match=r": name\b"):
        PCA().fit(to_dask(frame.assign(name="x")))
    frame.iloc[2005, 1] = np.inf
    with pytest.raises(InputError, match=r"chunk 1: .* row 5, column 1"):
        pca.transform(to_dask(frame)).compute()


def test_partitions_loaded_by_workers():
    assert_within_tolerance(
        fit_pca(create_partition_loaders([partial(np.copy, partition) for partition in np.split(X, 20)], 8)),
        X,
    )


@pytest.mark.slow
def test_fit_survives_worker_loss(tmp_path):
    marker = tmp_path / "lost"

    def exit_once(block, block_id):
        if block_id[0] == 11 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    lazy_data = array.from_array(X, chunks=(300, 8)).map_blocks(exit_once, meta=X[:0])
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        model = PCA(4).fit(lazy_data).model_
    assert marker.exists()
    assert_within_tolerance(model, X)
