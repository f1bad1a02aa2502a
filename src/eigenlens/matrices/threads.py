"""A thread per core with single-threaded BLAS, which is faster than BLAS threads on narrow blocks."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, partial

from eigenlens.matrices.blas_limit import limit_blas_threads
from eigenlens.utils.progress import raise_if_cancelled

_is_nested = ContextVar("nested", default=False)
_get_pool = cache(partial(ThreadPoolExecutor, thread_name_prefix="eigenlens"))
_fitting_thread_ids: set[int] = set()  # the threads that are in a large fit
if hasattr(os, "register_at_fork"):  # other threads do not survive a fork
    os.register_at_fork(after_in_child=_get_pool.cache_clear)
    os.register_at_fork(after_in_child=_fitting_thread_ids.clear)


def limit_factorisation_threads(size: int) -> AbstractContextManager[int | None]:
    """Limit BLAS while factorising a matrix of order `size`, if it is small.

    BLAS threads gain little there, and then busy-wait on cores that the pool needs.
    """
    return limit_blas_threads() if 80 < size < 800 else nullcontext()


@contextmanager
def share_cores() -> Iterator[None]:
    """Register a large fit. While several run concurrently, each uses one thread and BLAS adds none."""
    _fitting_thread_ids.add(threading.get_ident())
    try:
        with limit_blas_threads() if len(_fitting_thread_ids) > 1 else nullcontext():
            yield
    finally:
        _fitting_thread_ids.discard(threading.get_ident())


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of each item, in order, using as many threads as BLAS is allowed."""
    items = list(items)
    # After the main thread exits, executors reject new tasks.
    if len(items) < 2 or _is_nested.get() or not threading.main_thread().is_alive():
        return [function(item) for item in items]
    with limit_blas_threads() as n_threads:
        context = copy_context()  # carries NumPy's error state into the threads
        context.run(_is_nested.set, True)
        # With at most one item per thread, the caller processes the first instead of waiting.
        caller_items = (
            items
            if max(len(_fitting_thread_ids), 1) >= n_threads
            else items[:1]
            if len(items) <= n_threads
            else []
        )
        worker_function = partial(call_with_blas_limit, function)
        futures = [
            _get_pool(n_threads).submit(context.copy().run, worker_function, item)
            for item in items[len(caller_items) :]
        ]
        try:
            return [context.run(function, item) for item in caller_items] + [
                future.result() for future in futures
            ]
        finally:
            wait([future for future in futures if not future.cancel()])


def call_with_blas_limit[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    """Call `function(item)` in a worker. Under MKL and OpenMP, each thread has its own BLAS limit."""
    with limit_blas_threads():
        return function(item)


def get_thread_count() -> int:
    with limit_blas_threads() as n_threads:
        return n_threads


def split_range(length: int, step: int, max_parts: int) -> list[range]:
    """Split `range(0, length, step)` into equal ranges: one per thread, and at most `max_parts`."""
    if max_parts < 2:
        return [range(0, length, step)]
    part_length = -(-length // min(get_thread_count(), max_parts))
    return [range(start, min(start + part_length, length), step) for start in range(0, length, part_length)]


def iter_slices(index_range: range) -> Iterator[slice]:
    """Yield one slice per step of `index_range`, checking for cancellation before each."""
    for start in index_range:
        raise_if_cancelled()
        yield slice(start, min(start + index_range.step, index_range.stop))
