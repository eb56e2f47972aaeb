"""What a cycle asks to have written. The ledger already counts each of these as under way."""

from dataclasses import dataclass
from typing import NamedTuple

from berth.ledger.holds import Hold
from berth.model.gangs import GangStatus
from berth.model.objects import CustomObject, Object, Ref
from berth.model.pods import Pod, Report
from berth.model.queues import QueueStatus
from berth.model.reservations import Blueprint, Reservation, ReservationStatus, SetStatus

Status = ReservationStatus | SetStatus | GangStatus | QueueStatus


@dataclass(frozen=True, slots=True)
class Bind:
    """Answered by the pod showing up bound, or by `Scheduler.bind_failed`."""

    pod: Pod
    hold: Hold


@dataclass(frozen=True, slots=True)
class BindVolumes:
    """Answered by `Scheduler.volumes_written`."""

    pod: Pod
    hold: Hold


@dataclass(frozen=True, slots=True)
class Announce:
    pod: Pod
    report: Report


class Victim(NamedTuple):
    pod: Pod
    beneficiary: Pod | None
    reason: str
    message: str
    handed_over: bool = False


@dataclass(frozen=True, slots=True)
class Evict:
    """The promises are written first. Answered by deletions, or by `Scheduler.eviction_failed`."""

    promised: tuple[str, ...]
    """The UIDs of the tasks whose promises these evictions are for."""
    victims: tuple[Victim, ...]


@dataclass(frozen=True, slots=True)
class Unclaim:
    """Undo a hand-over that will not happen."""

    pod: Pod


@dataclass(frozen=True, slots=True)
class WriteStatus:
    target: CustomObject
    status: Status


@dataclass(frozen=True, slots=True)
class CreatePlaceholder:
    reservation: Reservation


@dataclass(frozen=True, slots=True)
class ApplyMember:
    owner: Ref
    name: str
    blueprint: Blueprint


@dataclass(frozen=True, slots=True)
class Delete:
    """Remove something of Berth's own that has served its purpose."""

    target: Object


@dataclass(frozen=True, slots=True)
class Event:
    target: Object
    reason: str
    message: str
    warning: bool = True


@dataclass(frozen=True, slots=True)
class Fault:
    """A bug in Berth that one object ran into. The others carry on."""

    subject: Object
    error: Exception


Decision = (
    Fault
    | Bind
    | BindVolumes
    | Announce
    | Evict
    | Unclaim
    | WriteStatus
    | CreatePlaceholder
    | ApplyMember
    | Delete
    | Event
)
