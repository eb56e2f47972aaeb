"""A replica's way to the API server: a proxy in a process of its own.

On the tenants' busy event loop, a new leader's connections would take seconds to be accepted, and
the Lease would be lost with no fault played.
"""

import asyncio
import contextlib
import inspect
import logging
import multiprocessing
from types import SimpleNamespace

import uvloop

from berth.sandbox.processes import free_port
from tests.proxy import Proxy, kubeconfig_through


class Network:
    def __init__(self, plane):
        self._plane = plane

    async def __aenter__(self):
        plane, port = self._plane, free_port()
        upstream = SimpleNamespace(server=plane.server, credentials=plane.credentials)
        self.kubeconfig = await kubeconfig_through(plane, port)
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_main, args=(upstream, port, far_end), daemon=True)
        with far_end:
            self._process.start()
        await asyncio.to_thread(self._pipe.recv)
        return self

    async def __aexit__(self, *_):
        self._process.kill()
        await asyncio.to_thread(self._process.join)
        self._pipe.close()

    async def call(self, function, *args):
        """Run `function(proxy, *args)` in the proxy's process."""
        self._pipe.send((function, args))
        await asyncio.to_thread(self._pipe.recv)


def overlook_cut_connections():
    """They are cut on purpose, and uvloop reports each with a traceback."""
    logging.getLogger("asyncio").addFilter(lambda record: "SSL" not in record.getMessage())


def _main(upstream, port, pipe):
    overlook_cut_connections()
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        uvloop.run(_serve(Proxy(upstream), port, pipe))


async def _serve(proxy, port, pipe):
    await proxy.listen(port)
    while True:
        pipe.send(None)
        function, args = await asyncio.to_thread(pipe.recv)
        if inspect.isawaitable(result := function(proxy, *args)):
            await result
