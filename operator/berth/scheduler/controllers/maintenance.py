"""Each MaintenanceWindow's life: evicting in time for it, and saying what is still in its way."""

import math
from collections import Counter
from collections.abc import Iterator
from heapq import nsmallest

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge, Preemptibility, Presence
from berth.ledger.events import ClusterEvent
from berth.ledger.index.node_info import NodeInfo
from berth.model.holds import TaskStatus
from berth.model.maintenance import InTheWay, MaintenanceWindow, Obstacle, WindowPhase, WindowStatus
from berth.model.pods import Pod
from berth.model.reservations import Condition
from berth.model.selectors import matches
from berth.model.times import NEVER
from berth.placement import maintenance
from berth.scheduler.preemption import evictions
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.scheduler.state.gang_info import evicted_with, get_gang_info
from berth.util.containers import Deadlines

_LISTED = 32
_PODS_A_SECOND = 1000
"""A window is gone through whole, so one with many pods is looked at less often."""
_READY_AGAIN = 60.0
"""What a replacement is allowed, to count towards its budget before the next pod must go."""


class MaintenanceController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.deadlines: Deadlines[str] = Deadlines()
        self._rests_until: dict[str, float] = {}

    def run(self, changes: Changes, node_infos: list[NodeInfo]) -> None:
        """`node_infos` are the nodes on which anything changed."""
        ledger, windows = self._context.ledger, self._context.ledger.maintenance_windows
        for uid in changes.windows - windows.by_uid.keys():
            self._rests_until.pop(uid, None)
            self.deadlines.set(uid, NEVER)
        rows = [each.row for each in node_infos] if windows else []
        anywhere = changes.nodes or changes.gangs or ClusterEvent.BUDGETS in changes.events
        for window in windows:
            touched = window.ends > ledger.now and (
                anywhere or (rows and maintenance.nodes_of(ledger, window)[rows].any())
            )
            if touched or window.uid in changes.windows:
                self.deadlines.no_later(window.uid, self._rests_until.get(window.uid, ledger.now))
        for window in [windows.by_uid[uid] for uid in self.deadlines.due(ledger.now)]:
            with IsolateErrors(self._context, window):
                self._reconcile(window)

    def _reconcile(self, window: MaintenanceWindow) -> None:
        context, ledger = self._context, self._context.ledger
        drain = _Drain(context, window)
        self.deadlines.set(window.uid, min(drain.evict(), window.next_change(ledger.now)))
        self._rests_until[window.uid] = ledger.now + len(drain.pods) // _PODS_A_SECOND
        if ledger.settings.primary and (status := drain.status()) != window.status:
            context.sink.write_status(window, status)


