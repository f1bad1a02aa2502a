import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import InputError, Question, analyze

DEBT = np.array([12, 50, 92, 35, 58, 71, 44, 20])
CLOSENESS = 1 - np.abs(DEBT - DEBT.clip(40, 60)) / 32


@pytest.fixture(params=["{}%", "{}"])
def firms(request, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 2)), columns=["a", "b"])
    frame.assign(debt=list(map(request.param.format, DEBT))).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("bounds", [("40%", "60%"), (40, "60％")])
def test_percent_bound_uses_unit_of_column(firms, bounds):
    assert_allclose(analyze(firms, directions={"debt": bounds}).data["debt"], CLOSENESS)


@pytest.mark.parametrize(("low", "high"), [("40%", 0.6), (0.1, "60%")])
def test_ambiguous_mixed_bounds_are_rejected(low, high):
    frame = pd.DataFrame({"a": np.arange(8.0) ** 2, "debt": DEBT / 100})
    with pytest.raises(InputError, match=f"'debt'.*{low}, {high}"):
        analyze(frame, directions={"debt": (low, high)})


def test_percent_sign_applies_to_lower_bound_below_one():
    frame = pd.DataFrame({"a": np.arange(8.0) ** 2, "rate": DEBT / 10_000})
    assert_allclose(analyze(frame, directions={"rate": (0.4, "0.6%")}).data["rate"], CLOSENESS)


def test_bound_without_percent_sign_raises_question_for_fractions(firms):
    if "%" not in firms.read_text():
        assert_allclose(analyze(firms, directions={"debt": (40, 60)}).data["debt"], CLOSENESS)
        return
    with pytest.raises(Question) as raised:
        analyze(firms, directions={"debt": (40, 60), "a": "lower"})
    percentages, plain = raised.value.answers
    assert "debt=40%:60%" in percentages.flags
    assert "--lower a" in percentages.flags
    assert_allclose(analyze(firms, **percentages.options).data["debt"], CLOSENESS)
    assert_allclose(analyze(firms, **plain.options).data["debt"], 1 - (40 - DEBT / 100) / (40 - 0.12))


def test_target_slightly_above_column_raises_no_question(firms):
    assert analyze(firms, directions={"debt": "100%", "a": 2}).data["debt"].argmax() == DEBT.argmax()


@pytest.mark.parametrize("scale", [0.05, 4])
def test_bound_without_percent_sign_raises_question_at_any_scale(scale):
    frame = pd.DataFrame({"a": np.arange(8.0) ** 2, "x": scale * DEBT / 100})
    with pytest.raises(Question) as raised:
        analyze(frame, directions={"x": (40 * scale, 60 * scale)})
    assert_allclose(analyze(frame, **raised.value.answers[0].options).data["x"], CLOSENESS)
