"""Thread-local overrides of Matplotlib's settings.

Some settings, such as the PDF font type, exist only in the global `rcParams`. `rc_context` would change
them for every thread and, on exit, revert any changes that the user made in the meantime.
"""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from matplotlib import RcParams, rcParams, rcParamsDefault

from eigenlens.utils.progress import raise_if_cancelled

_OVERRIDES: ContextVar[Mapping[str, object]] = ContextVar("overrides", default={})  # noqa: B039
# Also serializes drawing, since Matplotlib is not thread-safe.
_LOCK = threading.RLock()


class _OverriddenRcParams(RcParams):
    def __getitem__(self, key: Any) -> Any:
        overrides = _OVERRIDES.get()
        return overrides[key] if key in overrides else RcParams.__getitem__(self, key)


@contextmanager
def override_rc_params(settings: Mapping[str, object]) -> Iterator[None]:
    """Make `rcParams` return `settings` in the current thread, without modifying its stored values."""
    with _LOCK:
        raise_if_cancelled()  # The request may have been cancelled while it waited for the lock.
        original_class, token = type(rcParams), _OVERRIDES.set({**_OVERRIDES.get(), **settings})
        try:
            rcParams.__class__ = _OverriddenRcParams
            yield
        finally:
            rcParams.__class__ = original_class
            _OVERRIDES.reset(token)


def get_default_style() -> dict[str, object]:
    return {key: rcParamsDefault[key] for key in rcParamsDefault if not key.startswith("backend")}
