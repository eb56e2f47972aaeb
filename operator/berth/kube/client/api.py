"""Requests to the API server, as plain dicts.

The generated client's methods build slow models, misreport a successful Binding and have no
timeout, so every request goes through this thin layer over its transport instead.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from http.client import responses
from typing import Any, Self, cast

import aiohttp
from kubernetes_asyncio.client.exceptions import ApiException
from kubernetes_asyncio.client.rest import RESTClientObject

from berth.kube.client.fast_post import PostPool, Reply
from berth.kube.client.login import Login

Json = dict[str, Any]

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

TIMEOUT_SECONDS = 10.0
LIST_TIMEOUT_SECONDS = 60.0
PAGE_SIZE = 2000
MOST_TRIES = 5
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


class Client:
    """A pool of connections. `before_write` runs just before each write, and may raise."""

    def __init__(
        self,
        login: Login,
        *,
        connections: int = 64,
        before_write: Callable[[], None] = lambda: None,
        direct_posts: bool = False,
    ) -> None:
        self.login = login
        self._before_write = before_write
        self.writes_abandoned = 0
        """Writes that were cancelled while they awaited their answer."""
        self._transport = RESTClientObject(login.configuration, maxsize=connections)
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
            headers = {"Accept": accept, "Content-Type": content_type, "User-Agent": "berth"}
            if authorization := self.login.authorization:
                headers["Authorization"] = authorization
            try:
                if self._poster and method == "POST" and not query:
                    reply = await self._poster.post(
                        path, headers, json.dumps(body).encode(), timeout
                    )
                else:
                    reply = await self._exchange(method, path, body, query, headers, timeout)
            except asyncio.CancelledError:
                self.writes_abandoned += method != "GET"
                raise
            except (aiohttp.ClientError, OSError) as error:
                raise ApiError(0, str(error) or f"no answer in {timeout:g} s") from None
            if 200 <= reply.status < 300:
                return reply.body
            if tries == MOST_TRIES or not await self._worth_repeating(reply, authorization):
                raise ApiError(reply.status, _message(reply))

    async def _exchange(
        self,
        method: str,
        path: str,
        body: Any,
        query: dict[str, str] | None,
        headers: dict[str, str],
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

    async def _worth_repeating(self, reply: Reply, authorization: str | None) -> bool:
        if reply.status == 429:
            asked = reply.retry_after
            await asyncio.sleep(min(float(asked), LONGEST_RETRY_AFTER) if asked.isdecimal() else 1)
            return True
        return reply.status == 401 and await self.login.refresh(authorization)

    async def request(self, method: str, path: str, body: Any = None, **options: Any) -> Json:
        reply: Json = json.loads(await self.send(method, path, body, **options))
        return reply

    async def get(self, path: str) -> Json | None:
        """Read an object, or None if there is none."""
        try:
            return await self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self, path: str, query: dict[str, str] | None = None, *, accept: str = JSON
    ) -> AsyncIterator[Json]:
        """List a collection as of one instant, a page at a time."""
        query = {**(query or {}), "limit": str(PAGE_SIZE)}
        while True:
            page = await self.request(
                "GET", path, query=query, accept=accept, timeout=LIST_TIMEOUT_SECONDS
            )
            page["items"] = page.get("items") or []
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    async def items(self, path: str, query: dict[str, str] | None = None) -> list[Json]:
        return [item async for page in self.pages(path, query) for item in page["items"]]


def _message(reply: Reply) -> str:
    try:
        return str(json.loads(reply.body)["message"])
    except (ValueError, KeyError, TypeError):
        return f"{reply.status} {responses.get(reply.status, '')}".strip()
