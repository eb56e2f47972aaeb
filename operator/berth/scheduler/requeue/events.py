"""Turning the ledger's changes into wake-ups, for just those tasks that each could help."""

from collections.abc import Hashable, Iterable, Iterator

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.holds import State
from berth.ledger.index.node_info import Room
from berth.ledger.index.pod_counts import marks
from berth.model.resources import fits
from berth.scheduler.decisions import Event
from berth.scheduler.requeue import freed_capacity
from berth.scheduler.state.context import Context

_REFRESHED_A_SECOND = 100


def absorb(context: Context, changes: Changes) -> list[Room]:
    """Returns the rooms in which anything changed."""
    ledger, waitlist = context.ledger, context.waitlist
    for uid in changes.gone:
        context.written.pop(uid, None)
    for uid in changes.tasks:
        _task_changed(context, uid)
    touched, freed, exposed = set(changes.nodes), set(changes.nodes), set[str]()
    for uid, old in changes.charges.items():
        new = ledger.charges.get(uid)
        if old == new:
            continue
        touched.update(charge.node for charge in (old, new) if charge)
        if old and (new is None or _loosened(old, new)):
            freed.add(old.node)
        elif old and new and old.yields is not new.yields:
            exposed.add(new.node)
        if waitlist.parked and _seen_as(old) != _seen_as(new):
            for charge in filter(None, (old, new)):
                changes.topics.update(_topics(context, charge))
    rooms = [room for name in touched if (room := ledger.nodes.rooms.get(name))]
    for room in rooms:
        for uid in ledger.reserved.on_node[room.name]:
            changes.reserving[uid] = None
        if waitlist.parked and (room.ahead or room.overcommitted(room.now)):
            changes.topics.add(("room", room.name))
    if waitlist.parked:
        _wake_parked(context, changes, freed, exposed)
        # Neither a count in a message nor a shift in fair shares is worth waking everybody at once.
        if changes.nodes or ((changes.tasks or touched) and len(ledger.accounts.queues) > 1):
            delay = 1 + len(waitlist.parked) / _REFRESHED_A_SECOND
            context.step_alarms.no_later("refresh", context.now + delay)
    for uid in waitlist.alarms.due(context.now):
        context.wake(uid)
    return rooms


def refresh(context: Context) -> None:
    """Try all parked tasks again, a few at a time, so that what they say stays true."""
    waitlist = context.waitlist
    watching = (uid for uid, parked in waitlist.parked.items() if parked.watch)
    for index, uid in enumerate(watching):
        waitlist.alarms.no_later(uid, context.now + index / _REFRESHED_A_SECOND)


def _task_changed(context: Context, uid: str) -> None:
    ledger, pod = context.ledger, context.ledger.task(uid)
    if pod and ledger.waits(pod):
        if ledger.state(uid) is not State.BINDING:
            context.wake(uid)
    else:
        context.waitlist.remove(uid)
        context.tasks.pop(uid, None)
        context.passed_over.discard(uid)
    if pod is None or not pod.warning:
        context.warnings.pop(uid, None)
    elif context.warnings.get(uid) != pod.warning:
        context.warnings[uid] = pod.warning
        context.decisions.append(Event(pod, "InvalidAnnotation", pod.warning))


def _loosened(old: Charge, new: Charge) -> bool:
    return (
        (old.node, old.queue, old.ports, old.ahead) != (new.node, new.queue, new.ports, new.ahead)
        or (old.start != new.start or (old.now is not new.now and not fits(old.now, new.now)))
        or new.end < old.end
        or (old.later is not new.later and not fits(old.later, new.later))
    )


def _seen_as(charge: Charge | None) -> object:
    """All that rules other than room see of a charge."""
    if charge is None:
        return None
    return charge.node, charge.presence, charge.counted, charge.yields, charge.pod.labels


def _topics(context: Context, charge: Charge) -> Iterator[Hashable]:
    ledger = context.ledger
    yield from marks(charge)
    for selector in context.waitlist.selectors.near(charge.pod):
        if ledger.tallies.selects(selector, charge.pod):
            yield selector
    for choice in charge.volumes:
        if claim := ledger.storage.claims.by_uid.get(choice.claim.uid):
            yield "capacity", claim.storage_class


def _wake_parked(context: Context, changes: Changes, freed: set[str], exposed: set[str]) -> None:
    waitlist, topics = context.waitlist, changes.topics
    topics.update(("room", name) for name in freed)
    if freed:
        topics.add("freed")
        for index, uid in enumerate(context.passed_over):
            due = context.tasks[uid].no_hold_until + index / _REFRESHED_A_SECOND
            waitlist.alarms.no_later(uid, due)
        context.passed_over.clear()
    if changes.nodes:
        topics.add("nodes")
    for topic in topics & waitlist.listeners.members.keys():
        for uid in waitlist.listeners[topic]:
            context.wake(uid)
    _wake_owners(context, changes.reserving, freed)
    if freed or exposed:
        freed_capacity.notice(context, changes.nodes, freed, exposed)


def _wake_owners(context: Context, changed: Iterable[str], freed: set[str]) -> None:
    ledger, waitlist = context.ledger, context.waitlist
    offers = ledger.reserved.offers
    if not offers:
        return
    near = (uid for name in freed if (room := ledger.nodes.live(name)) for uid in room.charges)
    if renewed := offers.keys() & {*changed, *near}:
        for uid in waitlist.watchers.near(ledger.reserved.anchors_of(renewed)):
            if renewed.intersection(ledger.reserved.offered_to(waitlist.parked[uid].pod)):
                context.wake(uid)
