"""The record in a pod's status: what Berth must know of the pod after a restart."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.moves import Move


class FailedStep(StrEnum):
    """The step of an earlier attempt that must be shown to work before the pod evicts again."""

    VOLUMES = "volumes"
    DEVICES = "devices"
    BINDING = "binding"


class Eviction(NamedTuple):
    preemptor: str
    """The UID of the task that the pod makes room for, or its own if its gang is rolled back."""
    gang_size: int | None = 1
    """How many pods go together. Fewer left means that the eviction was cut short."""


class ExpectedShape(NamedTuple):
    requests: tuple[tuple[str, int], ...]
    nodes: tuple[tuple[str, int], ...]
    """Each with the number of members of this size that hold room on it."""

    def each_node(self) -> Iterator[str]:
        return (name for name, count in self.nodes for _ in range(count))


class ExpectedRoom(NamedTuple):
    """The room that is held for a gang's members that do not exist yet. One member records it."""

    shapes: tuple[ExpectedShape, ...]
    total: tuple[tuple[str, int], ...]
    cause: PipelineCause
    until: float


class Record(NamedTuple):
    hold: Hold | None = None
    """A waiting pod's hold. For a bound pod, the hold that it was bound with, if that matters."""
    failed_step: FailedStep | None = None
    gang_started: bool = False
    eviction: Eviction | None = None
    expected: ExpectedRoom | None = None
    too_large: bool = False
    """Its job is larger than its nodes or its queue's limit, which its reason does not tell."""
    moves: tuple[Move, ...] = ()
    """Those that were made for its job."""

    @property
    def has_terms(self) -> bool:
        """Whether the hold's loan and Reservation are known.

        The sentence about an assumed pod names neither, nor the time, so its hold has no `since`.
        """
        return self.hold is not None and self.hold.since != 0

    def once_bound(self, node: str) -> "Record":
        """What still applies of a waiting pod's record: its terms, and the room of others."""
        hold = self.hold
        applies = hold and hold.status is TaskStatus.BINDING and hold.node == node
        kept = Record(hold if applies else None, expected=self.expected, moves=self.moves)
        return NO_RECORD if kept == NO_RECORD else kept


NO_RECORD = Record()
