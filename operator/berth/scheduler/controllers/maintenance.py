"""Each MaintenanceWindow's life: evicting in time for it, and saying what is still in its way.

The work is by node, so that an event costs the same however large or many the windows are.
"""

from collections.abc import Collection, Iterable
from heapq import nsmallest
from itertools import chain

from berth.ledger.changes import Changes
from berth.ledger.events import ClusterEvent
from berth.ledger.index.node_info import NodeInfo
from berth.model.maintenance import MaintenanceWindow, WindowPhase, WindowStatus
from berth.model.reservations import Condition
from berth.model.selectors import matches
from berth.model.times import NEVER
from berth.placement import maintenance
from berth.scheduler.controllers.budget_rounds import BudgetRounds
from berth.scheduler.controllers.drain import NodeDrain, drain, last_first
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.util.containers import Deadlines

_LISTED = 32
_PODS_A_CYCLE = 1000
_NODES_A_SECOND = 200
"""A status is summed over all nodes, so that of a large window is written less often."""


class MaintenanceController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._windows_of: dict[str, list[MaintenanceWindow]] = {}
        """By node, those that have not ended."""
        self._drains: dict[str, dict[str, NodeDrain]] = {}
        """By the window's UID, and by node."""
        self._stale: dict[str, None] = {}
        self._blocked: dict[str, None] = {}
        self._evictions: Deadlines[str] = Deadlines()
        self._statuses: Deadlines[str] = Deadlines()
        self._rests_until: dict[str, float] = {}
        self._rounds = BudgetRounds(context)
        if context.ledger.maintenance_windows:
            self._select([each.name for each in context.ledger.nodes])

    @property
    def next_deadline(self) -> float:
        if self._stale:
            return self._context.ledger.now
        return min(self._evictions.next, self._statuses.next, self._rounds.deadlines.next)

    def run(self, changes: Changes, node_infos: Iterable[NodeInfo]) -> None:
        """`node_infos` are the nodes on which anything changed."""
        ledger, budgets_changed = self._context.ledger, ClusterEvent.BUDGETS in changes.events
        if not (ledger.maintenance_windows or changes.windows or self.next_deadline <= ledger.now):
            return
        self._select(changes.nodes)
        stale = [each.name for each in node_infos if each.name in self._windows_of]
        stale += self._evictions.due(ledger.now)
        stale += self._blocked if budgets_changed or changes.gangs else ()
        stale += self._windows_of if changes.budget_selectors else ()
        self._stale |= dict.fromkeys(stale)
        for uid in changes.windows:
            self._status_changed(uid)
        pods = 0
        while self._stale and pods < _PODS_A_CYCLE:
            pods += self._drain(next(iter(self._stale)))
        if self._stale:
            return
        self._rounds.run(budgets_changed=budgets_changed)
        for uid in list(self._statuses.due(ledger.now)):
            self._write_status(uid)

    def _select(self, names: Collection[str]) -> None:
        """Find the windows of these nodes again. A changed window counts as changed nodes."""
        ledger = self._context.ledger
        windows = [e for e in ledger.maintenance_windows if e.ends > ledger.now] if names else []
        for name in names:
            node = node_info.node if (node_info := ledger.nodes.live(name)) else None
            for old in self._windows_of.pop(name, ()):
                self._drains.get(old.uid, {}).pop(name, None)
                self._status_changed(old.uid)
                self._rounds.set_pods(name, [])
                self._stale[name] = None
            if found := [each for each in windows if node and matches(each.selector, node.labels)]:
                self._windows_of[name], self._stale[name] = found, None

    def _drain(self, name: str) -> int:
        """Returns how many pods it has looked at."""
        del self._stale[name]
        self._blocked.pop(name, None)
        node_info, found = self._context.ledger.nodes.live(name), {}
        for window in self._windows_of.get(name, ()) if node_info else ():
            assert node_info is not None
            with IsolateErrors(self._context, window):
                found[window.uid] = window, drain(self._context, window, node_info)
        for uid, (_, each) in found.items():
            self._drains.setdefault(uid, {})[name] = each
            self._status_changed(uid)
            self._blocked |= {name: None} if each.is_blocked else {}
        self._evictions.set(name, min((each.next_due for _, each in found.values()), default=NEVER))
        self._rounds.set_pods(name, [(p, w) for w, each in found.values() for p in each.to_evict])
        return 1 + (len(node_info.charges) * len(found) if node_info else 0)

    def _status_changed(self, uid: str) -> None:
        self._statuses.no_later(uid, self._rests_until.get(uid, self._context.ledger.now))

    def _write_status(self, uid: str) -> None:
        ledger, drains = self._context.ledger, self._drains.get(uid, {}).values()
        if (window := ledger.maintenance_windows.by_uid.get(uid)) is None:
            self._drains.pop(uid, None)
            self._rests_until.pop(uid, None)
            return
        self._rests_until[uid] = ledger.now + len(drains) // _NODES_A_SECOND
        nodes = int(maintenance.nodes_of(ledger, window).sum())
        status = _status(window, nodes, drains, ledger.now)
        if ledger.settings.primary and status != window.status:
            self._context.sink.write_status(window, status)


def _status(
    window: MaintenanceWindow, nodes: int, drains: Collection[NodeDrain], now: float
) -> WindowStatus:
    lists = [each.in_the_way for each in drains if each.in_the_way]
    worst = nsmallest(_LISTED, lists, key=lambda each: last_first(each[0]))
    listed = tuple(nsmallest(_LISTED, chain.from_iterable(worst), key=last_first))
    remaining, empty_at = sum(map(len, lists)), max((e.empty_at for e in drains), default=-NEVER)
    is_empty = empty_at == -NEVER
    if is_empty:
        empty_at = min(window.status.empty_at, int(now))
    if window.ends <= min(empty_at, now) or not nodes:
        empty_at = NEVER  # It has ended before its nodes were empty, or has none.
    phase, message = _phase(window, nodes, remaining, now)
    is_drained = phase is WindowPhase.ACTIVE and is_empty and nodes > 0
    reason, old = "Drained" if is_drained else str(phase), window.status.drained
    since = old.since if old and old.reason == reason else int(now)
    drained = Condition("Drained", is_drained, reason, message, since)
    return WindowStatus(phase, nodes, remaining, listed, empty_at, drained)


def _phase(
    window: MaintenanceWindow, nodes: int, remaining: int, now: float
) -> tuple[WindowPhase, str]:
    if window.problem:
        return WindowPhase.INVALID, f"It closes no node: {window.problem}."
    if now >= window.ends:
        return WindowPhase.FINISHED, "Its nodes are back in service."
    phase = WindowPhase.PENDING if now < window.starts else WindowPhase.ACTIVE
    if not nodes:
        return phase, "No node matches its nodeSelector."
    not_yet = "It has not started. " if phase is WindowPhase.PENDING else ""
    return phase, f"{not_yet}Pods and Reservations in the way: {remaining or 'none'}."
