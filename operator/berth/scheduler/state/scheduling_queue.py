"""The tasks that have no node yet: those ready for an attempt, in order, and those parked.

A parked task costs nothing until something that it listens for happens.
"""

import heapq
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from berth.ledger.index.node_info import NodeInfo
from berth.model.constraints import NodeRules
from berth.model.pods import Pod, ScheduledCondition
from berth.model.selectors import PodSelector
from berth.model.times import NEVER
from berth.util.containers import Deadlines, MultiMap
from berth.util.label_index import PodLabelIndex, SelectorIndex

SortKey = tuple[bool, int, float, int, str]
Shape = tuple[tuple[str, int], ...]


class CapacityInterest(Enum):
    """Which room a parked task has its eye on."""

    NEW_NODES = auto()
    FREE = auto()
    EVICTABLE = auto()
    RESERVED = auto()
    QUEUE_LIMIT = auto()


class WaiterClass(NamedTuple):
    """Tasks with the same watch differ only in size, so one look at a node serves them all."""

    interest: CapacityInterest
    queue: str
    priority: int
    can_preempt: bool
    borrows: bool
    nodes: NodeRules


class WaitCondition(NamedTuple):
    condition: ScheduledCondition | None
    wake_events: frozenset[Hashable] = frozenset()
    until: float = NEVER
    interest: CapacityInterest | None = None
    may_starve: bool = False
    """It lacks nothing but room, so it is in line for a hold against starvation."""
    volume_error: bool = False
    """Its claims, the search for volumes or a conflict between them is why it waits."""


class Parked(NamedTuple):
    pod: Pod
    wait: WaitCondition
    waiter_class: WaiterClass | None
    sort_key: SortKey


@dataclass(slots=True)
class FreedCapacity:
    """Freed room, and the heap of the tasks that are yet to be offered it."""

    node_infos: set[NodeInfo]
    candidates: list[SortKey]
    offered_to: str = ""


class Heap:
    """A priority queue from which entries can be withdrawn."""

    def __init__(self) -> None:
        self._heap: list[SortKey] = []
        self.members: dict[str, SortKey] = {}

    def add(self, order: SortKey) -> None:
        if self.members.get(order[-1]) != order:
            self.members[order[-1]] = order
            heapq.heappush(self._heap, order)
            if len(self._heap) > 2 * len(self.members) + 64:
                self._heap = sorted(self.members.values())

    def first(self) -> str:
        while self.members.get(self._heap[0][-1]) != self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0][-1]


class HeapsByQueue:
    """One line for each queue that has somebody in it."""

    def __init__(self) -> None:
        self.by_queue: dict[str, Heap] = {}
        self.queue_of: dict[str, str] = {}

    def add(self, queue: str, order: SortKey) -> None:
        if self.queue_of.get(order[-1], queue) != queue:
            self.discard(order[-1])
        self.queue_of[order[-1]] = queue
        if queue not in self.by_queue:
            self.by_queue[queue] = Heap()
        self.by_queue[queue].add(order)

    def discard(self, uid: str) -> None:
        if (queue := self.queue_of.pop(uid, None)) is not None:
            del self.by_queue[queue].members[uid]
            if not self.by_queue[queue].members:
                del self.by_queue[queue]


HELD = ""
"""The line of the tasks that have a hold, which goes before every queue."""


class SchedulingQueue:
    def __init__(self) -> None:
        self.active = HeapsByQueue()
        self.starvation_candidates = HeapsByQueue()
        self.unschedulable: dict[str, Parked] = {}
        self.deadlines: Deadlines[str] = Deadlines()
        self.listeners: MultiMap[Hashable, str] = MultiMap()
        self.selectors: SelectorIndex[PodSelector] = SelectorIndex()
        self.by_class: dict[WaiterClass, MultiMap[Shape, str]] = {}
        self.by_label = PodLabelIndex()
        self.freed: dict[WaiterClass, FreedCapacity] = {}

    def pop(self, choose: Callable[[Iterable[str]], str]) -> str | None:
        lines = self.active.by_queue
        if not lines:
            return None
        uid = lines[HELD if HELD in lines else choose(lines)].first()
        self.active.discard(uid)
        return uid

    def park(self, parked: Parked, queue: str) -> None:
        uid, old = parked.pod.uid, self.unschedulable.get(parked.pod.uid)
        self.active.discard(uid)
        if not (old and old.pod is parked.pod and old[1:] == parked[1:]):
            if old:
                self._listen(old, -1)
            self.unschedulable[uid] = parked
            self._listen(parked, 1)
        self.deadlines.set(uid, parked.wait.until)
        if parked.wait.may_starve:
            self.starvation_candidates.add(queue, parked.sort_key)
        else:
            self.starvation_candidates.discard(uid)

    def remove(self, uid: str) -> None:
        self.active.discard(uid)
        if parked := self.unschedulable.pop(uid, None):
            self._listen(parked, -1)
            self.starvation_candidates.discard(uid)
            self.deadlines.set(uid, NEVER)

    def _listen(self, parked: Parked, sign: int) -> None:
        pod, wait, waiter_class, _ = parked
        for event in wait.wake_events:
            self.listeners.apply(event, pod.uid, sign)
            if isinstance(event, PodSelector) and (sign > 0 or event not in self.listeners):
                self.selectors.apply(event, event.index_keys(), sign)
        if waiter_class:
            self.by_label.apply(pod, sign)
            shapes = self.by_class.setdefault(waiter_class, MultiMap())
            shapes.apply(tuple(pod.requests.items()), pod.uid, sign)
            if not shapes.members:
                del self.by_class[waiter_class]
