"""Which members and nodes are alike, so that the search tries no arrangement twice."""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.constraints import Constraints, Spread
from berth.model.tasks import Task
from berth.scheduler.planning.capacity import Capacity
from berth.scheduler.planning.tree import Group


class Symmetry:
    def __init__(
        self,
        ledger: Ledger,
        root: Group,
        capacity: Capacity,
        reserved: bool,
        *,
        evicts: bool,
        improves: bool,
    ) -> None:
        self._ledger, self._root, self._capacity, self._evicts = ledger, root, capacity, evicts
        rules = [task.constraints for task in capacity.shapes.kinds]
        budgets = bool(ledger.budgets.objects) and (improves or ledger.budgets.strict)
        self.victims_matter = evicts and (budgets or any(each.affinity for each in rules))
        """The choice of one member's victims can decide whether, or at what harm, the rest fit."""
        self._plain = not (reserved or any(each.claims or each.disks for each in rules))
        needs = [task.devices for task in capacity.shapes.kinds if task.devices]
        self._has_devices = bool(needs)
        # Members that share a claim, or a device, tie each other's nodes together.
        shared = any(claim.shared for each in needs for claim in each.claims)
        self._plain &= not (shared or (needs and ledger.devices.inventory.remote.members))
        self._counted = not any(each.affinity or _hard_spread(each) for each in rules)
        self._alike: dict[Group, list[tuple[Hashable, int]]] = {}

    def alike_from(self, group: Group, index: int) -> tuple[Hashable, int]:
        """A key for the members like this item, and how many of them there are from it on."""
        if group not in self._alike:
            kind_of, seen = self._capacity.shapes.kind_of, Counter[Hashable]()
            found = self._alike[group] = []
            for item in reversed(group.items):
                key: Hashable = None
                if isinstance(item, Task) and item.gang:
                    key = group, kind_of[item.uid], item.gang.role, item.gang.subgroups
                seen[key] += 1
                found.append((key, seen[key]))
        return self._alike[group][-1 - index]

    def equivalent(self, task: Task, row: int, is_last_kind: bool) -> Mask | None:
        """The nodes on which the task would fail as it has on this one. None is all of them.

        If only members like it are left, one place is as good as another in the same domains.
        """
        same: Mask = np.arange(self._ledger.nodes.size) == row
        if self._plain and is_last_kind and not self.victims_matter:
            keys = self._keys(task.constraints)
            return np.asarray(np.all([e == e[row] for e in keys], axis=0)) if keys else None
        if self._plain and self._counted and not self._evicts and not self._capacity.used[row]:
            traits = self._traits
            if traits is not None:
                same |= (traits == traits[:, [row]]).all(axis=0) & ~self._capacity.used
        return same

    def _keys(self, rules: Constraints) -> list[NDArray[np.intp]]:
        """Each node's domain for every rule to which it matters which of two nodes is taken."""
        label = self._ledger.nodes.label
        apart = [label(each.topology) for each in rules.anti_affinity]
        apart += [label(each.topology) for each in _hard_spread(rules)]
        together = [label(each.topology).ids for each in rules.affinity]
        return together + [each.ids for each in apart if not each.unique]

    @cached_property
    def _traits(self) -> NDArray[np.float64] | None:
        """All that the rules see of a node with no member on it, as a column."""
        capacity, nodes = self._capacity, self._ledger.nodes
        if self._has_devices or len(capacity.shapes.shapes) < len(capacity.shapes.kinds):
            return None
        rules = [task.constraints for task in capacity.shapes.kinds]
        levels = {id(g.required): g.required.domains.ids for g in self._root.walk() if g.required}
        held_ahead = np.zeros(nodes.size)
        for each in nodes.held_ahead.values():
            held_ahead[each.row] = each.row + 1
        labelled = [nodes.label(t.topology).has_value for each in rules for t in each.anti_affinity]
        keys = [ids for each in rules for ids in self._keys(each)]
        rows = capacity.steps[0], capacity.allowed, held_ahead, *levels.values(), *labelled, *keys
        return np.vstack(rows).astype(np.float64)


def _hard_spread(rules: Constraints) -> list[Spread]:
    return [each for each in rules.spread if each.hard]
