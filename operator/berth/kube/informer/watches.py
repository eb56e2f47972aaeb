"""The only module that knows kopf. It runs kopf's watchers over the reflectors.

kopf decides when to list and when to resume a watch, and its handlers take every change that
matters into the ledger. Its requests go to `_Session`, which stands in for aiohttp's:

- Discovery is answered from the reflectors, so each has a watcher, installed or not.
- A list is loaded straight into the ledger, and kopf gets its version and no items.
- A watch gives kopf the UID and version of each change. The parsed object waits in the reflector,
  since kopf would decode it slowly, and fail if it is deeply nested.

kopf promises none of this. `tests/unit/kube/test_watches.py` fails if a new release changes it.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from types import SimpleNamespace
from typing import Any, NoReturn, Self, cast
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import kopf

from berth.kube.client.api import Json
from berth.kube.informer.reflector import Reflector
from berth.kube.kinds import Kind


async def run(reflectors: Sequence[Reflector], started: Callable[[], None]) -> NoReturn:
    """`started` is called once kopf has taken over the signal handlers."""
    session = _Session(reflectors)
    # Not kopf.operator(), which on its way out cancels every task of the loop.
    tasks = await kopf.spawn_tasks(
        registry=_registry(reflectors, session),
        settings=_settings(),
        clusterwide=True,
        standalone=True,
    )
    started()
    try:
        done, _ = await asyncio.wait([*tasks, session.bug], return_when=asyncio.FIRST_COMPLETED)
    finally:
        session.stopping = True
        _overlook_open_streams(asyncio.get_running_loop())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()
    raise RuntimeError("kopf has stopped")


def _overlook_open_streams(loop: asyncio.AbstractEventLoop) -> None:
    """A watcher that is stopped between two events leaves its nested generators open.

    The loop closes them at its end in no order, which makes some of them raise.
    """
    report = loop.get_exception_handler() or type(loop).default_exception_handler

    def handle(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if "asyncgen" not in context:
            report(loop, context)

    loop.set_exception_handler(handle)


def _registry(reflectors: Sequence[Reflector], session: "_Session") -> kopf.OperatorRegistry:
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server="", aiohttp_session=cast(aiohttp.ClientSession, session))

    def handler(reflector: Reflector) -> Any:
        async def handle(event: Any, **_: Any) -> None:
            reflector.handle(int(event["object"]["metadata"]["resourceVersion"]))

        return handle

    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(login)
    for each in reflectors:
        kind = each.kind
        on_event = kopf.on.event(
            kind.group, kind.version, kind.plural, id=kind.resource, registry=registry
        )
        on_event(handler(each))
    return registry


class _Response:
    """As much of aiohttp's response as kopf uses."""

    status = 200

    def __init__(self, body: Json | None = None, lines: AsyncGenerator[bytes, None] | None = None):
        self._body, self._lines = body, lines
        self.content = SimpleNamespace(iter_chunked=lambda _: lines)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._lines:
            await self._lines.aclose()

    async def json(self) -> Json | None:
        return self._body

    def close(self) -> None:
        pass


class _Session:
    """As much of aiohttp's session as kopf uses.

    An exception goes to `bug`, and the request hangs. In kopf it would orphan the other watchers,
    after which the process could not end.
    """

    closed = False

    def __init__(self, reflectors: Sequence[Reflector]) -> None:
        self.stopping = False
        self.headers: dict[str, str] = {}
        self.bug: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._reflectors = {each.kind.path(): each for each in reflectors}
        self._discovery = _discovery([each.kind for each in reflectors])

    async def request(self, method: str, url: str, **_: Any) -> _Response:
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        try:
            if method != "get":
                raise RuntimeError(f"kopf tried to write: {method} {path}")
            if path in self._discovery:
                return _Response(self._discovery[path])
            if "watch" in query:
                return _Response(
                    lines=self._watch(self._reflectors[path], query["resourceVersion"])
                )
            version = await self._reflectors[path].list()
        except Exception as error:
            await self._fail(error)
        return _Response({"metadata": {"resourceVersion": str(version)}, "items": []})

    async def close(self) -> None:
        pass

    async def _watch(self, reflector: Reflector, since: str) -> AsyncGenerator[bytes, None]:
        try:
            async with aclosing(reflector.watch(since)) as lines:
                async for line in lines:
                    yield line
        except Exception as error:
            await self._fail(error)

    async def _fail(self, error: Exception) -> NoReturn:
        if self.stopping:
            raise asyncio.CancelledError from error  # Nothing would end a hang any more.
        if not self.bug.done():
            self.bug.set_exception(error)
        while True:
            await asyncio.Future()


def _discovery(kinds: Sequence[Kind]) -> dict[str, Json]:
    documents: dict[str, Json] = {"/api": {"versions": ["v1"]}}
    groups: dict[str, Json] = {}
    for kind in kinds:
        resource = {"name": kind.plural, "kind": kind.name, "singularName": "", "namespaced": False}
        listed = documents.setdefault(kind.root, {"resources": []})
        listed["resources"].append(resource | {"verbs": ["list", "watch"]})
        if kind.group:
            version = {"version": kind.version}
            group = groups.setdefault(kind.group, {"versions": [], "preferredVersion": version})
            group["versions"] += [version] * (version not in group["versions"])
    documents["/apis"] = {"groups": [each | {"name": name} for name, each in groups.items()]}
    return documents


class _NoDiffs(kopf.DiffBaseStorage):
    """Disables kopf's diffing, which only change handlers need."""

    def build(self, **_: Any) -> Any:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    settings.process.ultimate_exiting_timeout = None
    settings.queueing.idle_timeout = 0.1
    settings.queueing.error_delays = ()
    settings.queueing.exit_timeout = 0.2
    settings.watching.reconnect_backoff = 0
    return settings
