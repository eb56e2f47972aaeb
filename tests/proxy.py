"""A loopback proxy in front of a sandbox's API server, which misbehaves on request.

A fault is a coroutine function that is given `forward`, which makes the real request and returns
its reply. It returns what the client gets, or None to hang up without an answer.
"""

import asyncio
import contextlib
import json
import math
import re
import ssl
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import aiohttp
from aiohttp import web

from berth.sandbox.install import NAMESPACE, SERVICE_ACCOUNT
from berth.sandbox.processes import LOOPBACK, free_port

PASSED_ON = ("Authorization", "Accept", "Content-Type", "User-Agent", "Retry-After")
REQUESTS_KEPT = 10_000
LONGEST_LINE = 4 * 2**20


def _status(code):
    return {"kind": "Status", "status": "Failure", "code": code, "message": f"injected {code}"}


def fail(code, *, landed=False, retry_after=None, cause=None):
    async def fault(forward):
        if landed:
            await forward()
        details = {"details": {"causes": [{"reason": cause}]}} if cause else {}
        headers = {"Retry-After": str(retry_after)} if retry_after else None
        return web.json_response(_status(code) | details, status=code, headers=headers)

    return fault


def drop(*, landed=False):
    async def fault(forward):
        if landed:
            await forward()

    return fault


def delay(seconds):
    async def fault(forward):
        reply = await forward()
        await asyncio.sleep(seconds)
        return reply

    return fault


class Detour:
    """A fault that keeps a request back until `deliver`. Meanwhile the client gets `fault`."""

    def __init__(self, fault=None):
        self._fault = fault
        self._reply = asyncio.get_running_loop().create_future()
        self._forward = None

    async def __call__(self, forward):
        self._forward = forward
        return await (self._fault(forward) if self._fault else self._reply)

    async def deliver(self):
        """Returns the API server's status code."""
        self._reply.set_result(await self._forward())
        return self._reply.result().status


class Seen(NamedTuple):
    at: float
    line: str
    """Such as `POST /api/v1/namespaces/a/pods/b/binding`. A watch's method is WATCH."""
    authorization: str | None
    query: dict[str, str]


@dataclass(eq=False)
class Rule:
    pattern: str
    fault: Callable
    times: float
    when: Callable[[], bool]


class Proxy:
    """`kubeconfig` leads Berth's ServiceAccount through it."""

    def __init__(self, plane):
        self._plane = plane
        self._rules = []
        self._watches = set()
        self._lost = None
        self._held = (), None
        self.requests = deque(maxlen=REQUESTS_KEPT)

    async def __aenter__(self):
        await self.listen(port := free_port())
        self.kubeconfig = await kubeconfig_through(self._plane, port)
        return self

    async def listen(self, port):
        credentials = self._plane.credentials
        trust = ssl.create_default_context(cafile=credentials.certificate)
        self._session = aiohttp.ClientSession(
            self._plane.server,
            # Handshakes for each new leader's connections would stall every other request.
            connector=aiohttp.TCPConnector(limit=0, ssl=trust, keepalive_timeout=600),
            timeout=aiohttp.ClientTimeout(),
            read_bufsize=LONGEST_LINE,
        )
        identity = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        identity.load_cert_chain(credentials.certificate, credentials.serving_key)
        server = web.Server(self._handle, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, port, ssl_context=identity).start()

    async def __aexit__(self, *_):
        await self._session.close()
        await self._runner.cleanup()

    def inject(self, pattern, fault, *, times=math.inf, when=lambda: True):
        """Apply a fault to the requests whose line matches. The earliest rule wins."""
        self._rules.append(Rule(pattern, fault, times, when))

    def heal(self):
        self._rules.clear()
        self._lost = None

    def cut_off(self):
        self.inject("", drop())
        self.break_watches()

    def break_watches(self):
        for upstream, _ in list(self._watches):
            upstream.close()

    async def expire_watches(self, code=410):
        """End each watch with an error event. After 410 Gone its client has to list again."""
        line = json.dumps({"type": "ERROR", "object": _status(code)}).encode() + b"\n"
        for upstream, stream in list(self._watches):
            with contextlib.suppress(ConnectionError):
                await stream.write(line)
            upstream.close()

    def lose_events(self, text):
        """Silently leave out the watch events that contain `text`."""
        self._lost = text.encode()

    def hold_events(self):
        """The watches that are open now deliver nothing more until the returned event is set."""
        self._held = set(self._watches), asyncio.Event()
        return self._held[1]

    def seen(self, pattern):
        return [each for each in self.requests if re.search(pattern, each.line)]

    def lists(self, path):
        """The lists of a collection. A request for one item only asks for the latest version."""
        asked = self.seen(f"^GET .*{path}$")
        return [
            each for each in asked if each.query["limit"] != "1" and "continue" not in each.query
        ]

    def writes(self):
        """Access reviews are left out, since they are questions."""
        return [each.line for each in self.seen(r"^(?!GET|WATCH)(?!.*accessreviews$)")]

    async def _handle(self, request):
        watch = "watch" in request.query
        line = f"{'WATCH' if watch else request.method} {request.path}"
        reply = None
        with contextlib.suppress(aiohttp.ClientError, OSError):
            forward = partial(self._stream if watch else self._call, request, await request.read())
            authorization = request.headers.get("Authorization")
            self.requests.append(Seen(time.monotonic(), line, authorization, dict(request.query)))
            fault = self._fault_for(line)
            reply = await (fault(forward) if fault else forward())
        if reply is None and request.transport:
            request.transport.abort()
        return web.Response(status=502) if reply is None else reply

    def _fault_for(self, line):
        for rule in self._rules:
            if rule.times and re.search(rule.pattern, line) and rule.when():
                rule.times -= 1
                return rule.fault
        return None

    def _open(self, request, body):
        return self._session.request(
            request.method, request.rel_url, data=body or None, headers=_headers(request)
        )

    async def _call(self, request, body):
        async with self._open(request, body) as upstream:
            data = await upstream.read()
        return web.Response(status=upstream.status, body=data, headers=_headers(upstream))

    async def _stream(self, request, body):
        async with self._open(request, body) as upstream:
            stream = web.StreamResponse(status=upstream.status, headers=_headers(upstream))
            await stream.prepare(request)
            self._watches.add((upstream, stream))
            try:
                async for line in upstream.content:
                    if (upstream, stream) in self._held[0]:
                        await self._held[1].wait()
                    if not (self._lost and self._lost in line):
                        await stream.write(line)
            finally:
                self._watches.discard((upstream, stream))
        return stream


async def kubeconfig_through(plane, port):
    server = f"https://{LOOPBACK}:{port}"
    return await plane.kubeconfig_for(NAMESPACE, SERVICE_ACCOUNT, server=server)


def _headers(message):
    return {name: message.headers[name] for name in PASSED_ON if name in message.headers}
