"""Times changes in the cluster, taking as little CPU from it as a watch can.

The API server filters the changes and sends only their metadata, as protobuf, which is its cheapest
encoding. Of each message, only the type is decoded here.
"""

import asyncio
import ssl
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Self

import aiohttp

from berth.kube.client.api import METADATA_LIST, Client
from tests.benchmarks import frames
from tests.benchmarks.row import RunError

ADDED, MODIFIED, DELETED, ERROR = b"ADDED", b"MODIFIED", b"DELETED", b"ERROR"
METADATA = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
STALL_SECONDS = 120.0


class Observer:
    """Watches while its context is open. `check` raises if waiting has become pointless.

    `times[ADDED]` says when each object came to match `fields`; `times[DELETED]`, when each went.
    """

    def __init__(
        self, api: Client, what: str, path: str, fields: str, check: Callable[[], None]
    ) -> None:
        self.times: dict[bytes, list[float]] = defaultdict(list)
        self._api = api
        self._what = what
        self._path = path
        self._fields = fields
        self._check = check
        self._wanted = (ADDED, 0)
        self._reached = asyncio.Event()

    async def __aenter__(self) -> Self:
        now = await self._api.request("GET", self._path, query={"limit": "1"}, accept=METADATA_LIST)
        self._reader = asyncio.create_task(self._follow(now["metadata"]["resourceVersion"]))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.gather(self._reader, return_exceptions=True)

    async def until(self, count: int, change: bytes = ADDED) -> float:
        """Wait for the `count`th such change, and return the time at which it was seen."""
        times = self.times[change]
        began = time.monotonic()
        self._wanted = (change, count)
        while len(times) < count:
            self._check()
            progress = f"after {len(times):,} of {count:,} {self._what}"
            if self._reader.done():
                raise RunError(f"the watch broke {progress}: {self._reader.exception()!r}")
            if time.monotonic() - max([began, *times[-1:]]) > STALL_SECONDS:
                raise RunError(f"nothing happened for {STALL_SECONDS:g} s {progress}")
            self._reached.clear()
            next_check = asyncio.get_running_loop().call_later(1, self._reached.set)
            await self._reached.wait()
            next_check.cancel()
        return times[count - 1]

    async def _follow(self, version: str) -> None:
        login = self._api.login
        trust = ssl.create_default_context(cafile=login.configuration.ssl_ca_cert)
        query = {"watch": "true", "fieldSelector": self._fields}
        async with aiohttp.ClientSession(
            headers={"Authorization": login.authorization, "Accept": METADATA},
            timeout=aiohttp.ClientTimeout(connect=10),
            raise_for_status=True,
        ) as session:
            while True:  # In a burst, the API server ends any watch that it cannot keep up with.
                async with session.get(
                    login.server + self._path,
                    params=query | {"resourceVersion": version},
                    ssl=trust,
                ) as reply:
                    if last := await self._read(reply.content):
                        version = frames.version_of(last)

    async def _read(self, stream: aiohttp.StreamReader) -> bytes | None:
        """Note the changes until the stream ends, and return the last message."""
        buffer, message = bytearray(), None
        async for chunk in stream.iter_any():
            now = time.monotonic()
            buffer += chunk
            for message in frames.take_messages(buffer):
                if (change := frames.type_of(message)) == ERROR:
                    raise RunError(message.decode(errors="replace"))
                self.times[change].append(now)
            change, count = self._wanted
            if len(self.times[change]) >= count:
                self._reached.set()
        return message
