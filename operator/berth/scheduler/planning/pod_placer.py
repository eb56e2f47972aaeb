"""Finding room for one task: its promise, reserved room, free room, and last another's."""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import partial

import numpy as np

from berth.ledger.charges import Presence
from berth.ledger.holds import Hold, PipelineCause, TaskStatus
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import Resources
from berth.model.times import NEVER
from berth.placement import scoring
from berth.placement.base import View, any_in
from berth.placement.filter import PodFilter
from berth.scheduler.planning import backfill, reservation_match
from berth.scheduler.planning.reservation_match import MatchedReservation
from berth.scheduler.preemption.preemptor import Preemptor
from berth.scheduler.state.context import Context


class Tier(Enum):
    """How far an attempt goes. Each is tried only if the one before does not place the job."""

    IDLE = auto()
    RELEASING = auto()
    EVICTING = auto()


class PodPlacer:
    """One try at seating a job's members, by one means, within one set of nodes."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        promises: Mapping[str, Hold],
        tier: Tier,
        within: Mask | None,
        preemption: Preemptor | None,
    ) -> None:
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._promises = promises
        self._tier = tier
        self._within = within
        self.preemption = preemption
        self.hand_overs: list[tuple[Pod, Pod]] = []

    def place(self, pod: Pod) -> bool:
        ledger = self._ledger
        pod_filter = PodFilter(ledger, pod, self._within)
        if reservation_match.ignores(ledger, pod):
            with ledger.excluding(ledger.reservations.effective):
                hold = self._find(pod_filter)
        else:
            hold = self._find(pod_filter)
        if hold:
            self._transaction.hold(pod.uid, hold)
        return hold is not None

    def _find(self, pod_filter: PodFilter) -> Hold | None:
        pod = pod_filter.pod
        sources = (
            reservation_match.matching_reservations(self._ledger, pod)
            if self._ledger.reservations.terms
            else []
        )
        unreserved = not (pod.reservation_affinity.required or pod.placeholder_for)
        old = self._promises.get(pod.uid)
        if old and (hold := self._try_nominated_node(pod_filter, old, sources, unreserved)):
            # An owner prefers idle reserved room to waiting for a hand-over. Members of a gang
            # would only take that room from each other, in turns.
            waits = hold.pipelined and hold.cause is PipelineCause.HAND_OVER and not pod.gang
            idle = (each for each in sources if waits and each.occupant is None)
            return next(
                filter(None, (self._try_reservation(pod_filter, each, View.IDLE) for each in idle)),
                hold,
            )
        if old and old.cause is not PipelineCause.AHEAD and self._tier is Tier.IDLE:
            # A promise is left for idle room only, not for another wait and another eviction.
            sources = [each for each in sources if each.occupant is None]
        for view in (View.IDLE,) if self._tier is Tier.IDLE else View:
            for source in sources:
                if hold := self._try_reservation(pod_filter, source, view):
                    return hold
            if unreserved and (hold := self._try_free_nodes(pod_filter, view)):
                return hold
        return self._try_preemption(pod_filter, sources, unreserved) if self.preemption else None

    def _try_nominated_node(
        self, pod_filter: PodFilter, old: Hold, sources: list[MatchedReservation], unreserved: bool
    ) -> Hold | None:
        """The room that the task was promised, if it is still good."""
        ledger = self._ledger
        node_info = ledger.nodes.live(old.node)
        if node_info is None:
            return None
        cause, views = max(old.cause, PipelineCause.RELEASE), list(View)
        if self._tier is Tier.IDLE and cause is not PipelineCause.HAND_OVER:
            views = [View.IDLE]
        source = next((each for each in sources if each.ref == old.source), None)
        if old.source and source is None:
            giver = ledger.charges.get(old.source.uid)
            if not old.source.namespace or (giver and giver.presence is not Presence.RELEASING):
                return None
            views = [View.FUTURE] if giver else views
        elif source is None and not unreserved:
            return None
        elif source and source.occupant:
            if ledger.charges[source.occupant.uid].presence is not Presence.RELEASING:
                return None
            views = [View.FUTURE]
        for view in views:
            if self._fits(pod_filter, node_info, view, source):
                hold = self._hold(pod_filter, node_info, view, source)
                hold = hold._replace(cause=cause, source=old.source, prefix=old.prefix)
                return hold._replace(since=old.since) if hold.pipelined else hold
        return None

    def _try_reservation(
        self, pod_filter: PodFilter, source: MatchedReservation, view: View
    ) -> Hold | None:
        occupant, savepoint = source.occupant, self._transaction.savepoint()
        if occupant is None:
            fits = self._fits(pod_filter, source.node_info, view, source)
            return self._hold(pod_filter, source.node_info, view, source) if fits else None
        evicts = occupant.running and occupant.uid not in self._ledger.preemptor_of
        if self._context.eviction_backoff.get(occupant.uid, 0) > self._context.now:
            return None
        if evicts:
            self._transaction.evict(occupant.uid, pod_filter.pod.uid)
        if not self._fits(pod_filter, source.node_info, View.FUTURE, source):
            self._transaction.roll_back(savepoint)
            return None
        if evicts:
            self.hand_overs.append((occupant, pod_filter.pod))
        return self._hold(pod_filter, source.node_info, View.FUTURE, source)._replace(
            cause=PipelineCause.HAND_OVER
        )

    def _try_free_nodes(self, pod_filter: PodFilter, view: View) -> Hold | None:
        if not self._within_limits(pod_filter.pod, view):
            return None
        mask: Mask | None = pod_filter.nodes(view)
        if mask is not None and not any_in(mask):
            mask = (
                backfill.backfill_nodes(self._ledger, pod_filter)
                if self._tier is Tier.IDLE
                else None
            )
        if mask is None:
            return None
        return self._hold(pod_filter, _choose(self._context, pod_filter.pod, mask), view, None)

    def _try_preemption(
        self, pod_filter: PodFilter, sources: list[MatchedReservation], unreserved: bool
    ) -> Hold | None:
        assert self.preemption is not None
        old = self._promises.get(pod_filter.pod.uid)
        promised = old and self._ledger.nodes.live(old.node)
        for source in (each for each in sources if each.occupant is None):
            fits = partial(self._fits, pod_filter, source.node_info, View.FUTURE, source)
            if pod_filter.eligible[source.node_info.row] and self.preemption.select_victims_on_node(
                source.node_info, pod_filter.pod, fits
            ):
                return self._hold(pod_filter, source.node_info, View.FUTURE, source)
        if not unreserved:
            return None
        fits_on = partial(self._fits, pod_filter, view=View.FUTURE, source=None)
        node_info = self.preemption.make_room(pod_filter, fits_on, [promised] if promised else [])
        return self._hold(pod_filter, node_info, View.FUTURE, None) if node_info else None

    def _fits(
        self,
        pod_filter: PodFilter,
        node_info: NodeInfo,
        view: View,
        source: MatchedReservation | None,
    ) -> bool:
        pod = pod_filter.pod
        if source is None:
            return pod_filter.on(node_info, view) and self._within_limits(pod, view)
        if not reservation_match.within_policy(
            self._ledger, source, pod, later=view is View.FUTURE
        ):
            return False
        withheld = (
            PodFilter(self._ledger, _plus(pod, source.terms.withheld))
            if source.terms.withheld
            else pod_filter
        )
        with self._ledger.excluding(source.excluded_charges):
            return (
                bool(pod_filter.eligible[node_info.row])
                and withheld.on(node_info, view, source.expires)
                and self._within_limits(pod, view)
            )

    def _within_limits(self, pod: Pod, view: View) -> bool:
        return not self._context.shares.over_limit(
            self._context.queue_name(pod), pod.requests, view
        )

    def _hold(
        self,
        pod_filter: PodFilter,
        node_info: NodeInfo,
        view: View,
        source: MatchedReservation | None,
    ) -> Hold:
        ledger, pod, due = self._ledger, pod_filter.pod, NEVER
        if node_info.held_ahead and view is View.IDLE and not pod.template:
            end = source.expires if source else backfill.end_of(ledger, pod)
            with ledger.excluding(source.excluded_charges if source else ()):
                due = backfill.return_deadline(ledger, node_info, pod, end)
        state = TaskStatus.ALLOCATED if view is View.IDLE else TaskStatus.PIPELINED
        hold = Hold(
            node_info.name,
            state,
            ledger.now,
            volumes=pod_filter.volumes_on(node_info),
            borrowed_until=due,
        )
        return hold._replace(source=source.ref, prefix=source.terms.prefix) if source else hold

    def still_fit(self, members: list[Pod], nodes: set[str]) -> bool:
        ledger = self._ledger
        for pod in members:
            hold, rules = ledger.holds[pod.uid], pod.constraints
            reaches_far = rules.anti_affinity or rules.spread or rules.claims
            if hold.node in nodes or reaches_far or pod is members[0]:
                with ledger.excluding([pod.uid]):
                    source = hold.source and reservation_match.match(ledger, hold.source.uid, pod)
                    node_info = ledger.nodes.by_name[hold.node]
                    if not self._fits(
                        PodFilter(ledger, pod), node_info, View.FUTURE, source or None
                    ):
                        return False
        return True


def _choose(context: Context, pod: Pod, among: Mask) -> NodeInfo:
    """The best node, avoiding those on which its earlier attempts failed."""
    nodes, failure = context.ledger.nodes, context.info(pod).backoff
    for name in reversed(failure.nodes) if failure else ():
        if (node_info := nodes.live(name)) and among[node_info.row] and np.count_nonzero(among) > 1:
            among = among.copy()
            among[node_info.row] = False
    return scoring.best(context.ledger, pod, among, context.profile)


def _plus(pod: Pod, extra: Resources) -> Pod:
    """An owner cannot use the slice that a Reservation withholds, so it must fit beside it."""
    return replace(
        pod, requests={k: amount + extra.get(k, 0) for k, amount in pod.requests.items()}
    )
