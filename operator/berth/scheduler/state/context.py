"""What the steps of a cycle share: the ledger, the waitlist, and a little memory.

Nothing that is remembered here holds room, and all of it may be lost in a restart.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from berth.ledger.ledger import Ledger
from berth.model.objects import CustomObject, Object
from berth.model.pods import DEFAULT_QUEUE, GangKey, Pod, Reason, Report
from berth.model.reservations import Condition, ReservationStatus
from berth.model.settings import Settings
from berth.model.text import printable
from berth.model.times import NEVER
from berth.placement.fragmentation import Mix
from berth.scheduler.decisions import Announce, Decision, Delete, Event, Status, WriteStatus
from berth.scheduler.state.fair_share import Shares
from berth.scheduler.state.gang_info import Roster, roster
from berth.scheduler.state.scheduling_queue import HELD, Order, Parked, Wait, Waitlist, Watch
from berth.util.containers import Alarms

LONGEST_MESSAGE = 1000
GANG_STARTED = " Its gang has started."
"""A stored format: it tells a new leader that a gang below its minimum is not a failed start."""


class Failure(NamedTuple):
    tries: int
    retry_at: float
    nodes: tuple[str, ...]
    message: str


@dataclass(slots=True)
class TaskMemory:
    arrival: int
    report: Report | None
    failure: Failure | None = None
    volumes_written: bool = False
    forecast_at: float = -NEVER
    shortfall: float = NEVER
    progress_at: float = 0.0
    no_hold_until: float = -NEVER


@dataclass(slots=True)
class GangMemory:
    reached: bool = False
    """It has been seen at its minimum, so it is never rolled back."""
    starting_since: float | None = None
    repairing: bool = False


@dataclass
class Context:
    ledger: Ledger
    waitlist: Waitlist = field(default_factory=Waitlist)
    mix: Mix = field(default_factory=Mix)
    decisions: list[Decision] = field(default_factory=list)
    tasks: dict[str, TaskMemory] = field(default_factory=dict)
    gangs: dict[GangKey, GangMemory] = field(default_factory=dict)
    attempted: dict[GangKey, float] = field(default_factory=dict)
    """When each large gang last had an attempt."""
    warnings: dict[str, str] = field(default_factory=dict)
    written: dict[str, dict[Hashable, object]] = field(default_factory=dict)
    """By object and subject, the last write that was asked for."""
    claimed: set[str] = field(default_factory=set)
    """Operating pods that name a claimant."""
    passed_over: set[str] = field(default_factory=set)
    """Starved tasks for which no room could be held, until the cluster changes."""
    disruptions: dict[str, list[tuple[float, int]]] = field(default_factory=dict)
    """For each budget, Berth's recent evictions: when, and at which version of the budget."""
    spared: dict[str, float] = field(default_factory=dict)
    """Pods that could not be evicted, and until when they are left alone."""
    reservation_alarms: Alarms[str] = field(default_factory=Alarms)
    gang_alarms: Alarms[GangKey] = field(default_factory=Alarms)
    step_alarms: Alarms[str] = field(default_factory=Alarms)

    def __post_init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.shares = Shares(self.ledger)
        self.rosters: dict[GangKey, Roster] = {}

    @property
    def now(self) -> float:
        return self.ledger.now

    @property
    def settings(self) -> Settings:
        return self.ledger.settings

    def roster(self, key: GangKey) -> Roster:
        """Kept for the cycle if the gang is at its minimum, so its elastic members come cheap."""
        found = self.rosters.get(key) or roster(self.ledger, key)
        if key not in self.rosters and found.at_minimum:
            self.rosters[key] = found
        return found

    def queue(self, pod: Pod) -> str:
        name = self.ledger.queue_of(pod)
        return name if name in self.ledger.accounts.queues else DEFAULT_QUEUE

    def memory(self, pod: Pod) -> TaskMemory:
        if (memory := self.tasks.get(pod.uid)) is None:
            memory = self.tasks[pod.uid] = TaskMemory(pod.version, pod.report)
            self.mix.learn(pod.requests)
        return memory

    def is_repairing(self, pod: Pod) -> bool:
        """Whether it would bring a gang that has running members back to its minimum."""
        gang = self.gangs.get(key) if (key := pod.gang_key) else None
        return gang is not None and gang.repairing

    def order(self, pod: Pod) -> Order:
        """A broken gang's replacements, then by priority, then by age."""
        new_work = not self.is_repairing(pod)
        return new_work, -pod.priority, pod.created, self.memory(pod).arrival, pod.uid

    def wake(self, uid: str) -> None:
        pod = self.ledger.task(uid)
        if pod and self.ledger.waits(pod):
            line = HELD if uid in self.ledger.holds else self.queue(pod)
            self.waitlist.ready.add(line, self.order(pod))

    def park(self, pods: Iterable[Pod], wait: Wait) -> None:
        for pod in pods:
            queue, watch = self.queue(pod), None
            if wait.sight:
                borrows = pod.timing.runtime != NEVER or pod.timing.accepts_eviction or pod.template
                rules = pod.constraints.nodes
                watch = Watch(wait.sight, queue, pod.priority, pod.preempts, borrows, rules)
            self.waitlist.park(Parked(pod, wait, watch, self.order(pod)), queue)
            if wait.report and self.report(pod, wait.report) and wait.volume_error:
                self.decisions.append(Event(pod, "AssumePodError", wait.report.message))

    def report(self, pod: Pod, report: Report) -> bool:
        """Say why a task waits. False if that is what it says already."""
        memory = self.memory(pod)
        gang = self.gangs.get(key) if (key := pod.gang_key) else None
        suffix = GANG_STARTED if gang and gang.reached else ""
        message, room = (
            printable(report.message[: LONGEST_MESSAGE + 1]),
            LONGEST_MESSAGE - len(suffix),
        )
        if len(message) > room:
            message = message[: room - 3] + "..."
        report = report._replace(message=message + suffix)
        if memory.report == report:
            return False
        memory.report = report
        if not pod.template:
            self.decisions.append(Announce(pod, report))
            return True
        reservation = self.ledger.reserved.current[pod.uid]
        status = self.with_condition(reservation.status, "Scheduled", False, *report[:2])
        self.ledger.assume_status(pod.uid, replace(status, nominated=report.node))
        if report.reason != Reason.PIPELINED:
            self.decisions.append(Event(reservation, "FailedScheduling", report.message))
        return True

    def with_condition(
        self, status: ReservationStatus, type_: str, holds: bool, reason: str, message: str = ""
    ) -> ReservationStatus:
        old = status.condition(type_)
        since = old.since if old and (old.holds, old.reason) == (holds, reason) else int(self.now)
        new = Condition(type_, holds, str(reason), message, since)
        conditions = tuple(new if each is old else each for each in status.conditions)
        return replace(status, conditions=conditions if old else (*conditions, new))

    def once(self, about: Object, subject: Hashable, decision: Decision | None) -> None:
        """Ask for a write, unless the same was last asked of this version. None asks for none."""
        written, entry = self.written.setdefault(about.uid, {}), (about.version, decision)
        if decision is None:
            written.pop(subject, None)
        elif written.get(subject) != entry:
            written[subject] = entry
            self.decisions.append(decision)

    def delete(self, target: Object) -> None:
        self.once(target, Delete, Delete(target))

    def write_status(self, target: CustomObject, status: Status) -> None:
        self.once(target, WriteStatus, WriteStatus(target, status))
