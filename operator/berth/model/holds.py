"""A hold, the allocation that it holds, and the life of the task that it is for."""

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from berth.model.claims import ClaimAllocation
from berth.model.objects import ObjectRef
from berth.model.reservation_terms import BERTH_PREFIX
from berth.model.times import NEVER


class HoldKind(StrEnum):
    RESERVATION = "reservation"
    OPERATING_POD = "operating-pod"
    PIPELINED = "pipelined"
    ASSUMED = "assumed"
    EXPECTED = "expected-member"
    REPLACEMENT = "replacement"


class TaskStatus(IntEnum):
    """It is read off the task and its hold, so there is no third copy to go stale."""

    PENDING = auto()
    PIPELINED = auto()
    EVICTING = auto()
    """Pipelined, with evictions under way. Nobody may take it over: that would call them off."""
    ALLOCATED = auto()
    WAITING = auto()
    """Allocated, and waiting for its volumes, its gang or a retry. No Binding is in flight."""
    BINDING = auto()
    BOUND = auto()
    RELEASING = auto()
    FAILED = auto()


_S = TaskStatus
_PLANNED = {_S.PIPELINED, _S.EVICTING, _S.ALLOCATED}
# Another scheduler, or a write whose answer was lost, can bind a pod from any status.
TRANSITIONS = {
    _S.PENDING: {*_PLANNED, _S.BOUND, _S.FAILED},
    _S.PIPELINED: {*_PLANNED, _S.PENDING, _S.BOUND, _S.FAILED},
    _S.EVICTING: {*_PLANNED, _S.PENDING, _S.BOUND, _S.FAILED},
    _S.ALLOCATED: {_S.WAITING, _S.BINDING, _S.BOUND, _S.FAILED},
    _S.WAITING: {_S.BINDING, _S.BOUND, _S.FAILED},
    _S.BINDING: {_S.BOUND, _S.FAILED, _S.ALLOCATED},  # A gang retries a failed Binding.
    _S.BOUND: {_S.RELEASING},
    _S.RELEASING: set(),
    _S.FAILED: {_S.PENDING},
}


def check_transition(old: TaskStatus, new: TaskStatus) -> None:
    if new not in TRANSITIONS[old]:
        raise AssertionError(f"a task cannot go from {old.name} to {new.name}")


class PipelineCause(IntEnum):
    """Why a task is pipelined. The greater the cause, the fewer may take the promise over."""

    AHEAD = auto()
    """The room is wanted from a later time on, and may be lent until then."""
    RELEASE = auto()
    PREEMPTION = auto()
    RECLAIM = auto()
    HAND_OVER = auto()
    MOVE = auto()
    """Pods are moved away for it, or it replaces one of them."""


class VolumeChoice(NamedTuple):
    """How an unbound claim is to be met: by an existing volume, or by provisioning for a node."""

    claim: ObjectRef
    volume: str = ""
    node: str = ""
    """It differs from the pod's node where a gang shares the claim."""


class Allocation(NamedTuple):
    """All that one task is given. The amounts follow from its requests and its devices."""

    node: str
    source: ObjectRef | None = None
    """The Reservation or operating pod whose room the task takes."""
    prefix: str = BERTH_PREFIX
    """The dialect of the source, which may be gone by the time of the Binding."""
    borrowed_until: float = NEVER
    """Set if the room is held for another from some time on."""
    volumes: tuple[VolumeChoice, ...] = ()
    devices: tuple[ClaimAllocation, ...] = ()


class Hold(NamedTuple):
    """An allocation that is kept for a task until it is bound."""

    allocation: Allocation
    status: TaskStatus
    since: float
    cause: PipelineCause = PipelineCause.RELEASE
    start: float | None = None
    """When room that is held ahead is expected to be needed, if that is known."""
    unwritten: frozenset[str] = frozenset()
    """The parts of the allocation whose writes before the Binding are not answered yet."""
    will_evict: bool = False
    """Its room is held ahead until a minimum run time ends, and it then evicts for it."""
    victims: tuple[str, ...] = ()
    """The UIDs of those on its node that it expects to evict then."""

    @property
    def node(self) -> str:
        return self.allocation.node

    @property
    def source(self) -> ObjectRef | None:
        return self.allocation.source

    @property
    def from_operating_pod(self) -> bool:
        """A source with a namespace is a pod, since Reservations are cluster-scoped."""
        source = self.allocation.source
        return source is not None and bool(source.namespace)

    @property
    def pipelined(self) -> bool:
        return self.status < TaskStatus.ALLOCATED

    def recorded(self, status: TaskStatus | None = None) -> "Hold":
        """The hold as a record keeps it: in whole seconds, and without the volumes."""
        node, source, prefix, loan, _, devices = self.allocation
        return Hold(
            Allocation(node, source, prefix, loan if loan == NEVER else int(loan), (), devices),
            status or (TaskStatus.PIPELINED if self.pipelined else TaskStatus.WAITING),
            0 if self.pipelined else int(self.since),
            self.cause,
            None if self.start is None else int(self.start),
            will_evict=self.will_evict,
            victims=self.victims,
        )
