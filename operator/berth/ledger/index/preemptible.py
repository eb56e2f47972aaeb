"""Room that could be taken back, by rank and node: preemption's first, rough look."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.node_table import NodeTable
from berth.model.resources import CPU, MEMORY, PODS
from berth.util.containers import MultiMap

Sums = NDArray[np.float64]

_MOST_COLUMNS = 1024


class VictimClass(NamedTuple):
    """Charges of one rank are equally fair game."""

    queue: str
    priority: int
    preemptibility: Preemptibility
    ganged: bool

    @classmethod
    def of(cls, charge: Charge) -> "VictimClass":
        return cls(
            charge.queue, charge.pod.priority, charge.preemptibility, charge.pod.gang is not None
        )


class PreemptibleIndex:
    def __init__(self, nodes: NodeTable, charges: Mapping[str, Charge]) -> None:
        self._nodes = nodes
        self._charges = charges
        self.holders: MultiMap[VictimClass, str] = MultiMap()
        self._sums: dict[VictimClass, dict[str, Sums]] = {}
        self._size = nodes.size

    def apply(self, charge: Charge, row: int, sign: int) -> None:
        if charge.preemptibility is Preemptibility.NEVER:
            return
        victim_class = VictimClass.of(charge)
        self.holders.apply(victim_class, charge.pod.uid, sign)
        if self._size != self._nodes.size or victim_class not in self.holders:
            self._sums.pop(victim_class, None)
        for resource, sums in self._sums.get(victim_class, {}).items():
            sums[row] += sign * (charge.from_start or charge.from_future).get(resource, 0)

    def sums(self, victim_class: VictimClass, resource: str) -> Sums:
        """An estimate, in floats so that no request can overflow it. Built on first use."""
        if self._size != self._nodes.size or len(self._sums) > _MOST_COLUMNS:
            self._sums, self._size = {}, self._nodes.size
        columns = self._sums.setdefault(victim_class, {})
        if resource not in columns:
            # Going through the charges is what takes the time, so the usual resources go together.
            node_infos, charges = self._nodes.by_name, self._charges
            rows, held = [], []
            for uid in self.holders[victim_class]:
                charge = charges[uid]
                rows.append(node_infos[charge.node].row)
                held.append(charge.from_start or charge.from_future)
            at = np.array(rows, np.intp)
            for name in {resource, CPU, MEMORY, PODS} - columns.keys():
                amounts = np.array([each.get(name, 0) for each in held], np.float64)
                columns[name] = np.bincount(at, amounts, self._size).astype(np.float64)
        return columns[resource]
