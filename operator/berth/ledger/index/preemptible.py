"""What could be preempted, summed by class and node, to find the nodes worth a closer look."""

from collections.abc import Iterable, Iterator, Mapping
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.node_table import NodeTable
from berth.model.resources import CPU, MEMORY, PODS
from berth.util.containers import ReadOnlyMultiMap

Sums = NDArray[np.float64]

_MOST_COLUMNS = 1024


class VictimClass(NamedTuple):
    """Tasks with the same queue, priority and preemptibility are eligible as victims together."""

    queue: str
    priority: int
    preemptibility: Preemptibility
    in_gang: bool
    bound: bool

    @classmethod
    def of(cls, charge: Charge) -> "VictimClass":
        task = charge.task
        in_gang, bound = task.gang is not None, task.node != ""
        # Every charge comes here, and this skips the generated constructor.
        fields = charge.queue, task.priority, charge.preemptibility, in_gang, bound
        return tuple.__new__(cls, fields)


class PreemptibleIndex:
    def __init__(self, nodes: NodeTable, charges: Mapping[str, Charge]) -> None:
        self._nodes = nodes
        self._charges = charges
        self.holders: ReadOnlyMultiMap[VictimClass, str] = ReadOnlyMultiMap()
        self._sums: dict[VictimClass, dict[str, Sums]] = {}
        self._size = nodes.size

    def sums(self, victim_class: VictimClass, resource: str) -> Sums:
        """An estimate, in floats so that no request can overflow it. Built on first use."""
        if self._size != self._nodes.size or len(self._sums) > _MOST_COLUMNS:
            self._sums, self._size = {}, self._nodes.size
        columns = self._sums.setdefault(victim_class, {})
        if resource not in columns:
            # Going through the charges is what takes the time, so the usual resources go together.
            columns |= self._sum(victim_class, {resource, CPU, MEMORY, PODS} - columns.keys())
        return columns[resource]

    def _apply(self, charge: Charge, row: int, sign: int) -> None:
        if charge.preemptibility is Preemptibility.NEVER:
            return
        victim_class = VictimClass.of(charge)
        self.holders._apply(victim_class, charge.task.uid, sign)
        if self._size != self._nodes.size or victim_class not in self.holders:
            self._sums.pop(victim_class, None)
        if columns := self._sums.get(victim_class):
            held = charge.from_start or charge.from_future
            for resource, sums in columns.items():
                sums[row] += sign * held.get(resource, 0)

    def _sum(self, victim_class: VictimClass, resources: Iterable[str]) -> dict[str, Sums]:
        charges, node_infos = self._charges, self._nodes._by_name
        found = list(map(charges.__getitem__, self.holders[victim_class]))
        rows = np.array([node_infos[each.node].row for each in found], np.intp)
        held, result = [each.from_start or each.from_future for each in found], {}
        for name in resources:
            amounts = np.fromiter(map(methodcaller("get", name, 0), held), np.float64, len(held))
            result[name] = np.bincount(rows, amounts, self._size).astype(np.float64)
        return result

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        for victim_class in list(self._sums):
            if self._size == self._nodes.size and (columns := self._sums.get(victim_class)):
                fresh = self._sum(victim_class, columns)
                yield victim_class, all(np.allclose(columns[k], fresh[k]) for k in fresh)
