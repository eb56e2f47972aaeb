"""Host ports."""

from collections.abc import Hashable, Iterator

from berth.ledger.ledger import Ledger
from berth.model.constraints import ANY_ADDRESS
from berth.model.pods import Pod
from berth.placement.base import ROOM, FilterFailure, View

REASON = "node(s) didn't have free ports for the requested pod ports"


def refusals(ledger: Ledger, pod: Pod, view: View) -> Iterator[FilterFailure]:
    for protocol, port, address in pod.constraints.ports:
        clashes: list[Hashable] = [("port", protocol, port)]
        if address != ANY_ADDRESS:
            clashes = [("port", protocol, port, each) for each in (address, ANY_ADDRESS)]
        for conflict_key in clashes:
            if (counts := ledger.pod_counts.of(conflict_key).of(view.obstacles)) is not None:
                yield FilterFailure(REASON, counts > 0, (ROOM,), counts)
