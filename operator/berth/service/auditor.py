"""The periodic audit: the ledger's objects against the API's, and all it derives from them."""

import asyncio
import time
from collections.abc import Callable, Iterable

from berth.kube.informer.informer import Informer
from berth.kube.informer.ingest import Ingest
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
    informer: Informer,
    drifted: Callable[[list[str]], None],
    repair: Callable[[], None],
    audit_shares: Callable[[], list[str]],
) -> None:
    while True:
        await ingest.synced.wait()
        objects = sum(map(len, ingest.ledger.stores.values()))
        await asyncio.sleep(period(ingest.ledger.settings, objects))
        await ingest.synced.wait()
        if lost := await informer.audit():
            drifted(lost)
        if differences := await _compare(ingest) or await _check_caches(ingest):
            drifted(differences)
            repair()
        elif differences := audit_shares():
            drifted(differences)
        memory.give_back()


async def _compare(ingest: Ingest) -> list[str]:
    """Both sides start from the same instant, so what happens meanwhile cannot tell them apart."""
    incremental = audit.snapshot(ingest.ledger)
    fresh, steps = audit.rebuild(ingest.ledger)
    await _in_slices(steps)
    return audit.differences(incremental, audit.snapshot(fresh))


async def _check_caches(ingest: Ingest) -> list[str]:
    return await _in_slices(audit.check_caches(ingest.ledger))


async def _in_slices(steps: Iterable[str | None]) -> list[str]:
    """Take the steps with pauses, so that cycles run meanwhile. Returns the faults they yield."""
    faults, deadline = [], time.perf_counter() + _SLICE_SECONDS
    for fault in steps:
        if fault:
            faults.append(fault)
        if time.perf_counter() > deadline:
            await asyncio.sleep(_SLICE_SECONDS)
            deadline = time.perf_counter() + _SLICE_SECONDS
    return faults
