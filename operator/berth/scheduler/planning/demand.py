"""What each group of a job must place, given the members that the gang can do without."""

import numpy as np

from berth.ledger.index.node_table import Mask
from berth.scheduler.planning import topology
from berth.scheduler.planning.capacity import Capacity, Demand, Matrix
from berth.scheduler.planning.shapes import Counts, Shapes
from berth.scheduler.planning.tree import Group
from berth.scheduler.state.missing_members import MissingMembers


class Demands:
    """It follows `missing` as members are taken and passed over."""

    def __init__(self, shapes: Shapes, missing: MissingMembers, root: Group) -> None:
        self._shapes, self._missing = shapes, missing
        self._spare = np.zeros(len(shapes.shapes))
        """How many of each shape can be passed over, at most."""
        self._rests: dict[Group, Matrix] = {}
        if missing.spare:
            places = {
                (shapes.shape_of[task.uid], task.gang.role, task.gang.subgroups): task
                for task in root.members
                if task.gang
            }
            for (shape, _, _), task in places.items():
                self._spare[shape] += missing.spare_like(task)

    def of(self, group: Group) -> Demand | None:
        """What it must place if it places any. None if the gang has no use for it."""
        spare, size = self._missing.spare, len(group.members)
        if not spare:
            return Demand(group.counts, group.counts, size, group.units)
        if not (wanted := self._wanted(group)):
            return None
        own = self._missing.subgroups.get(group.path or ())
        need = wanted if group.is_segment else max(size - spare, own.lacks if own else 0, 1)
        units = group.units
        if units:
            units = units._replace(number=units.number - (size - need))
        return Demand(group.counts, self._least(group.counts, size - need), need, units)

    def of_rest(self, group: Group, index: int) -> Demand:
        """That of the group's items from this one on."""
        if group not in self._rests:
            count = self._shapes.count
            each = [e.counts if isinstance(e, Group) else count([e]) for e in group.items[::-1]]
            self._rests[group] = np.cumsum(each, axis=0)[::-1]
        counts, spare = self._rests[group][index], self._missing.spare
        return Demand(counts, self._least(counts, spare), max(int(counts.sum()) - spare, 0))

    def could_fit(self, capacity: Capacity, group: Group, within: Mask | None = None) -> bool:
        """One count for the group, and one for each kind of child that the gang needs."""
        if (demand := self.of(group)) is None:
            return False
        domains = group.required.domains if group.required else None
        possible = capacity.could_hold(demand, within, domains)
        if domains:
            if pinned := topology.pinned(domains, group.rows):
                possible &= np.arange(len(possible)) == pinned
            within = possible[domains.ids] if within is None else possible[domains.ids] & within
        needed = {each.signature: each for each in group.children if self.is_needed(each)}
        return bool(possible.any()) and all(
            self.could_fit(capacity, each, within) for each in needed.values()
        )

    def is_needed(self, group: Group) -> bool:
        own = self._missing.subgroups.get(group.path or ())
        return len(group.members) > self._missing.spare or bool(own and own.need)

    def _least(self, counts: Counts, spare: int) -> Counts:
        return np.maximum(counts - np.minimum(self._spare, spare), 0) if spare else counts

    def _wanted(self, group: Group) -> int:
        taken = []
        for task in group.members:
            if self._missing.wants(task):
                self._missing.count(task)
                taken.append(task)
        for task in reversed(taken):
            self._missing.count(task, -1)
        return len(taken)
