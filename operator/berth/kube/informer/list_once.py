"""List the cluster once into a ledger, with the caller's permissions."""

import asyncio
import time
from collections.abc import Awaitable, Iterable
from typing import TypeVar

import structlog

from berth.errors import SetupError
from berth.kube.client.api import ApiError, Client, Json
from berth.kube.informer import owners
from berth.kube.informer.ingest import Ingest
from berth.kube.kinds import KINDS, USAGES, Kind, api_root, served
from berth.kube.parse.usage import usage as parse_usage
from berth.ledger.ledger import Ledger
from berth.model.claims import DEVICE_MODELS
from berth.model.flavors import Flavor
from berth.model.gangs import Gang
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import KOORDINATOR_GANGS, KUBERNETES_GANGS, Node, Object
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation
from berth.model.settings import Settings
from berth.model.topology import HyperNode, Topology
from berth.model.usage import Usage
from berth.model.workloads import Workload
from berth.scheduler.controllers.workloads import needs_owner

log = structlog.get_logger()

T = TypeVar("T")

_ACCOUNTED = (
    Node,
    Pod,
    Reservation,
    Queue,
    Flavor,
    Gang,
    MaintenanceWindow,
    Workload,
    *DEVICE_MODELS,
)
"""The kinds needed to account for capacity. Filtering nodes for a pod needs the others too."""
_NEWER_MODELS = (Workload, Flavor, Usage, MaintenanceWindow, *DEVICE_MODELS)
_NEWER_GROUPS = (KOORDINATOR_GANGS, KUBERNETES_GANGS)


class Forbidden(Exception):
    def __init__(self, resources: Iterable[str]) -> None:
        self.resources = sorted(resources)
        more = f" and {len(self.resources) - 3} more" if len(self.resources) > 3 else ""
        super().__init__(f"you may not list {', '.join(self.resources[:3])}{more}")


async def load_ledger(api: Client, settings: Settings, *, for_filters: bool = True) -> Ledger:
    ingest = Ingest(Ledger(settings, time.time()))
    errors: dict[Kind, ApiError] = {}
    of_devices: list[Object] = []

    async def read(kind: Kind) -> None:
        for each in kind.versions:
            try:
                async for page in api.pages(each.path(), decoder=each.decoders.page):
                    for raw in page["items"]:
                        if kind.model not in DEVICE_MODELS:
                            ingest.put(each, raw)
                        elif value := ingest.parse(each, raw):
                            of_devices.append(value)
                return
            except ApiError as error:
                if not await _is_absent(api, error, each):
                    errors[kind] = error
                    return

    kinds = (kind for kind in KINDS if for_filters or kind.model in _ACCOUNTED)
    await gather_forbidden(map(read, kinds))
    unavailable = []
    for kind, error in errors.items():
        if error.status != 403 or kind.model not in DEVICE_MODELS:
            log.warning("going on without a kind", kind=kind.resource, error=str(error))
        if error.status != 403 or kind.model in _NEWER_MODELS:
            unavailable.append((kind, False))
    ingest.mark((), unavailable)
    # A part would mislead: without the claims, every device looks free.
    if not without_devices(ingest.ledger):
        for value in of_devices:
            ingest.add(value)
    await _read_owners(api, ingest.ledger)
    ingest.ledger.catch_up_devices()
    return ingest.ledger


def without_devices(ledger: Ledger) -> str:
    """Why `load_ledger` has left out all DRA objects, if it has."""
    unread = (each for (model, _), each in ledger.unavailable.items() if model in DEVICE_MODELS)
    names = sorted(each.name.partition(".")[0] for each in unread)
    return f"you cannot list {', '.join(names)}" if names else ""


async def _is_absent(api: Client, error: ApiError, kind: Kind) -> bool:
    """False if the command can go on without the kind. Raises if it cannot."""
    if not (kind.essential or error.status in (401, 403, 404)):
        return False
    try:
        await _unless_absent(api, error, kind.api_version, kind.plural)
    except Forbidden:
        # A role that was made for release 0.1.0 has none of these.
        if kind.model in (Topology, HyperNode, *_NEWER_MODELS) or kind.group in _NEWER_GROUPS:
            return False
        raise
    return True


async def _read_owners(api: Client, ledger: Ledger) -> None:
    """Those that the scheduler reads on demand."""
    pods = (pod for pod in ledger.pods if needs_owner(ledger, pod))
    keys = {
        key for pod in pods if (key := pod.position.owner) and not ledger.owner_of(pod).workload
    }
    for found in await asyncio.gather(*(owners.by_key(api, key) for key in keys)):
        if found:
            ledger.put(found)


async def items(api: Client, api_version: str, plural: str, namespace: str = "") -> list[Json]:
    """List a kind that the scheduler does not watch."""
    scope = f"/namespaces/{namespace}" if namespace else ""
    try:
        return await api.items(f"{api_root(api_version)}{scope}/{plural}")
    except ApiError as error:
        await _unless_absent(api, error, api_version, plural)
        return []


async def usage(api: Client) -> list[Usage]:
    """Unlike `items`, it fails if the kind is not installed, or no usage would read as none."""
    found = await items(api, USAGES.api_version, USAGES.plural)
    if not found and USAGES.name not in await served(api, USAGES.api_version):
        raise SetupError("no usage is stored: install the CRD with `kubectl apply -f crds/`")
    return list(map(parse_usage, found))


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
