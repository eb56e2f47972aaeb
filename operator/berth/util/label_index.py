"""Indexes that match selectors and pods by the label values that a selector requires.

What they find may still fail the selector's other requirements.
"""

from collections.abc import Collection, Hashable, Iterable
from typing import Generic, TypeVar

from berth.model.selectors import NAME, NAMESPACE, Requirement, Selector
from berth.model.tasks import Task
from berth.util.containers import MultiMap

V = TypeVar("V", bound=Hashable)

Label = tuple[str, str]
"""A label, or a field that is selected on like one."""
Path = tuple[Label, ...]

OWNER = "<owner>"


def labels_of(task: Task) -> list[Label]:
    found = [(NAMESPACE, task.namespace), (NAME, task.name), *task.labels.items()]
    for each in task.controllers:
        found.append((OWNER, each.name))
    return found


def naming_values(selector: Selector) -> list[Requirement]:
    """The requirements that an index can answer."""
    return [each for each in selector if each.operator == "In"]


class SelectorIndex(Generic[V]):
    """Finds the few selectors that might match a task.

    It is a trie. A selector lies at the path of all the labels that it requires, so it does not
    matter which of them the other selectors share.
    """

    def __init__(self) -> None:
        self._at: MultiMap[Path, V] = MultiMap()
        self._below: MultiMap[Path, Label] = MultiMap()

    def __bool__(self) -> bool:
        return bool(self._at._members)

    def apply(self, value: V, selector: Selector, sign: int) -> None:
        for path in _paths(selector):
            self._at._apply(path, value, sign)
            while path and (sign > 0 or not (path in self._at or path in self._below)):
                self._below._apply(path[:-1], path[-1], sign)
                path = path[:-1]

    def candidates(self, task: Task) -> Collection[V]:
        at, below = self._at._members, self._below._members
        if not at:
            return ()
        found: dict[V, None] = {}
        labels, paths = dict.fromkeys(labels_of(task)), list[Path]([()])
        for path in paths:
            if path in at:
                found.update(at[path])
            if branches := below.get(path):
                few, many = (
                    (branches, labels) if len(branches) < len(labels) else (labels, branches)
                )
                for label in few:
                    if label in many:
                        paths.append((*path, label))
        return found

    def _contents(self) -> dict[Path, object]:
        paths = self._at._members.keys() | self._below._members.keys()
        return {path: (set(self._at[path]), set(self._below[path])) for path in paths}


def _paths(selector: Selector) -> list[Path]:
    """Each task that matches has all the labels of one of these."""
    named = naming_values(selector)
    fixed = tuple(sorted({(key, min(values)) for key, _, values in named if len(values) == 1}))
    choices = [each for each in named if len(each.values) != 1]
    if not choices:
        return [fixed]
    # Only one list is expanded, since the paths of several would multiply.
    key, _, values = min(choices, key=lambda each: len(each.values))
    return [(*fixed, (key, value)) for value in values]


class PodLabelIndex:
    """Finds the few tasks that given selectors might match: the reverse of SelectorIndex."""

    def __init__(self) -> None:
        self._with: MultiMap[Label | None, str] = MultiMap()
        """None stands for a label that every task has."""

    def __bool__(self) -> bool:
        return bool(self._with._members)

    def apply(self, task: Task, sign: int) -> None:
        for label in (None, *labels_of(task)):
            self._with._apply(label, task.uid, sign)

    def candidates(self, selectors: Iterable[Selector]) -> set[str]:
        found: set[str] = set()
        for selector in selectors:
            options = (
                [self._with[key, value] for value in values]
                for key, _, values in naming_values(selector)
            )
            found.update(*fewest(options, [self._with[None]]))
        return found


def fewest(
    options: Iterable[list[Collection[str]]], everything: list[Collection[str]]
) -> list[Collection[str]]:
    """Of the tasks that meet each of several requirements, the smallest number."""
    return min(options, key=lambda groups: sum(map(len, groups)), default=everything)
