"""kopf's watches, configured to lose no event, write nothing and survive any outage.

kopf does not report when it relists or is disconnected. So it is given a session whose middleware
detects both from its requests, and also keeps its credentials current.
"""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol

import aiohttp
import kopf
import structlog

from berth.kube.client.api import PAGE_SIZE
from berth.kube.client.login import Login
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import KINDS, Kind

log = structlog.get_logger()

_RESTART_SECONDS = 1.0


class Listener(Protocol):
    def interrupted(self, kind: Kind) -> None:
        """Events of this kind may be missing from now on."""

    def watching(self, kind: Kind, close_watch: Callable[[], None]) -> None: ...

    def handled(self, kind: Kind, version: int) -> None: ...


class _NoDiffs(kopf.DiffBaseStorage):
    """Disables kopf's diffing, which copies each body and drops those with a bad annotation."""

    def build(self, **_: Any) -> Any:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


class Watches:
    def __init__(self, login: Login, ingest: Ingest, listener: Listener) -> None:
        self._login = login
        self._ingest = ingest
        self._listener = listener
        self._by_path = {kind.path(): kind for kind in KINDS}
        self._restart: asyncio.Future[None] | None = None

    async def run(self, started: Callable[[], None]) -> None:
        """`started` is called each time kopf has taken over the signal handlers."""
        while True:
            # Not kopf.operator(), which on its way out cancels every task of the loop.
            tasks = await kopf.spawn_tasks(
                registry=self._registry(), settings=_settings(), clusterwide=True, standalone=True
            )
            started()
            self._restart = asyncio.get_running_loop().create_future()
            try:
                await asyncio.wait([*tasks, self._restart], return_when=asyncio.FIRST_COMPLETED)
            finally:
                for kind in KINDS:
                    self._listener.interrupted(kind)
                for task in tasks:
                    task.cancel()
                results = await asyncio.gather(*tasks, return_exceptions=True)
            errors = [repr(each) for each in results if isinstance(each, Exception)]
            log.warning("starting the watches again", errors=errors)
            await asyncio.sleep(_RESTART_SECONDS)

    def restart(self) -> None:
        if self._restart and not self._restart.done():
            self._restart.set_result(None)

    def _registry(self) -> kopf.OperatorRegistry:
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._session)
        for kind in KINDS:
            version = kind.api_version.rpartition("/")[2]
            on_event = kopf.on.event(
                kind.group, version, kind.plural, id=kind.resource, registry=registry
            )
            on_event(self._handler(kind))
        return registry

    def _handler(self, kind: Kind) -> Any:
        async def handle(event: Any, **_: Any) -> None:
            metadata = event["object"]["metadata"]
            self._listener.handled(kind, int(metadata["resourceVersion"]))
            if event["type"] == "DELETED":
                self._ingest.remove(kind, metadata["uid"])
            else:
                self._ingest.put(kind, event["object"])

        return handle

    async def _session(self, **_: Any) -> kopf.AiohttpSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._login.tls()),
            headers={"User-Agent": "berth"},
            proxy=self._login.configuration.proxy,
            middlewares=[self._middleware],
        )
        return kopf.AiohttpSession(server=self._login.server, aiohttp_session=session)

    async def _middleware(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if authorization := self._login.authorization:
            request.headers["Authorization"] = authorization
        request.server_hostname = self._login.configuration.tls_server_name
        path = request.url.path
        kind = self._by_path.get(path[path.rfind("/api") :])
        is_watch = "watch" in request.url.query
        if kind and not is_watch:
            self._listener.interrupted(kind)
        try:
            response = await send(request)
        except BaseException:
            if kind:
                self._listener.interrupted(kind)
            raise
        if kind and not response.ok:
            self._listener.interrupted(kind)
        elif kind and is_watch:
            self._listener.watching(kind, response.close)
        if response.status == 401:
            await self._login.refresh(authorization)
        if response.status == 401 or (
            kind and (response.status in (403, 404) or response.status >= 500)
        ):
            # kopf stops retrying on these statuses, but always retries a connection error.
            response.release()
            raise aiohttp.ClientConnectionError(f"{response.status} {response.reason}")
        return response


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    # kopf strips its finalizer from whatever it watches, so it must be one that nobody uses.
    settings.persistence.finalizer = "berth.dev/never-used"
    settings.process.ultimate_exiting_timeout = None
    settings.queueing.idle_timeout = 0.1
    settings.queueing.error_delays = ()
    settings.queueing.exit_timeout = 0.2
    settings.watching.chunk_size = PAGE_SIZE
    settings.watching.server_timeout = 600
    settings.watching.connect_timeout = 10
    settings.networking.request_timeout = 60
    settings.networking.error_backoffs = (0.2, 0.5, 1, 1, 1, 2, 2, 2)
    return settings
