"""A maintenance window: a time for which some nodes are kept empty."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from berth.model.objects import CustomObject
from berth.model.reservations import Condition
from berth.model.selectors import NOBODY, Selector
from berth.model.times import NEVER


class WindowPhase(StrEnum):
    PENDING = "Pending"
    ACTIVE = "Active"
    FINISHED = "Finished"
    INVALID = "Invalid"


class Obstacle(StrEnum):
    """Why a pod or a Reservation is in the way."""

    NO_KNOWN_END = "NoKnownEnd"
    ENDS_LATER = "EndsLater"
    TO_BE_EVICTED = "ToBeEvicted"
    BUDGET = "DisruptionBudget"
    REFUSED = "EvictionRefused"
    TERMINATING = "Terminating"
    CANNOT_MOVE = "CannotMove"


class InTheWay(NamedTuple):
    kind: str
    namespace: str
    name: str
    node: str
    reason: str
    until: float
    """When it is expected to be gone, or NEVER."""


class WindowStatus(NamedTuple):
    phase: str = ""
    nodes: int = 0
    remaining: int = 0
    """How many are in the way. `in_the_way` lists the last to go."""
    in_the_way: tuple[InTheWay, ...] = ()
    empty_at: float = NEVER
    drained: Condition | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class MaintenanceWindow(CustomObject):
    """One with a `problem` selects no node."""

    selector: Selector = NOBODY
    created: float = 0.0
    starts: float = 0.0
    ends: float = 0.0
    evicts: bool = False
    status: WindowStatus = field(default=WindowStatus(), compare=False)

    def next_change(self, now: float) -> float:
        return min((time for time in (self.starts, self.ends) if time > now), default=NEVER)
