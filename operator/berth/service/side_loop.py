"""The Lease and the HTTP endpoints, on a thread of their own so that no cycle can hold them up."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from berth.kube.login import SetupError
from berth.service.metrics import Metrics

T = TypeVar("T")

_SCRAPE_SECONDS = 0.5


class Health(Protocol):
    def unhealthy(self) -> str: ...

    def unready(self) -> str: ...

    async def update_metrics(self) -> None: ...


class SideLoop:
    def __init__(self) -> None:
        self._main = asyncio.get_running_loop()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="side-loop", daemon=True).start()

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Await a coroutine that runs on the other thread."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    def on_main(self, callback: Callable[[], object]) -> None:
        self._main.call_soon_threadsafe(callback)

    async def serve(self, host: str, port: int, health: Health, metrics: Metrics) -> None:
        def probe(fault: Callable[[], str]) -> Any:
            async def handle(_: web.Request) -> web.Response:
                text = fault()
                return web.Response(status=503 if text else 200, text=f"{text or 'ok'}\n")

            return handle

        async def scrape(_: web.Request) -> web.Response:
            update = asyncio.run_coroutine_threadsafe(health.update_metrics(), self._main)
            with contextlib.suppress(TimeoutError):  # Then the last values have to do.
                await asyncio.wait_for(asyncio.wrap_future(update), _SCRAPE_SECONDS)
            body = generate_latest(metrics.registry)
            return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

        app = web.Application()
        app.router.add_get("/healthz", probe(health.unhealthy))
        app.router.add_get("/readyz", probe(health.unready))
        app.router.add_get("/metrics", scrape)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = error.strerror or error
            raise SetupError(
                f"cannot listen on {host}:{port} ({cause}): pass another --http-address"
            ) from None
