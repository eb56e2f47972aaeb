"""The preemptible pods that a disruption budget protects, because it allows no more evictions.

With it, a search for victims passes over their nodes without looking at each pod. It is brought up
to date when it is read, so a budget's status costs nothing while nobody preempts.
"""

from collections.abc import Iterator, Mapping

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.budgets import BudgetIndex
from berth.ledger.index.pod_counts import PodCounts
from berth.ledger.index.preemptible import PreemptibleIndex
from berth.model.objects import DisruptionBudget
from berth.model.selectors import PodSelector


class ProtectedIndex:
    def __init__(
        self,
        preemptible: PreemptibleIndex,
        charges: Mapping[str, Charge],
        pod_counts: PodCounts,
        budgets: BudgetIndex,
    ) -> None:
        self._index, self._charges = preemptible, charges
        self._pod_counts, self._budgets = pod_counts, budgets
        self._exhausted: dict[str, DisruptionBudget] = {}
        self._protected: dict[str, Charge] = {}
        self._stale: set[str] = set()
        """The tasks that have to be judged again."""

    def current(self) -> PreemptibleIndex:
        """The ledger's `preemptible`, with the protected pods marked."""
        budgets = self._budgets
        while budgets._touched:
            uid = budgets._touched.pop()
            old, new = self._exhausted.pop(uid, None), None
            if budgets.allowed(uid) <= 0:
                new = self._exhausted[uid] = budgets.objects.by_uid[uid]
            if old != new:
                self._doubt(old)
                self._doubt(new)
        while self._stale:
            charge = self._charges[self._stale.pop()]
            self._set(charge, self._is_protected(charge))
        return self._index

    def _apply(self, charge: Charge, sign: int) -> None:
        if sign < 0:
            self._stale.discard(charge.task.uid)
            self._set(charge, False)
        elif self._exhausted:
            self._stale.add(charge.task.uid)

    def _forget_budget(self, uid: str) -> None:
        self._budgets._touched.discard(uid)
        self._doubt(self._exhausted.pop(uid, None))

    def _doubt(self, budget: DisruptionBudget | None) -> None:
        if budget and (budget.selector or self._budgets.strict):
            covered = self._pod_counts.counted_in(
                PodSelector.within(budget.namespace, budget.selector)
            )
            self._stale.update(charge.task.uid for charge in covered)

    def _is_protected(self, charge: Charge) -> bool:
        if charge.preemptibility is Preemptibility.NEVER or not charge.task.node:
            return False
        return not self._exhausted.keys().isdisjoint(self._budgets.covering(charge.task))

    def _set(self, charge: Charge, protected: bool) -> None:
        uid = charge.task.uid
        if protected != (uid in self._protected):
            if protected:
                self._protected[uid] = charge
            else:
                del self._protected[uid]
            self._index._set_protected(charge, protected)

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        if not (self._exhausted or self._protected):
            return
        budgets = self._budgets
        self.current()
        exhausted = {each.uid: each for each in budgets.objects if budgets.allowed(each.uid) <= 0}
        yield "budgets", exhausted == self._exhausted
        for uid in self._charges.keys() | self._protected.keys():
            self.current()
            charge = self._charges.get(uid)
            yield (
                uid,
                self._protected.get(uid)
                is (charge if charge and self._is_protected(charge) else None),
            )
