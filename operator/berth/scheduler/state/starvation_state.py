"""What is remembered of the jobs that have, or were denied, a hold against starvation."""

from dataclasses import dataclass

from berth.model.times import NEVER


@dataclass(slots=True)
class Progress:
    forecast_at: float = -NEVER
    """When to look for an earlier start again."""
    shortfall: float = NEVER
    """The least that its nodes have lacked so far, as a part of what is held."""
    progress_at: float = 0.0
    no_hold_until: float = -NEVER


class StarvationState:
    def __init__(self) -> None:
        self._progress: dict[str, Progress] = {}
        self._on_freed: set[str] = set()

    def progress(self, uid: str) -> Progress:
        return self._progress.setdefault(uid, Progress())

    def no_hold_until(self, uid: str) -> float:
        return found.no_hold_until if (found := self._progress.get(uid)) else -NEVER

    def retry_when_freed(self, uid: str, not_before: float) -> None:
        """Have the task tried again once capacity has come free anywhere."""
        self.progress(uid).no_hold_until = not_before
        self._on_freed.add(uid)

    def take_retries(self) -> set[str]:
        retries, self._on_freed = self._on_freed, set()
        return retries

    def forget(self, uid: str) -> None:
        if self._progress.pop(uid, None):
            self._on_freed.discard(uid)
