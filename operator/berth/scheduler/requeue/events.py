"""Turning the ledger's changes into wake-ups, for just those tasks that each could help."""

from collections.abc import Iterable, Iterator

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge, Presence
from berth.ledger.conflicts import conflict_keys
from berth.ledger.events import ClusterEvent, NodeCapacityChanged, StorageCapacityChanged, WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.model.holds import TaskStatus
from berth.model.resources import fits
from berth.scheduler.requeue import freed_capacity
from berth.scheduler.state.context import Context, Step
from berth.scheduler.state.scheduling_queue import SchedulingQueue

_FLUSHED_A_SECOND = 100


def handle_changes(context: Context, changes: Changes) -> list[NodeInfo]:
    """Returns the nodes on which anything changed."""
    ledger, queue, events = context.ledger, context.queue, set(changes.events)
    for uid in changes.tasks:
        _task_changed(context, uid)
    for uid in changes.gone:
        context.sink.forget(uid)
    touched, freed, newly_preemptible = set(changes.nodes), set(changes.nodes), set[str]()
    for uid, old in changes.charges.items():
        new = ledger.charges.get(uid)
        if old == new:
            continue
        touched.update(charge.node for charge in (old, new) if charge)
        if old and (new is None or _frees_capacity(old, new)):
            freed.add(old.node)
        elif old and new and old.preemptibility is not new.preemptibility:
            newly_preemptible.add(new.node)
        if new and new.presence is Presence.STUCK:  # A promise under a limit may have awaited it.
            events.add(ClusterEvent.CAPACITY_FREED)
        if queue.unschedulable and _constraint_fields(old) != _constraint_fields(new):
            for charge in filter(None, (old, new)):
                events.update(_events_of(context, charge))
    node_infos = list(filter(None, map(ledger.nodes.by_name.get, touched)))
    if queue.unschedulable:
        # What is held ahead, or overcommitted, is affected by any change on its node.
        tight = (
            each for each in node_infos if each.held_ahead or each.overcommitted(each.from_idle)
        )
        events.update(map(NodeCapacityChanged, freed.union(each.name for each in tight)))
        _wake_listeners(context, events, freed=bool(freed), nodes=bool(changes.nodes))
        _wake_owners(context, changes.reservations, touched, freed)
        if freed or newly_preemptible:
            freed_capacity.record(context, changes.nodes, freed, newly_preemptible)
        # Neither a count in a message nor a shift in fair shares is worth waking everybody at once.
        if changes.nodes or ((changes.tasks or touched) and len(ledger.queues.by_name) > 1):
            delay = 1 + len(queue.unschedulable) / _FLUSHED_A_SECOND
            context.steps.no_later(Step.FLUSH_UNSCHEDULABLE, ledger.now + delay)
    return node_infos


def flush_unschedulable(queue: SchedulingQueue, now: float) -> None:
    """Try all parked tasks again, a few at a time, so that what they say stays true."""
    uids = (uid for uid, parked in queue.unschedulable.items() if parked.waiter_class)
    for index, uid in enumerate(uids):
        queue.deadlines.no_later(uid, now + index / _FLUSHED_A_SECOND)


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
        (old.node, old.queue, old.ports) != (new.node, new.queue, new.ports)
        or (old.from_start, old.start) != (new.from_start, new.start)
        or new.end < old.end
        or (old.from_idle is not new.from_idle and not fits(old.from_idle, new.from_idle))
        or (old.from_future is not new.from_future and not fits(old.from_future, new.from_future))
    )


def _constraint_fields(charge: Charge | None) -> object:
    """All that the rules other than resources see of a charge."""
    if charge is None:
        return None
    return charge.node, charge.presence, charge.counted, charge.preemptibility, charge.task.labels


def _events_of(context: Context, charge: Charge) -> Iterator[WakeEvent]:
    """The events that a charge's coming or going amounts to."""
    ledger = context.ledger
    yield from conflict_keys(charge)
    for selector in context.queue.selectors.candidates(charge.task):
        if ledger.pod_counts.selects(selector, charge.task):
            yield selector
    for choice in charge.volumes:
        if claim := ledger.storage.claims.by_uid.get(choice.claim.uid):
            yield StorageCapacityChanged(claim.storage_class)


def _wake_listeners(context: Context, events: set[WakeEvent], *, freed: bool, nodes: bool) -> None:
    queue, starvation = context.queue, context.starvation
    if freed:
        events.add(ClusterEvent.CAPACITY_FREED)
        for index, uid in enumerate(starvation.take_retries()):
            queue.deadlines.no_later(uid, starvation.no_hold_until(uid) + index / _FLUSHED_A_SECOND)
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
