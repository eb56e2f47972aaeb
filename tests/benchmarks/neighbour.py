"""The row that times a pod beside a namespace whose Bindings hang."""

import asyncio
import time

from tests import objects
from tests.benchmarks import workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.cluster import PODS
from tests.benchmarks.row import Figures, Row, Target
from tests.e2e.policies import hanging_bindings

SLOWEST = "slowest bind, s"
STUCK = "stuck"
PROBES = 30
PAUSE_SECONDS = 0.5


async def neighbour(bench: Bench, subject: str) -> Figures:
    """One pod at a time, beside 500 whose binding webhook hangs.

    The 500 are there when the scheduler starts. From when the first reaches the webhook, 30 pods of
    another namespace are created half a second apart, and each is timed until it is bound.
    """
    async with bench.cluster(workloads.real_nodes(bench.scale), subject) as cluster:
        api, waits = cluster.api, []
        await api.send("POST", "/api/v1/namespaces", objects.namespace(STUCK))
        for i in range(workloads.scaled(500, bench.scale)):
            await api.send(
                "POST", f"/api/v1/namespaces/{STUCK}/pods", objects.pod(f"p-{i}", "100m")
            )
        async with hanging_bindings(api, STUCK) as connections:
            before = len(connections)
            await cluster.start_scheduler()
            async with asyncio.timeout(60):
                while len(connections) == before:
                    await asyncio.sleep(0.01)
            for i in range(PROBES):
                began = time.monotonic()
                await api.send("POST", PODS, workloads.sized_pod(f"pod-{i}", i))
                waits.append(await cluster.until_bound(f"pod-{i}") - began)
                await asyncio.sleep(PAUSE_SECONDS)
    return {SLOWEST: max(waits)}


ROW = Row("neighbour", neighbour, (Target(SLOWEST, "<", 2),))
