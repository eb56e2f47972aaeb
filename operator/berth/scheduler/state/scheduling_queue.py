"""The tasks that have no node yet: those ready for an attempt, in order, and those parked.

A parked task costs nothing until something that it listens for happens.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from berth.ledger.events import ClusterEvent, QueueChanged, WakeEvent
from berth.ledger.index.queue_usage import TaskShape
from berth.ledger.ledger import Ledger
from berth.model.holds import PipelineCause
from berth.model.pods import ExpectedMember, Pod
from berth.model.record import FailedStep
from berth.model.reservations import ReservationTask
from berth.model.selectors import PodSelector
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.fragmentation import WorkloadProfile
from berth.scheduler.state.gang_state import GangStates
from berth.scheduler.state.heaps import HeapsByQueue, SortKey
from berth.scheduler.state.wait_condition import WaitCondition
from berth.scheduler.state.waiters import WaiterClass, Waiters
from berth.util.containers import Deadlines, MultiMap
from berth.util.label_index import PodLabelIndex, SelectorIndex

HELD = ""
"""In place of a queue's name for the tasks that have a promise, which go before all others."""


class Backoff(NamedTuple):
    tries: int
    retry_at: float
    nodes: tuple[str, ...]
    """Where its latest attempts failed, oldest first."""
    message: str


@dataclass(slots=True)
class QueuedTaskInfo:
    arrival: int
    """Orders the tasks that were created in the same second."""
    failed_step: FailedStep | None = None
    failed_at: float = 0.0
    """When that step failed, or when this leader first saw the task."""
    backoff: Backoff | None = None
    verified_node: str = ""
    """Where a dry run has shown that it can bind, since its last failure."""
    checked_at: int = 0
    """`Ledger.outside_changes` when it was last seen to pass the hard rules."""


class Parked(NamedTuple):
    task: Task
    wait: WaitCondition
    waiter_class: WaiterClass | None
    sort_key: SortKey
    queue: str
    """The one that it asks for."""
    goes_first: bool


class SchedulingQueue:
    def __init__(self, ledger: Ledger, gangs: GangStates, profile: WorkloadProfile) -> None:
        self._ledger, self._gangs, self._profile = ledger, gangs, profile
        self.infos: dict[str, QueuedTaskInfo] = {}
        self.active = HeapsByQueue()
        self.unschedulable: dict[str, Parked] = {}
        self.deadlines: Deadlines[str] = Deadlines()
        self.starvation_candidates = HeapsByQueue()
        self._starves_at: Deadlines[str] = Deadlines()
        # The parked tasks by what wakes them.
        self.listeners: MultiMap[WakeEvent, str] = MultiMap()
        self.selectors: SelectorIndex[PodSelector] = SelectorIndex()
        self.waiters = Waiters()
        self.by_label = PodLabelIndex()
        self.changes = 0
        """Counts what may have changed whom a parked task could evict."""

    @property
    def next_deadline(self) -> float:
        return min(self.deadlines.next, self._starves_at.next)

    def info(self, task: Task) -> QueuedTaskInfo:
        if (info := self.infos.get(task.uid)) is None:
            failed_step = task.record.failed_step if isinstance(task, Pod) else None
            info = self.infos[task.uid] = QueuedTaskInfo(
                task.version, failed_step, self._ledger.now
            )
            if not isinstance(task, ExpectedMember):
                self._profile.learn(task.requests)
        return info

    def sort_key(self, task: Task) -> SortKey:
        new_work = not (task.gang and self._gangs.by_key and self._gangs.is_repairing(task))
        return SortKey(new_work, -task.priority, task.created, self.info(task).arrival, task.uid)

    def activate(self, uid: str) -> None:
        """Give a task another attempt, if it still waits."""
        ledger, task = self._ledger, self._ledger.task(uid)
        if task and ledger.is_pending_for_us(task):
            queue = HELD if self._goes_first(uid) else ledger.queue_of(task)
            self.active.add(queue, self.sort_key(task))

    def advance(self, now: float) -> None:
        for uid in self.deadlines.due(now):
            self.activate(uid)
        for uid in self._starves_at.due(now):
            self.starve_at(uid, now)

    def pop(self, choose_queue: Callable[[Collection[str]], str]) -> str | None:
        heaps = self.active.by_queue
        if not heaps:
            return None
        uid = heaps[HELD if HELD in heaps else choose_queue(heaps)].first()
        self.active.discard(uid)
        return uid

    def park(self, task: Task, wait: WaitCondition) -> None:
        ledger, uid, waiter_class = self._ledger, task.uid, None
        if wait.capacity:
            finite = task.timing.is_bounded or isinstance(task, ReservationTask)
            shape = TaskShape(ledger.node_rules(task), tuple(task.requests.items()))
            waiter_class = WaiterClass(wait.capacity, shape, finite or task.timing.accepts_eviction)
        queue = ledger.requested_queue(task)
        parked = Parked(task, wait, waiter_class, self.sort_key(task), queue, self._goes_first(uid))
        old = self.unschedulable.get(uid)
        self.active.discard(uid)
        if not (old and old.task is task and old[1:] == parked[1:]):
            if old:
                self._listen(old, -1)
            self.unschedulable[uid] = parked
            self._listen(parked, 1)
        self.deadlines.set(uid, wait.until)
        ledger.set_blocked(uid, not (wait.is_demand or uid in ledger.holds))
        self.changes += bool(old and old.wait.is_demand) != wait.is_demand
        self.starve_at(uid, wait.starves_at)

    def starve_at(self, uid: str, time: float) -> None:
        """Say from when a parked task is a candidate for a hold against starvation."""
        parked, is_due = self.unschedulable[uid], time <= self._ledger.now
        self._starves_at.set(uid, NEVER if is_due else time)
        if is_due:
            self.starvation_candidates.add(parked.queue, parked.sort_key)
        else:
            self.starvation_candidates.discard(uid)

    def remove(self, uid: str) -> None:
        """Take out a task that is being bound. Its back-off is kept, in case that fails."""
        self.active.discard(uid)
        if parked := self.unschedulable.pop(uid, None):
            self._listen(parked, -1)
            self.starvation_candidates.discard(uid)
            self._starves_at.set(uid, NEVER)
            self.deadlines.set(uid, NEVER)

    def forget(self, uid: str) -> None:
        self.remove(uid)
        self.infos.pop(uid, None)

    def _goes_first(self, uid: str) -> bool:
        """A starved job has the room that is held for it. For any other it waits its turn."""
        hold = self._ledger.holds.get(uid)
        return hold is not None and (hold.cause is not PipelineCause.AHEAD or hold.will_evict)

    def _listen(self, parked: Parked, sign: int) -> None:
        task, waiter_class = parked.task, parked.waiter_class
        for event in parked.wait.wake_events:
            self.listeners.apply(event, task.uid, sign)
            if isinstance(event, PodSelector) and (sign > 0 or event not in self.listeners):
                self.selectors.apply(event, event.flattened(), sign)
        if ClusterEvent.QUEUES in parked.wait.wake_events:
            self.listeners.apply(QueueChanged(parked.queue), task.uid, sign)
        if waiter_class:
            self.by_label.apply(task, sign)
            apply = self.waiters.add if sign > 0 else self.waiters.remove
            queue = HELD if parked.goes_first else parked.queue
            # What is left until a deadline keeps shrinking.
            least = task.timing.end(0) if task.timing.deadline == NEVER else 0
            apply(waiter_class, queue, parked.sort_key, least)
