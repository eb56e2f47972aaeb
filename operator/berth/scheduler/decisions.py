"""What a cycle asks to have written. The ledger already counts each of these as under way."""

from dataclasses import dataclass
from typing import NamedTuple

from berth.ledger.holds import Hold
from berth.model.gangs import GangStatus
from berth.model.objects import CustomObject, Object, ObjectRef
from berth.model.pods import Pod, ScheduledCondition
from berth.model.queues import QueueStatus
from berth.model.reservations import ObjectTemplate, Reservation, ReservationStatus, SetStatus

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
class UpdatePodCondition:
    pod: Pod
    condition: ScheduledCondition


class Victim(NamedTuple):
    pod: Pod
    preemptor: Pod | None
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
class CancelHandOver:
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
class ApplySetMember:
    owner: ObjectRef
    name: str
    blueprint: ObjectTemplate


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
class InternalError:
    """A bug in Berth that one object ran into. The others carry on."""

    subject: Object
    error: Exception


Decision = (
    InternalError
    | Bind
    | BindVolumes
    | UpdatePodCondition
    | Evict
    | CancelHandOver
    | WriteStatus
    | CreatePlaceholder
    | ApplySetMember
    | Delete
    | Event
)
