"""The row that measures what a scheduler costs on a large cluster where nothing happens."""

import asyncio
import time

from berth.model.settings import Settings
from berth.service import auditor
from tests.benchmarks import checks, machine, workloads
from tests.benchmarks.bench import Bench
from tests.benchmarks.intake import QUICK_START, START
from tests.benchmarks.row import KUBE, Figures, Row, Target

MEMORY = "resident, MiB"
IDLE_CPU = "idle CPU, % of a core"


async def footprint(bench: Bench, subject: str) -> Figures:
    """50,000 bound pods.

    They are small, ten to a node, and have no container statuses, as no kubelet runs. One more pod
    is waiting, and the first bind is timed from the start of the scheduler's process. CPU is then
    counted for one period of Berth's audit, starting a little way in, so that the audit falls
    inside the window and not on its edge. Memory is read at the end. A `--scale` below one shortens
    the window too, which may then miss the audit.
    """
    workload = workloads.residents(bench.scale)
    objects = len(workload.objects) + len(workload.of_kind("Node"))
    period = auditor.period(Settings(), objects) * min(1, bench.scale)
    async with bench.cluster(workload, subject) as cluster, cluster.binds() as binds:
        started = time.monotonic()
        await cluster.start_scheduler()
        first_bind = await binds.until(1) - started
        await asyncio.sleep(period / 20)

        pid = cluster.scheduler.pid
        began, before = time.monotonic(), machine.cpu_seconds(pid)
        await asyncio.sleep(period)
        figures = {
            IDLE_CPU: 100 * (machine.cpu_seconds(pid) - before) / (time.monotonic() - began),
            MEMORY: machine.resident_mebibytes(pid),
            "peak resident, MiB": machine.resident_mebibytes(pid, peak=True),
            START: first_bind,
        }

        await cluster.stop_scheduler()
        (newcomer,) = await cluster.pods("metadata.name=newcomer")
        checks.require(checks.unbound([newcomer], [newcomer]))
        neighbours = await cluster.pods(f"spec.nodeName={checks.host_of(newcomer)}")
    checks.require(checks.overfilled(workload.of_kind("Node"), neighbours))
    return figures


ROW = Row(
    "footprint", footprint, (Target(MEMORY, "<", 1, KUBE), Target(IDLE_CPU, "<", 3), QUICK_START)
)
