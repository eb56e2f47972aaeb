"""A job's members sorted into kinds: those that can change places, and those counted together."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.ledger import Ledger
from berth.model.constraints import Constraints
from berth.model.pods import Pod
from berth.model.resources import Resources, excess, largest
from berth.model.selectors import PodSelector
from berth.model.tasks import Task

Counts = NDArray[np.float64]
"""A number for each shape."""

_MOST_SHAPES = 16
_MOST_SELECTORS = 32


class Shape(NamedTuple):
    """Members whose places are counted together."""

    requests: Resources
    """What each of them asks for, at least."""
    kinds: list[Task]
    """One member of each kind in it."""
    model: Task | None
    """A task whose rules hold for them all. None if they share none."""


class Shapes:
    def __init__(self, ledger: Ledger, members: list[Task]) -> None:
        self._ledger = ledger
        rules = {each.constraints for each in members}
        selectors = {term for each in rules for term in _selectors(each)}
        self._selectors = list(selectors) if len(selectors) <= _MOST_SELECTORS else None
        kinds: dict[Hashable, int] = {}
        self.kind_of = {
            task.uid: kinds.setdefault((task.constraints, self._traits(task)), len(kinds))
            for task in members
        }
        """Members of one kind are alike to every rule, so they can change places."""
        self.kinds = list({self.kind_of[task.uid]: task for task in members}.values())
        self.shapes = self._merge()
        shape_of_kind = {
            self.kind_of[task.uid]: index
            for index, shape in enumerate(self.shapes)
            for task in shape.kinds
        }
        self.shape_of = {uid: shape_of_kind[kind] for uid, kind in self.kind_of.items()}
        self.resources = list({name: None for task in self.kinds for name in task.requests})
        sizes = [each.requests for each in self.shapes]
        # Shares of different kinds may overlap on a device, so their sum would overstate them.
        if len(self.kinds) > 1:
            overlap = largest(task.devices.overlap for task in self.kinds if task.devices)
            sizes = [excess(each, overlap) for each in sizes] if overlap else sizes
        self.requests = np.array(
            [[each.get(name, 0) for name in self.resources] for each in sizes], np.float64
        )

    def count(self, tasks: Iterable[Task]) -> Counts:
        indexes = [self.shape_of[task.uid] for task in tasks]
        return np.bincount(np.array(indexes, np.intp), minlength=len(self.shapes)).astype(
            np.float64
        )

    def apart_from_volumes(self, task: Task) -> Hashable:
        """Equal for members that differ in nothing but their claims."""
        return replace(task.constraints, claims=()), self._traits(task)

    def selected_by(self, selector: PodSelector) -> list[Task]:
        """One member of each kind that the selector matches."""
        return [task for task in self.kinds if self._ledger.pod_counts.selects(selector, task)]

    def _traits(self, task: Task) -> Hashable:
        """Labels matter only through the selectors that see them."""
        ledger, counts = self._ledger, self._ledger.pod_counts
        seen: object = task.uid
        if self._selectors is not None:
            seen = (
                tuple(counts.selects(e, task) for e in self._selectors) if self._selectors else ()
            )
        reserved = None
        if isinstance(task, Pod):
            offered = ledger.reservations.offered_to(task) if ledger.reservations.terms else ()
            reserved = frozenset(offered), task.reservation_affinity, task.placeholder_for
        repelled = frozenset(counts.terms_about(task, repel=True))
        size = tuple(task.requests.items()), task.devices and task.devices.signature
        return size, task.timing, type(task), seen, repelled, reserved

    def _merge(self) -> list[Shape]:
        """Counting costs the same for each shape, so beyond a few they are made coarser."""
        if len(self.kinds) <= _MOST_SHAPES:
            return [Shape(task.requests, [task], task) for task in self.kinds]
        if len(alike := _grouped(self.kinds, self.apart_from_volumes)) <= _MOST_SHAPES:
            return [Shape(each[0].requests, each, _without_claims(each[0])) for each in alike]
        sized = _grouped(self.kinds, lambda task: tuple(task.requests.items()))
        members = Counter(self.kind_of.values())
        sized.sort(key=lambda each: -sum(members[self.kind_of[task.uid]] for task in each))
        rare = [task for each in sized[_MOST_SHAPES - 1 :] for task in each]
        groups = filter(None, (*sized[: _MOST_SHAPES - 1], rare))
        return [Shape(_least(each), each, None) for each in groups]


def _selectors(rules: Constraints) -> Iterable[PodSelector]:
    yield from (term.pods for term in (*rules.affinity, *rules.anti_affinity))
    yield from (spread.pods for spread in rules.spread if spread.hard)


def _grouped(tasks: list[Task], key: Callable[[Task], Hashable]) -> list[list[Task]]:
    groups: dict[Hashable, list[Task]] = {}
    for task in tasks:
        groups.setdefault(key(task), []).append(task)
    return list(groups.values())


def _without_claims(task: Task) -> Task:
    return replace(task, constraints=replace(task.constraints, claims=()))


def _least(tasks: list[Task]) -> Resources:
    least = {name: min(each.requests.get(name, 0) for each in tasks) for name in tasks[0].requests}
    return {name: amount for name, amount in least.items() if amount}
