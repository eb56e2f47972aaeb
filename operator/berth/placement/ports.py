"""Host ports."""

from collections.abc import Iterator

from berth.ledger.conflicts import UsesPort
from berth.ledger.events import ClusterEvent
from berth.ledger.ledger import Ledger
from berth.model.constraints import ANY_ADDRESS
from berth.model.tasks import Task
from berth.placement.base import FilterFailure, View

REASON = "node(s) didn't have free ports for the requested pod ports"


def refusals(ledger: Ledger, task: Task, view: View) -> Iterator[FilterFailure]:
    for protocol, port, address in task.constraints.ports:
        clashing = (None,) if address == ANY_ADDRESS else (address, ANY_ADDRESS)
        for key in (UsesPort(protocol, port, each) for each in clashing):
            if (counts := ledger.pod_counts.of(key).of(view.obstacles)) is not None:
                yield FilterFailure(REASON, counts > 0, (ClusterEvent.CAPACITY_FREED,), counts)
