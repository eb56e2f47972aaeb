"""Indexes that match selectors and pods by a label that the selector requires."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from berth.model.selectors import NAME, NAMESPACE
from berth.model.tasks import Task
from berth.util.containers import MultiMap

V = TypeVar("V", bound=Hashable)

IndexKeys = Iterable[tuple[str, str]] | None
IndexKey = tuple[str, str] | None
"""A label, or a field that is selected on like one. None is a key of every task."""
OWNER = "<owner>"


def keys_of(task: Task) -> list[IndexKey]:
    found = [None, (NAMESPACE, task.namespace), (NAME, task.name), *task.labels.items()]
    for each in task.controllers:
        found.append((OWNER, each.name))
    return found


def _keys(index_keys: IndexKeys) -> Iterable[IndexKey]:
    return [None] if index_keys is None else index_keys


class SelectorIndex(Generic[V]):
    """Finds the few selectors that might match a task, by a label that each requires."""

    def __init__(self) -> None:
        self._groups: MultiMap[IndexKey, V] = MultiMap()

    def __bool__(self) -> bool:
        return bool(self._groups._members)

    def apply(self, selector: V, index_keys: IndexKeys, sign: int) -> None:
        for index_key in _keys(index_keys):
            self._groups._apply(index_key, selector, sign)

    def candidates(self, task: Task) -> Iterable[V]:
        groups = self._groups._members
        if not groups:
            return ()
        found: dict[V, None] = {}
        for key in keys_of(task):
            if key in groups:
                found.update(groups[key])
        return found


class PodLabelIndex:
    """Finds the few tasks that given selectors might match: the reverse of SelectorIndex."""

    def __init__(self) -> None:
        self._groups: MultiMap[IndexKey, str] = MultiMap()

    def __bool__(self) -> bool:
        return bool(self._groups._members)

    def apply(self, task: Task, sign: int) -> None:
        for key in keys_of(task):
            self._groups._apply(key, task.uid, sign)

    def candidates(self, selectors: Iterable[IndexKeys]) -> set[str]:
        keys = {key for index_keys in selectors for key in _keys(index_keys)}
        return {uid for key in keys for uid in self._groups[key]}
