"""What is charged to each queue on each set of nodes, and what its waiting tasks ask for."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.queue_tree import Limit, QueueTree
from berth.model.constraints import NodeRules
from berth.model.flavors import ALL_NODES, PLAIN_NODES, NodeSet, QuotaScope
from berth.model.resources import NOTHING, Resources, accumulate, largest, total

ByNodeSet = Mapping[NodeSet, Resources]
Sums = dict[str, dict[NodeSet, dict[str, int]]]

_NOWHERE: ByNodeSet = {}


class TaskShape(NamedTuple):
    """All that decides which nodes a task could fit on if they were empty."""

    rules: NodeRules
    requests: tuple[tuple[str, int], ...]


class PendingRequest(NamedTuple):
    """The requests of a task with no node or hold."""

    queue: str
    requests: Resources
    shape: TaskShape | None
    """None while no amount of free room would start it. It is then not demand."""


class QueueTotals:
    """One kind of amount, by queue and node set. A change is added to the ancestors at once."""

    def __init__(self) -> None:
        self._own: Sums = {}
        self._below: Sums = {}

    def own(self, queue: str) -> ByNodeSet:
        """Without the queues below it."""
        return self._own.get(queue, _NOWHERE)

    def by_node_set(self, queue: str) -> ByNodeSet:
        own, below = self._own.get(queue, _NOWHERE), self._below.get(queue)
        if not (own and below):
            return below or own
        return {
            nodes: total((own.get(nodes, NOTHING), below.get(nodes, NOTHING)))
            for nodes in {**own, **below}
        }

    def of(self, queue: str, scope: QuotaScope = ALL_NODES) -> Resources:
        """With the queues below it. The result may follow the ledger, so copy it to keep it."""
        parts = [each for nodes, each in self.by_node_set(queue).items() if scope.covers(nodes)]
        return parts[0] if len(parts) == 1 else total(parts)

    def _apply(self, path: tuple[str, ...], nodes: NodeSet, amounts: Resources, sign: int) -> None:
        _add(self._own, path[-1], nodes, amounts, sign)
        for ancestor in path[:-1]:
            _add(self._below, ancestor, nodes, amounts, sign)

    def _count_in_ancestors(self, path: tuple[str, ...], sign: int) -> None:
        for nodes, amounts in self.own(path[-1]).items():
            for ancestor in path[:-1]:
                _add(self._below, ancestor, nodes, amounts, sign)


class QueueUsage:
    def __init__(self, tree: QueueTree) -> None:
        self._paths = tree.ancestors
        self.from_idle, self.from_future = QueueTotals(), QueueTotals()
        self.pipelined, self.pending = QueueTotals(), QueueTotals()
        self.starved, self.deferred = QueueTotals(), QueueTotals()
        """The parts of `pipelined` that are held against starvation, and until an eviction."""
        self._waiting: dict[tuple[str, TaskShape], int] = {}
        self.waiting: Mapping[tuple[str, TaskShape], int] = MappingProxyType(self._waiting)
        """How many tasks of each queue and shape are demand."""

    def left_under(self, limit: Limit, *, now: bool) -> dict[str, int]:
        """With `now`, releasing pods still count. It is negative if the limit has been lowered."""
        used = self.from_future.of(limit.queue, limit.scope)
        if now:
            used = largest((used, self.from_idle.of(limit.queue, limit.scope)))
        return {name: amount - used.get(name, 0) for name, amount in limit.amounts.items()}

    def _apply(self, charge: Charge, sign: int) -> None:
        path, nodes = self._paths.get(charge.queue) or (charge.queue,), charge.node_set
        # A booking is charged from its start; a starved pod's hold, like any promise, at once.
        amounts = charge.from_future
        if charge.from_idle:
            self.from_idle._apply(path, nodes, charge.from_idle, sign)
        elif not charge.is_reservation:
            amounts = charge.from_start or amounts
            self.pipelined._apply(path, nodes, amounts, sign)
            if charge.from_start:
                is_starved = charge.preemptibility is Preemptibility.AS_STARVED
                (self.starved if is_starved else self.deferred)._apply(path, nodes, amounts, sign)
        self.from_future._apply(path, nodes, amounts, sign)

    def _apply_pending(self, asked: PendingRequest, sign: int) -> None:
        queue, requests, shape = asked
        self.pending._apply(self._paths.get(queue) or (queue,), PLAIN_NODES, requests, sign)
        if shape and (count := self._waiting.pop((queue, shape), 0) + sign):
            self._waiting[queue, shape] = count

    def _moved(self, old: tuple[str, ...], new: tuple[str, ...]) -> None:
        """A queue has other ancestors now. A path is empty if the queue does not exist."""
        for totals in (each for each in vars(self).values() if isinstance(each, QueueTotals)):
            for path, sign in ((old, -1), (new, 1)):
                if path:
                    totals._count_in_ancestors(path, sign)


def _add(sums: Sums, queue: str, nodes: NodeSet, amounts: Resources, sign: int) -> None:
    by_nodes = sums.get(queue) or sums.setdefault(queue, {})
    there = by_nodes.get(nodes) or by_nodes.setdefault(nodes, {})
    accumulate(there, amounts, sign)
    if not there:
        del by_nodes[nodes]
        if not by_nodes:
            del sums[queue]
