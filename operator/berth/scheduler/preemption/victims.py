"""What a job may evict, in the pieces that go together, and how much harm each does."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.holds import Hold, PipelineCause
from berth.ledger.index.gang_members import MemberState
from berth.model.pods import GangKey, Pod
from berth.model.resources import NOTHING, Resources, accumulate, total
from berth.scheduler.preemption import pdb
from berth.scheduler.preemption.policy import CAUSE_ORDER, PreemptibleClasses
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import MissingMembers, get_gang_info

VictimCost = tuple[float, ...]

_PROMISE, _OVERSTAYED, _MARKED, _ELASTIC, _WORKING = range(5)
"""The first term of a unit's harm. Then come its cause, priority, size and age."""


@dataclass(slots=True, eq=False)
class VictimGroup:
    """One promise, one pod, one elastic member or one whole gang."""

    pods: tuple[Pod, ...]
    cause: PipelineCause
    queue: str
    cost: VictimCost
    held: Resources
    frees: Resources
    """What it holds where the room is wanted."""
    disrupts: Mapping[str, int]
    """How many of its pods each disruption budget covers."""
    hold: Hold | None = None
    gang: GangKey | None = None
    entire_gang: bool = False

    @property
    def overstayed(self) -> bool:
        return self.cost[0] == _OVERSTAYED


by_cost = attrgetter("cost")

SEVERITY_TERMS = 4
"""So many terms of `harm_of` say how bad the worst victim is. The rest say how many there are."""


def total_cost(groups: list[VictimGroup], violations: int) -> VictimCost:
    """kube-scheduler's order of nodes, with breaking a job counted as worse than shrinking one."""
    evicted = [group.cost for group in groups if group.cost[0] > _MARKED]
    return (
        violations,
        *max(evicted, default=(-1, 0, 0))[:3],
        sum((priority + 2**31) * size for _, _, priority, size, _ in evicted),
        len(groups),
        max((cost[4] for cost in evicted), default=0),
    )


class _RemainingMembers:
    """The running members of a victim gang, less those that the job has taken one by one."""

    def __init__(self, groups: list[VictimGroup]) -> None:
        self.pods = {group.pods[0].uid: group.pods[0] for group in groups}
        self.held = total(group.held for group in groups)
        self.disrupts = total(group.disrupts for group in groups)
        self.cost = max((group.cost for group in groups), default=())

    def apply(self, group: VictimGroup, sign: int) -> None:
        accumulate(self.held, group.held, sign)
        accumulate(self.disrupts, group.disrupts, sign)
        if sign > 0:
            self.pods[group.pods[0].uid] = group.pods[0]
        else:
            del self.pods[group.pods[0].uid]


