import json

import numpy as np
import pandas as pd
import pytest

from eigenlens import PCA, InputError, load
from tests.exact import make_gaussian_data

FRAME = pd.DataFrame(make_gaussian_data(40, [3, 2, 1]) + 7, columns=["身高", "b", "c"])


@pytest.fixture
def model_path(tmp_path):
    PCA(2).fit(FRAME).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def replace_arrays(path, **changes):
    arrays = dict(np.load(path, allow_pickle=False))
    np.savez(path, **arrays | changes)
    return path


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_round_trip(tmp_path, dtype):
    frame = FRAME.astype(dtype)
    pca = PCA(0.8, scale=True, ddof=0, whiten=True, sign="sum").set_output(transform="pandas").fit(frame)
    pca.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == pca.get_params()
    pd.testing.assert_frame_equal(loaded.transform(frame), pca.transform(frame), check_exact=True)
    for name in dir(PCA):
        if name.endswith("_") and not name.startswith(("_", "model")):
            np.testing.assert_array_equal(getattr(loaded, name), getattr(pca, name), strict=True)


def test_newer_format_raises(model_path):
    header = json.loads(np.load(model_path)["header"].tobytes()) | {"format": 3}
    with pytest.raises(InputError, match=r"model\.npz.*format 3"):
        load(replace_arrays(model_path, header=np.frombuffer(json.dumps(header).encode(), np.uint8)))


@pytest.mark.parametrize(
    "change",
    [
        {"mean": np.zeros(2)},
        {"axes": np.full((2, 3), np.nan)},
        {"mean": np.array([1, 2, None])},
        {"header": np.zeros(3)},
    ],
)
def test_inconsistent_or_pickled_content_raises(model_path, change):
    with pytest.raises(InputError, match="damaged"):
        load(replace_arrays(model_path, **change))


def test_corruption_raises_or_has_no_effect(model_path):
    original, expected = model_path.read_bytes(), load(model_path).transform(FRAME)
    corrupted = (
        original[:offset] + bytes([original[offset] ^ 0x55]) + original[offset + 1 :]
        for offset in range(0, len(original), 7)
    )
    for content in (b"", b"a,b\n1,2\n", original[:-30], *corrupted):
        model_path.write_bytes(content)
        try:
            actual = load(model_path).transform(FRAME)
        except InputError:
            continue
        np.testing.assert_array_equal(actual, expected)
