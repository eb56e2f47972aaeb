"""Selecting the fewest victims that make enough room, by arithmetic or in the ledger itself."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from berth.ledger.index.budgets import BudgetIndex
from berth.ledger.transaction import Transaction
from berth.model.holds import PipelineCause
from berth.model.resources import Resources, accumulate
from berth.model.tasks import Task
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state.fair_share import FairShares


class DryRun(Protocol):
    @property
    def gone(self) -> Mapping[str, Resources]:
        """By queue, what has been taken that the ledger still counts."""

    @property
    def debits(self) -> Mapping[str, int]:
        """By budget, the evictions that the ledger has not debited."""

    def helps(self, group: VictimGroup) -> bool: ...

    def apply(self, group: VictimGroup, sign: int) -> None: ...

    def enough(self) -> bool: ...


class ResourceOnlyDryRun:
    """Evicts by subtracting amounts. It is exact if only resources lack, and far cheaper."""

    def __init__(self, short: Resources) -> None:
        self._short = dict(short)
        self.gone: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.debits: dict[str, int] = {}

    def helps(self, group: VictimGroup) -> bool:
        for name, amount in self._short.items():  # noqa: SIM110  This is the innermost loop.
            if amount > 0 and name in group.frees:
                return True
        return False

    def apply(self, group: VictimGroup, sign: int) -> None:
        short, frees = self._short, group.frees
        for name in short:
            short[name] -= sign * frees.get(name, 0)
        if group.cause is PipelineCause.RECLAIM:
            accumulate(self.gone[group.queue], group.held, sign)
        if group.budgets:
            accumulate(self.debits, group.disrupts, sign)

    def enough(self) -> bool:
        return max(self._short.values()) <= 0


class FullDryRun:
    """Evicts in the ledger, and asks every hard rule."""

    def __init__(self, transaction: Transaction, task: Task, fits: Callable[[], bool]) -> None:
        self._transaction, self._task, self._fits = transaction, task, fits
        self.gone: Mapping[str, Resources] = {}
        self.debits: Mapping[str, int] = {}

    def helps(self, group: VictimGroup) -> bool:
        return True

    def apply(self, group: VictimGroup, sign: int) -> None:
        evict(self._transaction, group, self._task if sign > 0 else None)

    def enough(self) -> bool:
        return self._fits()


def evict(transaction: Transaction, group: VictimGroup, preemptor: Task | None) -> None:
    """Tentatively evict the group. `preemptor=None` undoes it."""
    for task in group.tasks:
        if group.hold:
            transaction.hold(task.uid, None if preemptor else group.hold)
        else:
            transaction.evict(task.uid, preemptor.uid if preemptor else None)


class Victims(NamedTuple):
    groups: list[VictimGroup]
    violations: int


class VictimSelector:
    """Selects victims within the queues' shares, and within disruption budgets if it can."""

    def __init__(self, budgets: BudgetIndex, shares: FairShares, queue: str) -> None:
        self._budgets, self._shares, self._queue = budgets, shares, queue

    def select(self, groups: list[VictimGroup], dry_run: DryRun) -> Victims | None:
        """Select victims from groups in order of cost. The dry run is left unchanged."""
        refused: set[VictimGroup] = set()
        choice = self._fewest(groups, dry_run, refused, violate=False)
        if choice or not refused:
            return choice
        # Small victims may have used up what a budget or a share allows, so try the large ones.
        largest = sorted(groups, key=lambda group: (group.entire_gang, -sum(group.frees.values())))
        choice = self._fewest(largest, dry_run, set(), violate=False)
        if choice or self._budgets.strict or not any(group.disrupts for group in refused):
            return choice
        refused_last = sorted(groups, key=refused.__contains__)
        return self._fewest(refused_last, dry_run, set(), violate=True)

    def _fewest(
        self,
        groups: list[VictimGroup],
        dry_run: DryRun,
        refused: set[VictimGroup],
        *,
        violate: bool,
    ) -> Victims | None:
        """Take groups until there is enough, then put back all that are not needed."""
        chosen: list[VictimGroup] = []
        enough = False
        for group in groups:
            if not dry_run.helps(group) or (group.gang and _within_entire_gang(group, chosen)):
                continue
            absorbed = (
                [each for each in chosen if each.gang == group.gang] if group.entire_gang else ()
            )
            for each in absorbed:
                dry_run.apply(each, -1)
            if not self.may_take(group, dry_run, violate):
                refused.add(group)
                for each in absorbed:
                    dry_run.apply(each, 1)
                continue
            for each in absorbed:
                chosen.remove(each)
            chosen.append(group)
            dry_run.apply(group, 1)
            if enough := dry_run.enough():
                break
        for group in chosen[-2::-1] if enough else ():
            dry_run.apply(group, -1)
            if dry_run.enough():
                chosen.remove(group)
            else:
                dry_run.apply(group, 1)
        violations = 0
        for group in chosen:
            dry_run.apply(group, -1)
            violations += self._violations(group, dry_run) if group.budgets else 0
        return Victims(chosen, violations) if enough else None

    def may_take(self, group: VictimGroup, dry_run: DryRun, violate: bool) -> bool:
        if group.budgets and not violate and self._violations(group, dry_run):
            return False
        return group.cause is not PipelineCause.RECLAIM or self._shares.is_reclaimable(
            group.queue, self._queue, group.held, dry_run.gone
        )

    def _violations(self, group: VictimGroup, dry_run: DryRun) -> int:
        """How many of the group's evictions its budgets would not allow."""
        violations = 0
        for uid, count in group.disrupts.items():
            if count > (left := self._budgets.allowed(uid) - dry_run.debits.get(uid, 0)):
                violations += count - max(left, 0)
        return violations


def _within_entire_gang(group: VictimGroup, chosen: list[VictimGroup]) -> bool:
    return any(each.entire_gang and each.gang == group.gang for each in chosen)
