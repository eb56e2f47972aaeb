"""The rules whose answer changes only when a node does, computed once for all pods alike."""

from collections.abc import Iterator

from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.constraints import NodeRules
from berth.model.selectors import NAME, equals
from berth.placement import node_affinity, taints
from berth.placement.base import Refusal


def refusals(ledger: Ledger, rules: NodeRules) -> Iterator[Refusal]:
    nodes = ledger.nodes
    if pool := ledger.settings.node_selector:
        outside = ~node_affinity.matching(nodes, (pool,))
        yield Refusal("node(s) were outside this scheduler's pool", outside)
    yield Refusal(taints.CORDONED, taints.cordoned(nodes, rules.tolerations))
    if rules.pinned_to:
        named = node_affinity.matching(nodes, (equals({NAME: rules.pinned_to}),))
        yield Refusal("node(s) didn't match the requested node name", ~named)
    yield Refusal(taints.REASON, taints.tainted(nodes, rules.tolerations))
    yield Refusal(node_affinity.REASON, ~node_affinity.matching(nodes, rules.affinity))


def eligible(ledger: Ledger, rules: NodeRules) -> Mask:
    def compute() -> Mask:
        mask = ledger.nodes.present
        for refusal in refusals(ledger, rules):
            mask = mask & ~refusal.nodes
        return mask

    return ledger.nodes.memo(("eligible", rules), compute)
