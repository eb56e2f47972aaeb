"""A charge: all that one pod, hold or Reservation contributes to the ledger.

Charges are computed here from their objects and never edited. Every total and index is a sum of
them, which is why nothing can be left behind when an object goes.
"""

import math
from collections.abc import Iterable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from berth.ledger.holds import Cause, Hold, VolumeChoice
from berth.model.constraints import HostPort
from berth.model.pods import Pod
from berth.model.reservations import Phase, Reservation
from berth.model.resources import NOTHING, PODS, Resources, excess, total
from berth.model.times import NEVER

STUCK_AFTER = 60.0
"""Seconds past its deletion time after which nothing more is promised on a pod's room."""


class Presence(IntEnum):
    """How a charge counts for affinity, spread and ports."""

    LIVE = 0
    LEAVING = 1
    STUCK = 2
    PROMISED = 3


class Yields(Enum):
    """To whom a charge may have to give up its room."""

    NEVER = auto()
    TO_PRIORITY = auto()
    """A running pod, to a higher priority of its own queue."""
    TO_RECLAIM = auto()
    """The same, and also to a queue that is under its share."""
    AS_PROMISE = auto()
    """An ordinary promise, to any higher priority."""
    AS_RECLAIMED = auto()
    """A promise of reclaimed room, to a higher priority of its own queue."""


class Charge(NamedTuple):
    pod: Pod
    node: str
    queue: str
    now: Resources
    """What it takes from `idle`."""
    later: Resources
    """What it takes from `future`: nothing, if it is being released."""
    presence: Presence
    ports: tuple[HostPort, ...]
    yields: Yields = Yields.NEVER
    counted: bool = True
    """Whether affinity and spread see it."""
    inside: str = ""
    """The UID of the Reservation that it is charged to."""
    volumes: tuple[VolumeChoice, ...] = ()
    ahead: Resources = NOTHING
    """What it will take from `start` on; until then that room can be lent."""
    start: float | None = None
    end: float = NEVER
    lent_until: float = NEVER
    """When it may be evicted for the holder whose room it borrowed."""

    def gone_by(self, *, grace: bool) -> float:
        lingers = grace and self.lent_until == NEVER and not self.pod.template
        return self.end + (self.pod.timing.grace if lingers else 0)


def of_bound(
    pod: Pod, queue: str, inside: Reservation | None, *, ours: bool, evicted: bool, now: float
) -> Charge:
    presence, yields = Presence.LIVE, Yields.NEVER
    if pod.deleted is not None and now >= pod.deleted + STUCK_AFTER:
        presence = Presence.STUCK
    elif pod.deleted is not None or evicted:
        presence = Presence.LEAVING
    elif not pod.backs:
        # Another scheduler would hand reclaimed room straight back to its pod's replacement.
        yields = Yields.TO_RECLAIM if ours and not pod.essential else Yields.TO_PRIORITY
    end, lent_until = pod.expected_end, pod.timing.borrowed_until
    if lent_until != NEVER:
        lent_until = min(lent_until, end + pod.timing.grace)
    if now > end + pod.timing.grace:
        end = NEVER
    return Charge(
        pod,
        pod.node,
        queue,
        pod.requests,
        NOTHING if presence is Presence.LEAVING else pod.requests,
        presence,
        pod.constraints.ports,
        yields,
        inside=inside.uid if inside else "",
        end=NEVER if presence is Presence.STUCK else _end(end, inside, lent_until),
        lent_until=lent_until,
    )


def of_hold(pod: Pod, hold: Hold, queue: str, inside: Reservation | None) -> Charge:
    charge = Charge(
        pod,
        hold.node,
        queue,
        pod.requests,
        pod.requests,
        Presence.LIVE,
        pod.constraints.ports,
        inside=inside.uid if inside else "",
        volumes=hold.volumes,
        end=_end(hold.since + pod.timing.runtime, inside, hold.borrowed_until),
        lent_until=hold.borrowed_until,
    )
    if not hold.pipelined:
        return charge
    yields = {Cause.HAND_OVER: Yields.NEVER, Cause.RECLAIM: Yields.AS_RECLAIMED}
    charge = charge._replace(
        now=NOTHING, presence=Presence.PROMISED, yields=yields.get(hold.cause, Yields.AS_PROMISE)
    )
    if hold.evicting:
        charge = charge._replace(yields=Yields.NEVER)
    if hold.cause is not Cause.AHEAD:
        return charge._replace(end=NEVER)
    end = NEVER if hold.start is None else hold.start + pod.timing.runtime
    return charge._replace(later=NOTHING, ahead=pod.requests, start=hold.start, end=end)


def changes_at(pod: Pod, now: float) -> float:
    """When a bound pod's charge next changes by itself: it gets stuck, or outlives its run time."""
    stuck = NEVER if pod.deleted is None else pod.deleted + STUCK_AFTER
    overdue = math.nextafter(pod.expected_end + pod.timing.grace, NEVER)
    return min(stuck if stuck > now else NEVER, overdue if overdue > now else NEVER)


def _end(own: float, inside: Reservation | None, lent_until: float) -> float:
    """A consumer's room goes back to its Reservation, so it is not free before that ends too."""
    return min(max(own, inside.expires) if inside else own, lent_until)


def of_reservation(reservation: Reservation, queue: str, inside: Iterable[Charge]) -> Charge | None:
    """The rest of a placed Reservation, beside the pods that are charged to it."""
    status, pod = reservation.status, reservation.template
    inside = list(inside)
    consumers = [charge for charge in inside if not charge.pod.backs]
    if reservation.offer.once and (status.owners or any(each.pod.node for each in consumers)):
        return None
    amounts = {PODS: 1, **status.allocatable}
    booked = status.phase is Phase.WAITING
    return Charge(
        pod,
        status.node,
        queue,
        NOTHING if booked else excess(amounts, total(charge.now for charge in inside)),
        NOTHING if booked else excess(amounts, total(charge.later for charge in inside)),
        Presence.PROMISED,
        pod.constraints.ports,
        counted=not consumers,
        ahead=amounts if booked else NOTHING,
        start=reservation.starts if booked else None,
        end=reservation.expires,
    )
