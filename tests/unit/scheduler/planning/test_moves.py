"""Moving small pods to make room for a job."""

import pytest

from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer
from berth.model.objects import Node
from berth.scheduler.decisions import Bind, Evict
from tests import workloads as w
from tests.groups import budget, in_queue
from tests.objects import HOSTNAME, gang, node, pod, queue, taint
from tests.placing import bound_claim
from tests.unit.scheduler.actions.test_starvation import restarts, settle, work
from tests.world import World

MOVABLE = {"berth.dev/movable": "true"}


def small(name, on=None, gpu=2, *, kind="ReplicaSet", of=None, annotations=MOVABLE, **options):
    made = pod(name, gpu=gpu, node=on, annotations=annotations, **options)
    return w.owned(made, "batch/v1" if kind == "Job" else "apps/v1", kind, of or name)


def replacement(name, **options):
    return small(f"{name}-new", of=name, **options)


def scattered(*manifests, nodes=2, **config):
    """`fixed` keeps n2 in use. The manifests say what is on n1."""
    machines = (node(f"n{number + 1}", 64, gpu=8) for number in range(nodes))
    return World(*machines, pod("fixed", gpu=2, node="n2"), *manifests, **config).settle()


def big(**options):
    return pod("big", gpu=8, **options)


@restarts
@pytest.mark.parametrize("gap", [False, True], ids=["replaced-at-once", "replaced-later"])
def test_both_rooms_are_held_until_the_job_and_the_replacement_have_them(gap, restart):
    world = scattered(small("a", "n1")).add(big()).settle()
    assert [each.message for each in world.evicted] == [
        "Moved from n1 to n2, to make room for pod default/big"
    ]
    assert world.report("big")[:2] == ("Pipelined", "Promised room on n1 by moving pods.")
    settle(world, restart).add(pod("rival", gpu=6, priority=9, preemptionPolicy="Never")).settle()
    assert (world.node("rival"), world.holds()["replacement"]) == ("", {"a"})
    if gap:
        settle(world.remove("a").wait(60), restart)
    settle(world.add(replacement("a")).settle(), restart)
    assert (world.node("a-new"), "replacement" in world.holds()) == ("n2", False)
    if not gap:
        world.remove("a").settle()
    assert (world.node("big"), world.node("rival"), world.victims) == ("n1", "", ["a"])
    assert (world.get("big").record.moves, world.scheduler.context.moves.by_job) == ((), {})


@pytest.mark.parametrize("model", ["a", "sibling"])
@pytest.mark.parametrize("rule", ["port", "anti-affinity"])
def test_after_a_restart_a_destination_still_keeps_out_what_would_conflict(rule, model):
    term = {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": HOSTNAME}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    own = {"ports": [80]} if rule == "port" else {"labels": {"app": "a"}, "affinity": apart}
    world = scattered(small("a", "n1", **own)).add(big()).settle()
    if model == "sibling":
        world.add(node("n3"), small("sibling", "n3", 0, of="a", **own)).remove("a").settle()
    world.restart().add(pod("rival", nodeSelector={HOSTNAME: "n2"}, **own)).settle()
    world.add(replacement("a", **own)).settle()
    assert (world.node("a-new"), world.node("rival")) == ("n2", "")


def test_a_destination_is_recorded_until_the_replacements_binding_has_landed():
    world = scattered(small("a", "n1")).add(big()).settle().remove("a").settle()
    world.add(pod("rival", gpu=6, priority=9, preemptionPolicy="Never")).settle()
    world.add(replacement("a")).catch_up()
    for decision in world.cycle():
        if not isinstance(decision, Bind):
            world.carry_out(decision)
    world.restart().settle()
    assert (world.node("a-new"), world.node("rival")) == ("n2", "")


@restarts
def test_the_room_comes_back_if_no_replacement_does(restart):
    world = scattered(small("a", "n1")).add(big()).settle().remove("a").add(pod("rival", gpu=6))
    assert settle(world.wait(630), restart).node("rival") == ""
    assert (world.wait(1).node("rival"), world.holds()) == ("n2", {})


@pytest.mark.parametrize("steps", range(7))
def test_a_crash_at_any_write_is_resumed_or_undone(steps):
    world = scattered(small("a", "n1"), small("b", "n1")).add(big())
    world.catch_up()
    writes = world.eviction_steps(next(e for e in world.cycle() if isinstance(e, Evict)))
    for _ in range(steps):
        next(writes)
    world.restart().settle()
    assert (sorted(world.victims), world.holds()["replacement"]) == (["a", "b"], {"a", "b"})
    world.add(replacement("a"), replacement("b")).remove("a", "b").settle()
    assert [world.node(each) for each in ("big", "a-new", "b-new")] == ["n1", "n2", "n2"]


def test_a_refused_eviction_undoes_the_whole_plan():
    world = scattered(small("a", "n1"), small("b", "n1"))
    world.refuses_deletion = lambda victim: victim.name == "b"
    world.add(big()).settle()
    assert (world.victims, world.holds(), world.get("big").record.moves) == ([], {}, ())


def _job(**spec):
    return w.workload("batch/v1", "Job", "a", spec), small("a", "n1", kind="Job")


_IGNORES = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
_FAILS = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}]}
_BY_QUEUE = [queue("top", movable=True), queue("q", parent="top")]


