"""The audit finds a fault in any index or cache, and a repair mends it in place."""

from dataclasses import replace

import pytest

from berth.ledger import audit
from berth.model.holds import TaskStatus
from tests.groups import budget
from tests.objects import gang, node, pod, reservation
from tests.placing import apart, attach_limit, bound_claim, term
from tests.world import World


@pytest.fixture
def world():
    """Every index has entries and every cache is warm. `high` is promised the room of `low`."""
    world = World(node("n1", 8), attach_limit("n1", 2), *bound_claim("data"), reservation("r", 1))
    web = {"labels": {"app": "web"}, "affinity": apart(term("web"))}
    world.add(budget("web", allowed=1), pod("low", 5, claims=["data"], **web))
    world.add(*gang("g", 2, 1, priority=1)).settle()
    world.add(pod("high", 5, priority=1), pod("waits", 1, **web)).settle()
    assert world.victims == ["low"]
    return world


def first(mapping):
    return next(iter(mapping.values()))


def leak_a_charge(ledger):
    charge = first(ledger.charges)
    ledger._replace_entry("ghost", charge._replace(task=replace(charge.task, uid="ghost")))


def add_one(array):
    array[0] += 1


CORRUPTIONS = {
    "charges": leak_a_charge,
    "nodes": lambda ledger: add_one(ledger.nodes._columns["cpu"].available),
    "pod counts": lambda ledger: add_one(first(ledger.pod_counts._cache).counts[0]),
    "pod_counts.holders": lambda ledger: ledger.pod_counts.holders._apply("port", "ghost", 1),
    "preemptible sums": lambda ledger: add_one(
        ledger.preemptible.cells({victim(ledger): 0}).table.amounts("cpu")
    ),
    "protected pods": lambda ledger: ledger.protected._exhausted.update(ghost=None),
    "attach counts": lambda ledger: add_one(first(ledger.storage._slots).free),
    "victims_of": lambda ledger: ledger.victims_of._apply("nobody", "ghost", 1),
    "budgets.by_namespace": lambda ledger: ledger.budgets._by_namespace.clear(),
    "gangs.by_uid": lambda ledger: ledger.gangs._by_uid.popitem(),
    "reservations.on_node": lambda ledger: ledger.reservations.on_node._apply("n1", "ghost", 1),
    "node cache": lambda ledger: ledger.nodes._memo._entries.update(stale=(1, lambda: 2)),
}


def victim(ledger):
    return next(iter(ledger.preemptible.holders.members))


@pytest.mark.parametrize(("part", "corrupt"), CORRUPTIONS.items(), ids=CORRUPTIONS)
def test_a_corruption_is_named_and_repaired(world, part, corrupt):
    ledger, sound = world.ledger, audit.snapshot(world.ledger)
    corrupt(ledger)
    assert part in {fault.split(":")[0] for fault in audit.faults(ledger)}
    audit.repair(ledger)
    assert (audit.faults(ledger), audit.snapshot(ledger)) == ([], sound)


def test_the_scheduler_keeps_its_promises_across_a_repair(world):
    audit.repair(world.ledger)
    assert world.settle().ledger.status(world.get("high").uid) is TaskStatus.PIPELINED
    assert (world.remove("low").settle().node("high"), world.victims) == ("n1", ["low"])


def test_the_indexes_cannot_be_written_from_outside(world):
    ledger, node_info = world.ledger, world.ledger.nodes.by_name["n1"]
    views = (
        *(ledger.holds, ledger.charges, ledger.preemptor_of, ledger.pods.by_uid),
        *(ledger.nodes.by_name, ledger.reservations.terms, node_info.charges, node_info.from_idle),
    )
    for view in views:
        with pytest.raises(TypeError, match="does not support item assignment"):
            view["key"] = 1
    with pytest.raises(ValueError, match="read-only"):
        add_one(ledger.nodes.column("cpu").available)
