"""One chaos run, from an empty machine to a verdict."""

import asyncio
import contextlib
import json
import statistics
import time
from collections import Counter
from dataclasses import dataclass, field

from berth.sandbox.berth_process import BerthProcess
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.driver import Driver
from berth.sandbox.install import install
from berth.sandbox.kubelets import Kubelets
from berth.sandbox.mirror import Mirror
from berth.sandbox.provisioner import Provisioner
from tests.chaos.claims import ClaimWatch
from tests.chaos.faults import Faults, until
from tests.chaos.gpu_workload import RESOURCE_CLAIMS
from tests.chaos.network import Network
from tests.chaos.observer import Observer, leavers_first
from tests.chaos.time_workload import TimeWorkload
from tests.chaos.workload import PODS
from tests.e2e.cluster import condition

CONFIG = {
    "auditPeriod": "5s",
    "defragmentation": {"interval": "1s"},
    "gangs": {"startTimeout": "20s", "infer": ["LeaderWorkerSet"]},
    "reservations": {"keepEnded": "2s"},
    "starvation": {"holdAfter": "20s"},
    "volumes": {"bindTimeout": "20s"},
}
LEAST_PODS, LEAST_FAULTS = 20_000, 50
DRAIN_SECONDS = 150
SAMPLE_SECONDS = 5


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    seconds: float = 600
    pods_per_second: float = 42
    nodes: int = 128
    pace: float = 3
    election: dict = field(default_factory=dict)

    @property
    def full(self):
        return self.seconds >= Plan.seconds


@dataclass
class Outcome:
    pods: int
    bound: int
    evictions: int
    allocations: int
    evictions_for_devices: int
    moves: int
    windows: int
    drained: int
    faults: Counter
    takeovers: dict[str, list[float]]
    memory: list[float]
    """Resident MiB of the replica that ran throughout: the median of each quarter of the run."""
    violations: dict[str, list[str]]
    logs: list[str]


async def run(plan, say=lambda _: None):
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        plane = await enter(ControlPlane(dra_alpha=True))
        await install(plane)
        await enter(Kubelets(await enter(plane.connect())))
        await enter(Provisioner(await enter(plane.connect())))
        await enter(Driver(await enter(plane.connect()), dra_alpha=True))
        api, observer = await enter(plane.connect()), Observer()
        workload = TimeWorkload(api, observer, plan.seed)
        await workload.furnish(plan.nodes)
        proxies, config = {}, CONFIG | {"leaderElection": plan.election}
        for _ in range(2):
            proxy = await enter(Network(plane))
            replica = BerthProcess(plane, proxy.kubeconfig, config=config, leader_elect=True)
            proxies[await enter(replica)] = proxy
        faults = Faults(plane, proxies, workload, observer, plan.seed, plan.pace)
        memory, stop, started = [], asyncio.Event(), time.monotonic()

        def progress(fault):
            elapsed, present = time.monotonic() - started, len(observer.pods)
            say(f"{elapsed:4.0f} s  {workload.created:6} pods, {present:4} present  {fault}")

        def enough():
            """A full run takes longer on a slow machine, rather than doing less."""
            done = workload.created >= LEAST_PODS and faults.counts.total() >= LEAST_FAULTS
            return time.monotonic() > started + plan.seconds and (done or not plan.full)

        async with asyncio.TaskGroup() as group:
            mirror = Mirror(
                api,
                PODS,
                changed=observer.changed,
                removed=observer.removed,
                relist_order=leavers_first,
            )
            watching = group.create_task(mirror.run())
            counting = group.create_task(ClaimWatch(api, RESOURCE_CLAIMS, observer.claims).run())
            sampling = group.create_task(_sample(next(iter(proxies)), memory))
            tenants = group.create_task(workload.run(plan.pods_per_second, stop))
            breakdowns = []
            try:
                await faults.next_bind("a bind before the first fault")
                await faults.run(enough, progress)
                await faults.next_bind("a bind after the last fault")
            except Exception as error:  # The logs and the other findings will say why.
                breakdowns.append(repr(error))
            observer.meter.calm()
            terms = _terms(proxies)
            stop.set()
            sampling.cancel()
            await asyncio.wait([tenants], timeout=0 if breakdowns else DRAIN_SECONDS)
            stuck = [] if tenants.done() else [_plight(pod) for pod in observer.pods.values()]
            violations = {
                "refusals by a kubelet": list(observer.refusals.values()),
                "gangs left partly bound": observer.partly_bound(),
                "segments in two racks": sorted(observer.split_segments),
                "repeated evictions": observer.repeated_evictions(),
                "false marks": list(filter(observer.is_marked, observer.pods)),
                "false failures": await workload.false_failures(),
                "pods that never ran": stuck,
                "leaked holds": await _leaks(proxies) if tenants.done() else [],
                "jobs left in the published line": await _line(api) if tenants.done() else [],
                "claims left allocated": await _left(observer.claims) if tenants.done() else [],
                "devices given twice": sorted(observer.claims.given_twice),
                "pods bound without their devices": observer.claims.bound_without(),
                "flavor limits passed": sorted(observer.meter.passed_limits),
                "places lost in a move": sorted(observer.disruptions.lost_places),
                "broken budgets": sorted(observer.disruptions.broken_budgets),
                "pods in a window": sorted(observer.disruptions.breached_windows),
                "breakdowns": breakdowns,
            }
            if tenants.done() and not breakdowns:
                violations["miscounted usage"] = await _miscounts(
                    proxies, workload, observer.meter, terms
                )
            tenants.cancel()
            watching.cancel()
            counting.cancel()
        logs = [replica.log for replica in proxies]
        violations["drift or errors in the logs"] = _errors(logs)
        return Outcome(
            pods=workload.created,
            bound=len(observer.bound),
            evictions=observer.evictions,
            allocations=observer.claims.allocations,
            evictions_for_devices=observer.evictions_for_devices,
            moves=observer.disruptions.moves,
            windows=observer.disruptions.windows,
            drained=observer.disruptions.drained,
            faults=faults.counts,
            takeovers=faults.takeovers,
            memory=_quarters(memory),
            violations=violations,
            logs=logs,
        )


