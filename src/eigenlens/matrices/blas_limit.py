"""Limit BLAS to one thread while the engine's threads run, in whatever order they enter and exit."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController, register

type ThreadCounts = list[tuple[LibController, int]]


class _RenamedOpenBLAS(OpenBLASController):
    """The BLAS of NumPy 2.6 for Windows, whose file name threadpoolctl 3.8 does not recognise."""

    filename_prefixes = ("scipy_openblas",)


register(_RenamedOpenBLAS)


@cache
def _find_blas_libraries(with_scipy: bool) -> tuple[list[LibController], list[LibController]]:
    """Return the BLAS libraries with a process-wide thread limit, and those with a per-thread limit.

    The search is slow, so it is cached. `with_scipy` is only a cache key: SciPy loads a BLAS of its own.
    """
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    per_thread = [
        library
        for library in libraries
        if library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"
    ]
    return [library for library in libraries if library not in per_thread], per_thread


def _limit_to_one_thread(libraries: list[LibController]) -> ThreadCounts:
    """Set each library to one thread, and return the previous thread counts."""
    previous_counts = [(library, library.num_threads) for library in libraries]
    _set_thread_counts([(library, 1) for library, count in previous_counts if count != 1])
    return previous_counts


def _set_thread_counts(counts: ThreadCounts) -> None:
    for library, count in counts:
        # threadpoolctl lets only the thread that last set OpenBLAS's limit set it again.
        release = getattr(library, "clear_controlling_thread", lambda force: None)
        release(force=True)
        library.set_num_threads(count)
        release(force=True)


def _read_environment_thread_limit() -> int:
    """Return the thread limit for a BLAS that threadpoolctl cannot detect, such as Apple's Accelerate."""
    settings = (
        os.environ.get(name, "").split(",")[0] for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")
    )
    return min(
        [os.cpu_count() or 1, *(int(setting) for setting in settings if setting.isdigit() and int(setting))]
    )


class _BlasThreadLimiter:
    def __init__(self) -> None:
        self._lock, self._thread_state = threading.Lock(), threading.local()
        self._active_thread_ids: set[int] = set()
        self._saved_counts: ThreadCounts = []

    @contextmanager
    def limit_threads(self) -> Iterator[int]:
        """Limit BLAS to one thread, and yield the number of threads that the user allows."""
        if max_threads := getattr(self._thread_state, "max_threads", 0):
            yield max_threads
            return
        process_wide, per_thread = _find_blas_libraries("scipy.linalg" in sys.modules)
        per_thread_counts: ThreadCounts = []
        try:
            with self._lock:
                self._active_thread_ids.add(threading.get_ident())
                self._saved_counts += _limit_to_one_thread(
                    [library for library in process_wide if not self._is_limited(library)]
                )
                per_thread_counts = _limit_to_one_thread(per_thread)
                counts = [count for _, count in self._saved_counts + per_thread_counts]
            self._thread_state.max_threads = max_threads = (
                min(counts) if counts else _read_environment_thread_limit()
            )
            yield max_threads
        finally:
            self._thread_state.max_threads = 0
            _set_thread_counts(per_thread_counts)
            with self._lock:
                self._active_thread_ids.discard(threading.get_ident())
                self._restore_if_idle()

    def _is_limited(self, library: LibController) -> bool:
        return any(library.filepath == saved.filepath for saved, _ in self._saved_counts)

    def _restore_if_idle(self) -> None:
        if not self._active_thread_ids:
            _set_thread_counts(self._saved_counts)
            self._saved_counts = []

    def reset_after_fork(self) -> None:
        """Discard the limits of other threads, which do not exist in a child process."""
        self._active_thread_ids &= {threading.get_ident()}
        self._restore_if_idle()
        self._lock.release()


_limiter = _BlasThreadLimiter()
limit_blas_threads = _limiter.limit_threads
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_limiter._lock.acquire,
        after_in_parent=_limiter._lock.release,
        after_in_child=_limiter.reset_after_fork,
    )
