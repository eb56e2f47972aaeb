"""A charge: all that one pod, hold or Reservation contributes to the ledger.

Charges are computed here from their objects and never edited. Every total and index is a sum of
them, which is why nothing can be left behind when an object goes.
"""

import math
from collections.abc import Iterable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from berth.ledger.holds import Hold, PipelineCause, VolumeChoice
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
    RELEASING = 1
    STUCK = 2
    PROMISED = 3


class Preemptibility(Enum):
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
    from_idle: Resources
    """What it takes from `idle`."""
    from_future: Resources
    """What it takes from `future`: nothing, if it is being released."""
    presence: Presence
    ports: tuple[HostPort, ...]
    preemptibility: Preemptibility = Preemptibility.NEVER
    counted: bool = True
    """Whether affinity and spread see it."""
    reservation_uid: str = ""
    """The UID of the Reservation that it is charged to."""
    volumes: tuple[VolumeChoice, ...] = ()
    from_start: Resources = NOTHING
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
    presence, preemptibility = Presence.LIVE, Preemptibility.NEVER
    if pod.deleted is not None and now >= pod.deleted + STUCK_AFTER:
        presence = Presence.STUCK
    elif pod.deleted is not None or evicted:
        presence = Presence.RELEASING
    elif not pod.placeholder_for:
        # Another scheduler would hand reclaimed room straight back to its pod's replacement.
        preemptibility = (
            Preemptibility.TO_RECLAIM
            if ours and not pod.never_reclaimed
            else Preemptibility.TO_PRIORITY
        )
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
        NOTHING if presence is Presence.RELEASING else pod.requests,
        presence,
        pod.constraints.ports,
        preemptibility,
        reservation_uid=inside.uid if inside else "",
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
        reservation_uid=inside.uid if inside else "",
        volumes=hold.volumes,
        end=_end(hold.since + pod.timing.runtime, inside, hold.borrowed_until),
        lent_until=hold.borrowed_until,
    )
    if not hold.pipelined:
        return charge
    preemptibility = {
        PipelineCause.HAND_OVER: Preemptibility.NEVER,
        PipelineCause.RECLAIM: Preemptibility.AS_RECLAIMED,
    }
    charge = charge._replace(
        from_idle=NOTHING,
        presence=Presence.PROMISED,
        preemptibility=preemptibility.get(hold.cause, Preemptibility.AS_PROMISE),
    )
    if hold.evicting:
        charge = charge._replace(preemptibility=Preemptibility.NEVER)
    if hold.cause is not PipelineCause.AHEAD:
        return charge._replace(end=NEVER)
    end = NEVER if hold.start is None else hold.start + pod.timing.runtime
    return charge._replace(from_future=NOTHING, from_start=pod.requests, start=hold.start, end=end)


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
    consumers = [charge for charge in inside if not charge.pod.placeholder_for]
    if reservation.terms.once and (status.owners or any(each.pod.node for each in consumers)):
        return None
    amounts = {PODS: 1, **status.allocatable}
    booked = status.phase is Phase.WAITING
    return Charge(
        pod,
        status.node,
        queue,
        NOTHING if booked else excess(amounts, total(charge.from_idle for charge in inside)),
        NOTHING if booked else excess(amounts, total(charge.from_future for charge in inside)),
        Presence.PROMISED,
        pod.constraints.ports,
        counted=not consumers,
        from_start=amounts if booked else NOTHING,
        start=reservation.starts if booked else None,
        end=reservation.expires,
    )
