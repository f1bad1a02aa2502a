import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens.stats.structure.descriptives import describe_columns


@pytest.mark.parametrize("ddof", [0, 1])
def test_describe_columns_matches_pandas_with_missing_values(ddof):
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(21, 6)) + np.array([0, 1e6, -5, 0, 0, 0])
    values[rng.random(values.shape) < 0.3] = np.nan
    values[:, 4], values[0, 5], values[1:, 5] = 7, 2, np.nan
    frame = pd.DataFrame(values)
    for name, actual in describe_columns(values, ddof).items():
        assert_allclose(actual, frame.std(ddof=ddof) if name == "sd" else frame.agg(name), rtol=1e-9)
