"""Multimaps that drop a key with its last value, and a heap of deadlines."""

import heapq
from collections.abc import Collection, Hashable, Iterator, Mapping
from types import MappingProxyType
from typing import Generic, TypeVar

from berth.model.times import NEVER

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


class ReadOnlyMultiMap(Generic[K, V]):
    """Values by key, in insertion order. Only its owner calls `_apply`."""

    def __init__(self) -> None:
        self._members: dict[K, dict[V, None]] = {}
        self.members: Mapping[K, Mapping[V, None]] = MappingProxyType(self._members)

    def __getitem__(self, key: K) -> Collection[V]:
        return self._members.get(key, ())

    def __contains__(self, key: K) -> bool:
        return key in self._members

    def newest_first(self, key: K) -> Iterator[V]:
        return reversed(self._members.get(key, {}))

    def _apply(self, key: K, value: V, sign: int) -> None:
        """Add the value if `sign` is positive, and otherwise discard it."""
        if sign > 0:
            self._members.setdefault(key, {})[value] = None
        elif (group := self._members.get(key)) is not None:
            group.pop(value, None)
            if not group:
                del self._members[key]


class MultiMap(ReadOnlyMultiMap[K, V]):
    def add(self, key: K, value: V) -> None:
        self._members.setdefault(key, {})[value] = None

    def discard(self, key: K, value: V) -> None:
        self._apply(key, value, -1)

    def apply(self, key: K, value: V, sign: int) -> None:
        self._apply(key, value, sign)


class Deadlines(Generic[K]):
    """A min-heap of deadlines, with at most one for each key."""

    def __init__(self) -> None:
        self._times: dict[K, float] = {}
        self._heap: list[tuple[float, int, K]] = []
        self._count = 0
        self.times: Mapping[K, float] = MappingProxyType(self._times)

    def set(self, key: K, time: float) -> None:
        if time == NEVER:
            self._times.pop(key, None)
        elif self._times.get(key) != time:
            self._times[key] = time
            self._count += 1
            heapq.heappush(self._heap, (time, self._count, key))
        if len(self._heap) > 2 * len(self._times) + 64:
            self._heap = [entry for entry in self._heap if self._times.get(entry[2]) == entry[0]]
            heapq.heapify(self._heap)

    def no_later(self, key: K, time: float) -> None:
        self.set(key, min(time, self._times.get(key, NEVER)))

    @property
    def next(self) -> float:
        while self._heap and self._times.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else NEVER

    def due(self, now: float) -> Iterator[K]:
        while self.next <= now:
            key = heapq.heappop(self._heap)[2]
            del self._times[key]
            yield key
