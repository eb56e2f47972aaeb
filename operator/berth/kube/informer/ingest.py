"""Parse objects from watch events and API responses, and put them into the ledger."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from functools import cache
from operator import attrgetter

import structlog

from berth.kube.client.api import Client, Json
from berth.kube.kinds import KINDS, Kind, kind_of
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim
from berth.model.objects import CustomObject, Object, Unavailable
from berth.model.pods import Pod

log = structlog.get_logger()


class Ingest:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.changed = asyncio.Event()
        self.synced = asyncio.Event()
        """Set while each kind is either current or marked in the ledger as unavailable."""
        self.stale: Collection[Kind] = KINDS
        """The kinds that keep `synced` clear. Safe to read from another thread."""
        self._unreadable: defaultdict[Kind, dict[str, int]] = defaultdict(dict)

    def put(self, kind: Kind, raw: Json) -> None:
        if value := self.parse(kind, raw):
            self.add(value)

    def parse(self, kind: Kind, raw: Json) -> Object | None:
        """None if the ledger has this version or a later one, or if it cannot be read."""
        metadata = raw["metadata"]
        uid, version = metadata["uid"], int(metadata["resourceVersion"])
        if self.has_seen(kind, uid, version):
            return None
        try:
            return kind.parse(raw)
        except Exception:
            log.exception("cannot read an object", kind=kind.resource, name=metadata["name"])
            self._unreadable[kind][uid] = version
            return None

    def add(self, value: Object) -> None:
        self._tick()
        self.ledger.put(value)

    def absorb(self, value: Object) -> bool:
        """Take in a version that differs from the ledger's in nothing else. False if it does.

        The version is kept, since writes carry it as their precondition. A custom resource is never
        absorbed: its new version is what has a refused status written again. A claim that is being
        written always is, since the write's reply brings the same version.
        """
        if (
            type(value) is ResourceClaim
            and value.allocation_key in self.ledger.devices.usage.writes
        ):
            self.add(value)
            return True
        model: type = type(value)
        known, content = self.ledger.stores[model].by_uid.get(value.uid), _content(model)
        if type(value) is Pod:
            value = self.ledger.resolved(value)
        if known is None or isinstance(value, CustomObject) or content(known) != content(value):
            return False
        self.ledger.put(value)
        if self.ledger.changes:
            self._tick()
        return True

    def remove(self, kind: Kind, uid: str, *, may_return: bool = False) -> None:
        self._unreadable[kind].pop(uid, None)
        self._tick()
        self.ledger.remove(kind.model, uid, may_return=may_return)

    def has_seen(self, kind: Kind, uid: str, version: int) -> bool:
        seen = self.ledger.has_seen(kind.model, uid, version)
        return seen or self._unreadable[kind].get(uid, -1) >= version

    def uids(self, kind: Kind) -> set[str]:
        known = (each.uid for each in self.ledger.stores[kind.model] if kind.owns(each))
        return {*known, *self._unreadable[kind]}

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

    def mark(self, stale: Collection[Kind], unavailable: Iterable[tuple[Kind, bool]] = ()) -> None:
        """Say which kinds everything must wait for, and which only their dependents.

        Each of the latter comes with whether it has ever been listed.
        """
        self.stale = stale
        kinds = {kind.key: Unavailable(kind.resource, listed) for kind, listed in unavailable}
        self.ledger.set_unavailable(kinds)
        if stale:
            self.synced.clear()
        else:
            self.synced.set()
            self.changed.set()

    def _tick(self) -> None:
        if not self.changed.is_set():
            self.ledger.advance(time.time())
            self.changed.set()


@cache
def _content(model: type) -> Callable[[Object], object]:
    """Every field but the version, even those that `==` leaves out."""
    return attrgetter(*(each.name for each in fields(model) if each.name != "version"))
