"""A thread-safe least-recently-used cache."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

Item = TypeVar("Item")


class LRUCache[Item]:
    """At most `max_count` items of total size `max_size`. The two most recent items are never evicted."""

    def __init__(
        self, max_count: int, max_size: int = 0, on_evict: Callable[[Item], object] | None = None
    ) -> None:
        self._max_count, self._max_size, self._on_evict = max_count, max_size, on_evict
        self._items: dict[Hashable, tuple[Item, int]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Item | None:
        with self._lock:
            if key not in self._items:
                return None
            entry = self._items[key] = self._items.pop(key)
            return entry[0]

    def put(self, key: Hashable, item: Item, size: int = 0) -> Item:
        with self._lock:
            items = self._items
            items[key] = item, size
            while len(items) > 2 and (
                len(items) > self._max_count
                or sum(item_size for _, item_size in items.values()) > self._max_size
            ):
                evicted, _ = items.pop(next(iter(items)))
                if self._on_evict:
                    self._on_evict(evicted)
        return item

    def get_or_create(self, key: Hashable, create_item: Callable[[], Item], size: int = 0) -> Item:

        item = self.get(key)
        return self.put(key, create_item(), size) if item is None else item
