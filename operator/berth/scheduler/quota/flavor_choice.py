"""Which flavor a task goes to first, when there is room in several."""

from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.flavors import NodeSet
from berth.model.queues import NodeGroupAffinity
from berth.model.resources import NOTHING, total
from berth.model.tasks import Task
from berth.scheduler.quota import deserved
from berth.scheduler.quota.demand import Demand

_NO_AFFINITY = NodeGroupAffinity()


def preferred(ledger: Ledger, demand: Demand, task: Task, among: Mask) -> Mask:
    """The nodes in `among` whose sets rank first. The scores then choose among those."""
    if not (ledger.flavors or ledger.queues.affinity):
        return among
    node_sets, queue = ledger.nodes.sets_in(among), ledger.queue_of(task)
    if len(node_sets) < 2:
        return among
    affinity = ledger.queues.affinity.get(queue, _NO_AFFINITY)

    def rank(node_set: NodeSet) -> tuple[int, bool, bool, bool]:
        return (
            _borrows(ledger, queue, task, node_set),
            node_set.node_group in affinity.avoided,
            node_set.node_group not in affinity.preferred,
            demand.confined[node_set.flavor] > 0,
        )

    ranks = {each: rank(each) for each in node_sets}
    best = min(ranks.values())
    return among & ledger.nodes.in_sets({each for each in node_sets if ranks[each] == best})


def _borrows(ledger: Ledger, queue: str, task: Task, node_set: NodeSet) -> int:
    """0 within an entry for the flavor, 1 within a total, and otherwise 2.

    The nearest queue that deserves any such room decides.
    """
    for name in reversed(ledger.queues.ancestors[queue]):
        each, usage = ledger.queues.by_name[name], dict(ledger.usage.from_future.by_node_set(name))
        usage[node_set] = total((usage.get(node_set, NOTHING), task.requests))
        within = deserved.is_within(each, usage, node_set.flavor, task.requests)
        if within is not None:
            by_total = task.requests.keys().isdisjoint(each.deserved_in(node_set.flavor))
            return int(by_total) if within else 2
    return 2
