"""A replica's states: standby, leader while it holds the Lease, then standby again."""

import asyncio
import math
import socket
import uuid
from collections.abc import Callable
from functools import partial

import structlog

from berth.kube.client.api import Client
from berth.kube.client.login import Login
from berth.kube.informer.informer import Informer
from berth.kube.informer.ingest import Ingest
from berth.kube.leader_election import Elector, Leadership
from berth.service import memory
from berth.service.background_thread import BackgroundThread
from berth.service.leader_loop import LeaderLoop
from berth.service.metrics import Metrics
from berth.service.tasks import run_until_first_exits

log = structlog.get_logger()

_DRAIN_SECONDS = 0.5
"""After SIGTERM, queued writes have this long to be sent."""
_ANSWER_SECONDS = 7.0
"""Then those sent have this long to be answered. A busy API server takes seconds, and giving up
costs a whole lease duration. It is less than a request's timeout, so that a hung write is noticed.
"""


class Replica:
    def __init__(
        self, ingest: Ingest, metrics: Metrics, crashed: Callable[[BaseException], None]
    ) -> None:
        self._ingest, self._metrics, self._crashed = ingest, metrics, crashed
        self._settings = ingest.ledger.settings
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._leadership = Leadership()
        self._news = asyncio.Event()
        self._writes_in_doubt = False
        self.term: LeaderLoop | None = None

    async def run_alone(self, login: Login) -> None:
        await self._warm_up()
        self._leadership.extend(math.inf)
        await self._serve(login, self._leadership.term)

    async def run_elected(self, login: Login, informer: Informer, side: BackgroundThread) -> None:
        await self._warm_up()
        notify = partial(asyncio.get_running_loop().call_soon_threadsafe, self._news.set)
        # In this order, the last writes are made under a Lease that is still being renewed.
        await run_until_first_exits(
            self._take_turns(login, informer), side.run(self._campaign(login, notify))
        )

    async def _warm_up(self) -> None:
        await self._ingest.synced.wait()
        log.info(
            "synced", nodes=self._ingest.ledger.nodes.count, pods=len(self._ingest.ledger.pods)
        )
        memory.settle()

    async def _campaign(self, login: Login, notify: Callable[[], object]) -> None:
        """Run leader election, on the background thread.

        It has its own connections, so that a burst of binds cannot delay a renewal.
        """
        login, name = login.copy(), self._settings.scheduler_names[0]
        async with Client(login, connections=3) as api:
            election = self._settings.leader_election
            elector = Elector(api, election, name, self._identity, self._leadership)
            try:
                await run_until_first_exits(elector.run(notify), login.keep_fresh())
            finally:
                # An unanswered write may still be applied, so make the next leader wait.
                if self._writes_in_doubt:
                    log.warning("leaving the Lease to expire", cause="a write is unanswered")
                else:
                    await elector.release()

    async def _take_turns(self, login: Login, informer: Informer) -> None:
        while True:
            await run_until_first_exits(self._stand_by(), self._until_term_is_not(None))
            if (number := self._leadership.current) is not None:
                informer.doubt()
                await run_until_first_exits(
                    self._serve(login, number), self._until_term_is_not(number)
                )
                log.warning("no longer the leader")

    async def _until_term_is_not(self, number: int | None) -> None:
        while self._leadership.current == number:
            await self._news.wait()
            self._news.clear()

    async def _stand_by(self) -> None:
        """Discard the ledger's recorded changes, which would pile up while no cycle runs."""
        while True:
            self._ingest.changed.clear()
            self._ingest.ledger.take_changes()
            await asyncio.sleep(1)

    async def _serve(self, login: Login, number: int) -> None:
        await self._ingest.synced.wait()
        log.info("scheduling", names=self._settings.scheduler_names, identity=self._identity)
        check = partial(self._leadership.check, number)
        # The write queue bounds the connections.
        async with Client(login, connections=0, before_write=check, direct_posts=True) as api:
            self.term = term = LeaderLoop(
                api, self._ingest, self._metrics, self._identity, self._crashed
            )
            try:
                await term.run()
            except asyncio.CancelledError:
                if self._leadership.current == number:
                    term.store_usage()
                raise
            finally:
                if self._leadership.current == number:
                    asyncio.get_running_loop().call_later(_DRAIN_SECONDS, self._leadership.retire)
                    cut_off = await term.write_queue.close(_DRAIN_SECONDS, _ANSWER_SECONDS)
                    self._writes_in_doubt = cut_off and api.writes_abandoned > 0
                else:
                    await term.write_queue.close(0)
                    self._ingest.ledger.reset_in_flight()
                self.term = None
