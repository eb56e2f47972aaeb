"""A pod, and one that is only expected."""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.gangs import NO_OPTIONS, GangKey, GangOptions, Membership
from berth.model.holds import Hold, TaskStatus
from berth.model.objects import ObjectRef
from berth.model.record import NO_RECORD, ExpectedRoom, Record
from berth.model.reservation_terms import NO_AFFINITY, Owner, ReservationAffinity, ReservationTerms
from berth.model.selectors import matches
from berth.model.tasks import ScheduledCondition, Task
from berth.model.times import NEVER
from berth.model.workloads import NO_POSITION, Position, QueuePath

_FINAL = ("Succeeded", "Failed")


class Stated(NamedTuple):
    """The fields that a pod's PodGroup, workload and Queues add to, as the pod alone has them."""

    gang: Membership | None
    queue: str
    problem: ScheduledCondition | None
    warning: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod(Task):
    never_reclaimed: bool = False
    """System-critical, or a DaemonSet's or the kubelet's own."""
    belongs_to_node: bool = False
    """A DaemonSet's or the kubelet's own."""
    movable: bool | None = None
    """By its own annotation. None leaves it to its queue."""
    gated: bool = False
    warning: str = ""
    """What is wrong with it that need not keep it from running."""

    options: GangOptions = NO_OPTIONS
    position: Position = NO_POSITION
    optional_queues: tuple[QueuePath, ...] = ()
    """From KAI's and YuniKorn's labels. If nothing else names a queue, the first that exists."""
    stated: Stated | None = field(default=None, compare=False)
    """Set by the ledger, if it has changed any of those fields."""

    reservation_affinity: ReservationAffinity = NO_AFFINITY
    terms: ReservationTerms | None = None
    """Set on an operating pod."""
    reservation_uid: str = ""
    """The Reservation that its `reservation-allocated` annotation names."""
    placeholder_for: str = ""
    """The UID of the Reservation whose placeholder it is, or of the leader of such a gang."""

    phase: str = "Pending"
    ready: bool = False
    """Only of an operating pod, so that no other's readiness counts as a change."""
    started: float | None = None
    checkpointed: float = -NEVER
    """As the tenant states it."""
    deleted: float | None = None
    """Its deletion timestamp, which is the end of its grace period."""
    disruption_target: bool = False
    """It has the condition `DisruptionTarget`, set by Berth."""
    record: Record = field(default=NO_RECORD, compare=False)
    generation: int = field(default=0, compare=False)

    @property
    def finished(self) -> bool:
        return self.phase in _FINAL

    @property
    def succeeded(self) -> bool:
        """A pod that was told to stop and exited cleanly has not done its work."""
        return self.phase == "Succeeded" and self.deleted is None

    @property
    def terminating(self) -> bool:
        return self.deleted is not None

    @property
    def schedulable(self) -> bool:
        return not (self.node or self.gated or self.deleted is not None or self.phase in _FINAL)

    @property
    def gang_key(self) -> GangKey | None:
        gang = self.gang
        return None if gang is None else (gang.namespace or self.namespace, gang.name)

    @property
    def pod_group_key(self) -> tuple[str, str, str] | None:
        """The key of the PodGroup that it names."""
        gang = self.stated.gang if self.stated else self.gang
        return (gang.api_group, self.namespace, gang.name) if gang and gang.api_group else None

    @property
    def is_placeholder(self) -> bool:
        return bool(self.placeholder_for)

    @property
    def running_since(self) -> float:
        return self.created if self.started is None else self.started

    @property
    def expected_end(self) -> float:
        """By what it or its owner states. A queue's maxRuntime stops nothing."""
        return min(self.running_since + self.timing.runtime, self.timing.deadline)

    @property
    def controller(self) -> ObjectRef | None:
        return next((each for each in self.controllers if each.controller), None)

    @property
    def unsaved_since(self) -> float:
        """From when an eviction loses its work. A checkpoint can only make that less."""
        return max(self.running_since, self.checkpointed)

    @property
    def evicted_for(self) -> str:
        """The UID of the task for which Berth has marked it as a victim."""
        return self.record.eviction.preemptor if self.record.eviction else ""

    @property
    def borrowed_until(self) -> float:
        """For a bound pod, when it may be evicted for the holder whose room it borrowed."""
        hold = self.record.hold
        return hold.allocation.borrowed_until if hold else self.timing.borrowed_until

    @property
    def recorded_source(self) -> str:
        """For a bound pod, the UID of the Reservation that its record charges it to."""
        hold = self.record.hold
        return hold.source.uid if hold and hold.source else ""

    def record_for_binding(self, hold: Hold, expected: ExpectedRoom | None) -> Record | None:
        """What must be written before the Binding, if anything.

        A loan or a charge to a Reservation outlasts the hold, and a tenant can edit annotations.
        So does the room that is held for the members that it will bring.
        The terms of an earlier attempt must go, or they would pass for those of this one.
        """
        consumes = hold.source and not (hold.from_operating_pod or self.placeholder_for)
        lasts = consumes or hold.allocation.borrowed_until != NEVER
        terms = hold._replace(allocation=hold.allocation._replace(devices=()))
        wanted, old = terms.recorded(TaskStatus.BINDING) if lasts else None, self.record.hold
        same_terms = wanted == (old if old and old.status is TaskStatus.BINDING else None)
        if same_terms and expected == self.record.expected:
            return None
        return self.record._replace(hold=wanted, expected=expected)

    def owns(self, offer: ReservationTerms) -> bool:
        return any(self._is(owner) for owner in offer.owners)

    def _is(self, owner: Owner) -> bool:
        return (
            matches(owner.labels, self.labels)
            and (owner.pod is None or owner.pod.covers(self.ref))
            and (owner.controller is None or any(map(owner.controller.covers, self.controllers)))
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ExpectedMember(Pod):
    """A pod that does not exist yet: a gang's member, or with no gang a moved pod's replacement.

    It is placed like any other, and never bound.
    """

    is_sized: bool = False
    """Only its size is known, so it holds amounts and no particular devices."""
    is_share: bool = False
    """It stands for a share of `minResources`, since the pods' sizes are not known."""
