"""Why a task waits, and what should bring it back for another attempt."""

from enum import Enum, auto
from typing import NamedTuple

from berth.ledger.events import WakeEvent
from berth.model.tasks import ScheduledCondition
from berth.model.times import NEVER


class CapacityInterest(Enum):
    """Which capacity changes should requeue a task."""

    NEW_NODES = auto()
    """Only a node that is added or changed."""
    FREE = auto()
    EVICTABLE = auto()
    """Capacity that is free, or that it could preempt."""
    RESERVED = auto()
    """Any capacity, since it ignores Reservations."""
    QUEUE_LIMIT = auto()
    """Capacity under its queue's limit."""


class WaitCondition(NamedTuple):
    condition: ScheduledCondition | None
    """None leaves what the task says as it is."""
    wake_events: frozenset[WakeEvent] = frozenset()
    until: float = NEVER
    interest: CapacityInterest | None = None
    starves_at: float = NEVER
    """From when it is a candidate for a hold against starvation."""
    volume_error: bool = False
    """Its claims, the search for volumes or a conflict between them is why it waits."""
