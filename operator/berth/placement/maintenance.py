"""Maintenance windows. Each holds the whole of its nodes, and lends them until it starts."""

from bisect import bisect_right
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.run_times import period
from berth.model.maintenance import MaintenanceWindow
from berth.model.pods import Pod
from berth.model.selectors import matches
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import node_affinity
from berth.placement.base import FilterFailure

REASON = "node(s) had a maintenance window"

_by_end = attrgetter("ends")


def nodes_of(ledger: Ledger, window: MaintenanceWindow) -> Mask:
    return node_affinity.matching(ledger.nodes, (window.selector,))


def closes_at(ledger: Ledger, time: float) -> NDArray[np.float64]:
    """For each node, the start of its first window that has not ended by this time, or NEVER."""
    windows = ledger.nodes.memo("windows", lambda: sorted(ledger.maintenance_windows, key=_order))
    ended = bisect_right(windows, time, key=_by_end)

    def compute() -> NDArray[np.float64]:
        starts = np.full(ledger.nodes.size, NEVER)
        for window in windows[ended:]:
            np.minimum(starts, window.starts, out=starts, where=nodes_of(ledger, window))
        return starts

    return ledger.nodes.memo(("closes at", ended), compute)


def next_window(ledger: Ledger, node_info: NodeInfo, time: float) -> MaintenanceWindow | None:
    """The node's first that has not ended by this time."""
    labels = node_info.node.labels if node_info.node else {}
    left = (each for each in ledger.maintenance_windows if each.ends > time)
    there = (each for each in left if matches(each.selector, labels))
    return min(there, key=attrgetter("starts", "name"), default=None)


def refusal(ledger: Ledger, task: Task, start: float) -> FilterFailure | None:
    """The nodes on which the task would run into a window. `start` is NEVER if it is unknown."""
    if isinstance(task, Pod) and task.belongs_to_node:
        return None
    start, end = (ledger.now, NEVER) if start == NEVER else period(ledger, task, start)
    closes = closes_at(ledger, start)
    # A placeholder goes where its Reservation is.
    if task.timing.accepts_eviction or task.is_placeholder:
        end = min(end, start + task.timing.grace + 1)
    closed = closes < end
    # An owner may use its Reservation for as long as that lasts, and is then a borrower.
    for uid in ledger.reservations.offered_to(task) if isinstance(task, Pod) else ():
        reservation = ledger.reservations.effective.get(uid)
        if reservation and (node_info := ledger.nodes.live(reservation.status.node)):
            closed[node_info.row] &= closes[node_info.row] < reservation.expires
    return FilterFailure(REASON, closed)


def loan(ledger: Ledger, node_info: NodeInfo, task: Task) -> float:
    """When a pod that starts here now must have gone, or may be evicted so that it has."""
    if type(task) is not Pod or task.belongs_to_node or task.is_placeholder:
        return NEVER
    closes = float(closes_at(ledger, ledger.now)[node_info.row])
    return closes if period(ledger, task)[1] <= closes else closes - task.timing.grace


def preferred(ledger: Ledger, task: Task, among: Mask) -> Mask:
    """The nodes on which it would not be evicted for a window, if there are any."""
    start, end = period(ledger, task)
    undisturbed = among & (closes_at(ledger, start) >= end)
    return undisturbed if undisturbed.any() else among


def _order(window: MaintenanceWindow) -> tuple[float, str]:
    return window.ends, window.uid
