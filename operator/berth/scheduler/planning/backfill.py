"""Lending room that is held ahead to a pod that will be out of the way in time."""

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.resources import Resources, excess, fits
from berth.model.times import NEVER
from berth.placement.base import View
from berth.placement.filter import PodFilter


def end_of(ledger: Ledger, pod: Pod) -> float:
    """When it would be gone, were it to start now."""
    if pod.template:
        return ledger.reservations.effective[pod.uid].expires
    return ledger.now + pod.timing.runtime + pod.timing.grace


def lendable(node_info: NodeInfo, pod: Pod, end: float) -> Resources:
    if _lends_on_notice(node_info, pod):
        return excess(node_info.allocatable, node_info.from_future)
    return node_info.future(end)


def return_deadline(ledger: Ledger, node_info: NodeInfo, pod: Pod, end: float) -> float:
    """When a pod placed here must have given the room back; NEVER if nobody else counts on it."""
    if not node_info.held_ahead or fits(pod.requests, node_info.future()):
        return NEVER
    if _lends_on_notice(node_info, pod):
        return int(ledger.now)
    starts = (charge.start for charge in node_info.held_ahead.values())
    return min((start for start in starts if start is not None and start >= end), default=NEVER)


def backfill_nodes(ledger: Ledger, pod_filter: PodFilter) -> Mask | None:
    """The nodes where the pod may bind now on borrowed room."""
    pod, end = pod_filter.pod, end_of(ledger, pod_filter.pod)
    if not ledger.nodes.held_ahead or (end == NEVER and not pod.timing.accepts_eviction):
        return None
    rows = [
        node_info.row
        for node_info in ledger.nodes.held_ahead.values()
        if pod_filter.eligible[node_info.row]
        and fits(pod.requests, node_info.idle())
        and fits(pod.requests, lendable(node_info, pod, end))
    ]
    if not rows:
        return None
    mask = pod_filter.eligible & False
    mask[rows] = True
    mask = pod_filter.allowed(View.IDLE, mask)
    return mask if mask.any() else None


def _lends_on_notice(node_info: NodeInfo, pod: Pod) -> bool:
    """With no known start there is no safe end, so only a pod that accepts eviction may borrow."""
    return pod.timing.accepts_eviction and all(
        each.start is None for each in node_info.held_ahead.values()
    )
