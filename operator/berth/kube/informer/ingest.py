"""Parse objects from watch events and API responses, and put them into the ledger."""

import asyncio
import time

import structlog

from berth.kube.client.api import Client, Json
from berth.kube.kinds import KINDS, Kind, kind_of
from berth.ledger.ledger import Ledger
from berth.model.objects import Object

log = structlog.get_logger()


class Ingest:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.changed = asyncio.Event()
        self.synced = asyncio.Event()
        """Set while every kind is being watched and has been checked against a list."""
        self.unreadable: dict[str, int] = {}
        self._stale = set(KINDS)

    def put(self, kind: Kind, raw: Json) -> None:
        metadata = raw["metadata"]
        uid, version = metadata["uid"], int(metadata["resourceVersion"])
        if self.has_seen(kind, uid, version):
            return
        try:
            value = kind.parse(raw)
        except Exception:
            log.exception("cannot read an object", kind=kind.resource, name=metadata["name"])
            self.unreadable[uid] = version
            return
        self._tick()
        self.ledger.put(value)

    def remove(self, kind: Kind, uid: str) -> None:
        self.unreadable.pop(uid, None)
        self._tick()
        self.ledger.remove(kind.model, uid)

    def has_seen(self, kind: Kind, uid: str, version: int) -> bool:
        return self.ledger.has_seen(kind.model, uid, version) or self.unreadable.get(uid) == version

    async def refresh(self, api: Client, value: Object) -> Json | None:
        """Read an object again, without waiting for the watch. None if it is gone."""
        kind = kind_of(value)
        return await self.fetch(api, kind, value.namespace, value.name, value.uid)

    async def fetch(
        self, api: Client, kind: Kind, namespace: str, name: str, uid: str
    ) -> Json | None:
        raw = await api.get(kind.path(namespace, name))
        if raw is not None:
            self.put(kind, raw)
        if raw is None or raw["metadata"]["uid"] != uid:
            self.remove(kind, uid)
            return None
        return raw

    @property
    def stale(self) -> list[str]:
        """The resources that are not in sync. Safe to call from another thread."""
        return [kind.resource for kind in KINDS if kind in self._stale]

    def mark(self, kind: Kind, *, fresh: bool) -> None:
        if fresh:
            self._stale.discard(kind)
        else:
            self._stale.add(kind)
        if self._stale:
            self.synced.clear()
        else:
            self.synced.set()
            self.changed.set()

    def _tick(self) -> None:
        if not self.changed.is_set():
            self.ledger.advance(time.time())
            self.changed.set()
