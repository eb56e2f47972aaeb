"""Requests to the API server, as plain dicts.

The generated client's methods build slow models, misreport a successful Binding and have no
timeout, so every request goes through this thin layer over its transport instead.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from http.client import responses
from typing import Any, Self, cast

import aiohttp
from kubernetes_asyncio.client.exceptions import ApiException
from kubernetes_asyncio.client.rest import RESTClientObject
from multidict import CIMultiDict

from berth.kube.client import deep_json
from berth.kube.client.fast_post import PostPool, Reply
from berth.kube.client.login import Login
from berth.kube.wellknown import MANAGER

Json = dict[str, Any]
Headers = Any
"""A CIMultiDict, as a header may be repeated. The transport takes one, but is typed for a dict."""

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

TIMEOUT_SECONDS = 10.0
LIST_TIMEOUT_SECONDS = 60.0
PAGE_SIZE = 500
MOST_TRIES = 5
_BUFFER_BYTES = 2**21
LONGEST_RETRY_AFTER = 30.0


class ApiError(Exception):
    """A request failed. Status 0 means no response, so a write may still have been applied."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def refused(self) -> bool:
        """Whether the request is known to have had no effect."""
        return 400 <= self.status < 500 and self.status != 408


class _Transport(RESTClientObject):
    """kubernetes-asyncio's transport, with TLS and the proxy as `Login` has settled them."""

    def __init__(self, login: Login, connections: int) -> None:
        settings: Any = login.configuration
        self.server_hostname = settings.tls_server_name
        self.proxy, self.proxy_headers = settings.proxy, settings.proxy_headers
        connector = aiohttp.TCPConnector(limit=connections, ssl=login.tls())
        self.pool_manager = aiohttp.ClientSession(connector=connector, read_bufsize=_BUFFER_BYTES)


