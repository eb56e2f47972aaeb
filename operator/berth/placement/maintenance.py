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


def refusal(ledger: Ledger, task: Task, start: float | None, until: float) -> FilterFailure | None:
    """The nodes on which the task would run into a window, from `start` or else from now.

    `until` is the end of the Reservation that it is an owner of. A window evicts it after that.
    """
    if isinstance(task, Pod) and task.belongs_to_node:
        return None
    start, end = period(ledger, task, start)
    # A placeholder goes where its Reservation is.
    if task.timing.accepts_eviction or task.is_placeholder:
        end = min(end, start + task.timing.grace + 1)
    return FilterFailure(REASON, closes_at(ledger, start) < min(end, until))


def preferred(ledger: Ledger, task: Task, among: Mask) -> Mask:
    """The nodes on which it would not be evicted for a window, if there are any."""
    start, end = period(ledger, task)
    undisturbed = among & (closes_at(ledger, start) >= end)
    return undisturbed if undisturbed.any() else among


def _order(window: MaintenanceWindow) -> tuple[float, str]:
    return window.ends, window.uid
