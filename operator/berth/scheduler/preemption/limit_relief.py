"""Finding victims that bring a task within its queue's limits. They may be on any node."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from berth.ledger.index.node_table import Mask
from berth.ledger.index.queue_tree import Limit
from berth.model.flavors import NodeSet
from berth.model.resources import excess, fits
from berth.model.tasks import Task
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.preemption.devices import by_shared_claim
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.preemption.selection import ResourceOnlyDryRun, VictimSelector
from berth.scheduler.preemption.victims import VictimFinder, VictimGroup
from berth.scheduler.quota import limits

_FIRST_LOOK = 256
_RECENT_TRIED = 32


class LimitRelief:
    def __init__(
        self, preemptible: Preemptible, finder: VictimFinder, selector: VictimSelector
    ) -> None:
        self._ledger, self._preemptible = preemptible.ledger, preemptible
        self._finder, self._selector = finder, selector
        self._recent: deque[str] = deque()
        """Candidates that the last member left over."""

    def choices(
        self, queue: str, pod_filter: PodFilter
    ) -> Iterator[tuple[tuple[Limit, ...], Mask | None]]:
        """The limits to get under, innermost first, and the nodes that this opens; None for all.

        The nodes that need the fewest come first.
        """
        ledger = self._ledger
        found = limits.passed(ledger, queue, pod_filter.task.requests, View.FUTURE)
        passed = list({each.limit[:2]: each.limit for each in found}.values())[::-1]
        by_limits: dict[tuple[int, ...], set[NodeSet]] = {}
        for node_set in ledger.nodes.sets_in(pod_filter.eligible) if passed else ():
            there = tuple(n for n, each in enumerate(passed) if each.scope.covers(node_set))
            by_limits.setdefault(there, set()).add(node_set)
        if not passed:
            yield (), None
        for there in sorted(by_limits, key=len):
            within = ledger.nodes.in_sets(by_limits[there]) & pod_filter.eligible
            yield tuple(passed[n] for n in there), within if len(by_limits) > 1 else None

    def victims(self, task: Task, limit: Limit) -> list[VictimGroup] | None:
        """It looks among the last member's leftovers, then the newest, and then all."""
        ledger, index = self._ledger, self._ledger.preemptible.holders
        left = limits.left_under(ledger, limit, View.FUTURE)
        if not (short := excess({k: n for k, n in task.requests.items() if k in left}, left)):
            return []
        below = self._preemptible.under(limit)
        if not fits(short, {name: int(below.total(name)) for name in short}):
            return None
        holders, dry_run = [index[each] for each in below.classes], ResourceOnlyDryRun(short)
        still = (uid for uid in self._recent if any(uid in each for each in holders))
        leftovers = self._finder.among(ledger.charges[e] for e in islice(still, _RECENT_TRIED))
        selected = self._selector.select(leftovers, dry_run)
        for count in (_FIRST_LOOK, None):
            if selected is None:
                newest = chain.from_iterable(map(index.newest_first, below.cheapest_first()))
                groups = self._finder.among(ledger.charges[uid] for uid in islice(newest, count))
                if not short.keys().isdisjoint(ledger.devices.inventory.served_by):
                    groups = by_shared_claim(ledger, groups)
                self._recent = deque(each.tasks[0].uid for each in groups if dry_run.helps(each))
                selected = self._selector.select(groups, dry_run)
        taken = {each.tasks[0].uid for each in selected.groups} if selected else set()
        while self._recent and self._recent[0] in taken:
            self._recent.popleft()
        return selected.groups if selected else None
