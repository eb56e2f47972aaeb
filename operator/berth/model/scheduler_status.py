"""What the leader of an instance publishes for the commands."""

from collections.abc import Mapping
from typing import NamedTuple

from berth.model.queues import QueueStatus
from berth.model.settings import Settings
from berth.model.times import NEVER

RENEW_SECONDS = 60.0
STALE_SECONDS = 5 * RENEW_SECONDS


class Place(NamedTuple):
    """Where a waiting job stands."""

    queue: str
    position: int
    start: float = NEVER


Places = Mapping[str, Place]
"""By the UID of each job's first waiting pod."""


class SchedulerStatus(NamedTuple):
    settings: Settings
    updated: float
    jobs: Places
    queues: Mapping[str, QueueStatus]
    """Only those that have no status of their own."""

    @property
    def name(self) -> str:
        return self.settings.scheduler_names[0]

    def is_stale(self, now: float) -> bool:
        """Whether its instance has stopped."""
        return now > self.updated + STALE_SECONDS
