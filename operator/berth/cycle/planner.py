"""Planning a whole job inside a transaction: by the gentlest means, in the tightest domain."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from berth.cycle.context import Context
from berth.cycle.domains import domains
from berth.cycle.jobs import Job
from berth.cycle.preempt import Hunt, Unit
from berth.cycle.prey import Prey, prey_of
from berth.cycle.seating import Means, Seating
from berth.ledger.holds import Cause, Hold, State
from berth.ledger.nodes import Mask
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import Resources
from berth.model.times import NEVER
from berth.placement import eligibility, resources
from berth.placement.resources import Free
from berth.placement.rule import When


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
        for means in Means:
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
                    if members := assemble(transaction, job, seating.place):
                        return self._settle(members, seating)
        return None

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
        )

    def _domains(self, means: Means, prey: Prey, lent: set[str]) -> Iterator[Mask | None]:
        ledger, job = self._ledger, self._job
        if job.roster is None:
            return iter([None])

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
        rows = [
            room.row for hold in self._promises.values() if (room := ledger.nodes.live(hold.node))
        ]
        # Evictions have been paid for where the promise is, so that domain comes first.
        return iter(sorted(found, key=lambda mask: mask is not None and not mask[rows].all()))

    def _orders(self) -> Iterator[Job]:
        """The hardest members first; then, if not all are needed, the easiest."""
        job, capacity = self._job, self._ledger.nodes.capacity
        if len(job.members) == 1:
            yield job
            return

        def ease(pod: Pod) -> tuple[bool, int, float]:
            choices = np.count_nonzero(eligibility.eligible(self._ledger, pod.constraints.nodes))
            size = max(amount / capacity.get(name, 1) for name, amount in pod.requests.items())
            return bool(pod.constraints.affinity), int(choices), -size

        eases = {pod.uid: ease(pod) for pod in job.members}
        hardest = sorted(
            job.members, key=lambda pod: (pod.uid not in self._promises, eases[pod.uid])
        )
        yield replace(job, members=hardest)
        if len(set(eases.values())) > 1:
            yield replace(job, members=hardest[::-1])

    def _settle(self, members: list[Pod], seating: Seating) -> Plan:
        """Spare needless victims. Then, if one member has to wait, all do, for the same cause."""
        holds, hunt = self._ledger.holds, seating.hunt
        if hunt and len(members) > 1:
            hunt.reprieve(partial(seating.still_fit, members))
        taken = hunt.taken if hunt else []
        if any(holds[pod.uid].pipelined for pod in members):
            causes = [holds[pod.uid].cause for pod in members] + [unit.cause for unit, _ in taken]
            causes += [old.cause for old in self._promises.values() if taken and not old.source]
            cause = max(causes)
            for pod in members:
                hold, old = holds[pod.uid], self._promises.get(pod.uid)
                since = old.since if old and old.node == hold.node else hold.since
                new = replace(hold, state=State.PIPELINED, cause=cause, since=since)
                if new != hold:
                    self._transaction.hold(pod.uid, replace(new, borrowed_until=NEVER))
        return Plan(members, taken, seating.hand_overs)
