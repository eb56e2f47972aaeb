"""The queues of writes: Bindings and evictions first, statuses next, and events when there is time.

The API server is the bottleneck, so statuses and events wait while urgent writes are in flight.
The cycle pauses while the first queue is full, the second keeps one write for each object, and the
third sheds. Each is a `Lane`, which namespaces share fairly. What waits behind a slow request does
not count towards a full queue, or one namespace could stop the cycle; the pods that fit bound it.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import structlog

from berth.kube.client.api import ApiError
from berth.kube.leader_election import NotLeaderError
from berth.kube.write.breaker import Breakers
from berth.kube.write.lane import FlowKey, Lane, Turn
from berth.model.pods import Pod

log = structlog.get_logger()

Write = Callable[[], Awaitable[object]]

URGENT_AT_ONCE = 96
BACKGROUND_AT_ONCE = 64
MOST_URGENT = 512
MOST_EVENTS = 50_000
_FIRST_RETRY = 0.5
_LONGEST_RETRY = 30.0
_POLL_SECONDS = 0.01


class _Status(NamedTuple):
    key: Hashable
    write: Write
    retry_in: float


class WriteQueue:
    def __init__(self, crashed: Callable[[BaseException], None]) -> None:
        self._crashed = crashed
        self._tasks: set[asyncio.Task[None]] = set()
        self._urgent: Lane[asyncio.Future[Turn[Any]]] = Lane(URGENT_AT_ONCE, self._pump)
        self.statuses: Lane[_Status] = Lane(BACKGROUND_AT_ONCE, self._pump)
        self.events: Lane[Write] = Lane(BACKGROUND_AT_ONCE, self._pump)
        self.breakers = Breakers()
        self.has_room = asyncio.Event()
        self.has_room.set()
        self._latest: dict[Hashable, Write] = {}
        self._errors: dict[Hashable, str] = {}
        """By key, the last error that was logged. A write that keeps failing so is logged once."""
        self._backlog = False
        self._closed = False

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Run urgent work, which makes each of its requests inside `slot`."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    @property
    def urgent(self) -> int:
        return self._urgent.waiting + self._urgent.in_flight

    @asynccontextmanager
    async def slot(self, pod: Pod, request: str) -> AsyncIterator[None]:
        """Wait for the turn of the pod's namespace. Raises ApiError while it is backed off from."""
        flow, breakers, turn = FlowKey(pod.namespace, request), self.breakers, None
        # Before the turn, so that those who wait for a trial keep no other job from its own.
        trial = await breakers.admit(flow, _job(pod)) if breakers.failing else None
        try:
            turn = await self._turn(flow)
            if breakers.failing and not trial:
                breakers.check(flow, _job(pod))
            try:
                yield
            except ApiError as error:
                # A connection that fails at once says nothing of the namespace.
                if error.status >= 500 or (turn.slow and not error.refused):
                    breakers.failed(flow, _job(pod), error, slow=turn.slow)
                elif error.status:
                    breakers.answered(flow)
                raise
            breakers.answered(flow)
        finally:
            if trial:
                trial.set()
            if turn:
                self._urgent.finish(turn)
            self._pump()

    async def _turn(self, flow: FlowKey) -> Turn[Any]:
        granted: asyncio.Future[Turn[Any]] = asyncio.get_running_loop().create_future()
        self._urgent.push(flow, granted, granted)
        self._pump()
        try:
            return await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self._urgent.finish(granted.result())
            raise

    def expect_binds(self, more: bool) -> None:
        """Hold statuses and events back: the cycle has a backlog, so more Bindings are coming."""
        self._backlog = more
        self._pump()

    def enqueue_status(
        self, flow: FlowKey, key: Hashable, write: Write, *, first: bool = False
    ) -> None:
        """Write in the background, until it succeeds or a later write with this key replaces it."""
        self._latest[key] = write
        self.statuses.push(flow, key, _Status(key, write, _FIRST_RETRY), first=first)
        self._pump()

    def enqueue_event(self, namespace: str, write: Write) -> bool:
        if self.events.waiting >= MOST_EVENTS:
            return False
        self.events.push(FlowKey(namespace, "event"), write, write)
        self._pump()
        return True

    async def close(self, grace: float, urgent_grace: float = 0) -> bool:
        """Let what is under way finish, and then urgent requests alone. Drop the rest.

        Returns whether an urgent request was cut off, and so may yet land. A status or an event
        that lands late does no harm.
        """
        self.expect_binds(False)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + grace
        while self._tasks and loop.time() < deadline:
            await asyncio.wait(self._tasks, timeout=deadline - loop.time())
        while self.urgent and loop.time() < deadline + urgent_grace:
            await asyncio.sleep(_POLL_SECONDS)
        self._closed, in_doubt = True, self.urgent > 0
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        return in_doubt

    def _retry(self, flow: FlowKey, status: _Status) -> None:
        if self._latest.get(status.key) is status.write:
            self.statuses.push(flow, status.key, status)
            self._pump()

    def _pump(self) -> None:
        while turn := self._urgent.pop():
            if turn.item.cancelled():
                self._urgent.finish(turn)
            else:
                turn.item.set_result(turn)
        load = self._urgent.load
        if load >= MOST_URGENT:
            self.has_room.clear()
        elif load < MOST_URGENT // 2:
            self.has_room.set()
        while not self._closed:
            background = self.statuses.prompt + self.events.prompt
            spare = not self._backlog and load + background < BACKGROUND_AT_ONCE
            if (spare or not background) and (status := self.statuses.pop()):
                self.start(self._write_status(status))
            elif spare and (event := self.events.pop()):
                self.start(self._write_event(event))
            else:
                return

    async def _write_status(self, turn: Turn[_Status]) -> None:
        key, write, retry_in = turn.item
        try:
            await write()
        except ApiError as error:
            if self._errors.get(key) != str(error):
                self._errors[key] = str(error)
                log.warning("cannot write; will try again", what=str(key), error=str(error))
            again = _Status(key, write, min(2 * retry_in, _LONGEST_RETRY))
            asyncio.get_running_loop().call_later(retry_in, self._retry, turn.flow.key, again)
        else:
            self._errors.pop(key, None)
            if self._latest.get(key) is write:
                del self._latest[key]
        finally:
            self.statuses.finish(turn)
        self._pump()

    async def _write_event(self, turn: Turn[Write]) -> None:
        try:
            await turn.item()
        except ApiError as error:
            log.debug("cannot write an event", error=str(error))
        finally:
            self.events.finish(turn)
        self._pump()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, NotLeaderError):
            self._crashed(error)


def _job(pod: Pod) -> Hashable:
    return pod.gang_key or next((each for each in pod.controllers if each.controller), pod.uid)
