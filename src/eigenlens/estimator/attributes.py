"""The estimator's fitted attributes: computed from the model on first access, and editable by the user."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.estimator.likelihood import compute_noise_variance
from eigenlens.matrices.device import to_host
from eigenlens.model import Model, SolverChoice
from eigenlens.utils.messages import create_message

FITTED_ATTRIBUTES: dict[str, Callable[[Model], Any]] = {
    "components_": lambda model: model.axes,
    "mean_": lambda model: model.mean,
    "scale_": lambda model: model.scale,
    "explained_variance_": lambda model: model.eigenvalues,
    "explained_variance_ratio_": lambda model: model.variance_ratios[: model.n_components],
    "singular_values_": lambda model: model.singular_values,
    "noise_variance_": compute_noise_variance,
    "n_components_": lambda model: model.n_components,
    "n_samples_": lambda model: model.n_samples,
    "solver_": lambda model: str(model.solver_choice),
}
# The attributes that the methods compute with.
EDITABLE_ATTRIBUTES = ("components_", "mean_", "scale_", "explained_variance_", "noise_variance_")


class FittedAttribute:
    """A non-data descriptor: once read or set, the value is stored in the instance and shadows it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, pca: Any, owner: type | None = None) -> Any:
        if pca is None:
            return self
        fit_state = pca._fit_state
        value = FITTED_ATTRIBUTES[self.name](fit_state.model)
        if isinstance(value, np.ndarray):
            value = fit_state.export(value.copy())
        vars(pca)[self.name] = value
        if pca._fit is not fit_state:  # another thread has added a batch meanwhile
            vars(pca).pop(self.name, None)
        return value


def apply_attribute_edits(model: Model | None, attributes: Mapping[str, Any]) -> Model:
    """Return `model` with the user's changes to the estimator's `attributes`, such as a flipped axis.

    `model` is None for an estimator whose attributes were assigned without a fit.
    """
    changed = {}
    for name in EDITABLE_ATTRIBUTES:
        if attributes.get(name) is not None:
            value = to_host(attributes[name])
            if model is None or not _is_bitwise_equal(value, FITTED_ATTRIBUTES[name](model)):
                changed[name] = value.astype(np.float64)
    if model is not None and not changed:
        return model

    model = model or _create_placeholder_model(*changed["components_"].shape)
    axes = changed.get("components_", model.axes)
    (k, p), deviations = axes.shape, model.deviations
    if "explained_variance_" in changed:
        deviations = np.append(np.sqrt(changed["explained_variance_"][:k]), deviations[k:])
    if "noise_variance_" in changed:
        deviations = np.append(deviations[:k], np.full(p - k, np.sqrt(changed["noise_variance_"])))
    mean, scale = changed.get("mean_", model.mean) + np.zeros(p), changed.get("scale_", model.scale)
    return replace(model, axes=axes, mean=mean, scale=scale, deviations=deviations)


def is_unchanged(name: str, value: object, model: Model) -> bool:
    """Return whether `value` of the attribute `name` equals what `model` gives."""
    fitted_value = FITTED_ATTRIBUTES[name](model)
    if isinstance(fitted_value, np.ndarray):
        return value is not None and _is_bitwise_equal(to_host(value), fitted_value)
    return type(value) is type(fitted_value) and value == fitted_value


def _is_bitwise_equal(value: np.ndarray, fitted_value: np.ndarray) -> bool:
    if value.dtype == np.float32:  # the model has more digits than the exported attribute
        with np.errstate(over="ignore"):
            fitted_value = np.asarray(fitted_value, np.float32)
    return value.shape == np.shape(fitted_value) and value.tobytes() == np.asarray(fitted_value).tobytes()


def _create_placeholder_model(k: int, p: int) -> Model:
    solver_choice = SolverChoice("none", create_message("its attributes were assigned directly"))
    return Model(np.zeros(p), np.ones(p), None, np.eye(k, p), np.ones(k), 0, 1, solver_choice)
