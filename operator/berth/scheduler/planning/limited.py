"""How many of a gang's members its queue's limits leave room for. The count is an upper bound."""

import numpy as np

from berth.ledger.index.queue_tree import Limit
from berth.model.flavors import ALL_NODES, NodeSet, QuotaScope
from berth.placement.base import View
from berth.scheduler.planning.capacity import Capacity
from berth.scheduler.planning.shapes import Counts
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.quota import limits


def most_within_limits(
    preemptible: Preemptible, queue: str, view: View, capacity: Capacity, counts: Counts
) -> float:
    """Each limit bounds the members on its nodes, and their places bound those elsewhere."""
    nodes = preemptible.ledger.nodes
    places = np.bincount(nodes.sets.ids, capacity.places().sum(axis=0), len(nodes.sets.numbers))
    by_set: dict[NodeSet, float] = {k: places[n] for k, n in nodes.sets.numbers.items() if k}
    bounds: dict[QuotaScope, float] = {}
    for limit in preemptible.ledger.queues.limits[queue]:
        most = _most_under(preemptible, limit, view, capacity, counts)
        bounds[limit.scope] = min(most, bounds.get(limit.scope, most))
    totals = [bounds.get(ALL_NODES, np.inf)]
    flavors, groups = (
        [QuotaScope(e.flavor) for e in by_set],
        [QuotaScope("", e.node_group) for e in by_set],
    )
    for scopes in (flavors, groups):
        sums: dict[QuotaScope, float] = {}
        for scope, count in zip(scopes, by_set.values(), strict=True):
            sums[scope] = sums.get(scope, 0) + count
        totals.append(sum(min(count, bounds.get(key, count)) for key, count in sums.items()))
    return min(totals)


def _most_under(
    preemptible: Preemptible, limit: Limit, view: View, capacity: Capacity, counts: Counts
) -> float:
    """The smallest members are counted first."""
    shapes, below = capacity.shapes, preemptible.under(limit)
    most = float(counts.sum())
    for name, left in limits.left_under(preemptible.ledger, limit, view).items():
        if name in shapes.resources:
            sizes = np.repeat(shapes.requests[:, shapes.resources.index(name)], counts.astype(int))
            room = max(left + (below.total(name) if below else 0), 0)
            most = min(most, float((np.sort(sizes).cumsum() <= room).sum()))
    return most
