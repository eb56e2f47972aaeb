"""A charge: all that one pod, hold or Reservation contributes to the ledger.

Charges are computed here from their objects and never edited. Every total and index is a sum of
them, which is why nothing can be left behind when an object goes.
"""

import math
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from berth.model.claims import ClaimAllocation
from berth.model.constraints import HostPort
from berth.model.flavors import NodeSet
from berth.model.holds import Hold, PipelineCause, TaskStatus, VolumeChoice
from berth.model.pods import ExpectedMember, Pod
from berth.model.reservations import Phase, Reservation, ReservationTask
from berth.model.resources import NOTHING, PODS, Resources, excess, largest, total
from berth.model.tasks import Task
from berth.model.times import NEVER

STUCK_AFTER = 60.0
"""Seconds past its deletion time after which nothing more is promised on a pod's room."""


class Presence(IntEnum):
    """How a charge counts for affinity, spread and ports."""

    LIVE = 0
    RELEASING = 1
    STUCK = 2
    PROMISED = 3


class Preemptibility(IntEnum):
    """To whom a charge may have to give up its room."""

    NEVER = auto()
    TO_PRIORITY = auto()
    """A pod that runs or waits to be bound, to a higher priority of its own queue."""
    TO_RECLAIM = auto()
    """The same, and also to a queue that is under its share."""
    AS_PROMISE = auto()
    """An ordinary promise, to any higher priority."""
    AS_STARVED = auto()
    """A hold against starvation: the same, and also to a queue that may reclaim from its own."""
    AS_RECLAIMED = auto()
    """A promise of reclaimed room, or of room yet to be evicted for, only within its queue."""


ORDINARY_PROMISES = (Preemptibility.AS_PROMISE, Preemptibility.AS_STARVED)


class Charge(NamedTuple):
    task: Task
    node: str
    node_set: NodeSet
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
    cut_off: float = NEVER
    """The same by its queue's maxRuntime, or for a booking that was made over it."""
    is_overdue: bool = False
    """It has run for longer than its queue's maxRuntime."""
    is_movable: bool = False
    victims: tuple[str, ...] = ()
    """Those on its node that will be evicted for it at `start`."""
    is_young: bool = False
    """It has run for less than its queue's minimum run time."""
    devices: tuple[ClaimAllocation, ...] = ()
    """Those of a hold or a Reservation. A bound pod's are in its claims."""
    overlap: Resources = NOTHING
    """The part of its amounts that its queue is charged for, and its node is not.

    A share costs its largest part of any capacity. Others may still fit in all but its smallest.
    """

    def on_node(self, amounts: Resources) -> Resources:
        return excess(amounts, self.overlap) if self.overlap else amounts

    def is_absent_at(self, time: float | None, *, grace: bool) -> bool:
        """Whether it has ended, or not yet started. With None, only borrowers have ended."""
        if time is None:
            return self.lent_until != NEVER or self.start is not None
        return (self.start is not None and self.start > time) or self.gone_by(grace=grace) <= time

    @property
    def evictable_from(self) -> float:
        """When a booking or a maintenance window may evict it."""
        return min(self.lent_until, self.cut_off)

    @property
    def is_reservation(self) -> bool:
        return isinstance(self.task, ReservationTask)

    @property
    def is_finite(self) -> bool:
        """Whether its room comes free by itself. Reserved room does not: an owner may keep it."""
        if self.lent_until != NEVER:
            return True
        own_room = not self.reservation_uid and self.presence is Presence.LIVE
        return own_room and not (self.task.timing.never_ends and self.cut_off == NEVER)

    def gone_by(self, *, grace: bool) -> float:
        """When it is expected to have ended. A loan's end includes the grace period already."""
        return self.end + (self.task.timing.grace if grace and self.lent_until == NEVER else 0)


_PROMISES = {
    PipelineCause.AHEAD: Preemptibility.AS_STARVED,
    PipelineCause.HAND_OVER: Preemptibility.NEVER,
    PipelineCause.MOVE: Preemptibility.NEVER,
    PipelineCause.RECLAIM: Preemptibility.AS_RECLAIMED,
}


def of_bound(
    pod: Pod,
    node_set: NodeSet,
    queue: str,
    inside: Reservation | None,
    *,
    ours: bool,
    evicted: bool,
    spared: bool,
    min_runtime: float,
    booked_from: float,
    movable: bool,
    now: float,
) -> Charge:
    """`spared` says that its eviction was lately refused, or that its gang or queue is unknown.

    `booked_from` is the start of a booking that will evict it.
    """
    presence, preemptibility = Presence.LIVE, Preemptibility.NEVER
    if pod.deleted is not None and now >= pod.deleted + STUCK_AFTER:
        presence = Presence.STUCK
    elif pod.deleted is not None or evicted:
        presence = Presence.RELEASING
    elif not spared:
        preemptibility = _preemptibility(pod, ours=ours)
    end, lent_until = pod.expected_end, pod.borrowed_until
    if lent_until != NEVER:
        lent_until = min(lent_until, end + pod.timing.grace)
    if now > end + pod.timing.grace:
        end = NEVER
    overdue_at = pod.running_since + pod.timing.max_runtime
    is_young = min_runtime > 0 and now < pod.running_since + min_runtime
    is_plain = preemptibility is Preemptibility.TO_RECLAIM and not inside
    cut_off = min(overdue_at, booked_from - pod.timing.grace)
    return Charge(
        pod,
        pod.node,
        node_set,
        queue,
        pod.requests,
        NOTHING if presence is Presence.RELEASING else pod.requests,
        presence,
        pod.constraints.ports,
        preemptibility,
        reservation_uid=inside.uid if inside else "",
        end=NEVER if presence is Presence.STUCK else _end(min(end, cut_off), inside, lent_until),
        lent_until=lent_until,
        cut_off=cut_off,
        is_overdue=now >= overdue_at,
        is_movable=movable and is_plain and not is_young,
        is_young=is_young,
        overlap=pod.devices.overlap if pod.devices else NOTHING,
    )


