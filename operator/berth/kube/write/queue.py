"""The queues of writes: Bindings and evictions first, statuses next, and events when there is time.

The API server is the bottleneck, so statuses and events wait while urgent writes are in flight.
All three queues are bounded: the cycle pauses while the first is full, the second keeps one write
for each object, and the third sheds.
"""

import asyncio
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable
from contextlib import asynccontextmanager
from typing import Any

import structlog

from berth.kube.client.api import ApiError
from berth.kube.leader_election import NotLeaderError

log = structlog.get_logger()

Write = Callable[[], Awaitable[object]]

URGENT_AT_ONCE = 96
BACKGROUND_AT_ONCE = 64
MOST_URGENT = 512
MOST_EVENTS = 50_000
_FIRST_RETRY = 0.5
_LONGEST_RETRY = 30.0


class WriteQueue:
    def __init__(self, crashed: Callable[[BaseException], None]) -> None:
        self._crashed = crashed
        self._tasks: set[asyncio.Task[None]] = set()
        self._slots = asyncio.Semaphore(URGENT_AT_ONCE)
        self.urgent = 0
        self.has_room = asyncio.Event()
        self.has_room.set()
        self.statuses: OrderedDict[Hashable, tuple[Write, float]] = OrderedDict()
        self.events: deque[Write] = deque()
        self._latest: dict[Hashable, Write] = {}
        self._background = 0
        self._backlog = False
        self._closed = False

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Run urgent work, which makes each of its requests inside `slot`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        self.urgent += 1
        if self.urgent >= MOST_URGENT:
            self.has_room.clear()
        try:
            async with self._slots:
                yield
        finally:
            self.urgent -= 1
            if self.urgent < MOST_URGENT // 2:
                self.has_room.set()
            self._pump()

    def expect_binds(self, more: bool) -> None:
        """Hold statuses and events back: the cycle has a backlog, so more Bindings are coming."""
        self._backlog = more
        self._pump()

    def enqueue_status(self, key: Hashable, write: Write, *, first: bool = False) -> None:
        """Write in the background, until it succeeds or a later write with this key replaces it."""
        self._latest[key] = write
        self.statuses[key] = write, _FIRST_RETRY
        if first:
            self.statuses.move_to_end(key, last=False)
        self._pump()

    def enqueue_event(self, write: Write) -> bool:
        if len(self.events) >= MOST_EVENTS:
            return False
        self.events.append(write)
        self._pump()
        return True

    async def close(self, grace: float) -> bool:
        """Let what is under way finish, for a while, and drop the rest.

        Returns whether an urgent request was cut off, and so may yet land. A status or an event
        that lands late does no harm.
        """
        self.expect_binds(False)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + grace
        while self._tasks and loop.time() < deadline:
            await asyncio.wait(self._tasks, timeout=deadline - loop.time())
        self._closed, in_doubt = True, self.urgent > 0
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        return in_doubt

    def _queue(self, key: Hashable, write: Write, retry_in: float) -> None:
        if self._latest.get(key) is write:
            self.statuses[key] = write, retry_in
            self._pump()

    def _pump(self) -> None:
        while not self._closed and (self.statuses or self.events):
            spare = not self._backlog and self.urgent + self._background < BACKGROUND_AT_ONCE
            if self.statuses and (spare or not self._background):
                key = next(iter(self.statuses))
                work = self._write_status(key, *self.statuses.pop(key))
            elif self.events and spare:
                work = self._write_event(self.events.popleft())
            else:
                return
            self._background += 1
            self.start(work)

    async def _write_status(self, key: Hashable, write: Write, retry_in: float) -> None:
        try:
            await write()
        except ApiError as error:
            log.warning("cannot write; will try again", what=str(key), error=str(error))
            later = min(2 * retry_in, _LONGEST_RETRY)
            asyncio.get_running_loop().call_later(retry_in, self._queue, key, write, later)
        else:
            if self._latest.get(key) is write:
                del self._latest[key]
        finally:
            self._background -= 1
        self._pump()

    async def _write_event(self, write: Write) -> None:
        try:
            await write()
        except ApiError as error:
            log.debug("cannot write an event", error=str(error))
        finally:
            self._background -= 1
        self._pump()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, NotLeaderError):
            self._crashed(error)
