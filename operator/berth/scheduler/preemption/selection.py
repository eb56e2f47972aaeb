"""Selecting the fewest victims that make enough room, by arithmetic or in the ledger itself."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Protocol

from berth.ledger.index.budgets import BudgetIndex
from berth.ledger.transaction import Transaction
from berth.model.flavors import NodeSet
from berth.model.holds import PipelineCause
from berth.model.resources import Resources, accumulate, bulk
from berth.model.tasks import Task
from berth.scheduler.preemption.cost import TotalCost
from berth.scheduler.preemption.reclaim import Gone, Ground, Reclaim
from berth.scheduler.preemption.victims import VictimGroup

_ALTERNATIVES = 4


class DryRun(Protocol):
    @property
    def gone(self) -> Gone: ...

    @property
    def debits(self) -> Mapping[str, int]:
        """By budget, the evictions that the ledger has not debited."""

    def helps(self, group: VictimGroup) -> bool: ...

    def may_free_more(self, group: VictimGroup, others: list[VictimGroup]) -> bool:
        """Whether it may make room that one of the others does not."""

    def apply(self, group: VictimGroup, sign: int) -> None: ...

    def enough(self) -> bool: ...


class ResourceOnlyDryRun:
    """Evicts by subtracting amounts. It is exact if only resources lack, and far cheaper."""

    def __init__(self, short: Resources) -> None:
        self._short = dict(short)
        self.gone: defaultdict[tuple[str, NodeSet], dict[str, int]] = defaultdict(dict)
        self.debits: dict[str, int] = {}

    def helps(self, group: VictimGroup) -> bool:
        for name, amount in self._short.items():  # noqa: SIM110  This is the innermost loop.
            if amount > 0 and name in group.frees:
                return True
        return False

    def may_free_more(self, group: VictimGroup, others: list[VictimGroup]) -> bool:
        return any(
            amount > each.frees.get(name, 0)
            for name in self._short
            if (amount := group.frees.get(name, 0))
            for each in others
        )

    def apply(self, group: VictimGroup, sign: int) -> None:
        short, frees = self._short, group.frees
        for name in short:
            short[name] -= sign * frees.get(name, 0)
        if group.cause is PipelineCause.RECLAIM:
            accumulate(self.gone[group.queue, group.node_set], group.held, sign)
        if group.budgets:
            accumulate(self.debits, group.disrupts, sign)

    def enough(self) -> bool:
        return max(self._short.values()) <= 0


class FullDryRun:
    """Evicts in the ledger, and asks every hard rule."""

    def __init__(self, transaction: Transaction, task: Task, fits: Callable[[], bool]) -> None:
        self._transaction, self._task, self._fits = transaction, task, fits
        self.gone: Gone = {}
        self.debits: Mapping[str, int] = {}

    def helps(self, group: VictimGroup) -> bool:
        return True

    def may_free_more(self, group: VictimGroup, others: list[VictimGroup]) -> bool:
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

    @property
    def cost(self) -> TotalCost:
        return TotalCost.of([each.cost for each in self.groups], self.violations)


class VictimSelector:
    """Selects victims as far as the job may reclaim, and within disruption budgets if it can."""

    def __init__(self, budgets: BudgetIndex, reclaim: Reclaim | None) -> None:
        self._budgets, self._reclaim = budgets, reclaim

    def select(self, groups: list[VictimGroup], dry_run: DryRun) -> Victims | None:
        """Select victims from groups in order of cost. The dry run is left unchanged."""
        best = self._select(groups, dry_run, Ground.WITHIN_DESERVED)
        # A victim's ground gets worse with each that its queue loses, so the order may mislead.
        while best and any(each not in groups for each in best.groups):
            worst = max(each.cost.ground for each in best.groups if each not in groups)
            better = self._select(groups, dry_run, Ground(worst - 1))
            if not (better and better.cost < best.cost):
                break
            best = better
        return self._with_less_lost(best, groups, dry_run) if best and best.groups[1:] else best

    def _with_less_lost(self, best: Victims, groups: list[VictimGroup], dry_run: DryRun) -> Victims:
        """Several small victims may lose more work together than a larger one that comes later."""
        last, lost = max(e.cost for e in best.groups), sum(e.cost.lost_work for e in best.groups)
        harm = last.harm
        later = (e for e in groups if last < e.cost and e.cost.harm == harm and dry_run.helps(e))
        first = [each for each in best.groups if each in groups]
        by_cost_alone = len(first) == len(best.groups) and not best.violations
        for group in (each for each in islice(later, _ALTERNATIVES) if each.cost.lost_work < lost):
            if by_cost_alone and not (group.entire_gang or dry_run.may_free_more(group, first)):
                continue  # It could take the place of only one, and that one costs less.
            other = self._fewest([group, *first], dry_run, set(), last.ground, violate=False)
            best = other if other and other.cost < best.cost else best
        return best

    def _select(self, groups: list[VictimGroup], dry_run: DryRun, worst: Ground) -> Victims | None:
        refused: set[VictimGroup] = set()
        choice = self._fewest(groups, dry_run, refused, worst, violate=False)
        if choice or not refused:
            return choice
        # Small victims may have used up what a budget or a share allows, so try the large ones.
        largest = sorted(groups, key=lambda group: (group.entire_gang, -bulk(group.frees)))
        choice = self._fewest(largest, dry_run, set(), worst, violate=False)
        if choice or self._budgets.strict or not any(group.disrupts for group in refused):
            return choice
        refused_last = sorted(groups, key=refused.__contains__)
        return self._fewest(refused_last, dry_run, set(), worst, violate=True)

    def _fewest(
        self,
        groups: list[VictimGroup],
        dry_run: DryRun,
        refused: set[VictimGroup],
        worst: Ground,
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
            taken = self.admit(group, dry_run, violate)
            if taken is None or (taken is not group and taken.cost.ground > worst):
                refused.add(group)
                for each in absorbed:
                    dry_run.apply(each, 1)
                continue
            for each in absorbed:
                chosen.remove(each)
            chosen.append(taken)
            dry_run.apply(taken, 1)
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

    def admit(self, group: VictimGroup, dry_run: DryRun, violate: bool) -> VictimGroup | None:
        """The group, if it may be taken now; or a copy, if that is on another ground."""
        if group.budgets and not violate and self._violations(group, dry_run):
            return None
        ground: Ground | None = group.cost.ground
        if self._reclaim and group.cause is PipelineCause.RECLAIM:
            ground = self._reclaim.ground(group.holding, dry_run.gone)
        if ground is None:
            return None
        if ground <= group.cost.ground:
            return group
        return replace(group, cost=group.cost._replace(ground=ground))

    def _violations(self, group: VictimGroup, dry_run: DryRun) -> int:
        """How many of the group's evictions its budgets would not allow."""
        violations = 0
        for uid, count in group.disrupts.items():
            if count > (left := self._budgets.allowed(uid) - dry_run.debits.get(uid, 0)):
                violations += count - max(left, 0)
        return violations


def _within_entire_gang(group: VictimGroup, chosen: list[VictimGroup]) -> bool:
    return any(each.entire_gang and each.gang == group.gang for each in chosen)
