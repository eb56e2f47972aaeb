"""Each Flavor's status: its nodes, and whether another Flavor matches some of them."""

import numpy as np

from berth.ledger.ledger import Ledger
from berth.model.flavors import Flavor, FlavorStatus
from berth.model.selectors import equals
from berth.placement import node_affinity
from berth.scheduler.state.decision_sink import DecisionSink


def update_status(ledger: Ledger, sink: DecisionSink) -> None:
    for flavor in ledger.flavors if ledger.settings.primary else ():
        if (shown := status(ledger, flavor)) != flavor.status:
            sink.write_status(flavor, shown)
        sink.warn_once(flavor, "Overlap", shown.warning)


def status(ledger: Ledger, flavor: Flavor) -> FlavorStatus:
    nodes = ledger.nodes
    matched = node_affinity.matching(nodes, (equals(flavor.node_labels),))
    overlaps = []
    for other in sorted(ledger.flavors, key=lambda each: each.name):
        both = matched & node_affinity.matching(nodes, (equals(other.node_labels),))
        if other is not flavor and both.any():
            first = min(map(nodes.at, np.flatnonzero(both).tolist()), key=lambda e: e.name)
            overlaps.append(
                f"It overlaps with Flavor {other.name} on {np.count_nonzero(both)} node(s), "
                f"such as {first.name}, which counts as {first.node_set.flavor}."
            )
    own = nodes.in_sets({each for each in nodes.capacity_of if each.flavor == flavor.name})
    return FlavorStatus(int(np.count_nonzero(own)), " ".join(overlaps[:3]))
