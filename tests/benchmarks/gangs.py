"""The rows that time the planning of one large gang, in process and with no API server."""

import gc
import time
from collections import Counter
from dataclasses import replace
from functools import partial

from berth.kube import kinds
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.scheduler.decisions import Bind, Decision, Evict, InternalError
from berth.scheduler.scheduler import Scheduler
from tests import fabric, objects
from tests.benchmarks import probes
from tests.benchmarks.bench import Bench
from tests.benchmarks.row import BERTH, Figures, Row, RunError, Target
from tests.world import START, stored

WITH_ROOM = "with room, s"
PREEMPTING = "preempting, s"
SLOWEST_PROBE = "slowest probe meanwhile, s"

NODES = 5000
MEMBERS = 1000
CPUS = 32
MEMBER_CPUS = 8


async def gang(bench: Bench, _: str) -> Figures:
    """A gang of 1,000 on 5,000 nodes.

    Each node has 32 CPUs, and each member asks for 8. The pods that are there ask for one each, at
    three lower priorities: 16 to a node, or 32 to make it full, so that 8,000 are evicted. The
    figure is the whole cycle that first sees the gang, up to its last decision. These are the
    longest cycles there are, so /healthz is asked throughout, about five times a second.
    """
    figures: Figures = {SLOWEST_PROBE: 0}
    for label, residents in ((WITH_ROOM, CPUS // 2), (PREEMPTING, CPUS)):
        members = max(1, round(MEMBERS * bench.scale))
        scheduler = cluster(max(1, round(NODES * bench.scale)), residents)
        for index, member in enumerate(objects.gang("g", members, MEMBER_CPUS, priority=100)):
            scheduler.ledger.put(kinds.parse(stored(member, f"member-{index}")))
        gc.collect()
        gc.freeze()  # As `berth run` does once it has synced.
        try:
            (decisions, figures[label]), slowest = await probes.during(partial(_timed, scheduler))
        finally:
            gc.unfreeze()
        figures[SLOWEST_PROBE] = max(figures[SLOWEST_PROBE], slowest)
        full = residents == CPUS
        _check(decisions, binds=0 if full else members, victims=members * MEMBER_CPUS * full)
    return figures


def cluster(nodes: int, residents: int) -> Scheduler:
    ledger = Ledger(Settings(), START)
    model = kinds.parse(stored(objects.pod("resident", 1, "2Gi")))
    for index in range(nodes):
        name = f"node-{index}"
        ledger.put(kinds.parse(stored(objects.node(name, CPUS, "256Gi"), name)))
        for slot in range(residents):
            uid, age = f"{name}-{slot}", (index * 7919 + slot * 104_729) % 86_400
            fields = {"node": name, "priority": (index + slot) % 3, "started": START - age}
            requests = dict(model.requests)
            ledger.put(replace(model, uid=uid, name=uid, requests=requests, **fields))
    scheduler = Scheduler(ledger)
    scheduler.run_cycle(START)
    return scheduler


def _timed(scheduler: Scheduler) -> tuple[list[Decision], float]:
    began = time.perf_counter()
    return scheduler.run_cycle(START), time.perf_counter() - began


def _check(decisions: list[Decision], *, binds: int, victims: int) -> None:
    made = Counter(map(type, decisions))
    evicted = [v.pod for each in decisions if isinstance(each, Evict) for v in each.victims]
    if (made[InternalError], made[Bind], len(evicted)) != (0, binds, victims):
        raise RunError(
            f"{made[InternalError]} faults, {made[Bind]} binds and {len(evicted)} victims"
        )
    if any(pod.priority for pod in evicted):
        raise RunError("a victim was not of the lowest priority")


ROW = Row(
    "gang",
    gang,
    (Target(WITH_ROOM, "<", 0.5), Target(PREEMPTING, "<", 2), Target(SLOWEST_PROBE, "<", 1)),
    (BERTH,),
)


TREE_MEMBERS = 1024
SEGMENT = 8
RACK, BLOCK = 10, 250
LEVELS = (objects.ZONE, "block", "rack")


async def segments(bench: Bench, _: str) -> Figures:
    """A gang of 1,024 in segments of 8, on 5,000 nodes with three levels.

    The nodes are in zones of 2,000, 1,500, 1,000 and 500, blocks of 250 and racks of 10. A member
    has a rank and takes a whole node. The gang requires a zone, and each segment a rack. With room,
    one node in twenty is taken. When it must preempt, each node runs four pods of lower priorities.
    The figure is the whole cycle that first sees the gang.
    """
    figures: Figures = {}
    nodes = max(round(NODES * bench.scale), 4 * RACK)
    size = max(round(TREE_MEMBERS * bench.scale) // SEGMENT, 1) * SEGMENT
    wishes = fabric.berth(
        gang_topology_required=objects.ZONE, segment_size=SEGMENT, segment_topology_required="rack"
    )
    for label in (WITH_ROOM, PREEMPTING):
        scheduler = _fabric(nodes, full=label == PREEMPTING)
        for index, member in enumerate(
            fabric.ranked("g", size, CPUS, priority=100, annotations=wishes)
        ):
            scheduler.ledger.put(kinds.parse(stored(member, f"member-{index}")))
        gc.collect()
        gc.freeze()
        try:
            decisions, figures[label] = _timed(scheduler)
        finally:
            gc.unfreeze()
        evicted = sum(len(each.victims) for each in decisions if isinstance(each, Evict))
        if evicted != 4 * size * (label == PREEMPTING):
            raise RunError(f"{evicted} victims")
        _check_domains(scheduler.ledger, size)
    return figures


def _fabric(nodes: int, *, full: bool) -> Scheduler:
    ledger = Ledger(Settings(), START)
    ledger.put(kinds.parse(stored(fabric.topology(*LEVELS))))
    model = kinds.parse(stored(objects.pod("resident", CPUS // 4, "2Gi")))
    for index in range(nodes):
        name, zone = f"node-{index}", sum(index >= nodes * part for part in (0.4, 0.7, 0.9))
        labels = {"block": str(index // BLOCK), "rack": str(index % BLOCK // RACK)}
        node = objects.node(name, CPUS, "256Gi", zone=f"zone-{zone}", labels=labels)
        ledger.put(kinds.parse(stored(node, name)))
        for slot in range(4 if full else index % 20 == 7):
            uid, age = f"{name}-{slot}", (index * 7919 + slot * 104_729) % 86_400
            fields = {"node": name, "priority": (index + slot) % 3, "started": START - age}
            ledger.put(replace(model, uid=uid, name=uid, requests=dict(model.requests), **fields))
    scheduler = Scheduler(ledger)
    scheduler.run_cycle(START)
    return scheduler


def _check_domains(ledger: Ledger, size: int) -> None:
    holds = [ledger.holds.get(f"member-{rank}") for rank in range(size)]
    if not all(holds):
        raise RunError("not every member was placed")
    labels = [ledger.nodes.by_name[hold.node].node.labels for hold in holds]
    paths = [tuple(each[level] for level in LEVELS) for each in labels]
    if len({path[0] for path in paths}) > 1 or any(
        path != paths[rank - rank % SEGMENT] for rank, path in enumerate(paths)
    ):
        raise RunError("a member is outside its domain")


SEGMENTS = Row(
    "segments", segments, (Target(WITH_ROOM, "<", 1), Target(PREEMPTING, "<", 3)), (BERTH,)
)
