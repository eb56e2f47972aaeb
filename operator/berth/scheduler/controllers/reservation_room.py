"""Clearing a Reservation's room of those whose time is up, and noticing when others have it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from berth.ledger.charges import Charge
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.reservations import Phase, Reservation, ReservationStatus
from berth.model.resources import Resources, describe, total
from berth.scheduler.controllers import reservation_devices
from berth.scheduler.decisions import Event
from berth.scheduler.preemption import evictions
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.preemption.preemptor import Preemptor
from berth.scheduler.state.context import Context


def is_in_use(ledger: Ledger, reservation: Reservation) -> bool:
    inside = (ledger.charges[uid] for uid in ledger.reservations.consumers[reservation.uid])
    return any(charge.from_idle and not charge.task.is_placeholder for charge in inside)


def eviction_times(reservation: Reservation, node_info: NodeInfo) -> Iterator[float]:
    return (_due(reservation, charge) for charge in node_info.charges.values())


def _lacking(ledger: Ledger, reservation: Reservation, node_info: NodeInfo) -> Resources:
    """What its node lacks for it. Promises outside Reservations do not count: they are revoked."""
    if reservation.status.phase is Phase.WAITING:
        free = node_info.free_during(reservation.starts, reservation.expires)
    else:
        firm = total(
            each.on_node(each.from_future)
            for each in node_info.charges.values()
            if each.from_idle or each.task.node or each.reservation_uid
        )
        free = {name: node_info.allocatable.get(name, 0) - amount for name, amount in firm.items()}
    own = node_info.charges.get(reservation.uid)
    held = (own.from_start or own.from_future) if own else {}
    short = {name: -free.get(name, 0) for name in held if free.get(name, 0) < 0}
    return short or reservation_devices.lost(ledger, reservation, node_info)


def keep(
    context: Context, reservation: Reservation, status: ReservationStatus, node_info: NodeInfo
) -> ReservationStatus:
    """Evict those whose time is up. If others have the room, report it and move."""
    ledger = context.ledger
    if not _is_clear(ledger, reservation, node_info):
        _evict(context, reservation, node_info)
    if status.victims:
        left = (each for each in status.victims if _is_still_a_victim(ledger, status, each.uid))
        status = replace(status, victims=tuple(left))
    displaced = status.condition("Displaced")
    if not (lacking := _lacking(ledger, reservation, node_info)):
        if displaced and displaced.status:
            return status.with_condition(
                ledger.now, "Displaced", False, "RoomTaken", displaced.message
            )
        return status
    message = f"Others took its room on {node_info.name}, leaving it short of {describe(lacking)}."
    if not (displaced and displaced.status):
        context.sink.emit(Event(reservation, "RoomTaken", message))
    status = status.with_condition(ledger.now, "Displaced", True, "RoomTaken", message)
    in_use = is_in_use(ledger, reservation)
    return status if in_use else status.unplaced(ledger.now, "RoomTaken", message)


def _due(reservation: Reservation, charge: Charge) -> float:
    """When a pod that is in the way is evicted: once it may be, and in time for the start."""
    return max(charge.evictable_from, reservation.starts - charge.task.timing.grace)


def _is_clear(ledger: Ledger, reservation: Reservation, node_info: NodeInfo) -> bool:
    """Whether it can do without evicting those that are due. A forecast counts them as gone."""
    if reservation.status.phase is Phase.AVAILABLE:
        return not _lacking(ledger, reservation, node_info)
    due = (e for e in node_info.charges.values() if _due(reservation, e) <= ledger.now)
    gone = (each for each in due if each.is_absent_at(reservation.starts, grace=False))
    if not (staying := total(each.on_node(each.from_future) for each in gone)):
        return True
    free, own = node_info.free_at(reservation.starts), node_info.charges[reservation.uid]
    return all(staying[name] <= free.get(name, 0) for name in staying.keys() & own.from_start)


def _is_still_a_victim(ledger: Ledger, status: ReservationStatus, uid: str) -> bool:
    """One that was not needed by the start is spared."""
    pod = ledger.pods.by_uid.get(uid)
    return bool(pod and pod.running) and (
        status.phase is Phase.WAITING or uid in ledger.preemptor_of
    )


def _evict(context: Context, reservation: Reservation, node_info: NodeInfo) -> None:
    is_clear = partial(_is_clear, context.ledger, reservation, node_info)
    with Transaction(context.ledger) as transaction:
        task = reservation.template
        preemptor = Preemptor(transaction, Preemptible(context.ledger), task, {node_info.name})
        preemptor.select_victims_on_node(node_info, task, is_clear)
        transaction.commit()
    evictions.emit_evictions(context, (), preemptor.victims)
