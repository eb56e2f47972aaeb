"""The ledger as people ask about it: each node's room, every hold, and the tree of queues."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from berth.ledger.charges import Charge, Presence
from berth.ledger.holds import Cause, Hold, HoldKind, State
from berth.ledger.index.node_info import Room
from berth.ledger.ledger import Ledger
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.queues import Queue, QueueStatus
from berth.model.reservation_terms import Owner
from berth.model.resources import Resources, fits, total
from berth.model.selectors import matches
from berth.model.times import NEVER
from berth.scheduler.controllers import queue as queue_controller
from berth.scheduler.planning.forecast import ends_by_itself
from berth.scheduler.scheduler import Scheduler
from berth.scheduler.state.fair_share import Shares

_PLACED = re.compile(r"Placed on (\S+), waiting for ")


class Why(StrEnum):
    RESERVED = "reserved"
    BOOKED = "booked"
    OPERATING = "operating"
    STARVATION = "starvation"
    RELEASE = "release"
    PREEMPTION = "preemption"
    RECLAIM = "reclaim"
    HAND_OVER = "hand-over"
    VOLUMES = "volumes"


_CAUSES = {
    Cause.AHEAD: Why.STARVATION,
    Cause.RELEASE: Why.RELEASE,
    Cause.PREEMPTION: Why.PREEMPTION,
    Cause.RECLAIM: Why.RECLAIM,
    Cause.HAND_OVER: Why.HAND_OVER,
}


class Doing(StrEnum):
    RUNNING = "running"
    TERMINATING = "terminating"
    TO_BE_EVICTED = "to-be-evicted"


class Awaited(NamedTuple):
    pod: Pod
    doing: Doing
    until: float


class Held(NamedTuple):
    """One hold. A time of NEVER is one that is not known, or that does not apply."""

    kind: HoldKind
    why: Why
    holder: Pod
    node: str
    queue: str
    amounts: Resources
    owners: tuple[Owner, ...] = ()
    awaits: tuple[Awaited, ...] = ()
    start: float = NEVER
    expires: float = NEVER


class Split(NamedTuple):
    """One resource of a node. The last four add up to the first, unless the node is overfull."""

    allocatable: int
    used: int
    releasing: int
    held: int
    idle: int


class NodeRoom(NamedTuple):
    node: Node
    resources: dict[str, Split]


class Branch(NamedTuple):
    queue: Queue
    path: tuple[str, ...]
    status: QueueStatus


def take_up_holds(ledger: Ledger) -> None:
    """Enter the holds that live in the scheduler's memory, as far as the pods show them."""
    Scheduler(ledger)
    for pod in ledger.pods:
        placed = pod.report and _PLACED.match(pod.report.message)
        if placed and ledger.waits(pod):
            ledger.set_hold(pod.uid, Hold(placed[1], State.ALLOCATED, ledger.now))


def nodes(ledger: Ledger) -> list[NodeRoom]:
    pool = ledger.settings.node_selector
    rooms = sorted(ledger.nodes, key=lambda room: _natural(room.name))
    return [
        NodeRoom(room.node, _splits(room))
        for room in rooms
        if room.node and matches(pool, room.node.labels)
    ]


def holds(ledger: Ledger) -> list[Held]:
    found = (held(ledger, kind, charge) for kind, charge in ledger.all_holds())
    return sorted(found, key=lambda each: (_natural(each.node), each.holder.path))


def held(ledger: Ledger, kind: HoldKind, charge: Charge) -> Held:
    pod = charge.pod
    result = Held(kind, Why.VOLUMES, pod, charge.node, charge.queue, charge.ahead or charge.later)
    if kind is HoldKind.RESERVATION:
        reservation = ledger.reserved.current[pod.uid]
        result = result._replace(owners=reservation.offer.owners, expires=reservation.expires)
        if charge.ahead:
            return result._replace(why=Why.BOOKED, start=reservation.starts)
        backing = (ledger.charges[uid] for uid in ledger.reserved.inside[pod.uid])
        amounts = total([charge.later, *(each.later for each in backing if each.pod.backs)])
        return result._replace(why=Why.RESERVED, amounts=amounts)
    if kind is HoldKind.OPERATING_POD:
        return result._replace(why=Why.OPERATING, owners=ledger.reserved.offers[pod.uid].owners)
    if kind is HoldKind.ASSUMED:
        return result
    hold = ledger.holds[pod.uid]
    awaits = tuple(sorted(_awaited(ledger, pod, hold), key=lambda e: (e.until, e.pod.path)))
    start = awaits[-1].until if awaits else NEVER
    if hold.cause is Cause.AHEAD:
        start = NEVER if hold.start is None else hold.start
    return result._replace(why=_CAUSES[hold.cause], awaits=awaits, start=start)


def tree(ledger: Ledger) -> list[Branch]:
    """Each queue, followed by those below it."""
    accounts, shares = ledger.accounts, Shares(ledger)
    return [
        Branch(accounts.queues[path[-1]], path, queue_controller.status(ledger, shares, path[-1]))
        for path in sorted(accounts.paths.values())
    ]


def _awaited(ledger: Ledger, pod: Pod, hold: Hold) -> Iterator[Awaited]:
    room = ledger.nodes.rooms[hold.node]
    starved = hold.cause is Cause.AHEAD
    # A gang's member may have its own room already, and wait only for its fellows'.
    if pod.gang and not starved and hold.source is None and _has_all_promised(room):
        return
    for charge in room.charges.values():
        other = charge.pod
        if other.template or not other.node:
            continue
        if charge.presence is Presence.LEAVING and other.deleted is None:
            yield Awaited(other, Doing.TO_BE_EVICTED, ledger.now + other.timing.grace)
        elif charge.presence is Presence.LEAVING and other.deleted is not None:
            yield Awaited(other, Doing.TERMINATING, other.deleted)
        elif starved and ends_by_itself(charge):
            end = charge.gone_by(grace=False)
            if hold.start is None or end <= hold.start:
                yield Awaited(other, Doing.RUNNING, end)


def _has_all_promised(room: Room) -> bool:
    return fits(total(each.later for each in room.charges.values() if not each.now), room.idle())


def _splits(room: Room) -> dict[str, Split]:
    real = [each for each in room.charges.values() if _occupies(each.pod)]
    used = total(each.now for each in real if each.presence is not Presence.LEAVING)
    releasing = total(each.now for each in real if each.presence is Presence.LEAVING)
    idle_now, future, result = room.idle(), room.future(), {}
    for name, amount in room.allocatable.items():
        taken = used.get(name, 0), releasing.get(name, 0)
        idle = max(min(idle_now[name], future[name]), 0)
        result[name] = Split(amount, *taken, max(amount - sum(taken) - idle, 0), idle)
    return result


def _occupies(pod: Pod) -> bool:
    return bool(pod.node) and not (pod.template or pod.backs)


def _natural(name: str) -> list[str]:
    """Sorts node-2 before node-10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
