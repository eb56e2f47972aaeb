"""What is remembered of each gang between cycles."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from berth.model.gangs import GangKey
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.scheduler.state.expectation import Expectation

_STEPS = (1000, 2000, 4000)
_PAUSES = (1.0, 2.0, 60.0)


class SearchRetry(NamedTuple):
    """When and how to search again for a gang whose last search ran out of steps."""

    tries: int = 0
    at: float = -NEVER
    failed_domains: int = 0

    @property
    def is_last(self) -> bool:
        """Whether a longer search is not to be had."""
        return self.tries >= len(_STEPS) - 1

    @property
    def is_spent(self) -> bool:
        """Whether the longest has run out too."""
        return self.tries >= len(_STEPS)

    def steps(self, now: float) -> int:
        """An event that comes during the pause gets a search that does not go back far."""
        return _STEPS[min(self.tries, len(_STEPS) - 1)] if now >= self.at else 0

    def after(self, now: float, failed_domains: int) -> "SearchRetry":
        if now < self.at:
            return self
        pause = _PAUSES[min(self.tries, len(_PAUSES) - 1)]
        return SearchRetry(self.tries + 1, now + pause, self.failed_domains + failed_domains)


@dataclass(slots=True)
class GangState:
    """It exists while a member runs or is assumed."""

    started: bool = False
    """It has been at its minimum, so it is never rolled back."""
    starting_since: float | None = None
    """When its first Bindings were written, for as long as it may have to be rolled back."""
    paused_at: float | None = None
    """Since when it has depended on a kind that cannot be read. That time does not count."""
    repairing: bool = False
    """Some members run, but fewer than the minimum."""
    stuck_since: float | None = None
    """Since when a replacement has found no room in the domain of those that run."""


class GangStates:
    def __init__(self) -> None:
        self.by_key: dict[GangKey, GangState] = {}
        self.last_attempt: dict[GangKey, float] = {}
        """Kept for large gangs, to space their attempts out."""
        self.expectations: dict[GangKey, Expectation] = {}
        self.searches: dict[GangKey, SearchRetry] = {}
        self.could_fit: dict[GangKey, Callable[[Any], bool]] = {}
        """For each gang that lacks room, a count that says whether another attempt is worth it.

        It takes what the gang may preempt, or None.
        """
        self.attempted: set[GangKey] = set()
        """The gangs tried in this cycle, whose PodGroups quote what the attempt found."""

    def forget(self, key: GangKey) -> None:
        """The gang has no members left."""
        for each in (self.last_attempt, self.searches, self.could_fit):
            each.pop(key, None)

    def has_started(self, task: Task) -> bool:
        state = self._of(task)
        return state is not None and state.started

    def is_starting(self, key: GangKey) -> bool:
        state = self.by_key.get(key)
        return state is not None and state.starting_since is not None

    def is_repairing(self, task: Task) -> bool:
        """Whether the task would help to bring a running gang back to its minimum."""
        state = self._of(task)
        return state is not None and state.repairing

    def _of(self, task: Task) -> GangState | None:
        return self.by_key.get(key) if (key := task.gang_key) else None
