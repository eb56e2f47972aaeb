"""What a cycle asks to have written. The ledger already counts each of these as under way."""

from dataclasses import dataclass
from typing import NamedTuple

from berth.model.claims import ResourceClaim
from berth.model.flavors import FlavorStatus
from berth.model.gangs import GangStatus
from berth.model.holds import Hold
from berth.model.maintenance import WindowStatus
from berth.model.objects import CustomObject, Object, ObjectRef
from berth.model.pods import Pod
from berth.model.queues import QueueStatus
from berth.model.record import Eviction, Record
from berth.model.reservations import ObjectTemplate, Reservation, ReservationStatus, SetStatus
from berth.model.tasks import ScheduledCondition, Task
from berth.model.usage import UsageSpec

Status = ReservationStatus | SetStatus | GangStatus | QueueStatus | FlavorStatus | WindowStatus


class PodStatus(NamedTuple):
    """What a waiting pod should show. The two are written together."""

    condition: ScheduledCondition
    record: Record


@dataclass(frozen=True, slots=True)
class Bind:
    """Answered by the pod showing up bound, or by `Scheduler.bind_failed`."""

    pod: Pod
    hold: Hold


@dataclass(frozen=True, slots=True)
class BindVolumes:
    """The pod's status is written first. Answered by `Scheduler.volumes_written`."""

    pod: Pod
    hold: Hold


@dataclass(frozen=True, slots=True)
class AllocateDevices:
    """Write the hold's devices to the pod's claims. Answered by `Scheduler.devices_written`."""

    pod: Pod
    hold: Hold


@dataclass(frozen=True, slots=True)
class DeallocateDevices:
    """Take a pod that is not bound off a claim, and with its last pod the claim's devices.

    A claim that was made for its extended resources goes. Answered by `Scheduler.devices_undone`.
    """

    pod: Pod
    claim: ResourceClaim


@dataclass(frozen=True, slots=True)
class DryRunBindings:
    """Try each pod's Binding to a node, in a dry run. Answered by `Scheduler.dry_run_finished`."""

    placements: tuple[tuple[Pod, str], ...]


@dataclass(frozen=True, slots=True)
class UpdatePodCondition:
    """Write what `Scheduler.status_of` says by then, which may be newer than `status`."""

    pod: Pod
    status: PodStatus


@dataclass(frozen=True, slots=True)
class UpdateRecord:
    """Write what `Scheduler.record_of` says of a running pod, and clear its `DisruptionTarget`."""

    pod: Pod


class Victim(NamedTuple):
    pod: Pod
    preemptor: Task | None
    reason: str
    message: str
    eviction: Eviction
    """What its record is to say. With a `gang_size` above 1, it goes with the rest of its gang."""
    handed_over: bool = False
    by_eviction_api: bool = False
    """So that the API server keeps a budget even if Berth's copy of it is behind."""
    recorded: bool = True
    """Another scheduler's pod gets a record only where the size of its gang must be known."""


@dataclass(frozen=True, slots=True)
class Evict:
    """The promises are written first. Answered by deletions, or by `Scheduler.eviction_failed`."""

    promised: tuple[str, ...]
    """The UIDs of the tasks whose promises these evictions are for."""
    victims: tuple[Victim, ...]
    recorded_on: str = ""
    """A pod with no promise of its own, whose record lists those of expected members."""


@dataclass(frozen=True, slots=True)
class CancelHandOver:
    """Undo a hand-over that will not happen."""

    pod: Pod


@dataclass(frozen=True, slots=True)
class WriteStatus:
    target: CustomObject
    status: Status


@dataclass(frozen=True, slots=True)
class StoreUsage:
    """Create or replace the Usage object of that day and part."""

    spec: UsageSpec


@dataclass(frozen=True, slots=True)
class CreatePlaceholder:
    """A refusal is answered by `Scheduler.placeholder_refused`."""

    reservation: Reservation


@dataclass(frozen=True, slots=True)
class CreateGangPlaceholders:
    """Create what `Scheduler.missing_placeholder` names, until it names none."""

    leader: Pod


@dataclass(frozen=True, slots=True)
class ApplySetMember:
    owner: ObjectRef
    name: str
    template: ObjectTemplate


@dataclass(frozen=True, slots=True)
class Delete:
    """Remove something of Berth's own that has served its purpose."""

    target: Object


@dataclass(frozen=True, slots=True)
class ReadOwner:
    """Answered by `Scheduler.owner_read`."""

    target: Object
    owner: ObjectRef


@dataclass(frozen=True, slots=True)
class ReadWorkload:
    """Read the owner of a pod by its key. Answered by `Scheduler.workload_read`."""

    pod: Pod
    key: ObjectRef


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
    | AllocateDevices
    | DeallocateDevices
    | DryRunBindings
    | UpdatePodCondition
    | UpdateRecord
    | Evict
    | CancelHandOver
    | WriteStatus
    | StoreUsage
    | CreatePlaceholder
    | CreateGangPlaceholders
    | ApplySetMember
    | Delete
    | ReadOwner
    | ReadWorkload
    | Event
)
