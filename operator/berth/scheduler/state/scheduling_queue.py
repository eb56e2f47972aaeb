"""The tasks that have no node yet: those ready for an attempt, in order, and those parked.

A parked task costs nothing until something that it listens for happens.
"""

import heapq
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from berth.ledger.index.node_info import Room
from berth.model.constraints import NodeRules
from berth.model.pods import Pod, Report
from berth.model.selectors import PodSelector
from berth.model.times import NEVER
from berth.util.containers import Alarms, Groups
from berth.util.label_index import FactIndex, PatternIndex

Order = tuple[bool, int, float, int, str]
Shape = tuple[tuple[str, int], ...]


class Sight(Enum):
    """Which room a parked task has its eye on."""

    NEW_NODES = auto()
    FREE = auto()
    EVICTABLE = auto()
    RESERVED = auto()
    QUEUE_LIMIT = auto()


class Watch(NamedTuple):
    """Tasks with the same watch differ only in size, so one look at a node serves them all."""

    sight: Sight
    queue: str
    priority: int
    preempts: bool
    borrows: bool
    nodes: NodeRules


class Wait(NamedTuple):
    report: Report | None
    topics: frozenset[Hashable] = frozenset()
    until: float = NEVER
    sight: Sight | None = None
    contends: bool = False
    """It lacks nothing but room, so it is in line for a hold against starvation."""
    volume_error: bool = False
    """Its claims, the search for volumes or a conflict between them is why it waits."""


class Parked(NamedTuple):
    pod: Pod
    wait: Wait
    watch: Watch | None
    order: Order


@dataclass(slots=True)
class Opening:
    """Freed room, and the heap of the tasks that are yet to be offered it."""

    rooms: set[Room]
    hopeful: list[Order]
    offered_to: str = ""


class Line:
    """A priority queue from which entries can be withdrawn."""

    def __init__(self) -> None:
        self._heap: list[Order] = []
        self.members: dict[str, Order] = {}

    def add(self, order: Order) -> None:
        if self.members.get(order[-1]) != order:
            self.members[order[-1]] = order
            heapq.heappush(self._heap, order)
            if len(self._heap) > 2 * len(self.members) + 64:
                self._heap = sorted(self.members.values())

    def first(self) -> str:
        while self.members.get(self._heap[0][-1]) != self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0][-1]


class Lines:
    """One line for each queue that has somebody in it."""

    def __init__(self) -> None:
        self.by_queue: dict[str, Line] = {}
        self.queue_of: dict[str, str] = {}

    def add(self, queue: str, order: Order) -> None:
        if self.queue_of.get(order[-1], queue) != queue:
            self.discard(order[-1])
        self.queue_of[order[-1]] = queue
        if queue not in self.by_queue:
            self.by_queue[queue] = Line()
        self.by_queue[queue].add(order)

    def discard(self, uid: str) -> None:
        if (queue := self.queue_of.pop(uid, None)) is not None:
            del self.by_queue[queue].members[uid]
            if not self.by_queue[queue].members:
                del self.by_queue[queue]


HELD = ""
"""The line of the tasks that have a hold, which goes before every queue."""


class Waitlist:
    def __init__(self) -> None:
        self.ready = Lines()
        self.contenders = Lines()
        self.parked: dict[str, Parked] = {}
        self.alarms: Alarms[str] = Alarms()
        self.listeners: Groups[Hashable, str] = Groups()
        self.selectors: PatternIndex[PodSelector] = PatternIndex()
        self.watches: dict[Watch, Groups[Shape, str]] = {}
        self.watchers = FactIndex()
        self.openings: dict[Watch, Opening] = {}

    def next(self, choose: Callable[[Iterable[str]], str]) -> str | None:
        lines = self.ready.by_queue
        if not lines:
            return None
        uid = lines[HELD if HELD in lines else choose(lines)].first()
        self.ready.discard(uid)
        return uid

    def park(self, parked: Parked, queue: str) -> None:
        uid, old = parked.pod.uid, self.parked.get(parked.pod.uid)
        self.ready.discard(uid)
        if not (old and old.pod is parked.pod and old[1:] == parked[1:]):
            if old:
                self._listen(old, -1)
            self.parked[uid] = parked
            self._listen(parked, 1)
        self.alarms.set(uid, parked.wait.until)
        if parked.wait.contends:
            self.contenders.add(queue, parked.order)
        else:
            self.contenders.discard(uid)

    def remove(self, uid: str) -> None:
        self.ready.discard(uid)
        if parked := self.parked.pop(uid, None):
            self._listen(parked, -1)
            self.contenders.discard(uid)
            self.alarms.set(uid, NEVER)

    def _listen(self, parked: Parked, sign: int) -> None:
        pod, wait, watch, _ = parked
        for topic in wait.topics:
            self.listeners.apply(topic, pod.uid, sign)
            if isinstance(topic, PodSelector) and (sign > 0 or topic not in self.listeners):
                self.selectors.apply(topic, topic.anchors(), sign)
        if watch:
            self.watchers.apply(pod, sign)
            shapes = self.watches.setdefault(watch, Groups())
            shapes.apply(tuple(pod.requests.items()), pod.uid, sign)
            if not shapes.members:
                del self.watches[watch]