@pytest.mark.parametrize(
    ("manifests", "moved"),
    [
        ([small("a", "n1", kind="StatefulSet")], True),
        ([small("a", "n1", priority=100)], True),
        ([*_BY_QUEUE, small("a", "n1", annotations=None, **in_queue("q"))], True),
        (
            [
                *_BY_QUEUE,
                small("a", "n1", annotations={"berth.dev/movable": "false"}, **in_queue("q")),
            ],
            False,
        ),
        (_job(), True),
        (_job(backoffLimit=0), False),
        (_job(backoffLimit=0, podFailurePolicy=_IGNORES), True),
        (_job(podFailurePolicy=_FAILS), False),
        ([small("a", "n1", annotations=None)], False),
        ([pod("a", gpu=2, node="n1", annotations=MOVABLE)], False),
        ([small("a", "n1", kind="DaemonSet")], False),
        ([small("a", "n1", kind="Workflow")], False),
        ([small("a", "n1", scheduler="other")], False),
        ([small("a", "n1", nodeSelector={HOSTNAME: "n1"})], False),
        ([small("a", "n1"), node("n2", gpu=8, taints=[taint("t")])], False),
        (
            [
                small("a", "n1", tolerations=[{"key": "t", "operator": "Exists"}]),
                node("n2", gpu=8, taints=[taint("t")]),
            ],
            True,
        ),
        ([small("a", "n1", grace=601)], False),
        ([small("a", "n1", ports=[80]), pod("server", node="n2", ports=[80])], False),
        ([small("a", "n1", labels={"app": "b"}), budget("b", allowed=1)], True),
        ([small("a", "n1", labels={"app": "b"}), budget("b", allowed=0)], False),
        ([small("a", "n1"), pod("more", gpu=5, node="n2")], False),
        ([small("a", "n1"), queue("default", limit={"nvidia.com/gpu": 10})], False),
    ],
)
def test_which_pods_are_moved(manifests, moved):
    world = scattered(*manifests).add(big()).wait(60)
    assert world.victims == ["a"] * moved
    assert all(each.by_eviction_api for each in world.evicted)


def test_nobody_is_moved_unless_all_can_be():
    pods = small("a", "n1", 4), small("b", "n1", 3), pod("c", gpu=6, node="n3")
    assert scattered(*pods, nodes=3).add(big()).wait(60).victims == []


def test_a_job_that_can_bear_one_failure_does_not_lose_two_pods():
    job = w.workload("batch/v1", "Job", "j", {"backoffLimit": 1})
    pods = (small(name, "n1", kind="Job", of="j") for name in "ab")
    assert scattered(job, *pods).add(big()).wait(60).victims == []


def test_a_pod_is_moved_once_its_minimum_run_time_has_ended():
    world = scattered(queue("default", minRuntime="100s"), small("a", "n1")).add(big())
    assert (world.wait(99).victims, world.wait(1).victims) == ([], ["a"])


def test_a_job_is_woken_when_a_destination_comes_free():
    world = scattered(small("a", "n1"), pod("more", gpu=6, node="n2")).add(big()).wait(600)
    assert (world.victims, world.remove("more").settle().victims) == ([], ["a"])


def test_a_job_that_moves_cannot_help_evicts_as_before():
    world = scattered(small("a", "n1", 7)).add(big(priority=1)).settle()
    assert [each.reason for each in world.evicted] == ["Preempted"]


