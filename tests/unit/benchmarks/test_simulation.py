"""The rows in virtual time count deferred work, and notice a core that does nothing."""

from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.scheduler.decisions import Bind
from tests import objects
from tests.benchmarks import tenants
from tests.benchmarks.fleet import not_refilled, unexplained
from tests.benchmarks.simulation import Simulation, parsed
from tests.world import START

FULL = [objects.node("n", 4), objects.pod("running", 4, node="n")]


def simulation_of(*manifests):
    ledger = Ledger(Settings(), START)
    for each in manifests:
        ledger.put(parsed(each))
    return Simulation(ledger)


def test_a_step_runs_the_cycles_that_follow_later():
    simulation = simulation_of(*FULL, objects.pod("urgent", 4, priority=100))
    simulation.step(0.5)
    assert simulation.pod("running").terminating
    assert not simulation.take_meter().decisions[Bind]
    simulation.step(5)
    assert simulation.pod("urgent").node == "n"
    assert simulation.take_meter().decisions[Bind] == 1


def test_a_waiter_that_was_never_tried_is_noticed():
    simulation = simulation_of(*FULL, objects.pod("waiter", 4))
    assert [*unexplained(simulation)] == ["waiter does not say why it waits"]
    simulation.come_to_rest()
    assert not [*unexplained(simulation)]


def test_a_node_that_stays_empty_is_noticed():
    simulation = simulation_of(*FULL)
    simulation.step(1, finish=["running"])
    assert "n was not refilled" in not_refilled(simulation, ["n"])
    simulation.step(1, put=[objects.pod("waiter", 4)])
    assert not [*not_refilled(simulation, ["n"])]


def test_a_tree_has_three_levels_that_each_deserve_the_same():
    specs = {each["metadata"]["name"]: each["spec"] for each in tenants.tree(1000, 8)}
    levels = [
        [spec for name, spec in specs.items() if name.startswith(level)]
        for level in ("team", "department", "division")
    ]
    assert [len(each) for each in levels] == [1000, 100, 10]
    assert {sum(int(spec["deserved"][objects.GPU]) for spec in each) for each in levels} == {8000}
    assert all(spec["parent"] in specs for spec in levels[0] + levels[1])
