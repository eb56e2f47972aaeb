"""Whether a Reservation's owners can use its node for as long as it lasts."""

from berth.ledger.ledger import Ledger
from berth.model.constraints import CORDON, untolerated
from berth.model.reservations import Reservation, ReservationStatus
from berth.model.times import timestamp
from berth.placement import maintenance
from berth.scheduler.controllers.reservation_room import is_in_use

CONDITION = "NodeSchedulable"


def with_condition(
    ledger: Ledger, reservation: Reservation, status: ReservationStatus
) -> ReservationStatus:
    if found := _obstacle(ledger, reservation):
        reason, message = found
        if is_in_use(ledger, reservation):
            message += " It cannot move while it has consumers."
        else:
            message += " It cannot move until another node has room."
        return status.with_condition(ledger.now, CONDITION, False, reason, message)
    if status.condition(CONDITION):
        return status.with_condition(ledger.now, CONDITION, True, "Schedulable")
    return status


def reason_to_move(ledger: Ledger, reservation: Reservation) -> str:
    """Why it should go to another node, if it should and may."""
    ours = ledger.is_responsible_for(reservation.template.scheduler)
    found = _obstacle(ledger, reservation) if ours and reservation.template.running else None
    return found[1] if found and not is_in_use(ledger, reservation) else ""


def _obstacle(ledger: Ledger, reservation: Reservation) -> tuple[str, str] | None:
    node_info = ledger.nodes.live(reservation.status.node)
    if node_info is None or (node := node_info.node) is None:
        return None
    tolerations = reservation.template.constraints.nodes.tolerations
    for taint in untolerated((*[CORDON] * node.cordoned, *node.taints), tolerations):
        if taint.effect != "PreferNoSchedule":
            state = "is cordoned" if taint == CORDON else f"has the taint {taint.key}"
            return "NodeUnschedulable", f"Node {node.name} {state}."
    window = maintenance.next_window(ledger, node_info, max(ledger.now, reservation.starts))
    if window and window.starts < reservation.expires:
        start = timestamp(window.starts)
        return "Maintenance", f"MaintenanceWindow {window.name} closes {node.name} from {start}."
    return None