async def _sample(replica, memory):
    while True:
        with contextlib.suppress(TimeoutError):  # It is paused.
            memory.append((await replica.metrics())["process_resident_memory_bytes"] / 2**20)
        await asyncio.sleep(SAMPLE_SECONDS)


def _quarters(samples):
    size = len(samples) // 4
    return [statistics.median(samples[n * size : (n + 1) * size]) for n in range(4) if size]


async def _leaks(replicas):
    """With the workloads gone, both ledgers must come to hold nothing."""
    left = []

    async def empty():
        left[:] = [
            f"{name} {value:g}"
            for replica in replicas
            for name, value in (await replica.metrics()).items()
            if value and name.startswith(("berth_holds", "berth_pending_pods"))
        ]
        return not left

    with contextlib.suppress(TimeoutError):
        await until(empty, "empty ledgers")
    return left


async def _line(api):
    """With the workloads gone, the leader must come to publish no waiting job."""
    left = ["nothing is published"]

    async def empty():
        if found := await api.get("/apis/berth.dev/v1alpha1/schedulerstatuses/berth"):
            left[:] = map(json.dumps, found["status"]["jobs"])
        return not left

    with contextlib.suppress(TimeoutError):
        await until(empty, "an empty line")
    return left


async def _left(claims):
    """With the workloads gone, every claim must come to be deallocated."""

    async def none():
        return not claims.left_allocated()

    with contextlib.suppress(TimeoutError):
        await until(none, "deallocated claims")
    return claims.left_allocated()


async def _miscounts(replicas, workload, meter, terms_when_calm):
    """A leader that is stopped stores its usage first."""
    if (terms := _terms(replicas)) > terms_when_calm:
        meter.calm()
    await asyncio.gather(*(replica.stop() for replica in replicas))
    return meter.miscounts(await workload.usages(), takeovers=terms - 1)


def _terms(replicas):
    """How often one has begun to lead. A busy machine or an API server's restart can add to it."""
    return sum(replica.log.count('"event": "scheduling"') for replica in replicas)


def _errors(logs):
    """The logs, unlike `berth_ledger_drift_total`, outlive a replica that is killed."""

    def is_error(line):
        try:
            return json.loads(line)["level"] not in ("info", "warning")
        except ValueError:
            return True

    return [line for log in logs for line in log.splitlines() if is_error(line)]


def _plight(pod):
    said = condition(pod, "PodScheduled")
    facts = pod["status"]["phase"], said.get("reason"), said.get("message")
    return f"{pod['metadata']['name']}: {', '.join(filter(None, facts))}"
