"""A Reservation's life: its status, its end and its size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.reservations import Phase, Reservation, ReservationStatus
from berth.model.resources import PODS, describe, excess, largest, total
from berth.model.tasks import Reason, Task
from berth.model.times import NEVER, timestamp
from berth.placement.base import View
from berth.scheduler.controllers import (
    placeholders,
    reservation_devices,
    reservation_node,
    reservation_room,
)
from berth.scheduler.decisions import Event
from berth.scheduler.quota import limits
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import evicted_with

_LIMIT_RETRY = 5.0


def reconcile(context: Context, uid: str, newly_bound: Sequence[Pod]) -> float:
    """`newly_bound` pods name it in their Bindings. Returns when to look at it again."""
    ledger = context.ledger
    reservation = ledger.reservations.effective[uid]
    if not ledger.is_responsible_for(reservation.template.scheduler):
        if uid in ledger.reservations.assumed:
            ledger.assume_status(uid, None)  # Its scheduler has changed.
        return NEVER
    status = _next_status(context, reservation, newly_bound)
    status = placeholders.with_backing(ledger, reservation, status)
    if status != reservation.status:
        ledger.assume_status(uid, status)
        reservation = ledger.reservations.effective[uid]
    observed = ledger.reservations.observed.by_uid[uid]
    if status != observed.status:
        context.sink.write_status(observed, status)
    elif _kept_until(ledger, reservation) <= ledger.now and not reservation.terminating:
        context.sink.delete(observed)
    placeholders.sync(context, reservation)
    times = (time for time in _deadlines(ledger, reservation) if time > ledger.now)
    return min(times, default=NEVER)


def placed(context: Context, task: Task) -> None:
    """Bind a Reservation to its hold's node. That is one status write, assumed from now."""
    ledger = context.ledger
    reservation, node = ledger.reservations.effective[task.uid], ledger.holds[task.uid].node
    status = replace(reservation.status, node=node, nominated="", allocatable=reservation.amounts)
    if task.devices:
        charge = ledger.charges[task.uid]
        amounts = reservation.shown(charge.from_start or charge.from_future)
        held = reservation_devices.stored(ledger.holds[task.uid].allocation)
        status = replace(status, allocatable=amounts, devices=held)
    victims = [ledger.pods.by_uid[uid] for uid in ledger.holds[task.uid].victims]
    status = replace(status, victims=tuple(pod.ref for pod in victims))
    status = status.with_condition(ledger.now, "Scheduled", True, "Scheduled")
    ledger.assume_status(task.uid, _phase_for_time(ledger.now, reservation, status))
    context.queue.remove(task.uid)
    context.sink.emit(Event(reservation, "Scheduled", f"Holds room on {node}", warning=False))
    _warn_victims(context, reservation, status)


def _warn_victims(context: Context, reservation: Reservation, status: ReservationStatus) -> None:
    ledger, start = context.ledger, timestamp(reservation.starts)
    message = (
        f"Reservation {reservation.name} has booked {status.node} from {start}. "
        "This pod is evicted in time for that, unless it has ended."
    )
    victims = filter(None, (ledger.pods.by_uid.get(each.uid) for each in status.victims))
    for pod in {each.uid: each for one in victims for each in evicted_with(ledger, one)}.values():
        context.sink.emit(Event(pod, "EvictionPlanned", message))


def _kept_until(ledger: Ledger, reservation: Reservation) -> float:
    # A set would only create its member again.
    if not reservation.status.ended or reservation.member_of:
        return NEVER
    ready = reservation.status.condition("Ready")
    ended = ready.since if ready else reservation.template.created
    return ended + ledger.settings.reservations.keep_ended


def _deadlines(ledger: Ledger, reservation: Reservation) -> Iterator[float]:
    """The times at which its status changes even if nothing else does."""
    status = reservation.status
    if status.ended:
        yield _kept_until(ledger, reservation)
        return
    yield from (reservation.starts, reservation.expires)
    if status.placed and (node_info := ledger.nodes.live(status.node)):
        yield from reservation_room.eviction_times(reservation, node_info)
        if (resized := status.condition("Resized")) and resized.reason == Reason.QUEUE_LIMIT:
            yield ledger.now + _LIMIT_RETRY