class VictimFinder:
    """One job's view. Each victim gang is gone through once, however many nodes it is on."""

    def __init__(
        self,
        context: Context,
        preemptible: PreemptibleClasses,
        preemptor: Pod,
        lent: Collection[str],
    ) -> None:
        self._context, self._ledger = context, context.ledger
        self._preemptible: Mapping[tuple[object, ...], PipelineCause] = dict(preemptible.items())
        self._preemptor = preemptor
        self._lent = lent
        self._remainders: dict[GangKey, _RemainingMembers | None] = {}

    def among(self, charges: Iterable[Charge]) -> list[VictimGroup]:
        """From the least harm to the most."""
        groups: list[VictimGroup] = []
        gangs: dict[GangKey, list[VictimGroup]] = {}
        for charge in charges:
            if group := self._single(charge):
                (gangs.setdefault(group.gang, []) if group.gang else groups).append(group)
        for key, members in gangs.items():
            groups += self._of_gang(key, members)
        groups.sort(key=by_cost)
        return groups

    def note(self, group: VictimGroup, *, taken: bool) -> None:
        """Say that a unit was taken, or spared after all."""
        remainder = self._remainders.get(group.gang) if group.gang else None
        if remainder and not group.entire_gang:
            remainder.apply(group, -1 if taken else 1)

    def _single(self, charge: Charge) -> VictimGroup | None:
        pod, ledger, preemptibility = charge.pod, self._ledger, charge.preemptibility
        if preemptibility is Preemptibility.NEVER or pod.uid in self._context.eviction_backoff:
            return None
        key = pod.gang_key if pod.gang else None
        if key and key == self._preemptor.gang_key:
            return None
        cause = self._preemptible.get((charge.queue, pod.priority, preemptibility, key is not None))
        held, kind = charge.from_start or charge.from_future, _WORKING
        if not pod.node:
            kind = _PROMISE
        elif charge.node in self._lent and charge.lent_until <= ledger.now:
            cause, kind = PipelineCause.PREEMPTION, _OVERSTAYED
        elif pod.evicted_for and self._marked_for_this_job(pod):
            kind = _MARKED
        if cause is None:
            return None
        cost = kind, CAUSE_ORDER[cause], pod.priority, 1, -(pod.started or pod.created)
        if kind == _PROMISE:
            promise = ledger.holds[pod.uid]
            if (
                pod.priority >= self._preemptor.priority
                and promise.cause is not PipelineCause.RELEASE
            ):
                return None  # An equal may have a promise only if nothing was paid for it.
            return VictimGroup((pod,), cause, charge.queue, cost, held, held, NOTHING, promise)
        covered = pod.namespace in ledger.budgets_in.members
        disrupts = pdb.disrupted_by(self._context, pod) if covered else NOTHING
        return VictimGroup((pod,), cause, charge.queue, cost, held, held, disrupts, None, key)

    def _marked_for_this_job(self, pod: Pod) -> bool:
        """It was chosen before a restart, and choosing it again leaves no false mark behind."""
        other, preemptor = self._ledger.task(pod.evicted_for), self._preemptor
        if other is None:
            return False
        return (
            other.gang_key == preemptor.gang_key if preemptor.gang else other.uid == preemptor.uid
        )

    def _of_gang(self, key: GangKey, here: list[VictimGroup]) -> list[VictimGroup]:
        """The members above the minimum one by one, and then the whole gang; never a part."""
        found = get_gang_info(self._ledger, key)
        need = found.missing() if found.gang else MissingMembers()
        # With few to spare, a large member is the one that may save the rest.
        here.sort(key=lambda group: (group.cost[:3], -sum(group.held.values()), group.cost))
        groups = []
        for group in here:
            if need.is_surplus(group.pods[0]):
                need.count(group.pods[0], -1)
                group.cost = min(group.cost[0], _ELASTIC), *group.cost[1:]
                groups.append(group)
        if len(groups) < len(here) and (rest := self._remainder(key, here[0].overstayed)):
            pods, first = tuple(rest.pods.values()), here[0]
            kind = _OVERSTAYED if first.overstayed else rest.cost[0]
            whole = replace(
                first,
                pods=pods,
                cost=(kind, *rest.cost[1:3], len(pods), rest.cost[4]),
                held=dict(rest.held),
                frees=total(group.held for group in here),
                disrupts=dict(rest.disrupts),
                entire_gang=True,
            )
            groups.append(whole)
        return groups

    def _remainder(self, key: GangKey, overstayed: bool) -> _RemainingMembers | None:
        """None if the gang cannot go as a whole. One that has outstayed a loan always can."""
        if key not in self._remainders:
            found, charges = get_gang_info(self._ledger, key), self._ledger.charges
            groups = [
                self._single(charge) or (self._collateral_member(charge) if overstayed else None)
                for charge in (charges[pod.uid] for pod in found.running)
            ]
            stays = found.count(MemberState.ASSUMED) or not all(groups)
            self._remainders[key] = None if stays else _RemainingMembers(list(filter(None, groups)))
        return self._remainders[key]

    def _collateral_member(self, charge: Charge) -> VictimGroup | None:
        pod = charge.pod
        if pod.uid in self._context.eviction_backoff:
            return None
        cost = _OVERSTAYED, CAUSE_ORDER[PipelineCause.PREEMPTION], pod.priority, 1, 0
        disrupts = pdb.disrupted_by(self._context, pod)
        return VictimGroup(
            (pod,),
            PipelineCause.PREEMPTION,
            charge.queue,
            cost,
            charge.from_future,
            NOTHING,
            disrupts,
        )
