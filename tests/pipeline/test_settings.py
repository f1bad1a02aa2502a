from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from eigenlens import InputError, analyze
from eigenlens.options.settings import validate_settings
from eigenlens.pipeline.analysis import run_analysis


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcd"))


def test_run_analysis_does_not_modify_user_settings(frame):
    settings = validate_settings({"columns": [True, True, True, False], "directions": {"a": "lower"}})
    expected = deepcopy(settings)
    assert run_analysis(frame, settings).variables.tolist() == ["a", "b", "c"]
    assert settings == expected


@pytest.mark.parametrize(("options", "is_default"), [({}, True), ({"scale": True}, False)])
def test_resolved_settings_record_defaults(frame, options, is_default):
    settings = run_analysis(frame, validate_settings(options)).settings
    assert settings["scale"] is True
    assert ("scale" in settings.defaults) == is_default


def test_resolved_settings_are_read_only(frame):
    settings = run_analysis(frame, validate_settings({})).settings
    with pytest.raises(TypeError):
        settings["log"] = True
    assert settings["log"] is False


@pytest.mark.parametrize(
    "options", [{"robust": True, "row_weights": "a"}, {"directions": {"a": "lower"}, "counts": True}]
)
def test_incompatible_options_are_rejected_before_reading(tmp_path, options):
    with pytest.raises(InputError, match=".*".join(options)):
        analyze(tmp_path / "absent.csv", **options)
