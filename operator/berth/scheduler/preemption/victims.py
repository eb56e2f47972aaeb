"""What a job may evict, in the pieces that go together, and how much harm each does."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

from berth.ledger.charges import Charge, Yields
from berth.ledger.holds import Cause, Hold
from berth.ledger.index.gang_members import Standing
from berth.model.pods import GangKey, Pod
from berth.model.resources import NOTHING, Resources, accumulate, total
from berth.scheduler.preemption import pdb
from berth.scheduler.preemption.policy import CAUSE_ORDER, Prey
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import Need, roster

Harm = tuple[float, ...]

_PROMISE, _OVERSTAYED, _MARKED, _ELASTIC, _WORKING = range(5)
"""The first term of a unit's harm. Then come its cause, priority, size and age."""


@dataclass(slots=True, eq=False)
class Unit:
    """One promise, one pod, one elastic member or one whole gang."""

    pods: tuple[Pod, ...]
    cause: Cause
    queue: str
    harm: Harm
    held: Resources
    frees: Resources
    """What it holds where the room is wanted."""
    disrupts: Mapping[str, int]
    """How many of its pods each disruption budget covers."""
    promise: Hold | None = None
    gang: GangKey | None = None
    whole: bool = False

    @property
    def overstayed(self) -> bool:
        return self.harm[0] == _OVERSTAYED


by_harm = attrgetter("harm")

KIND_OF_HARM = 4
"""So many terms of `harm_of` say how bad the worst victim is. The rest say how many there are."""


def harm_of(units: list[Unit], violations: int) -> Harm:
    """kube-scheduler's order of nodes, with breaking a job counted as worse than shrinking one."""
    evicted = [unit.harm for unit in units if unit.harm[0] > _MARKED]
    return (
        violations,
        *max(evicted, default=(-1, 0, 0))[:3],
        sum((priority + 2**31) * size for _, _, priority, size, _ in evicted),
        len(units),
        max((harm[4] for harm in evicted), default=0),
    )


class _Remainder:
    """The running members of a victim gang, less those that the job has taken one by one."""

    def __init__(self, units: list[Unit]) -> None:
        self.pods = {unit.pods[0].uid: unit.pods[0] for unit in units}
        self.held = total(unit.held for unit in units)
        self.disrupts = total(unit.disrupts for unit in units)
        self.harm = max((unit.harm for unit in units), default=())

    def apply(self, unit: Unit, sign: int) -> None:
        accumulate(self.held, unit.held, sign)
        accumulate(self.disrupts, unit.disrupts, sign)
        if sign > 0:
            self.pods[unit.pods[0].uid] = unit.pods[0]
        else:
            del self.pods[unit.pods[0].uid]


