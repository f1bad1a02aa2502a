from typing import get_args

from eigenlens.options.report import WeightMethod
from eigenlens.stats.weights.methods import WEIGHT_METHODS


def test_registry_has_every_value_of_the_weights_option():
    assert tuple(WEIGHT_METHODS) == get_args(WeightMethod)