class Watch:
    """The lines of an open watch, in the batches in which they arrive."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._chunks, self._rest = response.content.iter_any(), b""
        self.close = response.close

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> list[bytes]:
        *lines, self._rest = (self._rest + await anext(self._chunks)).split(b"\n")
        return lines


class Client:
    """A pool of connections. `before_write` runs just before each write, and may raise.

    Compression saves time on a slow link, and costs both ends CPU inside a cluster.
    """

    def __init__(
        self,
        login: Login,
        *,
        connections: int = 64,
        before_write: Callable[[], None] = lambda: None,
        direct_posts: bool = False,
        compression: bool = False,
    ) -> None:
        self.login = login
        self._encoding = "gzip" if compression and login.allows_compression else "identity"
        self._before_write = before_write
        self.writes_abandoned = 0
        """Writes that were cancelled while they awaited their answer."""
        self._transport = _Transport(login, connections)
        direct = direct_posts and not login.configuration.proxy
        self._poster = PostPool(login, before_write) if direct else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._poster:
            self._poster.close()
        await self._transport.close()

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: dict[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = TIMEOUT_SECONDS,
    ) -> bytes:
        """Make a request and return the reply unparsed. Waits out 429; logs in again on 401."""
        tries = 0
        while True:
            tries += 1
            headers = self._headers(accept, content_type)
            try:
                with _as_api_error(timeout):
                    if self._poster and method in ("POST", "PATCH") and not query:
                        data = json.dumps(body).encode()
                        reply = await self._poster.send(method, path, headers, data, timeout)
                    else:
                        reply = await self._exchange(method, path, body, query, headers, timeout)
            except asyncio.CancelledError:
                self.writes_abandoned += method != "GET"
                raise
            if 200 <= reply.status < 300:
                return reply.body
            if tries == MOST_TRIES or not await self._worth_repeating(reply, headers):
                raise ApiError(reply.status, _message(reply))

    @asynccontextmanager
    async def watch(
        self, path: str, query: dict[str, str], *, accept: str = JSON, timeout: float | None = None
    ) -> AsyncIterator[Watch]:
        """Open a watch. It is not tried again, and raises ApiError if it breaks or times out."""
        headers, query = self._headers(accept), query | {"watch": "true"}
        with _as_api_error(TIMEOUT_SECONDS):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                response: Any = await self._transport.request(
                    "GET",
                    self.login.server + path,
                    query,
                    headers,
                    _preload_content=False,
                    _request_timeout=timeout,
                )
            async with response:
                if not response.ok:
                    reply = Reply(response.status, "", await response.read())
                    if reply.status == 401:
                        await self.login.refresh(headers.get("Authorization"))
                    raise ApiError(reply.status, _message(reply))
                yield Watch(response)

    def _headers(self, accept: str, content_type: str = JSON) -> Headers:
        own = {
            "Accept": accept,
            "Accept-Encoding": self._encoding,
            "Content-Type": content_type,
            "User-Agent": MANAGER,
        }
        headers = CIMultiDict([*own.items(), *self.login.impersonation])
        if authorization := self.login.authorization:
            headers["Authorization"] = authorization
        return headers

    async def _exchange(
        self,
        method: str,
        path: str,
        body: Any,
        query: dict[str, str] | None,
        headers: Headers,
        timeout: float,
    ) -> Reply:
        if method != "GET":
            self._before_write()
        try:
            reply = await self._transport.request(
                method, self.login.server + path, query, headers, body, _request_timeout=timeout
            )
        except ApiException as error:
            retry_after = error.headers.get("Retry-After", "") if error.headers else ""
            return Reply(error.status or 0, retry_after, cast(bytes, error.body) or b"")
        return Reply(reply.status, "", reply.data)

    async def _worth_repeating(self, reply: Reply, headers: Headers) -> bool:
        if reply.status == 429 and not _is_budget_refusal(reply):
            asked = reply.retry_after
            await asyncio.sleep(min(float(asked), LONGEST_RETRY_AFTER) if asked.isdecimal() else 1)
            return True
        return reply.status == 401 and await self.login.refresh(headers.get("Authorization"))

    async def request(self, method: str, path: str, body: Any = None, **options: Any) -> Json:
        return decode(await self.send(method, path, body, **options))

    async def get(self, path: str) -> Json | None:
        """Read an object, or None if there is none."""
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self,
        path: str,
        query: dict[str, str] | None = None,
        *,
        accept: str = JSON,
        decoder: deep_json.Decoder = deep_json.WHOLE,
    ) -> AsyncGenerator[Json, None]:
        """List a collection as of one instant. Each page is fetched while the last is in use."""

        async def fetch(**position: str) -> Json:
            wanted = {**(query or {}), "limit": str(PAGE_SIZE), **position}
            reply = self.send(
                "GET", path, query=wanted, accept=accept, timeout=LIST_TIMEOUT_SECONDS
            )
            return decode(await reply, decoder)

        fetching = asyncio.create_task(fetch())
        try:
            while True:
                page = await fetching
                if token := page["metadata"].get("continue"):
                    fetching = asyncio.create_task(fetch(**{"continue": token}))
                yield page | {"items": page.get("items") or []}
                if not token:
                    return
        finally:
            if not (fetching.cancel() or fetching.cancelled()):
                fetching.exception()  # Or asyncio would log it.

    async def items(self, path: str, query: dict[str, str] | None = None) -> list[Json]:
        return [item async for page in self.pages(path, query) for item in page["items"]]


def decode(data: bytes, decoder: deep_json.Decoder = deep_json.WHOLE) -> Json:
    try:
        value: Json = deep_json.loads(data, decoder)
    except ValueError as error:
        raise ApiError(0, f"the reply is not JSON: {error}") from None
    return value


@contextmanager
def _as_api_error(timeout: float) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        raise ApiError(0, str(error) or f"no answer in {timeout:g} s") from None


def _is_budget_refusal(reply: Reply) -> bool:
    """The Eviction API answers for a disruption budget with 429 too, which is no throttling."""
    try:
        causes = json.loads(reply.body)["details"]["causes"]
        return any(each.get("reason") == "DisruptionBudget" for each in causes)
    except (ValueError, KeyError, TypeError):
        return False


def _message(reply: Reply) -> str:
    try:
        return str(json.loads(reply.body)["message"])
    except (ValueError, KeyError, TypeError):
        return f"{reply.status} {responses.get(reply.status, '')}".strip()
