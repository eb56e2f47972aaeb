"""The periodic audit: the ledger's objects against the API's, and its sums against a rebuild."""

import asyncio
import time
from collections.abc import Callable

from berth.kube.informer.ingest import Cache
from berth.kube.informer.relist import Sync
from berth.ledger import audit
from berth.model.settings import Settings
from berth.service import memory

_OBJECTS_A_PERIOD = 7_500
_SLICE_SECONDS = 0.01


def period(settings: Settings, objects: int) -> float:
    """On a large cluster it stretches, so that auditing stays a small part of the work."""
    return settings.audit_period * max(1, objects / _OBJECTS_A_PERIOD)


async def run(
    cache: Cache, sync: Sync, drifted: Callable[[list[str]], None], repair: Callable[[], None]
) -> None:
    while True:
        await cache.fresh.wait()
        objects = sum(map(len, cache.ledger.stores.values()))
        await asyncio.sleep(period(cache.ledger.settings, objects))
        await cache.fresh.wait()
        await sync.audit()
        if differences := await _compare(cache):
            drifted(differences)
            repair()
        memory.give_back()


async def _compare(cache: Cache) -> list[str]:
    """Both sides start from the same instant, so what happens meanwhile cannot tell them apart."""
    incremental = audit.snapshot(cache.ledger)
    fresh, steps = audit.rebuild(cache.ledger)
    deadline = time.perf_counter() + _SLICE_SECONDS
    for _ in steps:
        if time.perf_counter() > deadline:
            await asyncio.sleep(_SLICE_SECONDS)
            deadline = time.perf_counter() + _SLICE_SECONDS
    return audit.differences(incremental, audit.snapshot(fresh))
