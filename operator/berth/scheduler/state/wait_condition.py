"""Why a task waits, and what should bring it back for another attempt."""

from enum import Enum, auto
from typing import NamedTuple

from berth.ledger.events import WakeEvent
from berth.ledger.index.queue_usage import TaskShape
from berth.model.tasks import ScheduledCondition
from berth.model.times import NEVER

Amounts = tuple[tuple[str, int], ...]


class CapacityInterest(Enum):
    """Which capacity changes should requeue a task."""

    NEW_NODES = auto()
    """Only a node that is added or changed."""
    IDLE = auto()
    """Capacity that is free now. It has a promise of capacity that will be."""
    EVICTABLE = auto()
    """Capacity that is free, or that it could preempt."""
    RESERVED = auto()
    """Any capacity, since it ignores Reservations."""
    QUEUE_LIMIT = auto()
    """Capacity under its queue's limit."""


class JobShape(NamedTuple):
    """All that limits, shares and the right to evict see of a job, but its queue and priority."""

    requests: Amounts
    least: Amounts
    """The least of it that can go to one flavor: a member, or all if a domain confines it."""
    shapes: tuple[TaskShape, ...]
    can_preempt: bool
    repairs: bool
    """It would bring a running gang back to its minimum."""


class Places(NamedTuple):
    """A gang cannot start unless the nodes have room for this many members of this shape."""

    shape: TaskShape
    members: int


class CapacityWait(NamedTuple):
    interest: CapacityInterest
    job: JobShape | None = None
    places: Places | None = None
    limited_by: tuple[str, ...] = ()
    """The queues whose limits keep it off some nodes, or all, from the top down."""
    alike: object = None
    """Equal for jobs of which one fails wherever the other does. None is like no other."""
    is_deserved: bool = False
    """Its queue deserved room for it when it was tried, as its message may say."""


class WaitCondition(NamedTuple):
    condition: ScheduledCondition | None
    """None leaves what the task says as it is."""
    wake_events: frozenset[WakeEvent] = frozenset()
    until: float = NEVER
    capacity: CapacityWait | None = None
    starves_at: float = NEVER
    """From when it is a candidate for a hold against starvation."""
    volume_error: bool = False
    """Its claims, the search for volumes or a conflict between them is why it waits."""
    is_demand: bool = False
    """Free room would start it, so it counts towards its queue's share."""
