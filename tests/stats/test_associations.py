import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import analyze


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_associations_are_invariant_to_annotation_unit(unit):
    rng = np.random.default_rng(0)
    values, ages = rng.normal(size=(30, 5)), rng.normal(size=30)
    baseline, extreme = (
        analyze(values, 2, annotations=pd.DataFrame({"group": list("ab") * 15, "age": ages * factor}))
        for factor in (1, unit)
    )
    expected, actual = (analysis.associations()[["r2", "p_adjusted"]] for analysis in (baseline, extreme))
    assert_allclose(actual, expected, equal_nan=False)
    assert np.isclose(actual["r2"], np.corrcoef(ages, baseline.scores["PC1"])[0, 1] ** 2).any()