def of_hold(
    task: Task,
    hold: Hold,
    node_set: NodeSet,
    queue: str,
    inside: Reservation | None,
    amounts: Resources,
    overlap: Resources,
) -> Charge:
    node, _, _, borrowed_until, volumes, devices = hold.allocation
    charge = Charge(
        task,
        node,
        node_set,
        queue,
        amounts,
        amounts,
        Presence.LIVE,
        task.constraints.ports,
        counted=not (isinstance(task, ExpectedMember) and task.is_share),
        reservation_uid=inside.uid if inside else "",
        volumes=volumes,
        end=_end(task.timing.end(hold.since), inside, borrowed_until),
        lent_until=borrowed_until,
        devices=devices,
        overlap=overlap,
    )
    if not hold.pipelined:
        return with_status(charge, hold) if hold.status is TaskStatus.WAITING else charge
    preemptibility = Preemptibility.NEVER
    if hold.will_evict:
        preemptibility = Preemptibility.AS_RECLAIMED
    elif hold.status is not TaskStatus.EVICTING:
        preemptibility = _PROMISES.get(hold.cause, Preemptibility.AS_PROMISE)
    charge = charge._replace(
        from_idle=NOTHING,
        presence=Presence.PROMISED,
        preemptibility=preemptibility,
        end=borrowed_until,
    )
    if hold.cause is not PipelineCause.AHEAD:
        return charge
    end = NEVER if hold.start is None else task.timing.end(hold.start)
    return charge._replace(
        from_future=NOTHING,
        from_start=amounts,
        start=hold.start,
        end=end,
        victims=hold.victims,
    )


def with_status(charge: Charge, hold: Hold) -> Charge:
    """An assumed pod's charge. Its hold's status decides only whether it can be preempted."""
    task, preemptibility = charge.task, Preemptibility.NEVER
    # Room from a hand-over, a move or a reclaim keeps the protection that its promise had.
    is_exposed = hold.status is TaskStatus.WAITING and hold.cause < PipelineCause.HAND_OVER
    if is_exposed and isinstance(task, Pod):
        preemptibility = _preemptibility(task, ours=hold.cause is not PipelineCause.RECLAIM)
    return charge._replace(preemptibility=preemptibility)


def _preemptibility(pod: Pod, *, ours: bool) -> Preemptibility:
    if pod.placeholder_for:
        return Preemptibility.NEVER
    # Another scheduler would hand reclaimed room straight back to its pod's replacement.
    if ours and not pod.never_reclaimed:
        return Preemptibility.TO_RECLAIM
    return Preemptibility.TO_PRIORITY


def changes_at(pod: Pod, min_runtime: float, now: float) -> float:
    """When a bound pod's charge next changes by itself: it gets stuck, or passes a run time."""
    stuck = NEVER if pod.deleted is None else pod.deleted + STUCK_AFTER
    outlived = math.nextafter(pod.expected_end + pod.timing.grace, NEVER)
    overdue = pod.running_since + pod.timing.max_runtime
    grown = pod.running_since + min_runtime if min_runtime else NEVER
    return min(
        stuck if stuck > now else NEVER,
        outlived if outlived > now else NEVER,
        overdue if overdue > now else NEVER,
        grown if grown > now else NEVER,
    )


def _end(own: float, inside: Reservation | None, lent_until: float) -> float:
    """A consumer's room goes back to its Reservation, so it is not free before that ends too."""
    return min(max(own, inside.expires) if inside else own, lent_until)


def of_reservation(
    reservation: Reservation,
    node_set: NodeSet,
    queue: str,
    inside: Iterable[Charge],
    unused: Resources,
) -> Charge | None:
    """The rest of a placed Reservation, beside the pods that are charged to it.

    `unused` is what its devices come to that none of them has. An owner may have taken others.
    """
    status, task = reservation.status, reservation.template
    inside = list(inside)
    consumers = [charge for charge in inside if not charge.task.is_placeholder]
    if reservation.terms.once and (status.owners or any(each.task.node for each in consumers)):
        return None
    amounts = {PODS: 1, **status.allocatable}
    booked = status.phase is Phase.WAITING

    def rest(parts: Iterable[Resources]) -> Resources:
        left = excess(amounts, total(parts))
        return NOTHING if booked else largest((left, unused)) if unused else left

    return Charge(
        task,
        status.node,
        node_set,
        queue,
        rest(charge.from_idle for charge in inside),
        rest(charge.from_future for charge in inside),
        Presence.PROMISED,
        task.constraints.ports,
        counted=not consumers,
        from_start=amounts if booked else NOTHING,
        start=reservation.starts if booked else None,
        end=reservation.expires,
        devices=reservation.held_devices,
        overlap=task.devices.overlap if task.devices else NOTHING,
    )
