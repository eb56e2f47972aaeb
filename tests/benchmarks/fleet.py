"""The row that measures the core with a thousand queues, in virtual time."""

import random
from collections.abc import Iterator

from berth.scheduler.decisions import Bind, Evict, UpdatePodCondition
from tests.benchmarks import checks, tenants
from tests.benchmarks.bench import Bench
from tests.benchmarks.processes import in_a_process
from tests.benchmarks.row import BERTH, Figures, Row, Target
from tests.benchmarks.simulation import Simulation, started
from tests.benchmarks.workloads import scaled

COST = "CPU for a finished pod, ms"
GROWTH = "CPU for a finished pod, x that with a tenth of each"
LONGEST = "longest cycle, s"

FEWEST_TEAMS = 15
"""Their nodes make one rack of each flavor."""


async def fleet(bench: Bench, _: str) -> Figures:
    """The core with 2,000 nodes, 1,000 queues, 3 flavors and 10,000 waiting gangs.

    The 1,000 are the leaves of three levels. Each runs two pods that fill an 8-GPU node, and
    deserves one such node. The gangs have 2 to 8 members of 1 to 8 GPUs, and are old enough for a
    hold. Half are pinned to a model, a quarter need a rack, and a fifth have a higher priority.
    Once the start has come to rest, one pod finishes each virtual second for two minutes, and all
    the CPU of that time is counted. The same is then done with a tenth of each. Each runs in a
    process of its own.
    """
    teams = max(scaled(1000, bench.scale), FEWEST_TEAMS)
    few = max(teams // 10, FEWEST_TEAMS)
    seconds = min(scaled(120, min(bench.scale, 1)), 2 * few)
    full, tenth = [await in_a_process(measure, each, seconds) for each in (teams, few)]
    return full | {
        "the CPU with a tenth of each, ms": tenth[COST],
        GROWTH: full[COST] / tenth[COST],
    }


def measure(teams: int, seconds: int) -> Figures:
    (simulation,) = started(tenants.fleet(teams, 10 * teams))
    start = simulation.take_meter()
    checks.require(unexplained(simulation))
    nodes = random.Random(0).sample(range(2 * teams), 2 * teams)
    residents = (simulation.pod(f"resident-{node}") for node in nodes)
    running = (pod for pod in residents if pod and not pod.terminating)
    freed = []
    for _, pod in zip(range(seconds), running, strict=False):
        simulation.step(1, finish=[pod.uid])
        freed.append(pod.node)
    meter = simulation.take_meter()
    simulation.step(5)  # The last victims go.
    checks.require(not_refilled(simulation, freed))
    return {
        COST: 1000 * meter.cpu_seconds / len(freed),
        LONGEST: meter.longest_cycle,
        "binds for a finished pod": meter.decisions[Bind] / len(freed),
        "preemptions for a finished pod": meter.decisions[Evict] / len(freed),
        "statuses written for a finished pod": meter.decisions[UpdatePodCondition] / len(freed),
        "CPU of the start, s": start.cpu_seconds,
        "longest cycle of the start, s": start.longest_cycle,
    }


def unexplained(simulation: Simulation) -> Iterator[str]:
    waiting = (pod for pod in simulation.pods() if pod.pending)
    return (f"{pod.name} does not say why it waits" for pod in waiting if not pod.condition)


def not_refilled(simulation: Simulation, freed: list[str]) -> Iterator[str]:
    """A node may stay empty only while it is held for a job, and most must be in use."""
    empty = set(freed) - {pod.node for pod in simulation.pods()}
    held = {hold.node for hold in simulation.ledger.holds.values()}
    yield from (f"{node} was not refilled" for node in sorted(empty - held))
    if 2 * len(empty) > len(freed):
        yield f"{len(empty)} of {len(freed)} freed nodes run nothing"


ROW = Row("fleet", fleet, (Target(GROWTH, "<=", 3), Target(LONGEST, "<=", 0.25)), (BERTH,))
