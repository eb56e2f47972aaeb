"""The placeholder of a Reservation with `backing: Pod`, and whether it is there."""

from dataclasses import replace

from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.reservations import ObjectTemplate, Reservation, ReservationStatus
from berth.scheduler.decisions import CreatePlaceholder
from berth.scheduler.state.context import Context

_BACKED, _REFUSED = "Backed", "FailedCreate"


def sync(context: Context, reservation: Reservation) -> None:
    """Keep one placeholder while the Reservation waits for an owner, and none otherwise."""
    ledger, status = context.ledger, reservation.status
    wanted, pods = _wanted(ledger, reservation), _placeholders(ledger, reservation)
    for pod in pods:
        outdated = not (wanted and _is_current(reservation, pod))
        astray = pod.finished or pod.node not in ("", status.node) or not reservation.backed_by(pod)
        if (outdated or astray) and pod.deleted is None:
            context.sink.delete(pod)
        elif (parked := context.queue.unschedulable.get(pod.uid)) and parked.waiter_class:
            context.queue.activate(pod.uid)
    missing = wanted and not (
        _is_taken(ledger, reservation) or any(map(reservation.backed_by, pods))
    )
    context.sink.emit_once(
        reservation, CreatePlaceholder, CreatePlaceholder(reservation) if missing else None
    )


def with_backing(
    ledger: Ledger, reservation: Reservation, status: ReservationStatus
) -> ReservationStatus:
    """The status with the condition `Backed`, if it should have a placeholder."""
    if not (reservation.full_placeholder or status.condition(_BACKED)):
        return status
    reservation = replace(reservation, status=status)
    if not _wanted(ledger, reservation):
        return replace(status, conditions=tuple(e for e in status.conditions if e.type != _BACKED))
    if _is_taken(ledger, reservation):
        return status
    own = filter(reservation.backed_by, _placeholders(ledger, reservation))
    pods = [pod for pod in own if _is_current(reservation, pod)]
    if any(pod.running and pod.node == status.node for pod in pods):
        return status.with_condition(ledger.now, _BACKED, True, _BACKED)
    if not pods and (last := status.condition(_BACKED)) and last.reason == _REFUSED:
        return status
    message = "Its placeholder is not on a node yet."
    return status.with_condition(ledger.now, _BACKED, False, "PlaceholderPending", message)


def on_refused(context: Context, uid: str, message: str) -> None:
    ledger = context.ledger
    reservation = ledger.reservations.effective.get(uid)
    if reservation and _wanted(ledger, reservation):
        status = reservation.status.with_condition(ledger.now, _BACKED, False, _REFUSED, message)
        ledger.assume_status(uid, status)


def _wanted(ledger: Ledger, reservation: Reservation) -> ObjectTemplate | None:
    """A booking that has no node gets none, or a node would be bought for it days early."""
    status = reservation.status
    over = status.ended or reservation.problem or reservation.terminating
    early = reservation.starts > ledger.now and not status.placed
    return None if over or early else reservation.placeholder


def _placeholders(ledger: Ledger, reservation: Reservation) -> list[Pod]:
    return [ledger.pods.by_uid[uid] for uid in ledger.reservations.placeholders[reservation.uid]]


def _is_current(reservation: Reservation, pod: Pod) -> bool:
    """While a resize is refused, the one of the old size stays."""
    status, wanted, empty = (
        reservation.status,
        reservation.placeholder,
        reservation.empty_placeholder,
    )
    resizing = status.placed and reservation.amounts != status.allocatable
    was_empty = empty is not None and pod.name == empty.name
    return wanted is not None and (pod.name == wanted.name or (resizing and not was_empty))


def _is_taken(ledger: Ledger, reservation: Reservation) -> bool:
    inside = (ledger.charges[uid].task for uid in ledger.reservations.consumers[reservation.uid])
    return any(not task.is_placeholder for task in inside)
