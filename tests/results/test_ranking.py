import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

from eigenlens import Question, analyze, analyze_matrix
from eigenlens.utils.errors import InputError

TIMED_EVENTS = ["100m", "400m", "110m.hurdle", "1500m"]


@pytest.fixture
def credit(examples):
    return pd.read_csv(examples / "credit.csv", index_col=0)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("absolute", [0.212882, 0.198431, 0.210333, 0.207904, 0.170449]),
        ("signed", [0.155355, 0.198588, 0.252948, 0.188126, 0.204983]),
        ("communality", [0.200540, 0.198372, 0.192315, 0.205572, 0.203200]),
        ("first", [0.224114, 0.238200, 0.211032, 0.238706, 0.087949]),
        ("oecd", [0.222095, 0.207756, 0.122941, 0.222249, 0.224960]),
    ],
)
def test_credit_weights(credit, method, expected):
    analysis = analyze(credit)
    table = analysis.weights(method)
    assert_allclose(table["weight"], expected, atol=1e-6)
    terms = table.iloc[:, :-2]
    assert_allclose(table["raw_weight"], terms.max(axis=1) if method == "oecd" else terms.sum(axis=1))
    scores = (credit - credit.mean()) / credit.std() @ table["weight"]
    assert_allclose(analysis.ranking(weights=method)["score"], scores)
    assert_allclose(analyze_matrix(credit.cov()).compare_weights().dropna(axis=1).sum(), 1)
    assert_allclose(analyze_matrix(credit.corr()).compare_weights()[method], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("components", [6, 10, 15, 2, 14, 12, 11, 13, 7, 1, 9, 3, 5, 8, 4]),
        ("factors", [5, 10, 14, 4, 15, 12, 11, 13, 7, 1, 9, 3, 6, 8, 2]),
        ("rotated", [6, 8, 15, 2, 14, 11, 12, 13, 7, 1, 9, 3, 5, 10, 4]),
    ],
)
def test_credit_ranks(credit, method, expected):
    assert list(analyze(credit).ranking(method)["rank"]) == expected


@pytest.mark.parametrize(
    ("name", "k"), [("credit", 2), ("china_higher_education", 2), ("china_higher_education", 4)]
)
def test_composite_scores_from_prcomp(reference, name, k):
    expected = reference.read_expected(f"{name}_composite")["composite"][f"k{k}"]
    analysis = analyze(reference.get_path(name), n_components=k, directions="higher")
    for actual, key in [
        (analysis.ranking("components")["score"], "score_weighted_by_share_of_kept"),
        (analysis.ranking("factors")["score"], "score_from_unit_variance_components"),
        (analysis.weights("signed")["weight"], "indicator_weights_summing_to_1"),
    ]:
        assert_allclose(actual, list(expected[key].values()), atol=1e-8, rtol=0)


def make_rows_with_correlations(matrix):
    """Return 16 rows whose correlation matrix is exactly `matrix`."""
    basis = np.linalg.qr(np.c_[np.ones(16), np.random.default_rng(0).standard_normal((16, len(matrix)))])[0]
    return basis[:, 1:] @ np.linalg.cholesky(matrix).T


def make_edge_case_tables():
    rng = np.random.default_rng(0)
    base = rng.standard_normal((25, 6)) + rng.standard_normal((25, 1))
    return {
        "plain": (base, 3),
        "repeated rows": (base[np.arange(40) % 25], 2),
        "one component": (base, 1),
        "wide": (base.T, 2),
        "an axis that sums to zero": (base[:, :2], 2),
        "two that oppose": (base[:, :2] * [1, -1], 2),
        "scores tied by symmetry": (np.vstack([base[:, :2], base[:, 1::-1]]), 1),
        "a tie among the kept": (make_rows_with_correlations(np.kron(np.eye(2), [[1, 0.7], [0.7, 1]])), 2),
        "a tie at the cut": (make_rows_with_correlations(0.4 + 0.6 * np.eye(4)), 2),
        "a total": (np.c_[base, base.sum(axis=1)], None),
    }


@pytest.mark.parametrize("name", make_edge_case_tables())
def test_weights_and_ranks_are_invariant_to_order_and_units(name):
    values, k = make_edge_case_tables()[name]
    rng, (n, p) = np.random.default_rng(1), values.shape
    first = analyze(values, n_components=k, directions="higher")
    for _ in range(4):
        rows, columns = rng.permutation(n), rng.permutation(p)
        transformed = (values + rng.uniform(-50, 50, p)) * 10 ** rng.uniform(-6, 6, p)
        second = analyze(transformed[rows][:, columns], n_components=k, directions="higher")
        assert_allclose(second.compare_weights(), first.compare_weights().iloc[columns], atol=1e-7)
        assert_allclose(second.compare_rankings().ranks, first.compare_rankings().ranks.iloc[rows])


