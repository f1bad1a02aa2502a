import numpy as np
import pytest
from scipy.stats import chi2

from eigenlens.stats.structure.adequacy import compute_chi2_survival, compute_kmo, grade_kmo


@pytest.mark.parametrize("df", [1, 2, 3, 10, 45, 300, 4005, 499_500])
@pytest.mark.parametrize("ratio", [0, 0.01, 0.9, 1, 1.01, 1.3, 7])
def test_chi2_survival_matches_scipy(df, ratio):
    assert compute_chi2_survival(ratio * df, df) == pytest.approx(
        chi2.sf(ratio * df, df), rel=1e-8, abs=1e-300
    )


def test_kmo_of_two_variables_is_one_half():
    overall, by_variable = compute_kmo(np.array([[1, 0.3], [0.3, 1]]))
    assert [overall, *by_variable] == pytest.approx([0.5] * 3)
    assert (grade_kmo(overall), grade_kmo(0.49), grade_kmo(np.nan)) == ("poor", "unacceptable", None)
