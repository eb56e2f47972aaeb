"""Finding the fewest units that make enough room: by arithmetic, or in the ledger itself."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from berth.ledger.holds import Cause
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate
from berth.scheduler.preemption import pdb
from berth.scheduler.preemption.victims import Unit
from berth.scheduler.state.context import Context


class Trial(Protocol):
    @property
    def gone(self) -> Mapping[str, Resources]:
        """By queue, what has been taken that the ledger still counts."""

    def helps(self, unit: Unit) -> bool: ...

    def apply(self, unit: Unit, sign: int) -> None: ...

    def enough(self) -> bool: ...


class Arithmetic:
    """Exact where amounts are all that is lacking, and far cheaper than the ledger."""

    def __init__(self, short: Resources) -> None:
        self._short = dict(short)
        self.gone: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def helps(self, unit: Unit) -> bool:
        for name, amount in self._short.items():  # noqa: SIM110  This is the innermost loop.
            if amount > 0 and name in unit.frees:
                return True
        return False

    def apply(self, unit: Unit, sign: int) -> None:
        short = self._short
        for name in short:
            short[name] -= sign * unit.frees.get(name, 0)
        if unit.cause is Cause.RECLAIM:
            accumulate(self.gone[unit.queue], unit.held, sign)

    def enough(self) -> bool:
        return max(self._short.values()) <= 0


class Rehearsal:
    """Evicts in the ledger, and asks every hard rule."""

    def __init__(self, transaction: Transaction, pod: Pod, fits: Callable[[], bool]) -> None:
        self._transaction, self._pod, self._fits = transaction, pod, fits
        self.gone: Mapping[str, Resources] = {}

    def helps(self, unit: Unit) -> bool:
        return True

    def apply(self, unit: Unit, sign: int) -> None:
        evict(self._transaction, unit, self._pod if sign > 0 else None)

    def enough(self) -> bool:
        return self._fits()


def evict(transaction: Transaction, unit: Unit, beneficiary: Pod | None) -> None:
    """For nobody, it puts the unit back."""
    for pod in unit.pods:
        if unit.promise:
            transaction.hold(pod.uid, None if beneficiary else unit.promise)
        else:
            transaction.evict(pod.uid, beneficiary.uid if beneficiary else None)


class Choice(NamedTuple):
    units: list[Unit]
    violations: int


class Chooser:
    """Keeps to the queues' shares always, and to the disruption budgets if there is a way."""

    def __init__(self, context: Context, queue: str) -> None:
        self._shares, self._queue = context.shares, queue
        self._strict = pdb.strict(context)
        self.allowance = pdb.Allowance(context)

    def choose(self, units: list[Unit], trial: Trial) -> Choice | None:
        """The units come in order of harm. The trial is left as it was found."""
        refused: set[Unit] = set()
        choice = self._fewest(units, trial, refused, violate=False)
        if choice or not refused:
            return choice
        # What may be taken is rationed, and small victims may have used the ration up.
        largest = sorted(units, key=lambda unit: (unit.whole, -sum(unit.frees.values())))
        choice = self._fewest(largest, trial, set(), violate=False)
        if choice or self._strict or not any(unit.disrupts for unit in refused):
            return choice
        reluctant = sorted(units, key=refused.__contains__)
        return self._fewest(reluctant, trial, set(), violate=True)

    def _fewest(
        self, units: list[Unit], trial: Trial, refused: set[Unit], *, violate: bool
    ) -> Choice | None:
        """Take units until there is enough, then put back all that it can do without."""
        chosen: list[Unit] = []
        enough = False
        for unit in units:
            if not trial.helps(unit) or (unit.gang and _within_whole(unit, chosen)):
                continue
            absorbed = [each for each in chosen if each.gang == unit.gang] if unit.whole else ()
            for each in absorbed:
                self._apply(trial, each, -1)
            if not self._may_take(unit, trial, violate):
                refused.add(unit)
                for each in absorbed:
                    self._apply(trial, each, 1)
                continue
            for each in absorbed:
                chosen.remove(each)
            chosen.append(unit)
            self._apply(trial, unit, 1)
            if enough := trial.enough():
                break
        for unit in chosen[-2::-1] if enough else ():
            self._apply(trial, unit, -1)
            if trial.enough():
                chosen.remove(unit)
            else:
                self._apply(trial, unit, 1)
        violations = 0
        for unit in chosen:
            self._apply(trial, unit, -1)
            violations += self.allowance.violations(unit.disrupts) if unit.disrupts else 0
        return Choice(chosen, violations) if enough else None

    def _may_take(self, unit: Unit, trial: Trial, violate: bool) -> bool:
        if unit.disrupts and not violate and self.allowance.violations(unit.disrupts):
            return False
        return unit.cause is not Cause.RECLAIM or self._shares.must_yield(
            unit.queue, self._queue, unit.held, trial.gone
        )

    def _apply(self, trial: Trial, unit: Unit, sign: int) -> None:
        trial.apply(unit, sign)
        if unit.disrupts:
            self.allowance.spend(unit.disrupts, sign)


def _within_whole(unit: Unit, chosen: list[Unit]) -> bool:
    return any(each.whole and each.gang == unit.gang for each in chosen)
