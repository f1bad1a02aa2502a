import re

import numpy as np
import pytest

from eigenlens import analyze, analyze_matrix
from eigenlens.report.render.terminal import render_text
from eigenlens.utils.errors import InputError
from tests.report.helpers import build_report, make_correlated_frame, make_special_names_frame


def find_table(steps, caption):
    return next(table.frame for table in steps.document.tables if table.caption == caption)


def test_tiny_example_matches_hand_calculation(examples):
    path = examples / "tiny_variables_in_rows.csv"
    steps = analyze(path, scale=False, ddof=0, variables_in_rows=True).steps()
    for text in (str(steps), steps.markdown()):
        for number in ("2.0000", "1.6667", "1.4536", "0.1019", "0.6464", "0.7630", "93.45%", "-1.1551"):
            assert number in text
        assert "1.4536 + 0.1019 = 1.5556" in text
    assert "C = \\begin{bmatrix}\n0.6667 & 0.6667" in steps._repr_markdown_()


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("ddof", [0, 1])
@pytest.mark.parametrize("weighted", [True, False])
def test_covariance_and_variance_check_match_numpy(scale, ddof, weighted):
    frame = make_correlated_frame(30, 4)
    counts = np.arange(30) % 3 + 1 if weighted else np.ones(30, int)
    steps = analyze(frame, 2, scale=scale, ddof=ddof, row_weights=counts if weighted else None).steps()
    covariance = np.cov(frame.T, fweights=counts, ddof=0) * 30 / (30 - ddof)
    if scale:
        covariance /= np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    np.testing.assert_allclose(find_table(steps, "The matrix C"), covariance)
    eigenvalues = np.linalg.eigvalsh(covariance)
    assert f"{eigenvalues[2:].sum():.4f} + {eigenvalues[:2].sum():.4f} = {eigenvalues.sum():.4f}" in str(
        steps
    )


def test_large_matrices_are_truncated():
    steps = analyze(make_correlated_frame(60, 3000)).steps()
    assert re.search(r"6 of 3,000 rows.*6 of 3,000 columns", str(steps))
    assert r"\vdots" in steps.markdown()
    assert len(str(steps).splitlines()) < 250


def test_matrix_input_is_displayed_as_matrix_c():
    matrix = make_correlated_frame(30, 4).corr()
    np.testing.assert_allclose(find_table(analyze_matrix(matrix).steps(), "The matrix C"), matrix)


def test_steps_of_robust_fit_raise():
    with pytest.raises(InputError, match="robust=True"):
        analyze(make_correlated_frame(40, 3), 2, robust=True).steps()


def test_markdown_escapes_names():
    markdown_it = pytest.importorskip("markdown_it")
    markdown = analyze(make_special_names_frame()).steps().markdown()
    assert not any("a^^b" in formula for formula in re.findall(r"^\$\$\n.*?\n\$\$$", markdown, re.S | re.M))
    page = markdown_it.MarkdownIt().enable("table").render(markdown)
    assert all(name in page for name in ("&lt;/script&gt;", ">a|b_c*<", "<span>$</span>a^^b<span>$</span>"))


def test_pareto_scaling_appears_in_steps_and_equations():
    analysis = analyze(make_correlated_frame(12, 4), scale="pareto")
    assert re.search(r"square root of \w+ standard deviation", " ".join(str(analysis.steps()).split()))
    text = " ".join(render_text(build_report(analysis)).split())
    assert "(value - mean) / √sd" in text
    assert "transforms are applied" not in text
