"""Backing off from a flow whose requests keep failing: a circuit breaker for each."""

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass, field

import structlog

from berth.kube.client.api import ApiError
from berth.kube.client.backoff import Backoff
from berth.kube.write.lane import FlowKey

log = structlog.get_logger()

FAILURES = 8
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0
_FORGOTTEN_SECONDS = 300.0
_MOST_JOBS = 1000


@dataclass(eq=False)
class _Failing:
    count: int = 0
    cause: str = ""
    until: float = 0.0
    jobs: set[Hashable] = field(default_factory=set)
    slow_jobs: set[Hashable] = field(default_factory=set)
    backoff: Backoff = field(default_factory=lambda: Backoff(FIRST_PAUSE, LONGEST_PAUSE))
    trial: asyncio.Event | None = None
    """Set when the one request that is let through has ended."""

    @property
    def whole_namespace(self) -> bool:
        return len(self.slow_jobs) >= FAILURES or len(self.jobs) >= _MOST_JOBS

    def holds_back(self, job: Hashable) -> bool:
        return self.count >= FAILURES and (job in self.jobs or self.whole_namespace)


class Breakers:
    """After `FAILURES` in a row, a flow's requests fail at once for a while, and are not sent.

    Then one is tried while the others wait for it. Any answer ends the back-off. A webhook may fail
    for one job alone, so a job that has not failed is still tried, unless many others have hung.
    """

    def __init__(self) -> None:
        self.failing: dict[FlowKey, _Failing] = {}

    def namespaces(self) -> set[str]:
        self._forget_old()
        return {flow.namespace for flow, each in self.failing.items() if each.count >= FAILURES}

    async def admit(self, flow: FlowKey, job: Hashable) -> asyncio.Event | None:
        """Returns an event if this request is the trial. Set it once the outcome is recorded."""
        while (failing := self.failing.get(flow)) and failing.holds_back(job):
            if time.monotonic() < failing.until:
                self.check(flow, job)
            if failing.trial is None or failing.trial.is_set():
                failing.trial = asyncio.Event()
                return failing.trial
            await failing.trial.wait()
        return None

    def check(self, flow: FlowKey, job: Hashable) -> None:
        """Raise if the job is backed off from."""
        if (failing := self.failing.get(flow)) and failing.holds_back(job):
            where = f" in namespace {flow.namespace}" if flow.namespace else ""
            raise ApiError(429, f"{flow.request} requests{where} keep failing: {failing.cause}")

    def answered(self, flow: FlowKey) -> None:
        self.failing.pop(flow, None)

    def failed(self, flow: FlowKey, job: Hashable, error: ApiError, *, slow: bool) -> None:
        if flow not in self.failing:
            self._forget_old()
        failing, now = self.failing.setdefault(flow, _Failing()), time.monotonic()
        failing.count += 1
        if not failing.whole_namespace:
            failing.jobs.add(job)
            if slow:
                failing.slow_jobs.add(job)
        if failing.count == FAILURES:
            log.warning("backing off", **flow._asdict(), error=str(error))
        if failing.count < FAILURES:
            failing.until = now
        elif now >= failing.until:
            # The cause is kept for the whole back-off, so that the pods' messages stay the same.
            failing.cause, failing.until = failing.cause or str(error), now + failing.backoff.take()

    def _forget_old(self) -> None:
        since = time.monotonic() - _FORGOTTEN_SECONDS
        self.failing = {flow: each for flow, each in self.failing.items() if each.until > since}
