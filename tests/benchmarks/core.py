"""The row that measures the core alone, with no API server: the ledger and the cycle."""

import os
import time

from berth.kube import kinds
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.settings import Settings
from berth.scheduler.decisions import Bind
from berth.scheduler.scheduler import Scheduler
from berth.service import memory
from tests import objects
from tests.benchmarks import machine, workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.processes import in_a_process
from tests.benchmarks.row import BERTH, Figures, Row, RunError, Target
from tests.world import START, stored

RATE = "placements/s"
MEMORY = "peak resident, MiB"
PLACEMENT_GROWTH = "cost of a placement, x that with a tenth of the pods"
EVENT_GROWTH = "cost of an event, x that with a tenth of the pods"


async def core(bench: Bench, subject: str) -> Figures:
    """The core alone, at 5,000 nodes and 150,000 pods.

    A fifth of the nodes have 8 GPUs. Bound pods come in apps of 50. Then 5,000 pods, each its own
    size and one in ten with a GPU, are placed; the cost of a placement is that of the cycles, and
    takes in choosing the node, the hold and the decision. The cost of an event is that of parsing a
    pod, posting it and the cycle that follows each ten, over the binds and deletions of those pods.
    The same is then done with a tenth of the bound pods. Each runs in a process of its own.
    """
    full, tenth = [await in_a_process(measure, bench.scale, part) for part in (1, 0.1)]
    return {
        RATE: 1e6 / full["placement"],
        "event, µs": full["event"],
        MEMORY: full["memory"],
        "longest cycle, ms": full["longest"],
        PLACEMENT_GROWTH: full["placement"] / tenth["placement"],
        EVENT_GROWTH: full["event"] / tenth["event"],
    }


def measure(scale: float, part: float) -> dict[str, float]:
    memory.collect_rarely()
    scheduler = _loaded(scale, part)
    ledger, count = scheduler.ledger, workloads.scaled(5000, scale)
    raws = {f"new-{i}": stored(_newcomer(i), f"new-{i}") for i in range(count)}
    for raw in raws.values():
        ledger.put(kinds.parse(raw))

    binds, cycles = [], []
    while scheduler.next_cycle_at <= START:
        started = time.perf_counter()
        binds += scheduler.run_cycle(START, lambda end=started + 0.02: time.perf_counter() < end)
        cycles.append(time.perf_counter() - started)
    if [type(each) for each in binds] != [Bind] * count:
        raise RunError("not every pod was placed")

    started = time.perf_counter()
    for deleting in (False, True):
        for index, bind in enumerate(binds):
            if deleting:
                ledger.remove(Pod, bind.pod.uid)
            else:
                raws[bind.pod.uid]["spec"]["nodeName"] = bind.hold.node
                ledger.put(kinds.parse(raws[bind.pod.uid]))
            if index % 10 == 9:
                scheduler.run_cycle(START)
    return {
        "event": (time.perf_counter() - started) / (2 * count) * 1e6,
        "placement": sum(cycles) / count * 1e6,
        "longest": max(cycles) * 1e3,
        "memory": machine.resident_mebibytes(os.getpid(), peak=True),
    }


def _loaded(scale: float, part: float) -> Scheduler:
    ledger, nodes = Ledger(Settings(), START), workloads.scaled(5000, scale)
    for i in range(nodes):
        node = objects.node(f"node-{i}", 64, "256Gi", 0 if i % 5 else 8, zone=f"zone-{i % 3}")
        ledger.put(kinds.parse(stored(node, f"node-{i}")))
    for i in range(workloads.scaled(150_000, scale * part)):
        app = i // workloads.APP_SIZE
        size, labels = (f"{100 + app % 1000}m", f"{128 + app}Mi"), {"app": f"app-{app}"}
        pod = objects.pod(f"resident-{i:06}", *size, labels=labels, node=f"node-{i % nodes}")
        ledger.put(kinds.parse(stored(pod, f"{i:036}")))
    scheduler = Scheduler(ledger)
    scheduler.run_cycle(START)
    memory.settle()
    return scheduler


def _newcomer(index: int) -> dict:
    size = f"{100 + index * 37 % 3900}m", f"{128 + index}Mi"
    return objects.pod(f"pod-{index:05}", *size, 0 if index % 10 else 1)


ROW = Row(
    "core",
    core,
    (
        Target(RATE, ">=", 5000),
        Target(MEMORY, "<", 1024),
        # A cost in proportion to the pods would be ten times as high.
        Target(PLACEMENT_GROWTH, "<=", 1.25),
        Target(EVENT_GROWTH, "<=", 1.25),
    ),
    subjects=(BERTH,),
)
