"""Evicting early for maintenance, where a disruption budget lets only a few pods go at a time."""

from berth.model.maintenance import MaintenanceWindow
from berth.model.pods import Pod
from berth.model.times import NEVER
from berth.scheduler.controllers import drain
from berth.scheduler.state.context import Context
from berth.util.containers import Deadlines

_READY_AGAIN = 60.0
"""What a replacement is allowed, to count towards its budget before the next pod must go."""

Group = tuple[str, float]
"""A budget's UID, and the start of the windows by which its pods must be gone."""


class BudgetRounds:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._groups: dict[Group, dict[str, tuple[Pod, MaintenanceWindow]]] = {}
        self._on_node: dict[str, list[tuple[Group, str]]] = {}
        self._changed: set[Group] = set()
        self._blocked: set[Group] = set()
        self.deadlines: Deadlines[Group] = Deadlines()

    def set_pods(self, node: str, pods: list[tuple[Pod, MaintenanceWindow]]) -> None:
        """Say which pods of a node are still to be evicted."""
        for group, uid in self._on_node.pop(node, ()):
            self._groups[group].pop(uid, None)
            self._changed.add(group)
        for pod, window in pods:
            for budget in self._context.ledger.budgets.covering(pod):
                self._groups.setdefault(group := (budget, window.starts), {})[pod.uid] = pod, window
                self._on_node.setdefault(node, []).append((group, pod.uid))
                self._changed.add(group)

    def run(self, *, budgets_changed: bool) -> None:
        groups = self._changed.union(self.deadlines.due(self._context.ledger.now))
        groups |= self._blocked if budgets_changed else set()
        self._changed, self._blocked = set(), self._blocked - groups
        for group in sorted(groups):
            self.deadlines.set(group, self._evict_due(group))
            if not self._groups.get(group):
                self._groups.pop(group, None)

    def _evict_due(self, group: Group) -> float:
        """Evict the oldest until the rest can go in the rounds that are left."""
        ledger, (uid, start) = self._context.ledger, group
        budget = ledger.budgets.objects.by_uid.get(uid)
        members = sorted(
            self._groups.get(group, {}).values(), key=lambda e: (e[0].created, e[0].uid)
        )
        if not (budget and members):
            return NEVER
        grace = max(pod.timing.grace for pod, _ in members)
        at_a_time = max(budget.when_healthy, budget.allowed, 1)
        for index, (pod, window) in enumerate(members):
            later_rounds = (len(members) - index - 1) // at_a_time
            due = start - grace - later_rounds * (grace + _READY_AGAIN)
            if not later_rounds or due > ledger.now:
                return due if later_rounds else NEVER
            current = ledger.pods.by_uid.get(pod.uid)
            if current and current.running and drain.evict(self._context, window, current):
                self._blocked.add(group)
        return NEVER
