"""Load pickles written by release 0.1.0, which name internal classes that have since changed.

This module converts their state to the plain values that every later release pickles.
"""

import sys
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

type State = Mapping[str, Any]  # an unpickled object's attributes


class LegacyRecord:
    """Receives the attributes of an unpickled object whose class no longer exists."""


# Module -> name in 0.1.0 -> its replacement, or None for `LegacyRecord`.
LEGACY_NAMES: dict[str, dict[str, str | None]] = {
    "estimator": {"_Fit": None},
    "model": {"Route": None},
    "fitting": {"fit_root": "fitting:fit_scatter_factor", "_reason": "fitting:_explain_solver_choice"},
    "matrices.device": {"Place": None},
    "matrices.moments": {
        "Root": "matrices.moments:ScatterFactor",
        "OutOfRange": "matrices.moments:OutOfRangeError",
    },
    "matrices.protocol": {
        "Traits": "matrices.protocol:MatrixTraits",
        "_as_float32": "matrices.protocol:_cast_to_float32",
    },
    "solvers.request": {"Unresolved": "solvers.request:SolverFallbackError"},
    "messages": {"Text": "utils.messages:Message"},
    "analysis.saved": {"SavedAnalysis": "saved:SavedAnalysis", "Scoring": None},
    "analysis.recipe": {"Recipe": None},
    "stats.monitor": {"Monitor": None},
    "stats.composite": {"Scorer": None},
}
REMOVED_MODULES = (
    "messages",
    "analysis",
    "analysis.saved",
    "analysis.recipe",
    "stats.monitor",
    "stats.composite",
)


def register_legacy_names() -> None:
    """Make `LEGACY_NAMES` resolvable in the removed modules and in the modules imported so far.

    `eigenlens` calls this on import, and so does `eigenlens.estimator`, which imports the engine's modules.
    """
    for module_name in REMOVED_MODULES:
        sys.modules.setdefault(f"eigenlens.{module_name}", ModuleType(f"eigenlens.{module_name}"))
    for module_name in LEGACY_NAMES:
        if module := sys.modules.get(f"eigenlens.{module_name}"):
            vars(module)["__getattr__"] = partial(_resolve_legacy_name, module_name)


def _resolve_legacy_name(module_name: str, name: str) -> object:
    if name not in LEGACY_NAMES[module_name]:
        raise AttributeError(f"module 'eigenlens.{module_name}' has no attribute {name!r}")
    if (replacement := LEGACY_NAMES[module_name][name]) is None:
        return LegacyRecord
    module_name, name = replacement.split(":")
    return getattr(import_module(f"eigenlens.{module_name}"), name)


def migrate_state(state: State) -> State:
    """Return the pickled `state` of a `PCA` or a loaded model in the current layout.

    Unpickled objects are read through `vars`, which holds the keys that 0.1.0 stored.
    """
    state = dict(state)
    if fit := state.pop("_fit", None):
        state["_saved"] = _migrate_fit(vars(fit))
    if scoring := state.pop("scoring_", None):
        state["_scoring"] = _migrate_scoring(vars(scoring))
    return state


def _migrate_fit(fit: State) -> State:
    model, root, export = fit["_model"], fit["root"], fit["export"]
    return {
        # After `partial_fit`, an unsolved model was stored as a function. It is solved from the batches.
        "model": None if callable(model) else _migrate_model(vars(model)),
        "batches": root and dict(zip(("n_rows", "shift", "offset", "pieces", "height"), root, strict=True)),
        "device": vars(export) if isinstance(export, LegacyRecord) else None,
        "float32": model.args[-1] if callable(model) else vars(model)["float32"],
    }


def _migrate_model(model: State) -> tuple[State, State]:
    """Return (header, arrays). The fields of `Model` in 0.1.0 are the keys of both."""
    route = vars(model["route"])
    if callable(reason := route["_reason"]):
        for failure in reason.args[-1].values():
            failure.is_slow = vars(failure).get("slow")
        reason = reason()
    header = {**model, "scaled": model["scale"] is not None, "solver": route["solver"], "reason": reason}
    return header, model


def _migrate_scoring(scoring: State) -> State:
    """Return the `extras.analysis` of a model file in format 1."""
    preprocessing = vars(scoring["recipe"])
    steps = {
        "directions": [
            {"name": name, **vars(direction)} for name, direction in preprocessing["directions"].items()
        ],
        "counts": preprocessing["counts"] and vars(preprocessing["counts"]),
        "constants": list(preprocessing["constants"].items()),
    }
    return {
        "recipe": {key: value for key, value in preprocessing.items() if key != "variables"} | steps,
        "monitor": scoring["monitor"] and vars(scoring["monitor"]),
        "scorer": scoring["scorer"] and vars(scoring["scorer"]),
    }
