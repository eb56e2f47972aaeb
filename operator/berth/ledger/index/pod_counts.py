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
from berth.util.containers import Groups
from berth.util.label_index import PatternIndex
from berth.util.store import Store

Counts = NDArray[np.int32]

_MOST_TALLIES = 512
_MOST_LABEL_KEYS = 64


class Holds(NamedTuple):
    """The mark of the pods that have this affinity term."""

    term: PodTerm
    repels: bool


class Tally:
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


def marks(charge: Charge) -> Iterator[Hashable]:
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
        yield Holds(term, repels=True)
    for term in constraints.preferred_pods:
        yield Holds(term, repels=False)
    for term in constraints.affinity:
        yield Holds(term._replace(weight=1), repels=False)


class Tallies:
    def __init__(
        self, nodes: NodeTable, charges: Mapping[str, Charge], namespaces: Store[Namespace]
    ) -> None:
        self._nodes = nodes
        self._charges = charges
        self._namespaces = namespaces
        self.marked: Groups[Hashable, str] = Groups()
        self._terms: dict[bool, PatternIndex[Holds]] = {True: PatternIndex(), False: PatternIndex()}
        self._by_label: dict[str, Groups[str, str]] = {}
        self.forget()

    def forget(self) -> None:
        self.kept: OrderedDict[Hashable, Tally] = OrderedDict()
        self._selectors: PatternIndex[PodSelector] = PatternIndex()
        self._size = self._nodes.size

    def forget_namespaces(self) -> None:
        """Drop the tallies that depend on the labels of namespaces."""
        for key in list(self.kept):
            if isinstance(key, PodSelector) and any(scope.selector for scope in key.scopes):
                self._drop(key)

    def selects(self, selector: PodSelector, pod: Pod) -> bool:
        for names, by_label in selector.scopes:
            if pod.namespace not in names:
                namespace = self._namespaces.named(pod.namespace)
                if by_label is None or not matches(by_label, namespace.labels if namespace else {}):
                    return False
        return matches(selector.labels, pod.labels)

    def terms_about(self, pod: Pod, *, repel: bool) -> Iterable[Holds]:
        """The terms of placed pods that match this one: those that bar it, or the preferences."""
        near = self._terms[repel].near(pod)
        return near and [held for held in near if self.selects(held.term.pods, pod)]

    def of(self, key: Hashable) -> Tally:
        """The tally of the pods that a selector matches, or that have a mark."""
        if self._size != self._nodes.size:
            self.forget()
        tally = self.kept.get(key)
        if tally is not None:
            self.kept.move_to_end(key)
            return tally
        tally = self.kept[key] = Tally(self._size)
        if isinstance(key, PodSelector):
            self._selectors.apply(key, key.anchors(), 1)
        for charge in self.counted_in(key):
            tally.apply(charge.presence, self._nodes.rooms[charge.node].row, 1)
        if len(self.kept) > _MOST_TALLIES:
            self._drop(next(iter(self.kept)))
        return tally

    def counted_in(self, key: Hashable) -> Iterable[Charge]:
        if not isinstance(key, PodSelector):
            return [self._charges[uid] for uid in self.marked[key]]
        anchors = key.anchors()
        near: Iterable[Charge] = self._charges.values()
        if anchors is not None:
            near = (
                self._charges[uid] for label, value in anchors for uid in self._by(label)[value]
            )
        return [charge for charge in near if charge.counted and self.selects(key, charge.pod)]

    def apply(self, charge: Charge, row: int, sign: int) -> None:
        if self._size != self._nodes.size:
            self.forget()
        pod = charge.pod
        for mark in set(marks(charge)):
            known = mark in self.marked
            self.marked.apply(mark, pod.uid, sign)
            if isinstance(mark, Holds) and not (known if sign > 0 else mark in self.marked):
                self._terms[mark.repels].apply(mark, mark.term.pods.anchors(), sign)
            if tally := self.kept.get(mark):
                tally.apply(charge.presence, row, sign)
        for label, index in self._by_label.items():
            if (value := _label(pod, label)) is not None:
                index.apply(value, pod.uid, sign)
        if charge.counted:
            for selector in self._selectors.near(pod):
                if self.selects(selector, pod):
                    self.kept[selector].apply(charge.presence, row, sign)

    def _drop(self, key: Hashable) -> None:
        del self.kept[key]
        if isinstance(key, PodSelector):
            self._selectors.apply(key, key.anchors(), -1)

    def _by(self, label: str) -> Groups[str, str]:
        if label not in self._by_label:
            if len(self._by_label) >= _MOST_LABEL_KEYS:
                del self._by_label[next(iter(self._by_label))]
            index = self._by_label[label] = Groups[str, str]()
            for uid, charge in self._charges.items():
                if (value := _label(charge.pod, label)) is not None:
                    index.add(value, uid)
        return self._by_label[label]


def _label(pod: Pod, key: str) -> str | None:
    return pod.namespace if key == NAMESPACE else pod.labels.get(key)
