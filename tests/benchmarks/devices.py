"""The rows that allocate DRA claims: against the API server, and in the core alone."""

import time
from collections import Counter
from collections.abc import Iterator

from berth.kube import kinds
from berth.kube.client.api import Json
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.scheduler.decisions import Bind
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler
from berth.service import memory
from tests import devices, objects
from tests.benchmarks import checks, throughput, workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.observer import MODIFIED
from tests.benchmarks.processes import in_a_process
from tests.benchmarks.row import BERTH, KUBE, Figures, Row, RunError, Target
from tests.benchmarks.simulation import SLICE_SECONDS, parsed
from tests.benchmarks.snapshots import NAMESPACE
from tests.world import START, stored

CLAIMS = f"/apis/{devices.API}/namespaces/{NAMESPACE}/resourceclaims"
PLUGIN, CLAIM, SHARE, SELECTOR = "the device plugin", "a claim", "a share", "a selector"
LARGE = f"device.capacity['{devices.DRIVER}'].memory.isGreaterThan(quantity('40Gi'))"
TURNS = 10
SLICE_EVENTS = 20


async def claims(bench: Bench, subject: str) -> Figures:
    """2,000 pods with a DRA claim each, on 500 nodes of 8 GPUs.

    The devices and their class are shaped like NVIDIA's. Each pod's claim, for one GPU, has been
    made from its template already, so the claim controller's rate limit is not what is measured.
    The clock starts at the first write to a claim, since many may come before the first bind.
    """
    workload = workloads.claims(bench.scale)
    async with bench.cluster(workload, subject) as cluster:
        async with cluster.changes(CLAIMS) as writes:
            figures = await throughput.drain(cluster, workload, starts_with=MODIFIED, of=writes)
        pods = await throughput.checked_pods(cluster, workload)
        allocated = await cluster.api.items(CLAIMS)
    checks.require(checks.misallocated(workload.of_kind("ResourceSlice"), allocated, pods))
    return figures


async def allocation(bench: Bench, subject: str) -> Figures:
    """The core alone, allocating claims on 5,000 nodes of 8 GPUs.

    Four clusters in one process take turns, and each places 5,000 pods of distinct sizes. A pod
    asks for `nvidia.com/gpu` from a device plugin; or has a claim for a GPU; for one of four
    shares of a GPU's memory; or for a GPU with a selector that half of the nodes pass. The cost of
    a placement is the CPU time of all cycles up to its Bind. For a claim it includes taking in the
    written claim. A start parses the nodes and slices, and places one pod. A slice event taints a
    device, and its cost includes the placement of one pod after it.
    """
    return await in_a_process(measure, bench.scale)


def measure(scale: float) -> Figures:
    memory.collect_rarely()
    count = workloads.scaled(5000, scale)
    cores = {kind: _Core(kind, count) for kind in (PLUGIN, CLAIM, SHARE, SELECTOR)}
    memory.settle()
    seconds, batch = Counter(), -(-count // TURNS)
    for _ in range(TURNS):
        for kind, core in cores.items():
            seconds[kind] += core.place(batch)
    event = sum(cores[CLAIM].change_slice(i % count, 2 + i) for i in range(SLICE_EVENTS))
    return {
        **{_ratio(kind): seconds[kind] / seconds[PLUGIN] for kind in (CLAIM, SHARE, SELECTOR)},
        **{f"with {kind}, µs": each / (batch * TURNS) * 1e6 for kind, each in seconds.items()},
        "slice event and a placement, ms": event / SLICE_EVENTS * 1e3,
        "start with slices, s": cores[CLAIM].start_seconds,
        "start with the device plugin, s": cores[PLUGIN].start_seconds,
    }


def _ratio(kind: str) -> str:
    return f"placement with {kind}, x that with {PLUGIN}"


class _Core(Interpreter):
    """Each method returns the CPU time that it has measured."""

    def __init__(self, kind: str, nodes: int) -> None:
        self._kind, self._pods = kind, 0
        raws = [stored(each, each["metadata"]["name"]) for each in self._cluster(nodes)]
        began, ledger = time.process_time(), Ledger(Settings(), START)
        for raw in raws:
            ledger.put(kinds.parse(raw))
        super().__init__(Scheduler(ledger))
        self.start_seconds = time.process_time() - began + self.place(1)

    def place(self, count: int) -> float:
        values = [parsed(each, START) for _ in range(count) for each in self._next_pod()]
        for value in values:
            self.ledger.put(value)
        binds, began = [], time.process_time()
        while self.scheduler.next_cycle_at <= START:
            end = time.perf_counter() + SLICE_SECONDS
            for each in self.scheduler.run_cycle(START, lambda end=end: time.perf_counter() < end):
                if isinstance(each, Bind):
                    binds.append(each)
                else:
                    self.carry_out(each)
        seconds = time.process_time() - began
        if len(binds) != count:
            raise RunError(f"not every pod with {self._kind} was placed")
        for each in binds:
            self.carry_out(each)
        self.scheduler.run_cycle(START)
        return seconds

    def change_slice(self, index: int, version: int) -> float:
        manifest = self._slice(index)
        manifest["spec"]["devices"][-1]["taints"] = [devices.taint("xid", str(version))]
        raw, began = stored(manifest, manifest["metadata"]["name"], version), time.process_time()
        self.ledger.put(kinds.parse(raw))
        self.scheduler.run_cycle(START)
        return time.process_time() - began + self.place(1)

    def _cluster(self, nodes: int) -> Iterator[Json]:
        is_plugin = self._kind == PLUGIN
        if not is_plugin:
            yield devices.gpu_class(extended=None)
        for i in range(nodes):
            yield objects.node(f"node-{i}", 64, "256Gi", 8 * is_plugin, zone=f"zone-{i % 3}")
            if not is_plugin:
                yield self._slice(i)

    def _slice(self, index: int) -> Json:
        size = "80Gi" if self._kind == SELECTOR and index % 2 else "40Gi"
        return workloads.gpu_slice(f"node-{index}", size, shareable=self._kind == SHARE)

    def _next_pod(self) -> tuple[Json, ...]:
        index = self._pods = self._pods + 1
        name, size = f"pod-{index:05}", (f"{100 + index * 37 % 3900}m", f"{128 + index}Mi")
        if self._kind == PLUGIN:
            return (objects.pod(name, *size, 1),)
        request = {
            CLAIM: devices.request(),
            SHARE: devices.request(capacity={"memory": f"{(5, 10, 20, 30)[index % 4]}Gi"}),
            SELECTOR: devices.request("gpu", 1, LARGE),
        }[self._kind]
        pod = stored(devices.using(objects.pod(name, *size), templates=["gpu"]), name)
        return devices.instantiate(pod, devices.claim_template("gpu", request))[::-1]


ROWS = (
    Row("claims", claims, (Target(throughput.RATE, ">=", 2.5, KUBE),)),
    Row("allocation", allocation, (Target(_ratio(CLAIM), "<=", 3),), subjects=(BERTH,)),
)
