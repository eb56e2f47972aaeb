"""Priority queues of tasks, one for each queue, from which entries can be withdrawn."""

import heapq
from typing import NamedTuple


class SortKey(NamedTuple):
    """A broken gang's replacements first, then by priority, then by age."""

    new_work: bool
    negated_priority: int
    created: float
    arrival: int
    uid: str


class Heap:
    def __init__(self) -> None:
        self._heap: list[SortKey] = []
        self.members: dict[str, SortKey] = {}

    def add(self, key: SortKey) -> None:
        if self.members.get(key.uid) != key:
            self.members[key.uid] = key
            heapq.heappush(self._heap, key)
            if len(self._heap) > 2 * len(self.members) + 64:
                self._heap = sorted(self.members.values())

    def first(self) -> str:
        while self.members.get(self._heap[0].uid) != self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0].uid


class HeapsByQueue:
    """A queue has a heap only while it has a task in it."""

    def __init__(self) -> None:
        self.by_queue: dict[str, Heap] = {}
        self._queue_of: dict[str, str] = {}

    def __contains__(self, uid: str) -> bool:
        return uid in self._queue_of

    def add(self, queue: str, key: SortKey) -> None:
        if self._queue_of.get(key.uid, queue) != queue:
            self.discard(key.uid)
        self._queue_of[key.uid] = queue
        if queue not in self.by_queue:
            self.by_queue[queue] = Heap()
        self.by_queue[queue].add(key)

    def discard(self, uid: str) -> None:
        if (queue := self._queue_of.pop(uid, None)) is not None:
            del self.by_queue[queue].members[uid]
            if not self.by_queue[queue].members:
                del self.by_queue[queue]
