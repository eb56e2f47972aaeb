"""Where each queue's waiting tasks could run, and how much of each node set they could use."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import Mask
from berth.ledger.index.queue_usage import TaskShape
from berth.ledger.ledger import Ledger
from berth.model.flavors import NodeSet
from berth.model.resources import NOTHING, PODS, Resources, accumulate
from berth.placement import eligibility, resources

SetResource = tuple[NodeSet, str]
Amounts = Mapping[SetResource, int]


def usable_nodes(ledger: Ledger, shape: TaskShape) -> Mask:
    """Those that a task could run on if they were empty."""
    eligible = eligibility.eligible(ledger, shape.rules)
    return resources.could_ever_fit(ledger, dict(shape.requests), eligible)


def usable_sets(ledger: Ledger, shape: TaskShape) -> list[NodeSet]:
    def compute() -> list[NodeSet]:
        return ledger.nodes.sets_in(usable_nodes(ledger, shape))

    return ledger.nodes.memo((usable_sets, shape), compute)


def rounded_up(ledger: Ledger, shape: TaskShape) -> TaskShape:
    """The largest shape that fits the same nodes. There are few, however many sizes pods have."""
    requests = []
    for name, amount in shape.requests:
        sizes = ledger.nodes.sizes(name)
        index = bisect_left(sizes, amount)
        requests.append((name, sizes[index] if index < len(sizes) else sizes[-1] + 1))
    return TaskShape(shape.rules, tuple(requests))


@dataclass(slots=True)
class _Waiting:
    """The tasks of one shape."""

    node_sets: list[NodeSet]
    by_queue: dict[str, int] = field(default_factory=dict)


class Demand:
    """A task that could run in several node sets counts in each. One that fits none is left out."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._present = ledger.nodes.present
        self._shapes: dict[TaskShape, _Waiting] = {}
        self._by_flavors: dict[str, dict[tuple[str, str], int]] = {}
        self._by_set: dict[str, dict[SetResource, int]] = {}
        self._wanting: dict[TaskShape, int] = {}
        """How many shapes each rounded one stands for."""
        self._unwanted: dict[SetResource, NDArray[np.intp]] = {}
        self.confined: Counter[str] = Counter()
        """For each flavor, the rounded shapes that can use no other."""

    def of(self, queue: str) -> Amounts:
        """Without the queues below it."""
        return self._by_set.get(queue, {})

    def by_flavor(self, queue: str) -> Mapping[str, Resources]:
        """With the queues below it. A task counts once in each flavor that it could use."""
        found: dict[str, dict[str, int]] = {}
        names = [queue]
        for name in names:
            names += self._ledger.queues.children[name]
            for (flavor, resource), amount in self._by_flavors.get(name, {}).items():
                there = found.setdefault(flavor, {})
                there[resource] = there.get(resource, 0) + amount
        return found

    def divisible(self, key: SetResource) -> float:
        """A set's capacity, less what lies idle where no waiting task could use it."""
        nodes, (node_set, name) = self._ledger.nodes, key
        if (rows := self._unwanted.get(key)) is None:
            unwanted = nodes.in_sets({node_set})
            for shape in self._wanting:
                if node_set in usable_sets(self._ledger, shape) and name in dict(shape.requests):
                    unwanted &= ~usable_nodes(self._ledger, shape)
                    if not unwanted.any():
                        break
            rows = self._unwanted[key] = np.flatnonzero(unwanted)
        idle = nodes.column(name).future[rows].clip(0).sum(dtype=np.float64) if len(rows) else 0
        return nodes.capacity_of.get(node_set, NOTHING).get(name, 0) - float(idle)

    def update(self, changed: Iterable[tuple[str, TaskShape | None]]) -> set[str]:
        """Take up the ledger's counts for these. Returns the queues whose demand may differ."""
        ledger, queues = self._ledger, self._follow_nodes()
        for queue, shape in changed:
            queues.add(queue)
            if shape is None:
                continue
            waiting, count = self._shapes.get(shape), ledger.usage.waiting.get((queue, shape), 0)
            if count == (old := waiting.by_queue.get(queue, 0) if waiting else 0):
                continue
            if waiting is None:
                waiting = self._shapes[shape] = _Waiting(self._want(shape, 1))
            self._add(queue, shape, waiting.node_sets, count - old)
            accumulate(waiting.by_queue, {queue: count - old})
            if not waiting.by_queue:
                del self._shapes[shape]
                self._want(shape, -1)
        return queues

    def _follow_nodes(self) -> set[str]:
        queues: set[str] = set()
        if self._ledger.nodes.present is self._present:  # It is made anew when any node changes.
            return queues
        self._present, self._wanting, self._unwanted = self._ledger.nodes.present, {}, {}
        self.confined.clear()
        for shape, waiting in self._shapes.items():
            old, waiting.node_sets = waiting.node_sets, self._want(shape, 1)
            for queue, count in waiting.by_queue.items() if {*old} != {*waiting.node_sets} else ():
                self._add(queue, shape, old, -count)
                self._add(queue, shape, waiting.node_sets, count)
                queues.add(queue)
        return queues

    def _want(self, shape: TaskShape, sign: int) -> list[NodeSet]:
        """Count the shape as one that wants the nodes that it could use, and return their sets."""
        shape = rounded_up(self._ledger, shape)
        node_sets, was_wanted = usable_sets(self._ledger, shape), shape in self._wanting
        accumulate(self._wanting, {shape: sign})
        if was_wanted != (shape in self._wanting):
            self._unwanted.clear()
            if len(flavors := {each.flavor for each in node_sets}) == 1:
                self.confined[flavors.pop()] += sign
        return node_sets

    def _add(self, queue: str, shape: TaskShape, node_sets: list[NodeSet], count: int) -> None:
        asked = {name: amount for name, amount in shape.requests if name != PODS}
        by_set = {(each, name): amount for each in node_sets for name, amount in asked.items()}
        by_flavor = {(each.flavor, name): amount for (each, name), amount in by_set.items()}
        accumulate(self._by_set.setdefault(queue, {}), by_set, count)
        accumulate(self._by_flavors.setdefault(queue, {}), by_flavor, count)
        if not self._by_set[queue]:
            del self._by_set[queue], self._by_flavors[queue]
