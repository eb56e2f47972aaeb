"""All nodes as columns of NumPy arrays, one row each, so that a rule answers for all at once."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Charge
from berth.ledger.index.node_info import NodeInfo
from berth.model.flavors import PLAIN_NODES, NodeSet
from berth.model.objects import Node
from berth.model.resources import CPU, MEMORY, PODS, Resources, accumulate
from berth.model.selectors import NAME
from berth.util.memo import Memo

Mask = NDArray[np.bool_]
Amounts = NDArray[np.int64]
Scores = NDArray[np.float32]
T = TypeVar("T")

# A pod that asks for nothing still weighs something, or all such pods would go to one node.
_SLOT_WEIGHT = 0.1
_MEMO_SIZE = 4096
_WRITTEN_SINGLY = 64
_FLOOR = -(2**62)


class Column(NamedTuple):
    """One resource on every node."""

    allocatable: Amounts
    available: Amounts
    """What a task can bind to at once: the lesser of `idle` and `future`."""
    future: Amounts

    @classmethod
    def zeros(cls, size: int) -> "Column":
        return cls(*np.zeros((3, size), np.int64))

    def read_only(self) -> "Column":
        views = Column._make(array.view() for array in self)
        for view in views:
            view.flags.writeable = False
        return views


class LabelCodes(NamedTuple, Generic[T]):
    """A value of each node, as a number. Number 0 is for the nodes that have none."""

    ids: NDArray[np.intp]
    numbers: dict[T | None, int]
    has_value: Mask
    """The nodes that have a value."""
    unique: bool
    """No two nodes have the same, as with host names."""

    def where(self, test: Callable[[T | None], Any]) -> NDArray[Any]:
        """Apply a function once to each distinct value, and spread the answers over the nodes."""
        return np.array([test(value) for value in self.numbers])[self.ids]


class NodeTable:
    def __init__(self) -> None:
        self._by_name: dict[str, NodeInfo] = {}
        self.by_name: Mapping[str, NodeInfo] = MappingProxyType(self._by_name)
        self._rows: list[NodeInfo | None] = []
        self.size = 0
        self.count = 0
        self._capacity: dict[str, int] = {}
        self.capacity: Mapping[str, int] = MappingProxyType(self._capacity)
        self._capacity_of: dict[NodeSet, dict[str, int]] = {}
        self.capacity_of: Mapping[NodeSet, Resources] = MappingProxyType(self._capacity_of)
        self._held_ahead: dict[str, NodeInfo] = {}
        self.held_ahead: Mapping[str, NodeInfo] = MappingProxyType(self._held_ahead)
        self._images: dict[str, dict[int, int]] = {}
        self._spare_rows: list[int] = []
        self._columns: dict[str, Column] = {}
        self._views: dict[str, Column] = {}
        self._score_matrix: Scores = np.zeros((4, 0), np.float32)
        # Not a set, whose `pop` searches a table as large as the most that it ever held.
        self._stale: dict[NodeInfo, None] = {}
        self._memo = Memo(_MEMO_SIZE)
        self.memo = self._memo.get
        """Remembers something that depends on the nodes alone, until one of them changes."""
        self._grow()

    def __iter__(self) -> Iterator[NodeInfo]:
        return (node_info for node_info in self._by_name.values() if node_info.node)

    def at(self, row: int) -> NodeInfo:
        node_info = self._rows[row]
        assert node_info is not None
        return node_info

    def live(self, name: str) -> NodeInfo | None:
        node_info = self._by_name.get(name)
        return node_info if node_info and node_info.node else None

    def set_of(self, name: str) -> NodeSet:
        node_info = self._by_name.get(name)
        return node_info.node_set if node_info else PLAIN_NODES

    @property
    def sets(self) -> LabelCodes[NodeSet]:
        return self.memo(NodeSet, lambda: self.codes(lambda node: self.set_of(node.name)))

    def in_sets(self, wanted: Collection[NodeSet]) -> Mask:
        return self.sets.where(wanted.__contains__)

    def sets_in(self, among: Mask) -> list[NodeSet]:
        sets = self.sets
        counts = np.bincount(sets.ids[among], minlength=len(sets.numbers)).tolist()
        return [each for each, count in zip(sets.numbers, counts, strict=True) if each and count]

    def sizes(self, resource: str) -> list[int]:
        """The distinct amounts that nodes have of a resource, from zero up."""

        def compute() -> list[int]:
            return sorted({0, *self.column(resource).allocatable.tolist()})

        return self.memo(("sizes", resource), compute)

    def dominant_share(self, amounts: Resources) -> float:
        """The largest part of any one resource of the cluster that the amounts make up."""
        most = 0.0
        for name, amount in amounts.items():
            if (whole := self._capacity.get(name)) and amount > most * whole:
                most = amount / whole
        return most

    def _set_node(self, name: str, node: Node | None, node_set: NodeSet) -> bool:
        """Returns whether anything changed that a hard rule or a quota reads."""
        node_info = self._open(name)
        old, node_info.node = node_info.node, node
        old_set, node_info.node_set = node_info.node_set, node_set
        self._index_images(node_info.row, old, node)
        changed = not (old and node and _facts(old) == _facts(node) and old_set == node_set)
        if changed:
            for each, its_set, sign in ((old, old_set, -1), (node, node_set, 1)):
                if each:
                    self._count(each, its_set, sign)
            self._score_matrix[:, node_info.row] = 0
            for index, resource in ((2, CPU), (3, MEMORY)):
                if amount := node_info.allocatable.get(resource):
                    self._score_matrix[index, node_info.row] = 1 / amount
            for column in self._columns.values():
                for array in column:
                    array[node_info.row] = 0
            for resource, amount in node_info.allocatable.items():
                if resource not in self._columns:
                    self._set_column(resource, Column.zeros(self.size))
                self._columns[resource].allocatable[node_info.row] = amount
            self._memo.clear()
        self._touch(node_info)
        return changed

    def _count(self, node: Node, node_set: NodeSet, sign: int) -> None:
        self.count += sign
        accumulate(self._capacity, node.allocatable, sign)
        accumulate(self._capacity_of.setdefault(node_set, {}), node.allocatable, sign)
        if not self._capacity_of[node_set]:
            del self._capacity_of[node_set]

    def _apply(self, charge: Charge, sign: int) -> int:
        """Add or take back a charge. Returns its node's row."""
        node_info = self._open(charge.node)
        node_info._apply(charge, sign)
        if node_info._held_ahead:
            self._held_ahead[node_info.name] = node_info
        elif charge.from_start:
            del self._held_ahead[node_info.name]
        self._touch(node_info)
        return node_info.row

    def column(self, resource: str) -> Column:
        """Columns catch up when they are read, so a change that is undone costs nothing here."""
        if self._stale:
            self._catch_up()
        return self._views.get(resource) or self.memo(Column, lambda: Column.zeros(self.size))

    @property
    def score_matrix(self) -> Scores:
        """Four rows, in parts of a node's whole and going by `future`.

        Its free cpu, memory and slots together; its free cpu less its free memory; one unit of
        its cpu; and one unit of its memory.
        """
        if self._stale:
            self._catch_up()
        return self._score_matrix

    @property
    def present(self) -> Mask:
        return self.memo("present", lambda: np.array([n is not None for n in self._nodes()], bool))

    def label(self, key: str) -> LabelCodes[str]:
        return self.memo(("label", key), lambda: self.codes(partial(_label, key)))

    def codes(self, value: Callable[[Node], T | None]) -> LabelCodes[T]:
        """This goes through all nodes, so the result is one for `memo`."""
        numbers: dict[T | None, int] = {None: 0}
        values = [value(node) if node else None for node in self._nodes()]
        for each in dict.fromkeys(values):
            numbers.setdefault(each, len(numbers))
        ids = np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))
        given = ids > 0
        return LabelCodes(ids, numbers, given, np.count_nonzero(given) == len(numbers) - 1)

    def image_bytes(self, image: str) -> Scores | None:
        """The image's size where it is present, scaled by the share of nodes that have it."""
        sizes = self._images.get(image)
        if not sizes:
            return None

        def compute() -> Scores:
            column = np.zeros(self.size, np.float32)
            column[list(sizes)] = list(sizes.values())
            return column

        return self.memo(("image", image), compute) * np.float32(len(sizes) / self.count)

    def _nodes(self) -> list[Node | None]:
        return [node_info.node if node_info else None for node_info in self._rows]

    def _catch_up(self) -> None:
        if len(self._stale) > _WRITTEN_SINGLY:
            self._write_rows([each for each in self._stale if not each._held_ahead])
            self._stale = {each: None for each in self._stale if each._held_ahead}
        while self._stale:
            self._write_row(self._stale.popitem()[0])

    def _write_rows(self, node_infos: list[NodeInfo]) -> None:
        """The same as `_write_row` for each, with one NumPy assignment for a column."""
        parts = {CPU: np.zeros(self.size), MEMORY: np.zeros(self.size), PODS: np.zeros(self.size)}
        for resource, column in self._columns.items():
            having = [
                each for each in node_infos if each.node and resource in each.node.allocatable
            ]
            rows = np.array([each.row for each in having], np.intp)
            whole = column.allocatable[rows]
            idle = _left(whole, [each._from_idle.get(resource, 0) for each in having])
            future = _left(whole, [each._from_future.get(resource, 0) for each in having])
            column.future[rows] = future
            column.available[rows] = np.minimum(idle, future)
            if resource in parts:
                parts[resource][rows] = column.future[rows] / whole
        rows = np.array([each.row for each in node_infos], np.intp)
        self._score_matrix[0, rows] = (parts[CPU] + parts[MEMORY] + _SLOT_WEIGHT * parts[PODS])[
            rows
        ]
        self._score_matrix[1, rows] = (parts[CPU] - parts[MEMORY])[rows]

    def _write_row(self, node_info: NodeInfo) -> None:
        row, from_idle, from_future = node_info.row, node_info._from_idle, node_info._from_future
        narrowed = node_info.future() if node_info._held_ahead else None
        parts = {CPU: 0.0, MEMORY: 0.0, PODS: 0.0}
        for resource, whole in node_info.allocatable.items():
            column, idle = self._columns[resource], whole - from_idle.get(resource, 0)
            future = narrowed[resource] if narrowed else whole - from_future.get(resource, 0)
            available = idle if idle < future else future
            column.future[row] = future if future > _FLOOR else _FLOOR
            column.available[row] = available if available > _FLOOR else _FLOOR
            parts[resource] = float(future if future > _FLOOR else _FLOOR) / whole
        self._score_matrix[0, row] = parts[CPU] + parts[MEMORY] + _SLOT_WEIGHT * parts[PODS]
        self._score_matrix[1, row] = parts[CPU] - parts[MEMORY]

    def _open(self, name: str) -> NodeInfo:
        node_info = self._by_name.get(name)
        if node_info is None:
            if not self._spare_rows:
                self._grow()
            node_info = NodeInfo(name, self._spare_rows.pop())
            self._by_name[name] = self._rows[node_info.row] = node_info
        return node_info

    def _touch(self, node_info: NodeInfo) -> None:
        if node_info.node:
            self._stale[node_info] = None
        elif not node_info.charges:
            self._stale.pop(node_info, None)
            del self._by_name[node_info.name]
            self._rows[node_info.row] = None
            self._spare_rows.append(node_info.row)

    def _grow(self) -> None:
        more = max(8, self.size // 16)
        self._spare_rows.extend(reversed(range(self.size, self.size + more)))
        self._rows.extend([None] * more)
        self.size += more
        self._score_matrix = np.pad(self._score_matrix, ((0, 0), (0, more)))
        for resource, column in self._columns.items():
            self._set_column(resource, Column._make(np.pad(array, (0, more)) for array in column))
        self._memo.clear()

    def _set_column(self, resource: str, column: Column) -> None:
        self._columns[resource], self._views[resource] = column, column.read_only()

    def _index_images(self, row: int, old: Node | None, new: Node | None) -> None:
        for image in old.images if old else ():
            self._memo.forget(("image", image))
            del self._images[image][row]
            if not self._images[image]:
                del self._images[image]
        for image, size in new.images.items() if new else ():
            self._memo.forget(("image", image))
            self._images.setdefault(image, {})[row] = size


def _left(whole: Amounts, taken: list[int]) -> Amounts:
    """Never less than `_FLOOR`. What is taken may be too large for an int64."""
    if max(taken, default=0) < -_FLOOR:
        return whole - np.array(taken, np.int64)
    pairs = zip(whole.tolist(), taken, strict=True)
    return np.array([max(has - used, _FLOOR) for has, used in pairs], np.int64)


def _label(key: str, node: Node) -> str | None:
    return node.name if key == NAME else node.labels.get(key)


def _facts(node: Node) -> tuple[object, ...]:
    declared = node.features, node.from_devices
    return node.uid, node.allocatable, node.labels, node.taints, node.cordoned, declared
