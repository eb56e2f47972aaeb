"""Keeping a task off the nodes whose DRA devices it would count on and not be given."""

from collections.abc import Iterator

from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.pods import ExpectedMember
from berth.model.tasks import Task
from berth.placement.base import FilterFailure


def refusals(ledger: Ledger, task: Task) -> Iterator[FilterFailure]:
    """Such as another project's Reservation, which has no status field for devices."""
    if isinstance(task, ExpectedMember) and task.is_sized:
        return
    served = {each.name for each in task.devices.extended} if task.devices else ()
    for name in filter(ledger.devices.inventory.served_by.__contains__, task.stated_requests):
        if name not in served:
            reason = f"node(s) had {name} only as DRA devices that it cannot be given"
            yield FilterFailure(reason, _from_devices(ledger, name))


def _from_devices(ledger: Ledger, name: str) -> Mask:
    nodes = ledger.nodes
    return nodes.memo(
        (_from_devices, name),
        lambda: nodes.codes(lambda node: name in node.from_devices).where(bool),
    )
