"""What is remembered of each gang between cycles."""

from dataclasses import dataclass

from berth.model.tasks import GangKey, Task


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


class GangStates:
    def __init__(self) -> None:
        self.by_key: dict[GangKey, GangState] = {}
        self.last_attempt: dict[GangKey, float] = {}
        """Kept for large gangs, to space their attempts out."""
        self.attempted: set[GangKey] = set()
        """The gangs tried in this cycle, whose PodGroups quote what the attempt found."""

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
