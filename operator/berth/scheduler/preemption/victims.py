"""What a job may evict, in the groups that go together, and what evicting each would cost."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from operator import attrgetter
from typing import NamedTuple

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.budgets import BudgetIndex
from berth.ledger.index.gang_members import MemberState
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.ledger import Ledger
from berth.model.gangs import GangKey, Path
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.pods import Pod
from berth.model.resources import NOTHING, Resources, accumulate, total
from berth.model.tasks import Task
from berth.scheduler.preemption.policy import CAUSE_ORDER, PreemptibleClasses
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.scheduler.state.missing_members import MissingMembers


class Severity(IntEnum):
    """What kind of victim it is, from the least costly to the most."""

    PROMISED = auto()
    ASSUMED = auto()
    """It waits to be bound, so it only loses its hold."""
    OVERSTAYED = auto()
    """It has borrowed the job's room, and its time is up."""
    MARKED = auto()
    """It was chosen for this job before a restart."""
    ELASTIC = auto()
    WORKING = auto()


class VictimCost(NamedTuple):
    severity: Severity
    cause: int
    """By `CAUSE_ORDER`."""
    priority: int
    pods: int
    negated_start: float


class TotalCost(NamedTuple):
    """The cost of a choice of victims, for one node or for a whole plan. The least is taken.

    It is kube-scheduler's order of nodes, with breaking a job counted as worse than shrinking one.
    """

    budget_violations: int
    worst: tuple[float, ...]
    """The severity, cause and priority of the costliest victim."""
    priority_sum: int
    groups: int
    spread: tuple[int, ...]
    """The domains of a preferred level that the plan uses, and those of each level above it."""
    negated_start: float

    @property
    def harm(self) -> tuple[int, tuple[float, ...]]:
        """The part that a search goes on to make as small as it can be."""
        return self.budget_violations, self.worst

    @classmethod
    def of(cls, groups: list["VictimGroup"], violations: int) -> "TotalCost":
        costs = [group.cost for group in groups if group.cost.severity > Severity.MARKED]
        return cls(
            violations,
            max(costs)[:3] if costs else (),
            sum((each.priority + 2**31) * each.pods for each in costs),
            len(groups),
            (),
            max((each.negated_start for each in costs), default=0),
        )


def could_do_less_harm(victims: VictimClass, cause: PipelineCause, cost: TotalCost) -> bool:
    """Whether a plan that takes one of this class might do less harm than this."""
    severity = Severity.ELASTIC if victims.in_gang else Severity.WORKING
    least = severity, CAUSE_ORDER[cause], victims.priority
    return bool(cost.budget_violations) or not victims.bound or least < cost.worst


@dataclass(slots=True, eq=False)
class VictimGroup:
    """A task with a hold, a pod, an elastic member, an optional sub-group or an entire gang."""

    tasks: tuple[Task, ...]
    cause: PipelineCause
    queue: str
    cost: VictimCost
    held: Resources
    frees: Resources
    """What it holds where the room is wanted."""
    budgets: Mapping[str, int] | BudgetIndex
    """`disrupts`, or where to look it up. A search asks that of few of the pods that it sees."""
    hold: Hold | None = None
    gang: GangKey | None = None
    entire_gang: bool = False

    @property
    def disrupts(self) -> Mapping[str, int]:
        """How many of its pods each disruption budget covers."""
        if isinstance(budgets := self.budgets, BudgetIndex):
            covering = budgets.covering(self.tasks[0])
            # The Eviction API refuses any pod that has two budgets.
            count = _UNEVICTABLE if len(covering) > 1 and budgets.strict else 1
            budgets = self.budgets = dict.fromkeys(covering, count)
        return budgets

    @property
    def overstayed(self) -> bool:
        return self.cost.severity is Severity.OVERSTAYED

    @property
    def node(self) -> str:
        return self.hold.node if self.hold else self.tasks[0].node


_UNEVICTABLE = 2**31
_by_cost = attrgetter("cost")
# A search looks at every pod of each node, so these lookups are taken out of its loop.
_WORKING, _NEVER, _new_tuple = Severity.WORKING, Preemptibility.NEVER, tuple.__new__


