"""Combine the weighted scores and pick the best feasible node."""

import numpy as np

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.tasks import Task
from berth.placement import (
    image_locality,
    node_affinity,
    pod_affinity,
    resources,
    taints,
    topology_spread,
)
from berth.placement.devices import packing
from berth.placement.fragmentation import WorkloadProfile

_TIE_BREAK = 1e-3


def best(ledger: Ledger, task: Task, among: Mask, profile: WorkloadProfile) -> NodeInfo:
    """The highest-scoring node in `among`, which must not be empty.

    Each score has a range of at most 1 before it is weighted.
    """
    nodes, scoring = ledger.nodes, ledger.settings.scoring
    weights = scoring.weights
    losses = []
    if weights.fragmentation:
        packed = packing.resources(ledger, task) if task.devices else ()
        losses = list(profile.losses(nodes, task.requests, among, packed))
    # Spreading fragments the nodes that large requests need, so when there is a fragmentation
    # score, the resource score only breaks ties.
    packs = bool(task.devices and weights.fragmentation)
    total = resources.score(nodes, task, scoring, _TIE_BREAK if losses or packs else 1)
    for loss in losses:
        loss *= weights.fragmentation * (packing.FRAGMENTATION / len(losses) if packs else 1)
        total -= loss
    if packs:
        total -= packing.costs(ledger, task, profile) * weights.fragmentation
    for weight, scores in (
        (weights.taints, taints.score(nodes, task, among)),
        (weights.node_affinity, node_affinity.score(nodes, task, among)),
        (weights.pod_affinity, pod_affinity.score(ledger, task, among)),
        (weights.topology_spread, topology_spread.score(ledger, task, among)),
        (weights.image_locality, image_locality.score(nodes, task)),
    ):
        if scores is not None:
            total += scores * weight
    row = total.argmax()
    if not among[row]:  # Masking is slow, and the top node is usually feasible.
        row = np.where(among, total, -np.inf).argmax()
    return nodes.at(int(row))
