"""Finding the fewest units that make enough room: by arithmetic, or in the ledger itself."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from berth.ledger.holds import PipelineCause
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate
from berth.scheduler.preemption import pdb
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state.context import Context


class DryRun(Protocol):
    @property
    def gone(self) -> Mapping[str, Resources]:
        """By queue, what has been taken that the ledger still counts."""

    def helps(self, group: VictimGroup) -> bool: ...

    def apply(self, group: VictimGroup, sign: int) -> None: ...

    def enough(self) -> bool: ...


class ResourceOnlyDryRun:
    """Exact where amounts are all that is lacking, and far cheaper than the ledger."""

    def __init__(self, short: Resources) -> None:
        self._short = dict(short)
        self.gone: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def helps(self, group: VictimGroup) -> bool:
        for name, amount in self._short.items():  # noqa: SIM110  This is the innermost loop.
            if amount > 0 and name in group.frees:
                return True
        return False

    def apply(self, group: VictimGroup, sign: int) -> None:
        short = self._short
        for name in short:
            short[name] -= sign * group.frees.get(name, 0)
        if group.cause is PipelineCause.RECLAIM:
            accumulate(self.gone[group.queue], group.held, sign)

    def enough(self) -> bool:
        return max(self._short.values()) <= 0


class FullDryRun:
    """Evicts in the ledger, and asks every hard rule."""

    def __init__(self, transaction: Transaction, pod: Pod, fits: Callable[[], bool]) -> None:
        self._transaction, self._pod, self._fits = transaction, pod, fits
        self.gone: Mapping[str, Resources] = {}

    def helps(self, group: VictimGroup) -> bool:
        return True

    def apply(self, group: VictimGroup, sign: int) -> None:
        evict(self._transaction, group, self._pod if sign > 0 else None)

    def enough(self) -> bool:
        return self._fits()


def evict(transaction: Transaction, group: VictimGroup, preemptor: Pod | None) -> None:
    """For nobody, it puts the unit back."""
    for pod in group.pods:
        if group.hold:
            transaction.hold(pod.uid, None if preemptor else group.hold)
        else:
            transaction.evict(pod.uid, preemptor.uid if preemptor else None)


class Victims(NamedTuple):
    groups: list[VictimGroup]
    violations: int


class VictimSelector:
    """Keeps to the queues' shares always, and to the disruption budgets if there is a way."""

    def __init__(self, context: Context, queue: str) -> None:
        self._shares, self._queue = context.shares, queue
        self._strict = pdb.strict(context)
        self.allowance = pdb.DisruptionsAllowed(context)

    def select(self, groups: list[VictimGroup], dry_run: DryRun) -> Victims | None:
        """The units come in order of harm. The trial is left as it was found."""
        refused: set[VictimGroup] = set()
        choice = self._fewest(groups, dry_run, refused, violate=False)
        if choice or not refused:
            return choice
        # What may be taken is rationed, and small victims may have used the ration up.
        largest = sorted(groups, key=lambda group: (group.entire_gang, -sum(group.frees.values())))
        choice = self._fewest(largest, dry_run, set(), violate=False)
        if choice or self._strict or not any(group.disrupts for group in refused):
            return choice
        reluctant = sorted(groups, key=refused.__contains__)
        return self._fewest(reluctant, dry_run, set(), violate=True)

    def _fewest(
        self,
        groups: list[VictimGroup],
        dry_run: DryRun,
        refused: set[VictimGroup],
        *,
        violate: bool,
    ) -> Victims | None:
        """Take units until there is enough, then put back all that it can do without."""
        chosen: list[VictimGroup] = []
        enough = False
        for group in groups:
            if not dry_run.helps(group) or (group.gang and _within_entire_gang(group, chosen)):
                continue
            absorbed = (
                [each for each in chosen if each.gang == group.gang] if group.entire_gang else ()
            )
            for each in absorbed:
                self._apply(dry_run, each, -1)
            if not self._may_take(group, dry_run, violate):
                refused.add(group)
                for each in absorbed:
                    self._apply(dry_run, each, 1)
                continue
            for each in absorbed:
                chosen.remove(each)
            chosen.append(group)
            self._apply(dry_run, group, 1)
            if enough := dry_run.enough():
                break
        for group in chosen[-2::-1] if enough else ():
            self._apply(dry_run, group, -1)
            if dry_run.enough():
                chosen.remove(group)
            else:
                self._apply(dry_run, group, 1)
        violations = 0
        for group in chosen:
            self._apply(dry_run, group, -1)
            violations += self.allowance.violations(group.disrupts) if group.disrupts else 0
        return Victims(chosen, violations) if enough else None

    def _may_take(self, group: VictimGroup, dry_run: DryRun, violate: bool) -> bool:
        if group.disrupts and not violate and self.allowance.violations(group.disrupts):
            return False
        return group.cause is not PipelineCause.RECLAIM or self._shares.is_reclaimable(
            group.queue, self._queue, group.held, dry_run.gone
        )

    def _apply(self, dry_run: DryRun, group: VictimGroup, sign: int) -> None:
        dry_run.apply(group, sign)
        if group.disrupts:
            self.allowance.spend(group.disrupts, sign)


def _within_entire_gang(group: VictimGroup, chosen: list[VictimGroup]) -> bool:
    return any(each.entire_gang and each.gang == group.gang for each in chosen)
