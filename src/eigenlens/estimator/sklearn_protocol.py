"""scikit-learn's transformer protocol, without importing it: that takes seconds, and it may be absent."""

import inspect
import sys
import warnings
from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from eigenlens.matrices.convert import get_row_labels
from eigenlens.matrices.device import to_host
from eigenlens.matrices.types import ColumnNames
from eigenlens.utils.errors import InputError, require_valid_name
from eigenlens.utils.messages import create_message

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

OUTPUT_CONTAINERS = ("default", "pandas", "polars")


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before it was fitted."""


def _get_parameter_defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.kind != parameter.VAR_KEYWORD
    }


class SklearnTransformerMixin:
    """Messages keep scikit-learn's wording, because its checks and users' programs match on it."""

    n_features_in_: int
    feature_names_in_: np.ndarray
    _output_prefix = ""

    def _count_outputs(self) -> int:
        raise NotImplementedError

    @property
    def _feature_names(self) -> ColumnNames:
        names = vars(self).get("feature_names_in_")
        return None if names is None else tuple(names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(_get_parameter_defaults(type(self)))}

    def set_params(self, **params: object) -> Self:
        for name in params:
            require_valid_name(name, _get_parameter_defaults(type(self)), create_message("parameter"))
        vars(self).update(params)
        return self

    def get_metadata_routing(self) -> "MetadataRequest":
        from sklearn.utils.metadata_routing import MetadataRequest

        return MetadataRequest(owner=type(self).__name__)

    def __repr__(self) -> str:
        defaults = _get_parameter_defaults(type(self))
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float64", "float32"]),
            input_tags=InputTags(sparse=True),
        )

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name that `clone` copies
        return self

    def get_feature_names_out(self, input_features: Collection[str] | None = None) -> np.ndarray:
        """Return the names of the output columns: pca0, pca1, ..., as in scikit-learn."""
        n_outputs, prefix = self._count_outputs(), self._output_prefix or type(self).__name__.lower()
        if input_features is not None:
            if self._feature_names is not None and tuple(input_features) != self._feature_names:
                raise InputError(create_message("input_features is not equal to feature_names_in_."))
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    create_message(
                        "input_features should have length equal to number of features ({expected}), "
                        "got {actual}.",
                        expected=self.n_features_in_,
                        actual=len(input_features),
                    )
                )
        return np.array([f"{prefix}{index}" for index in range(n_outputs)], object)

    def _create_not_fitted_error(self) -> Exception:
        # A program that catches scikit-learn's class has imported it.
        error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
        return error(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")

    def _check_feature_names(self, names: ColumnNames) -> None:
        fitted_names, class_name = self._feature_names, type(self).__name__
        if names == fitted_names:
            return
        if fitted_names is None:
            warnings.warn(
                f"X has feature names, but {class_name} was fitted without feature names", stacklevel=4
            )
        elif names is None:
            warnings.warn(
                f"X does not have valid feature names, but {class_name} was fitted with feature names",
                stacklevel=4,
            )
        else:
            unseen = _format_name_list("Feature names unseen at fit time:", set(names) - set(fitted_names))
            missing = _format_name_list(
                "Feature names seen at fit time, yet now missing:", set(fitted_names) - set(names)
            )
            details = unseen + missing or "Feature names must be in the same order as they were in fit.\n"
            raise InputError(f"The feature names should match those that were passed during fit.\n{details}")

    def _check_feature_count(self, actual: int, expected: int) -> None:
        if actual != expected:
            raise InputError(
                create_message(
                    "X has {actual} features, but {name} is expecting {expected} features as input.",
                    actual=actual,
                    name=type(self).__name__,
                    expected=expected,
                )
            )

    def _wrap_output(self, scores: Any, X: Any) -> Any:
        """Convert `scores` to the container that `set_output` or scikit-learn's configuration selects."""
        container = vars(self).get("_sklearn_output_config", {}).get("transform")
        if container is None and (sklearn := sys.modules.get("sklearn")):
            container = sklearn.get_config()["transform_output"]
        if container is None or container == "default":
            return scores
        require_valid_name(container, OUTPUT_CONTAINERS, create_message("output container"))
        library, names = import_module(container), self.get_feature_names_out()
        if hasattr(scores, "to_dask_dataframe"):  # stays lazy, and is aligned with the input frame
            return scores.to_dask_dataframe(columns=names.tolist(), index=getattr(X, "index", None))
        if container == "polars":
            return library.DataFrame(to_host(scores), schema=names.tolist(), orient="row")
        return library.DataFrame(to_host(scores), index=get_row_labels(X), columns=names, copy=False)


def _format_name_list(title: str, names: set[str]) -> str:
    listed_names = sorted(names)[:5] + ["..."] * (len(names) > 5)
    return "".join([f"{title}\n", *(f"- {name}\n" for name in listed_names)]) if names else ""