class Units:
    """One job's view. Each victim gang is gone through once, however many nodes it is on."""

    def __init__(self, context: Context, prey: Prey, claimant: Pod, lent: Collection[str]) -> None:
        self._context, self._ledger = context, context.ledger
        self._prey: Mapping[tuple[object, ...], Cause] = dict(prey.items())
        self._claimant = claimant
        self._lent = lent
        self._remainders: dict[GangKey, _Remainder | None] = {}

    def among(self, charges: Iterable[Charge]) -> list[Unit]:
        """From the least harm to the most."""
        units: list[Unit] = []
        gangs: dict[GangKey, list[Unit]] = {}
        for charge in charges:
            if unit := self._single(charge):
                (gangs.setdefault(unit.gang, []) if unit.gang else units).append(unit)
        for key, members in gangs.items():
            units += self._of_gang(key, members)
        units.sort(key=by_harm)
        return units

    def note(self, unit: Unit, *, taken: bool) -> None:
        """Say that a unit was taken, or spared after all."""
        remainder = self._remainders.get(unit.gang) if unit.gang else None
        if remainder and not unit.whole:
            remainder.apply(unit, -1 if taken else 1)

    def _single(self, charge: Charge) -> Unit | None:
        pod, ledger, yields = charge.pod, self._ledger, charge.yields
        if yields is Yields.NEVER or pod.uid in self._context.spared:
            return None
        key = pod.gang_key if pod.gang else None
        if key and key == self._claimant.gang_key:
            return None
        cause = self._prey.get((charge.queue, pod.priority, yields, key is not None))
        held, kind = charge.ahead or charge.later, _WORKING
        if not pod.node:
            kind = _PROMISE
        elif charge.node in self._lent and charge.lent_until <= ledger.now:
            cause, kind = Cause.PREEMPTION, _OVERSTAYED
        elif pod.evicted_for and self._marked_for_this_job(pod):
            kind = _MARKED
        if cause is None:
            return None
        harm = kind, CAUSE_ORDER[cause], pod.priority, 1, -(pod.started or pod.created)
        if kind == _PROMISE:
            promise = ledger.holds[pod.uid]
            if pod.priority >= self._claimant.priority and promise.cause is not Cause.RELEASE:
                return None  # An equal may have a promise only if nothing was paid for it.
            return Unit((pod,), cause, charge.queue, harm, held, held, NOTHING, promise)
        covered = pod.namespace in ledger.budgets_in.members
        disrupts = pdb.disrupted_by(self._context, pod) if covered else NOTHING
        return Unit((pod,), cause, charge.queue, harm, held, held, disrupts, None, key)

    def _marked_for_this_job(self, pod: Pod) -> bool:
        """It was chosen before a restart, and choosing it again leaves no false mark behind."""
        other, claimant = self._ledger.task(pod.evicted_for), self._claimant
        if other is None:
            return False
        return other.gang_key == claimant.gang_key if claimant.gang else other.uid == claimant.uid

    def _of_gang(self, key: GangKey, here: list[Unit]) -> list[Unit]:
        """The members above the minimum one by one, and then the whole gang; never a part."""
        found = roster(self._ledger, key)
        need = found.need() if found.gang else Need()
        # With few to spare, a large member is the one that may save the rest.
        here.sort(key=lambda unit: (unit.harm[:3], -sum(unit.held.values()), unit.harm))
        units = []
        for unit in here:
            if need.spares(unit.pods[0]):
                need.count(unit.pods[0], -1)
                unit.harm = min(unit.harm[0], _ELASTIC), *unit.harm[1:]
                units.append(unit)
        if len(units) < len(here) and (rest := self._remainder(key, here[0].overstayed)):
            pods, first = tuple(rest.pods.values()), here[0]
            kind = _OVERSTAYED if first.overstayed else rest.harm[0]
            whole = replace(
                first,
                pods=pods,
                harm=(kind, *rest.harm[1:3], len(pods), rest.harm[4]),
                held=dict(rest.held),
                frees=total(unit.held for unit in here),
                disrupts=dict(rest.disrupts),
                whole=True,
            )
            units.append(whole)
        return units

    def _remainder(self, key: GangKey, overstayed: bool) -> _Remainder | None:
        """None if the gang cannot go as a whole. One that has outstayed a loan always can."""
        if key not in self._remainders:
            found, charges = roster(self._ledger, key), self._ledger.charges
            units = [
                self._single(charge) or (self._bystander(charge) if overstayed else None)
                for charge in (charges[pod.uid] for pod in found.running)
            ]
            stays = found.count(Standing.ASSUMED) or not all(units)
            self._remainders[key] = None if stays else _Remainder(list(filter(None, units)))
        return self._remainders[key]

    def _bystander(self, charge: Charge) -> Unit | None:
        pod = charge.pod
        if pod.uid in self._context.spared:
            return None
        harm = _OVERSTAYED, CAUSE_ORDER[Cause.PREEMPTION], pod.priority, 1, 0
        disrupts = pdb.disrupted_by(self._context, pod)
        return Unit((pod,), Cause.PREEMPTION, charge.queue, harm, charge.later, NOTHING, disrupts)
