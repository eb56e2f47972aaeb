"""Planning a whole job in a transaction: in the first tier that works, in the tightest domain."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.constraints import NodeRules
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate, fits
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import eligibility, resources
from berth.placement.base import View
from berth.placement.resources import Free
from berth.scheduler.planning.admission import EvictionObstacle, eviction_obstacle
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.pod_placer import PodPlacer, Tier
from berth.scheduler.planning.topology import candidate_domains
from berth.scheduler.preemption.policy import PreemptibleClasses, preemptible_classes
from berth.scheduler.preemption.preemptor import Preemptor, VictimsFor
from berth.scheduler.state.context import Context

_TIERS = tuple(Tier)


class Plan(NamedTuple):
    members: list[Task]
    victims: VictimsFor
    hand_overs: list[tuple[Pod, Task]]
    """Each operating pod or placeholder that has to go, and the owner that it goes for."""

    @property
    def evicts(self) -> bool:
        """Whether any running pod goes. Taking a hold over evicts nobody."""
        return bool(self.hand_overs) or any(group.hold is None for group in self.victims)


def place_minimum(
    transaction: Transaction, job: Job, place: Callable[[Task], bool]
) -> list[Task] | None:
    """Place members until the minimum is reached, or undo it all once it is out of reach."""
    savepoint, missing = transaction.savepoint(), job.missing.copy()
    placed: list[Task] = []
    for index, task in enumerate(job.members):
        if len(job.members) - index < len(missing):
            break
        if missing.wants(task) and place(task):
            placed.append(task)
            missing.count(task)
            if not missing:
                return placed
    transaction.roll_back(savepoint)
    return None


class Planner:
    def __init__(
        self, context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
    ) -> None:
        """`promises` are the holds that the members had. The caller has released them."""
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._job = job
        self._promises = promises

    def plan(self) -> Plan | None:
        context, transaction, promises = self._context, self._transaction, self._promises
        for tier in _TIERS:
            evicting = tier is Tier.EVICTING
            preemptible, lent = self._preemptible() if evicting else {}, self._lent()
            if evicting and not (preemptible or lent):
                break
            for within in self._domains(tier, preemptible, lent):
                for job in self._member_orderings():
                    preemptor = None
                    if evicting:
                        first, count = job.members[0], len(job.missing)
                        preemptor = Preemptor(
                            transaction, context.shares, preemptible, first, lent, count
                        )
                    placer = PodPlacer(
                        context, transaction, promises, tier, within, preemptor, self._may_evict
                    )
                    savepoint = transaction.savepoint()
                    if members := place_minimum(transaction, job, self._placer(job, placer)):
                        if not preemptor or self._confirm(members, placer, preemptor):
                            victims = preemptor.victims if preemptor else {}
                            self._pipeline_together(members, victims)
                            return Plan(members, victims, placer.hand_overs)
                        transaction.roll_back(savepoint)
        return None

    def _lent(self) -> set[str]:
        """The nodes of the job's starvation holds, where others may have borrowed."""
        return {hold.node for hold in self._promises.values() if hold.cause is PipelineCause.AHEAD}

    def _may_evict(self) -> bool:
        return self._eviction_obstacle is None

    @cached_property
    def _eviction_obstacle(self) -> EvictionObstacle | None:
        return eviction_obstacle(self._context, self._job)

    def _placer(self, job: Job, placer: PodPlacer) -> Callable[[Task], bool]:
        """Skip members of a shape that has just failed, until another member has been placed."""
        if len(job.members) == len(job.missing):
            return placer.place
        failed: set[Hashable] = set()

        def place(task: Task) -> bool:
            shape = tuple(task.requests.items()), task.constraints
            singular = task.uid in self._promises or self._ledger.reservations.terms
            if shape in failed and not singular:
                return False
            if placed := placer.place(task):
                failed.clear()
            else:
                failed.add(shape)
            return placed

        return place

    def _confirm(self, members: list[Task], placer: PodPlacer, preemptor: Preemptor) -> bool:
        """Spare needless victims, and see that no member relied on a later member's victim."""
        if len(preemptor.victims) > 1 or len(members) > 1:
            preemptor.reprieve(members, placer.still_fit)
        reliant = [task for task in members if task.constraints.affinity or task.constraints.spread]
        return placer.still_fit(reliant, {self._ledger.holds[task.uid].node for task in reliant})

    def _preemptible(self) -> PreemptibleClasses:
        members = self._job.members
        if not isinstance(members[0], Pod) or members[0].is_placeholder:
            return {}
        classes = preemptible_classes(
            self._ledger,
            self._context.shares,
            self._ledger.queue_of(members[0]),
            min(task.priority for task in members),
            can_preempt=all(task.can_preempt for task in members),
            requests=self._job.requests(),
            repairs=self._context.gangs.is_repairing(members[0]),
        )
        if classes and not self._may_evict():
            return {each: cause for each, cause in classes.items() if not each.bound}
        return classes

    def _domains(
        self, tier: Tier, preemptible: PreemptibleClasses, lent: set[str]
    ) -> list[Mask | None]:
        ledger, job = self._ledger, self._job
        if job.gang_info is None:
            return [None]

        def free(requests: Resources) -> Free:
            available = resources.free(
                ledger.nodes, requests, View.IDLE if tier is Tier.IDLE else View.FUTURE
            )
            rows = [each.row for each in ledger.nodes.held_ahead.values()]
            rows += [
                ledger.nodes.by_name[name].row for name in lent if name in ledger.nodes.by_name
            ]
            most = {}
            for name in requests:
                gain = sum(ledger.preemptible.sums(each, name) for each in preemptible)
                most[name] = (available[name] + gain).clip(max=2**62).astype(np.int64)
                most[name][rows] = ledger.nodes.column(name).allocatable[rows]
            return most

        reserved = ledger.reservations.terms and any(
            task.reservation_affinity.ignores or ledger.reservations.offered_to(task)
            for task in job.members
            if isinstance(task, Pod)
        )
        found = candidate_domains(ledger, job, None if reserved else free)
        node_infos = (ledger.nodes.live(hold.node) for hold in self._promises.values())
        rows = np.array([node_info.row for node_info in node_infos if node_info], np.intp)
        # Evictions may have been made where the promise is, so that domain comes first.
        return sorted(found, key=lambda mask: mask is not None and not mask[rows].all())

    def _member_orderings(self) -> Iterator[Job]:
        """The hardest members first; then, if they differ, the easiest."""
        job, capacity = self._job, self._ledger.nodes.capacity
        if len(job.members) == 1:
            yield job
            return

        @cache
        def ease(shape: tuple[tuple[str, int], ...], rules: NodeRules) -> tuple[int, float]:
            choices = np.count_nonzero(eligibility.eligible(self._ledger, rules))
            return int(choices), -max(amount / capacity.get(name, 1) for name, amount in shape)

        eases = {
            task.uid: (
                bool(task.constraints.affinity),
                ease(tuple(task.requests.items()), task.constraints.nodes),
            )
            for task in job.members
        }
        nominated = self._promises_with_room()
        hardest = sorted(
            job.members,
            key=lambda task: (
                eases[task.uid][0],
                task.uid not in nominated,
                task.uid not in self._promises,
                eases[task.uid],
            ),
        )
        yield replace(job, members=hardest)
        if len(set(eases.values())) > 1:
            yield replace(job, members=hardest[::-1])

    def _promises_with_room(self) -> set[str]:
        """Members whose nominated node still fits. They go first, so none displaces them."""
        found, free = set(), dict[str, dict[str, int]]()
        for task in self._job.members:
            hold = self._promises.get(task.uid)
            if hold and (node_info := self._ledger.nodes.live(hold.node)):
                if hold.node not in free:
                    free[hold.node] = node_info.future()
                if fits(task.requests, free[hold.node]):
                    accumulate(free[hold.node], task.requests, -1)
                    found.add(task.uid)
        return found

    def _pipeline_together(self, members: list[Task], victims: VictimsFor) -> None:
        """If one member has to wait, all do, for the greatest cause that went into their room."""
        holds = self._ledger.holds
        if not any(holds[task.uid].pipelined for task in members):
            return
        causes = [holds[task.uid].cause for task in members]
        # A promise that is taken over passes its cause on.
        causes += [g.hold.cause if g.hold and g.hold.pipelined else g.cause for g in victims]
        causes += [old.cause for old in self._promises.values() if not old.source]
        cause = max(causes)
        for task in members:
            hold, old = holds[task.uid], self._promises.get(task.uid)
            since = old.since if old and old.node == hold.node else hold.since
            unborrowed = hold.allocation._replace(borrowed_until=NEVER)
            if (new := Hold(unborrowed, TaskStatus.PIPELINED, since, cause)) != hold:
                self._transaction.hold(task.uid, new)
