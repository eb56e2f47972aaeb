"""The service's small parts: the order of shutdown, the right to write, the probes, the audit."""

import asyncio
import math
import time
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest

from berth.errors import SetupError
from berth.kube.informer.ingest import Ingest
from berth.kube.leader_election import Leadership, NotLeaderError
from berth.ledger import audit
from berth.sandbox.control_plane import answers
from berth.sandbox.processes import LOOPBACK, free_port
from berth.service import auditor, endpoints
from berth.service.background_thread import BackgroundThread
from berth.service.metrics import Metrics
from berth.service.tasks import run_until_first_exits
from tests.objects import node, pod
from tests.world import World


async def test_parts_end_one_after_another_and_the_failure_is_raised():
    ended = []

    async def part(name, steps):
        try:
            await asyncio.Future()
        finally:
            for _ in range(steps):
                await asyncio.sleep(0)
            ended.append(name)

    async def failing():
        raise LookupError

    with pytest.raises(LookupError):
        await run_until_first_exits(
            run_until_first_exits(part("slow", 20)), failing(), part("quick", 0)
        )
    assert ended == ["slow", "quick"]


def test_a_term_that_has_lapsed_never_resumes():
    leadership = Leadership()
    leadership.extend(math.inf)
    first = leadership.term
    leadership.extend(math.inf)
    leadership.check(first)
    leadership.extend(0)
    leadership.extend(math.inf)
    with pytest.raises(NotLeaderError):
        leadership.check(first)
    leadership.check(first + 1)


async def test_a_cycle_that_does_not_yield_fails_healthz(monkeypatch):
    port = free_port()
    url = f"http://{LOOPBACK}:{port}/healthz"
    served = endpoints.Endpoints(Ingest(World().ledger), Metrics(), lambda: None)
    serving = asyncio.create_task(served.run(BackgroundThread(), LOOPBACK, port))
    async with asyncio.timeout(30):
        while not await answers(url):
            await asyncio.sleep(0.01)
    with pytest.raises(SetupError, match=r"in use.*--http-address"):
        await served.run(BackgroundThread(), LOOPBACK, port)

    monkeypatch.setattr(endpoints, "STALLED_SECONDS", 0.05)
    time.sleep(0.1)  # The stall itself. Only the side loop can answer until the next await.
    with pytest.raises(urllib.error.HTTPError, match="503"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url)
    serving.cancel()
    await asyncio.wait([serving])


async def test_the_audit_finds_a_wrong_sum_and_a_rebuild_mends_it():
    world = World(node("n1", 4), pod("p", 3, node="n1"), auditPeriod="0.001s")
    cache, found, repaired = Ingest(world.ledger), [], asyncio.Event()
    cache.mark(())
    sound = audit.snapshot(world.ledger)
    world.ledger.nodes.by_name["n1"]._from_idle["cpu"] += 1000

    sync = SimpleNamespace(audit=lambda: asyncio.sleep(0))
    async with asyncio.timeout(30):
        await run_until_first_exits(
            auditor.run(cache, sync, found.append, repaired.set, list), repaired.wait()
        )
    assert found[0] == ["nodes: n1"]
    audit.repair(world.ledger)
    assert audit.snapshot(world.ledger) == sound
