"""List what a tenant may see into a ledger: the queues, and the jobs of one namespace."""

import asyncio
import time

from berth.kube.client.api import Client
from berth.kube.informer.ingest import Ingest
from berth.kube.informer.list_once import Forbidden, items
from berth.kube.kinds import KINDS, Kind
from berth.ledger.ledger import Ledger
from berth.model.flavors import Flavor
from berth.model.gangs import Gang
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.settings import Settings
from berth.model.workloads import Workload

_SHARED, _OWN = (Queue, Flavor), (Gang, Workload, Pod)


async def load_ledger(api: Client, settings: Settings, namespace: str) -> Ledger:
    """It has no nodes. A kind that may not be listed is marked as unavailable."""
    ingest, forbidden = Ingest(Ledger(settings, time.time())), []

    async def read(kind: Kind) -> None:
        scope = namespace if kind.model in _OWN else ""
        try:
            for each in kind.versions:
                if found := await items(api, each.api_version, each.plural, scope):
                    for raw in found:
                        ingest.put(each, raw)
                    return
        except Forbidden:
            forbidden.append((kind, False))

    await asyncio.gather(*(read(kind) for kind in KINDS if kind.model in (*_SHARED, *_OWN)))
    ingest.mark((), forbidden)
    return ingest.ledger


def may_list_pods(ledger: Ledger) -> bool:
    return (Pod, "") not in ledger.unavailable


def may_list_queues(ledger: Ledger) -> bool:
    return (Queue, "berth.dev") not in ledger.unavailable
