"""An LRU cache bounded by bytes. The ranks of a job share a decoded model through it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

_MAX_BYTES = 32 << 20


class LruCache:
    """Keeps the values used last, up to a size. Threads may share it, and must not change them."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T], size: Callable[[T], int | None]) -> T:
        """Return the value of a key. A new one is kept unless its `size` in bytes is None."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                known: T = self._entries[key][0]
                return known
        value = make()
        if (weight := size(value)) is not None and weight <= _MAX_BYTES:
            with self._lock:
                self._entries[key] = value, weight
                while sum(weight for _, weight in self._entries.values()) > _MAX_BYTES:
                    self._entries.popitem(last=False)
        return value