def test_moving_is_cheaper_than_evicting_for_good():
    pods = small("a", "n1", priority=3), pod("low", gpu=1, node="n3")
    world = scattered(*pods, nodes=3).add(big(priority=5)).settle()
    assert [(each.pod.name, each.reason) for each in world.evicted] == [("a", "Moved")]


@pytest.mark.parametrize(
    ("ran", "ends_in", "moved"),
    [(0, 300, False), (0, 301, True), (4000, 1029, False), (4000, 1031, True)],
)
def test_it_is_dearer_than_a_short_wait_or_one_that_costs_less_than_the_work_lost(
    ran, ends_in, moved
):
    ending = work("ending", None, ran + ends_in, gpu=8, node="n3")
    world = scattered(small("a", "n1"), ending, nodes=3).wait(ran).add(big()).settle()
    assert world.victims == ["a"] * moved


def test_moves_are_paced():
    pods = small("a", "n1"), small("b", "n3")
    world = scattered(*pods, nodes=3).add(big(), pod("bigger", gpu=8)).wait(29)
    assert (len(world.victims), len(world.wait(1).victims)) == (1, 2)
    pods = small("a", "n1"), small("b", "n1")
    assert scattered(*pods, defragmentation={"maxMoves": 1}).add(big()).wait(600).victims == []


@restarts
def test_no_pod_is_moved_twice_for_one_job(restart):
    world = World(node("n1", gpu=8), node("n2", gpu=8), small("a", "n1"))
    world.add(pod("fixed", gpu=1, node="n2"), big()).settle().add(replacement("a")).settle()
    world.add(small("outsider", "n1", 1, scheduler="other")).remove("a", "fixed")
    assert settle(world.settle(), restart).wait(600).victims == ["a"]
    assert world.add(pod("other", gpu=8)).settle().victims == ["a", "a-new"]


def test_the_interval_does_not_turn_a_move_into_an_eviction_for_good():
    pods = small("a", "n1", priority=9), small("b", "n3", priority=9), pod("low", gpu=1, node="n4")
    world = scattered(*pods, nodes=4).add(big(priority=5), pod("bigger", gpu=8, priority=5))
    assert sorted(world.settle().victims) == ["a", "b"]


def test_the_room_stays_held_until_the_replacements_claim_exists():
    world = scattered(small("a", "n1")).add(big()).settle()
    world.add(replacement("a", claims=["data"]), pod("rival", gpu=6)).settle()
    assert (world.node("rival"), world.holds()["replacement"]) == ("", {"a"})
    assert world.add(*bound_claim("data")).settle().node("a-new") == "n2"


def test_a_larger_pod_of_the_same_controller_does_not_take_the_room():
    world = scattered(small("a", "n1")).add(big()).settle().add(replacement("a", gpu=5)).settle()
    assert (world.node("a-new"), world.holds()["replacement"]) == ("", {"a"})


def test_a_destination_that_is_lost_is_replaced():
    world = scattered(small("a", "n1"), pod("c", gpu=1, node="n3"), nodes=3).add(big()).settle()
    [move] = world.get("big").record.moves
    world.change(move.node, Node, cordoned=True).settle()
    [moved] = world.get("big").record.moves
    assert moved.node not in (move.node, move.origin)
    assert world.restart().add(replacement("a")).settle().node("a-new") == moved.node


def test_a_gang_has_a_rack_cleared():
    racks = {"a1": "a", "a2": "a", "b1": "b", "b2": "b"}
    world = World(*(node(name, gpu=8, labels={"rack": rack}) for name, rack in racks.items()))
    world.add(small("x", "a1"), small("y", "a2"), pod("fixed", gpu=1, node="b1"))
    world.add(*gang("g", 2, gpu=8, annotations={"berth.dev/gang-topology-required": "rack"}))
    assert sorted(world.settle().victims) == ["x", "y"]
    world.add(replacement("x"), replacement("y")).remove("x", "y").settle()
    assert [racks[world.node(each)] for each in ("g-0", "g-1", "x-new", "y-new")] == [*"aabb"]


def test_explain_shows_the_plan():
    world = scattered(small("a", "n1")).add(big()).restart()
    found = Explainer(DryRunScheduler(world.ledger)).explain(world.get("big"))
    assert [(each.pod.name, each.origin, each.node) for each in found.moves] == [("a", "n1", "n2")]
