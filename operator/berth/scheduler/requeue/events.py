"""Turning the ledger's changes into wake-ups, for just those tasks that each could help."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge, Presence
from berth.ledger.conflicts import conflict_keys
from berth.ledger.events import (
    ClusterEvent,
    NodeCapacityChanged,
    QueueChanged,
    QuotaFreed,
    ResourceClaimChanged,
    StorageCapacityChanged,
    WakeEvent,
)
from berth.ledger.index.node_info import NodeInfo
from berth.model.holds import TaskStatus
from berth.model.resources import fits
from berth.scheduler.requeue.freed_capacity import FreedCapacity
from berth.scheduler.requeue.queue_review import QueueReview
from berth.scheduler.state.context import FEW_WAITERS, Context, Step

_RETRIES_A_SECOND = 100
_REFRESH_DELAY = 1.0
_REVIEWS_A_HALF_LIFE = 16


class _Effects(NamedTuple):
    events: set[WakeEvent]
    touched: set[str]
    """The nodes on which anything changed."""
    freed: set[str]
    shrunk: set[str]
    """The queues that hold less than they did."""


class Requeue:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._freed, self._review = FreedCapacity(context), QueueReview(context)

    def activate_next(self, keep_going: Callable[[], bool]) -> None:
        """Wake those whose turn has come, now that the last that were woken have been tried."""
        self._freed.activate_next()
        # One that is woken to evict would take the freed room out of turn.
        if self._context.reviews_queues and not self._freed.is_on_offer:
            self._review.activate_next(keep_going)

    def handle_changes(self, changes: Changes, steps: set[Step]) -> list[NodeInfo]:
        """Returns the nodes on which anything changed."""
        context, ledger, queue = self._context, self._context.ledger, self._context.queue
        for uid in changes.tasks:
            _task_changed(context, uid)
        for uid in changes.gone:
            context.sink.forget(uid)
        events, touched, freed, shrunk = effects = _effects(context, changes)
        node_infos = list(filter(None, map(ledger.nodes.by_name.get, sorted(touched))))
        self._keep_current(changes, steps, effects)
        if queue.unschedulable:
            # What is held ahead, or overcommitted, is affected by any change on its node.
            tight = (e.name for e in node_infos if e.held_ahead or e.overcommitted(e.from_idle))
            events.update(map(NodeCapacityChanged, freed.union(tight)))
            paths = ledger.queues.ancestors
            events.update(QuotaFreed(name) for each in shrunk for name in paths.get(each, ()))
            relieved = {each.queue for each in events if isinstance(each, QuotaFreed)}
            _wake_listeners(context, events, freed=bool(freed), nodes=bool(changes.nodes))
            _wake_owners(context, changes.reservations, touched, freed)
            self._review.on_quota_freed(sorted(relieved))
            if freed or relieved:
                self._freed.record(changes.nodes, freed, relieved)
        return node_infos

    def _keep_current(self, changes: Changes, steps: set[Step], effects: _Effects) -> None:
        """Renew what goes out of date with no event for the task: its message, and its rights."""
        context, queue, now = self._context, self._context.queue, self._context.ledger.now
        # A queue that holds nothing and asks for nothing has no bearing on any other.
        usage = context.ledger.usage
        idle = {
            QueueChanged(name)
            for name in changes.queues & context.ledger.queues.by_name.keys()
            if not (usage.from_future.by_node_set(name) or usage.pending.by_node_set(name))
        }
        has_changed = effects.touched or effects.events - idle or changes.tasks
        queue.changes += bool(has_changed or steps & {Step.USAGE_AGES, Step.MOVES})
        if effects.touched and len(queue.unschedulable) <= FEW_WAITERS:
            for uid, parked in queue.unschedulable.items():
                if (wait := parked.wait.capacity) and (changes.nodes or wait.is_deserved):
                    queue.deadlines.no_later(uid, now + _REFRESH_DELAY)
        half_life = context.ledger.settings.fair_share.half_life
        if half_life and (queue.unschedulable or queue.active.by_queue):
            context.steps.no_later(Step.USAGE_AGES, now + max(half_life / _REVIEWS_A_HALF_LIFE, 1))


def _effects(context: Context, changes: Changes) -> _Effects:
    nodes, devices = changes.nodes | changes.devices_freed, context.ledger.devices
    found = _Effects(set(changes.events), nodes, set(nodes), set())
    for uid, old in changes.charges.items():
        new = context.ledger.charges.get(uid)
        if old == new:
            continue
        found.touched.update(charge.node for charge in (old, new) if charge)
        if old and (new is None or _frees_capacity(old, new)):
            found.freed.add(old.node)
            found.shrunk.add(old.queue)
            if old.task.devices and devices.inventory.remote.members:
                found.freed.update(devices.nodes_reaching(devices.usage.devices_of(old)))
        # A promise may have awaited its attach slot, its quota, or from elsewhere its devices.
        if new and new.presence is Presence.STUCK:
            found.events.add(NodeCapacityChanged(new.node))
            found.shrunk.add(new.queue)
            awaiting = devices.usage.holders(
                devices.inventory.with_siblings(devices.usage.devices_of(new))
            )
            found.events.update(NodeCapacityChanged(each.node) for each in awaiting.values())
        if context.queue.unschedulable and _constraint_fields(old) != _constraint_fields(new):
            for charge in filter(None, (old, new)):
                found.events.update(_events_of(context, charge))
    return found


def _task_changed(context: Context, uid: str) -> None:
    ledger, task = context.ledger, context.ledger.task(uid)
    if task and ledger.is_pending_for_us(task):
        if ledger.status(uid) is not TaskStatus.BINDING:
            context.queue.activate(uid)
    else:
        context.queue.forget(uid)
        context.starvation.forget(uid)
        context.sink.statuses.pop(uid, None)
    if pod := ledger.pods.by_uid.get(uid):
        context.sink.warn(pod)


def _frees_capacity(old: Charge, new: Charge) -> bool:
    return (
        (old.node, old.node_set, old.queue, old.ports)
        != (new.node, new.node_set, new.queue, new.ports)
        or (old.from_start, old.start) != (new.from_start, new.start)
        or new.end < old.end
        or (old.devices != new.devices and bool(old.task.node) == bool(new.task.node))
        or (old.from_idle is not new.from_idle and not fits(old.from_idle, new.from_idle))
        or (old.from_future is not new.from_future and not fits(old.from_future, new.from_future))
    )


def _constraint_fields(charge: Charge | None) -> object:
    """All that the rules other than resources see of a charge."""
    if charge is None:
        return None
    kept = charge.counted, charge.preemptibility, charge.devices
    return charge.node, charge.presence, kept, charge.task.labels


def _events_of(context: Context, charge: Charge) -> Iterator[WakeEvent]:
    """The events that a charge's coming or going amounts to."""
    ledger = context.ledger
    yield from conflict_keys(charge)
    for selector in context.queue.selectors.candidates(charge.task):
        if ledger.pod_counts.selects(selector, charge.task):
            yield selector
    yield from (ResourceClaimChanged(each.key) for each in charge.devices)
    for choice in charge.volumes:
        if claim := ledger.storage.claims.by_uid.get(choice.claim.uid):
            yield StorageCapacityChanged(claim.storage_class)


