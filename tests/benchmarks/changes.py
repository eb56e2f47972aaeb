"""The row that shows what a new Queue or a node event costs while many gangs wait."""

from collections import defaultdict
from collections.abc import Callable

from berth.kube.client.api import Json
from berth.scheduler.decisions import UpdatePodCondition
from tests import objects
from tests.benchmarks import checks, tenants
from tests.benchmarks.bench import Bench
from tests.benchmarks.fleet import FEWEST_TEAMS, not_refilled, unexplained
from tests.benchmarks.processes import in_a_process
from tests.benchmarks.row import BERTH, Figures, Row, RunError, Target
from tests.benchmarks.simulation import Meter, Simulation, started
from tests.benchmarks.workloads import scaled

REWRITTEN = "most statuses rewritten by one change, % of the waiting pods"

ROUNDS = 3
AFTERMATH_SECONDS = 120


async def changes(bench: Bench, _: str) -> Figures:
    """A new Queue, or a node event, with 10,000 gangs waiting against 1,000.

    The cluster is that of `fleet`, with 200 nodes and 100 queues, and no pod finishes. A Queue is
    made, a node is added, one is relabelled, and one is cordoned and then uncordoned, three times
    over. Each change is charged with all the CPU and all the pod statuses of the two virtual
    minutes after it. The added node must be filled; each other change must let a small pod run
    that could not before. The two clusters take turns, a change at a time.
    """
    return await in_a_process(measure, bench.scale)


def new_queue(simulation: Simulation, turn: int, _: int) -> Meter:
    name = f"new-team-{turn}"
    queue = objects.queue(name, parent="department-0", deserved=objects.amounts(cpu=1))
    return _admitting(simulation, queue, f"for-{name}", labels={tenants.QUEUE: name})


def node_added(simulation: Simulation, turn: int, nodes: int) -> Meter:
    meter = _metered(simulation, tenants.gpu_node(nodes + turn))
    checks.require(not_refilled(simulation, [f"node-{nodes + turn}"]))
    return meter


def node_relabelled(simulation: Simulation, turn: int, _: int) -> Meter:
    label = {"example.com/batch": str(turn)}
    node = tenants.gpu_node(turn, label)
    return _admitting(simulation, node, f"for-label-{turn}", nodeSelector=label)


def node_cordoned(simulation: Simulation, turn: int, _: int) -> Meter:
    """`node_uncordoned` checks that it took effect."""
    return _metered(simulation, tenants.gpu_node(ROUNDS + turn, unschedulable=True))


def node_uncordoned(simulation: Simulation, turn: int, _: int) -> Meter:
    node = tenants.gpu_node(ROUNDS + turn)
    host = {objects.HOSTNAME: checks.name_of(node)}
    return _admitting(simulation, node, f"for-host-{turn}", nodeSelector=host)


CHANGES: dict[str, Callable[[Simulation, int, int], Meter]] = {
    "new Queue": new_queue,
    "node added": node_added,
    "node relabelled": node_relabelled,
    "node cordoned": node_cordoned,
    "node uncordoned": node_uncordoned,
}


def growth(change: str) -> str:
    return f"{change}: CPU, x that with a tenth of the waiters"


def measure(scale: float) -> Figures:
    teams = max(scaled(100, scale), FEWEST_TEAMS)
    gangs = max(scaled(1000, scale), 2 * teams)
    crowded, sparse = started(tenants.fleet(teams, 10 * gangs), tenants.fleet(teams, gangs))
    checks.require(unexplained(crowded), unexplained(sparse))
    waiting = sum(pod.pending for pod in crowded.pods())
    many, few = defaultdict(list), defaultdict(list)
    for turn in range(ROUNDS):
        for name, change in CHANGES.items():
            many[name].append(change(crowded, turn, 2 * teams))
            few[name].append(change(sparse, turn, 2 * teams))

    figures, most = {}, 0
    for name in CHANGES:
        cost, base = (sum(meter.cpu_seconds for meter in each[name]) for each in (many, few))
        rewritten = max(meter.decisions[UpdatePodCondition] for meter in many[name])
        most = max(most, rewritten)
        figures[f"{name}: CPU, ms"] = 1000 * cost / ROUNDS
        figures[growth(name)] = cost / base
        figures[f"{name}: most statuses rewritten"] = rewritten
    return figures | {REWRITTEN: 100 * most / waiting}


def _metered(simulation: Simulation, change: Json) -> Meter:
    simulation.take_meter()
    simulation.step(AFTERMATH_SECONDS, put=[change])
    return simulation.take_meter()


def _admitting(simulation: Simulation, change: Json, name: str, **options: object) -> Meter:
    """Meter a change that a small pod, with this name and these options, is waiting for."""
    simulation.step(AFTERMATH_SECONDS, put=[objects.pod(name, "100m", **options)])
    if simulation.pod(name).node:
        raise RunError(f"{name} was bound before the change that it needs")
    meter = _metered(simulation, change)
    if not ((pod := simulation.pod(name)) and pod.node):
        raise RunError(f"{name} was not bound after the change that it needs")
    return meter


ROW = Row(
    "changes",
    changes,
    (*(Target(growth(each), "<=", 2) for each in CHANGES), Target(REWRITTEN, "<=", 1)),
    (BERTH,),
)
