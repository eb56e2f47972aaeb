"""Finding room for one task: its promise, reserved room, free room, and last another's."""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import partial

import numpy as np

from berth.ledger.charges import Presence
from berth.ledger.holds import Cause, Hold, State
from berth.ledger.index.node_info import Room
from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import Resources
from berth.model.times import NEVER
from berth.placement import scoring
from berth.placement.base import When, any_in
from berth.placement.filter import Fit
from berth.scheduler.planning import backfill, reservation_match
from berth.scheduler.planning.reservation_match import Source
from berth.scheduler.preemption.preemptor import Hunt
from berth.scheduler.state.context import Context


class Means(Enum):
    """How far an attempt goes. Each is tried only if the one before does not place the job."""

    IDLE = auto()
    RELEASING = auto()
    EVICTING = auto()


class Seating:
    """One try at seating a job's members, by one means, within one set of nodes."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        promises: Mapping[str, Hold],
        means: Means,
        within: Mask | None,
        hunt: Hunt | None,
    ) -> None:
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._promises = promises
        self._means = means
        self._within = within
        self.hunt = hunt
        self.hand_overs: list[tuple[Pod, Pod]] = []

    def place(self, pod: Pod) -> bool:
        ledger = self._ledger
        fit = Fit(ledger, pod, self._within)
        if reservation_match.ignores(ledger, pod):
            with ledger.without(ledger.reserved.current):
                hold = self._find(fit)
        else:
            hold = self._find(fit)
        if hold:
            self._transaction.hold(pod.uid, hold)
        return hold is not None

    def _find(self, fit: Fit) -> Hold | None:
        pod = fit.pod
        sources = (
            reservation_match.sources(self._ledger, pod) if self._ledger.reserved.offers else []
        )
        unreserved = not (pod.wish.required or pod.backs)
        old = self._promises.get(pod.uid)
        if old and (hold := self._keep(fit, old, sources, unreserved)):
            # An owner prefers idle reserved room to waiting for a hand-over. Members of a gang
            # would only take that room from each other, in turns.
            waits = hold.pipelined and hold.cause is Cause.HAND_OVER and not pod.gang
            idle = (each for each in sources if waits and each.occupant is None)
            return next(filter(None, (self._consume(fit, each, When.NOW) for each in idle)), hold)
        if old and old.cause is not Cause.AHEAD and self._means is Means.IDLE:
            # A promise is left for idle room only, not for another wait and another eviction.
            sources = [each for each in sources if each.occupant is None]
        for when in (When.NOW,) if self._means is Means.IDLE else When:
            for source in sources:
                if hold := self._consume(fit, source, when):
                    return hold
            if unreserved and (hold := self._anywhere(fit, when)):
                return hold
        return self._evict(fit, sources, unreserved) if self.hunt else None

    def _keep(self, fit: Fit, old: Hold, sources: list[Source], unreserved: bool) -> Hold | None:
        """The room that the task was promised, if it is still good."""
        ledger = self._ledger
        room = ledger.nodes.live(old.node)
        if room is None:
            return None
        cause, whens = max(old.cause, Cause.RELEASE), list(When)
        if self._means is Means.IDLE and cause is not Cause.HAND_OVER:
            whens = [When.NOW]
        source = next((each for each in sources if each.ref == old.source), None)
        if old.source and source is None:
            giver = ledger.charges.get(old.source.uid)
            if not old.source.namespace or (giver and giver.presence is not Presence.LEAVING):
                return None
            whens = [When.LATER] if giver else whens
        elif source is None and not unreserved:
            return None
        elif source and source.occupant:
            if ledger.charges[source.occupant.uid].presence is not Presence.LEAVING:
                return None
            whens = [When.LATER]
        for when in whens:
            if self._fits(fit, room, when, source):
                hold = self._hold(fit, room, when, source)
                hold = hold._replace(cause=cause, source=old.source, prefix=old.prefix)
                return hold._replace(since=old.since) if hold.pipelined else hold
        return None

    def _consume(self, fit: Fit, source: Source, when: When) -> Hold | None:
        occupant, savepoint = source.occupant, self._transaction.savepoint()
        if occupant is None:
            fits = self._fits(fit, source.room, when, source)
            return self._hold(fit, source.room, when, source) if fits else None
        evicts = occupant.running and occupant.uid not in self._ledger.evictions
        if self._context.spared.get(occupant.uid, 0) > self._context.now:
            return None
        if evicts:
            self._transaction.evict(occupant.uid, fit.pod.uid)
        if not self._fits(fit, source.room, When.LATER, source):
            self._transaction.roll_back(savepoint)
            return None
        if evicts:
            self.hand_overs.append((occupant, fit.pod))
        return self._hold(fit, source.room, When.LATER, source)._replace(cause=Cause.HAND_OVER)

    def _anywhere(self, fit: Fit, when: When) -> Hold | None:
        if not self._within_limits(fit.pod, when):
            return None
        mask: Mask | None = fit.nodes(when)
        if mask is not None and not any_in(mask):
            mask = backfill.lenders(self._ledger, fit) if self._means is Means.IDLE else None
        if mask is None:
            return None
        return self._hold(fit, _choose(self._context, fit.pod, mask), when, None)

    def _evict(self, fit: Fit, sources: list[Source], unreserved: bool) -> Hold | None:
        assert self.hunt is not None
        old = self._promises.get(fit.pod.uid)
        promised = old and self._ledger.nodes.live(old.node)
        for source in (each for each in sources if each.occupant is None):
            fits = partial(self._fits, fit, source.room, When.LATER, source)
            if fit.eligible[source.room.row] and self.hunt.clear(source.room, fit.pod, fits):
                return self._hold(fit, source.room, When.LATER, source)
        if not unreserved:
            return None
        fits_on = partial(self._fits, fit, when=When.LATER, source=None)
        room = self.hunt.make_room(fit, fits_on, [promised] if promised else [])
        return self._hold(fit, room, When.LATER, None) if room else None

    def _fits(self, fit: Fit, room: Room, when: When, source: Source | None) -> bool:
        pod = fit.pod
        if source is None:
            return fit.on(room, when) and self._within_limits(pod, when)
        if not reservation_match.within_policy(self._ledger, source, pod, later=when is When.LATER):
            return False
        withheld = (
            Fit(self._ledger, _plus(pod, source.offer.withheld)) if source.offer.withheld else fit
        )
        with self._ledger.without(source.lifted):
            return (
                bool(fit.eligible[room.row])
                and withheld.on(room, when, source.expires)
                and self._within_limits(pod, when)
            )

    def _within_limits(self, pod: Pod, when: When) -> bool:
        return not self._context.shares.over_limit(self._context.queue(pod), pod.requests, when)

    def _hold(self, fit: Fit, room: Room, when: When, source: Source | None) -> Hold:
        ledger, pod, due = self._ledger, fit.pod, NEVER
        if room.ahead and when is When.NOW and not pod.template:
            end = source.expires if source else backfill.end_of(ledger, pod)
            with ledger.without(source.lifted if source else ()):
                due = backfill.due_back(ledger, room, pod, end)
        state = State.ALLOCATED if when is When.NOW else State.PIPELINED
        hold = Hold(room.name, state, ledger.now, volumes=fit.volumes_on(room), borrowed_until=due)
        return hold._replace(source=source.ref, prefix=source.offer.prefix) if source else hold

    def still_fit(self, members: list[Pod], nodes: set[str]) -> bool:
        ledger = self._ledger
        for pod in members:
            hold, rules = ledger.holds[pod.uid], pod.constraints
            reaches_far = rules.anti_affinity or rules.spread or rules.claims
            if hold.node in nodes or reaches_far or pod is members[0]:
                with ledger.without([pod.uid]):
                    source = hold.source and reservation_match.source(ledger, hold.source.uid, pod)
                    room = ledger.nodes.rooms[hold.node]
                    if not self._fits(Fit(ledger, pod), room, When.LATER, source or None):
                        return False
        return True


def _choose(context: Context, pod: Pod, among: Mask) -> Room:
    """The best node, avoiding those on which its earlier attempts failed."""
    nodes, failure = context.ledger.nodes, context.memory(pod).failure
    for name in reversed(failure.nodes) if failure else ():
        if (room := nodes.live(name)) and among[room.row] and np.count_nonzero(among) > 1:
            among = among.copy()
            among[room.row] = False
    return scoring.best(context.ledger, pod, among, context.mix)


def _plus(pod: Pod, extra: Resources) -> Pod:
    """An owner cannot use the slice that a Reservation withholds, so it must fit beside it."""
    return replace(
        pod, requests={k: amount + extra.get(k, 0) for k, amount in pod.requests.items()}
    )
