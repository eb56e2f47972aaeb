"""One kind's list and watch, and whether the ledger is current with them.

kopf calls `list` and `watch`, and its handler calls `handle` for each event that `watch` gave it.
No error reaches kopf, which gives up on some: they are logged and tried again here.
"""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, suppress
from functools import partial

import structlog

from berth.kube.client.api import METADATA, ApiError, Client, Watch, decode
from berth.kube.client.backoff import Backoff
from berth.kube.informer import versions
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import PODS, Kind, served

log = structlog.get_logger()

WATCH_SECONDS = 600

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_DEFINITION_SECONDS = 60
_ESTABLISHED_SECONDS = 1.0
_EXPIRED = b'{"type":"ERROR","object":{"code":410}}\n'
_PARSED_AT_A_TIME = 50
_FEW_OBJECTS = 250
_HEALTHY_SECONDS = 1.0
_BOOKMARK_SECONDS = 1.0
_STUCK_SECONDS = 3.0
_POLL_SECONDS = 0.02


class Reflector:
    def __init__(
        self, kind: Kind, api: Client, ingest: Ingest, changed: Callable[[], None]
    ) -> None:
        """`changed` is called when `current` changes, and for each page of a list."""
        self.kind, self._api, self._ingest, self._changed = kind, api, ingest, changed
        self._served = kind
        """The kind in the version that is being read."""
        self.current = False
        self.listed = False
        """Whether a list has ever come to its end."""
        self.progressed_at = 0.0
        """When a list last got further than any since the kind was current."""
        self._most_pages = 0
        self.error = ""
        self._absent = False
        self._expired = True
        """The watch cannot be resumed, so the kind must be listed."""
        self._doubts = 0
        """Counts the reasons for doubt, so that no list or check answers one that came after it."""
        self._watch: Watch | None = None
        self._to_confirm = asyncio.Event()
        self._version = 0
        """The watch has delivered every event up to this version."""
        self._unhandled: dict[int, Callable[[], None]] = {}
        """By version, the changes that kopf has been told of and has not handled yet."""
        self._vanished: set[str] = set()
        self._unreachable, self._refused = Backoff(0.1, 0.5), Backoff(0.1, 5)

    # What kopf calls

    async def list(self) -> int:
        """Make the ledger match a list, however many tries it takes. Returns the list's version."""
        others = self._other_versions()
        while True:
            self.doubt()
            self._unhandled.clear()
            doubts = self._doubts
            try:
                self._version = await self._load()
            except ApiError as error:
                if self.kind.optional and await self._is_absent(error):
                    if other := next(others, None):
                        self._served = other
                        continue
                    await self._await_definition()
                    others = self._other_versions()
                else:
                    self._absent = False
                    await self._failed(error)
            else:
                self._absent = self._expired = False
                self.listed = True
                self._confirm(doubts)
                return self._version

    async def watch(self, since: str) -> AsyncGenerator[bytes, None]:
        """The lines of a watch, with only the events that matter, and of those only the UID."""
        # kopf remembers each object until it is told of its deletion.
        while self._vanished:
            yield _line("DELETED", self._vanished.pop(), int(since))
        query = {"resourceVersion": since, "timeoutSeconds": str(WATCH_SECONDS)}
        opened_at = told_at = time.monotonic()
        try:
            if not self._expired:
                path = self._served.path()
                async with self._api.watch(path, query | {"allowWatchBookmarks": "true"}) as watch:
                    self._watch = watch
                    self._to_confirm.set()
                    async for lines in watch:
                        if events := b"".join(map(self._receive, lines)):
                            yield events
                        if (now := time.monotonic()) > told_at + _BOOKMARK_SECONDS:
                            # kopf resumes from the last version that it saw, and times silence.
                            told_at = now
                            yield _line("BOOKMARK", "", self._version)
        except ApiError as error:
            self._expired |= error.status in (404, 410)
            if self._watch is None:
                await self._failed(error)
        finally:
            opened, self._watch = self._watch, None
        if time.monotonic() > opened_at + _HEALTHY_SECONDS and opened:
            self._unreachable.reset()
            self._refused.reset()
        elif opened:
            self.doubt()
            await self._refused.pause()
        if self._expired:
            yield _EXPIRED

    def handle(self, version: int) -> None:
        """Apply an event to the ledger, unless a list has overtaken it."""
        if change := self._unhandled.pop(version, None):
            change()

    # Knowing that the ledger is current

    def doubt(self) -> None:
        """Count the kind as stale until a list or a check shows that it is not."""
        self._doubts += 1
        self._to_confirm.set()
        if self.current and not self._absent:
            self.current = False
            self._changed()

    async def keep_current(self) -> None:
        """Answer each doubt that leaves the watch intact, by a check instead of a list."""
        while await self._to_confirm.wait():
            self._to_confirm.clear()
            if self.current or self._expired or self._watch is None:
                continue
            doubts = self._doubts
            try:
                await self._check()
            except ApiError as error:
                if doubts == self._doubts and error.status == 410:
                    self._relist()
                elif doubts == self._doubts:
                    await self._failed(error)
            else:
                self._confirm(doubts)

    async def audit(self) -> Sequence[str]:
        """Compare the ledger with a list, and name the objects whose events the watch has lost.

        Events that are only late do not count. If any are lost, the kind is listed again.
        """
        ingest, kind, doubts = self._ingest, self._served, self._doubts
        if self._absent or not self.current:
            return ()
        try:
            diff = await versions.compare(self._api, ingest, kind)
            if any(diff.missed()):
                await self._catch_up(diff.version)
        except ApiError as error:
            log.warning("cannot list", kind=kind.resource, error=str(error))
            return ()
        missed = [*diff.missed()] if doubts == self._doubts else []
        if missed:
            self._relist()
        return missed

    async def _check(self) -> None:
        """That no event is due takes a second to show, so a few objects are compared instead."""
        ingest, kind = self._ingest, self._served
        if kind is PODS or len(ingest.ledger.stores[kind.model]) > _FEW_OBJECTS:
            await self._catch_up(await versions.latest(self._api, kind))
        elif any((diff := await versions.compare(self._api, ingest, kind)).missed()):
            await self._catch_up(diff.version)

    async def _catch_up(self, version: int) -> None:
        """Return once the ledger has every event up to this version, or a new doubt has come."""
        doubts = self._doubts
        while doubts == self._doubts and self._version < version:
            due = await versions.next_event(self._api, self._served, self._version)
            if due is None or due > version:
                break
            await self._await_event(due, doubts)
        await self._await_event(min(version, self._version), doubts)

    async def _await_event(self, version: int, doubts: int) -> None:
        """Wait until the event is handled. A watch that makes no progress is given up.

        Time is counted in polls, so that a pause of this process does not count against the watch.
        """
        waited, position = 0.0, None
        while doubts == self._doubts:
            oldest = next(iter(self._unhandled), self._version + 1)
            if version < oldest:
                return
            waited, position = (waited + _POLL_SECONDS if oldest == position else 0), oldest
            if waited > _STUCK_SECONDS:
                log.warning("the watch is far behind", kind=self.kind.resource)
                self._relist()
            await asyncio.sleep(_POLL_SECONDS)

    def _confirm(self, doubts: int) -> None:
        if doubts == self._doubts and not self.current:
            self.current, self.error, self._most_pages = True, "", 0
            self._changed()

    def _relist(self) -> None:
        self._expired = True
        self.doubt()
        if self._watch:
            self._watch.close()

    async def _failed(self, error: ApiError) -> None:
        """A server that is not reached is asked again soon, since that costs it nothing."""
        if self.error != str(error):
            self.error = str(error)
            log.warning("cannot read; will try again", kind=self.kind.resource, error=self.error)
        self.doubt()
        await (self._refused if error.status else self._unreachable).pause()

    # Lists and events

    async def _load(self) -> int:
        ingest, kind = self._ingest, self._served
        # UIDs are never reused, so one that was known before the list and is not in it is gone.
        vanished, count = ingest.uids(kind), 0
        async with aclosing(self._api.pages(kind.path(), decoder=kind.decoders.page)) as pages:
            async for page in pages:
                if (count := count + 1) > self._most_pages:
                    self._most_pages, self.progressed_at = count, time.monotonic()
                    self._changed()
                for index, raw in enumerate(page["items"]):
                    if index % _PARSED_AT_A_TIME == 0:
                        await asyncio.sleep(0)  # The next page is read meanwhile.
                    vanished.discard(raw["metadata"]["uid"])
                    ingest.put(kind, raw)
        self._remove(vanished)
        return int(page["metadata"]["resourceVersion"])

    def _remove(self, uids: set[str], *, may_return: bool = False) -> None:
        self._vanished |= uids
        for uid in uids:
            self._ingest.remove(self._served, uid, may_return=may_return)

    def _other_versions(self) -> Iterator[Kind]:
        return iter([each for each in self.kind.versions if each is not self._served])

    async def _is_absent(self, error: ApiError) -> bool:
        """A role that leaves out a kind gets 403 for it, installed or not."""
        with suppress(ApiError):
            if error.status == 403:
                return self.kind.name not in await served(self._api, self._served.api_version)
        return error.status == 404

    async def _await_definition(self) -> None:
        """The kind is not installed, so it has no objects. Return when that may have changed."""
        # A version that is no longer served keeps its objects, and may be served again.
        self._remove(self._ingest.uids(self._served), may_return=True)
        self._absent = self.listed = True
        self._confirm(self._doubts)
        # A definition is there a moment before its kind is served, or may lack this version.
        await asyncio.sleep(_ESTABLISHED_SECONDS)
        query = {"fieldSelector": f"metadata.name={self.kind.resource}"}
        with suppress(ApiError):
            async with self._api.watch(
                _DEFINITIONS, query, accept=METADATA, timeout=_DEFINITION_SECONDS
            ) as watch:
                await anext(watch, None)

    def _receive(self, line: bytes) -> bytes:
        """Decode and parse one event. Returns what kopf is to be told of it, if anything."""
        ingest, kind = self._ingest, self._served
        if self._expired:
            return b""
        try:
            event = decode(line, kind.decoders.event)
        except ApiError as error:
            event = {"type": "ERROR", "object": {"message": str(error)}}
        what, raw = event["type"], event["object"]
        if what == "ERROR":
            if raw.get("code") != 410:
                log.warning("the watch failed", kind=kind.resource, error=raw.get("message"))
            self._relist()
            return b""
        version = int(raw["metadata"]["resourceVersion"])
        if version <= self._version:
            return b""
        self._version = version
        if what == "BOOKMARK":
            return b""
        uid = raw["metadata"]["uid"]
        if what == "DELETED":
            self._unhandled[version] = partial(ingest.remove, kind, uid)
        elif (value := ingest.parse(kind, raw)) and not ingest.absorb(value):
            self._unhandled[version] = partial(ingest.add, value)
        else:
            return b""
        return _line(what, uid, version)


def _line(what: str, uid: str, version: int) -> bytes:
    metadata = {"uid": uid, "resourceVersion": str(version)}
    return json.dumps({"type": what, "object": {"metadata": metadata}}).encode() + b"\n"
