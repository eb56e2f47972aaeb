"""Leader election on a Lease, by client-go's rules.

The client library's elector has no timeouts and trusts wall clocks, and kopf's peering is no mutual
exclusion at all. Here each side times the Lease on its own monotonic clock: the leader's right to
write lapses `renewDeadline` after it sent its last renewal, and a rival waits `leaseDuration`.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime

import structlog

from berth.kube.api import Api, ApiError, Json
from berth.model.settings import Election

log = structlog.get_logger()


class NotLeaderError(Exception):
    """A write was about to be made without the right to."""


def _clock() -> float:
    # Unlike the monotonic clock, the boot clock runs on while a machine is suspended.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Leadership:
    """Written by the elector's thread and read by the writers'."""

    def __init__(self) -> None:
        self.term = 0
        self.valid_until = -math.inf

    @property
    def current(self) -> int | None:
        """A term never resumes once it has lapsed."""
        valid = _clock() < self.valid_until
        return self.term if valid else None

    def extend(self, until: float) -> None:
        if self.current is None:
            self.term += 1
        self.valid_until = until

    def check(self, term: int) -> None:
        if self.current != term:
            raise NotLeaderError


class Elector:
    def __init__(
        self, api: Api, settings: Election, name: str, identity: str, leadership: Leadership
    ) -> None:
        self._api, self._settings, self._leadership = api, settings, leadership
        self._name, self._identity = name, identity
        self._path = f"/apis/coordination.k8s.io/v1/namespaces/{settings.namespace}/leases"
        self._seen: Json | None = None
        self._seen_at = 0.0
        self._retired = False
        self._updating = asyncio.Lock()

    async def run(self, changed: Callable[[], None]) -> None:
        """Campaign and renew until `release`."""
        term = None
        while not self._retired:
            started = _clock()
            try:
                async with self._updating, asyncio.timeout(self._settings.renew_deadline / 3):
                    if await self._acquire():
                        self._leadership.extend(started + self._settings.renew_deadline)
                    else:
                        self._leadership.valid_until = -math.inf
            except (ApiError, TimeoutError) as error:
                log.warning("cannot update the Lease", error=str(error) or "timed out")
            if term != self._leadership.current:
                term = self._leadership.current
                changed()
            await asyncio.sleep(max(0, started + self._settings.retry_period - _clock()))

    async def release(self) -> None:
        """Call it once nothing is being written any more, so that a standby need not wait."""
        self._retired = True
        with contextlib.suppress(ApiError, TimeoutError):
            async with asyncio.timeout(2), self._updating:
                self._leadership.valid_until = -math.inf
                lease = await self._api.get(f"{self._path}/{self._name}")
                if lease and lease["spec"].get("holderIdentity") == self._identity:
                    lease["spec"] |= {"holderIdentity": "", "leaseDurationSeconds": 1}
                    await self._api.send("PUT", f"{self._path}/{self._name}", lease)

    async def _acquire(self) -> bool:
        lease = await self._api.get(f"{self._path}/{self._name}")
        if lease and lease.get("spec") != self._seen:
            self._seen, self._seen_at = lease.get("spec"), _clock()
        # A Lease that was deleted under a leader must be waited out like any other.
        spec = self._seen or {}
        holder, now = (
            spec.get("holderIdentity"),
            datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        )
        if holder != self._identity:
            if holder and _clock() < self._seen_at + spec.get("leaseDurationSeconds", 0):
                return False
            transitions = spec.get("leaseTransitions", -1) + 1
            spec = {
                "holderIdentity": self._identity,
                "acquireTime": now,
                "leaseTransitions": transitions,
            }
        duration = math.ceil(self._settings.lease_duration)
        spec = spec | {"renewTime": now, "leaseDurationSeconds": duration}
        if lease:
            await self._api.send("PUT", f"{self._path}/{self._name}", lease | {"spec": spec})
        else:
            await self._api.send(
                "POST", self._path, {"metadata": {"name": self._name}, "spec": spec}
            )
        return True
