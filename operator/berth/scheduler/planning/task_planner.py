"""Planning in the first tier that works."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, TaskStatus
from berth.model.moves import Move
from berth.model.pods import Pod
from berth.model.tasks import Task
from berth.scheduler.planning.admission import EvictionObstacle, eviction_obstacle
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.pod_placer import PodPlacer, Tier
from berth.scheduler.planning.room import lent_nodes
from berth.scheduler.preemption.cost import Severity
from berth.scheduler.preemption.policy import Preemptible, preemptible_by
from berth.scheduler.preemption.preemptor import Preemptor, VictimsFor
from berth.scheduler.preemption.selection import evict
from berth.scheduler.state.context import Context

TIERS = tuple(Tier)


class Plan(NamedTuple):
    members: list[Task]
    victims: VictimsFor
    hand_overs: list[tuple[Pod, Task]]
    """Each operating pod or placeholder that has to go, and the owner that it goes for."""
    moves: tuple[Move, ...] = ()
    """The victims for whose replacements room is held."""

    @property
    def evicts_for_good(self) -> bool:
        """Whether a running pod goes whose time is not up."""
        return any(group.cost.severity is Severity.RUNNING for group in self.victims)

    @property
    def evicts(self) -> bool:
        """Whether any running pod goes. Taking a hold over evicts nobody."""
        return bool(self.hand_overs) or any(group.hold is None for group in self.victims)

    def redo(self, transaction: Transaction, holds: Mapping[str, Hold]) -> None:
        """Put it in force again after a roll-back. `holds` are those that the members had."""
        for group, preemptor in self.victims.items():
            evict(transaction, group, preemptor)
        for occupant, owner in self.hand_overs:
            transaction.evict(occupant.uid, owner.uid)
        for uid, hold in holds.items():
            transaction.hold(uid, hold)


class Planner:
    """For one task that may go anywhere."""

    def __init__(
        self, context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
    ) -> None:
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._job = job
        self._promises = promises
        self._nobody = Preemptible(self._ledger)

    def plan(self) -> Plan | None:
        return self.search(TIERS)

    def after_min_runtimes(self) -> Plan | None:
        """A plan for when the minimum run times that are in the way have ended."""
        if not any(self._preemptible.protected()):
            return None
        return self._plan_in(Tier.EVICTING, replace(self._preemptible, waits=True))

    def with_victims(self, preemptible: Preemptible) -> Plan | None:
        if found := self._plan_in(Tier.EVICTING, preemptible):
            self._pipeline_together(found.members, found.victims)
        return found

    def search(self, tiers: tuple[Tier, ...]) -> Plan | None:
        for tier in tiers:
            preemptible = self._preemptible if tier is Tier.EVICTING else self._nobody
            if tier is Tier.EVICTING and not (preemptible or lent_nodes(self._promises)):
                break
            if found := self._plan_in(tier, preemptible):
                self._pipeline_together(found.members, found.victims)
                return found
        return None

    def _plan_in(self, tier: Tier, preemptible: Preemptible) -> Plan | None:
        savepoint, members = self._transaction.savepoint(), self._job.members
        placer = self._placer(tier, preemptible)
        if placer.place(members[0]) and placer.confirm(members):
            return Plan(members, dict(placer.victims), list(placer.hand_overs))
        self._transaction.roll_back(savepoint)
        return None

    def _placer(self, tier: Tier, preemptible: Preemptible) -> PodPlacer:
        context, transaction, job, preemptor = self._context, self._transaction, self._job, None
        if tier is Tier.EVICTING:
            first, lent, count = job.members[0], lent_nodes(self._promises), len(job.missing)
            preemptor = Preemptor(transaction, preemptible, first, lent, count)
        return PodPlacer(
            context,
            transaction,
            self._promises,
            tier,
            preemptor,
            self._may_evict,
            job.reserved_only,
        )

    def _may_evict(self) -> bool:
        return self._eviction_obstacle is None

    @cached_property
    def _eviction_obstacle(self) -> EvictionObstacle | None:
        return eviction_obstacle(self._context, self._job)

    @cached_property
    def _preemptible(self) -> Preemptible:
        job, members = self._job, self._job.members
        if members[0].is_placeholder:
            return self._nobody
        priority = min(each.priority for each in members)
        found = preemptible_by(self._context, members[0], priority, job.shape(self._context))
        if found and not self._may_evict():
            return found.only(lambda each, _: not each.bound)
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
            if (new := Hold(hold.allocation, TaskStatus.PIPELINED, since, cause)) != hold:
                self._transaction.hold(task.uid, new)
