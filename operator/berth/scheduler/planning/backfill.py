"""Lending room that is held for a later start to a pod that will have ended or been evicted."""

from collections.abc import Iterator

from berth.ledger.charges import Presence
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.run_times import period
from berth.model.holds import Allocation
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import fits
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import resources
from berth.placement.base import View
from berth.placement.devices import held
from berth.placement.filter import PodFilter

EVICTABLE = -NEVER
"""The end of a task that accepts eviction. It is before every start, so no hold is in its way."""


def ends(ledger: Ledger, node_info: NodeInfo, task: Task, view: View) -> Iterator[float]:
    """The times until which the task could borrow here, the better terms first.

    Room that is still to be released is lent only by bookings, whose start cannot come early.
    """
    if not node_info.held_ahead or isinstance(task, ExpectedMember):
        return
    if view is View.IDLE:
        if (end := period(ledger, task)[1]) != NEVER:
            yield end
        if task.timing.accepts_eviction and _evictable_from(ledger, node_info, task) >= ledger.now:
            yield EVICTABLE
    elif isinstance(task, Pod) and task.timing.is_bounded and node_info.is_only_booked:
        yield period(ledger, task, released_by(ledger, node_info))[1]


def return_deadline(
    ledger: Ledger, node_info: NodeInfo, task: Task, end: float, allocation: Allocation
) -> float:
    """When a pod placed here must give the room back; NEVER if nobody else counts on it."""
    if fits(task.requests, node_info.future()) and not held.problem(
        ledger, task, allocation, FUTURE
    ):
        return NEVER
    if end == EVICTABLE:
        return int(_evictable_from(ledger, node_info, task))
    starts = (charge.start for charge in node_info.held_ahead.values())
    return min((start for start in starts if start is not None and start >= end), default=NEVER)


def backfill_nodes(ledger: Ledger, pod_filter: PodFilter, view: View) -> Mask | None:
    """The nodes where the pod fits on borrowed room."""
    task = pod_filter.task
    if not (period(ledger, task)[1] != NEVER or task.timing.accepts_eviction):
        return None
    rows = [
        node_info.row
        for node_info in ledger.nodes.held_ahead.values()
        if pod_filter.eligible[node_info.row]
        and resources.fit_on(node_info, task.requests, view, EVICTABLE)
        and any(
            fits(task.requests, node_info.future(end))
            and pod_filter.finds_devices(node_info, view.window(end))
            for end in ends(ledger, node_info, task, view)
        )
    ]
    if not rows:
        return None
    mask = pod_filter.eligible & False
    mask[rows] = True
    mask = pod_filter.allowed(view, mask)
    return mask if mask.any() else None


def _evictable_from(ledger: Ledger, node_info: NodeInfo, task: Task) -> float:
    """A job may be ready at any time. For a booking, a borrower goes a grace period ahead."""
    return min(
        each.start - task.timing.grace if each.is_reservation and each.start else ledger.now
        for each in node_info.held_ahead.values()
    )


def released_by(ledger: Ledger, node_info: NodeInfo) -> float:
    """When the pods that are leaving the node will have gone."""
    going = (e.task for e in node_info.charges.values() if e.presence is Presence.RELEASING)
    times = (e.deleted or ledger.now + e.timing.grace for e in going if isinstance(e, Pod))
    return max(times, default=ledger.now)
