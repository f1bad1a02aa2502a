"""Cronbach's alpha against R and the textbook formula, and how reports show a questionnaire."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from eigenlens import InputError, analyze, analyze_matrix
from tests.cli.runner import run_cli

ITEMS = ["Q5", "Q6", "Q7", "Q8"]


def compute_alpha(frame):
    k = frame.shape[1]
    return k / (k - 1) * (1 - frame.var().sum() / frame.sum(axis=1).var())


@pytest.fixture(scope="module")
def path(examples):
    return examples / "questionnaire.csv"


@pytest.fixture(scope="module")
def analysis(path):
    return analyze(path, "kaiser")


def run_analyze_command(*arguments):
    return run_cli("analyze", *arguments, "--lang", "en").stdout


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"stream": True}])
def test_matches_psych(reference, options):
    expected = reference.read_expected("bfi_reliability")
    result = analyze(reference.get_path("bfi"), **options).reliability(expected["items"])
    np.testing.assert_allclose(result.alpha, [expected["alpha"]], atol=1e-10, rtol=0)
    for column in ("citc", "alpha_if_deleted"):
        np.testing.assert_allclose(result.items[column], expected[column], atol=1e-10, rtol=0)


def test_inferred_scales_match_big_five_and_published_key(reference):
    result = analyze(reference.get_path("bfi"), 5).reliability()
    traits = ["".join({name[0] for name in items.index}) for _, items in result.items.groupby("scale")]
    assert sorted(traits) == list("ACENO")
    assert sorted(result.reversed) == ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]


def test_reverse_worded_item_is_reverse_scored_and_listed(analysis):
    keyed = analysis.data[ITEMS].assign(Q7=6 - analysis.data["Q7"])
    for result in (analysis.reliability("Q5..Q8"), analyze_matrix(analysis.data.cov()).reliability(ITEMS)):
        assert result.reversed == ["Q7"]
        assert result.alpha.item() == pytest.approx(compute_alpha(keyed))
        for name in ITEMS:
            other_items = keyed.drop(columns=name)
            assert result.items.loc[name, "citc"] == pytest.approx(keyed[name].corr(other_items.sum(axis=1)))
            assert result.items.loc[name, "alpha_if_deleted"] == pytest.approx(compute_alpha(other_items))


def test_named_scales_accept_original_column_names(analysis):
    result = analysis.reliability({"content": "3、*", "pair": ["Q9", "Q10"]})
    expected = {
        "content": compute_alpha(analysis.data.iloc[:, :4]),
        "pair": compute_alpha(analysis.data[["Q9", "Q10"]]),
    }
    assert result.alpha.to_dict() == pytest.approx(expected)
    assert result.items.loc[["Q9", "Q10"], "alpha_if_deleted"].isna().all()


def test_indicator_dimensions_define_scales(path):
    analysis = analyze(path)
    dimensions = {"Q1": "first", "Q2": "first", "Q9": "first", "Q12": "alone"}
    analysis._fit_result.metadata = replace(analysis._fit_result.metadata, dimensions=dimensions)
    assert analysis.reliability().alpha.to_dict() == pytest.approx(
        {"first": compute_alpha(analysis.data[["Q1", "Q2", "Q9"]])}
    )


@pytest.mark.parametrize(
    ("items", "pattern"),
    [
        ("Q1", "items.*got 1"),
        ([], "items.*got 0"),
        ({}, "items.*got 0"),
        ({"pair": "Q1"}, "'pair'.*got 1"),
        (["Q1", "Q99"], "Q99"),
    ],
)
def test_invalid_scale_raises(analysis, items, pattern):
    with pytest.raises(InputError, match=pattern):
        analysis.reliability(items)


@pytest.mark.slow
def test_printed_loadings_are_sorted_and_suppressed_but_files_are_complete(analysis, path, tmp_path):
    text = run_analyze_command(
        path, "-k", "kaiser", "--rotate", "varimax", "--out", tmp_path, "--report", tmp_path / "r.xlsx"
    )
    loadings = analysis.rotate().loadings
    rows = [line.split() for line in text.partition("Rotated loadings\n")[2].splitlines()[2:14]]
    sizes = loadings.abs()
    order = sorted(loadings.index, key=lambda name: (sizes.loc[name].idxmax(), -sizes.loc[name].max()))
    assert rows == [
        [name, *(f"{loading:.3f}" for loading in loadings.loc[name] if abs(loading) >= 0.4)] for name in order
    ]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "rotated_loadings.csv", index_col=0), loadings)
    sheets = pd.read_excel(tmp_path / "r.xlsx", None, header=1, index_col=0, engine="calamine")
    sheet = next(sheet for name, sheet in sheets.items() if name.endswith("Rotated loadings"))
    np.testing.assert_allclose(sheet.loc[loadings.index, loadings.columns].astype(float), loadings)


@pytest.mark.slow
def test_report_lists_weak_and_cross_loading_items_and_item_texts(analysis, tmp_path):
    analysis.report(tmp_path / "r.html", rotation="varimax", lang="en")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "on every rotated component: Q12." in page
    assert "on two or more rotated components: Q8." in page
    assert "RC1 (" in page
    assert "%) mainly rises with" in page
    assert "我喜欢学习平台首页的颜色" in page


def test_only_ratings_get_a_reliability_section(path, examples):
    assert "Each scale is made of" in run_analyze_command(path).partition("Reliability\n")[2]
    assert "Cronbach" not in run_analyze_command(examples / "usarrests.csv")


@pytest.mark.parametrize(
    "labels",
    [["非常不同意", "不同意", "同意", "非常同意"], ["A.很差", "B.较差", "C.一般", "D.较好", "E.很好"]],
)
def test_even_and_lettered_text_ratings(labels):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(80, 1)) + rng.normal(size=(80, 5)) + len(labels) / 2).clip(0, len(labels) - 1)
    numbers = pd.DataFrame(points.astype(int), [f"r{i}" for i in range(80)]).add_prefix("item")
    np.testing.assert_array_equal(analyze(numbers.map(labels.__getitem__)).data, numbers + 1)
