"""Headers with a row of codes and a row of readable names, as in CSMAR exports."""

import numpy as np
import pandas as pd
import pytest

from eigenlens import analyze, load

CODES = ["Stkcd", "Typrep", "F010101A", "F011201A", "F050201B", "F050501B"]
NAMES = ["股票代码", "报表类型编码", "流动比率", "资产负债率", "总资产净利润率", "净资产收益率"]
VALUES = np.random.default_rng(0).normal(5, 1, (30, 4)).round(4)


def write_table(path, *header_rows):
    rows = [[f"{index:06}", "AB"[index % 2], *row] for index, row in enumerate(VALUES.tolist(), 1)]
    frame = pd.DataFrame([*header_rows, *rows])
    (frame.to_excel if path.suffix == ".xlsx" else frame.to_csv)(path, index=False, header=False)
    return path


@pytest.fixture(params=["firms.csv", "firms.xlsx"])
def firms(tmp_path, request):
    return write_table(tmp_path / request.param, CODES, NAMES, ["没有单位"] * 6)


def test_readable_names_replace_codes(firms):
    analysis = analyze(firms)
    assert (analysis.variables.tolist(), analysis.roles.label, list(analysis.annotations)) == (
        NAMES[2:],
        NAMES[0],
        [NAMES[1]],
    )
    np.testing.assert_array_equal(analysis.data, VALUES)
    assert analyze(firms, **analysis.decisions["undo"][0]).variables.tolist() == CODES[2:]


@pytest.mark.parametrize("names", [CODES, NAMES])
def test_options_accept_codes_or_names(firms, names):
    analysis = analyze(
        firms, index=names[0], exclude=names[5], directions={names[3]: "lower"}, row_weights=names[2]
    )
    assert analysis.variables.tolist() == NAMES[3:5]
    np.testing.assert_allclose(analysis.data[NAMES[3]], VALUES[:, 1].max() - VALUES[:, 1])
    assert analyze(firms, columns=f"{names[3]}..{names[5]}").variables.tolist() == NAMES[3:]


def test_column_pattern_matches_codes(firms):
    assert analyze(firms, columns="F05*").variables.tolist() == NAMES[4:]


def test_saved_model_projects_rows_with_codes_or_names(firms, tmp_path):
    for rename in (None, False):
        analysis = analyze(firms, rename=rename)
        analysis.save(tmp_path / "model.npz")
        for new_rows in (
            firms,
            pd.DataFrame(VALUES, columns=CODES[2:]),
            pd.DataFrame(VALUES, columns=analysis.variables),
        ):
            np.testing.assert_allclose(load(tmp_path / "model.npz").project(new_rows), analysis.scores)


@pytest.mark.parametrize(
    "units", [["", "", "万元", "人", "吨", "公顷"], ["单位", "类", "万元", "人", "吨标准煤", "平方米"]]
)
def test_unit_row_is_not_used_as_names(tmp_path, units):
    assert analyze(write_table(tmp_path / "firms.csv", CODES, units)).variables.tolist() == CODES[2:]
