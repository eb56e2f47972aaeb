"""Questions to the API server that tell whether a watch has delivered all that it should."""

import time
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field

from berth.kube.client.api import METADATA, METADATA_LIST, TIMEOUT_SECONDS, ApiError, Client, decode
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import Kind
from berth.kube.parse import fields

_IDENTITIES = fields.decoders(fields.IDENTITY)
_QUIET_SECONDS = 1
"""The shortest timeout that a watch can have."""


async def latest(api: Client, kind: Kind) -> int:
    """A version that no write so far has passed. It is etcd's, so no event need have it."""
    page = await api.request("GET", kind.path(), query={"limit": "1"}, accept=METADATA_LIST)
    return int(page["metadata"]["resourceVersion"])


async def next_event(api: Client, kind: Kind, since: int) -> int | None:
    """The version of the kind's first event after `since`, or None if there is none yet.

    A new watch gets that event at once. That there is none is shown by the server ending the watch
    at its timeout, so neither a slow network nor a pause of this process can feign it.
    """
    query = {"resourceVersion": str(since), "timeoutSeconds": str(_QUIET_SECONDS)}
    asked_at = time.monotonic()
    async with api.watch(kind.path(), query, accept=METADATA, timeout=TIMEOUT_SECONDS) as watch:
        async for lines in watch:
            for event in map(decode, lines):
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"].get("message", ""))
                return int(event["object"]["metadata"]["resourceVersion"])
    if time.monotonic() < asked_at + 0.9 * _QUIET_SECONDS:
        raise ApiError(0, "the watch ended early")
    return None


@dataclass
class ListDiff:
    """How the ledger differed from a list of the kind's metadata."""

    ingest: Ingest
    kind: Kind
    vanished: set[str]
    behind: dict[str, tuple[str, int]] = field(default_factory=dict)
    """By UID, the name and the listed version."""
    version: int = 0

    def missed(self) -> Iterator[str]:
        """The names of the objects in which it still differs."""
        known = self.ingest.ledger.stores[self.kind.model].by_uid
        yield from (known[uid].path for uid in self.vanished if uid in known)
        for uid, (name, version) in self.behind.items():
            if not self.ingest.has_seen(self.kind, uid, version):
                yield name


async def compare(api: Client, ingest: Ingest, kind: Kind) -> ListDiff:
    diff = ListDiff(ingest, kind, ingest.uids(kind))
    listing = api.pages(kind.path(), accept=METADATA_LIST, decoder=_IDENTITIES.page)
    async with aclosing(listing) as pages:
        async for page in pages:
            diff.version = int(page["metadata"]["resourceVersion"])
            for metadata in (item["metadata"] for item in page["items"]):
                uid, version = metadata["uid"], int(metadata["resourceVersion"])
                diff.vanished.discard(uid)
                if not ingest.has_seen(kind, uid, version):
                    diff.behind[uid] = metadata["name"], version
    return diff
