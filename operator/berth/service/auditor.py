"""The periodic audit: the ledger's objects against the API's, and its sums against a rebuild."""

import asyncio
import time
from collections.abc import Callable

from berth.kube.informer.ingest import Ingest
from berth.kube.informer.relist import Relister
from berth.ledger import audit
from berth.model.settings import Settings
from berth.service import memory

_OBJECTS_A_PERIOD = 7_500
_SLICE_SECONDS = 0.01


def period(settings: Settings, objects: int) -> float:
    """On a large cluster it stretches, so that auditing stays a small part of the work."""
    return settings.audit_period * max(1, objects / _OBJECTS_A_PERIOD)


async def run(
    ingest: Ingest,
    relister: Relister,
    drifted: Callable[[list[str]], None],
    repair: Callable[[], None],
) -> None:
    while True:
        await ingest.synced.wait()
        objects = sum(map(len, ingest.ledger.stores.values()))
        await asyncio.sleep(period(ingest.ledger.settings, objects))
        await ingest.synced.wait()
        await relister.audit()
        if differences := await _compare(ingest):
            drifted(differences)
            repair()
        memory.give_back()


async def _compare(ingest: Ingest) -> list[str]:
    """Both sides start from the same instant, so what happens meanwhile cannot tell them apart."""
    incremental = audit.snapshot(ingest.ledger)
    fresh, steps = audit.rebuild(ingest.ledger)
    deadline = time.perf_counter() + _SLICE_SECONDS
    for _ in steps:
        if time.perf_counter() > deadline:
            await asyncio.sleep(_SLICE_SECONDS)
            deadline = time.perf_counter() + _SLICE_SECONDS
    return audit.differences(incremental, audit.snapshot(fresh))
