"""Leader election on a Lease, by client-go's rules.

The client library's elector has no timeouts and trusts wall clocks, and kopf's peering is no mutual
exclusion at all. Here each side times the Lease on its own monotonic clock: the leader's right to
write lapses `renewDeadline` after it sent its last renewal, and a rival waits `leaseDuration`.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import structlog

from berth.kube.client.api import ApiError, Client, Json, decode
from berth.kube.client.backoff import Backoff
from berth.model.settings import Election

log = structlog.get_logger()

_RELEASE_SECONDS = 2.0
_WATCH_SECONDS = 300


class NotLeaderError(Exception):
    """A write was attempted outside the leadership term that it belongs to."""


def _clock() -> float:
    # Unlike the monotonic clock, the boot clock runs on while a machine is suspended.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Leadership:
    """The current leadership term. The elector's thread writes it, and API writers read it."""

    def __init__(self) -> None:
        self.term = 0
        self._valid_until = -math.inf
        self._retired = False

    @property
    def current(self) -> int | None:
        """The term's number, or None when not leading. An expired term never resumes."""
        valid = _clock() < self._valid_until
        return self.term if valid else None

    def extend(self, until: float) -> None:
        if self.current is None:
            self.term += 1
        self._valid_until = until

    def lose(self) -> None:
        self._valid_until = -math.inf

    def retire(self) -> None:
        """Allow no more writes, though the Lease is still held."""
        self._retired = True

    def check(self, term: int) -> None:
        if self._retired or self.current != term:
            raise NotLeaderError


class Elector:
    def __init__(
        self, api: Client, settings: Election, name: str, identity: str, leadership: Leadership
    ) -> None:
        self._api, self._settings, self._leadership = api, settings, leadership
        self._name, self._identity = name, identity
        self._path = f"/apis/coordination.k8s.io/v1/namespaces/{settings.namespace}/leases"
        self._seen: Json | None = None
        self._seen_at = 0.0
        self._deleted = False
        self._released = asyncio.Event()

    async def run(self, changed: Callable[[], object]) -> None:
        """Acquire and renew the Lease until cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._campaign(changed))
            group.create_task(self._notice_releases())

    async def _campaign(self, changed: Callable[[], object]) -> None:
        term = None
        while True:
            started = _clock()
            self._released.clear()
            try:
                async with asyncio.timeout(self._settings.renew_deadline / 3):
                    if await self._acquire():
                        self._leadership.extend(started + self._settings.renew_deadline)
                    else:
                        self._leadership.lose()
            except (ApiError, TimeoutError) as error:
                log.warning("cannot update the Lease", error=str(error) or "timed out")
            if term != (current := self._leadership.current):
                term = current
                changed()
            with suppress(TimeoutError):
                async with asyncio.timeout(started + self._settings.retry_period - _clock()):
                    await self._released.wait()

    async def _notice_releases(self) -> None:
        """Bring the next try forward when the Lease is released. Nothing else depends on this."""
        query, backoff = {"fieldSelector": f"metadata.name={self._name}"}, Backoff(1, 30)
        while True:
            with suppress(ApiError):
                async with self._api.watch(self._path, query, timeout=_WATCH_SECONDS) as watch:
                    backoff.reset()
                    async for lines in watch:
                        specs = (decode(line)["object"].get("spec") for line in lines)
                        if any(spec and not spec.get("holderIdentity") for spec in specs):
                            self._released.set()
            await backoff.pause()

    async def release(self) -> None:
        """Release the Lease, so that a standby need not wait. Call it after all writes end."""
        self._leadership.lose()
        try:
            async with asyncio.timeout(_RELEASE_SECONDS):
                while not await self._vacate():
                    pass
        except (ApiError, TimeoutError) as error:
            log.warning("cannot release the Lease", error=str(error) or "timed out")

    async def _vacate(self) -> bool:
        lease = await self._api.get(f"{self._path}/{self._name}")
        if lease and lease.get("spec", {}).get("holderIdentity") == self._identity:
            lease["spec"] |= {"holderIdentity": "", "leaseDurationSeconds": 1}
            try:
                await self._api.send("PUT", f"{self._path}/{self._name}", lease)
            except ApiError as error:
                if error.status != 409:
                    raise
                return False  # A cancelled renewal was applied after the GET.
        return True

    async def _acquire(self) -> bool:
        lease = await self._api.get(f"{self._path}/{self._name}")
        spec = self._observe(lease)
        if _clock() < self._free_at(spec):
            return False
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if spec.get("holderIdentity") != self._identity:
            spec = {
                "holderIdentity": self._identity,
                "acquireTime": now,
                "leaseTransitions": spec.get("leaseTransitions", -1) + 1,
            }
        duration = math.ceil(self._settings.lease_duration)
        spec = spec | {"renewTime": now, "leaseDurationSeconds": duration}
        if lease:
            await self._api.send("PUT", f"{self._path}/{self._name}", lease | {"spec": spec})
        else:
            await self._api.send(
                "POST", self._path, {"metadata": {"name": self._name}, "spec": spec}
            )
        self._observe({"spec": spec})
        return True

    def _observe(self, lease: Json | None) -> Json:
        """Track when the Lease's spec last changed, and return the last spec seen."""
        spec = lease.get("spec", {}) if lease else self._seen
        deleted = lease is None and self._seen is not None
        if (spec, deleted) != (self._seen, self._deleted):
            self._seen, self._deleted, self._seen_at = spec, deleted, _clock()
        return spec or {}

    def _free_at(self, spec: Json) -> float:
        """When this replica may take the Lease.

        A deleted Lease may have had any holder, so all but the leader wait a full lease duration.
        """
        if self._deleted:
            leading = self._leadership.current is not None
            return -math.inf if leading else self._seen_at + self._settings.lease_duration
        if spec.get("holderIdentity", "") in ("", self._identity):
            return -math.inf
        return self._seen_at + float(spec.get("leaseDurationSeconds", 0))
