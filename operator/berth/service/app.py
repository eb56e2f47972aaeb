"""`berth run`: the parts wired together, from the first list to the release of the Lease."""

import asyncio
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import structlog

from berth.kube import preflight
from berth.kube.client.api import Client
from berth.kube.client.login import Login
from berth.kube.informer import watches
from berth.kube.informer.informer import Informer
from berth.kube.informer.ingest import Ingest
from berth.ledger import audit
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.service import auditor, logs, memory
from berth.service.background_thread import BackgroundThread
from berth.service.endpoints import Endpoints
from berth.service.metrics import Metrics
from berth.service.replica import Replica
from berth.service.tasks import run_until_first_exits

log = structlog.get_logger()

_DIFFERENCES_LOGGED = 20
_START_SECONDS = 30.0


@dataclass(frozen=True)
class Options:
    settings: Settings
    kubeconfig: Path | None
    host: str
    port: int
    leader_elect: bool


class App:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._metrics = Metrics()
        self._ingest = Ingest(Ledger(options.settings, time.time()))
        self._replica = Replica(self._ingest, self._metrics, self._stop)
        self._side = BackgroundThread()
        self._stops: asyncio.Queue[BaseException | None] = asyncio.Queue()

    async def run(self) -> None:
        """Returns after SIGTERM or SIGINT, and raises if any part fails."""
        self._trap_signals()
        asyncio.get_running_loop().set_exception_handler(logs.on_loop_error)
        # A start that drags on leaves garbage with each retry.
        asyncio.get_running_loop().call_later(_START_SECONDS, memory.collect_normally)
        endpoints = Endpoints(self._ingest, self._metrics, self._update_metrics)
        await run_until_first_exits(
            self._until_stopped(),
            self._schedule(),
            endpoints.run(self._side, self._options.host, self._options.port),
        )
        log.info("stopped")

    async def _schedule(self) -> None:
        options, ingest, replica = self._options, self._ingest, self._replica
        login = await Login.load(options.kubeconfig)
        await preflight.check(login, options.settings, leader_elect=options.leader_elect)
        async with Client(login) as api:
            informer = Informer(api, ingest)
            await run_until_first_exits(
                replica.run_elected(login, informer, self._side)
                if options.leader_elect
                else replica.run_alone(login),
                auditor.run(ingest, informer, self._drifted, self._repair, self._audit_shares),
                informer.run(),
                watches.run(informer.reflectors, self._trap_signals),
                login.keep_fresh(),
            )

    def _update_metrics(self) -> None:
        term = self._replica.term
        self._metrics.leader.set(term is not None)
        self._metrics.synced.set(self._ingest.synced.is_set())
        scheduler, write_queue = (term.scheduler, term.write_queue) if term else (None, None)
        self._metrics.update(self._ingest.ledger, scheduler, write_queue)

    def _drifted(self, differences: list[str]) -> None:
        log.error("the ledger had drifted", differences=differences[:_DIFFERENCES_LOGGED])
        self._metrics.drift.inc(len(differences))

    def _repair(self) -> None:
        audit.repair(self._ingest.ledger)
        if term := self._replica.term:
            term.scheduler.context.shares.reset()
        self._ingest.changed.set()

    def _audit_shares(self) -> list[str]:
        term = self._replica.term
        return term.scheduler.context.shares.audit() if term else []

    def _trap_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._stop)

    def _stop(self, error: BaseException | None = None) -> None:
        self._stops.put_nowait(error)

    async def _until_stopped(self) -> None:
        if error := await self._stops.get():
            raise error
