"""A Reservation's life: its status, end, size and placeholder, and the room that it may lose."""

from collections.abc import Iterator
from dataclasses import replace

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod, Reason
from berth.model.reservations import Phase, Reservation, ReservationStatus
from berth.model.resources import PODS, describe, excess, largest, total
from berth.model.times import NEVER, timestamp
from berth.placement.base import View
from berth.scheduler.decisions import CreatePlaceholder, Event
from berth.scheduler.planning.job import limit_condition
from berth.scheduler.preemption import evictions
from berth.scheduler.preemption.preemptor import Preemptor
from berth.scheduler.state.context import Context

_LIMIT_RETRY = 5.0


def reconcile(context: Context, uid: str) -> None:
    ledger = context.ledger
    reservation = ledger.reservations.effective[uid]
    if not ledger.is_responsible_for(reservation.template.scheduler):
        if (
            uid in ledger.reservations.assumed
        ):  # It has changed hands, so this will never be written.
            ledger.assume_status(uid, None)
        return
    status = _next_status(context, reservation)
    if status != reservation.status:
        ledger.assume_status(uid, status)
        reservation = ledger.reservations.effective[uid]
    observed = ledger.reservations.observed.by_uid[uid]
    if status != observed.status:
        context.write_status(observed, status)
    elif _kept_until(context, reservation) <= context.now and not reservation.terminating:
        context.delete(observed)
    times = (time for time in _deadlines(context, reservation) if time > context.now)
    context.reservation_alarms.set(uid, min(times, default=NEVER))
    _sync_placeholder(context, reservation)


def placed(context: Context, template: Pod) -> None:
    """Binding a Reservation is one status write, which is in force from now."""
    ledger = context.ledger
    reservation, node = ledger.reservations.effective[template.uid], ledger.holds[template.uid].node
    status = replace(reservation.status, node=node, nominated="", allocatable=reservation.amounts)
    status = context.with_condition(status, "Scheduled", True, "Scheduled")
    ledger.assume_status(template.uid, _phase_for_time(context, reservation, status))
    context.scheduling_queue.remove(template.uid)
    context.decisions.append(
        Event(reservation, "Scheduled", f"Holds room on {node}", warning=False)
    )


def _kept_until(context: Context, reservation: Reservation) -> float:
    # A set would only create its member again.
    if not reservation.status.ended or reservation.member_of:
        return NEVER
    ready = reservation.status.condition("Ready")
    ended = ready.since if ready else reservation.template.created
    return ended + context.settings.reservations.keep_ended


def _deadlines(context: Context, reservation: Reservation) -> Iterator[float]:
    """When it needs tending though nothing on its node has changed."""
    status = reservation.status
    if status.ended:
        yield _kept_until(context, reservation)
        return
    yield from (reservation.starts, reservation.expires)
    if status.placed and (node_info := context.ledger.nodes.live(status.node)):
        yield from (charge.lent_until for charge in node_info.charges.values())
        if (resized := status.condition("Resized")) and resized.reason == Reason.QUEUE_LIMIT:
            yield context.now + _LIMIT_RETRY


def _next_status(context: Context, reservation: Reservation) -> ReservationStatus:
    ledger, status = context.ledger, reservation.status
    if status.ended:
        return status
    inside = (ledger.charges[uid].pod for uid in ledger.reservations.consumers[reservation.uid])
    consumers = sorted(
        (pod for pod in inside if pod.node and not pod.placeholder_for), key=lambda p: p.uid
    )
    spent = reservation.terms.once and bool(consumers or status.owners)
    if consumers or not spent:
        used = total(pod.requests for pod in consumers)
        allocated = {name: used[name] for name in status.allocatable if name in used}
        status = replace(status, owners=tuple(pod.ref for pod in consumers), allocated=allocated)
    if spent:
        return _end(context, status, Phase.SUCCEEDED, "Succeeded", "An owner has consumed it.")
    if context.now >= reservation.expires:
        message = f"It expired at {timestamp(reservation.expires)}."
        return _end(context, status, Phase.FAILED, "Expired", message)
    if not status.placed:
        return status
    if reservation.problem:
        return _unplace(context, status, Reason.INVALID, reservation.problem)
    node_info = ledger.nodes.live(status.node)
    if node_info is None and status.phase is Phase.AVAILABLE:
        return _end(context, status, Phase.FAILED, "NodeLost", f"Node {status.node} is gone.")
    if node_info is None:
        return _unplace(context, status, "NodeLost", f"Node {status.node} is gone.")
    if status.phase is Phase.AVAILABLE and reservation.starts > context.now:
        return _unplace(context, status, "Rescheduled", "Its start has been put off.")
    if status.phase is Phase.WAITING and reservation.starts <= context.now:
        return _phase_for_time(context, reservation, status)
    status = _handle_displacement(context, reservation, status, node_info)
    return _resize(context, reservation, status, node_info) if status.placed else status


def _phase_for_time(
    context: Context, reservation: Reservation, status: ReservationStatus
) -> ReservationStatus:
    if reservation.starts > context.now:
        message = f"It starts at {timestamp(reservation.starts)}."
        status = context.with_condition(status, "Ready", False, "Waiting", message)
        return replace(status, phase=Phase.WAITING)
    return replace(
        context.with_condition(status, "Ready", True, "Available"), phase=Phase.AVAILABLE
    )


