"""The holds in flight, and the life of the task that each is for."""

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from berth.model.objects import ObjectRef
from berth.model.reservation_terms import BERTH_PREFIX
from berth.model.times import NEVER


class HoldKind(StrEnum):
    RESERVATION = "reservation"
    OPERATING_POD = "operating-pod"
    PIPELINED = "pipelined"
    ASSUMED = "assumed"


class TaskStatus(IntEnum):
    PENDING = auto()
    PIPELINED = auto()
    ALLOCATED = auto()
    BINDING = auto()
    BOUND = auto()
    RELEASING = auto()
    FAILED = auto()


# A task's state is read off its pod and its hold, so there is no third copy to go stale.
# Another scheduler, or a write whose answer was lost, can bind a pod from any state.
TRANSITIONS = {
    TaskStatus.PENDING: {
        TaskStatus.PIPELINED,
        TaskStatus.ALLOCATED,
        TaskStatus.BOUND,
        TaskStatus.FAILED,
    },
    TaskStatus.PIPELINED: {
        TaskStatus.PIPELINED,
        TaskStatus.ALLOCATED,
        TaskStatus.PENDING,
        TaskStatus.BOUND,
        TaskStatus.FAILED,
    },
    TaskStatus.ALLOCATED: {TaskStatus.BINDING, TaskStatus.BOUND, TaskStatus.FAILED},
    TaskStatus.BINDING: {
        TaskStatus.BOUND,
        TaskStatus.FAILED,
        TaskStatus.ALLOCATED,
    },  # A gang retries a failed bind.
    TaskStatus.BOUND: {TaskStatus.RELEASING},
    TaskStatus.RELEASING: set(),
    TaskStatus.FAILED: {TaskStatus.PENDING},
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


class VolumeChoice(NamedTuple):
    """How an unbound claim is to be met: by this volume or, with none, by provisioning."""

    claim: ObjectRef
    volume: str = ""


class Hold(NamedTuple):
    """Room on a node for one task. The amount is the pod's own, so it cannot disagree with it."""

    node: str
    status: TaskStatus
    since: float
    cause: PipelineCause = PipelineCause.RELEASE
    source: ObjectRef | None = None
    """The Reservation or operating pod whose room the task takes."""
    volumes: tuple[VolumeChoice, ...] = ()
    start: float | None = None
    """When room that is held ahead is expected to be needed, if that is known."""
    borrowed_until: float = NEVER
    evicting: bool = False
    """Its evictions are under way. To take it over now would call them off, so nobody may."""
    prefix: str = BERTH_PREFIX
    """The dialect of the source, which may be gone by the time of the Binding."""

    @property
    def pipelined(self) -> bool:
        return self.status is TaskStatus.PIPELINED
