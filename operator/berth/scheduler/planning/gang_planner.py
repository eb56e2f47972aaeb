"""Planning a gang: the searches of each tier, and the comparison of their plans."""

from collections.abc import Callable, Mapping
from functools import partial

from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, PipelineCause
from berth.placement.base import View
from berth.scheduler.planning import order, ranks, tree
from berth.scheduler.planning.capacity import Capacity
from berth.scheduler.planning.demand import Demands
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.limited import most_within_limits
from berth.scheduler.planning.pod_placer import PodPlacer, Tier
from berth.scheduler.planning.room import Room, lent_nodes
from berth.scheduler.planning.search import Budget, Problem, Search
from berth.scheduler.planning.shapes import Shapes
from berth.scheduler.planning.task_planner import Plan, Planner
from berth.scheduler.preemption.cost import TotalCost, could_do_less_harm
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_state import SearchRetry


class GangPlanner(Planner):
    """For several members, or one that a topology rule confines."""

    def __init__(
        self, context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
    ) -> None:
        super().__init__(context, transaction, job, promises)
        assert job.gang_info is not None
        self._key = job.gang_info.key
        self._shapes = Shapes(self._ledger, job.members)
        self._root = tree.build(self._ledger, job, self._shapes)
        self._demands = Demands(self._shapes, job.missing.offer(job.members), self._root)
        self._room = Room(self._ledger, self._shapes, promises)
        self._retry = context.gangs.searches.get(self._key) or SearchRetry()
        self._sorted, self._complete, self._failed_domains = False, True, 0

    def plan(self) -> Plan | None:
        found, gangs, now = super().plan(), self._context.gangs, self._ledger.now
        if found or self._complete:
            gangs.searches.pop(self._key, None)
        else:
            gangs.searches[self._key] = self._retry.after(now, self._failed_domains)
        if not (found or self._job.elastic or self._may_restart()):
            gangs.could_fit[self._key] = self._could_fit_by_then()
        return found

    def _may_restart(self) -> bool:
        """Whether room outside its domain may be of use to it."""
        gang = self._job.gang
        return bool(gang and gang.options.restarts and self._root.rows)

    def _could_fit_by_then(self) -> Callable[[Preemptible | None], bool]:
        """A test for later, with these victims or none, that does not go through the members."""
        ledger, nodes = self._ledger, self._ledger.nodes.present
        shapes, demands, root = self._shapes, self._demands, self._root

        def could_fit(preemptible: Preemptible | None) -> bool:
            if ledger.nodes.present is not nodes:  # A node or a topology has changed.
                return True
            room = Room(ledger, shapes, {})
            if preemptible:
                most = room.with_victims(preemptible, violates=not ledger.budgets.strict)
                return demands.could_fit(most, root)
            views = (View.FUTURE, View.IDLE) if ledger.nodes.held_ahead else (View.FUTURE,)
            return any(demands.could_fit(room.without_victims(each), root) for each in views)

        return could_fit

    def _plan_in(self, tier: Tier, preemptible: Preemptible) -> Plan | None:
        savepoint = self._transaction.savepoint()
        if tier is not Tier.EVICTING:
            view = View.IDLE if tier is Tier.IDLE else View.FUTURE
            best = self._search(tier, self._nobody, self._room.without_victims(view), None)
        elif self._complete or self._retry.is_last:  # Otherwise it may yet fit with no victim.
            best = self._least_harm(preemptible)
        else:
            best = None
        if best is None:
            self._transaction.roll_back(savepoint)
            return None
        return self._in_rank_order(best[0], tier)

    def _least_harm(self, preemptible: Preemptible) -> tuple[Plan, TotalCost] | None:
        """Take the first plan, and then look for one that does less harm until there is none."""
        transaction, violates = self._transaction, not self._ledger.budgets.strict
        savepoint = transaction.savepoint()
        most = self._room.with_victims(preemptible, violates=violates)
        best = self._search(Tier.EVICTING, preemptible, most, None)
        while best and best[1].harm > (0, ()):
            found, cost = best
            lesser = preemptible.only(partial(could_do_less_harm, cost=cost))
            if not (lesser or lent_nodes(self._promises)):
                break
            holds = {task.uid: self._ledger.holds[task.uid] for task in found.members}
            transaction.roll_back(savepoint)
            most = self._room.with_victims(lesser, violates=cost.budget_violations > 0)
            if better := self._search(Tier.EVICTING, lesser, most, cost):
                best = better
            else:
                found.redo(transaction, holds)
                break
        return best

    def _over_limit(self, view: View, preemptible: Preemptible, capacity: Capacity) -> bool:
        """Whether the limits leave room for too few members, whoever is evicted."""
        ledger, job = self._ledger, self._job
        if self._room.reserved is not None or lent_nodes(self._promises):
            return False
        queue = ledger.queue_of(job.members[0])
        if queue not in ledger.queues.limits:
            return False
        counts = self._root.counts
        return most_within_limits(preemptible, queue, view, capacity, counts) < len(job.missing)

    def _search(
        self,
        tier: Tier,
        preemptible: Preemptible,
        capacity: Capacity,
        to_beat: TotalCost | None,
    ) -> tuple[Plan, TotalCost] | None:
        view = View.IDLE if tier is Tier.IDLE else View.FUTURE
        if not self._demands.could_fit(capacity, self._root) or self._over_limit(
            view, preemptible, capacity
        ):
            return None
        if not self._sorted:
            order.sort(self._ledger, self._root, capacity, self._promises)
            self._sorted = True
        placer, retry = self._placer(tier, preemptible), self._retry
        problem = Problem(self._job, self._root, capacity, self._promises, self._room.reserved)
        budget = Budget(retry.steps(self._ledger.now), 0 if to_beat else retry.failed_domains)
        evictions = placer if tier is Tier.EVICTING else None
        search = Search(self._transaction, problem, placer.place, budget, evictions, to_beat)
        if members := search.run():
            return Plan(members, dict(placer.victims), list(placer.hand_overs)), placer.cost()
        self._complete &= search.complete
        self._failed_domains = max(self._failed_domains, search.failed_domains)
        return None

    def _in_rank_order(self, found: Plan, tier: Tier) -> Plan:
        """A member keeps a node that it was promised, or that it has from a Reservation."""
        holds = self._ledger.holds
        promised = any(hold.cause is not PipelineCause.AHEAD for hold in self._promises.values())
        movable = [task for task in found.members if not (promised or holds[task.uid].source)]
        tier = Tier.IDLE if tier is Tier.IDLE else Tier.RELEASING
        placer = PodPlacer(self._context, self._transaction, {}, tier, None, lambda: False)
        moved = ranks.arrange(self._transaction, self._root, self._shapes, movable, placer.place)
        victims = {group: moved.get(task.uid, task) for group, task in found.victims.items()}
        return found._replace(victims=victims)