def _end(
    context: Context, status: ReservationStatus, phase: Phase, reason: str, message: str
) -> ReservationStatus:
    status = context.with_condition(status, "Ready", False, reason, message)
    return replace(status, phase=phase, nominated="")


def _unplace(
    context: Context, status: ReservationStatus, reason: str, message: str
) -> ReservationStatus:
    for type_ in ("Scheduled", "Ready"):
        status = context.with_condition(status, type_, False, reason, message)
    return ReservationStatus(conditions=status.conditions)


def _lacking(reservation: Reservation, node_info: NodeInfo) -> dict[str, int]:
    """What the node is short of for it. Promises to tasks are not its concern: they give way."""
    if reservation.status.phase is Phase.WAITING:
        free = node_info.free_during(reservation.starts, reservation.expires)
    else:
        firm = total(
            each.from_future
            for each in node_info.charges.values()
            if each.from_idle or each.pod.node
        )
        free = {name: node_info.allocatable.get(name, 0) - amount for name, amount in firm.items()}
    own = node_info.charges.get(reservation.uid)
    held = (own.from_start or own.from_future) if own else {}
    return {name: -free.get(name, 0) for name in held if free.get(name, 0) < 0}


def _handle_displacement(
    context: Context, reservation: Reservation, status: ReservationStatus, node_info: NodeInfo
) -> ReservationStatus:
    """Take lent room back; and if an outsider has the room, say so and look for another place."""
    if _lacking(reservation, node_info) and status.phase is Phase.AVAILABLE:
        with Transaction(context.ledger) as transaction:
            preemption = Preemptor(context, transaction, {}, reservation.template, {node_info.name})
            preemption.select_victims_on_node(
                node_info, reservation.template, lambda: not _lacking(reservation, node_info)
            )
            transaction.commit()
        evictions.emit_evictions(context, (), preemption.victims)
    displaced = status.condition("Displaced")
    if not (lacking := _lacking(reservation, node_info)):
        if displaced and displaced.status:
            return context.with_condition(
                status, "Displaced", False, "RoomTaken", displaced.message
            )
        return status
    message = f"Others took its room on {node_info.name}, leaving it short of {describe(lacking)}."
    if not (displaced and displaced.status):
        context.decisions.append(Event(reservation, "RoomTaken", message))
    status = context.with_condition(status, "Displaced", True, "RoomTaken", message)
    inside = (
        context.ledger.charges[uid]
        for uid in context.ledger.reservations.consumers[reservation.uid]
    )
    in_use = any(charge.from_idle and not charge.pod.placeholder_for for charge in inside)
    return status if in_use else _unplace(context, status, "RoomTaken", message)


def _resize(
    context: Context, reservation: Reservation, status: ReservationStatus, node_info: NodeInfo
) -> ReservationStatus:
    wanted, requests = reservation.amounts, reservation.template.requests
    if wanted == status.allocatable:
        refused = (last := status.condition("Resized")) and not last.status
        return context.with_condition(status, "Resized", True, "Resized") if refused else status
    held = {PODS: 1, **status.allocatable}
    growth = excess(requests, largest((held, status.allocated)))
    if status.phase is Phase.WAITING:
        frees = [node_info.free_during(reservation.starts, reservation.expires, grace=True)]
    else:
        frees = [node_info.idle(), node_info.future(reservation.expires)]
    if short := largest(excess(growth, free) for free in frees):
        message = f"It cannot grow: {node_info.name} is short of {describe(short)}."
        return context.with_condition(status, "Resized", False, "InsufficientRoom", message)
    queue = context.queue_name(reservation.template)
    if passed := context.shares.over_limit(queue, growth, View.IDLE):
        return context.with_condition(
            status, "Resized", False, *limit_condition(context, *passed)[:2]
        )
    return replace(context.with_condition(status, "Resized", True, "Resized"), allocatable=wanted)


def _sync_placeholder(context: Context, reservation: Reservation) -> None:
    """Keep one placeholder while the Reservation waits for an owner, and none otherwise."""
    ledger, status, blueprint = context.ledger, reservation.status, reservation.placeholder
    inside = (ledger.charges[uid].pod for uid in ledger.reservations.consumers[reservation.uid])
    taken = any(not pod.placeholder_for for pod in inside)
    over = status.ended or reservation.problem or reservation.terminating
    if over or reservation.starts > context.now:
        blueprint = None
    resizing = status.placed and reservation.amounts != status.allocatable
    pods = [ledger.pods.by_uid[uid] for uid in ledger.reservations.placeholders[reservation.uid]]
    for pod in pods:
        outdated = not blueprint or (pod.name != blueprint.name and not resizing)
        astray = pod.finished or pod.node not in ("", status.node) or not reservation.backed_by(pod)
        if (outdated or astray) and pod.deleted is None:
            context.delete(pod)
        elif (
            parked := context.scheduling_queue.unschedulable.get(pod.uid)
        ) and parked.waiter_class:
            context.activate(pod.uid)
    missing = blueprint and not (taken or any(map(reservation.backed_by, pods)))
    context.emit_once(
        reservation, CreatePlaceholder, CreatePlaceholder(reservation) if missing else None
    )
