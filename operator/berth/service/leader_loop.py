"""One term as the leader: cycles, each woken by a change, and the writes that they decide."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from berth.kube.client.api import Api
from berth.kube.informer.ingest import Cache
from berth.kube.write.context import Desk
from berth.kube.write.dispatch import dispatch
from berth.kube.write.queue import Outbox
from berth.model.times import NEVER
from berth.scheduler.scheduler import Scheduler
from berth.service.metrics import Metrics

_SLICE_SECONDS = 0.02
"""A long backlog is worked off in slices, so that writes and events flow in between."""
_BREATH_SECONDS = 0.002


class Term:
    def __init__(
        self,
        api: Api,
        cache: Cache,
        metrics: Metrics,
        identity: str,
        crashed: Callable[[BaseException], None],
    ) -> None:
        self._cache, self._metrics = cache, metrics
        cache.ledger.advance(time.time())
        self.scheduler = Scheduler(cache.ledger)
        self.outbox = Outbox(crashed)
        self._desk = Desk(api, cache, self.scheduler, self.outbox, metrics, identity)

    async def run(self) -> None:
        cache = self._cache
        while True:
            await self.outbox.has_room.wait()
            await cache.fresh.wait()
            cache.changed.clear()
            took = self._cycle()
            # kopf takes in one object for each pass of the loop, so it needs a real pause.
            await asyncio.sleep(max(min(took, _SLICE_SECONDS) / 2, _BREATH_SECONDS))
            if (wait := self.scheduler.due - time.time()) > 0:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(None if wait == NEVER else wait):
                        await cache.changed.wait()

    def _cycle(self) -> float:
        started = time.perf_counter()
        deadline = started + _SLICE_SECONDS
        decisions = self.scheduler.run(time.time(), lambda: time.perf_counter() < deadline)
        self.outbox.expect_binds(self.scheduler.has_backlog)
        for decision in decisions:
            dispatch(self._desk, decision)
        took = time.perf_counter() - started
        self._metrics.cycle.observe(took)
        return took