def _next_status(
    context: Context, reservation: Reservation, newly_bound: Sequence[Pod]
) -> ReservationStatus:
    ledger, status = context.ledger, reservation.status
    if status.ended:
        return status
    inside = filter(
        None, map(ledger.pods.by_uid.get, ledger.reservations.consumers[reservation.uid])
    )
    consumers = [pod for pod in inside if pod.node and not pod.placeholder_for]
    if reservation.terms.once and not consumers and status.phase is Phase.AVAILABLE:
        # A consumer that has ended already has still used it up.
        consumers = [pod for pod in newly_bound if reservation.admitted(pod)]
    spent = reservation.terms.once and bool(consumers or status.owners)
    if consumers or not spent:
        used = total(pod.requests for pod in consumers)
        allocated = {name: used[name] for name in status.allocatable if name in used}
        owners = tuple(pod.ref for pod in sorted(consumers, key=attrgetter("uid")))
        status = replace(status, owners=owners, allocated=allocated)
    if spent:
        return _end(ledger.now, status, Phase.SUCCEEDED, "Succeeded", "An owner has consumed it.")
    if ledger.now >= reservation.expires:
        message = f"It expired at {timestamp(reservation.expires)}."
        return _end(ledger.now, status, Phase.FAILED, "Expired", message)
    if not status.placed:
        return status
    if reservation.problem:
        return status.unplaced(ledger.now, Reason.INVALID, reservation.problem)
    node_info, gone = ledger.nodes.live(status.node), f"Node {status.node} is gone."
    if node_info is None and status.phase is Phase.AVAILABLE and not reservation.survives_node_loss:
        return _end(ledger.now, status, Phase.FAILED, "NodeLost", gone)
    if node_info is None:
        context.sink.emit(Event(reservation, "NodeLost", gone))
        return status.unplaced(ledger.now, "NodeLost", gone)
    if status.phase is Phase.AVAILABLE and reservation.starts > ledger.now:
        return status.unplaced(ledger.now, "Rescheduled", "Its start has been put off.")
    if status.phase is Phase.WAITING and reservation.starts <= ledger.now:
        return _phase_for_time(ledger.now, reservation, status)
    timed = _phase_for_time(ledger.now, reservation, status)
    if status.phase is Phase.WAITING and timed != status:
        status = timed  # Its start has been edited.
        _warn_victims(context, reservation, status)
    status = reservation_node.with_condition(ledger, reservation, status)
    if reservation_devices.are_in_doubt(ledger, reservation):
        return status
    status = reservation_room.keep(context, reservation, status, node_info)
    if not status.placed:
        return status
    changed = _change_devices(ledger, reservation, status, node_info)
    return changed or _resize(context, reservation, status, node_info)


def _phase_for_time(
    now: float, reservation: Reservation, status: ReservationStatus
) -> ReservationStatus:
    if reservation.starts > now:
        message = f"It starts at {timestamp(reservation.starts)}."
        status = status.with_condition(now, "Ready", False, "Waiting", message)
        return replace(status, phase=Phase.WAITING)
    return replace(status.with_condition(now, "Ready", True, "Available"), phase=Phase.AVAILABLE)


def _end(
    now: float, status: ReservationStatus, phase: Phase, reason: str, message: str
) -> ReservationStatus:
    status = status.with_condition(now, "Ready", False, reason, message)
    return replace(status, phase=phase, nominated="")


def _change_devices(
    ledger: Ledger, reservation: Reservation, status: ReservationStatus, node_info: NodeInfo
) -> ReservationStatus | None:
    """None if the devices that it holds are those that it should."""
    wanted = reservation_devices.wanted(ledger, reservation, node_info)
    if wanted == status.devices:
        return None
    if wanted is None:
        needs = reservation.template.devices
        why = (needs and needs.problem) or f"{node_info.name} does not have them free"
        message = f"It cannot hold the devices that its template asks for: {why}."
        return status.with_condition(ledger.now, "Resized", False, "InsufficientRoom", message)
    changed, growth = reservation_devices.with_devices(ledger, reservation, status, wanted)
    queue = ledger.queue_of(reservation.template)
    if passed := limits.passed_on(ledger, queue, growth, View.IDLE, node_info.node_set):
        return status.with_condition(ledger.now, "Resized", False, *passed.condition[:2])
    return changed


def _resize(
    context: Context, reservation: Reservation, status: ReservationStatus, node_info: NodeInfo
) -> ReservationStatus:
    ledger = context.ledger
    wanted, requests = reservation.amounts, reservation.template.requests
    if wanted == status.allocatable:
        refused = (last := status.condition("Resized")) and not last.status
        return status.with_condition(ledger.now, "Resized", True, "Resized") if refused else status
    held = {PODS: 1, **status.allocatable}
    growth = excess(requests, largest((held, status.allocated)))
    if status.phase is Phase.WAITING:
        frees = [node_info.free_during(reservation.starts, reservation.expires, grace=True)]
    else:
        frees = [node_info.idle(), node_info.future(reservation.expires)]
    if short := largest(excess(growth, free) for free in frees):
        message = f"It cannot grow: {node_info.name} is short of {describe(short)}."
        return status.with_condition(ledger.now, "Resized", False, "InsufficientRoom", message)
    queue = ledger.queue_of(reservation.template)
    if passed := limits.passed_on(ledger, queue, growth, View.IDLE, node_info.node_set):
        return status.with_condition(ledger.now, "Resized", False, *passed.condition[:2])
    return replace(
        status.with_condition(ledger.now, "Resized", True, "Resized"), allocatable=wanted
    )
