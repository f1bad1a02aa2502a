import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import InputError, analyze, analyze_matrix
from tests.factories import make_frame

LOWER_TRIANGLE_MASK = np.tril(np.ones((5, 5), bool))


@pytest.mark.parametrize(
    "mask_triangle",
    [
        lambda matrix: matrix,
        lambda matrix: matrix.where(LOWER_TRIANGLE_MASK),
        lambda matrix: matrix.where(LOWER_TRIANGLE_MASK.T),
        lambda matrix: matrix.where(~LOWER_TRIANGLE_MASK.T),
        np.tril,
    ],
)
def test_either_triangle_matches_fit_of_rows(mask_triangle):
    analysis, expected = analyze_matrix(mask_triangle(make_frame().corr()), 40), analyze(make_frame())
    assert analysis.model.scale
    assert_allclose(analysis.variance, expected.variance)
    assert_allclose(analysis.loadings, expected.loadings)
    assert analysis.adequacy().bartlett_chi2 == pytest.approx(expected.adequacy().bartlett_chi2)


@pytest.mark.parametrize("scale", [False, True])
def test_covariance_matrix_matches_fit_of_rows(scale):
    analysis, expected = (
        analyze_matrix(make_frame().cov(), scale=scale, exclude="v1"),
        analyze(make_frame(), scale=scale, exclude="v1"),
    )
    assert_allclose(analysis.variance, expected.variance)
    assert_allclose(analysis.loadings, expected.loadings)
    assert_allclose(analysis.correlation, expected.correlation)


def test_rounded_singular_matrix_is_accepted():
    exact = make_frame(6, 12).corr()
    assert np.linalg.eigvalsh(exact.round(2))[0] < -1e-3
    analysis = analyze_matrix(exact.round(2), 6)
    assert_allclose(analysis.variance["eigenvalue"][:5], np.linalg.eigvalsh(exact)[::-1][:5], atol=0.03)
    assert any("Rounding" in note for note in analysis.notes)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0.5], [0.3, 1]], r"not symmetric.*0\.5.*0\.3"),
        ([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], r"eigenvalue -0\.8"),
        ([[1, 1.2], [1.2, 1]], r"eigenvalue -0\.2"),
        ([[1, 0.1], [0.1, -1]], "variance -1"),
        ([[1, np.nan, 0.2], [np.nan, 1, 0.1], [0.2, 0.1, 1]], "missing.*row '.*', column"),
    ],
)
def test_invalid_matrix_is_rejected(matrix, message):
    with pytest.raises(InputError, match=message):
        analyze_matrix(pd.DataFrame(matrix))


@pytest.mark.parametrize(
    "get_result",
    [
        lambda analysis: analysis.scores,
        lambda analysis: analysis.data,
        lambda analysis: analysis.reconstruct(),
        lambda analysis: analysis.ranking(),
        lambda analysis: analysis.outliers(),
        lambda analysis: analysis.project(make_frame()),
        lambda analysis: analysis.save("unwritten.npz"),
    ],
)
def test_row_results_are_unavailable_for_matrix(get_result):
    with pytest.raises(InputError, match="needs the rows"):
        get_result(analyze_matrix(make_frame().corr()))
