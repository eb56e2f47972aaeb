"""The leader's loop: run a cycle after each change or timer, and dispatch its writes."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from berth.kube.client.api import Client
from berth.kube.informer.ingest import Ingest
from berth.kube.write.context import WriteContext
from berth.kube.write.dispatch import dispatch
from berth.kube.write.queue import WriteQueue
from berth.model.times import NEVER
from berth.scheduler.scheduler import Scheduler
from berth.service.metrics import Metrics
from berth.service.publisher import Publisher
from berth.service.tasks import run_until_first_exits

_SLICE_SECONDS = 0.02
"""The time budget of one cycle, so that writes and events proceed during a long backlog."""
_MIN_PAUSE_SECONDS = 0.002
_USAGE_SECONDS = 20.0
"""How often usage is stored, which is as much as a crash can lose."""
_FIRST_USAGE_SECONDS = 5.0
"""Sooner, so that leaders that last only a short while still store it."""


class LeaderLoop:
    def __init__(
        self,
        api: Client,
        ingest: Ingest,
        metrics: Metrics,
        identity: str,
        crashed: Callable[[BaseException], None],
    ) -> None:
        self._ingest, self._metrics = ingest, metrics
        ingest.ledger.advance(time.time())
        self.scheduler = Scheduler(ingest.ledger)
        self.write_queue = WriteQueue(crashed)
        self._context = WriteContext(
            api, ingest, self.scheduler, self.write_queue, metrics, identity
        )
        self._publisher = Publisher(self._context)

    async def run(self) -> None:
        await run_until_first_exits(
            self._run_cycles(), self._keep_storing_usage(), self._publisher.run()
        )

    def store_usage(self) -> None:
        """Nothing is stored while the ledger is stale, since it may show pods that have ended."""
        if self._ingest.synced.is_set():
            for decision in self.scheduler.store_usage(time.time()):
                dispatch(self._context, decision)

    async def _keep_storing_usage(self) -> None:
        await asyncio.sleep(_FIRST_USAGE_SECONDS)
        while True:
            await self._ingest.synced.wait()
            self.store_usage()
            await asyncio.sleep(_USAGE_SECONDS)

    async def _run_cycles(self) -> None:
        ingest = self._ingest
        while True:
            await self.write_queue.has_room.wait()
            await ingest.synced.wait()
            ingest.changed.clear()
            took = self._cycle()
            # kopf handles one object per event loop iteration, so sleep(0) is not enough.
            await asyncio.sleep(max(min(took, _SLICE_SECONDS) / 2, _MIN_PAUSE_SECONDS))
            if (wait := self.scheduler.next_cycle_at - time.time()) > 0:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(None if wait == NEVER else wait):
                        await ingest.changed.wait()

    def _cycle(self) -> float:
        started = time.perf_counter()
        deadline = started + _SLICE_SECONDS
        decisions = self.scheduler.run_cycle(time.time(), lambda: time.perf_counter() < deadline)
        self.write_queue.expect_binds(self.scheduler.has_backlog)
        for decision in decisions:
            dispatch(self._context, decision)
        self._publisher.touch()
        took = time.perf_counter() - started
        self._metrics.cycle.observe(took)
        return took
