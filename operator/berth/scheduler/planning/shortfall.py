"""What a job that was not placed lacks: a label, a domain large enough, or room for one member."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.tasks import Task
from berth.placement.base import View
from berth.scheduler.planning import order, topology, tree
from berth.scheduler.planning.capacity import when_empty
from berth.scheduler.planning.demand import Demands
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.pod_placer import PodPlacer, Tier
from berth.scheduler.planning.room import Room
from berth.scheduler.planning.shapes import Shapes
from berth.scheduler.planning.tree import Group
from berth.scheduler.state.context import Context


class Misfit(NamedTuple):
    """The first member that does not fit when each group is put in its best domain."""

    task: Task
    placed: int
    """The members before it, which do."""
    within: Mask | None = None
    group: Group | None = None
    """The innermost one that confines it."""
    domain: str = ""


class Shortfall:
    def __init__(self, context: Context, job: Job) -> None:
        self._context, self._ledger, self._job = context, context.ledger, job
        self._shapes = Shapes(self._ledger, job.members)
        self._root = tree.build(self._ledger, job, self._shapes)
        self._demands = Demands(self._shapes, job.missing.offer(job.members), self._root)

    def unknown_level(self) -> str:
        """A level that is required, and that no node is in."""
        levels = (each.required.domains for each in self._needed(self._root) if each.required)
        return next((each.level for each in levels if not each.ids.any()), "")

    def too_large(self) -> Group | None:
        """The innermost group that its nodes could not hold if nothing else ran on them."""
        empty = when_empty(self._ledger, self._shapes)
        groups = reversed(list(self._needed(self._root)))
        return next((each for each in groups if not self._demands.could_fit(empty, each)), None)

    def misfit(self, transaction: Transaction) -> Misfit | None:
        """The members before it are left placed in the transaction."""
        room = Room(self._ledger, self._shapes, {}).without_victims(View.FUTURE)
        order.sort(self._ledger, self._root, room, {})
        placer = PodPlacer(self._context, transaction, {}, Tier.RELEASING, None, lambda: False)
        missing, placed = self._job.missing.offer(self._job.members), list[Task]()

        def descend(group: Group, where: Misfit) -> Misfit | None:
            if group.required:
                domains = group.required.domains
                within = self._ledger.nodes.present if where.within is None else where.within
                sums = np.array([domains.sums(each) for each in room.places() * within])
                fitting = np.minimum(sums, group.counts[:, np.newaxis]).sum(axis=0)
                usable = domains.sums(room.allowed.any(axis=0) & within) > 0
                best = topology.pinned(domains, group.rows)
                best = best or int((fitting + 0.5 * usable)[1:].argmax()) + 1
                mask = (domains.ids == best) & within
                where = where._replace(within=mask, group=group, domain=domains.names[best])
            for item in group.items:
                if isinstance(item, Group):
                    if found := descend(item, where):
                        return found
                elif not missing.wants(item):
                    missing.pass_over(item)
                elif placer.place(item, where.within):
                    missing.count(item)
                    placed.append(item)
                    room.take(
                        (item, self._ledger.nodes.by_name[self._ledger.holds[item.uid].node].row), 1
                    )
                else:
                    missing.pass_over(item)
                    if not missing.can_do_without(item):
                        return where._replace(task=item, placed=len(placed))
            return None

        if any(each.required and not each.required.domains.ids.any() for each in self._root.walk()):
            return Misfit(self._root.members[0], 0, np.zeros(self._ledger.nodes.size, np.bool_))
        return descend(self._root, Misfit(self._root.members[0], 0))

    def _needed(self, group: Group) -> Iterator[Group]:
        """The group, and one of each kind of those below it that the gang cannot go without."""
        yield group
        alike = {
            each.signature: each for each in group.children[::-1] if self._demands.is_needed(each)
        }
        for child in alike.values():
            yield from self._needed(child)
