"""The row that shows what waiting and pipelined pods add to the cost of a finished pod."""

from collections.abc import Iterator

from berth.kube.client.api import Json
from berth.model.times import timestamp
from berth.scheduler.decisions import Bind
from tests import fabric, objects
from tests.benchmarks.bench import Bench
from tests.benchmarks.processes import in_a_process
from tests.benchmarks.row import BERTH, Figures, Row, RunError, Target
from tests.benchmarks.simulation import Simulation, started
from tests.benchmarks.tenants import NODE_GPUS, gpu_node, resident
from tests.benchmarks.workloads import scaled
from tests.world import START

ALIKE = "finished pod with 10,000 alike waiting, x that with 1,000"
LIMITED = "finished pod with 800 pipelined under a limit, x that with none"

QUEUE = "default"
NODES = 300
GRACE_SECONDS = 3600


async def waiters(bench: Bench, _: str) -> Figures:
    """A finished pod beside 10,000 alike pods that wait, or 800 pipelined under a limit.

    Pods of `default` fill 300 nodes. One finishes each virtual second for five minutes, a waiter
    takes its place, and all the CPU of that time is counted. First 10,000 wait, against 1,000. Then
    300 wait, and 800 more are pipelined on further nodes whose pods take an hour to stop; the queue
    has a limit that it never reaches, against none. The clusters of a comparison take turns, a
    second at a time. No waiter is due a hold, whose steady cost would hide the growth.
    """
    many, few = await in_a_process(measure_alike, bench.scale)
    limited, free = await in_a_process(measure_pipelined, bench.scale)
    return {
        "finished pod with 1,000 alike waiting, ms": few,
        ALIKE: many / few,
        "finished pod with 800 pipelined and no limit, ms": free,
        LIMITED: limited / free,
    }


def measure_alike(scale: float) -> list[float]:
    nodes = scaled(NODES, scale)
    clusters = [_full(nodes, scaled(count, scale)) for count in (10_000, 1000)]
    return _costs(started(*clusters), nodes)


def measure_pipelined(scale: float) -> list[float]:
    nodes, count = scaled(NODES, scale), scaled(800, scale)
    limit = objects.amounts(gpu=10 * NODE_GPUS * (nodes + count))
    queues = [objects.queue(QUEUE, limit=limit), objects.queue(QUEUE)]
    simulations = started(*([each, *_full(nodes, nodes), *_promised(count)] for each in queues))
    _require_promises(simulations, count)
    costs = _costs(simulations, nodes)
    _require_promises(simulations, count)
    return costs


def _full(nodes: int, waiting: int) -> Iterator[Json]:
    for index in range(nodes):
        yield gpu_node(index, {"pool": "busy"})
        yield resident(index, QUEUE)
    for index in range(waiting):
        yield _pod(f"waiter-{index}", nodeSelector={"pool": "busy"})


def _promised(count: int) -> Iterator[Json]:
    """Pods for nodes of their own, which the others cannot use, and whose pods are stopping."""
    pool = {"pool": "draining"}
    for index in range(count):
        node = f"draining-{index}"
        stopping = _pod(f"stopping-{index}", node=node, grace=GRACE_SECONDS)
        stopping["metadata"]["deletionTimestamp"] = timestamp(START + GRACE_SECONDS)
        yield objects.node(node, 128, "1Ti", NODE_GPUS, labels=pool)
        yield stopping
        yield _pod(f"promised-{index}", nodeSelector=pool)


def _pod(name: str, **options: object) -> Json:
    patient = fabric.berth(hold_after="24h")
    return objects.pod(name, 64, "512Gi", NODE_GPUS, annotations=patient, **options)


def _require_promises(simulations: list[Simulation], count: int) -> None:
    for each in simulations:
        holds = (each.ledger.holds.get(f"promised-{index}") for index in range(count))
        if (found := sum(bool(hold and hold.pipelined) for hold in holds)) != count:
            raise RunError(f"{found:,} of {count:,} pods are pipelined")


def _costs(simulations: list[Simulation], nodes: int) -> list[float]:
    """For each cluster, the milliseconds of CPU for one finished pod."""
    for each in simulations:
        each.take_meter()
    for index in range(nodes):
        for each in simulations:
            each.step(1, finish=[f"resident-{index}"])
            if each.meter.decisions[Bind] != index + 1:
                raise RunError(f"node-{index} was not refilled within a second")
    return [1000 * each.meter.cpu_seconds / nodes for each in simulations]


ROW = Row("waiters", waiters, (Target(ALIKE, "<=", 2), Target(LIMITED, "<=", 2)), (BERTH,))
