"""A thread for leader election and the HTTP endpoints, so that no cycle can block them."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from berth.service import logs

T = TypeVar("T")


async def run_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine that runs on another thread's loop."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


class BackgroundThread:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(logs.on_loop_error)
        threading.Thread(target=self._loop.run_forever, name="side-loop", daemon=True).start()

    async def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` on the thread. If cancelled, cancel it and wait for its cleanup."""

        async def start() -> asyncio.Task[None]:
            return asyncio.create_task(work)

        task = await run_on(self._loop, start())
        try:
            await run_on(self._loop, asyncio.wait([task]))
        except asyncio.CancelledError:
            self._loop.call_soon_threadsafe(task.cancel)
            await run_on(self._loop, asyncio.wait([task]))
            raise
        task.result()
