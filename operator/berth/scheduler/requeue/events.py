"""Turning the ledger's changes into wake-ups, for just those tasks that each could help."""

from collections.abc import Hashable, Iterable, Iterator

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.holds import TaskStatus
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.pod_counts import conflict_keys
from berth.model.resources import fits
from berth.scheduler.decisions import Event
from berth.scheduler.requeue import freed_capacity
from berth.scheduler.state.context import Context

_REFRESHED_A_SECOND = 100


def handle_changes(context: Context, changes: Changes) -> list[NodeInfo]:
    """Returns the rooms in which anything changed."""
    ledger, scheduling_queue = context.ledger, context.scheduling_queue
    for uid in changes.gone:
        context.written.pop(uid, None)
    for uid in changes.tasks:
        _task_changed(context, uid)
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
        if scheduling_queue.unschedulable and _constraint_fields(old) != _constraint_fields(new):
            for charge in filter(None, (old, new)):
                changes.events.update(_events_of(context, charge))
    node_infos = [node_info for name in touched if (node_info := ledger.nodes.by_name.get(name))]
    for node_info in node_infos:
        for uid in ledger.reservations.on_node[node_info.name]:
            changes.reservations[uid] = None
        if scheduling_queue.unschedulable and (
            node_info.held_ahead or node_info.overcommitted(node_info.from_idle)
        ):
            changes.events.add(("room", node_info.name))
    if scheduling_queue.unschedulable:
        _wake_parked(context, changes, freed, newly_preemptible)
        # Neither a count in a message nor a shift in fair shares is worth waking everybody at once.
        if changes.nodes or ((changes.tasks or touched) and len(ledger.queues.by_name) > 1):
            delay = 1 + len(scheduling_queue.unschedulable) / _REFRESHED_A_SECOND
            context.step_alarms.no_later("refresh", context.now + delay)
    for uid in scheduling_queue.deadlines.due(context.now):
        context.activate(uid)
    return node_infos


def flush_unschedulable(context: Context) -> None:
    """Try all parked tasks again, a few at a time, so that what they say stays true."""
    scheduling_queue = context.scheduling_queue
    watching = (
        uid for uid, parked in scheduling_queue.unschedulable.items() if parked.waiter_class
    )
    for index, uid in enumerate(watching):
        scheduling_queue.deadlines.no_later(uid, context.now + index / _REFRESHED_A_SECOND)


def _task_changed(context: Context, uid: str) -> None:
    ledger, pod = context.ledger, context.ledger.task(uid)
    if pod and ledger.is_pending_for_us(pod):
        if ledger.state(uid) is not TaskStatus.BINDING:
            context.activate(uid)
    else:
        context.scheduling_queue.remove(uid)
        context.tasks.pop(uid, None)
        context.hold_denied.discard(uid)
    if pod is None or not pod.warning:
        context.warnings.pop(uid, None)
    elif context.warnings.get(uid) != pod.warning:
        context.warnings[uid] = pod.warning
        context.decisions.append(Event(pod, "InvalidAnnotation", pod.warning))


def _frees_capacity(old: Charge, new: Charge) -> bool:
    return (
        (old.node, old.queue, old.ports, old.from_start)
        != (new.node, new.queue, new.ports, new.from_start)
        or (
            old.start != new.start
            or (old.from_idle is not new.from_idle and not fits(old.from_idle, new.from_idle))
        )
        or new.end < old.end
        or (old.from_future is not new.from_future and not fits(old.from_future, new.from_future))
    )


def _constraint_fields(charge: Charge | None) -> object:
    """All that rules other than room see of a charge."""
    if charge is None:
        return None
    return charge.node, charge.presence, charge.counted, charge.preemptibility, charge.pod.labels


def _events_of(context: Context, charge: Charge) -> Iterator[Hashable]:
    ledger = context.ledger
    yield from conflict_keys(charge)
    for selector in context.scheduling_queue.selectors.candidates(charge.pod):
        if ledger.pod_counts.selects(selector, charge.pod):
            yield selector
    for choice in charge.volumes:
        if claim := ledger.storage.claims.by_uid.get(choice.claim.uid):
            yield "capacity", claim.storage_class


def _wake_parked(
    context: Context, changes: Changes, freed: set[str], newly_preemptible: set[str]
) -> None:
    scheduling_queue, events = context.scheduling_queue, changes.events
    events.update(("room", name) for name in freed)
    if freed:
        events.add("freed")
        for index, uid in enumerate(context.hold_denied):
            due = context.tasks[uid].no_hold_until + index / _REFRESHED_A_SECOND
            scheduling_queue.deadlines.no_later(uid, due)
        context.hold_denied.clear()
    if changes.nodes:
        events.add("nodes")
    for event in events & scheduling_queue.listeners.members.keys():
        for uid in scheduling_queue.listeners[event]:
            context.activate(uid)
    _wake_owners(context, changes.reservations, freed)
    if freed or newly_preemptible:
        freed_capacity.record(context, changes.nodes, freed, newly_preemptible)


def _wake_owners(context: Context, changed: Iterable[str], freed: set[str]) -> None:
    ledger, scheduling_queue = context.ledger, context.scheduling_queue
    offers = ledger.reservations.terms
    if not offers:
        return
    near = (
        uid for name in freed if (node_info := ledger.nodes.live(name)) for uid in node_info.charges
    )
    if renewed := offers.keys() & {*changed, *near}:
        for uid in scheduling_queue.by_label.candidates(ledger.reservations.index_keys_of(renewed)):
            if renewed.intersection(
                ledger.reservations.offered_to(scheduling_queue.unschedulable[uid].pod)
            ):
                context.activate(uid)
