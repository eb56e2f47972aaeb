"""A task: what the scheduler places on a node. It is a pod or a Reservation."""

from abc import abstractmethod
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from berth.model.claims import ClaimRef, DeviceNeeds
from berth.model.constraints import UNCONSTRAINED, Constraints
from berth.model.gangs import GangKey, Membership
from berth.model.objects import Object, ObjectRef
from berth.model.resources import Resources
from berth.model.selectors import Labels
from berth.model.times import NEVER

DEFAULT_QUEUE = "default"
UNKNOWN_QUEUE = ""
"""What is charged for a task whose queue cannot be told. No real queue has this name."""


class Reason(StrEnum):
    """Why a pod waits. Autoscalers act on `Unschedulable`, so it means that nodes would help."""

    UNSCHEDULABLE = "Unschedulable"
    PIPELINED = "Pipelined"
    ERROR = "SchedulerError"
    INVALID = "Invalid"
    UNSUPPORTED = "Unsupported"
    VOLUME = "WaitingForVolume"
    BINDING_VOLUMES = "BindingVolumes"
    DEVICES = "WaitingForDevices"
    BINDING_DEVICES = "BindingDevices"
    RESERVATION = "WaitingForReservation"
    GANG = "WaitingForGang"
    NO_QUEUE = "QueueNotFound"
    QUEUE_CLOSED = "QueueNotAllowed"
    QUEUE_LIMIT = "QueueLimitReached"
    QUEUE_BUDGET = "QueueBudgetSpent"
    UNAVAILABLE = "KindUnavailable"


FOR_ROOM = (Reason.UNSCHEDULABLE, Reason.QUEUE_LIMIT, Reason.PIPELINED)
"""The reasons of a task that more room would start."""


class ScheduledCondition(NamedTuple):
    """What a waiting pod shows: its `PodScheduled` condition and `nominatedNodeName`."""

    reason: str
    message: str
    node: str = ""


class Timing(NamedTuple):
    runtime: float = NEVER
    grace: float = 30.0
    endless: bool = True
    """It runs until somebody deletes it. Without this, a runtime of NEVER is merely unknown."""
    hold_after: float | None = None
    accepts_eviction: bool = False
    borrowed_until: float = NEVER
    """From the annotation, which a tenant can edit. `Pod.borrowed_until` prefers the record."""
    deadline: float = NEVER
    """When its owner ends it. The ledger sets this and the next."""
    max_runtime: float = NEVER

    @property
    def is_bounded(self) -> bool:
        """Whether its end is known once its start is."""
        return min(self.runtime, self.deadline, self.max_runtime) != NEVER

    @property
    def never_ends(self) -> bool:
        return self.endless and not self.is_bounded

    def end(self, start: float) -> float:
        """When it counts as ended if it starts then, without its grace period."""
        return min(start + min(self.runtime, self.max_runtime), max(self.deadline, start))


@dataclass(frozen=True, slots=True, kw_only=True)
class Task(Object):
    """All that the placement rules and the scheduling queue need to know.

    It is no `ABC`, which would make `isinstance` several times slower. mypy checks the subclasses.
    """

    requests: Resources
    created: float = 0.0
    labels: Labels = field(default_factory=dict)
    controllers: tuple[ObjectRef, ...] = ()
    constraints: Constraints = UNCONSTRAINED
    claim_refs: tuple[ClaimRef, ...] = ()
    devices: DeviceNeeds | None = None
    """Set by the ledger, which then also adds the devices to `requests`."""
    scheduler: str = "berth"
    priority: int = 0
    can_preempt: bool = True
    problem: ScheduledCondition | None = None
    """What is wrong with it. It is not scheduled; once bound, it counts all the same."""
    queue: str = ""
    gang: Membership | None = None
    timing: Timing = Timing()  # noqa: RUF009
    node: str = ""
    condition: ScheduledCondition | None = field(default=None, compare=False)

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def succeeded(self) -> bool: ...

    @property
    @abstractmethod
    def terminating(self) -> bool: ...

    @property
    @abstractmethod
    def gang_key(self) -> GangKey | None: ...

    @property
    def stated_requests(self) -> Resources:
        return self.devices.stated if self.devices else self.requests

    @property
    def pending(self) -> bool:
        return not (self.node or self.terminating or self.finished)

    @property
    def running(self) -> bool:
        """On a node, and neither finished nor terminating."""
        return bool(self.node) and not (self.terminating or self.finished)

    @property
    def schedulable(self) -> bool:
        """Whether it waits for a scheduler to place it."""
        return self.pending

    @property
    def is_placeholder(self) -> bool:
        return False
