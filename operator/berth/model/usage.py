"""What the queues have used, in resource-hours, as it is kept in the API."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from berth.model.objects import CustomObject
from berth.model.times import DAY, timestamp

KEPT_DAYS = 40
PARTS = 4
"""A day's queues are spread over this many objects, so that each stays small."""

Hours = Mapping[str, float]
"""By resource, in the ledger's units times hours."""


class Spent(NamedTuple):
    """What a queue and those below it have used in one period of its budget."""

    period: float
    start: float
    hours: Hours


class QueueUse(NamedTuple):
    hours: Mapping[str, Hours]
    """By flavor, on that day, and without the queues below it."""
    recent: Mapping[str, float]
    """The decayed mean of what it and those below it have held."""
    spent: Spent | None


class UsageSpec(NamedTuple):
    day: int
    """Its midnight, UTC."""
    part: int
    since: float
    until: float
    """All use before this is counted, here or in the object of another day."""
    queues: Mapping[str, QueueUse]

    @property
    def name(self) -> str:
        return f"{timestamp(self.day)[:10]}-{self.part}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage(CustomObject):
    spec: UsageSpec | None
    """None if it has a problem."""


def day_of(time: float) -> int:
    return int(time // DAY * DAY)


def part_of(queue: str) -> int:
    return zlib.crc32(queue.encode()) % PARTS
