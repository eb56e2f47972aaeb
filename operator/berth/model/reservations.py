"""Reservations and ReservationSets."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from berth.model.claims import ClaimAllocation, Results, own_key
from berth.model.gangs import GangKey
from berth.model.objects import CustomObject, ObjectRef
from berth.model.pods import Pod
from berth.model.reservation_terms import ReservationTerms
from berth.model.resources import PODS, Resources
from berth.model.tasks import ScheduledCondition, Task, Timing
from berth.model.times import NEVER


class Phase(StrEnum):
    PENDING = "Pending"
    WAITING = "Waiting"
    AVAILABLE = "Available"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"


class ObjectTemplate(NamedTuple):
    """An object that Berth will create. The scheduler treats the manifest as opaque."""

    name: str
    manifest: str


class Condition(NamedTuple):
    type: str
    status: bool
    reason: str
    message: str = ""
    since: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class ReservationStatus:
    phase: Phase = Phase.PENDING
    node: str = ""
    nominated: str = ""
    allocatable: Resources = field(default_factory=dict)
    allocated: Resources = field(default_factory=dict)
    devices: Results = ()
    owners: tuple[ObjectRef, ...] = ()
    victims: tuple[ObjectRef, ...] = ()
    """The pods that it was booked over."""
    conditions: tuple[Condition, ...] = ()

    @property
    def placed(self) -> bool:
        return bool(self.node) and self.phase in (Phase.WAITING, Phase.AVAILABLE)

    @property
    def ended(self) -> bool:
        return self.phase in (Phase.SUCCEEDED, Phase.FAILED)

    def condition(self, type_: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == type_), None)

    def scheduled_condition(self) -> ScheduledCondition | None:
        """The condition `Scheduled` and the nomination, in the form that a pod has them."""
        found = self.condition("Scheduled")
        return ScheduledCondition(found.reason, found.message, self.nominated) if found else None

    def with_condition(
        self, now: float, type_: str, status: bool, reason: str, message: str = ""
    ) -> "ReservationStatus":
        """The transition time moves only if the condition's status or reason changes."""
        old = self.condition(type_)
        since = old.since if old and (old.status, old.reason) == (status, reason) else int(now)
        new = Condition(type_, status, str(reason), message, since)
        conditions = tuple(new if each is old else each for each in self.conditions)
        return replace(self, conditions=conditions if old else (*conditions, new))

    def unplaced(self, now: float, reason: str, message: str) -> "ReservationStatus":
        status = self
        for type_ in ("Scheduled", "Ready"):
            status = status.with_condition(now, type_, False, reason, message)
        return ReservationStatus(conditions=status.conditions)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReservationTask(Task):
    """A Reservation's template as a schedulable task, with the Reservation's UID and name."""

    can_preempt: bool = False
    timing: Timing = Timing(grace=0)  # noqa: RUF009
    ended: bool = False
    being_deleted: bool = False

    @property
    def finished(self) -> bool:
        return self.ended

    @property
    def succeeded(self) -> bool:
        """A member of a set that has ended, however it did, need not be placed again."""
        return self.ended

    @property
    def terminating(self) -> bool:
        return self.being_deleted

    @property
    def gang_key(self) -> GangKey | None:
        """The members of a ReservationSet are a gang with no namespace."""
        return None if self.gang is None else ("", self.gang.name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reservation(CustomObject):
    template: ReservationTask
    terms: ReservationTerms
    starts: float = 0.0
    expires: float = NEVER
    counts_pods: bool = False
    """Its template requests `pods`, beyond the one slot that any template implies."""
    evict_at_start: bool = False
    survives_node_loss: bool = False
    full_placeholder: ObjectTemplate | None = None
    empty_placeholder: ObjectTemplate | None = None
    """For a booking. It keeps autoscalers from removing the node, and leaves the room to borrow."""
    terminating: bool = False
    member_of: ObjectRef | None = None
    revision: str = ""
    status: ReservationStatus = field(default_factory=ReservationStatus)

    @property
    def placeholder(self) -> ObjectTemplate | None:
        is_booked = self.status.phase is Phase.WAITING
        return self.empty_placeholder if is_booked else self.full_placeholder

    @property
    def amounts(self) -> Resources:
        """What `status.allocatable` shows once it is placed."""
        return self.shown(self.template.requests)

    def shown(self, requests: Resources) -> Resources:
        return {name: requests[name] for name in requests if name != PODS or self.counts_pods}

    @property
    def held_devices(self) -> tuple[ClaimAllocation, ...]:
        devices = self.status.devices
        return (ClaimAllocation(own_key(self.uid), devices),) if devices else ()

    def admitted(self, pod: Pod) -> bool:
        """Whether the pod's Binding charged it to this Reservation.

        `recorded_source` is trusted, since Berth wrote it. The annotation counts only if the pod
        matches the owners.
        """
        annotated = pod.reservation_uid == self.uid and pod.owns(self.terms)
        return pod.node == self.status.node and (annotated or pod.recorded_source == self.uid)

    def backed_by(self, pod: Pod) -> bool:
        """Whether the pod is this Reservation's placeholder.

        The namespace must match too: anyone can forge a placeholder, but only in a namespace where
        they may create pods.
        """
        return pod.placeholder_for == self.uid and pod.namespace == self.template.namespace


class SetStatus(NamedTuple):
    replicas: int = 0
    placed: int = 0
    available: int = 0
    phase: Phase | None = None
    message: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class ReservationSet(CustomObject):
    replicas: int
    member: ObjectTemplate
    """Its name is the revision of the template."""
    expires: float = NEVER
    scheduler: str = ""
    required_topology: str = ""
    terminating: bool = False
    status: SetStatus = SetStatus()  # noqa: RUF009
