import pytest

from eigenlens.options.basic_types import split_names
from eigenlens.options.option import get_declared_options
from eigenlens.options.settings import Settings


def test_split_names_preserves_commas_inside_names():
    arguments = ["a,b", "能力，品格", "GDP, per head", "GDP (2020,USD),c", r"x\,y"]
    assert split_names(arguments) == ["a", "b", "能力", "品格", "GDP, per head", "GDP (2020,USD)", "c", "x,y"]


@pytest.mark.parametrize(
    ("argument", "expected"), [("2", 2), ("0.9", 0.9), ("90%", 0.9), ("All", None), ("MLE", "mle")]
)
def test_parse_n_components(argument, expected):
    assert get_declared_options(Settings)["n_components"].parse_arguments(argument) == expected


def test_parse_directions():
    parse = get_declared_options(Settings)["directions"].parse_arguments
    assert parse(["a"], None, ["n=1=-7.5"], ["t=-5:2,u=1：2"], True) == {
        "a": "lower",
        "n=1": -7.5,
        "t": (-5, 2),
        "u": (1, 2),
    }
    assert parse(None, None, None, None, True) == "higher"
