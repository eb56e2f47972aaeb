"""Indexes that match selectors and pods by a label that the selector requires."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from berth.model.pods import Pod
from berth.model.selectors import NAME, NAMESPACE
from berth.util.containers import Groups

V = TypeVar("V", bound=Hashable)

Anchors = Iterable[tuple[str, str]] | None
Fact = tuple[str, str] | None
"""Something about a pod that a pattern can be anchored to. None holds for every pod."""
OWNER = "<owner>"


def facts(pod: Pod) -> list[Fact]:
    found = [None, (NAMESPACE, pod.namespace), (NAME, pod.name), *pod.labels.items()]
    for each in pod.controllers:
        found.append((OWNER, each.name))
    return found


def _keys(anchors: Anchors) -> Iterable[Fact]:
    return [None] if anchors is None else anchors


class PatternIndex(Generic[V]):
    """Finds the few patterns that might match a pod, by a label that each one needs."""

    def __init__(self) -> None:
        self._groups: Groups[Fact, V] = Groups()

    def __bool__(self) -> bool:
        return bool(self._groups.members)

    def apply(self, pattern: V, anchors: Anchors, sign: int) -> None:
        for anchor in _keys(anchors):
            self._groups.apply(anchor, pattern, sign)

    def near(self, pod: Pod) -> Iterable[V]:
        groups = self._groups.members
        if not groups:
            return ()
        found: dict[V, None] = {}
        for fact in facts(pod):
            if fact in groups:
                found.update(groups[fact])
        return found


class FactIndex:
    """The reverse: finds the few pods that some patterns might match."""

    def __init__(self) -> None:
        self._groups: Groups[Fact, str] = Groups()

    def __bool__(self) -> bool:
        return bool(self._groups.members)

    def apply(self, pod: Pod, sign: int) -> None:
        for fact in facts(pod):
            self._groups.apply(fact, pod.uid, sign)

    def near(self, patterns: Iterable[Anchors]) -> set[str]:
        keys = {key for anchors in patterns for key in _keys(anchors)}
        return {uid for key in keys for uid in self._groups[key]}
