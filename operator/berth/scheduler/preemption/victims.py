"""What a job may evict, in the groups that go together, and what evicting each would cost."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.budgets import BudgetIndex
from berth.ledger.index.gang_members import MemberState
from berth.ledger.index.preemptible import VictimClass
from berth.model.flavors import NodeSet
from berth.model.gangs import GangKey, Path
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.pods import Pod
from berth.model.resources import NOTHING, Resources, accumulate, bulk, total
from berth.model.tasks import Task
from berth.scheduler.preemption.cost import Severity, VictimCost, of_all
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.preemption.reclaim import Ground, Holding
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.scheduler.state.missing_members import MissingMembers


@dataclass(slots=True, eq=False)
class VictimGroup:
    """A task with a hold, a pod, an elastic member, an optional sub-group or an entire gang."""

    tasks: tuple[Task, ...]
    queue: str
    node_set: NodeSet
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
    def cause(self) -> PipelineCause:
        return self.cost.ground.cause

    @property
    def holding(self) -> Holding:
        is_ahead = self.hold is not None and self.hold.cause is PipelineCause.AHEAD
        return Holding(self.queue, self.node_set, self.held, is_ahead)

    @property
    def overstayed(self) -> bool:
        return self.cost.severity is Severity.OVERSTAYED

    @property
    def node(self) -> str:
        return self.hold.node if self.hold else self.tasks[0].node


_UNEVICTABLE = 2**31
_by_cost = attrgetter("cost")
# A search looks at every pod of each node, so these lookups are taken out of its loop.
_RUNNING, _NEVER, _new_tuple = Severity.RUNNING, Preemptibility.NEVER, tuple.__new__


class _RemainingMembers:
    """The running members of a victim gang, less those that the job has taken one by one."""

    def __init__(self, groups: list[VictimGroup]) -> None:
        self.tasks = {group.tasks[0].uid: group.tasks[0] for group in groups}
        self.held = total(group.held for group in groups)
        self.disrupts = total(group.disrupts for group in groups)
        self.cost = of_all([group.cost for group in groups])

    def apply(self, group: VictimGroup, sign: int) -> None:
        lost = self.cost.lost_work + sign * group.cost.lost_work
        self.cost = self.cost._replace(lost_work=max(lost, 0))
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
        preemptible: Preemptible,
        preemptor: Task,
        lent: Collection[str],
    ) -> None:
        self._ledger = ledger = preemptible.ledger
        self._preemptible = preemptible
        self._preemptor = preemptor
        self._lent, self._may_move = lent, preemptible.may_move
        self._counts_work = ledger.settings.preemption.victim_order == "lost-work"
        self._budgets = ledger.budgets if ledger.budgets.objects else NOTHING
        self._remaining: dict[GangKey, _RemainingMembers | None] = {}

    def among(self, charges: Iterable[Charge]) -> list[VictimGroup]:
        """The groups that may be evicted, from the least costly to the most."""
        groups: list[VictimGroup] = []
        gangs: dict[GangKey, list[VictimGroup]] = {}
        if self._preemptible.waits:  # A hold names its victims, so equals must not change places.
            charges = sorted(charges, key=lambda each: each.task.uid)
        for charge in charges:
            if charge.preemptibility is not _NEVER and (group := self._single(charge)):
                (gangs.setdefault(group.gang, []) if group.gang else groups).append(group)
        for key, members in gangs.items():
            groups += self._of_gang(key, members)
        if not self._preemptible.waits and self._ledger.preemptible.young.members:
            groups = [each for each in groups if not each.cost.protected_until]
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
        ground, severity = self._preemptible.classes.get(VictimClass.of(charge)), _RUNNING
        if (self._lent and self._has_overstayed(charge)) or (
            ground is Ground.PRIORITY and charge.is_overdue
        ):
            ground, severity = Ground.PRIORITY, Severity.OVERSTAYED
        if ground is None or (
            self._may_move and ground is Ground.MOVE and not self._may_move(charge)
        ):
            return None
        if not task.node:
            return self._unbound(charge, ground)
        pod: Pod = task  # type: ignore[assignment]  # No other task is preemptible once bound.
        if pod.record.eviction and self._marked_for_this_job(pod):
            severity = min(severity, Severity.MARKED)
        held, since, ledger = charge.from_future, pod.unsaved_since, self._ledger
        loses = self._counts_work and since < ledger.now
        lost = ledger.nodes.dominant_share(held) * (ledger.now - since) if loses else 0
        young = charge.is_young and severity is _RUNNING
        until = self._preemptible.protected_until(charge) if young else 0
        fields = severity, until, ground, pod.priority, True, lost, 1, -pod.running_since
        cost = _new_tuple(VictimCost, fields)
        queue, node_set = charge.queue, charge.node_set
        frees = pod.stated_requests if pod.devices and self._shares_a_claim(pod) else held
        return VictimGroup((pod,), queue, node_set, cost, held, frees, self._budgets, None, key)

    def _shares_a_claim(self, pod: Pod) -> bool:
        """If so, the charge for its devices passes to another pod when it goes."""
        users = self._ledger.devices.usage.users
        return any(len(users[each.key]) > 1 for each in (pod.devices.claims if pod.devices else ()))

    def _has_overstayed(self, charge: Charge) -> bool:
        """A job's hold gives it no more right to an overdue pod than any job has."""
        is_booking = not isinstance(self._preemptor, Pod)
        since = charge.evictable_from if is_booking else charge.lent_until
        lent = charge.node in self._lent and since <= self._ledger.now
        return lent and charge.preemptibility is not Preemptibility.NEVER

    def _unbound(self, charge: Charge, ground: Ground) -> VictimGroup | None:
        """A task that only loses its hold."""
        task, hold = charge.task, self._ledger.holds[charge.task.uid]
        equal = task.priority >= self._preemptor.priority
        if ground is Ground.RELEASE and equal and hold.cause is not PipelineCause.RELEASE:
            return None  # An equal may take a promise over only if it cost no eviction.
        severity = Severity.PROMISED if hold.pipelined else Severity.ASSUMED
        cost = VictimCost(severity, 0, ground, task.priority, True, 0, 1, -task.created)
        held = charge.from_start or charge.from_future
        return VictimGroup((task,), charge.queue, charge.node_set, cost, held, held, NOTHING, hold)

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
        here.sort(key=lambda group: (group.cost.harm, -bulk(group.held), group.cost))
        groups, divisible = [], gang_info.gang is not None and not gang_info.gang.evicted_whole
        for group in here if divisible else ():
            if missing.is_surplus(group.tasks[0]):
                missing.count(group.tasks[0], -1)
                group.cost = group.cost._replace(protected_until=0, breaks_job=False)
                groups.append(group)
        first, taken = here[0], len(groups)
        if divisible and missing.subgroups and taken < len(here):
            groups += self._optional_subgroups(gang_info, missing, here, groups)
        if taken < len(here) and (rest := self._remaining_members(gang_info, first.overstayed)):
            cost = rest.cost._replace(pods=len(rest.tasks))
            if first.overstayed:
                cost = cost._replace(
                    severity=Severity.OVERSTAYED, protected_until=0, ground=Ground.PRIORITY
                )
            entire = replace(
                first,
                tasks=tuple(rest.tasks.values()),
                cost=cost,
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
                cost = of_all([each.cost for each in parts])
                whole = replace(
                    near[0],
                    tasks=tuple(tasks),
                    cost=cost._replace(protected_until=0, breaks_job=False),
                    held=total(each.held for each in parts),
                    frees=total(each.held for each in near),
                    budgets=total(each.disrupts for each in parts),
                )
                found.append(whole)
        return found

    def _remaining_members(self, gang_info: GangInfo, overstayed: bool) -> _RemainingMembers | None:
        """None if a member may not be evicted, or may be about to bind.

        A gang with a member that has overstayed goes whatever the others' priorities.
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
        task = charge.task
        if task.uid in self._ledger.eviction_backoff:
            return None
        cost = VictimCost(Severity.OVERSTAYED, 0, Ground.PRIORITY, task.priority, True, 0, 1, 0)
        held = charge.from_future
        return VictimGroup(
            (task,), charge.queue, charge.node_set, cost, held, NOTHING, self._budgets
        )
