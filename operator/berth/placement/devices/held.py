"""Whether the devices that a hold has chosen can still be had."""

from collections.abc import Iterable, Iterator

from berth.ledger.devices.inventory import reaches
from berth.ledger.devices.pools import BEING_PUBLISHED
from berth.ledger.devices.window import Window
from berth.ledger.ledger import Ledger
from berth.model.claims import ClaimAllocation
from berth.model.devices import DeviceId
from berth.model.holds import Allocation
from berth.model.tasks import Task
from berth.placement.devices.allocator import take_all


def problem(
    ledger: Ledger, task: Task, held: Allocation, window: Window, without: Iterable[str] = ()
) -> str:
    """What is wrong with the allocation's devices, if anything. Its own claims do not count."""
    if not held.devices:
        return ""
    devices = [result.device for each in held.devices for result in each.results]
    load = ledger.devices.usage.load(
        devices, window, {*without, *(each.key for each in held.devices)}
    )
    for claim in held.devices:
        if found := next(unusable(ledger, task, claim, held.node), ""):
            return found
        for result in claim.results:
            if not take_all(ledger, load, (result,)):
                return f"device {result.device} has been given to another claim"
    return ""


def unpublished(ledger: Ledger, claims: Iterable[ClaimAllocation]) -> DeviceId | None:
    """A device that cannot be used until its pool has been published again."""
    by_id = ledger.devices.inventory.by_id
    found = filter(None, (by_id.get(e.device) for each in claims for e in each.results))
    return next((each.device.id for each in found if each.problem == BEING_PUBLISHED), None)


def unusable(ledger: Ledger, task: Task, held: ClaimAllocation, node: str = "") -> Iterator[str]:
    """What is wrong with each of a claim's devices, whoever else may have them."""
    if _stays_allocated(ledger, held.key):
        return
    devices, needs, node_info = ledger.devices, task.devices, ledger.nodes.live(node)
    specs = (each.spec for each in (needs.claims if needs else ()) if each.key == held.key)
    requests = [each for spec in specs for request in spec.requests for each in request]
    queries = {each.name: each.query for each in (*requests, *(needs.extended if needs else ()))}
    for result in held.results:
        found, there = devices.inventory.by_id.get(result.device), node_info and node_info.node
        if found is None or (node and not (there and reaches(found.device.reach, there))):
            yield f"device {result.device} is gone"
        elif query := queries.get(result.request):
            offer = devices.matches.of(query).offer(found)
            if offer is None or offer.obstacle not in ("", BEING_PUBLISHED):
                yield f'device {result.device} no longer serves request "{result.request}"'


def _stays_allocated(ledger: Ledger, key: str) -> bool:
    """Whether pods go on running on the claim, or no pod's end will deallocate it."""
    usage = ledger.devices.usage
    claim = usage.claim(key)
    if claim and claim.results is not None and (claim.has_other_consumer or not claim.reserved_for):
        return True
    return any(ledger.charges[uid].from_future for uid in usage.users[key])
