"""What could be preempted, summed by class and node, to find the nodes worth a closer look."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import ORDINARY_PROMISES, Charge, Preemptibility
from berth.ledger.index.node_table import Mask, NodeTable
from berth.model.flavors import NodeSet
from berth.model.pods import Pod
from berth.model.resources import accumulate
from berth.model.times import NEVER
from berth.util.containers import ReadOnlyMultiMap
from berth.util.row_table import Row, RowTable

Sums = NDArray[np.float64]

_CLASS, _NODE, _PROTECTED, _LATEST, _MEAN = _FIELDS = range(5)


class VictimClass(NamedTuple):
    """Tasks that are alike in all of these are eligible as victims together."""

    queue: str
    node_set: NodeSet
    priority: int
    preemptibility: Preemptibility
    in_gang: bool
    bound: bool
    resources: tuple[str, ...]
    """Those that it asks for, which decide what its queue deserves of it."""
    is_overdue: bool
    is_movable: bool

    @classmethod
    def of(cls, charge: Charge) -> "VictimClass":
        task = charge.task
        in_gang, bound = task.gang is not None, task.node != ""
        # Every charge comes here, and this skips the generated constructor.
        fields = charge.queue, charge.node_set, task.priority, charge.preemptibility, in_gang, bound
        return tuple.__new__(
            cls, (*fields, tuple(task.requests), charge.is_overdue, charge.is_movable)
        )


class Cells(NamedTuple):
    """Each cell stands for the tasks of one class on one node. Its amounts are estimates."""

    table: RowTable[str]
    slots: NDArray[np.intp]
    ranks: NDArray[np.intp]
    """What the caller gave for each cell's class."""

    def where(self, chosen: Mask) -> "Cells":
        return Cells(self.table, self.slots[chosen], self.ranks[chosen])

    def held(self, resource: str) -> Sums:
        return self.table.amounts(resource)[self.slots]

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.asarray(self.table.fields[_NODE][self.slots], np.intp)

    @property
    def protected(self) -> Mask:
        """Where a disruption budget allows no eviction."""
        return np.asarray(self.table.fields[_PROTECTED][self.slots] > 0)

    @property
    def unsaved_since(self) -> tuple[Sums, Sums]:
        """The latest and the mean of the times from which evictions would lose work."""
        return self.table.fields[_LATEST][self.slots], self.table.fields[_MEAN][self.slots]


class PreemptibleIndex:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self.holders: ReadOnlyMultiMap[VictimClass, str] = ReadOnlyMultiMap()
        self.classes_of: ReadOnlyMultiMap[str, VictimClass] = ReadOnlyMultiMap()
        """By queue. Those that any queue may take from are under the empty name too."""
        self._movable: dict[VictimClass, None] = {}
        self.movable: Mapping[VictimClass, None] = MappingProxyType(self._movable)
        self.young: ReadOnlyMultiMap[VictimClass, str] = ReadOnlyMultiMap()
        """Those that have run for less than their queue's minimum run time."""
        self._cells = _CellTable(nodes)

    def cells(self, ranks: Mapping[VictimClass, int]) -> Cells:
        """Those of the classes given. They are valid until the next call."""
        if len(self._cells.numbers) > 2 * len(self.holders.members) + 1024:
            self._cells = _CellTable(self._nodes, self._cells.protected)
        table, numbers = self._cells.table, self._cells.numbers
        table.catch_up()
        rank_of = np.full(len(numbers) + 1, -1, np.intp)  # A slot that is not in use has class 0.
        rank_of[[numbers.get(each, 0) for each in ranks]] = list(ranks.values())
        rank_of[0] = -1
        found = rank_of[table.fields[_CLASS].astype(np.intp)]
        (slots,) = (found >= 0).nonzero()
        return Cells(table, slots, found[slots])

    def is_protected(self, uid: str) -> bool:
        return uid in self._cells.protected

    def _apply(self, charge: Charge, sign: int) -> None:
        if charge.preemptibility is Preemptibility.NEVER:
            return
        victim_class, holders = VictimClass.of(charge), self.holders
        is_first = sign > 0 and victim_class not in holders
        holders._apply(victim_class, charge.task.uid, sign)
        if is_first or (sign < 0 and victim_class not in holders):
            self.classes_of._apply(charge.queue, victim_class, sign)
            if charge.preemptibility in ORDINARY_PROMISES or charge.is_overdue:
                self.classes_of._apply("", victim_class, sign)
            if charge.is_movable and sign > 0:
                self._movable[victim_class] = None
            elif charge.is_movable:
                del self._movable[victim_class]
        if charge.is_young:
            self.young._apply(victim_class, charge.task.uid, sign)
        self._cells.table.touch(charge.node, exists=charge.node in self._nodes._by_name)

    def _set_protected(self, charge: Charge, protected: bool) -> None:
        cells = self._cells
        (cells.protected.add if protected else cells.protected.discard)(charge.task.uid)
        cells.table.touch(charge.node, exists=True)

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        return self._cells.table.check(list(self._nodes.by_name))


class _CellTable:
    def __init__(self, nodes: NodeTable, protected: set[str] | None = None) -> None:
        self._nodes = nodes
        self.protected = protected or set()
        self.numbers: dict[VictimClass, int] = {}
        self.table = RowTable(len(_FIELDS), self._rows, nodes.by_name)

    def _rows(self, node: str) -> Iterator[Row]:
        node_info = self._nodes.by_name.get(node)
        groups: dict[tuple[VictimClass, bool], list[Charge]] = {}
        for uid, charge in node_info.charges.items() if node_info else ():
            if charge.preemptibility is not Preemptibility.NEVER:
                key = VictimClass.of(charge), uid in self.protected
                groups.setdefault(key, []).append(charge)
        for (victim_class, protected), charges in groups.items():
            assert node_info is not None
            held: dict[str, int] = {}
            for charge in charges:
                accumulate(held, charge.from_start or charge.from_future)
            times = sorted(map(_unsaved_since, charges))
            number = self.numbers.setdefault(victim_class, len(self.numbers) + 1)
            yield (number, node_info.row, protected, times[-1], sum(times) / len(times)), held


def _unsaved_since(charge: Charge) -> float:
    task = charge.task
    return task.unsaved_since if task.node and isinstance(task, Pod) else NEVER
