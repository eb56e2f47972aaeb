"""The searches that have failed, so that tasks with equal claims do not repeat them."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.devices.table import Indexes
from berth.ledger.index.node_table import Mask
from berth.placement.devices.reasons import Refusal


class Refutations:
    """By node. Each stands while the node's version is the one that it was added with."""

    def __init__(self, size: int) -> None:
        self._versions: Indexes = np.full(size, -1, np.intp)
        self._numbers: Indexes = np.zeros(size, np.intp)
        self._refusals: list[Refusal | None] = [None]

    def __bool__(self) -> bool:
        return len(self._refusals) > 1

    def add(self, row: int, version: int, refusal: Refusal | None) -> None:
        """None notes that the search did not fail."""
        if refusal not in self._refusals:
            self._refusals.append(refusal)
        self._versions[row], self._numbers[row] = version, self._refusals.index(refusal)

    def knows(self, row: int, version: int) -> bool:
        return bool(self._versions[row] == version)

    def at(self, row: int, version: int) -> Refusal | None:
        return self._refusals[self._numbers.item(row)] if self.knows(row, version) else None

    def current(self, versions: Indexes | int) -> Iterator[tuple[Refusal, Mask]]:
        standing = self._versions == versions
        for number, refusal in enumerate(self._refusals):
            if refusal and (nodes := standing & (self._numbers == number)).any():
                yield refusal, nodes
