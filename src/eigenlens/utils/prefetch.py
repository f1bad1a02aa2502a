"""Process one block while the next ones are read."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context


def map_with_prefetch[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], prefetch_count: int
) -> Iterator[Result]:
    """Yield `function(item)` in order, computed on threads.

    Unlike `Executor.map`, it consumes at most `prefetch_count` more `items` than it has yielded.
    """
    with ThreadPoolExecutor(max(1, prefetch_count)) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > prefetch_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
