"""The periodic audit: the ledger's objects against the API's, and its sums against a rebuild."""

import asyncio
import gc
import time
from collections.abc import Callable

from berth.kube.cache import Cache
from berth.kube.sync import Sync
from berth.ledger import audit

_SHARE_OF_A_CORE = 0.01
_LONGEST_STRETCH = 20
_SLICE_SECONDS = 0.01


async def run(
    cache: Cache, sync: Sync, drifted: Callable[[list[str]], None], repair: Callable[[], None]
) -> None:
    """On a large cluster the period stretches, so that auditing stays a small part of the work."""
    period, cost = cache.ledger.settings.audit_period, 0.0
    while True:
        await asyncio.sleep(max(period, min(cost / _SHARE_OF_A_CORE, _LONGEST_STRETCH * period)))
        await cache.fresh.wait()
        started = time.thread_time()
        await sync.audit()
        if differences := await _compare(cache):
            drifted(differences)
            repair()
        # The collector counts objects, not bytes, so closed connections' buffers would pile up.
        gc.collect()
        cost = time.thread_time() - started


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
