"""How many pods of some description each node has: the index behind affinity, spread and ports.

The counts for a key are built when a rule first asks for it, from the pods that match, and are then
kept current charge by charge until they fall out of use.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Charge, Presence
from berth.ledger.conflicts import ConflictKey, HasAffinityTerm, conflict_keys
from berth.ledger.index.node_table import NodeTable
from berth.model.objects import Namespace
from berth.model.selectors import NAMESPACE, PodSelector, matches
from berth.model.tasks import Task
from berth.util.containers import MultiMap, ReadOnlyMultiMap
from berth.util.label_index import SelectorIndex, fewest, naming_values
from berth.util.memo import agree
from berth.util.store import Store

Counts = NDArray[np.int32]
CountKey = ConflictKey | PodSelector

_MOST_CACHED = 512
_MOST_LABEL_KEYS = 64
_LABELS_TRIED = 6


class CountsByNode:
    __slots__ = ("counts", "totals")

    def __init__(self, size: int) -> None:
        self.counts: list[Counts] = list(np.zeros((len(Presence), size), np.int32))
        self.totals = [0] * len(Presence)

    def _apply(self, presence: Presence, row: int, sign: int) -> None:
        self.counts[presence][row] += sign
        self.totals[presence] += sign

    def of(self, presences: Iterable[Presence]) -> Counts | None:
        """The count on each node, not to be written to; None if it is zero on all."""
        result = None
        for presence in presences:
            if self.totals[presence]:
                counts = self.counts[presence]
                result = counts if result is None else result + counts
        return result


class PodCounts:
    def __init__(
        self, nodes: NodeTable, charges: Mapping[str, Charge], namespaces: Store[Namespace]
    ) -> None:
        self._nodes = nodes
        self._charges = charges
        self._namespaces = namespaces
        self.holders: ReadOnlyMultiMap[ConflictKey, str] = ReadOnlyMultiMap()
        self._terms: tuple[SelectorIndex[HasAffinityTerm], ...] = SelectorIndex(), SelectorIndex()
        """The terms that attract, and those that repel."""
        self._by_label: dict[str, MultiMap[str, str]] = {}
        self._forget()

    def _forget(self) -> None:
        self._cache: OrderedDict[CountKey, CountsByNode] = OrderedDict()
        self._selectors: SelectorIndex[PodSelector] = SelectorIndex()
        self._size = self._nodes.size

    def _forget_namespaces(self) -> None:
        """Drop the counts that depend on the labels of namespaces."""
        for key in list(self._cache):
            if isinstance(key, PodSelector) and any(scope.selector for scope in key.scopes):
                self._drop(key)

    def selects(self, selector: PodSelector, task: Task) -> bool:
        for names, by_label in selector.scopes:
            if task.namespace not in names:
                namespace = self._namespaces.get_by_key(task.namespace)
                if by_label is None or not matches(by_label, namespace.labels if namespace else {}):
                    return False
        return matches(selector.labels, task.labels)

    def terms_about(self, task: Task, *, repel: bool) -> Iterable[HasAffinityTerm]:
        """The terms of placed pods that match this one: those that bar it, or the preferences."""
        near = self._terms[repel].candidates(task)
        return near and [held for held in near if self.selects(held.term.pods, task)]

    def of(self, key: CountKey) -> CountsByNode:
        """The counts of the pods that a selector matches, or that have a conflict key."""
        if self._size != self._nodes.size:
            self._forget()
        cached = self._cache.get(key)
        if cached is not None:
            self._cache.move_to_end(key)
            return cached
        cached = self._cache[key] = self._count(key)
        if isinstance(key, PodSelector):
            self._selectors.apply(key, key.flattened(), 1)
        if len(self._cache) > _MOST_CACHED:
            self._drop(next(iter(self._cache)))
        return cached

    def counted_in(self, key: CountKey) -> Iterable[Charge]:
        if not isinstance(key, PodSelector):
            return [self._charges[uid] for uid in self.holders[key]]
        # From the end, so that the namespace is among those that are tried.
        options = (
            [self._by(label)[value] for value in values]
            for label, _, values in naming_values(key.flattened())[-_LABELS_TRIED:]
        )
        near = map(self._charges.__getitem__, chain(*fewest(options, [self._charges])))
        return [charge for charge in near if charge.counted and self.selects(key, charge.task)]

    def _apply(self, charge: Charge, row: int, sign: int) -> None:
        if self._size != self._nodes.size:
            self._forget()
        task = charge.task
        for key in set(conflict_keys(charge)):
            known = key in self.holders
            self.holders._apply(key, task.uid, sign)
            if isinstance(key, HasAffinityTerm) and known != (key in self.holders):
                self._terms[key.repels].apply(key, key.term.pods.flattened(), sign)
            if cached := self._cache.get(key):
                cached._apply(charge.presence, row, sign)
        for label, index in self._by_label.items():
            if (value := _label(task, label)) is not None:
                index.apply(value, task.uid, sign)
        if charge.counted:
            for selector in self._selectors.candidates(task):
                if self.selects(selector, task):
                    self._cache[selector]._apply(charge.presence, row, sign)

    def _count(self, key: CountKey) -> CountsByNode:
        counts = CountsByNode(self._size)
        for charge in self.counted_in(key):
            counts._apply(charge.presence, self._nodes.by_name[charge.node].row, 1)
        return counts

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        for label in list(self._by_label):
            if index := self._by_label.get(label):
                yield label, agree(index, self._index(label))
        for key in list(self._cache):
            if self._size == self._nodes.size and (cached := self._cache.get(key)):
                fresh = self._count(key)
                yield key, agree((cached.counts, cached.totals), (fresh.counts, fresh.totals))
        selectors: SelectorIndex[PodSelector] = SelectorIndex()
        for key in self._cache:
            if isinstance(key, PodSelector):
                selectors.apply(key, key.flattened(), 1)
        yield "selectors", self._selectors._contents() == selectors._contents()

    def _drop(self, key: CountKey) -> None:
        del self._cache[key]
        if isinstance(key, PodSelector):
            self._selectors.apply(key, key.flattened(), -1)

    def _by(self, label: str) -> MultiMap[str, str]:
        if label not in self._by_label:
            if len(self._by_label) >= _MOST_LABEL_KEYS:
                del self._by_label[next(iter(self._by_label))]
            self._by_label[label] = self._index(label)
        return self._by_label[label]

    def _index(self, label: str) -> MultiMap[str, str]:
        index = MultiMap[str, str]()
        for uid, charge in self._charges.items():
            if (value := _label(charge.task, label)) is not None:
                index.add(value, uid)
        return index


def _label(task: Task, key: str) -> str | None:
    return task.namespace if key == NAMESPACE else task.labels.get(key)
