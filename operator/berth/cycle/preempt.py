"""Choosing victims: the least harm that lets a task fit, tried out in the ledger itself."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import chain
from typing import NamedTuple

from berth.cycle import budgets
from berth.cycle.context import Context
from berth.cycle.prey import CAUSE_ORDER, Prey, candidates
from berth.cycle.rosters import Need, Roster, roster
from berth.ledger.charges import Charge, Yields
from berth.ledger.holds import Cause, Hold
from berth.ledger.ranks import Rank
from berth.ledger.rooms import Room
from berth.ledger.transaction import Transaction
from berth.model.pods import GangKey, Pod
from berth.model.resources import total
from berth.placement.fit import Fit

_NODES_COMPARED = 16
_MOST_TRIALS = 256


class Unit(NamedTuple):
    """What goes together: one promise, one pod, one elastic member or one whole gang."""

    pods: tuple[Pod, ...]
    cause: Cause
    queue: str
    elastic: bool = False
    promise: Hold | None = None
    overstayed: bool = False
    violations: int = 0

    @property
    def harm(self) -> tuple[float, ...]:
        first = self.pods[0]
        return (
            self.promise is None,
            not self.overstayed,
            self.violations,
            not self.elastic,
            CAUSE_ORDER[self.cause],
            max(pod.priority for pod in self.pods),
            len(self.pods),
            not first.evicted_for,
            -(first.started or first.created),
        )


def _harm(units: list[Unit]) -> tuple[float, ...]:
    """kube-scheduler's order of nodes, with breaking a job counted as worse than shrinking one."""
    evicted = [unit for unit in units if unit.promise is None and not unit.overstayed]
    pods = [pod for unit in evicted for pod in unit.pods]
    return (
        sum(unit.violations for unit in evicted),
        *max((unit.harm[3:6] for unit in evicted), default=(-1, 0, 0)),
        sum(pod.priority + 2**31 for pod in pods),
        len(units),
        -min((pod.started or pod.created for pod in pods), default=0),
    )


