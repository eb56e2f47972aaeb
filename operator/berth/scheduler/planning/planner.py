"""Planning a whole job inside a transaction: by the gentlest means, in the tightest domain."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from berth.ledger.holds import Hold, PipelineCause, TaskStatus
from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.constraints import NodeRules
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate, fits
from berth.model.times import NEVER
from berth.placement import eligibility, resources
from berth.placement.base import View
from berth.placement.resources import Free
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.pod_placer import PodPlacer, Tier
from berth.scheduler.planning.topology import candidate_domains
from berth.scheduler.preemption.policy import PreemptibleClasses, preemptible_classes
from berth.scheduler.preemption.preemptor import Preemptor
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state.context import Context

_TIERS = tuple(Tier)


class Plan(NamedTuple):
    members: list[Pod]
    evictions: list[tuple[VictimGroup, Pod]]
    hand_overs: list[tuple[Pod, Pod]]


def place_minimum(
    transaction: Transaction, job: Job, place: Callable[[Pod], bool]
) -> list[Pod] | None:
    """Place members until the minimum is reached, or undo it all once it is out of reach."""
    savepoint, need = transaction.savepoint(), job.missing.copy()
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
        lent = {hold.node for hold in self._promises.values() if hold.cause is PipelineCause.AHEAD}
        for tier in _TIERS:
            evicting = tier is Tier.EVICTING
            preemptible = self._preemptible() if evicting else {}
            if evicting and not (preemptible or lent):
                break
            for within in self._domains(tier, preemptible, lent):
                for job in self._member_orderings():
                    preemption = None
                    if evicting:
                        preemption = Preemptor(
                            context,
                            transaction,
                            preemptible,
                            job.members[0],
                            lent,
                            len(job.missing),
                        )
                    placer = PodPlacer(
                        context, transaction, self._promises, tier, within, preemption
                    )
                    savepoint = transaction.savepoint()
                    if members := place_minimum(transaction, job, self._placer(job, placer)):
                        if not preemption or self._confirm(members, placer, preemption):
                            return self._pipeline_together(members, placer)
                        transaction.roll_back(savepoint)
        return None

    def _placer(self, job: Job, placer: PodPlacer) -> Callable[[Pod], bool]:
        """Once a member has failed, its like are not tried until something has changed."""
        if len(job.members) == len(job.missing):
            return placer.place
        failed: set[Hashable] = set()

        def place(pod: Pod) -> bool:
            shape = tuple(pod.requests.items()), pod.constraints
            singular = pod.uid in self._promises or self._ledger.reservations.terms
            if shape in failed and not singular:
                return False
            if placed := placer.place(pod):
                failed.clear()
            else:
                failed.add(shape)
            return placed

        return place

    def _confirm(self, members: list[Pod], placer: PodPlacer, preemption: Preemptor) -> bool:
        """Spare needless victims, and see that no member relied on a later member's victim."""
        if len(preemption.victims) > 1 or len(members) > 1:
            preemption.reprieve(members, placer.still_fit)
        reliant = [pod for pod in members if pod.constraints.affinity or pod.constraints.spread]
        return placer.still_fit(reliant, {self._ledger.holds[pod.uid].node for pod in reliant})

    def _preemptible(self) -> PreemptibleClasses:
        members = self._job.members
        if members[0].template or members[0].placeholder_for:
            return {}
        return preemptible_classes(
            self._context,
            self._context.queue_name(members[0]),
            min(pod.priority for pod in members),
            preempts=all(pod.can_preempt for pod in members),
            requests=self._job.requests(),
            repairs=self._context.is_repairing(members[0]),
        )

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
                gain = sum(
                    ledger.preemptible.sums(victim_class, name) for victim_class in preemptible
                )
                most[name] = (available[name] + gain).clip(max=2**62).astype(np.int64)
                most[name][rows] = ledger.nodes.column(name).allocatable[rows]
            return most

        reserved = ledger.reservations.terms and any(
            pod.reservation_affinity.ignores or ledger.reservations.offered_to(pod)
            for pod in job.members
        )
        found = candidate_domains(ledger, job, None if reserved else free)
        node_infos = (ledger.nodes.live(hold.node) for hold in self._promises.values())
        rows = np.array([node_info.row for node_info in node_infos if node_info], np.intp)
        # Evictions have been paid for where the promise is, so that domain comes first.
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
            if hold and (node_info := self._ledger.nodes.live(hold.node)):
                if hold.node not in free:
                    free[hold.node] = node_info.future()
                if fits(pod.requests, free[hold.node]):
                    accumulate(free[hold.node], pod.requests, -1)
                    found.add(pod.uid)
        return found

    def _pipeline_together(self, members: list[Pod], placer: PodPlacer) -> Plan:
        """If one member has to wait, all do, for the greatest cause that went into their room."""
        holds = self._ledger.holds
        taken = placer.preemption.victims if placer.preemption else []
        if any(holds[pod.uid].pipelined for pod in members):
            causes = [holds[pod.uid].cause for pod in members]
            causes += [(group.hold or group).cause for group, _ in taken]
            causes += [old.cause for old in self._promises.values() if not old.source]
            cause = max(causes)
            for pod in members:
                hold, old = holds[pod.uid], self._promises.get(pod.uid)
                since = old.since if old and old.node == hold.node else hold.since
                new = hold._replace(status=TaskStatus.PIPELINED, cause=cause, since=since)
                if new != hold:
                    self._transaction.hold(pod.uid, new._replace(borrowed_until=NEVER))
        return Plan(members, taken, placer.hand_overs)
