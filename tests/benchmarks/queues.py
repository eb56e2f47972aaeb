"""The row that measures what hundreds of queues cost, on the real API server."""

import asyncio
import statistics
import time
from functools import cache

from berth.kube.client.api import Json
from tests import fabric, objects
from tests.benchmarks import checks, tenants
from tests.benchmarks.bench import Bench
from tests.benchmarks.cluster import PODS, Cluster
from tests.benchmarks.observer import ADDED
from tests.benchmarks.row import BERTH, Figures, Row, RunError, Target
from tests.benchmarks.snapshots import Workload
from tests.benchmarks.workloads import scaled

COST = "CPU for an ended job, ms"
GROWTH = "CPU, x that with one queue"
REFILL = "slowest refill, s"
PLAIN = "slowest bind of a plain pod, s"

MEMBERS = 2
PLAIN_EVERY = 5
SPARE = "spare"
PLAIN_PODS = f"/api/v1/namespaces/{SPARE}/pods"


async def queues(bench: Bench, subject: str) -> Figures:
    """300 queues against one, on 300 full nodes with 900 gangs waiting.

    The 300 are the leaves of three levels, with weights of 1 and 2. Each runs a pod that fills an
    8-GPU node, deserves half of that, and has three gangs of two 4-GPU pods that are due a hold.
    Once all say why they wait, a running pod is deleted each second for a minute. A refill lasts
    until that node is full again. Every fifth second a pod with no queue is
    made for an empty node that has no GPUs. CPU is counted until all of those are bound.
    """
    nodes = scaled(300, bench.scale)
    seconds = min(max(scaled(60, min(bench.scale, 1)), 10), nodes)
    many, one = [await _run(bench, subject, nodes, teams, seconds) for teams in (nodes, 1)]
    baseline = {f"with one queue: {name}": value for name, value in one.items()}
    return many | baseline | {GROWTH: many[COST] / one[COST]}


@cache
def workload(nodes: int, teams: int) -> Workload:
    made = [objects.namespace(SPARE), objects.node(SPARE, 32, "128Gi", labels={"pool": SPARE})]
    deserved = tenants.NODE_GPUS // 2
    if teams > 1:
        made += tenants.tree(teams, deserved)
    else:
        made.append(objects.queue(tenants.team(0), deserved=objects.amounts(gpu=nodes * deserved)))
    for index in range(nodes):
        made.append(tenants.gpu_node(index))
        made.append(tenants.resident(index, tenants.team(index % teams), grace=0))
    for index in range(3 * nodes):
        made += objects.gang(
            f"gang-{index}",
            MEMBERS,
            16 + 4 * (index % 4),
            memory="128Gi",
            gpu=tenants.NODE_GPUS // MEMBERS,
            labels={tenants.QUEUE: tenants.team(index // 3 % teams)},
            annotations=fabric.berth(hold_after="1s"),
            grace=0,
        )
    return Workload(f"queues-{teams}", made)


async def _run(bench: Bench, subject: str, nodes: int, teams: int, seconds: int) -> Figures:
    load = workload(nodes, teams)
    async with bench.cluster(load, subject) as cluster:
        await cluster.start_scheduler()
        await cluster.until_all("the waiters' reasons", PODS, _says_why, "spec.nodeName=")
        await cluster.settle()
        figures = await _end_jobs(cluster, [nodes * i // seconds for i in range(seconds)])
        await cluster.stop_scheduler()
        pods = await cluster.pods()
    checks.require(checks.overfilled(load.of_kind("Node"), pods))
    return figures


async def _end_jobs(cluster: Cluster, nodes: list[int]) -> Figures:
    api, refills, made = cluster.api, [], []
    async with cluster.binds(PLAIN_PODS) as plain, asyncio.TaskGroup() as tasks:
        began, before = time.monotonic(), cluster.cpu_seconds()["scheduler"]
        for second, node in enumerate(nodes):
            refills.append(tasks.create_task(_refill(cluster, node)))
            if second % PLAIN_EVERY == PLAIN_EVERY - 1 or second == len(nodes) - 1:
                made.append(time.monotonic())
                pod = objects.pod(f"plain-{second}", "100m", nodeSelector={"pool": SPARE})
                await api.send("POST", PLAIN_PODS, pod)
            await asyncio.sleep(began + second + 1 - time.monotonic())
        waits = [each for each in await asyncio.gather(*refills) if each is not None]
        await plain.until(len(made))
        used, took = cluster.cpu_seconds()["scheduler"] - before, time.monotonic() - began
    if 2 * len(waits) < len(nodes):
        raise RunError(f"only {len(waits)} of {len(nodes)} jobs were still there to be ended")
    return {
        "CPU, % of a core": 100 * used / took,
        COST: 1000 * used / len(waits),
        "median refill, s": statistics.median(waits),
        REFILL: max(waits),
        PLAIN: max(end - start for start, end in zip(made, plain.times[ADDED], strict=True)),
    }


async def _refill(cluster: Cluster, node: int) -> float | None:
    """End the node's job, and time until it is full again. None if the job was reclaimed before."""
    path = f"{PODS}/resident-{node}"
    async with cluster.binds(node=f"node-{node}") as binds:
        if await cluster.api.get(path) is None:
            return None
        began = time.monotonic()
        await cluster.api.send("DELETE", path)
        return await binds.until(MEMBERS) - began


def _says_why(pod: Json) -> bool:
    return any(each["type"] == "PodScheduled" for each in pod["status"].get("conditions", ()))


ROW = Row(
    "queues",
    queues,
    (Target(GROWTH, "<=", 2), Target(REFILL, "<=", 1), Target(PLAIN, "<=", 1)),
    (BERTH,),
)
