"""Disruption budgets, less the evictions that their status does not show yet."""

from typing import NamedTuple

from berth.model.objects import DisruptionBudget
from berth.model.selectors import matches
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.util.containers import Deadlines, MultiMap
from berth.util.label_index import SelectorIndex
from berth.util.store import Store

_SETTLES_IN = 5.0
"""A status written since an eviction is taken to include it after this many seconds."""
_FORGOTTEN_IN = 120.0


class Debit(NamedTuple):
    """One victim, counted against one budget."""

    version: int
    """The budget's, when the victim was chosen."""
    deleted_at: float = NEVER


class BudgetIndex:
    """A debit comes and goes with its eviction. It outlasts a deletion by a little."""

    def __init__(self, *, strict: bool) -> None:
        self.strict = strict
        self.objects: Store[DisruptionBudget] = Store()
        self._by_namespace: dict[str, SelectorIndex[str]] = {}
        self._debits: dict[str, dict[str, Debit]] = {}
        """By budget and victim."""
        self._in_flight: MultiMap[str, str] = MultiMap()
        """The budgets of each victim whose deletion the API does not show yet."""
        self._deadlines: Deadlines[tuple[str, str]] = Deadlines()
        self._touched: set[str] = set()
        """The budgets that have changed since `ProtectedIndex` last looked."""

    def covering(self, task: Task) -> list[str]:
        """The UIDs of the budgets that evicting the pod would take from."""
        index = self._by_namespace.get(task.namespace)
        if index is None:
            return []
        return [
            budget.uid
            for budget in map(self.objects.by_uid.__getitem__, index.candidates(task))
            if (budget.selector or (budget.covers_all and self.strict))
            and matches(budget.selector, task.labels)
            and task.name not in budget.disrupted
        ]

    def allowed(self, uid: str) -> int:
        """How many more evictions a budget allows. It is negative once the budget is broken."""
        return self.objects.by_uid[uid].allowed - len(self._debits.get(uid, ()))

    def _changed(self, old: DisruptionBudget | None, new: DisruptionBudget | None) -> None:
        for budget, sign in ((old, -1), (new, 1)):
            if budget:
                index = self._by_namespace.setdefault(budget.namespace, SelectorIndex())
                index.apply(budget.uid, budget.selector, sign)
                if not index:
                    del self._by_namespace[budget.namespace]
        either = new or old
        assert either is not None
        self._touched.add(either.uid)
        for victim, debit in list(self._debits.get(either.uid, {}).items()):
            self._set(either.uid, victim, debit if new else None)

    def _debit(self, victim: Task) -> None:
        for uid in self.covering(victim):
            self._set(uid, victim.uid, Debit(self.objects.by_uid[uid].version))

    def _end_eviction(self, victim: str, deleted_at: float | None) -> None:
        """With no time, the victim was not deleted."""
        for uid in list(self._in_flight[victim]):
            version = self._debits[uid][victim].version
            self._set(uid, victim, None if deleted_at is None else Debit(version, deleted_at))

    def _expire(self, now: float) -> bool:
        """Drop the debits that are over. Returns whether there were any."""
        over = list(self._deadlines.due(now))
        for uid, victim in over:
            self._set(uid, victim, None)
        return bool(over)

    def _set(self, uid: str, victim: str, debit: Debit | None) -> None:
        debits, deadline = self._debits.setdefault(uid, {}), NEVER
        self._touched.add(uid)
        if debit:
            debits[victim] = debit
            rewritten = self.objects.by_uid[uid].version > debit.version
            deadline = debit.deleted_at + (_SETTLES_IN if rewritten else _FORGOTTEN_IN)
        else:
            del debits[victim]
            if not debits:
                del self._debits[uid]
        self._in_flight.apply(victim, uid, 1 if debit and deadline == NEVER else -1)
        self._deadlines.set((uid, victim), deadline)