class Hunt:
    """The evictions for one job. They last only if the transaction is committed."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        prey: Prey,
        claimant: Pod,
        lent: Collection[str],
        members: int = 1,
    ) -> None:
        """`lent` names the nodes whose room is the claimant's, which borrowers must give back."""
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._prey = prey
        self._claimant = claimant
        self._queue = context.queue(claimant)
        self._lent = lent
        self._sample = max(2, _NODES_COMPARED // members)
        self._gangs: dict[GangKey, tuple[Roster, Need]] = {}
        self._disrupted: Counter[str] = Counter()
        self.taken: list[tuple[Unit, Pod]] = []

    def make_room(
        self, fit: Fit, fits: Callable[[Room], bool], first: Iterable[Room]
    ) -> Room | None:
        """Try the rooms given, then compare a few others, or more while those do much harm."""
        options: list[tuple[tuple[float, ...], int, Room, list[Unit]]] = []
        preferred, trials = list(first), 0
        for room in chain(preferred, candidates(self._context, fit, self._prey)):
            units = self._units(room) if fit.eligible[room.row] else []
            if units and (chosen := self._trial(units, fit.pod, partial(fits, room))):
                options.append((_harm(chosen), trials, room, chosen))
            trials += bool(units)
            if trials >= _MOST_TRIALS:
                break
            if options:
                best = min(options)[3]
                harsh = any(unit.violations or len(unit.pods) > 1 for unit in best)
                if room in preferred or len(options) >= self._sample * (4 if harsh else 1):
                    break
        if not options:
            return None
        _, _, room, chosen = min(options)
        self._take(chosen, fit.pod)
        return room

    def clear(self, room: Room, pod: Pod, fits: Callable[[], bool]) -> bool:
        chosen = self._trial(self._units(room), pod, fits)
        self._take(chosen, pod)
        return bool(chosen)

    def _take(self, units: list[Unit], beneficiary: Pod) -> None:
        for unit in units:
            if len(unit.pods) > 1:
                self.taken = [each for each in self.taken if each[0].pods[0] not in unit.pods]
            self._apply(unit, beneficiary)
            self.taken.append((unit, beneficiary))
            if unit.elastic and (key := unit.pods[0].gang_key):
                self._gangs[key][1].count(unit.pods[0], -1)
            if unit.promise is None:
                budgets.violations(self._context, unit.pods, self._disrupted)

    def reprieve(self, still_fits: Callable[[set[str]], bool]) -> None:
        """Spare those whose room turned out not to be needed, given the later evictions."""
        for entry in sorted(self.taken, key=lambda each: each[0].harm, reverse=True):
            unit, savepoint = entry[0], self._transaction.savepoint()
            self._apply(unit, None)
            if still_fits({unit.promise.node} if unit.promise else {p.node for p in unit.pods}):
                self.taken = [each for each in self.taken if each is not entry]
            else:
                self._transaction.roll_back(savepoint)

    def _trial(self, units: list[Unit], pod: Pod, fits: Callable[[], bool]) -> list[Unit]:
        """Take units until the pod fits, then put back all that it can do without."""
        transaction, shares = self._transaction, self._context.shares
        start = transaction.savepoint()
        chosen: list[Unit] = []
        for unit in units:
            held = total(each.requests for each in unit.pods)
            if unit.cause is Cause.RECLAIM and not shares.must_yield(unit.queue, self._queue, held):
                continue
            if len(unit.pods) > 1:
                chosen = [each for each in chosen if each.pods[0] not in unit.pods]
            chosen.append(unit)
            self._apply(unit, pod)
            if fits():
                break
        else:
            chosen = []
        for unit in reversed(chosen[:-1]):
            savepoint = transaction.savepoint()
            self._apply(unit, None)
            if fits():
                chosen.remove(unit)
            else:
                transaction.roll_back(savepoint)
        transaction.roll_back(start)
        return chosen

    def _apply(self, unit: Unit, beneficiary: Pod | None) -> None:
        for pod in unit.pods:
            if unit.promise:
                self._transaction.hold(pod.uid, None if beneficiary else unit.promise)
            else:
                self._transaction.evict(pod.uid, beneficiary.uid if beneficiary else None)

    def _units(self, room: Room) -> list[Unit]:
        units: list[Unit] = []
        gangs: dict[GangKey, list[Unit]] = {}
        for charge in room.charges.values():
            if unit := self._unit(charge):
                key = None if unit.promise else charge.pod.gang_key
                (gangs.setdefault(key, []) if key else units).append(unit)
        for key, members in gangs.items():
            units += self._gang_units(key, members)
        units.sort(key=lambda unit: unit.harm)
        if not self._ledger.budgets:
            return units
        planned = self._disrupted.copy()
        for index, unit in enumerate(units):
            if unit.promise is None:
                broken = budgets.violations(self._context, unit.pods, planned)
                units[index] = unit._replace(violations=broken)
        if self._context.settings.preemption.disruption_budgets == "strict":
            units = [unit for unit in units if not unit.violations]
        return sorted(units, key=lambda unit: unit.harm)

    def _unit(self, charge: Charge) -> Unit | None:
        pod, context = charge.pod, self._context
        if charge.yields is Yields.NEVER or context.spared.get(pod.uid, 0) > context.now:
            return None
        if pod.gang and pod.gang_key == self._claimant.gang_key:
            return None
        if pod.node and charge.lent_until <= context.now and charge.node in self._lent:
            return Unit((pod,), Cause.PREEMPTION, charge.queue, overstayed=True)
        if cause := self._prey.get(Rank.of(charge)):
            return Unit((pod,), cause, charge.queue, promise=self._ledger.holds.get(pod.uid))
        return None

    def _gang_units(self, key: GangKey, here: list[Unit]) -> list[Unit]:
        """The members above the minimum one by one, and then the whole gang; never a part."""
        if key not in self._gangs:
            found = roster(self._ledger, key)
            self._gangs[key] = (
                found,
                found.shortfall(found.started) if found.gang else Need(-(2**31)),
            )
        found, need = self._gangs[key][0], self._gangs[key][1].copy()
        units = []
        for unit in sorted(here, key=lambda unit: unit.harm):
            if need.spares(unit.pods[0]):
                need.count(unit.pods[0], -1)
                units.append(unit._replace(elastic=found.gang is not None))
        if len(units) < len(here) and not found.assumed:
            staying = (pod for pod in found.running if pod.uid not in self._ledger.evictions)
            charges = (self._ledger.charges[pod.uid] for pod in staying)
            if here[0].overstayed or all(map(self._unit, charges)):
                units.append(here[0]._replace(pods=tuple(found.running)))
        return units
