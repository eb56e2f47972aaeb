"""Topology spread constraints, hard and soft."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Presence
from berth.ledger.index.node_table import Mask, NodeTable, Scores
from berth.ledger.ledger import Ledger
from berth.model.constraints import NodeRules, Spread
from berth.model.pods import Pod
from berth.model.selectors import matches
from berth.model.tasks import Task
from berth.placement import node_affinity, taints
from berth.placement.base import FilterFailure, View, scaled

REASON = "node(s) didn't match pod topology spread constraints"
NO_LABEL = f"{REASON} (missing required label)"

Domains = tuple[NDArray[np.intp], NDArray[np.intp]]

_LIVE = (Presence.LIVE,)
_PLANNED = (Presence.LIVE, Presence.PROMISED)


def refusals(ledger: Ledger, task: Task, view: View) -> Iterator[FilterFailure]:
    nodes = ledger.nodes
    hard = [spread for spread in task.constraints.spread if spread.hard]
    keys = tuple(spread.topology for spread in hard)
    for spread in hard:
        topology = nodes.label(spread.topology)
        yield FilterFailure(NO_LABEL, ~topology.has_value)
        ids, domains = _domains(nodes, task.constraints.nodes, spread, keys)
        cached = ledger.pod_counts.of(spread.pods)
        own = matches(spread.pods.labels, task.labels)
        variants: list[tuple[Presence, ...]] = [_LIVE if view is View.ACTUAL else _PLANNED]
        # A PROMISED charge (a pipelined task or a Reservation) may be revoked, so a pod that binds
        # now must pass both with and without those.
        if view is View.IDLE and cached.totals[Presence.PROMISED] and isinstance(task, Pod):
            variants = [_LIVE, _PLANNED]
        for presences in variants:
            # An empty selector matches the incoming pod, but counts no existing pods.
            if spread.pods.labels and (counts := cached.of(presences)) is not None:
                (rows,) = (counts > 0).nonzero()
                sums = np.bincount(ids[rows], counts[rows], len(topology.numbers))
                least = sums[domains].min() if len(domains) >= spread.min_domains else 0
                skewed = sums > least + spread.max_skew - own
                yield FilterFailure(REASON, skewed.take(topology.ids), (spread.pods,), counts)


def score(ledger: Ledger, task: Task, among: Mask) -> Scores | None:
    nodes, result = ledger.nodes, None
    for spread in task.constraints.spread:
        # Devices are packed, unless the pod asks to be spread.
        if spread.hard or not spread.pods.labels or (spread.implied and task.devices):
            continue
        counts = ledger.pod_counts.of(spread.pods).of(_PLANNED)
        topology = nodes.label(spread.topology)
        ids, domains = _domains(nodes, task.constraints.nodes, spread, ())
        sums = np.zeros(len(topology.numbers), np.float32)
        if counts is not None:
            sums += np.bincount(ids, counts, len(sums))
        # A node without the topology key scores worst, unless the constraint is a default.
        if not spread.implied:
            sums[0] = sums[1:].max(initial=0) + 1
        elif counts is not None:
            sums[0] = counts[~topology.has_value].sum()
        # A topology key with more domains gets a higher weight.
        crowd = (sums * np.float32(math.log(len(domains) + 2) / spread.max_skew))[topology.ids]
        result = -crowd if result is None else result - crowd
    return None if result is None else scaled(result, among)


def _domains(nodes: NodeTable, rules: NodeRules, spread: Spread, keys: tuple[str, ...]) -> Domains:
    """Each node's domain, or 0 if its pods do not count; and the domains that are eligible."""
    affinity = rules.affinity if spread.honours_affinity else None
    tolerations = rules.tolerations if spread.honours_taints else None

    def compute() -> Domains:
        counted = node_affinity.matching(nodes, affinity)
        if tolerations is not None:
            counted = counted & ~taints.tainted(nodes, tolerations)
        for key in keys:
            counted = counted & nodes.label(key).has_value
        ids = np.where(counted, nodes.label(spread.topology).ids, 0)
        return ids, np.flatnonzero(np.bincount(ids)[1:]) + 1

    return nodes.memo(("domains", spread.topology, keys, affinity, tolerations), compute)
