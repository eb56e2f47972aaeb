"""A pod, or the template of a Reservation, which is placed like one."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from berth.model.constraints import UNCONSTRAINED, Constraints
from berth.model.objects import Object, ObjectRef
from berth.model.reservation_terms import NO_AFFINITY, Owner, ReservationAffinity, ReservationTerms
from berth.model.resources import Resources
from berth.model.selectors import Labels, matches
from berth.model.times import NEVER

DEFAULT_QUEUE = "default"

GangKey = tuple[str, str]

_FINAL = ("Succeeded", "Failed")


class Reason(StrEnum):
    """Why a pod waits. Autoscalers act on `Unschedulable`, so it means that nodes would help."""

    UNSCHEDULABLE = "Unschedulable"
    PIPELINED = "Pipelined"
    ERROR = "SchedulerError"
    INVALID = "Invalid"
    UNSUPPORTED = "Unsupported"
    VOLUME = "WaitingForVolume"
    BINDING_VOLUMES = "BindingVolumes"
    RESERVATION = "WaitingForReservation"
    GANG = "WaitingForGang"
    NO_QUEUE = "QueueNotFound"
    QUEUE_CLOSED = "QueueNotAllowed"
    QUEUE_LIMIT = "QueueLimitReached"


class ScheduledCondition(NamedTuple):
    """What a waiting pod shows: its `PodScheduled` condition and `nominatedNodeName`."""

    reason: str
    message: str
    node: str = ""


class Membership(NamedTuple):
    """A pod's place in a gang, which either the pods' annotations or a `group` object declare."""

    name: str
    api_group: str = ""
    minimum: int = 0
    role: str = ""
    required_topology: str = ""
    preferred_topology: str = ""


class Timing(NamedTuple):
    runtime: float = NEVER
    grace: float = 30.0
    endless: bool = True
    """It runs until somebody deletes it. Without this, a runtime of NEVER is merely unknown."""
    hold_after: float | None = None
    accepts_eviction: bool = False
    borrowed_until: float = NEVER


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod(Object):
    requests: Resources
    created: float = 0.0
    labels: Labels = field(default_factory=dict)
    constraints: Constraints = UNCONSTRAINED
    scheduler: str = "berth"
    priority: int = 0
    can_preempt: bool = True
    never_reclaimed: bool = False
    """System-critical, or a DaemonSet's or the kubelet's own: never reclaimed."""
    gated: bool = False
    problem: ScheduledCondition | None = None
    """What is wrong with it. It is not scheduled; once bound, it counts all the same."""
    warning: str = ""
    """What is wrong with it that need not keep it from running."""
    controllers: tuple[ObjectRef, ...] = ()
    queue: str = ""
    gang: Membership | None = None
    timing: Timing = Timing()  # noqa: RUF009

    reservation_affinity: ReservationAffinity = NO_AFFINITY
    terms: ReservationTerms | None = None
    """Set on an operating pod."""
    reservation_uid: str = ""
    """The UID of the Reservation that its Binding charged it to."""
    placeholder_for: str = ""
    """The UID of the Reservation whose placeholder it is."""
    template: bool = False
    """No real pod: the room that the Reservation with this UID asks for."""

    node: str = ""
    phase: str = "Pending"
    ready: bool = False
    started: float | None = None
    deleted: float | None = None
    """Its deletion timestamp, which is the end of its grace period."""
    condition: ScheduledCondition | None = field(default=None, compare=False)
    generation: int = field(default=0, compare=False)
    evicted_for: str = ""
    """The UID of the pod for which Berth marked it `DisruptionTarget`."""

    @property
    def finished(self) -> bool:
        return self.phase in _FINAL

    @property
    def pending(self) -> bool:
        return not self.node and self.deleted is None and self.phase not in _FINAL

    @property
    def running(self) -> bool:
        """Bound, and neither finished nor on its way out."""
        return bool(self.node) and self.deleted is None and not self.finished

    @property
    def expected_end(self) -> float:
        return (self.created if self.started is None else self.started) + self.timing.runtime

    @property
    def gang_key(self) -> GangKey | None:
        if self.gang is None:
            return None
        return "" if self.template else self.namespace, self.gang.name

    def owns(self, offer: ReservationTerms) -> bool:
        return any(self._is(owner) for owner in offer.owners)

    def _is(self, owner: Owner) -> bool:
        return (
            matches(owner.labels, self.labels)
            and (owner.pod is None or owner.pod.covers(self.ref))
            and (owner.controller is None or any(map(owner.controller.covers, self.controllers)))
        )
