import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens import InputError, analyze
from tests.cli.runner import run_cli

NAMES = ["Murder", "Assault", "UrbanPop"]
DIRECTIONS = {"Murder": "lower", "Assault": "lower", "UrbanPop": (60, 70)}


@pytest.fixture
def arrests(examples):
    return pd.read_csv(examples / "usarrests.csv", index_col=0)


@pytest.fixture
def system():
    return pd.DataFrame({"指标": NAMES, "维度": ["治安", None, "城镇"], "方向": ["-", "负向指标", "60-70"]})


@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx"])
def test_sheet_selects_indicators_and_directions(arrests, system, tmp_path, kind):
    sheet = system if kind == "frame" else tmp_path / f"s.{kind}"
    if kind != "frame":
        (system.to_csv if kind == "csv" else system.to_excel)(sheet, index=False)
    analysis = analyze(arrests, indicators=sheet)
    assert analysis.ranking().equals(analyze(arrests, columns=NAMES, directions=DIRECTIONS).ranking())
    assert analysis.subindices().columns.tolist() == ["治安", "城镇"]


@pytest.mark.parametrize("weights", ["absolute", "entropy", "critic", "equal"])
def test_score_is_weighted_sum_of_subindices(arrests, system, weights):
    analysis = analyze(arrests, indicators=system)
    dimension_weights = analysis.weights(weights)["weight"].groupby(["治安", "治安", "城镇"]).sum()
    assert_allclose(
        analysis.subindices(weights) @ dimension_weights,
        analysis.ranking(weights=weights)["score"],
        atol=1e-12,
    )
    closeness = analysis.data["UrbanPop"]
    scaled = (
        closeness if weights in ("entropy", "critic") else (closeness - closeness.mean()) / closeness.std()
    )
    assert_allclose(analysis.subindices(weights)["城镇"], scaled, atol=1e-12)


def test_signed_ones_are_parsed_as_directions(arrests):
    analysis = analyze(arrests, indicators=pd.DataFrame({"name": NAMES, "direction": [-1, -1, 1]}))
    assert_allclose(analysis.data["UrbanPop"], arrests["UrbanPop"])
    assert np.corrcoef(analysis.data["Murder"], arrests["Murder"])[0, 1] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ({"what": NAMES}, "name.*what"),
        ({"name": ["Murder", "Asault"]}, "Asault.*'Assault'"),
        ({"name": ["Murder", "Murder"]}, "duplicate.*Murder"),
        ({"name": NAMES, "direction": ["+", "up?", "-"]}, r"'Assault'.*'up\?'"),
    ],
)
def test_invalid_sheet_raises(arrests, sheet, message):
    with pytest.raises(InputError, match=message):
        analyze(arrests, indicators=pd.DataFrame(sheet))


def test_command_prints_indicator_table_and_does_not_overwrite_sheet(examples, system, tmp_path):
    system.assign(简称=["命案", "袭击", "城镇化"]).to_csv(tmp_path / "s.csv", index=False)
    arguments = ["weights", examples / "usarrests.csv", "--indicators", tmp_path / "s.csv", "--lang", "zh"]
    lines = [line.split()[:4] for line in run_cli(*arguments).output.splitlines()]
    assert ["一级指标", "二级指标", "属性", "权重"] in lines
    assert ["治安", "袭击", "负向"] in [line[:3] for line in lines]
    run_cli(*arguments, "--export", tmp_path / "s.csv", status=2)


def test_worked_example_ends_with_first_score(arrests):
    analysis = analyze(arrests)
    for options in ({}, {"weights": "entropy"}, {"ranking": "components"}):
        score = analysis.ranking(options.get("ranking", "weights"), options.get("weights", "absolute"))[
            "score"
        ].iloc[0]
        assert f"= {score:.4f} Scores and ranks" in " ".join(repr(analysis.steps(**options)).split())


def test_adequacy_names_total_column(arrests):
    for noise in (0, 0.5):
        scaled = arrests / arrests.std() * 30
        total = scaled.sum(axis=1) + np.random.default_rng(0).normal(0, noise, 50)
        assert (
            "'All' is, or nearly is" in analyze(scaled.assign(All=total), keep="All").adequacy().reasons[-1]
        )


def test_sheet_with_short_rows_and_alternative_header(arrests, tmp_path):
    text = "一级指标,二级指标,指标类型,备注\n甲,Murder,负向指标（-）,\n,Assault,↓,\n乙,Rape,,\n,UrbanPop,,\n"
    (tmp_path / "s.csv").write_text(text, "utf-8")
    expected = analyze(arrests, directions={"Murder": "lower", "Assault": "lower"}).ranking()
    assert_allclose(analyze(arrests, indicators=tmp_path / "s.csv").ranking(), expected)


def test_zero_one_direction_codes_raise(arrests):
    with pytest.raises(InputError, match="0, 1"):
        analyze(arrests, indicators=pd.DataFrame({"name": NAMES, "direction": [0, 0, 1]}))
