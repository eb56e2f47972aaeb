"""Filters that depend only on the node object, cached for all pods with the same NodeRules."""

from collections.abc import Iterator

from berth.ledger.index.node_table import Mask, NodeTable
from berth.ledger.ledger import Ledger
from berth.model.constraints import NodeRules
from berth.model.selectors import NAME, equals
from berth.placement import node_affinity, taints
from berth.placement.base import FilterFailure


def refusals(ledger: Ledger, rules: NodeRules) -> Iterator[FilterFailure]:
    nodes = ledger.nodes
    if pool := ledger.settings.node_selector:
        outside = ~node_affinity.matching(nodes, (pool,))
        yield FilterFailure("node(s) were outside this scheduler's pool", outside)
    yield FilterFailure(taints.CORDONED, taints.cordoned(nodes, rules.tolerations))
    if rules.pinned_to:
        named = node_affinity.matching(nodes, (equals({NAME: rules.pinned_to}),))
        yield FilterFailure("node(s) didn't match the requested node name", ~named)
    yield FilterFailure(taints.REASON, taints.tainted(nodes, rules.tolerations))
    yield FilterFailure(node_affinity.REASON, ~node_affinity.matching(nodes, rules.affinity))
    if rules.node_groups:
        outside = ~node_affinity.matching(nodes, (rules.node_groups,))
        yield FilterFailure("node(s) didn't match the queue's node groups", outside)
    if rules.features:
        yield FilterFailure("node(s) didn't match Pod's required features", _lacking(nodes, rules))


def _lacking(nodes: NodeTable, rules: NodeRules) -> Mask:
    """Where no node declares any feature, the cluster has declarations turned off."""
    declared = nodes.memo("features", lambda: nodes.codes(lambda node: node.features or None))
    in_use = len(declared.numbers) > 1
    return declared.where(lambda features: in_use and not rules.features <= (features or set()))


def eligible(ledger: Ledger, rules: NodeRules) -> Mask:
    def compute() -> Mask:
        mask = ledger.nodes.present
        for failure in refusals(ledger, rules):
            mask = mask & ~failure.nodes
        return mask

    return ledger.nodes.memo(("eligible", rules), compute)
