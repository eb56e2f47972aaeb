"""The row that times single pods on an otherwise idle cluster."""

import asyncio
import time

from tests.benchmarks import checks, workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.cluster import PODS
from tests.benchmarks.results import percentile
from tests.benchmarks.row import KUBE, Figures, Row, Target

P50, P99 = "p50, ms", "p99, ms"
WARM_UP = 10
PAUSE_SECONDS = 0.01


async def latency(bench: Bench, subject: str) -> Figures:
    """Create to bound, one pod at a time.

    Each of 500 pods, all of different sizes, is timed from just before its creation is requested
    until a watch shows it bound. The next follows 10 ms later, which leaves time for the event to
    be written. Ten pods go first and are not counted, since they open the connections.
    """
    workload = workloads.nodes(bench.scale)
    count = WARM_UP + workloads.scaled(500, bench.scale)
    offered = [workloads.sized_pod(f"pod-{i:05}", i) for i in range(count)]
    waits = []
    async with bench.cluster(workload, subject) as cluster, cluster.binds() as binds:
        await cluster.start_scheduler()
        await cluster.settle()
        for number, pod in enumerate(offered, start=1):
            began = time.monotonic()
            await cluster.api.send("POST", PODS, pod)
            waits.append(1000 * (await binds.until(number) - began))
            await asyncio.sleep(PAUSE_SECONDS)
        await cluster.stop_scheduler()
        pods = await cluster.pods()
    checks.require(checks.unbound(offered, pods), checks.overfilled(workload.objects, pods))
    return {P50: percentile(waits[WARM_UP:], 50), P99: percentile(waits[WARM_UP:], 99)}


ROW = Row("latency", latency, (Target(P50, "<=", 1.5, KUBE), Target(P99, "<=", 1.5, KUBE)), runs=3)
