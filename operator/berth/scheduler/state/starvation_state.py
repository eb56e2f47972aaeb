"""What is remembered of the jobs that have, or were denied, a hold against starvation."""

from collections import OrderedDict
from dataclasses import dataclass

from berth.model.times import NEVER
from berth.util.token_bucket import TokenBucket


@dataclass(slots=True)
class Progress:
    forecast_at: float = -NEVER
    """When to look for an earlier start again."""
    shortfall: float = NEVER
    """The least that its nodes have lacked so far, as a part of what is held."""
    progress_at: float = 0.0
    no_hold_until: float = -NEVER


_FAILURES_A_SECOND, _BURST = 1, 16
"""Searches for a hold that find none."""


class StarvationState:
    def __init__(self) -> None:
        self._progress: dict[str, Progress] = {}
        self._on_freed: set[str] = set()
        self._denied: dict[str, list[str]] = {}
        """By its first member, the members of each job that could be given no hold."""
        self._due: OrderedDict[str, list[str]] = OrderedDict()
        """Those of them for whom capacity has come free since, the longest waiting first."""
        self.failures = TokenBucket(_FAILURES_A_SECOND, _BURST)

    def progress(self, uid: str) -> Progress:
        return self._progress.setdefault(uid, Progress())

    def no_hold_until(self, uid: str) -> float:
        return found.no_hold_until if (found := self._progress.get(uid)) else -NEVER

    def retry_when_freed(self, uid: str, not_before: float) -> None:
        """Have the task tried again once capacity has come free anywhere."""
        self.progress(uid).no_hold_until = not_before
        self._on_freed.add(uid)

    def deny(self, uids: list[str], until: float) -> None:
        """The job is a candidate again once capacity has come free, and not before `until`."""
        self.progress(uids[0]).no_hold_until = until
        self._denied[uids[0]] = uids

    def next_due(self) -> list[str]:
        return self._due.popitem(last=False)[1] if self._due else []

    @property
    def has_due(self) -> bool:
        return bool(self._due)

    def on_freed(self) -> None:
        self._due.update(self._denied)
        self._denied = {}

    def take_retries(self) -> set[str]:
        retries, self._on_freed = self._on_freed, set()
        return retries

    def forget(self, uid: str) -> None:
        if self._progress.pop(uid, None):
            self._on_freed.discard(uid)
            self._denied.pop(uid, None)
            self._due.pop(uid, None)
