"""List the cluster once into a ledger, with the caller's permissions."""

import asyncio
import time
from collections.abc import Awaitable, Iterable
from typing import TypeVar

import structlog

from berth.kube.client.api import ApiError, Client, Json
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import KINDS, Kind, api_root, served
from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation
from berth.model.settings import Settings

log = structlog.get_logger()

T = TypeVar("T")

ACCOUNTED = tuple(kind for kind in KINDS if kind.model in (Node, Pod, Reservation, Queue, Gang))
"""The kinds needed to account for capacity. Filtering nodes for a pod needs the others too."""


class Forbidden(Exception):
    def __init__(self, resources: Iterable[str]) -> None:
        self.resources = sorted(resources)
        more = f" and {len(self.resources) - 3} more" if len(self.resources) > 3 else ""
        super().__init__(f"you may not list {', '.join(self.resources[:3])}{more}")


async def load_ledger(api: Client, settings: Settings, kinds: Iterable[Kind] = KINDS) -> Ledger:
    ingest = Ingest(Ledger(settings, time.time()))
    unavailable: list[Kind] = []

    async def read(kind: Kind) -> None:
        try:
            async for page in api.pages(kind.path(), decoder=kind.decoders.page):
                for raw in page["items"]:
                    ingest.put(kind, raw)
        except ApiError as error:
            if kind.essential or error.status in (401, 403, 404):
                await _unless_absent(api, error, kind.api_version, kind.plural)
            else:
                log.warning("going on without a kind", kind=kind.resource, error=str(error))
                unavailable.append(kind)

    await gather_forbidden(map(read, kinds))
    ingest.mark((), [(kind, False) for kind in unavailable])
    return ingest.ledger


async def items(api: Client, api_version: str, plural: str, namespace: str = "") -> list[Json]:
    """List a kind that the scheduler does not watch."""
    scope = f"/namespaces/{namespace}" if namespace else ""
    try:
        return await api.items(f"{api_root(api_version)}{scope}/{plural}")
    except ApiError as error:
        await _unless_absent(api, error, api_version, plural)
        return []


async def gather_forbidden(reads: Iterable[Awaitable[T]]) -> list[T]:
    """Await all reads, and merge their Forbidden errors into one that names every resource."""
    results = await asyncio.gather(*reads, return_exceptions=True)
    errors = [each for each in results if isinstance(each, BaseException)]
    for error in errors:
        if not isinstance(error, Forbidden):
            raise error
    if errors:
        raise Forbidden({name for e in errors if isinstance(e, Forbidden) for name in e.resources})
    return [each for each in results if not isinstance(each, BaseException)]


async def _unless_absent(api: Client, error: ApiError, api_version: str, plural: str) -> None:
    """Raise for a failed list, unless the kind is not installed.

    RBAC returns 403 even for a kind that is not installed, so a 403 is checked against discovery.
    """
    if error.status == 403:
        if any(each["name"] == plural for each in (await served(api, api_version)).values()):
            group = api_version.rpartition("/")[0]
            raise Forbidden([f"{plural}.{group}" if group else plural])
    elif error.status != 404:
        raise error
