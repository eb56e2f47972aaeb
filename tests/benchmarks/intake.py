"""The rows that measure how a scheduler learns of the cluster: at start, after a gap, all day."""

import asyncio
import time

from berth.kube.client.api import MERGE_PATCH, Json
from berth.sandbox.berth_process import BerthProcess
from tests.benchmarks import checks, machine, workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.cluster import PODS, Cluster
from tests.benchmarks.row import BERTH, KUBE, Figures, Row, RunError, Target

START = "start to first bind, s"
RESTART = "API server ready again to the next bind, s"
RESTART_RATIO = "that, x its own start"
STATUS_CPU = "CPU for a status change, ms"
PEAK = "peak resident, MiB"
TAKEOVER = "SIGTERM to the standby's first bind, s"

QUICK_START = Target(START, "<=", 2, KUBE, allowance=1)
KUBELETS = 8


async def intake(bench: Bench, subject: str) -> Figures:
    """1,000 nodes and 10,000 bound pods, each of about 11 KB.

    One more pod is waiting, and its bind is timed from the start of the scheduler's process. Then
    3,000 of the pods get a new restart count, from eight clients at once, and the scheduler's CPU
    is counted until it is at rest. Last, the API server is killed and started again. A pod is
    created as soon as it is ready, and timed from then.
    """
    workload = workloads.real_residents(bench.scale, 10_000)
    changed = workload.objects[: workloads.scaled(3000, bench.scale)]
    async with bench.cluster(workload, subject) as cluster:
        start = await _first_bind(cluster)
        await cluster.settle()

        pid = cluster.scheduler.pid
        before = machine.cpu_seconds(pid)
        await _restart_containers(cluster, changed)
        await cluster.settle()
        status_cpu = (machine.cpu_seconds(pid) - before) * 1000 / len(changed)
        peak = machine.resident_mebibytes(pid, peak=True)

        await cluster.plane.restart_api_server()
        began = time.monotonic()
        await cluster.api.send("POST", PODS, workloads.sized_pod("latecomer", 1))
        restart = await cluster.until_bound("latecomer") - began
    return {
        START: start,
        STATUS_CPU: status_cpu,
        PEAK: peak,
        RESTART: restart,
        RESTART_RATIO: restart / start,
    }


async def large(bench: Bench, subject: str) -> Figures:
    """2,000 bound pods of 140 KB, on the same nodes."""
    workload = workloads.real_residents(bench.scale, 2000, 129_000)
    async with bench.cluster(workload, subject) as cluster:
        start = await _first_bind(cluster)
        await cluster.settle()
        return {START: start, PEAK: machine.resident_mebibytes(cluster.scheduler.pid, peak=True)}


async def takeover(bench: Bench, subject: str) -> Figures:
    """A standby takes over, among 50,000 bound pods.

    Both replicas are at rest, with the default Lease. A pod is created once the leader has logged
    that it has stopped, and its bind is timed from the SIGTERM.
    """
    async with bench.cluster(workloads.residents(bench.scale), subject) as cluster:
        leader, standby = (BerthProcess(cluster.plane, leader_elect=True) for _ in range(2))
        await leader.start()
        await cluster.until_bound("newcomer")
        await standby.start()
        await cluster.settle()

        began = time.monotonic()
        stopping = asyncio.create_task(leader.stop())
        while '"stopped"' not in leader.log and not stopping.done():
            await asyncio.sleep(0.01)
        await cluster.api.send("POST", PODS, workloads.sized_pod("latecomer", 1))
        bound = await cluster.until_bound("latecomer")
        if await stopping:
            raise RunError("the leader did not stop cleanly")
    return {TAKEOVER: bound - began}


async def _first_bind(cluster: Cluster) -> float:
    async with cluster.binds() as binds:
        began = time.monotonic()
        _, bound = await asyncio.gather(cluster.start_scheduler(), binds.until(1))
    newcomer = await cluster.api.get(f"{PODS}/newcomer")
    checks.require(checks.unbound([newcomer], [newcomer]))
    return bound - began


async def _restart_containers(cluster: Cluster, pods: list[Json]) -> None:
    remaining = iter(pods)

    async def kubelet() -> None:
        for pod in remaining:
            statuses = [each | {"restartCount": 1} for each in pod["status"]["containerStatuses"]]
            path, body = f"{PODS}/{pod['metadata']['name']}/status", {"containerStatuses": statuses}
            await cluster.api.send("PATCH", path, {"status": body}, content_type=MERGE_PATCH)

    await asyncio.gather(*(kubelet() for _ in range(KUBELETS)))


ROWS = (
    Row(
        "intake",
        intake,
        (QUICK_START, Target(STATUS_CPU, "<=", 1, KUBE), Target(RESTART_RATIO, "<=", 1)),
    ),
    Row("large", large, (Target(PEAK, "<", 500),)),
    Row("takeover", takeover, (Target(TAKEOVER, "<", 2),), subjects=(BERTH,)),
)
