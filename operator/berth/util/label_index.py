"""Indexes that match selectors and pods by a label that the selector requires."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from berth.model.pods import Pod
from berth.model.selectors import NAME, NAMESPACE
from berth.util.containers import MultiMap

V = TypeVar("V", bound=Hashable)

IndexKeys = Iterable[tuple[str, str]] | None
IndexKey = tuple[str, str] | None
"""Something about a pod that a pattern can be anchored to. None holds for every pod."""
OWNER = "<owner>"


def keys_of(pod: Pod) -> list[IndexKey]:
    found = [None, (NAMESPACE, pod.namespace), (NAME, pod.name), *pod.labels.items()]
    for each in pod.controllers:
        found.append((OWNER, each.name))
    return found


def _keys(index_keys: IndexKeys) -> Iterable[IndexKey]:
    return [None] if index_keys is None else index_keys


class SelectorIndex(Generic[V]):
    """Finds the few patterns that might match a pod, by a label that each one needs."""

    def __init__(self) -> None:
        self._groups: MultiMap[IndexKey, V] = MultiMap()

    def __bool__(self) -> bool:
        return bool(self._groups.members)

    def apply(self, pattern: V, index_keys: IndexKeys, sign: int) -> None:
        for index_key in _keys(index_keys):
            self._groups.apply(index_key, pattern, sign)

    def candidates(self, pod: Pod) -> Iterable[V]:
        groups = self._groups.members
        if not groups:
            return ()
        found: dict[V, None] = {}
        for fact in keys_of(pod):
            if fact in groups:
                found.update(groups[fact])
        return found


class PodLabelIndex:
    """The reverse: finds the few pods that some patterns might match."""

    def __init__(self) -> None:
        self._groups: MultiMap[IndexKey, str] = MultiMap()

    def __bool__(self) -> bool:
        return bool(self._groups.members)

    def apply(self, pod: Pod, sign: int) -> None:
        for fact in keys_of(pod):
            self._groups.apply(fact, pod.uid, sign)

    def candidates(self, patterns: Iterable[IndexKeys]) -> set[str]:
        keys = {key for index_keys in patterns for key in _keys(index_keys)}
        return {uid for key in keys for uid in self._groups[key]}
