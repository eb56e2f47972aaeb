"""/healthz, /readyz and /metrics, served from the background thread about the main loop."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from berth.errors import SetupError
from berth.kube.informer.ingest import Ingest
from berth.service.background_thread import BackgroundThread, run_on
from berth.service.metrics import Metrics
from berth.service.tasks import run_until_first_exits

STALLED_SECONDS = 30.0
_SCRAPE_SECONDS = 0.5


class Endpoints:
    def __init__(
        self, ingest: Ingest, metrics: Metrics, update_metrics: Callable[[], None]
    ) -> None:
        self._ingest, self._metrics, self._update_metrics = ingest, metrics, update_metrics
        self._main = asyncio.get_running_loop()
        self._pulse = time.monotonic()

    async def run(self, side: BackgroundThread, host: str, port: int) -> None:
        await run_until_first_exits(side.run(self._serve(host, port)), self._beat())

    async def _beat(self) -> None:
        while True:
            self._pulse = time.monotonic()
            await asyncio.sleep(1)

    async def _serve(self, host: str, port: int) -> None:
        app = web.Application()
        app.router.add_get("/healthz", self._healthz)
        app.router.add_get("/readyz", self._readyz)
        app.router.add_get("/metrics", self._scrape)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SCRAPE_SECONDS)
        await runner.setup()
        try:
            await web.TCPSite(runner, host or None, port).start()
            await asyncio.Future()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise SetupError(
                f"cannot listen on {host}:{port} ({cause}): pass another --http-address"
            ) from None
        finally:
            await runner.cleanup()

    async def _healthz(self, _: web.Request) -> web.Response:
        if (stalled := time.monotonic() - self._pulse) > STALLED_SECONDS:
            return web.Response(status=503, text=f"the cycle has not yielded for {stalled:.0f} s\n")
        return web.Response(text="ok\n")

    async def _readyz(self, _: web.Request) -> web.Response:
        if stale := self._ingest.stale:
            return web.Response(
                status=503, text=f"not in sync: {', '.join(each.resource for each in stale)}\n"
            )
        if unavailable := [each.name for each in self._ingest.ledger.unavailable.values()]:
            return web.Response(text=f"degraded: cannot read {', '.join(unavailable)}\n")
        return web.Response(text="ok\n")

    async def _scrape(self, _: web.Request) -> web.Response:
        async def update() -> None:
            self._update_metrics()

        with contextlib.suppress(TimeoutError):  # On timeout, serve the previous values.
            await asyncio.wait_for(run_on(self._main, update()), _SCRAPE_SECONDS)
        body = generate_latest(self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
