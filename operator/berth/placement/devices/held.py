"""Whether the devices that a hold has chosen can still be had."""

from collections.abc import Iterable, Iterator

from berth.ledger.devices.inventory import reaches
from berth.ledger.devices.window import Window
from berth.ledger.ledger import Ledger
from berth.model.claims import ClaimAllocation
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
        if found := next(_unusable(ledger, task, claim, held.node), ""):
            return found
        for result in claim.results:
            if not take_all(ledger, load, (result,)):
                return f"device {result.device} has been given to another claim"
    return ""


def _unusable(ledger: Ledger, task: Task, held: ClaimAllocation, node: str) -> Iterator[str]:
    """A claim that others have allocated is taken as it is."""
    devices, needs, node_info = ledger.devices, task.devices, ledger.nodes.live(node)
    claim = devices.usage.claim(held.key)
    if claim and claim.results is not None and claim.reserved_for != (task.uid,):
        return
    specs = (each.spec for each in (needs.claims if needs else ()) if each.key == held.key)
    requests = [each for spec in specs for request in spec.requests for each in request]
    queries = {each.name: each.query for each in (*requests, *(needs.extended if needs else ()))}
    for result in held.results:
        found = devices.inventory.by_id.get(result.device)
        if not (
            found and node_info and node_info.node and reaches(found.device.reach, node_info.node)
        ):
            yield f"device {result.device} is gone"
        elif query := queries.get(result.request):
            offer = devices.matches.of(query).offer(found)
            if offer is None or offer.obstacle:
                yield f'device {result.device} no longer serves request "{result.request}"'
