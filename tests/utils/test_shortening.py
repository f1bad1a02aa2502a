import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from eigenlens.report.document import Document, Section, TableBlock
from eigenlens.report.render.terminal import render_text
from eigenlens.utils.shortening import shorten_distinctly, truncate_middle


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("Department of {} Engineering", ["Chemical", "Civil", "Mechanical"]),
        ("规模以上工业企业{}占主营业务收入的比重", ["研发经费", "利润总额", "研发人员"]),
        ("Share of the population aged {} in the whole region*", ["15", "16", "65"]),
    ],
)
def test_distinguishing_parts_are_kept(pattern, parts):
    shortened = shorten_distinctly([pattern.format(part) for part in parts], 24)
    for part, name in zip(parts, shortened, strict=True):
        assert part[:4] in name
        assert name[0] == pattern[0]
        assert name.endswith("*") == pattern.endswith("*")


def test_two_distinguishing_parts_are_both_kept():
    pairs = [(tissue, dose) for tissue in ("liver", "brain") for dose in ("low", "high")]
    names = [
        f"Expression measured in {tissue} tissue after a {dose} dose of the compound"
        for tissue, dose in pairs
    ]
    for (tissue, dose), name in zip(pairs, shorten_distinctly(names, 24), strict=True):
        assert tissue in name
        assert dose in name


@pytest.mark.parametrize("seed", range(40))
def test_shortened_names_fit_and_stay_distinct(seed):
    rng = np.random.default_rng(seed)
    pieces = ["a", "b ", " ", "企业", "Department ", "…", " (1)", "\n", "x" * 20]
    names = ["".join(rng.choice(pieces[: rng.integers(2, 10)], rng.integers(0, 14))) for _ in range(40)]
    names = [f"{'long ' * (seed % 4)}{name}{' end' * (seed % 3)}" for name in names]
    width = int(rng.integers(8, 31))
    shortened = shorten_distinctly(names, width)
    assert max(map(cell_len, shortened)) <= width
    assert len(set(shortened)) == len(set(names)) == len(set(zip(names, shortened, strict=True)))


def test_names_without_collisions_are_only_truncated():
    names = ["short", "a long name that must be cut somewhere"]
    assert shorten_distinctly(names, 16) == ["short", truncate_middle(names[1], 16)]


def test_terminal_keeps_long_names_distinct():
    rows, columns = ([f"{'so ' * 40}{word} {'on ' * 40}" for word in pair] for pair in ("AB", "CD"))
    table = TableBlock(None, "t", pd.DataFrame(np.eye(2), rows, columns), "name", has_user_columns=True)
    assert set("ABCD") <= set(render_text(Document(None, [Section(None, [table])])))
