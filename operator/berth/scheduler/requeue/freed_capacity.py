"""Offering freed capacity and quota to the parked tasks that fit in it, one at a time, in order.

One pod's room usually goes to one task, however many could fit in it. So the next is woken only
once the last has had its turn, and only if enough is left. The work follows the number of classes
of waiters, and not that of waiters or of queues.
"""

import heapq
from collections.abc import Collection, Hashable, Iterator

from berth.ledger.index.node_info import NodeInfo
from berth.model.reservations import ReservationTask
from berth.model.resources import Resources, excess, fits, largest
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import eligibility
from berth.placement.base import View
from berth.scheduler.preemption.policy import passed_limit
from berth.scheduler.quota import limits
from berth.scheduler.requeue import places
from berth.scheduler.state.context import Context
from berth.scheduler.state.heaps import SortKey
from berth.scheduler.state.scheduling_queue import HELD
from berth.scheduler.state.wait_condition import CapacityInterest, Places
from berth.scheduler.state.waiters import WaiterClass

_ON_FREED = (CapacityInterest.IDLE, CapacityInterest.EVICTABLE, CapacityInterest.RESERVED)
_BY_WHOLE_NODE = (CapacityInterest.RESERVED, CapacityInterest.NEW_NODES)
_NOT_FOR_ROOM = (CapacityInterest.NEW_NODES, CapacityInterest.QUEUE_LIMIT)
_FEW = 64


class FreedCapacity:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._offer: _Offer | None = None
        self._candidates: Iterator[str] = iter(())
        self._offered_to = ""

    @property
    def is_on_offer(self) -> bool:
        return self._offer is not None

    def record(self, changed: set[str], freed: set[str], relieved: set[str]) -> None:
        """`changed` and `freed` are nodes. `relieved` are queues with more left under limits."""
        if old := self._offer:
            changed, freed = changed | old.changed, freed | old.freed
            relieved = relieved | old.relieved
        self._offer = _Offer(self._context, changed, freed, relieved)
        self._candidates = self._offer.candidates()

    def activate_next(self) -> None:
        """Wake the next waiter, if the last has had its turn."""
        if self._offer and self._offered_to not in self._context.queue.active:
            self._offered_to = next(self._candidates, "")
            if self._offered_to:
                self._context.queue.activate(self._offered_to)
            else:
                self._offer = None


