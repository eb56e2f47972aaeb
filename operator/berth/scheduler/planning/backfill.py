"""Lending room that is held for a later start to a pod that will have ended by then."""

from berth.ledger.devices.window import FUTURE, Window
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.holds import Allocation
from berth.model.reservations import ReservationTask
from berth.model.resources import Resources, excess, fits
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.base import View
from berth.placement.devices import held
from berth.placement.filter import PodFilter


def end_of(ledger: Ledger, task: Task) -> float:
    """When the task would be gone if it started now, with its grace period."""
    if isinstance(task, ReservationTask):
        return ledger.reservations.effective[task.uid].expires
    return ledger.now + task.timing.runtime + task.timing.grace


def lendable(node_info: NodeInfo, task: Task, end: float) -> Resources:
    if _lends_on_notice(node_info, task):
        return excess(node_info.allocatable, node_info.from_future)
    return node_info.future(end)


def loan_window(node_info: NodeInfo, task: Task, end: float) -> Window:
    """For the devices of a task that borrows here."""
    return View.IDLE.window(-NEVER if _lends_on_notice(node_info, task) else end)


def return_deadline(
    ledger: Ledger, node_info: NodeInfo, task: Task, end: float, allocation: Allocation
) -> float:
    """When a pod placed here must have given the room back; NEVER if nobody else counts on it."""
    if fits(task.requests, node_info.future()) and not held.problem(
        ledger, task, allocation, FUTURE
    ):
        return NEVER
    if _lends_on_notice(node_info, task):
        return int(ledger.now)
    starts = (charge.start for charge in node_info.held_ahead.values())
    return min((start for start in starts if start is not None and start >= end), default=NEVER)


def backfill_nodes(ledger: Ledger, pod_filter: PodFilter) -> Mask | None:
    """The nodes where the pod may bind now on borrowed room."""
    task, end = pod_filter.task, end_of(ledger, pod_filter.task)
    if not ledger.nodes.held_ahead or (end == NEVER and not task.timing.accepts_eviction):
        return None
    rows = [
        node_info.row
        for node_info in ledger.nodes.held_ahead.values()
        if pod_filter.eligible[node_info.row]
        and fits(task.requests, node_info.idle())
        and fits(task.requests, lendable(node_info, task, end))
        and pod_filter.finds_devices(node_info, loan_window(node_info, task, end))
    ]
    if not rows:
        return None
    mask = pod_filter.eligible & False
    mask[rows] = True
    mask = pod_filter.allowed(View.IDLE, mask)
    return mask if mask.any() else None


def _lends_on_notice(node_info: NodeInfo, task: Task) -> bool:
    """Whether the task may borrow from a hold with no known start: it must accept eviction."""
    return task.timing.accepts_eviction and all(
        each.start is None for each in node_info.held_ahead.values()
    )
