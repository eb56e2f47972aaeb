"""What the steps of a cycle share: the ledger, the waitlist, and a little memory.

Nothing that is remembered here holds room, and all of it may be lost in a restart.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from berth.ledger.ledger import Ledger
from berth.model.objects import CustomObject, Object
from berth.model.pods import DEFAULT_QUEUE, GangKey, Pod, Reason, ScheduledCondition
from berth.model.reservations import Condition, ReservationStatus
from berth.model.settings import Settings
from berth.model.text import printable
from berth.model.times import NEVER
from berth.placement.fragmentation import WorkloadProfile
from berth.scheduler.decisions import (
    Decision,
    Delete,
    Event,
    Status,
    UpdatePodCondition,
    WriteStatus,
)
from berth.scheduler.state.fair_share import FairShares
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.scheduler.state.scheduling_queue import (
    HELD,
    Parked,
    SchedulingQueue,
    SortKey,
    WaitCondition,
    WaiterClass,
)
from berth.util.containers import Deadlines

LONGEST_MESSAGE = 1000
GANG_STARTED = " Its gang has started."
"""A stored format: it tells a new leader that a gang below its minimum is not a failed start."""


class Backoff(NamedTuple):
    tries: int
    retry_at: float
    nodes: tuple[str, ...]
    message: str


@dataclass(slots=True)
class QueuedPodInfo:
    arrival: int
    condition: ScheduledCondition | None
    backoff: Backoff | None = None
    volumes_written: bool = False
    forecast_at: float = -NEVER
    shortfall: float = NEVER
    progress_at: float = 0.0
    no_hold_until: float = -NEVER


@dataclass(slots=True)
class GangState:
    started: bool = False
    """It has been seen at its minimum, so it is never rolled back."""
    starting_since: float | None = None
    repairing: bool = False


@dataclass
class Context:
    ledger: Ledger
    scheduling_queue: SchedulingQueue = field(default_factory=SchedulingQueue)
    profile: WorkloadProfile = field(default_factory=WorkloadProfile)
    decisions: list[Decision] = field(default_factory=list)
    tasks: dict[str, QueuedPodInfo] = field(default_factory=dict)
    gangs: dict[GangKey, GangState] = field(default_factory=dict)
    attempted: dict[GangKey, float] = field(default_factory=dict)
    """When each large gang last had an attempt."""
    warnings: dict[str, str] = field(default_factory=dict)
    written: dict[str, dict[Hashable, object]] = field(default_factory=dict)
    """By object and subject, the last write that was asked for."""
    claimed: set[str] = field(default_factory=set)
    """Operating pods that name a claimant."""
    hold_denied: set[str] = field(default_factory=set)
    """Starved tasks for which no room could be held, until the cluster changes."""
    disruptions: dict[str, list[tuple[float, int]]] = field(default_factory=dict)
    """For each budget, Berth's recent evictions: when, and at which version of the budget."""
    eviction_backoff: dict[str, float] = field(default_factory=dict)
    """Pods that could not be evicted, and until when they are left alone."""
    reservation_alarms: Deadlines[str] = field(default_factory=Deadlines)
    gang_alarms: Deadlines[GangKey] = field(default_factory=Deadlines)
    step_alarms: Deadlines[str] = field(default_factory=Deadlines)

    def __post_init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.shares = FairShares(self.ledger)
        self.gang_infos: dict[GangKey, GangInfo] = {}

    @property
    def now(self) -> float:
        return self.ledger.now

    @property
    def settings(self) -> Settings:
        return self.ledger.settings

    def gang_info(self, key: GangKey) -> GangInfo:
        """Kept for the cycle if the gang is at its minimum, so its elastic members come cheap."""
        found = self.gang_infos.get(key) or get_gang_info(self.ledger, key)
        if key not in self.gang_infos and found.at_minimum:
            self.gang_infos[key] = found
        return found

    def queue_name(self, pod: Pod) -> str:
        name = self.ledger.queue_of(pod)
        return name if name in self.ledger.queues.by_name else DEFAULT_QUEUE

    def info(self, pod: Pod) -> QueuedPodInfo:
        if (info := self.tasks.get(pod.uid)) is None:
            info = self.tasks[pod.uid] = QueuedPodInfo(pod.version, pod.condition)
            self.profile.learn(pod.requests)
        return info

    def is_repairing(self, pod: Pod) -> bool:
        """Whether it would bring a gang that has running members back to its minimum."""
        gang = self.gangs.get(key) if (key := pod.gang_key) else None
        return gang is not None and gang.repairing

    def sort_key(self, pod: Pod) -> SortKey:
        """A broken gang's replacements, then by priority, then by age."""
        new_work = not self.is_repairing(pod)
        return new_work, -pod.priority, pod.created, self.info(pod).arrival, pod.uid

    def activate(self, uid: str) -> None:
        pod = self.ledger.task(uid)
        if pod and self.ledger.is_pending_for_us(pod):
            line = HELD if uid in self.ledger.holds else self.queue_name(pod)
            self.scheduling_queue.active.add(line, self.sort_key(pod))

    def park(self, pods: Iterable[Pod], wait: WaitCondition) -> None:
        for pod in pods:
            queue, waiter_class = self.queue_name(pod), None
            if wait.interest:
                borrows = pod.timing.runtime != NEVER or pod.timing.accepts_eviction or pod.template
                rules = pod.constraints.nodes
                waiter_class = WaiterClass(
                    wait.interest, queue, pod.priority, pod.can_preempt, borrows, rules
                )
            self.scheduling_queue.park(Parked(pod, wait, waiter_class, self.sort_key(pod)), queue)
            if wait.condition and self.set_condition(pod, wait.condition) and wait.volume_error:
                self.decisions.append(Event(pod, "AssumePodError", wait.condition.message))

    def set_condition(self, pod: Pod, condition: ScheduledCondition) -> bool:
        """Say why a task waits. False if that is what it says already."""
        info = self.info(pod)
        gang = self.gangs.get(key) if (key := pod.gang_key) else None
        suffix = GANG_STARTED if gang and gang.started else ""
        message, limit = (
            printable(condition.message[: LONGEST_MESSAGE + 1]),
            LONGEST_MESSAGE - len(suffix),
        )
        if len(message) > limit:
            message = message[: limit - 3] + "..."
        condition = condition._replace(message=message + suffix)
        if info.condition == condition:
            return False
        info.condition = condition
        if not pod.template:
            self.decisions.append(UpdatePodCondition(pod, condition))
            return True
        reservation = self.ledger.reservations.effective[pod.uid]
        status = self.with_condition(reservation.status, "Scheduled", False, *condition[:2])
        self.ledger.assume_status(pod.uid, replace(status, nominated=condition.node))
        if condition.reason != Reason.PIPELINED:
            self.decisions.append(Event(reservation, "FailedScheduling", condition.message))
        return True

    def with_condition(
        self, status: ReservationStatus, type_: str, holds: bool, reason: str, message: str = ""
    ) -> ReservationStatus:
        old = status.condition(type_)
        since = old.since if old and (old.status, old.reason) == (holds, reason) else int(self.now)
        new = Condition(type_, holds, str(reason), message, since)
        conditions = tuple(new if each is old else each for each in status.conditions)
        return replace(status, conditions=conditions if old else (*conditions, new))

    def emit_once(self, about: Object, subject: Hashable, decision: Decision | None) -> None:
        """Ask for a write, unless the same was last asked of this version. None asks for none."""
        written, entry = self.written.setdefault(about.uid, {}), (about.version, decision)
        if decision is None:
            written.pop(subject, None)
        elif written.get(subject) != entry:
            written[subject] = entry
            self.decisions.append(decision)

    def delete(self, target: Object) -> None:
        self.emit_once(target, Delete, Delete(target))

    def write_status(self, target: CustomObject, status: Status) -> None:
        self.emit_once(target, WriteStatus, WriteStatus(target, status))
