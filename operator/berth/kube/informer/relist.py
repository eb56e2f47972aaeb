"""Reconcile the ledger with lists from the API server.

A watch reports neither what was deleted while it was down, nor when it has caught up. So each kind
is listed after each interruption, and periodically. Objects missing from the list are removed. The
kind is fresh once the ledger has every listed object, at the listed version or later.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import structlog

from berth.kube.client.api import METADATA_LIST, ApiError, Client
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import KINDS, Kind

log = structlog.get_logger()

_OVERTAKEN_SECONDS = 2.0
"""An event is lost if it has not come this long after one that is newer than the list."""
_SILENT_SECONDS = 10.0
"""An event also counts as lost if the watch delivers nothing for this long."""
_LAGGING_SECONDS = 30.0
_UNWATCHED_SECONDS = 30.0
_RETRY_SECONDS = 1.0
_POLL_SECONDS = 0.02


class _Listed(NamedTuple):
    namespace: str
    name: str
    version: int


@dataclass
class _ListDiff:
    """How the ledger differs from a list."""

    vanished: set[str]
    behind: dict[str, _Listed] = field(default_factory=dict)
    version: int = 0
    served: bool = True


@dataclass
class _Stream:
    close_watch: Callable[[], None] | None = None
    interruptions: int = 0
    handled_at: float = 0.0
    version: int = 0
    needs_relist: asyncio.Event = field(default_factory=asyncio.Event)
    connected: asyncio.Event = field(default_factory=asyncio.Event)


class Relister:
    def __init__(self, api: Client, ingest: Ingest, on_drift: Callable[[list[str]], None]) -> None:
        self._api = api
        self._ingest = ingest
        self._on_drift = on_drift
        self._streams = {kind: _Stream() for kind in KINDS}

    def interrupted(self, kind: Kind) -> None:
        self._streams[kind].connected.clear()
        self._mark_stale(kind)

    def watching(self, kind: Kind, close_watch: Callable[[], None]) -> None:
        self._streams[kind].close_watch = close_watch
        self._streams[kind].connected.set()

    def handled(self, kind: Kind, version: int) -> None:
        stream = self._streams[kind]
        stream.handled_at, stream.version = time.monotonic(), max(stream.version, version)

    def mark_all_stale(self) -> None:
        """Mark every kind stale until it is relisted: another leader may have been writing."""
        for kind in KINDS:
            self._mark_stale(kind)

    async def run(self, restart_watches: Callable[[], None]) -> None:
        self.mark_all_stale()
        await asyncio.gather(*(self._keep_fresh(kind, restart_watches) for kind in KINDS))

    async def audit(self) -> None:
        """Relist each kind, and report as drift the events that a connected watch lost.

        Events that are only late are not drift.
        """
        for kind, stream in self._streams.items():
            if stream.needs_relist.is_set() or not self._ingest.synced.is_set():
                return
            before = stream.interruptions
            try:
                missed, lost = await self._reconcile(kind, is_audit=True)
            except ApiError as error:
                log.warning("cannot list", kind=kind.resource, error=str(error))
                self._mark_stale(kind)
                return
            if missed and stream.interruptions == before:
                if lost:
                    self._on_drift([f"{kind.resource}: {name}" for name in missed])
                else:
                    log.warning("the watch is far behind", kind=kind.resource)
                if stream.close_watch:
                    stream.close_watch()
                self._mark_stale(kind)

    def _mark_stale(self, kind: Kind) -> None:
        self._streams[kind].interruptions += 1
        self._streams[kind].needs_relist.set()
        self._ingest.mark(kind, fresh=False)

    async def _keep_fresh(self, kind: Kind, restart_watches: Callable[[], None]) -> None:
        stream, unwatched_since = self._streams[kind], None
        while await stream.needs_relist.wait():
            before = stream.interruptions
            try:
                if not stream.connected.is_set() and await self._exists(kind):
                    # kopf misses a CRD that is created while it is not watching.
                    unwatched_since = unwatched_since or time.monotonic()
                    if (
                        time.monotonic() - max(unwatched_since, stream.handled_at)
                        > _UNWATCHED_SECONDS
                    ):
                        unwatched_since = None
                        restart_watches()
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(stream.connected.wait(), _RETRY_SECONDS)
                    continue
                unwatched_since = None
                await self._reconcile(kind, is_audit=False)
            except ApiError as error:
                log.warning("cannot list", kind=kind.resource, error=str(error))
                unwatched_since = None
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if stream.interruptions == before:
                stream.needs_relist.clear()
                self._ingest.mark(kind, fresh=True)

    async def _exists(self, kind: Kind) -> bool:
        try:
            await self._api.send("GET", kind.path(), query={"limit": "1"}, accept=METADATA_LIST)
        except ApiError as error:
            if error.status == 404 and kind.optional:
                return False
            raise
        return True

    async def _reconcile(self, kind: Kind, *, is_audit: bool) -> tuple[list[str], bool]:
        """Make the ledger match a list of this kind.

        Returns the names of the objects that the watch missed, and whether it lost those events
        rather than being behind.
        """
        ingest = self._ingest
        diff = await self._list(kind)
        lost = await self._await_watch(kind, diff, is_audit=is_audit and diff.served)
        known = ingest.ledger.stores[kind.model].by_uid
        missed = [known[uid].path for uid in diff.vanished]
        missed += [each.name for each in diff.behind.values()]
        for uid in diff.vanished:
            ingest.remove(kind, uid)
        for uid, each in diff.behind.items():
            if not ingest.has_seen(kind, uid, each.version):
                await ingest.fetch(self._api, kind, each.namespace, each.name, uid)
        return missed if diff.served else [], lost

    async def _list(self, kind: Kind) -> _ListDiff:
        ingest = self._ingest
        # UIDs are never reused, so one that was known before the list and is not in it is gone.
        diff = _ListDiff({each.uid for each in ingest.ledger.stores[kind.model] if kind.owns(each)})
        try:
            async for page in self._api.pages(kind.path(), accept=METADATA_LIST):
                diff.version = int(page["metadata"]["resourceVersion"])
                for metadata in (item["metadata"] for item in page["items"]):
                    uid, version = metadata["uid"], int(metadata["resourceVersion"])
                    diff.vanished.discard(uid)
                    if not ingest.has_seen(kind, uid, version):
                        namespace = metadata.get("namespace", "")
                        diff.behind[uid] = _Listed(namespace, metadata["name"], version)
        except ApiError as error:
            if error.status != 404 or not kind.optional:
                raise
            diff.served = False
        return diff

    async def _await_watch(self, kind: Kind, diff: _ListDiff, *, is_audit: bool) -> bool:
        """Wait for the watch to deliver what `diff` lacks. False if it is still behind at timeout.

        Time is counted in polls, so that a pause of this process does not count against the watch.
        """
        ingest, stream = self._ingest, self._streams[kind]
        silent = overtaken = 0.0
        for _ in range(round(_LAGGING_SECONDS / _POLL_SECONDS)):
            handled_at = stream.handled_at
            known = ingest.ledger.stores[kind.model].by_uid
            diff.vanished = {uid for uid in diff.vanished if uid in known}
            diff.behind = {
                uid: each
                for uid, each in diff.behind.items()
                if not ingest.has_seen(kind, uid, each.version)
            }
            if not (diff.behind or (diff.vanished and is_audit)):
                return True
            if overtaken > _OVERTAKEN_SECONDS or silent > (
                _SILENT_SECONDS if is_audit else _RETRY_SECONDS
            ):
                return True
            await asyncio.sleep(_POLL_SECONDS)
            silent = silent + _POLL_SECONDS if stream.handled_at == handled_at else 0
            overtaken += _POLL_SECONDS if stream.version >= diff.version else 0
        diff.vanished &= ingest.ledger.stores[kind.model].by_uid.keys()
        return False
