"""Small containers that leave nothing behind when their last entry goes."""

import heapq
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from berth.model.times import NEVER

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


class MultiMap(Generic[K, V]):
    """Values by key, in the order in which they came."""

    def __init__(self) -> None:
        self.members: dict[K, dict[V, None]] = {}

    def __getitem__(self, key: K) -> Iterable[V]:
        return self.members.get(key, ())

    def __contains__(self, key: K) -> bool:
        return key in self.members

    def add(self, key: K, value: V) -> None:
        self.members.setdefault(key, {})[value] = None

    def discard(self, key: K, value: V) -> None:
        if (group := self.members.get(key)) is not None:
            group.pop(value, None)
            if not group:
                del self.members[key]

    def apply(self, key: K, value: V, sign: int) -> None:
        if sign > 0:
            self.add(key, value)
        else:
            self.discard(key, value)


class Deadlines(Generic[K]):
    """At most one time for each key."""

    def __init__(self) -> None:
        self._times: dict[K, float] = {}
        self._heap: list[tuple[float, int, K]] = []
        self._count = 0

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
