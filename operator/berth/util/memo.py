"""A bounded cache that can recompute its values to verify them."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import numpy as np

from berth.util.containers import ReadOnlyMultiMap

T = TypeVar("T")


class Memo:
    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: dict[Hashable, tuple[Any, Callable[[], Any]]] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        try:
            value: T = self._entries[key][0]
        except KeyError:
            if len(self._entries) >= self._size:
                self._entries.clear()
            value = compute()
            self._entries[key] = value, compute
        return value

    def forget(self, key: Hashable) -> None:
        self._entries.pop(key, None)

    def clear(self) -> None:
        self._entries.clear()

    def check(self) -> Iterator[tuple[Hashable, bool]]:
        """Compute each value again, and yield its key and whether the two agree."""
        for key in list(self._entries):
            if entry := self._entries.get(key):
                yield key, agree(entry[0], entry[1]())


def agree(cached: Any, fresh: Any) -> bool:
    """Equality that also compares arrays. A value that may be stale defines `agrees_with`."""
    if hasattr(cached, "agrees_with"):
        return bool(cached.agrees_with(fresh))
    if isinstance(cached, np.ndarray) or isinstance(fresh, np.ndarray):
        return np.array_equal(cached, fresh)
    if isinstance(cached, tuple | list) and isinstance(fresh, tuple | list):
        return len(cached) == len(fresh) and all(map(agree, cached, fresh))
    if isinstance(cached, ReadOnlyMultiMap):
        return bool(cached.members == fresh.members)
    return bool(cached == fresh)
