"""Which classes of tasks a job may preempt, and what they hold on each node."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from berth.ledger.charges import ORDINARY_PROMISES, Charge, Preemptibility
from berth.ledger.index.gang_members import MemberState
from berth.ledger.index.preemptible import Cells, Sums, VictimClass
from berth.ledger.index.queue_tree import Limit
from berth.ledger.index.queue_usage import TaskShape
from berth.ledger.ledger import Ledger
from berth.model.flavors import NodeSet
from berth.model.pods import Pod
from berth.model.resources import NOTHING, total
from berth.model.tasks import UNKNOWN_QUEUE, Task
from berth.placement.base import View
from berth.scheduler.preemption.reclaim import Ground, Reclaim
from berth.scheduler.quota import demand, deserved, limits
from berth.scheduler.quota.entitlement import claimed, could_reclaim
from berth.scheduler.state.context import Context, Step
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.wait_condition import JobShape


class Tiers(NamedTuple):
    held: Sums
    """By tier, resource and node. The last tier has the pods that a disruption budget protects."""
    cells: Cells
    """Ranked by tier."""
    of_gangs: list[int]
    """The tiers of gang members that have a tier of lone pods as their equal, just before them."""


@dataclass(frozen=True)
class Preemptible:
    """All that one job may preempt."""

    ledger: Ledger
    queue: str = ""
    classes: Mapping[VictimClass, Ground] = field(default_factory=dict)
    reclaim: Reclaim | None = None
    waits: bool = False
    """The plan is for later, so it may take those whose minimum run time has not ended."""
    may_move: Callable[[Charge], bool] | None = None
    """Narrows down the classes that are there to be moved."""
    _gang_starts: dict[object, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.classes)

    def only(self, test: Callable[[VictimClass, Ground], bool]) -> "Preemptible":
        return replace(self, classes={c: g for c, g in self.classes.items() if test(c, g)})

    def under(self, limit: Limit) -> "Preemptible":
        """Those that count against the limit."""
        within = self.ledger.queues.is_within
        return self.only(
            lambda c, _: within(c.queue, limit.queue) and limit.scope.covers(c.node_set)
        )

    def protected_until(self, charge: Charge) -> float:
        """When the minimum run time of its job ends, or 0 if that does not protect it.

        Against another queue, it counts only if it is set at or above the level where the two
        queues' paths part. So a team cannot shield itself from outsiders.
        """
        ledger, queues, task = self.ledger, self.ledger.queues, charge.task
        if not (charge.is_young and isinstance(task, Pod)):
            return 0
        path = queues.ancestors[charge.queue][: queues.common_depth(self.queue, charge.queue) + 1]
        if all(queues.by_name[name].min_runtime is None for name in path):
            return 0
        start = task.running_since
        # A gang's time runs from its oldest member's start, so a replacement does not renew it.
        if key := task.gang_key:
            if key not in self._gang_starts:
                members = get_gang_info(ledger, key).pods(MemberState.RUNNING)
                self._gang_starts[key] = min((e.running_since for e in members), default=start)
            start = self._gang_starts[key]
        until = start + queues.min_runtime[charge.queue]
        return until if until > ledger.now else 0

    def protected(self) -> Iterator[tuple[VictimClass, Charge]]:
        """The pods that only a minimum run time protects."""
        young, charges = self.ledger.preemptible.young.members, self.ledger.charges
        for victim_class in young.keys() & self.classes.keys():
            for charge in map(charges.__getitem__, young[victim_class]):
                if self.protected_until(charge):
                    yield victim_class, charge

    def cheapest_first(self) -> Iterable[VictimClass]:
        return self._ranks.keys()

    def total(self, resource: str) -> float:
        """An upper bound on what the classes hold."""
        return float(self.ledger.preemptible.cells(self._ranks).held(resource).sum())

    def tiers(self, resources: Sequence[str], most: int) -> Tiers:
        """From the least costly to the most. Beyond `most` tiers, the costliest are merged."""
        ledger, index = self.ledger, self.ledger.protected.current()
        count = min(max(self._ranks.values(), default=-1) + 1, most)
        cells, size = index.cells(self._ranks), ledger.nodes.size
        cells = cells._replace(
            ranks=np.where(cells.protected, count, cells.ranks.clip(0, most - 1))
        )
        bins, held = cells.ranks * size + cells.rows, np.empty((count + 1, len(resources), size))
        for number, name in enumerate(resources):
            sums = np.bincount(bins, cells.held(name), (count + 1) * size)
            held[:, number] = sums.reshape(count + 1, size)
        for victim_class, charge in self._untouchable:
            uid, row = charge.task.uid, ledger.nodes.by_name[charge.node].row
            tier = count if index.is_protected(uid) else min(self._ranks[victim_class], most - 1)
            held[tier, :, row] -= [charge.from_future.get(name, 0) for name in resources]
        kinds = {rank: self._cost(each) for each, rank in self._ranks.items() if rank < most}
        twins = [n for n, cost in kinds.items() if kinds.get(n - 1) == (*cost[:3], False)]
        return Tiers(held, cells, twins)

    def _cost(self, each: VictimClass) -> tuple[bool, Ground, int, bool]:
        return each.bound and not each.is_overdue, self.classes[each], each.priority, each.in_gang

    @cached_property
    def _ranks(self) -> dict[VictimClass, int]:
        groups = groupby(sorted(self.classes, key=self._cost), self._cost)
        return {each: rank for rank, (_, alike) in enumerate(groups) for each in alike}

    @cached_property
    def _untouchable(self) -> list[tuple[VictimClass, Charge]]:
        """The protected pods, but for those of gangs that may have members to spare."""
        spare: dict[object, bool] = {None: False}
        found = [] if self.waits else list(self.protected())
        for _, charge in found:
            if (key := charge.task.gang_key) and key not in spare:
                info = get_gang_info(self.ledger, key)
                spare[key] = info.gang is not None and info.missing().gang.lacks < 0
        return [each for each in found if not spare[each[1].task.gang_key]]


def preemptible_by(context: Context, task: Task, priority: int, job: JobShape) -> Preemptible:
    """It costs in proportion to the queues only if the job has a right to reclaim."""
    ledger, by_queue = context.ledger, context.ledger.preemptible.classes_of
    queue, evicts = ledger.queue_of(task), may_evict(ledger, job)
    if reservation := ledger.reservations.effective.get(task.uid):
        return _bookable_over(ledger, queue) if reservation.evict_at_start else Preemptible(ledger)
    found: dict[VictimClass, Ground] = {}
    for each in by_queue[""]:
        if not each.is_overdue:
            if each.queue != queue and each.priority < priority:
                found[each] = Ground.RELEASE
        elif evicts and _takes_turns(ledger, each, queue, priority):
            found[each] = Ground.PRIORITY
    for each in by_queue[queue]:
        is_promise = each.preemptibility >= Preemptibility.AS_PROMISE
        # A running gang's replacement also goes ahead of its equals that are new work.
        is_new_work = each.preemptibility in ORDINARY_PROMISES and not each.in_gang
        is_equal = job.repairs and is_new_work and each.priority == priority
        is_behind = is_equal or each.priority < priority
        if is_behind and (evicts or is_promise) and not _would_reclaim(ledger, each, job):
            found[each] = Ground.RELEASE if is_promise else Ground.PRIORITY
    reclaim = reclaim_for(context, queue, job) if evicts and is_usage_known(ledger) else None
    if reclaim and reclaim.is_possible:
        # Evicting where the job cannot run helps only under a limit.
        found = reclaim.classes(anywhere=queue in ledger.queues.limits) | found
    return Preemptible(ledger, queue, found, reclaim)


def _bookable_over(ledger: Ledger, queue: str) -> Preemptible:
    """What a Reservation with `evictAtStart` may evict, whatever the queues and priorities."""
    running = (each for each in ledger.preemptible.holders.members if each.bound)
    classes = (each for each in running if each.preemptibility is Preemptibility.TO_RECLAIM)
    return Preemptible(ledger, queue, dict.fromkeys(classes, Ground.PRIORITY))


def movable_for(context: Context, queue: str, job: JobShape, *, paced: bool = True) -> Preemptible:
    """What could be moved for a job, if it waits only because the free room is scattered."""
    ledger, classes = context.ledger, context.ledger.preemptible.movable
    if not (classes and job.can_preempt and context.moves.allowed(ledger)):
        return Preemptible(ledger)
    has_room = all(ledger.nodes.column(k).future.clip(0).sum() >= n for k, n in job.requests)
    if not has_room or passed_limit(ledger, queue, job):
        return Preemptible(ledger)
    if paced and ledger.now < context.moves.next_at:
        context.steps.no_later(Step.MOVES, context.moves.next_at)
        return Preemptible(ledger)
    return Preemptible(ledger, queue, dict.fromkeys(classes, Ground.MOVE))


def may_evict(ledger: Ledger, job: JobShape) -> bool:
    return job.can_preempt and ledger.settings.preemption.enabled


def _takes_turns(ledger: Ledger, overdue: VictimClass, queue: str, priority: int) -> bool:
    """Whether pods past their maxRuntime make way: not if a replacement would evict in turn."""
    if overdue.queue == queue:
        return overdue.priority <= priority
    queues, flavor = ledger.queues, overdue.node_set.flavor
    return not any(
        deserved.is_within(queues.by_name[name], claimed(ledger, name), flavor, overdue.resources)
        for name in queues.ancestors[overdue.queue][queues.common_depth(queue, overdue.queue) :]
    )


def _would_reclaim(ledger: Ledger, own: VictimClass, job: JobShape) -> bool:
    """Whether `deserved` covers these pods of the job's queue, and does not cover the job.

    Their replacements would reclaim, and the queue would then lose the job's room in return.
    """
    asked = dict(job.requests)
    for name in ledger.queues.ancestors[own.queue] if asked.keys() != {*own.resources} else ():
        queue, usage = ledger.queues.by_name[name], dict(claimed(ledger, name))
        usage[own.node_set] = total((usage.get(own.node_set, NOTHING), asked))
        covers = partial(deserved.is_within, queue, usage, own.node_set.flavor)
        if covers(own.resources) and not covers(asked):
            return True
    return False


def reclaim_for(context: Context, queue: str, job: JobShape) -> Reclaim | None:
    """None if the job plainly has no right to reclaim."""
    ledger = context.ledger
    if len(ledger.queues.by_name) < 2:
        return None
    context.shares.refresh(ledger.changes)
    if not could_reclaim(ledger, context.shares, queue, dict(job.requests)):
        return None
    return Reclaim(
        context, queue, dict(job.requests), dict(job.least), usable_sets(ledger, job.shapes)
    )


def passed_limit(ledger: Ledger, queue: str, job: JobShape) -> limits.PassedLimit | None:
    """A limit that stops the job wherever it might go."""
    if queue not in ledger.queues.limits:
        return None
    node_sets, requests = usable_sets(ledger, job.shapes), dict(job.requests)
    return limits.passed_everywhere(
        ledger, queue, requests, View.FUTURE, node_sets, dict(job.least)
    )


def usable_sets(ledger: Ledger, shapes: tuple[TaskShape, ...]) -> list[NodeSet]:
    each_one = (demand.usable_sets(ledger, demand.rounded_up(ledger, each)) for each in shapes)
    return list(dict.fromkeys(chain.from_iterable(each_one)))


def is_usage_known(ledger: Ledger) -> bool:
    """If not, any queue may be using more than it seems to, so nothing is reclaimed."""
    usage = ledger.usage
    unknown = usage.from_idle.own(UNKNOWN_QUEUE) or usage.from_future.own(UNKNOWN_QUEUE)
    return not (unknown or ledger.flavors_unknown)
