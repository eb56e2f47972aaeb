"""POST and PATCH over plain keep-alive connections, for the writes that each pod needs.

A Binding and its event cost more CPU in aiohttp's client than everything else that Berth does for
the pod, bar the watch. This client only writes, parses with llhttp, and costs a third as much.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import NamedTuple, cast
from urllib.parse import quote, urlsplit

import httptools

from berth.kube.client.login import Login

_IDLE_SECONDS = 15.0
"""A connection idle for longer is not reused: a proxy or NAT may have dropped it silently."""
_HANDSHAKES_AT_ONCE = 8
"""Were a new leader to open all its connections together, its first Binding would wait for all."""


class Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.used_at = 0.0
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpResponseParser(self)
        self._reply: asyncio.Future[Reply] | None = None
        self._retry_after = ""
        self._body: list[bytes] = []

    async def exchange(self, request: bytes, timeout: float) -> Reply:
        self._reply = self._loop.create_future()
        self._retry_after, self._body = "", []
        self.transport.write(request)
        timer = self._loop.call_later(timeout, self._fail, TimeoutError)
        try:
            return await self._reply
        finally:
            timer.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        self._fail(ConnectionError("the connection ended before the answer"))

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"retry-after":
            self._retry_after = value.decode(errors="replace")

    def on_body(self, body: bytes) -> None:
        self._body.append(body)

    def on_message_complete(self) -> None:
        status, reply = self._parser.get_status_code(), self._reply
        if status < 200:
            return
        if reply and not reply.done():
            reply.set_result(Reply(status, self._retry_after, b"".join(self._body)))
            if self._parser.should_keep_alive():
                return
        self.transport.close()

    def _fail(self, error: OSError | type[OSError]) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_exception(error)


class PostPool:
    """A pool with one connection per request in flight. The caller must limit concurrency."""

    def __init__(self, login: Login, before_write: Callable[[], None]) -> None:
        self._server, self._before_write = urlsplit(login.server), before_write
        self._tls = login.tls() if self._server.scheme == "https" else None
        self._tls_name = login.configuration.tls_server_name if self._tls else None
        self._idle: deque[_Connection] = deque()
        self._handshakes = asyncio.Semaphore(_HANDSHAKES_AT_ONCE)

    async def send(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes, timeout: float
    ) -> Reply:
        """Raises OSError, of which TimeoutError is one, if no answer comes."""
        lines = "".join(f"{name}: {value.strip()}\r\n" for name, value in headers.items())
        head = (
            f"{method} {self._server.path}{quote(path)} HTTP/1.1\r\n"
            f"Host: {self._server.netloc}\r\n{lines}Content-Length: {len(body)}\r\n\r\n"
        )
        deadline = time.monotonic() + timeout
        connection = self._reuse() or await self._connect(timeout)
        try:
            self._before_write()
            reply = await connection.exchange(head.encode() + body, deadline - time.monotonic())
        except BaseException:
            connection.transport.abort()  # A late response must not reach the next request.
            raise
        connection.used_at = time.monotonic()
        self._idle.append(connection)
        return reply

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.close()

    def _reuse(self) -> _Connection | None:
        oldest = time.monotonic() - _IDLE_SECONDS
        while self._idle and self._idle[0].used_at < oldest:
            self._idle.popleft().transport.close()
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        return None

    async def _connect(self, timeout: float) -> _Connection:
        host, port = str(self._server.hostname), self._server.port or (443 if self._tls else 80)
        async with asyncio.timeout(timeout), self._handshakes:
            if freed := self._reuse():
                return freed
            _, connection = await asyncio.get_running_loop().create_connection(
                _Connection, host, port, ssl=self._tls, server_hostname=self._tls_name
            )
        return connection
