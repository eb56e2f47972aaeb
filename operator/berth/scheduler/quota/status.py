"""What a queue has, wants and is entitled to, in total and by flavor."""

from collections.abc import Iterator

from berth.ledger.index.queue_tree import parent_in
from berth.ledger.ledger import Ledger
from berth.model.flavors import QuotaScope
from berth.model.queues import QueueAmounts, QueueStatus
from berth.model.resources import NOTHING, PODS, Resources, accumulate, grain, round_down, total
from berth.scheduler.quota import warnings
from berth.scheduler.quota.fair_share import FairShares


class QueueStatuses:
    """For one look at the queues. It keeps sums that go out of date when the ledger changes."""

    def __init__(self, ledger: Ledger, shares: FairShares) -> None:
        self._ledger, self._shares = ledger, shares
        shares.refresh(ledger.changes)
        self._deserved_below: dict[str, dict[QuotaScope, dict[str, int]]] = {}

    def of(self, name: str) -> QueueStatus:
        ledger, (amounts, flavors) = self._ledger, self.amounts(name)
        warning = warnings.warning(
            ledger, ledger.queues.by_name[name], self._siblings_deserve(name)
        )
        return QueueStatus(*amounts, ledger.queues.problems.get(name, ""), warning, flavors)

    def amounts(self, name: str) -> tuple[QueueAmounts, dict[str, QueueAmounts]]:
        """In total, and by flavor if there are Flavors."""
        ledger, usage = self._ledger, self._ledger.usage
        queue = ledger.queues.by_name[name]
        totals = [each.of(name) for each in (usage.from_idle, usage.pipelined, usage.pending)]
        shares: dict[str, dict[str, float]] = {}
        for (node_set, resource), amount in self._shares.shares(name):
            there = shares.setdefault(node_set.flavor, {})
            there[resource] = there.get(resource, 0) + amount
        # A share is in whole devices unless the queue holds, wants or names a part of one.
        known = [*totals, *(each for _, quota in queue.quotas() for each in quota)]
        by_flavor = {
            flavor: {key: _rounded(key, amount, known) for key, amount in there.items()}
            for flavor, there in shares.items()
        }
        # A pod that could use several node sets is demand in each, but it wants only one.
        wanted = total((usage.from_future.of(name), totals[2]))
        share = {
            key: min(amount, wanted.get(key, 0), queue.limit.get(key, amount))
            for key, amount in total(by_flavor.values()).items()
        }
        flavors = dict(self._flavors(name, by_flavor)) if ledger.flavors else {}
        return QueueAmounts(*map(_shown, (*totals, share))), flavors

    def _flavors(
        self, name: str, shares: dict[str, dict[str, int]]
    ) -> Iterator[tuple[str, QueueAmounts]]:
        usage, pending = self._ledger.usage, self._shares.demand.by_flavor(name)
        named = (scope.flavor for scope in self._ledger.queues.by_name[name].scoped)
        used = (each.flavor for each in usage.from_idle.by_node_set(name))
        for flavor in sorted({*named, *used, *shares, *pending} - {""}):
            held = (
                each.of(name, QuotaScope(flavor)) for each in (usage.from_idle, usage.pipelined)
            )
            amounts = *held, pending.get(flavor, NOTHING), shares.get(flavor, NOTHING)
            yield flavor, QueueAmounts(*map(_shown, amounts))

    def _siblings_deserve(self, name: str) -> warnings.Deserved:
        queues = self._ledger.queues
        if (parent := parent_in(queues.ancestors[name])) not in self._deserved_below:
            sums = self._deserved_below[parent] = {}
            for child in map(queues.by_name.__getitem__, queues.children[parent]):
                for scope, quota in child.quotas():
                    accumulate(sums.setdefault(scope, {}), quota.deserved)
        return self._deserved_below[parent]


def _rounded(name: str, share: float, known: list[Resources]) -> int:
    step = grain(name, *(each.get(name, 0) for each in known))
    return round_down(share + 1e-6 * step, step)


def _shown(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount and name != PODS}