def _wake_listeners(context: Context, events: set[WakeEvent], *, freed: bool, nodes: bool) -> None:
    queue, starvation = context.queue, context.starvation
    if freed:
        events.add(ClusterEvent.CAPACITY_FREED)
        starvation.on_freed()
        # A holder looks for an earlier start, and none can be known unless some end is.
        retries = starvation.take_retries() if context.ledger.ending.known_ends else ()
        parked = filter(None, map(queue.unschedulable.get, retries))
        for index, key in enumerate(sorted(each.sort_key for each in parked)):
            uid = key.uid
            queue.deadlines.no_later(uid, starvation.no_hold_until(uid) + index / _RETRIES_A_SECOND)
    if nodes:
        events.add(ClusterEvent.NODES)
    for event in events:
        for uid in queue.listeners[event]:
            queue.activate(uid)


def _wake_owners(
    context: Context, changed: Iterable[str], touched: set[str], freed: set[str]
) -> None:
    """Wake the owners of the Reservations and operating pods that changed, or whose nodes did."""
    ledger, queue, reservations = context.ledger, context.queue, context.ledger.reservations
    if not reservations.terms:
        return
    uids = {*changed, *(uid for name in touched for uid in reservations.on_node[name])}
    for node_info in filter(None, map(ledger.nodes.live, freed)):
        uids.update(node_info.charges)
    if renewed := reservations.terms.keys() & uids:
        for uid in queue.by_label.candidates(reservations.selectors_of(renewed)):
            pod = ledger.pods.by_uid.get(uid)
            if pod and renewed.intersection(reservations.offered_to(pod)):
                queue.activate(uid)
