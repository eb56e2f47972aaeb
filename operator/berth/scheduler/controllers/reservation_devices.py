"""The devices of a placed Reservation, which follow its template and its node's slices."""

from dataclasses import replace

from berth.ledger.devices.window import Window
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import excluding
from berth.model.claims import DEVICE_MODELS, ClaimAllocation, Results, own_key
from berth.model.holds import Allocation
from berth.model.reservations import Phase, Reservation, ReservationStatus
from berth.model.resources import Resources, excess
from berth.placement.devices import held
from berth.placement.devices.allocator import Terms
from berth.placement.filter import PodFilter


def stored(allocation: Allocation) -> Results:
    """As a status keeps them: with no claims or requests, and in a fixed order."""
    results = (e._replace(request="") for claim in allocation.devices for e in claim.results)
    return tuple(sorted(results, key=lambda each: (each.device, each.consumed or ())))


def are_in_doubt(ledger: Ledger, reservation: Reservation) -> bool:
    """Whether its devices cannot be seen for now, which must not pass for their having gone."""
    unread = any(model in DEVICE_MODELS for model, _ in ledger.unavailable)
    claims = reservation.held_devices
    return bool(claims and (unread or held.unpublished(ledger, claims)))


def wanted(ledger: Ledger, reservation: Reservation, node_info: NodeInfo) -> Results | None:
    """Those that it holds if they still serve it, or else others. None if there are none."""
    task, terms = reservation.template, _terms(ledger, reservation)
    if task.devices is None:
        return ()
    with excluding(ledger, [reservation.uid]):
        device_filter = PodFilter(ledger, task).devices
        assert device_filter is not None
        for each in (terms._replace(only_preferred=True), terms):
            if (found := device_filter.allocate(node_info, each)) is not None:
                return stored(Allocation(node_info.name, devices=found))
    return None


def lost(ledger: Ledger, reservation: Reservation, node_info: NodeInfo) -> Resources:
    """What its devices come to, if some are taken or unusable and no others can replace them."""
    results, needs = reservation.status.devices, reservation.template.devices
    if not (results and needs) or wanted(ledger, reservation, node_info) is not None:
        return {}
    matches, terms = ledger.devices.matches, _terms(ledger, reservation)
    requests = (each for need in needs.claims for request in need.spec.requests for each in request)
    offered = [matches.of(each.query) for each in (*requests, *needs.extended)]
    devices = filter(None, (ledger.devices.inventory.by_id.get(e.device) for e in results))
    offers = (match.offer(each) for each in devices for match in offered)
    own = Allocation(node_info.name, devices=reservation.held_devices)
    if any(each and each.obstacle for each in offers) or held.problem(
        ledger, reservation.template, own, terms.window, terms.without
    ):
        return ledger.devices.inventory.amounts(results)[0] or {"devices": len(results)}
    return {}


def with_devices(
    ledger: Ledger, reservation: Reservation, status: ReservationStatus, results: Results
) -> tuple[ReservationStatus, Resources]:
    """The status with these devices in place of its own, and how much it grows by that."""
    old, new = (ledger.devices.inventory.amounts(each)[0] for each in (status.devices, results))
    task = reservation.template
    claim = ClaimAllocation(own_key(task.uid), results)
    requests, _ = ledger.devices.amounts(task, task.stated_requests, [claim])
    kept = {name: amount for name, amount in status.allocatable.items() if name not in old}
    allocatable = kept | {name: requests[name] for name in {*old, *new} if name in requests}
    growth = excess(allocatable, status.allocatable)
    return replace(status, devices=results, allocatable=allocatable), growth


def _terms(ledger: Ledger, reservation: Reservation) -> Terms:
    """The claims of its own consumers are not in its way."""
    inside = [ledger.charges[uid] for uid in ledger.reservations.consumers[reservation.uid]]
    keys = {each.key for charge in inside for each in charge.devices}
    keys.update(e.key for c in inside if c.task.devices for e in c.task.devices.claims)
    is_booked = reservation.status.phase is Phase.WAITING
    window = Window(start=reservation.starts if is_booked else None, until=reservation.expires)
    preferred = {each.device for each in reservation.status.devices}
    return Terms(window, preferred, {*keys, own_key(reservation.uid)})
