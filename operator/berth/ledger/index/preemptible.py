"""Room that could be taken back, by rank and node: preemption's first, rough look."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Charge, Yields
from berth.ledger.index.node_table import NodeTable
from berth.model.resources import CPU, MEMORY, PODS
from berth.util.containers import Groups

Sums = NDArray[np.float64]

_MOST_COLUMNS = 1024


class Rank(NamedTuple):
    """Charges of one rank are equally fair game."""

    queue: str
    priority: int
    yields: Yields
    ganged: bool

    @classmethod
    def of(cls, charge: Charge) -> "Rank":
        return cls(charge.queue, charge.pod.priority, charge.yields, charge.pod.gang is not None)


class Ranks:
    def __init__(self, nodes: NodeTable, charges: Mapping[str, Charge]) -> None:
        self._nodes = nodes
        self._charges = charges
        self.holders: Groups[Rank, str] = Groups()
        self._sums: dict[Rank, dict[str, Sums]] = {}
        self._size = nodes.size

    def apply(self, charge: Charge, row: int, sign: int) -> None:
        if charge.yields is Yields.NEVER:
            return
        rank = Rank.of(charge)
        self.holders.apply(rank, charge.pod.uid, sign)
        if self._size != self._nodes.size or rank not in self.holders:
            self._sums.pop(rank, None)
        for resource, sums in self._sums.get(rank, {}).items():
            sums[row] += sign * (charge.ahead or charge.later).get(resource, 0)

    def sums(self, rank: Rank, resource: str) -> Sums:
        """An estimate, in floats so that no request can overflow it. Built on first use."""
        if self._size != self._nodes.size or len(self._sums) > _MOST_COLUMNS:
            self._sums, self._size = {}, self._nodes.size
        columns = self._sums.setdefault(rank, {})
        if resource not in columns:
            # Going through the charges is what takes the time, so the usual resources go together.
            rooms, charges = self._nodes.rooms, self._charges
            rows, held = [], []
            for uid in self.holders[rank]:
                charge = charges[uid]
                rows.append(rooms[charge.node].row)
                held.append(charge.ahead or charge.later)
            at = np.array(rows, np.intp)
            for name in {resource, CPU, MEMORY, PODS} - columns.keys():
                amounts = np.array([each.get(name, 0) for each in held], np.float64)
                columns[name] = np.bincount(at, amounts, self._size).astype(np.float64)
        return columns[resource]
