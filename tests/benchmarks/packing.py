"""The row that measures how many GPUs each scheduler puts to use, on Alibaba's 2023 GPU trace.

The trace was published with Weng et al., "Beware of Fragmentation", USENIX ATC 2023. Its files are
in the repository hkust-adsl/kubernetes-scheduler-simulator.
"""

import csv
import math
from pathlib import Path

from berth.kube.client.api import Json
from berth.sandbox.admission import demand_of
from tests import objects
from tests.benchmarks import checks
from tests.benchmarks.bench import Bench
from tests.benchmarks.cluster import PODS
from tests.benchmarks.row import BERTH, KUBE, KUBE_PACKING, Figures, Row, Target
from tests.benchmarks.snapshots import Workload
from tests.objects import GPU

NODE_FILE = "openb_node_list_gpu_node.csv"
POD_FILE = "openb_pod_list_default.csv"
ALLOCATED = "GPUs allocated, %"
LARGE_PLACED = "8-GPU pods placed"


async def packing(bench: Bench, subject: str) -> Figures:
    """A production GPU trace, offered in order.

    GPUs are whole, and no pod ends. The pods are created one after another while the scheduler
    runs, not as a backlog, which would show it the mix of requests to come. Their names sort in the
    trace's order, which settles ties between creation times, as those are in whole seconds. The
    run ends when every pod is bound or marked as not scheduled. MostAllocated gives CPU, memory
    and GPUs equal weight. A `--scale` below one takes an even sample of the nodes and of the pods.
    """
    nodes = [
        objects.node(line["sn"], *_size(line), int(line["gpu"]))
        for line in _sample(bench.traces / NODE_FILE, bench.scale)
    ]
    offered = [
        objects.pod(f"pod-{index:06}", *_size(line), int(line["num_gpu"]))
        for index, line in enumerate(_sample(bench.traces / POD_FILE, bench.scale))
    ]
    async with bench.cluster(Workload("trace-nodes", nodes), subject) as cluster:
        await cluster.start_scheduler()
        for pod in offered:
            await cluster.api.send("POST", PODS, pod)
        await cluster.until_all("a verdict on every pod", PODS, _refused, "spec.nodeName=")
        await cluster.settle()
        await cluster.stop_scheduler()
        pods = await cluster.pods("spec.nodeName!=")
    checks.require(checks.overfilled(nodes, pods))
    taken = [demand_of(pod).amounts[GPU] for pod in pods]
    capacity = sum(int(node["status"]["allocatable"].get(GPU, 0)) for node in nodes)
    return {
        ALLOCATED: 100 * sum(taken) / capacity,
        LARGE_PLACED: taken.count(8),
        "pods placed": len(pods),
    }


def _sample(file: Path, scale: float) -> list[dict[str, str]]:
    with file.open(newline="") as text:
        lines = enumerate(csv.DictReader(text))
        return [line for i, line in lines if math.ceil((i + 1) * scale) > math.ceil(i * scale)]


def _size(line: dict[str, str]) -> tuple[str, str]:
    return f"{line['cpu_milli']}m", f"{line['memory_mib']}Mi"


def _refused(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any((each["type"], each["status"]) == ("PodScheduled", "False") for each in conditions)


def _lacks(bench: Bench) -> str | None:
    if bench.traces and all((bench.traces / name).is_file() for name in (NODE_FILE, POD_FILE)):
        return None
    return f"--traces DIR, a folder that holds {NODE_FILE} and {POD_FILE}"


ROW = Row(
    "packing",
    packing,
    (Target(ALLOCATED, ">=", 99.5), Target(LARGE_PLACED, ">=", 37)),
    subjects=(BERTH, KUBE, KUBE_PACKING),
    lacks=_lacks,
)
