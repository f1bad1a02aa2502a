import json
import re
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenlens.stats.directions import Direction, describe_direction, fit_direction
from eigenlens.utils.errors import InputError

COLUMN = np.array([2.0, 5.0, np.nan, 7.0, 10.0])


@pytest.mark.parametrize(
    ("spec", "expected", "formula"),
    [
        ("higher", [2, 5, np.nan, 7, 10], "as it is"),
        ("lower", [8, 5, np.nan, 3, 0], "10 - x"),
        (7, [0, 0.6, np.nan, 1, 0.4], "1 - |x - 7| / 5"),
        ((4, 6), [0.5, 1, np.nan, 0.75, 0], "distance / 4"),
        ([0, 20], [1, 1, np.nan, 1, 1], "from 0 to 20"),
    ],
)
def test_each_direction_matches_expected_values(spec, expected, formula):
    direction = fit_direction(COLUMN, spec)
    assert_allclose(direction.transform(COLUMN), expected)
    assert formula in describe_direction(direction)


def test_new_values_use_the_stored_constants():
    stored = json.dumps(asdict(fit_direction(COLUMN, np.float32(7))))
    assert_allclose(Direction(**json.loads(stored)).transform(np.array([17, 7])), [-1, 1])


@pytest.mark.parametrize("spec", [(6, 4), (1, 2, 3), np.nan, (1, np.inf), None, True, ("a", "b")])
def test_invalid_direction_is_rejected(spec):
    with pytest.raises(InputError, match=re.escape(str(spec))):
        fit_direction(COLUMN, spec)


def test_misspelt_direction_suggests_close_match():
    with pytest.raises(InputError, match="Did you mean 'lower'"):
        fit_direction(COLUMN, "low")