class _Offer:
    """Room only shrinks while it lasts, so a class that does not fit is dropped for good."""

    def __init__(
        self, context: Context, changed: set[str], freed: set[str], relieved: set[str]
    ) -> None:
        self._context, self._ledger, self._waiters = context, context.ledger, context.queue.waiters
        self.changed, self.freed, self.relieved = changed, freed, relieved
        self._live: set[int] = set()
        self._heaps: dict[str, list[tuple[SortKey, int]]] = {}
        """For each queue, the next task of each class."""
        self._too_long: dict[int, float] = {}
        """For a class that borrows, the shortest run time that has failed."""
        self._gangs_tried: set[Hashable] = set()
        self._known: dict[Hashable, object] = {}
        """What has been counted since the last attempt."""

    def candidates(self) -> Iterator[str]:
        """Each is to have its attempt before the next is asked for."""
        self._live = set(self._large_enough())
        self._prune()
        while self._live and (found := self._next()):
            task, number = found
            waiter_class = self._waiters.classes[number]
            yield task.uid
            self._known.clear()
            parked = self._context.queue.unschedulable.get(task.uid)
            if parked and parked.waiter_class == waiter_class:
                self._failed(task, number, waiter_class)
            else:
                self._prune()

    def _prune(self) -> None:
        """Among many classes, each is tested only when its turn comes."""
        if len(self._live) > _FEW and len(self.freed) <= _FEW:
            self._live.intersection_update(self._large_enough())
        if len(self._live) <= _FEW:
            self._live = set(filter(self._fits, self._live))

    def _large_enough(self) -> Iterator[int]:
        by_interest, classes = self._waiters.by_interest, self._waiters.classes
        nodes = list(filter(None, map(self._ledger.nodes.live, self.freed)))
        most = largest(excess(each.allocatable, each.from_future) for each in nodes).get
        for name in self.relieved:
            yield from self._waiters.by_limit[name]
        for interest in (*_ON_FREED, *([CapacityInterest.NEW_NODES] if self.changed else ())):
            for number in by_interest[interest]:
                requests = classes[number].shape.requests
                if interest in _BY_WHOLE_NODE or all(n <= most(key, 0) for key, n in requests):
                    yield number

    def _next(self) -> tuple[Task, int] | None:
        """Those that have a promise go first."""
        if found := self._next_in(HELD):
            return found
        for queue in self._context.turns.in_order(self._queues()):
            if not self._live:
                break
            if queue != HELD and (found := self._next_in(queue)):
                return found
        return None

    def _queues(self) -> Collection[str]:
        found: set[str] = set()
        for number in self._live:
            if len(self._live) + len(queues := self._waiters.queues_of(number)) > _FEW:
                return self._waiters.by_queue.members
            found.update(queues)
        return sorted(found - {HELD})

    def _next_in(self, queue: str) -> tuple[Task, int] | None:
        waiters, parked = self._waiters, self._context.queue.unschedulable
        if (heap := self._heaps.get(queue)) is None:
            numbers = filter(self._live.__contains__, waiters.by_queue[queue])
            firsts = ((waiters.after(number, queue, None), number) for number in numbers)
            heap = self._heaps[queue] = sorted((key, number) for key, number in firsts if key)
        while heap:
            key, number = heapq.heappop(heap)
            if number not in self._live or not self._fits(number):
                self._live.discard(number)
                continue
            if following := waiters.after(number, queue, key):
                heapq.heappush(heap, (following, number))
            waiter = parked.get(key.uid)
            if waiter and waiter.waiter_class and self._is_worth_trying(waiter.task, number):
                return waiter.task, number
        return None

    def _fits(self, number: int) -> bool:
        if (waiter_class := self._waiters.classes.get(number)) is None:
            return False
        if (known := self._known.get(number)) is None:
            known = self._known[number] = self._has_room(waiter_class)
        return bool(known)

    def _has_room(self, waiter_class: WaiterClass) -> bool:
        """Only the limits that are known to stop it count. For any other it must be tried."""
        ledger, (wait, shape, borrows) = self._ledger, waiter_class
        queue, requests = wait.limited_by[-1] if wait.limited_by else "", dict(shape.requests)
        if self.relieved.isdisjoint(wait.limited_by):
            sets = (each.node_set for each in self._nodes_for(waiter_class, None))
            if all(limits.passed_on(ledger, queue, requests, View.FUTURE, each) for each in sets):
                return False
        elif wait.job and passed_limit(ledger, queue, wait.job):
            return False
        elif wait.interest is not CapacityInterest.EVICTABLE:
            return True
        else:
            within = limits.nodes_within(ledger, queue, requests, View.FUTURE)
            counts = places.count(ledger, shape, borrows=borrows)
            if not (counts if within is None else counts[within]).any():
                return False
        return wait.places is None or self._has_places(wait.places, borrows)

    def _has_places(self, wanted: Places, borrows: bool) -> bool:
        if (found := self._known.get((wanted.shape, borrows))) is None:
            counts = places.count(self._ledger, wanted.shape, borrows=borrows)
            found = self._known[wanted.shape, borrows] = float(counts.sum())
        assert isinstance(found, float)
        return found >= wanted.members

    def _nodes_for(self, waiter_class: WaiterClass, end: float | None) -> Iterator[NodeInfo]:
        """Where a task of the class fits if it ends by then. None is as soon as any could."""
        ledger, (wait, shape, _) = self._ledger, waiter_class
        eligible, requests = eligibility.eligible(ledger, shape.rules), dict(shape.requests)
        names = self.changed if wait.interest is CapacityInterest.NEW_NODES else self.freed
        for node_info in filter(None, map(ledger.nodes.live, names)):
            if eligible[node_info.row] and fits(requests, _room(waiter_class, node_info, end)):
                yield node_info

    def _is_worth_trying(self, task: Task, number: int) -> bool:
        ledger, waiter_class = self._ledger, self._waiters.classes[number]
        runtime, key = self._runtime(task), task.gang_key
        if number in self._too_long and runtime >= self._too_long[number]:
            return False
        timeless = isinstance(task, ReservationTask) or task.timing.accepts_eviction
        anywhere = not self.relieved.isdisjoint(waiter_class.wait.limited_by)
        must_end = ledger.nodes.held_ahead and waiter_class.borrows and not (timeless or anywhere)
        if must_end and not any(self._nodes_for(waiter_class, ledger.now + runtime)):
            self._rule_out(number, runtime)
            return False
        could_fit = places.gang_count(self._context, task)
        if could_fit is None or waiter_class.wait.interest in _NOT_FOR_ROOM:
            return True
        if key in self._gangs_tried:
            return False
        self._gangs_tried.add(key)
        if not (passes := could_fit(None)):
            self._failed(task, number, waiter_class)
        return passes

    def _failed(self, task: Task, number: int, waiter_class: WaiterClass) -> None:
        """Pass over those that are like it, unless they could borrow where it could not."""
        if waiter_class.wait.alike is None:
            return
        lends = waiter_class.borrows and self._ledger.has_later_starts
        self._rule_out(number, self._runtime(task) if lends else 0)

    def _runtime(self, task: Task) -> float:
        return task.timing.end(self._ledger.now) - self._ledger.now

    def _rule_out(self, number: int, runtime: float) -> None:
        """Pass over those of the class that run at least this long."""
        self._too_long[number] = runtime
        if runtime <= self._waiters.shortest_runtime(number):
            self._live.discard(number)


def _room(waiter_class: WaiterClass, node_info: NodeInfo, end: float | None) -> Resources:
    interest = waiter_class.wait.interest
    if interest in _BY_WHOLE_NODE:
        return node_info.allocatable
    if end is None and waiter_class.borrows:
        room = excess(node_info.allocatable, node_info.from_future)
    else:
        room = node_info.future(NEVER if end is None else end)
    if interest is CapacityInterest.IDLE:
        idle = node_info.idle()
        return {name: min(amount, idle[name]) for name, amount in room.items()}
    return room