class _Drain:
    """One look at a window's nodes."""

    def __init__(self, context: Context, window: MaintenanceWindow) -> None:
        self._context, self._ledger, self._window = context, context.ledger, window
        ledger = context.ledger
        rows = maintenance.nodes_of(ledger, window).nonzero()[0].tolist()
        self._nodes = list(map(ledger.nodes.at, rows))
        self._open = self._nodes if window.ends > ledger.now else []
        tasks = (charge.task for each in self._open for charge in each.charges.values())
        self.pods = [
            task
            for task in tasks
            if type(task) is Pod and task.node and not (task.belongs_to_node or task.is_placeholder)
        ]
        self._due = self._eviction_times()
        self._blocked: dict[str, Obstacle] = {}

    def evict(self) -> float:
        """Evict those that are due. Returns when the next one is."""
        ledger = self._ledger
        for uid, due in sorted(self._due.items(), key=lambda each: each[1]):
            if due > ledger.now:
                return due
            pod = ledger.pods.by_uid[uid]
            if uid in ledger.preemptor_of or uid in self._blocked or not self._is_in_pool(pod):
                continue
            pods = evicted_with(ledger, pod)
            if obstacle := self._obstacle(pods):
                self._blocked |= dict.fromkeys((each.uid for each in pods), obstacle)
            else:
                evictions.evict_for_maintenance(self._context, pods, self._window)
        return NEVER

    def status(self) -> WindowStatus:
        window, now = self._window, self._ledger.now
        fates = [(pod, *self._fate(self._ledger.charges[pod.uid])) for pod in self.pods]
        found = [
            InTheWay("Pod", pod.namespace, pod.name, pod.node, reason, _whole(gone))
            for pod, reason, gone in fates
            if gone > window.starts or reason is Obstacle.TO_BE_EVICTED or now >= window.starts
        ]
        found += self._reservations()
        empty_at = window.status.empty_at
        if self._open:
            empty_at = max((_whole(e) for _, _, e in fates), default=min(empty_at, int(now)))
        elif empty_at > window.ends:
            empty_at = NEVER
        listed = tuple(nsmallest(_LISTED, found, key=lambda each: (-each.until, each)))
        phase, drained = self._phase(len(found))
        return WindowStatus(phase, len(self._nodes), len(found), listed, empty_at, drained)

    def _eviction_times(self) -> dict[str, float]:
        """Pods under one disruption budget can go only a few at a time, so they begin earlier."""
        ledger, window, turns = self._ledger, self._window, Counter[str]()
        found: dict[str, float] = {}
        for pod in sorted(filter(self._may_evict, self.pods), key=lambda each: each.path):
            charge, grace = ledger.charges[pod.uid], pod.timing.grace
            due = window.starts - grace
            if ledger.now <= pod.expected_end <= window.starts:
                due = max(due, pod.expected_end)  # It may yet finish.
            elif budgets := ledger.budgets.covering(pod):
                rounds = max(turns[uid] // max(ledger.budgets.allowed(uid), 1) for uid in budgets)
                turns.update(budgets)
                due -= rounds * (grace + _READY_AGAIN)
            found[pod.uid] = due if window.evicts else max(due, charge.evictable_from)
        return found

    def _may_evict(self, pod: Pod) -> bool:
        """Berth cannot keep others' pods off the nodes, so one that came too late is left alone."""
        ledger, window, charge = self._ledger, self._window, self._ledger.charges[pod.uid]
        if charge.presence is not Presence.LIVE:
            return False
        if charge.evictable_from <= window.starts:
            return True
        came_in_time = pod.created <= max(window.starts - pod.timing.grace, window.created)
        return window.evicts and (came_in_time or ledger.is_responsible_for(pod.scheduler))

    def _is_in_pool(self, pod: Pod) -> bool:
        node = self._ledger.nodes.by_name[pod.node].node
        return node is not None and matches(self._ledger.settings.node_selector, node.labels)

    def _obstacle(self, pods: list[Pod]) -> Obstacle | None:
        ledger, budgets = self._ledger, self._ledger.budgets
        if any(ledger.charges[pod.uid].preemptibility is Preemptibility.NEVER for pod in pods):
            return Obstacle.REFUSED
        assumed = get_gang_info(ledger, key).assumed if (key := pods[0].gang_key) else ()
        if any(ledger.status(each.uid) is TaskStatus.BINDING for each in assumed):
            return Obstacle.TO_BE_EVICTED  # Once it is known whether that member has been bound.
        debits = Counter(uid for pod in pods for uid in budgets.covering(pod))
        return (
            Obstacle.BUDGET if any(n > budgets.allowed(uid) for uid, n in debits.items()) else None
        )

    def _fate(self, charge: Charge) -> tuple[Obstacle, float]:
        """What becomes of a pod, and when it is expected to be gone."""
        pod, now = self._ledger.pods.by_uid[charge.task.uid], self._ledger.now
        if charge.presence is Presence.STUCK:
            return Obstacle.TERMINATING, NEVER
        if charge.presence is Presence.RELEASING:
            return Obstacle.TERMINATING, pod.deleted or now + pod.timing.grace
        ends = pod.expected_end + pod.timing.grace
        ends = ends if ends >= now else NEVER
        if obstacle := self._blocked.get(pod.uid):
            return obstacle, ends
        if (due := self._due.get(pod.uid, NEVER)) < pod.expected_end or ends == NEVER != due:
            return Obstacle.TO_BE_EVICTED, due + pod.timing.grace
        return Obstacle.NO_KNOWN_END if ends == NEVER else Obstacle.ENDS_LATER, ends

    def _reservations(self) -> Iterator[InTheWay]:
        reservations, window = self._ledger.reservations, self._window
        for node_info in self._open:
            for each in map(
                reservations.effective.__getitem__, reservations.on_node[node_info.name]
            ):
                if each.starts < window.ends and each.expires > window.starts:
                    names = "Reservation", "", each.name, node_info.name
                    yield InTheWay(*names, Obstacle.CANNOT_MOVE, each.expires)

    def _phase(self, in_the_way: int) -> tuple[WindowPhase, Condition]:
        window, now = self._window, self._ledger.now
        count = f"{in_the_way} in the way."
        if window.problem:
            phase, message = WindowPhase.INVALID, f"It closes no node: {window.problem}."
        elif now >= window.ends:
            phase, message = WindowPhase.FINISHED, "Its nodes are back in service."
        elif now < window.starts:
            phase, message = WindowPhase.PENDING, f"It has not started, and has {count}"
        else:
            phase, message = WindowPhase.ACTIVE, f"It has {count}"
        if not (self._nodes or window.problem):
            message = "No node matches its nodeSelector."
        is_drained = phase is WindowPhase.ACTIVE and bool(self._nodes) and not self.pods
        reason, old = "Drained" if is_drained else str(phase), window.status.drained
        since = old.since if old and old.reason == reason else int(now)
        return phase, Condition("Drained", is_drained, reason, message, since)


def _whole(time: float) -> float:
    return time if time == NEVER else math.ceil(time)