class _RemainingMembers:
    """The running members of a victim gang, less those that the job has taken one by one."""

    def __init__(self, groups: list[VictimGroup]) -> None:
        self.tasks = {group.tasks[0].uid: group.tasks[0] for group in groups}
        self.held = total(group.held for group in groups)
        self.disrupts = total(group.disrupts for group in groups)
        self.cost = max(group.cost for group in groups)

    def apply(self, group: VictimGroup, sign: int) -> None:
        accumulate(self.held, group.held, sign)
        accumulate(self.disrupts, group.disrupts, sign)
        for task in group.tasks:
            if sign > 0:
                self.tasks[task.uid] = task
            else:
                del self.tasks[task.uid]


class VictimFinder:
    """Builds the victim groups for one job. Each gang is read once, whatever its nodes."""

    def __init__(
        self,
        ledger: Ledger,
        preemptible: PreemptibleClasses,
        preemptor: Task,
        lent: Collection[str],
    ) -> None:
        self._ledger = ledger
        self._preemptible: Mapping[tuple[object, ...], PipelineCause] = dict(preemptible.items())
        self._preemptor = preemptor
        self._lent = lent
        self._budgets = ledger.budgets if ledger.budgets.objects else NOTHING
        self._remaining: dict[GangKey, _RemainingMembers | None] = {}

    def among(self, charges: Iterable[Charge]) -> list[VictimGroup]:
        """The groups that may be evicted, from the least costly to the most."""
        groups: list[VictimGroup] = []
        gangs: dict[GangKey, list[VictimGroup]] = {}
        for charge in charges:
            if charge.preemptibility is not _NEVER and (group := self._single(charge)):
                (gangs.setdefault(group.gang, []) if group.gang else groups).append(group)
        for key, members in gangs.items():
            groups += self._of_gang(key, members)
        groups.sort(key=_by_cost)
        return groups

    def set_taken(self, group: VictimGroup, taken: bool) -> None:
        """Keep an elastic member out of its gang's remaining members while it is a victim."""
        remaining = self._remaining.get(group.gang) if group.gang else None
        if remaining and not group.entire_gang:
            remaining.apply(group, -1 if taken else 1)

    def _single(self, charge: Charge) -> VictimGroup | None:
        task = charge.task
        key = task.gang_key if task.gang else None
        if key and key == self._preemptor.gang_key:
            return None
        # A plain tuple equals the VictimClass, and is much quicker to make.
        bound = task.node != ""
        victim_class = charge.queue, task.priority, charge.preemptibility, key is not None, bound
        cause, severity = self._preemptible.get(victim_class), _WORKING
        if self._lent and self._has_overstayed(charge):
            cause, severity = PipelineCause.PREEMPTION, Severity.OVERSTAYED
        if cause is None:
            return None
        if not bound:
            return self._unbound(charge, cause)
        pod: Pod = task  # type: ignore[assignment]  # No other task is preemptible once bound.
        if pod.record.eviction and self._marked_for_this_job(pod):
            severity = min(severity, Severity.MARKED)
        started = pod.started or pod.created
        cost = _new_tuple(VictimCost, (severity, CAUSE_ORDER[cause], pod.priority, 1, -started))
        held = charge.from_future
        return VictimGroup((pod,), cause, charge.queue, cost, held, held, self._budgets, None, key)

    def _has_overstayed(self, charge: Charge) -> bool:
        lent = charge.node in self._lent and charge.lent_until <= self._ledger.now
        return lent and charge.preemptibility is not Preemptibility.NEVER

    def _unbound(self, charge: Charge, cause: PipelineCause) -> VictimGroup | None:
        """A task that only loses its hold."""
        task, hold = charge.task, self._ledger.holds[charge.task.uid]
        equal = task.priority >= self._preemptor.priority
        if hold.pipelined and equal and hold.cause is not PipelineCause.RELEASE:
            return None  # An equal may take a promise over only if it cost no eviction.
        severity = Severity.PROMISED if hold.pipelined else Severity.ASSUMED
        cost = VictimCost(severity, CAUSE_ORDER[cause], task.priority, 1, -task.created)
        held = charge.from_start or charge.from_future
        return VictimGroup((task,), cause, charge.queue, cost, held, held, NOTHING, hold)

    def _marked_for_this_job(self, pod: Pod) -> bool:
        other, preemptor = self._ledger.task(pod.evicted_for), self._preemptor
        if other is None:
            return False
        return (
            other.gang_key == preemptor.gang_key if preemptor.gang else other.uid == preemptor.uid
        )

    def _of_gang(self, key: GangKey, here: list[VictimGroup]) -> list[VictimGroup]:
        """The members above the minimum one by one, and then the entire gang; never a part."""
        gang_info = get_gang_info(self._ledger, key)
        missing = gang_info.missing() if gang_info.gang else MissingMembers()
        # With few members to spare, take the large ones, which may make the rest needless.
        here.sort(key=lambda group: (group.cost[:3], -sum(group.held.values()), group.cost))
        groups, divisible = [], gang_info.gang is not None and not gang_info.gang.evicted_whole
        for group in here if divisible else ():
            if missing.is_surplus(group.tasks[0]):
                missing.count(group.tasks[0], -1)
                group.cost = group.cost._replace(
                    severity=min(group.cost.severity, Severity.ELASTIC)
                )
                groups.append(group)
        first, taken = here[0], len(groups)
        if divisible and missing.subgroups and taken < len(here):
            groups += self._optional_subgroups(gang_info, missing, here, groups)
        if taken < len(here) and (rest := self._remaining_members(gang_info, first.overstayed)):
            severity = Severity.OVERSTAYED if first.overstayed else rest.cost.severity
            entire = replace(
                first,
                tasks=tuple(rest.tasks.values()),
                cost=rest.cost._replace(severity=severity, pods=len(rest.tasks)),
                held=dict(rest.held),
                frees=total(group.held for group in here),
                budgets=dict(rest.disrupts),
                entire_gang=True,
            )
            groups.append(entire)
        return groups

    def _optional_subgroups(
        self,
        gang_info: GangInfo,
        missing: MissingMembers,
        here: list[VictimGroup],
        surplus: list[VictimGroup],
    ) -> list[VictimGroup]:
        """Those with a member here that the gang can do without, each as a whole."""
        by_path: dict[Path, list[VictimGroup]] = {}
        for group in here:
            gang = group.tasks[0].gang
            for each in (each for each in (gang.subgroups if gang else ()) if each.optional):
                by_path.setdefault(each.path, []).append(group)
        found = []
        for path, near in by_path.items():
            members = gang_info.index.of(path)
            tasks = list(members.in_state(MemberState.RUNNING))
            parts = list(filter(None, (self._single(self._ledger.charges[t.uid]) for t in tasks)))
            goes = len(parts) == len(tasks) and not members.in_state(MemberState.ASSUMED)
            if goes and {*near}.isdisjoint(surplus) and missing.give_up(path, tasks):
                cost = max(each.cost for each in parts)
                whole = replace(
                    near[0],
                    tasks=tuple(tasks),
                    cost=cost._replace(
                        severity=min(cost.severity, Severity.ELASTIC), pods=len(tasks)
                    ),
                    held=total(each.held for each in parts),
                    frees=total(each.held for each in near),
                    budgets=total(each.disrupts for each in parts),
                )
                found.append(whole)
        return found

    def _remaining_members(self, gang_info: GangInfo, overstayed: bool) -> _RemainingMembers | None:
        """None if a member may not be evicted, or may be about to bind.

        A gang with a member that has overstayed a loan goes whatever the others' priorities.
        """
        ledger, key = self._ledger, gang_info.key
        if key not in self._remaining:
            groups = [
                self._single(charge) or (self._collateral_member(charge) if overstayed else None)
                for charge in (ledger.charges[pod.uid] for pod in gang_info.running)
            ]
            statuses = {ledger.status(pod.uid) for pod in gang_info.assumed}
            goes = groups and all(groups) and statuses <= {TaskStatus.WAITING}
            self._remaining[key] = _RemainingMembers(list(filter(None, groups))) if goes else None
        return self._remaining[key]

    def _collateral_member(self, charge: Charge) -> VictimGroup | None:
        task, cause = charge.task, PipelineCause.PREEMPTION
        if task.uid in self._ledger.eviction_backoff:
            return None
        cost = VictimCost(Severity.OVERSTAYED, CAUSE_ORDER[cause], task.priority, 1, 0)
        held = charge.from_future
        return VictimGroup((task,), cause, charge.queue, cost, held, NOTHING, self._budgets)