def test_tied_scores_share_a_rank():
    data = np.array([[0.1, 0.7], [0.7, 0.1], [1.3, 1.3], [-0.9, -0.9]])
    assert list(analyze(data).ranking()["rank"]) == [2, 2, 1, 4]


def test_uncorrelated_indicators_get_equal_weights():
    weights = analyze(hadamard(8)[:, 1:6], n_components=2).compare_weights()
    assert_allclose(weights, 0.2)


def test_integer_row_weights_equal_repeated_rows(credit):
    repeats = np.arange(15) % 3 + 1
    weighted = analyze(credit, row_weights=repeats).compare_weights()
    assert_allclose(weighted, analyze(credit.to_numpy().repeat(repeats, axis=0)).compare_weights())


def test_ambiguous_directions_raise_question(reference):
    data = reference.read_frame("decathlon")
    events = data.iloc[:, :10]
    undirected = analyze(events)
    for compute in (undirected.ranking, undirected.compare_rankings, lambda: undirected.bootstrap(20).ranks):
        with pytest.raises(Question, match=r"100m, 400m, 110m.hurdle") as caught:
            compute()
        question = caught.value
        assert question.answers[0].options == {"directions": dict.fromkeys(TIMED_EVENTS[:3], "lower")}
        assert question.answers[-1].flags == "--all-higher"
        assert len(str(question).splitlines()) == 1 + len(question.answers)
    all_higher = analyze(events, directions="higher")
    directed = analyze(events, directions=dict.fromkeys(TIMED_EVENTS, "lower"))
    agreements = [
        analysis.ranking()["score"].corr(data["Points"], "spearman") for analysis in (all_higher, directed)
    ]
    assert agreements == pytest.approx([0.22, 0.98], abs=0.005)
    assert any("still run against" in note for note in all_higher.notes)


def test_new_rows_are_scored_on_the_same_scale(credit):
    analysis = analyze(credit, directions={"能力": "lower", "品格": 65, "担保": (60, 66)})
    new = analysis.ranking("factors", new=credit.iloc[:4, ::-1])
    assert_allclose(new["score"], analysis.ranking("factors")["score"].iloc[:4])
    assert sorted(new["rank"]) == [1, 2, 3, 4]


def test_comparison_reports_rank_correlations(credit):
    comparison = analyze(credit).compare_rankings()
    assert comparison.ranks.shape == (15, 12)
    assert_allclose(comparison.agreement, comparison.scores.corr("spearman"))
    assert comparison.agreement.loc["signed", "components"] == pytest.approx(1)


def test_indicators_that_cancel_leave_signed_formulas_undefined(credit):
    analysis = analyze(credit.iloc[:, :2] * [1, -1], n_components=1, directions="higher")
    with pytest.raises(InputError, match="cancel out"):
        analysis.weights("signed")
    assert [name for name, column in analysis.compare_weights().items() if column.isna().any()] == [
        "signed",
        "first",
    ]
    assert any("sign of PC1 is arbitrary" in note for note in analysis.notes)


def test_notes_on_negative_weights_and_unstable_sign():
    notes = analyze_matrix(np.array([[4, -1.9], [-1.9, 4.1]]), n_components=1).notes
    for substring in ("negative weight", "sum near zero", "sign of PC1 is barely decided"):
        assert any(substring in note for note in notes)


@pytest.mark.parametrize(
    ("compute", "suggestion"),
    [
        (lambda data: analyze(data).weights("absolut"), "absolute"),
        (lambda data: analyze(data).ranking("factor"), "factors"),
        (lambda data: analyze(data).ranking("components", weights="OECD"), "oecd"),
        (lambda data: analyze(data).rotate("verimax"), "varimax"),
        (lambda data: analyze(data).cos2("sample"), "samples"),
        (lambda data: analyze(data).bootstrap(ranking="rotate"), "rotated"),
        (lambda data: analyze(data, n_components="kaizer"), "kaiser"),
        (lambda data: analyze(data, directions={"资本金": "lower"}), "资本"),
    ],
)
def test_unknown_name_suggests_close_match(credit, compute, suggestion):
    with pytest.raises(InputError, match=f"Did you mean '{suggestion}'"):
        compute(credit)
