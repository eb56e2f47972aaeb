"""`berth run`: the parts wired together, from the first list to the release of the Lease."""

import asyncio
import contextlib
import gc
import math
import signal
import socket
import time
import uuid
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import structlog

from berth.kube import preflight
from berth.kube.api import Api
from berth.kube.cache import Cache
from berth.kube.lease import Elector, Leadership
from berth.kube.login import Login
from berth.kube.sync import Sync
from berth.kube.watches import Watches
from berth.kube.write.outbox import LESSER_AT_ONCE, URGENT_AT_ONCE
from berth.ledger import audit
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.service import auditor
from berth.service.metrics import Metrics
from berth.service.side_loop import SideLoop
from berth.service.term import Term

log = structlog.get_logger()

_DRAIN_SECONDS = 1.5
_STALLED_SECONDS = 30.0
_DIFFERENCES_LOGGED = 20


@dataclass(frozen=True)
class Options:
    settings: Settings
    kubeconfig: Path | None
    host: str
    port: int
    leader_elect: bool


class App:
    def __init__(self, options: Options) -> None:
        self._options, self._settings = options, options.settings
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._metrics = Metrics()
        self._cache = Cache(Ledger(self._settings, time.time()))
        self._leadership = Leadership()
        self._elected = asyncio.Event()
        self._stopping: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._side = SideLoop()
        self._term: Term | None = None
        self._pulse = time.monotonic()
        self._elector: Elector | None = None

    async def run(self) -> None:
        """Returns after SIGTERM or SIGINT, and raises if any part fails."""
        options, election = self._options, self._settings.leader_election
        self._trap_signals()
        login = await Login.load(options.kubeconfig)
        await self._side.run(self._side.serve(options.host, options.port, self, self._metrics))
        async with Api(login) as api:
            await preflight.check(api, election.namespace if options.leader_elect else None)
            sync = Sync(api, self._cache, self._drifted)
            watches = Watches(login, self._cache, sync)
            lead = asyncio.create_task(self._lead(login, sync))
            others = [
                asyncio.create_task(each)
                for each in (
                    watches.run(self._trap_signals),
                    sync.run(watches.restart),
                    auditor.run(self._cache, sync, self._drifted, self._repair),
                    login.keep_fresh(),
                    self._beat(),
                    self._campaign(),
                )
            ]
            try:
                waits = [self._stopping, lead, *others]
                done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                for each in done:
                    each.result()
            finally:
                # The writers finish first, under a Lease that is still being renewed.
                for tasks in ([lead], others):
                    for task in tasks:
                        task.cancel()
                    await asyncio.wait(tasks, timeout=2 * _DRAIN_SECONDS)
                    if self._elector and tasks is not others:
                        await self._side.run(self._elector.release())
        log.info("stopped")

    def unhealthy(self) -> str:
        stalled = time.monotonic() - self._pulse
        return (
            f"the cycle has not yielded for {stalled:.0f} s" if stalled > _STALLED_SECONDS else ""
        )

    def unready(self) -> str:
        return "" if self._cache.fresh.is_set() else "the ledger is not in sync with the API server"

    async def update_metrics(self) -> None:
        term = self._term
        self._metrics.leader.set(term is not None)
        self._metrics.synced.set(self._cache.fresh.is_set())
        scheduler, outbox = (term.scheduler, term.outbox) if term else (None, None)
        self._metrics.update(self._cache.ledger, scheduler, outbox)

    async def _campaign(self) -> None:
        await self._cache.fresh.wait()
        log.info("synced", nodes=self._cache.ledger.nodes.count, pods=len(self._cache.ledger.pods))
        # What was loaded is mostly here to stay, so the collector need not look at it again.
        gc.collect()
        gc.freeze()
        if self._options.leader_elect:
            await self._side.run(self._elect())
        self._leadership.extend(math.inf)
        self._elected.set()
        await asyncio.Future()

    async def _elect(self) -> None:
        """On the side loop, with connections of its own, which no burst of binds can use up."""
        login = await Login.load(self._options.kubeconfig)
        async with Api(login, connections=2) as api:
            name = self._settings.scheduler_names[0]
            elector = Elector(
                api, self._settings.leader_election, name, self._identity, self._leadership
            )
            self._elector = elector
            await asyncio.gather(
                elector.run(partial(self._side.on_main, self._elected.set)), login.keep_fresh()
            )

    async def _lead(self, login: Login, sync: Sync) -> None:
        """A replica that loses the Lease forgets what it had in flight, and stands by again."""
        while True:
            self._elected.clear()
            if (number := self._leadership.current) is None:
                await self._elected.wait()
                continue
            if self._options.leader_elect:
                sync.doubt_all()
            serving = asyncio.create_task(self._serve(login, number))
            try:
                while self._leadership.current == number and not serving.done():
                    self._elected.clear()
                    change = asyncio.create_task(self._elected.wait())
                    await asyncio.wait([serving, change], return_when=asyncio.FIRST_COMPLETED)
                    change.cancel()
            finally:
                serving.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await serving
            log.warning("no longer the leader")

    async def _serve(self, login: Login, number: int) -> None:
        await self._cache.fresh.wait()
        log.info("scheduling", names=self._settings.scheduler_names, identity=self._identity)
        check = partial(self._leadership.check, number)
        async with Api(
            login, connections=URGENT_AT_ONCE + LESSER_AT_ONCE, before_write=check
        ) as api:
            self._term = term = Term(api, self._cache, self._metrics, self._identity, self._stop)
            try:
                await term.run()
            finally:
                await term.outbox.close(_DRAIN_SECONDS if self._leadership.current == number else 0)
                self._term = None
                self._cache.ledger.start_afresh()

    async def _beat(self) -> None:
        while True:
            self._pulse = time.monotonic()
            if self._term is None:
                self._cache.changed.clear()
                self._cache.ledger.take_changes()
            await asyncio.sleep(1)

    def _drifted(self, differences: list[str]) -> None:
        log.error("the ledger had drifted", differences=differences[:_DIFFERENCES_LOGGED])
        self._metrics.drift.inc(len(differences))

    def _repair(self) -> None:
        self._cache.ledger = audit.rebuilt(self._cache.ledger)
        if self._term:
            self._term.scheduler.context.ledger = self._cache.ledger
        self._cache.changed.set()

    def _trap_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._stop)

    def _stop(self, error: BaseException | None = None) -> None:
        if self._stopping.done():
            return
        if error:
            self._stopping.set_exception(error)
        else:
            self._stopping.set_result(None)
