"""The searches that have failed, so that tasks with equal claims do not repeat them."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.devices.table import Indexes
from berth.ledger.index.node_table import Mask
from berth.model.times import NEVER
from berth.placement.devices.reasons import GAVE_UP, Refusal

FIRST_STEPS, _MOST_STEPS = 4096, 65536
_WASTED_A_ROUND = 16384
_STEPS_A_SECOND = 4096


class Refutations:
    """Each stands until the use of a device that the node reaches changes.

    A search that ran out of steps has shown nothing. Such searches go in rounds, which bound the
    time that they take, and each is repeated with more steps once all nodes have had their turn.
    """

    def __init__(self, size: int) -> None:
        self._versions: Indexes = np.full(size, -1, np.intp)
        self._numbers: Indexes = np.zeros(size, np.intp)
        self._refusals: dict[Refusal, int] = {GAVE_UP: 0}
        self._is_empty = True
        self._wasted = 0
        self.steps = FIRST_STEPS
        self.next_round = NEVER

    def __bool__(self) -> bool:
        return not self._is_empty

    @property
    def is_paused(self) -> bool:
        return self._wasted >= _WASTED_A_ROUND

    def advance(self, now: float) -> None:
        if now < self.next_round:
            return
        if not self.is_paused and self.steps < _MOST_STEPS:
            self.steps *= 4
            self._versions[self._numbers == 0] = -1
        self.next_round = now + self.steps / _STEPS_A_SECOND if self.is_paused else NEVER
        self._wasted = 0

    def add(self, row: int, version: int, refusal: Refusal, now: float) -> None:
        self._is_empty, self._versions[row] = False, version
        self._numbers[row] = self._refusals.setdefault(refusal, len(self._refusals))
        if refusal is GAVE_UP:
            self._wasted += self.steps
            self.next_round = min(self.next_round, now + self.steps / _STEPS_A_SECOND)

    def covers(self, row: int, version: int) -> bool:
        return self.is_paused or self._versions[row] == version

    def current(self, versions: Indexes) -> Iterator[tuple[Refusal, Mask]]:
        standing = self._versions == versions
        for refusal, number in self._refusals.items():
            nodes = standing & (self._numbers == number)
            yield refusal, nodes | ~standing if refusal is GAVE_UP and self.is_paused else nodes
