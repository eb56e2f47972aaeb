"""Every kind's reflector, and what follows from their states: in sync, degraded or down."""

import asyncio
import time

import structlog

from berth.kube.client.api import Client
from berth.kube.informer.ingest import Ingest
from berth.kube.informer.reflector import Reflector
from berth.kube.kinds import KINDS

log = structlog.get_logger()

_FIRST_LIST_SECONDS = 3.0
"""How long all waits for a kind that makes no progress, once the essential ones are current."""
_LATER_SECONDS = 1.0
"""The same if the ledger has its objects, as they last were."""
_PROBATION_SECONDS = 10.0
"""Nothing waits for a kind that fails again this soon after it was unavailable."""


class Informer:
    def __init__(self, api: Client, ingest: Ingest) -> None:
        self._ingest = ingest
        kinds = KINDS
        self.reflectors = [Reflector(kind, api, ingest, self._update) for kind in kinds]
        self._unavailable: list[Reflector] = []
        self._waiting_since: dict[Reflector, float] = {}
        self._probation_ends: dict[Reflector, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for each in self.reflectors:
                group.create_task(each.keep_current())

    def doubt(self) -> None:
        """Have each kind checked before it is used: another leader may have been writing."""
        for each in self.reflectors:
            each.doubt()

    async def audit(self) -> list[str]:
        """The objects whose events a watch has lost."""
        return [
            f"{each.kind.resource}: {name}"
            for each in self.reflectors
            for name in await each.audit()
        ]

    def _update(self) -> None:
        """A kind that is not essential holds all up briefly, and then only its dependents."""
        now, stale = time.monotonic(), [each for each in self.reflectors if not each.current]
        for each in self._unavailable:
            if each.current:
                log.info("can be read again", kind=each.kind.resource)
                self._probation_ends[each] = now + _PROBATION_SECONDS
        self._unavailable = [each for each in self._unavailable if not each.current]
        awaited = [each for each in stale if each not in self._unavailable]
        down = any(each.kind.essential for each in stale)
        self._waiting_since = {
            each: max(self._waiting_since.get(each, now), each.progressed_at)
            for each in ([] if down else awaited)
        }
        deadlines = []
        for each, since in self._waiting_since.items():
            deadline = since + (_LATER_SECONDS if each.listed else _FIRST_LIST_SECONDS)
            if deadline > now >= self._probation_ends.get(each, 0):
                deadlines.append(deadline)
                continue
            cause = each.error or "no answer"
            log.warning("going on without a kind", kind=each.kind.resource, error=cause)
            awaited.remove(each)
            self._unavailable.append(each)
        if self._timer:
            self._timer.cancel()
        if deadlines:
            self._timer = asyncio.get_running_loop().call_later(min(deadlines) - now, self._update)
        self._ingest.mark(
            [each.kind for each in awaited],
            [(each.kind, each.listed) for each in self._unavailable],
        )
