"""All preferences together: the best of the nodes where a pod may go."""

import numpy as np

from berth.ledger.ledger import Ledger
from berth.ledger.nodes import Mask
from berth.ledger.rooms import Room
from berth.model.pods import Pod
from berth.placement import (
    image_locality,
    node_affinity,
    pod_affinity,
    resources,
    taints,
    topology_spread,
)


def best(ledger: Ledger, pod: Pod, among: Mask) -> Room:
    """Each preference spans at most 1 before it is weighted. There must be a candidate."""
    nodes, scoring = ledger.nodes, ledger.settings.scoring
    weights = scoring.weights
    total = resources.score(nodes, pod, scoring)
    for weight, scores in (
        (weights.taints, taints.score(nodes, pod, among)),
        (weights.node_affinity, node_affinity.score(nodes, pod, among)),
        (weights.pod_affinity, pod_affinity.score(ledger, pod, among)),
        (weights.topology_spread, topology_spread.score(ledger, pod, among)),
        (weights.image_locality, image_locality.score(nodes, pod)),
    ):
        if scores is not None:
            total += scores * np.float32(weight)
    return nodes.at(int(np.where(among, total, -np.inf).argmax()))
