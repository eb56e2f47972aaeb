"""How many pods of some description each node has: the index behind affinity, spread and ports.

A tally is built when a rule first asks for it, from the pods that match, and is then kept current
charge by charge until it falls out of use.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.charges import Charge, Presence
from berth.ledger.index.node_table import NodeTable
from berth.model.constraints import PodTerm
from berth.model.objects import Namespace
from berth.model.pods import Pod
from berth.model.selectors import NAMESPACE, PodSelector, matches
from berth.util.containers import MultiMap
from berth.util.label_index import SelectorIndex
from berth.util.store import Store

Counts = NDArray[np.int32]

_MOST_CACHED = 512
_MOST_LABEL_KEYS = 64


class HasAffinityTerm(NamedTuple):
    """The mark of the pods that have this affinity term."""

    term: PodTerm
    repels: bool


class CountsByNode:
    __slots__ = ("counts", "totals")

    def __init__(self, size: int) -> None:
        self.counts: list[Counts] = list(np.zeros((len(Presence), size), np.int32))
        self.totals = [0] * len(Presence)

    def apply(self, presence: Presence, row: int, sign: int) -> None:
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


def conflict_keys(charge: Charge) -> Iterator[Hashable]:
    """The things that a charge has which can stand in another pod's way."""
    for protocol, port, address in charge.ports:
        yield "port", protocol, port, address
        yield "port", protocol, port
    if not charge.counted:
        return
    pod, constraints = charge.pod, charge.pod.constraints
    for disk in constraints.disks:
        yield "disk", disk.driver, disk.identity
        if disk.exclusive:
            yield "disk", disk.driver, disk.identity, "exclusive"
    for use in constraints.claims:
        yield "user", pod.namespace, use.name
    for term in constraints.anti_affinity:
        yield HasAffinityTerm(term, repels=True)
    for term in constraints.preferred_pods:
        yield HasAffinityTerm(term, repels=False)
    for term in constraints.affinity:
        yield HasAffinityTerm(term._replace(weight=1), repels=False)


class PodCounts:
    def __init__(
        self, nodes: NodeTable, charges: Mapping[str, Charge], namespaces: Store[Namespace]
    ) -> None:
        self._nodes = nodes
        self._charges = charges
        self._namespaces = namespaces
        self.holders: MultiMap[Hashable, str] = MultiMap()
        self._terms: dict[bool, SelectorIndex[HasAffinityTerm]] = {
            True: SelectorIndex(),
            False: SelectorIndex(),
        }
        self._by_label: dict[str, MultiMap[str, str]] = {}
        self.forget()

    def forget(self) -> None:
        self._cache: OrderedDict[Hashable, CountsByNode] = OrderedDict()
        self._selectors: SelectorIndex[PodSelector] = SelectorIndex()
        self._size = self._nodes.size

    def forget_namespaces(self) -> None:
        """Drop the tallies that depend on the labels of namespaces."""
        for key in list(self._cache):
            if isinstance(key, PodSelector) and any(scope.selector for scope in key.scopes):
                self._drop(key)

    def selects(self, selector: PodSelector, pod: Pod) -> bool:
        for names, by_label in selector.scopes:
            if pod.namespace not in names:
                namespace = self._namespaces.get_by_key(pod.namespace)
                if by_label is None or not matches(by_label, namespace.labels if namespace else {}):
                    return False
        return matches(selector.labels, pod.labels)

    def terms_about(self, pod: Pod, *, repel: bool) -> Iterable[HasAffinityTerm]:
        """The terms of placed pods that match this one: those that bar it, or the preferences."""
        near = self._terms[repel].candidates(pod)
        return near and [held for held in near if self.selects(held.term.pods, pod)]

    def of(self, key: Hashable) -> CountsByNode:
        """The tally of the pods that a selector matches, or that have a mark."""
        if self._size != self._nodes.size:
            self.forget()
        cached = self._cache.get(key)
        if cached is not None:
            self._cache.move_to_end(key)
            return cached
        cached = self._cache[key] = CountsByNode(self._size)
        if isinstance(key, PodSelector):
            self._selectors.apply(key, key.index_keys(), 1)
        for charge in self.counted_in(key):
            cached.apply(charge.presence, self._nodes.by_name[charge.node].row, 1)
        if len(self._cache) > _MOST_CACHED:
            self._drop(next(iter(self._cache)))
        return cached

    def counted_in(self, key: Hashable) -> Iterable[Charge]:
        if not isinstance(key, PodSelector):
            return [self._charges[uid] for uid in self.holders[key]]
        index_keys = key.index_keys()
        near: Iterable[Charge] = self._charges.values()
        if index_keys is not None:
            near = (
                self._charges[uid] for label, value in index_keys for uid in self._by(label)[value]
            )
        return [charge for charge in near if charge.counted and self.selects(key, charge.pod)]

    def apply(self, charge: Charge, row: int, sign: int) -> None:
        if self._size != self._nodes.size:
            self.forget()
        pod = charge.pod
        for conflict_key in set(conflict_keys(charge)):
            known = conflict_key in self.holders
            self.holders.apply(conflict_key, pod.uid, sign)
            if isinstance(conflict_key, HasAffinityTerm) and not (
                known if sign > 0 else conflict_key in self.holders
            ):
                self._terms[conflict_key.repels].apply(
                    conflict_key, conflict_key.term.pods.index_keys(), sign
                )
            if cached := self._cache.get(conflict_key):
                cached.apply(charge.presence, row, sign)
        for label, index in self._by_label.items():
            if (value := _label(pod, label)) is not None:
                index.apply(value, pod.uid, sign)
        if charge.counted:
            for selector in self._selectors.candidates(pod):
                if self.selects(selector, pod):
                    self._cache[selector].apply(charge.presence, row, sign)

    def _drop(self, key: Hashable) -> None:
        del self._cache[key]
        if isinstance(key, PodSelector):
            self._selectors.apply(key, key.index_keys(), -1)

    def _by(self, label: str) -> MultiMap[str, str]:
        if label not in self._by_label:
            if len(self._by_label) >= _MOST_LABEL_KEYS:
                del self._by_label[next(iter(self._by_label))]
            index = self._by_label[label] = MultiMap[str, str]()
            for uid, charge in self._charges.items():
                if (value := _label(charge.pod, label)) is not None:
                    index.add(value, uid)
        return self._by_label[label]


def _label(pod: Pod, key: str) -> str | None:
    return pod.namespace if key == NAMESPACE else pod.labels.get(key)
