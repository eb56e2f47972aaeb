"""A replica's life: it stands by, serves a term while it holds the Lease, and stands by again."""

import asyncio
import math
import socket
import uuid
from collections.abc import Callable
from functools import partial

import structlog

from berth.kube.client.api import Api
from berth.kube.client.login import Login
from berth.kube.informer.ingest import Cache
from berth.kube.informer.relist import Sync
from berth.kube.leader_election import Elector, Leadership
from berth.kube.write.queue import LESSER_AT_ONCE, URGENT_AT_ONCE
from berth.service import memory
from berth.service.background_thread import SideLoop
from berth.service.leader_loop import Term
from berth.service.metrics import Metrics
from berth.service.tasks import race

log = structlog.get_logger()

_DRAIN_SECONDS = 0.5
"""After SIGTERM, queued writes have this long to be sent."""
_ANSWER_SECONDS = 2.0


class Replica:
    def __init__(
        self, cache: Cache, metrics: Metrics, crashed: Callable[[BaseException], None]
    ) -> None:
        self._cache, self._metrics, self._crashed = cache, metrics, crashed
        self._settings = cache.ledger.settings
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._leadership = Leadership()
        self._news = asyncio.Event()
        self._writes_in_doubt = False
        self.term: Term | None = None

    async def run_alone(self, login: Login) -> None:
        await self._warm_up()
        self._leadership.extend(math.inf)
        await self._serve(login, self._leadership.term)

    async def run_elected(self, login: Login, sync: Sync, side: SideLoop) -> None:
        await self._warm_up()
        notify = partial(asyncio.get_running_loop().call_soon_threadsafe, self._news.set)
        # In this order, the last writes are made under a Lease that is still being renewed.
        await race(self._take_turns(login, sync), side.run(self._campaign(login, notify)))

    async def _warm_up(self) -> None:
        await self._cache.fresh.wait()
        log.info("synced", nodes=self._cache.ledger.nodes.count, pods=len(self._cache.ledger.pods))
        memory.settle()

    async def _campaign(self, login: Login, notify: Callable[[], object]) -> None:
        """On the side loop, with connections of its own, which no burst of binds can use up."""
        login, name = login.copy(), self._settings.scheduler_names[0]
        async with Api(login, connections=2) as api:
            election = self._settings.leader_election
            elector = Elector(api, election, name, self._identity, self._leadership)
            try:
                await race(elector.run(notify), login.keep_fresh())
            finally:
                # A write that may yet land needs the time that a Lease takes to expire.
                if self._writes_in_doubt:
                    log.warning("leaving the Lease to expire", cause="a write is unanswered")
                else:
                    await elector.release()

    async def _take_turns(self, login: Login, sync: Sync) -> None:
        while True:
            await race(self._stand_by(), self._until_term_is_not(None))
            if (number := self._leadership.current) is not None:
                sync.doubt_all()
                await race(self._serve(login, number), self._until_term_is_not(number))
                log.warning("no longer the leader")

    async def _until_term_is_not(self, number: int | None) -> None:
        while self._leadership.current == number:
            await self._news.wait()
            self._news.clear()

    async def _stand_by(self) -> None:
        """With no cycle to take them, the ledger's notes of what changed would pile up."""
        while True:
            self._cache.changed.clear()
            self._cache.ledger.take_changes()
            await asyncio.sleep(1)

    async def _serve(self, login: Login, number: int) -> None:
        await self._cache.fresh.wait()
        log.info("scheduling", names=self._settings.scheduler_names, identity=self._identity)
        check = partial(self._leadership.check, number)
        connections = URGENT_AT_ONCE + LESSER_AT_ONCE
        async with Api(
            login, connections=connections, before_write=check, direct_posts=True
        ) as api:
            self.term = term = Term(api, self._cache, self._metrics, self._identity, self._crashed)
            try:
                await term.run()
            finally:
                if self._leadership.current == number:
                    asyncio.get_running_loop().call_later(_DRAIN_SECONDS, self._leadership.retire)
                    cut_off = await term.outbox.close(_DRAIN_SECONDS + _ANSWER_SECONDS)
                    self._writes_in_doubt = cut_off and api.writes_abandoned > 0
                else:
                    await term.outbox.close(0)
                    self._cache.ledger.start_afresh()
                self.term = None
