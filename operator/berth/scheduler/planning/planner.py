"""Planning a whole job inside a transaction: by the gentlest means, in the tightest domain."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from berth.ledger.holds import Cause, Hold, State
from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.constraints import NodeRules
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate, fits
from berth.model.times import NEVER
from berth.placement import eligibility, resources
from berth.placement.base import When
from berth.placement.resources import Free
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.pod_placer import Means, Seating
from berth.scheduler.planning.topology import domains
from berth.scheduler.preemption.policy import Prey, prey_of
from berth.scheduler.preemption.preemptor import Hunt
from berth.scheduler.preemption.victims import Unit
from berth.scheduler.state.context import Context

_MEANS = tuple(Means)


class Plan(NamedTuple):
    members: list[Pod]
    evictions: list[tuple[Unit, Pod]]
    hand_overs: list[tuple[Pod, Pod]]


def assemble(transaction: Transaction, job: Job, place: Callable[[Pod], bool]) -> list[Pod] | None:
    """Place members until the minimum is reached, or undo it all once it is out of reach."""
    savepoint, need = transaction.savepoint(), job.need.copy()
    placed: list[Pod] = []
    for index, pod in enumerate(job.members):
        if len(job.members) - index < len(need):
            break
        if need.wants(pod) and place(pod):
            placed.append(pod)
            need.count(pod)
            if not need:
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
        context, transaction = self._context, self._transaction
        lent = {hold.node for hold in self._promises.values() if hold.cause is Cause.AHEAD}
        for means in _MEANS:
            evicting = means is Means.EVICTING
            prey = self._prey() if evicting else {}
            if evicting and not (prey or lent):
                break
            for within in self._domains(means, prey, lent):
                for job in self._orders():
                    hunt = None
                    if evicting:
                        hunt = Hunt(context, transaction, prey, job.members[0], lent, len(job.need))
                    seating = Seating(context, transaction, self._promises, means, within, hunt)
                    savepoint = transaction.savepoint()
                    if members := assemble(transaction, job, self._placer(job, seating)):
                        if not hunt or self._confirm(members, seating, hunt):
                            return self._settle(members, seating)
                        transaction.roll_back(savepoint)
        return None

    def _placer(self, job: Job, seating: Seating) -> Callable[[Pod], bool]:
        """Once a member has failed, its like are not tried until something has changed."""
        if len(job.members) == len(job.need):
            return seating.place
        failed: set[Hashable] = set()

        def place(pod: Pod) -> bool:
            shape = tuple(pod.requests.items()), pod.constraints
            singular = pod.uid in self._promises or self._ledger.reserved.offers
            if shape in failed and not singular:
                return False
            if placed := seating.place(pod):
                failed.clear()
            else:
                failed.add(shape)
            return placed

        return place

    def _confirm(self, members: list[Pod], seating: Seating, hunt: Hunt) -> bool:
        """Spare needless victims, and see that no member relied on a later member's victim."""
        if len(hunt.taken) > 1 or len(members) > 1:
            hunt.reprieve(members, seating.still_fit)
        reliant = [pod for pod in members if pod.constraints.affinity or pod.constraints.spread]
        return seating.still_fit(reliant, {self._ledger.holds[pod.uid].node for pod in reliant})

    def _prey(self) -> Prey:
        members = self._job.members
        if members[0].template or members[0].backs:
            return {}
        return prey_of(
            self._context,
            self._context.queue(members[0]),
            min(pod.priority for pod in members),
            preempts=all(pod.preempts for pod in members),
            requests=self._job.requests(),
            repairs=self._context.is_repairing(members[0]),
        )

    def _domains(self, means: Means, prey: Prey, lent: set[str]) -> list[Mask | None]:
        ledger, job = self._ledger, self._job
        if job.roster is None:
            return [None]

        def free(requests: Resources) -> Free:
            room = resources.free(
                ledger.nodes, requests, When.NOW if means is Means.IDLE else When.LATER
            )
            rows = [each.row for each in ledger.nodes.held_ahead.values()]
            rows += [ledger.nodes.rooms[name].row for name in lent if name in ledger.nodes.rooms]
            most = {}
            for name in requests:
                gain = sum(ledger.ranks.sums(rank, name) for rank in prey)
                most[name] = (room[name] + gain).clip(max=2**62).astype(np.int64)
                most[name][rows] = ledger.nodes.column(name).allocatable[rows]
            return most

        reserved = ledger.reserved.offers and any(
            pod.wish.ignores or ledger.reserved.offered_to(pod) for pod in job.members
        )
        found = domains(ledger, job, None if reserved else free)
        rooms = (ledger.nodes.live(hold.node) for hold in self._promises.values())
        rows = np.array([room.row for room in rooms if room], np.intp)
        # Evictions have been paid for where the promise is, so that domain comes first.
        return sorted(found, key=lambda mask: mask is not None and not mask[rows].all())

    def _orders(self) -> Iterator[Job]:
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
            pod.uid: (
                bool(pod.constraints.affinity),
                ease(tuple(pod.requests.items()), pod.constraints.nodes),
            )
            for pod in job.members
        }
        settled = self._promises_with_room()
        hardest = sorted(
            job.members,
            key=lambda pod: (
                eases[pod.uid][0],
                pod.uid not in settled,
                pod.uid not in self._promises,
                eases[pod.uid],
            ),
        )
        yield replace(job, members=hardest)
        if len(set(eases.values())) > 1:
            yield replace(job, members=hardest[::-1])

    def _promises_with_room(self) -> set[str]:
        """These members sit down first, or one that has lost its place would take theirs."""
        found, free = set(), dict[str, dict[str, int]]()
        for pod in self._job.members:
            hold = self._promises.get(pod.uid)
            if hold and (room := self._ledger.nodes.live(hold.node)):
                if hold.node not in free:
                    free[hold.node] = room.future()
                if fits(pod.requests, free[hold.node]):
                    accumulate(free[hold.node], pod.requests, -1)
                    found.add(pod.uid)
        return found

    def _settle(self, members: list[Pod], seating: Seating) -> Plan:
        """If one member has to wait, all do, for the greatest cause that went into their room."""
        holds = self._ledger.holds
        taken = seating.hunt.taken if seating.hunt else []
        if any(holds[pod.uid].pipelined for pod in members):
            causes = [holds[pod.uid].cause for pod in members]
            causes += [(unit.promise or unit).cause for unit, _ in taken]
            causes += [old.cause for old in self._promises.values() if not old.source]
            cause = max(causes)
            for pod in members:
                hold, old = holds[pod.uid], self._promises.get(pod.uid)
                since = old.since if old and old.node == hold.node else hold.since
                new = hold._replace(state=State.PIPELINED, cause=cause, since=since)
                if new != hold:
                    self._transaction.hold(pod.uid, new._replace(borrowed_until=NEVER))
        return Plan(members, taken, seating.hand_overs)
