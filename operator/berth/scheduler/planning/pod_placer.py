"""Finding room for one task: its nominated node, a Reservation, a free node, and last a victim."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from itertools import chain

import numpy as np

from berth.ledger.charges import Presence
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction, excluding
from berth.model import resources
from berth.model.claims import ClaimAllocation, own_key
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.pods import ExpectedMember, Pod
from berth.model.record import FailedStep
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import maintenance, scoring
from berth.placement.base import View
from berth.placement.devices import held as held_devices
from berth.placement.filter import PodFilter
from berth.scheduler.binding import allocation
from berth.scheduler.planning import backfill, device_exchange, reservation_match
from berth.scheduler.planning.reservation_match import MatchedReservation
from berth.scheduler.preemption.cost import TotalCost
from berth.scheduler.preemption.devices import at_actual_size
from berth.scheduler.preemption.preemptor import Preemptor, VictimsFor, has_cross_node_constraints
from berth.scheduler.quota import flavor_choice, limits
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import Backoff
from berth.util.containers import MultiMap


class Tier(Enum):
    """Which room an attempt may use. Each is tried only if the one before fails."""

    IDLE = auto()
    RELEASING = auto()
    EVICTING = auto()


_NOW = (View.IDLE,)
_LATER = (View.FUTURE,)


class PodPlacer:
    """Places a job's members one by one, in one tier."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        promises: Mapping[str, Hold],
        tier: Tier,
        preemptor: Preemptor | None,
        may_evict: Callable[[], bool],
        reserved_only: str = "",
    ) -> None:
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._promises = promises
        self._tier = tier
        self._preemptor = preemptor
        self._may_evict, self._reserved_only = may_evict, reserved_only
        self._with_devices: dict[str, None] = {}
        """The members that it has given devices, though the search may have gone back on some."""
        self.hand_overs: list[tuple[Pod, Task]] = []

    @property
    def victims(self) -> VictimsFor:
        return self._preemptor.victims if self._preemptor else {}

    def cost(self) -> TotalCost:
        return self._preemptor.cost() if self._preemptor else TotalCost.of([], 0)

    def place(self, task: Task, within: Mask | None = None) -> bool:
        ledger = self._ledger
        old = self._promises.get(task.uid) if task.devices and isinstance(task, Pod) else None
        pod_filter = PodFilter(ledger, task, within, old.allocation if old else None)
        if reservation_match.ignores(ledger, task):
            with excluding(ledger, ledger.reservations.effective):
                hold = self._find(pod_filter)
        else:
            hold = self._find(pod_filter)
        if hold:
            self._transaction.hold(task.uid, hold)
            if hold.allocation.devices:
                self._with_devices[task.uid] = None
        return hold is not None

    def confirm(self, members: list[Task]) -> bool:
        """Spare needless victims, and see that no member relied on a later member's victim."""
        if self._preemptor is None:
            return True
        if len(self.victims) > 1 or len(members) > 1:
            self._preemptor.reprieve(members, self._still_fit)
        if not self._preemptor.stands():
            return False
        reliant = [task for task in members if task.constraints.affinity or task.constraints.spread]
        return self._still_fit(reliant, {self._ledger.holds[task.uid].node for task in reliant})

    def other_victims(self, task: Task, node: str, go_on: Callable[[], bool]) -> Iterator[None]:
        """Place the task on the node with each set of victims for which `go_on` holds."""
        assert self._preemptor is not None
        pod_filter, node_info = PodFilter(self._ledger, task), self._ledger.nodes.by_name[node]
        fits = partial(self._fits, pod_filter, node_info, View.FUTURE, None)
        if reservation_match.is_required(task) or fits():
            return
        for _ in self._preemptor.each_set_of_victims(node_info, task, fits, go_on):
            self._transaction.hold(task.uid, self._hold(pod_filter, node_info, View.FUTURE, None))
            yield

    def _still_fit(self, members: list[Task], nodes: set[str]) -> bool:
        """Whether the first member, and those that a change on `nodes` could affect, still fit."""
        ledger = self._ledger
        for task in members:
            hold = ledger.holds[task.uid]
            if hold.node in nodes or has_cross_node_constraints(ledger, task) or task is members[0]:
                with excluding(ledger, [task.uid]):
                    source = None
                    if hold.source and isinstance(task, Pod):
                        source = reservation_match.match(ledger, hold.source.uid, task)
                    node_info = ledger.nodes.by_name[hold.node]
                    pod_filter = PodFilter(ledger, task, None, hold.allocation)
                    if not self._fits(pod_filter, node_info, View.FUTURE, source):
                        return False
                    if hold.allocation.devices and self._has_lost_devices(task, hold, source):
                        return False
        return len(members) == 1 or all(self._can_attach(members, node) for node in nodes)

    def _can_attach(self, members: list[Task], node: str) -> bool:
        """Members that share a volume would each take it for attached, since the other has it."""
        ledger, needs = self._ledger, MultiMap[str, Hashable]()
        here = {e.uid: e for e in members if ledger.holds[e.uid].node == node}
        for task in here.values():
            for driver, volumes in ledger.storage.needs(task).members.items():
                for volume in volumes:
                    needs.add(driver, volume)
        with excluding(ledger, here if needs.members else ()):
            slots = partial(ledger.storage.slots, presences=View.FUTURE.obstacles)
            return not any(
                slots(driver).exceeded_by(volumes)[ledger.nodes.by_name[node].row]
                for driver, volumes in needs.members.items()
            )

    def _has_lost_devices(self, task: Task, hold: Hold, source: MatchedReservation | None) -> bool:
        """That some devices would do is not enough: it must be those that it has chosen."""
        window = View.FUTURE.window(source.expires if source else NEVER)
        reserved = [own_key(source.ref.uid)] if source and not source.is_operating_pod else []
        return bool(held_devices.problem(self._ledger, task, hold.allocation, window, reserved))

    def _find(self, pod_filter: PodFilter) -> Hold | None:
        task, old = pod_filter.task, self._promises.get(pod_filter.task.uid)
        if task.is_placeholder and (booked := reservation_match.booked_node(self._ledger, task)):
            fits = self._fits(pod_filter, booked, View.IDLE, None)
            return self._hold(pod_filter, booked, View.IDLE, None) if fits else None
        sources = reservation_match.matching_reservations(self._ledger, task)
        anywhere = not (self._reserved_only or reservation_match.is_required(task))
        if old and (hold := self._try_nominated_node(pod_filter, old, sources, anywhere)):
            # An owner prefers idle reserved room to waiting for a hand-over. Members of a gang
            # would only take that room from each other, in turns.
            if hold.pipelined and hold.cause is PipelineCause.HAND_OVER and not task.gang:
                for source in (each for each in sources if each.occupant is None):
                    if idle := self._try_reservation(pod_filter, source, View.IDLE):
                        return idle
            return hold
        if old and old.cause is not PipelineCause.AHEAD and self._tier is Tier.IDLE:
            # A promise is left for idle room only, not for another wait and another eviction.
            sources = [each for each in sources if each.occupant is None]
        for view in _NOW if self._tier is Tier.IDLE else _NOW + _LATER:
            for source in sources:
                if hold := self._try_reservation(pod_filter, source, view):
                    return hold
            if anywhere and (hold := self._try_free_nodes(pod_filter, view)):
                return hold
            if anywhere and self._with_devices and (hold := self._try_exchange(pod_filter, view)):
                return hold
        if self._preemptor is None:
            return None
        return self._try_preemption(self._preemptor, pod_filter, sources, anywhere)

    def _try_nominated_node(
        self, pod_filter: PodFilter, old: Hold, sources: list[MatchedReservation], anywhere: bool
    ) -> Hold | None:
        """Place the task where it was promised room, if it still fits there."""
        ledger = self._ledger
        node_info = ledger.nodes.live(old.node)
        if node_info is None:
            return None
        cause = max(old.cause, PipelineCause.RELEASE)
        views: tuple[View, ...] = _NOW + _LATER
        # A replacement has been told its destination, and cannot start early anyway.
        waits = type(pod_filter.task) is ExpectedMember and not pod_filter.task.gang
        if self._tier is Tier.IDLE and not (waits or cause is PipelineCause.HAND_OVER):
            views = _NOW
        source = next((each for each in sources if each.ref == old.source), None)
        if old.source and source is None:
            # An operating pod stops matching once it is evicted, and its room is still the owner's.
            leaving = ledger.charges.get(old.source.uid)
            stays = leaving and leaving.presence is not Presence.RELEASING
            if stays or not old.from_operating_pod:
                return None
            views = _LATER if leaving else views
        elif source is None and not anywhere:
            return None
        elif source and source.occupant:
            if ledger.charges[source.occupant.uid].presence is not Presence.RELEASING:
                return None
            views = _LATER
        for view in views:
            if self._fits(pod_filter, node_info, view, source):
                hold = self._hold(pod_filter, node_info, view, source)
                kept = hold.allocation._replace(source=old.source, prefix=old.allocation.prefix)
                return Hold(kept, hold.status, old.since if hold.pipelined else hold.since, cause)
        return None

    def _try_reservation(
        self, pod_filter: PodFilter, source: MatchedReservation, view: View
    ) -> Hold | None:
        ledger, transaction = self._ledger, self._transaction
        occupant, node_info = source.occupant, source.node_info
        if occupant is None:
            fits = self._fits(pod_filter, node_info, view, source)
            return self._hold(pod_filter, node_info, view, source) if fits else None
        savepoint = transaction.savepoint()
        if occupant.running and occupant.uid not in ledger.preemptor_of:
            if occupant.uid in ledger.eviction_backoff or not self._may_evict():
                return None
            transaction.evict(occupant.uid, pod_filter.task.uid)
            transaction.on_roll_back(list.pop, self.hand_overs, -1)
            self.hand_overs.append((occupant, pod_filter.task))
        if not self._fits(pod_filter, node_info, View.FUTURE, source):
            transaction.roll_back(savepoint)
            return None
        hold = self._hold(pod_filter, node_info, View.FUTURE, source)
        return hold._replace(cause=PipelineCause.HAND_OVER)

    def _try_free_nodes(self, pod_filter: PodFilter, view: View) -> Hold | None:
        ledger, task = self._ledger, pod_filter.task
        within = limits.nodes_within(ledger, ledger.queue_of(task), task.requests, view)
        if within is not None:
            pod_filter = PodFilter(ledger, task, pod_filter.eligible & within)
        choose = partial(self._choose, task)
        node_info = pod_filter.best(pod_filter.nodes(view), view.window(), choose)
        lends = ledger.nodes.held_ahead and (self._tier is Tier.IDLE or view is View.FUTURE)
        if node_info is None and lends:
            lending = backfill.backfill_nodes(ledger, pod_filter, view)
            node_info = None if lending is None else choose(lending)
        return self._hold(pod_filter, node_info, view, None) if node_info else None

    def _try_exchange(self, pod_filter: PodFilter, view: View) -> Hold | None:
        transaction, savepoint = self._transaction, self._transaction.savepoint()
        changed = device_exchange.make_room(transaction, pod_filter, view, self._with_devices)
        if changed and (hold := self._try_free_nodes(pod_filter, view)):
            return hold
        transaction.roll_back(savepoint)
        return None

    def _try_preemption(
        self,
        preemptor: Preemptor,
        pod_filter: PodFilter,
        sources: list[MatchedReservation],
        anywhere: bool,
    ) -> Hold | None:
        ledger, task = self._ledger, pod_filter.task
        for source in (each for each in sources if each.occupant is None):
            there = source.node_info
            fits = partial(self._fits, pod_filter, there, View.FUTURE, source)
            if pod_filter.in_service[there.row] and preemptor.select_victims_on_node(
                there, task, fits
            ):
                return self._hold(pod_filter, there, View.FUTURE, source)
        if not anywhere:
            return None
        info, old = self._context.queue.info(task), self._promises.get(task.uid)
        names = (old.node if old else "", info.verified_node)
        first = list(filter(None, map(ledger.nodes.live, names)))
        filters = [pod_filter]
        if info.failed_step is FailedStep.BINDING and info.backoff and not first:
            # The refusal may have been for the node, so try the others first.
            untried = self._without_failed_nodes(info.backoff, pod_filter.eligible)
            filters.insert(0, PodFilter(ledger, task, untried))
        for each in chain(filters, at_actual_size(ledger, pod_filter)):
            fits_on = partial(self._fits, each, view=View.FUTURE, source=None)
            if node_info := preemptor.make_room(each, fits_on, partial(self._choose, task), first):
                return self._hold(pod_filter, node_info, View.FUTURE, None)
        return None

    def _fits(
        self,
        pod_filter: PodFilter,
        node_info: NodeInfo,
        view: View,
        source: MatchedReservation | None,
    ) -> bool:
        ledger, task = self._ledger, pod_filter.task
        if ledger.maintenance_windows and not self._ends_in_time(task, node_info, view, source):
            return False
        if source is None:
            until = NEVER
            if node_info.held_ahead and view is View.FUTURE:
                until = next(backfill.ends(ledger, node_info, task, view), NEVER)
            fits = pod_filter.on(node_info, view, until)
            return fits and self._within_limits(task, node_info, view)
        if not reservation_match.within_policy(ledger, source, task, later=view is View.FUTURE):
            return False
        if name := self._reserved_only:
            rest = filter(None, map(ledger.charges.get, source.excluded_charges))
            held = (
                source.occupant.requests
                if source.occupant
                else resources.total(e.from_future for e in rest)
            )
            if task.requests.get(name, 0) > held.get(name, 0):
                return False
        if pod_filter.maintenance:
            pod_filter = PodFilter(ledger, task, pod_filter.within, until=source.expires)
        with_withheld = pod_filter
        if withheld := source.terms.withheld:
            # An owner cannot use the slice that a Reservation withholds, so it must fit beside it.
            requests = {k: amount + withheld.get(k, 0) for k, amount in task.requests.items()}
            with_withheld = PodFilter(
                ledger, replace(task, requests=requests), until=source.expires
            )
        with excluding(ledger, source.excluded_charges):
            return (
                bool(pod_filter.eligible[node_info.row])
                and with_withheld.on(node_info, view, source.expires)
                and self._within_limits(task, node_info, view)
            )

    def _ends_in_time(
        self, task: Task, node_info: NodeInfo, view: View, source: MatchedReservation | None
    ) -> bool:
        """A task that waits for others to leave starts later, which a window must allow for."""
        if view is not View.FUTURE:
            return True
        start, until = (
            backfill.released_by(self._ledger, node_info),
            source.expires if source else NEVER,
        )
        closed = maintenance.refusal(self._ledger, task, start, until)
        return not (closed and closed.nodes[node_info.row])

    def _within_limits(self, task: Task, node_info: NodeInfo, view: View) -> bool:
        ledger, queue = self._ledger, self._ledger.queue_of(task)
        return not limits.passed_on(ledger, queue, task.requests, view, node_info.node_set)

    def _hold(
        self,
        pod_filter: PodFilter,
        node_info: NodeInfo,
        view: View,
        source: MatchedReservation | None,
    ) -> Hold:
        ledger, task = self._ledger, pod_filter.task
        status = TaskStatus.ALLOCATED if view is View.IDLE else TaskStatus.PIPELINED
        wanted = Allocation(node_info.name)
        if source:
            wanted = Allocation(node_info.name, source.ref, source.terms.prefix)
        if not (node_info.held_ahead or task.devices):
            held = allocation.reserve(pod_filter, node_info, wanted, view.window())
            assert held is not None
            return Hold(held, status, ledger.now)
        wanted = wanted._replace(devices=self._preferred_devices(task, source))
        with excluding(ledger, source.excluded_charges if source else ()):
            ends = [source.expires if source else NEVER]
            ends += backfill.ends(ledger, node_info, task, view)
            for end in ends:
                has_room = end == ends[-1] or resources.fits(task.requests, node_info.future(end))
                window = view.window(end)
                if has_room and (held := allocation.reserve(pod_filter, node_info, wanted, window)):
                    break
            assert held is not None
            if node_info.held_ahead and type(task) is Pod:
                until = backfill.return_deadline(ledger, node_info, task, end, held)
                held = held._replace(borrowed_until=until)
        return Hold(held, status, ledger.now)

    def _preferred_devices(
        self, task: Task, source: MatchedReservation | None
    ) -> tuple[ClaimAllocation, ...]:
        """Those that are reserved for it, or else those that it was promised."""
        if source and not source.is_operating_pod:
            return self._ledger.reservations.effective[source.ref.uid].held_devices
        old = self._promises.get(task.uid)
        return old.allocation.devices if old else ()

    def _choose(self, task: Task, among: Mask) -> NodeInfo:
        """The node with the best score, unless earlier attempts favour or rule out one."""
        ledger, info = self._ledger, self._context.queue.info(task)
        verified = ledger.nodes.live(info.verified_node) if info.verified_node else None
        if verified and among[verified.row]:
            return verified
        if info.backoff:
            among = self._without_failed_nodes(info.backoff, among)
        if ledger.maintenance_windows:
            among = maintenance.preferred(ledger, task, among)
        among = flavor_choice.preferred(ledger, self._context.shares.demand, task, among)
        if isinstance(task, ExpectedMember) and task.is_share:
            return _beside_its_like(ledger, task, among)
        return scoring.best(ledger, task, among, self._context.profile)

    def _without_failed_nodes(self, backoff: Backoff, among: Mask) -> Mask:
        """Leave out the nodes where it has failed, latest first, as long as another is left."""
        among = among.copy()
        for node_info in filter(None, map(self._ledger.nodes.live, reversed(backoff.nodes))):
            if np.count_nonzero(among) > 1:
                among[node_info.row] = False
        return among


def _beside_its_like(ledger: Ledger, share: Task, among: Mask) -> NodeInfo:
    """Shares fill one node after another, the emptiest first, so that pods of any size fit."""
    assert share.gang_key is not None
    last = ledger.nodes.live(ledger.gangs.members(share.gang_key).latest_node)
    there = (each.task for each in last.charges.values()) if last and among[last.row] else ()
    if last and any(isinstance(e, ExpectedMember) and e.gang_key == share.gang_key for e in there):
        return last
    places = np.min([ledger.nodes.column(k).future // n for k, n in share.requests.items()], axis=0)
    return ledger.nodes.at(int(np.where(among, places, -np.inf).argmax()))
