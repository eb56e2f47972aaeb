"""Reservations, and sets of them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from berth.model.objects import CustomObject, ObjectRef
from berth.model.pods import Pod
from berth.model.reservation_terms import ReservationTerms
from berth.model.resources import PODS, Resources
from berth.model.times import NEVER


class Phase(StrEnum):
    PENDING = "Pending"
    WAITING = "Waiting"
    AVAILABLE = "Available"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"


class ObjectTemplate(NamedTuple):
    """An object that Berth is to create. The manifest means nothing to the core."""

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
    owners: tuple[ObjectRef, ...] = ()
    conditions: tuple[Condition, ...] = ()

    @property
    def placed(self) -> bool:
        return bool(self.node) and self.phase in (Phase.WAITING, Phase.AVAILABLE)

    @property
    def ended(self) -> bool:
        return self.phase in (Phase.SUCCEEDED, Phase.FAILED)

    def condition(self, type_: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == type_), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reservation(CustomObject):
    template: Pod
    terms: ReservationTerms
    starts: float = 0.0
    expires: float = NEVER
    counts_pods: bool = False
    """Its template requests `pods`, beyond the one slot that any template implies."""
    placeholder: ObjectTemplate | None = None
    terminating: bool = False
    member_of: ObjectRef | None = None
    revision: str = ""
    status: ReservationStatus = field(default_factory=ReservationStatus)

    @property
    def amounts(self) -> Resources:
        """What `status.allocatable` shows once it is placed."""
        requests = self.template.requests
        return {name: requests[name] for name in requests if name != PODS or self.counts_pods}

    def backed_by(self, pod: Pod) -> bool:
        """Anybody can write an owner reference, but not in any namespace."""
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
