"""How many more volumes of one CSI driver each node can attach."""

from collections.abc import Collection, Hashable

import numpy as np

from berth.ledger.index.node_table import Amounts, Mask
from berth.util.containers import MultiMap

UNLIMITED = 2**31


class AttachCounts:
    def __init__(self, size: int, stale: set[str]) -> None:
        self.free: Amounts = np.full(size, UNLIMITED, np.int64)
        self._stale = stale
        """The nodes that must be counted again before the next answer."""
        self._used: dict[int, Collection[Hashable]] = {}
        self._rows: MultiMap[Hashable, int] = MultiMap()

    def _set(self, row: int, free: int, used: Collection[Hashable]) -> None:
        for volume in self._used.pop(row, ()):
            self._rows.discard(volume, row)
        for volume in used:
            self._rows.add(volume, row)
        self.free[row], self._used[row] = free, used

    def _has(self, row: int, free: int, used: Collection[Hashable]) -> bool:
        indexed = all(row in self._rows[volume] for volume in used)
        return indexed and (self.free[row], self._used.get(row)) == (free, used)

    def exceeded_by(self, volumes: Collection[Hashable]) -> Mask:
        """A volume that a pod on the node has already takes no further slot there."""
        new = np.full(len(self.free), len(volumes))
        for volume in volumes:
            new[list(self._rows[volume])] -= 1
        return (new > 0) & (new > self.free)
