"""Lending room that is held ahead to a pod that will be out of the way in time."""

from berth.ledger.index.node_info import Room
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.resources import Resources, excess, fits
from berth.model.times import NEVER
from berth.placement.base import When
from berth.placement.filter import Fit


def end_of(ledger: Ledger, pod: Pod) -> float:
    """When it would be gone, were it to start now."""
    if pod.template:
        return ledger.reserved.current[pod.uid].expires
    return ledger.now + pod.timing.runtime + pod.timing.grace


def lendable(room: Room, pod: Pod, end: float) -> Resources:
    if _lends_on_notice(room, pod):
        return excess(room.allocatable, room.later)
    return room.future(end)


def due_back(ledger: Ledger, room: Room, pod: Pod, end: float) -> float:
    """When a pod placed here must have given the room back; NEVER if nobody else counts on it."""
    if not room.ahead or fits(pod.requests, room.future()):
        return NEVER
    if _lends_on_notice(room, pod):
        return int(ledger.now)
    starts = (charge.start for charge in room.ahead.values())
    return min((start for start in starts if start is not None and start >= end), default=NEVER)


def lenders(ledger: Ledger, fit: Fit) -> Mask | None:
    """The nodes where the pod may bind now on borrowed room."""
    pod, end = fit.pod, end_of(ledger, fit.pod)
    if not ledger.nodes.held_ahead or (end == NEVER and not pod.timing.accepts_eviction):
        return None
    rows = [
        room.row
        for room in ledger.nodes.held_ahead.values()
        if fit.eligible[room.row]
        and fits(pod.requests, room.idle())
        and fits(pod.requests, lendable(room, pod, end))
    ]
    if not rows:
        return None
    mask = fit.eligible & False
    mask[rows] = True
    mask = fit.allowed(When.NOW, mask)
    return mask if mask.any() else None


def _lends_on_notice(room: Room, pod: Pod) -> bool:
    """With no known start there is no safe end, so only a pod that accepts eviction may borrow."""
    return pod.timing.accepts_eviction and all(each.start is None for each in room.ahead.values())
