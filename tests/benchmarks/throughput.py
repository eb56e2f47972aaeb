"""The rows that drain a backlog: the pods are all there before the scheduler starts.

The rate runs from the first bind to the last, so that it leaves out start-up. The times from the
scheduler's start are given too, and show any work that was done before the first bind. CPU is
counted from the first bind until every Scheduled event is written, so that deferred work shows.
"""

import asyncio
import time

from berth.kube.client.api import Json
from tests.benchmarks import checks, workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.cluster import Cluster
from tests.benchmarks.observer import ADDED, DELETED, Observer
from tests.benchmarks.row import BERTH, KUBE, Figures, Row, RunError, Target
from tests.benchmarks.snapshots import Workload

RATE = "pods/s"
RATE_WITH_EVENTS = "pods/s, events too"
FROM_START = "start to last bind, s"
TWICE_AS_FAST = Target(FROM_START, "<=", 0.5, KUBE)
RESERVATIONS = "/apis/berth.dev/v1alpha1/reservations"


async def distinct(bench: Bench, subject: str) -> Figures:
    """5,000 pods, each its own size.

    The second rate runs from the first bind until the last bind and the last Scheduled event.
    """
    workload = workloads.distinct(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        figures = await drain(cluster, workload)
        await checked_pods(cluster, workload)
    return figures


async def alike(bench: Bench, subject: str) -> Figures:
    """5,000 pods that are all alike."""
    workload = workloads.alike(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        figures = await drain(cluster, workload)
        await checked_pods(cluster, workload)
    return figures


async def apps(bench: Bench, subject: str) -> Figures:
    """3,000 pods in apps of 50, with zone spread and host anti-affinity.

    Both constraints are hard: a skew of at most one over three zones, and one pod of an app a host.
    """
    workload = workloads.apps(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        figures = await drain(cluster, workload)
        pods = await checked_pods(cluster, workload)
    checks.require(checks.sharing_hosts(pods), checks.skewed(workload.of_kind("Node"), pods))
    return figures


async def preemption(bench: Bench, subject: str) -> Figures:
    """1,000 pods that must each preempt.

    Two pods of low priority fill every node, and one eviction a preemptor is enough. Victims have
    no grace period, so they go at once. The clock starts at the first eviction, not the first
    bind, or a scheduler that evicted for all before it bound any would have that work for free.
    """
    workload = workloads.preemptors(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        figures = await drain(cluster, workload, starts_with=DELETED)
        pods = await checked_pods(cluster, workload)
    survivors = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    return figures | {"evictions": len(workload.of_kind("Pod")) - len(survivors)}


async def volumes(bench: Bench, subject: str) -> Figures:
    """2,000 pods with bound volumes.

    Each has its own claim, bound to a CSI volume in one zone. Every node has an attach limit.
    """
    workload = workloads.volumes(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        figures = await drain(cluster, workload)
        pods = await checked_pods(cluster, workload)
    nodes, disks = workload.of_kind("Node"), workload.of_kind("PersistentVolume")
    checks.require(checks.out_of_reach(nodes, disks, pods))
    return figures


async def crowded(bench: Bench, subject: str) -> Figures:
    """The distinct pods, behind 10,000 that fit nowhere and with 1,000 Reservations.

    The crowd is older than the measured pods, and just as new to the scheduler: its conditions,
    events and statuses are all still to be written. Each unfit pod has its own size, larger than
    any node. No pod owns a Reservation; all must be placed, and their room must stay free.
    """

    def available(reservation: Json) -> bool:
        return reservation.get("status", {}).get("phase") == "Available"

    workload = workloads.crowded(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        figures = await drain(cluster, workload)
        held = await cluster.until_all("the Reservations to be placed", RESERVATIONS, available)
        pods = await checked_pods(cluster, workload)
    checks.require(checks.overfilled(workload.of_kind("Node"), [*map(checks.as_pod, held), *pods]))
    return figures


async def drain(
    cluster: Cluster, workload: Workload, *, starts_with: bytes = ADDED, of: Observer | None = None
) -> Figures:
    """The clock starts with the first such change `of` some objects: by default, of bound pods."""
    count = len(_backlog(workload))
    async with cluster.binds() as binds, cluster.scheduled_events() as events:

        async def opening() -> tuple[float, dict[str, float]]:
            began = await (of or binds).until(1, starts_with), cluster.cpu_seconds()
            if of:
                await of.close()
            return began

        started = time.monotonic()
        (first, before), _ = await asyncio.gather(opening(), cluster.start_scheduler())
        last = await binds.until(count)
        written = max(last, await events.until(count))
        after = cluster.cpu_seconds()
    if last == first:
        raise RunError("all binds were seen at the same instant: use a larger --scale")
    timed = count - 1 if starts_with == ADDED else count  # A bind may start the clock.
    return {
        RATE: timed / (last - first),
        RATE_WITH_EVENTS: timed / (written - first),
        "start to first bind, s": binds.times[ADDED][0] - started,
        FROM_START: last - started,
        **{f"CPU ms/pod, {who}": max(0, after[who] - before[who]) * 1000 / count for who in after},
    }


async def checked_pods(cluster: Cluster, workload: Workload) -> list[Json]:
    """Stop the scheduler, check what every row requires, and return the bound pods."""
    await cluster.stop_scheduler()
    pods = await cluster.pods("spec.nodeName!=")
    nodes = workload.of_kind("Node")
    checks.require(checks.unbound(_backlog(workload), pods), checks.overfilled(nodes, pods))
    return pods


def _backlog(workload: Workload) -> list[Json]:
    return [each for each in workload.objects if each["kind"] == "Pod"]


ROWS = (
    Row(
        "distinct",
        distinct,
        (Target(RATE, ">=", 2.5, KUBE), Target(RATE_WITH_EVENTS, ">=", 1.5, KUBE), TWICE_AS_FAST),
        runs=3,
    ),
    Row("alike", alike, (TWICE_AS_FAST,)),
    Row("apps", apps, (Target(RATE, ">=", 8, KUBE),), runs=3),
    Row("preemption", preemption, (Target(RATE, ">=", 1.5, KUBE),)),
    Row("volumes", volumes, (Target(RATE, ">=", 1.5, KUBE),)),
    Row(
        "crowded", crowded, (Target(RATE, ">=", 0.8, BERTH, "distinct"),), subjects=(BERTH,), runs=3
    ),
)
