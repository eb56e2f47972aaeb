"""Preemption: who is evicted, that it pays off, and that no need causes evictions twice."""

from itertools import count, islice

import pytest

from berth.model.objects import Node
from berth.model.record import Eviction, Record
from berth.model.tasks import ScheduledCondition
from berth.scheduler.decisions import Evict
from tests.groups import budget, in_queue
from tests.objects import HOSTNAME, ZONE, gang, node, pod, queue, taint
from tests.world import World

STRICT = {"preemption": {"disruptionBudgets": "strict"}}
WEB = {"labels": {"app": "web"}}


def placed(pods, *nodes):
    for each, name in zip(pods, nodes, strict=True):
        each["spec"]["nodeName"] = name
    return pods


def rule(kind, topology=HOSTNAME):
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": topology}
    return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def drain(world):
    return world.remove(*(each.name for each in world.all() if each.deleted)).settle()


def next_eviction(world):
    """Run a cycle, and hand over its Evict without carrying anything out."""
    world.catch_up()
    (decision,) = (each for each in world.cycle() if isinstance(each, Evict))
    world.writes.clear()
    return decision


def test_the_promise_is_written_before_the_victim_is_marked_and_deleted():
    world = World(node("n1", 4), pod("low", 4, node="n1"), pod("high", 4, priority=1))
    seen = [
        (world.report("high").node, bool(world.get("low").evicted_for), world.get("low").running)
        for _ in world.eviction_steps(next_eviction(world))
    ]
    assert seen == [("n1", False, True), ("n1", True, True), ("n1", True, False)]
    assert world.evicted[0].message == "Preempted by pod default/high on node n1"
    assert drain(world).node("high") == "n1"


@pytest.mark.parametrize(
    ("options", "config"),
    [
        ({"priority": 0}, {}),
        ({"priority": 1, "preemptionPolicy": "Never"}, {}),
        ({"priority": 1}, {"preemption": {"enabled": False}}),
        ({"priority": 1, "nodeSelector": {"disk": "ssd"}}, {}),
        ({"priority": 1, **rule("podAffinity")}, {}),
        ({"priority": 1, "memory": "17Gi"}, {}),
    ],
    ids=["equal", "never", "disabled", "selector", "needs the victim", "too large"],
)
def test_nothing_is_evicted_in_vain_or_without_the_right(options, config):
    world = World(node("n1", 4), pod("low", 4, node="n1", **WEB), pod("p", 4, **options), **config)
    assert (world.settle().victims, world.report("p").reason) == ([], "Unschedulable")


def test_the_lowest_priority_and_then_the_fewest_victims_are_chosen():
    world = World(
        *(node(name, 4) for name in ("n1", "n2", "n3")),
        pod("dear", 4, node="n1", priority=2),
        *(pod(f"small-{index}", 1, node="n2", priority=1) for index in range(4)),
        pod("tiny", 1, node="n3"),
        pod("large", 3, node="n3", priority=1),
    )
    assert world.add(pod("high", 3, priority=9)).settle().victims == ["large"]


def test_room_that_is_being_released_is_used_before_more_is_taken():
    world = World(node("n1", 3), *(pod(name, 1, node="n1") for name in "abc")).terminate("a")
    assert len(world.add(pod("high", 2, priority=1)).settle().victims) == 1


def test_a_victim_that_holds_nothing_that_is_lacking_is_spared():
    pods = [pod("cpu", 1, node="n1"), pod("gpu", 1, gpu=1, node="n1", priority=1)]
    assert World(node("n1", gpu=1), *pods, pod("p", 1, gpu=1, priority=2)).settle().victims == [
        "gpu"
    ]


def test_a_host_port_is_worth_an_eviction():
    pods = [pod("idle", 1, node="n1"), pod("listens", 1, node="n1", ports=[80], priority=1)]
    world = World(node("n1"), *pods, pod("p", 1, ports=[80], priority=2))
    assert world.settle().victims == ["listens"]


def test_the_company_that_a_pod_asks_for_is_not_its_victim():
    pods = [pod("web", 2, node="n1", **WEB), pod("other", 2, node="n1", priority=1)]
    world = World(node("n1", 4), *pods, pod("p", 2, priority=2, **rule("podAffinity")))
    assert world.settle().victims == ["other"]


def test_nothing_is_evicted_unless_the_whole_gang_then_fits():
    nodes = [node("n1", 4), node("n2", 4, taints=[taint("reserved")])]
    world = World(*nodes, pod("low", 4, node="n1"), *gang("g", 2, 4, priority=1)).settle()
    assert (world.victims, world.holds()) == ([], {})


def test_a_member_does_not_evict_the_company_that_another_member_asks_for():
    nodes = [node("n1", 1, zone="z"), node("n2", 4, zone="z")]
    near = gang("g", 1, 1, minimum=2, priority=1, **rule("podAffinity", ZONE))
    large = gang("g", 1, 4, minimum=2, priority=1, first=1)
    assert World(*nodes, pod("web", 4, node="n2", **WEB), *near, *large).settle().victims == []


def test_elastic_members_go_before_their_equals_and_a_minimum_goes_whole():
    members = placed(gang("v", 3, 1, minimum=2), "n1", "n1", "n1")
    world = World(node("n1", 4), *members, pod("lone", 1, node="n1"))
    counts = [len(world.add(pod(name, 1, priority=5)).settle().victims) for name in "abc"]
    assert (counts, world.victims[1]) == ([1, 2, 4], "lone")


def test_the_elastic_member_that_saves_the_rest_is_chosen():
    members = [*gang("v", 1, 3, minimum=1), *gang("v", 1, 1, minimum=1, first=1)]
    world = World(node("n1", 4), *placed(members, "n1", "n1"), pod("p", 3, priority=1))
    assert world.settle().victims == ["v-0"]


def test_a_gang_with_a_member_out_of_reach_is_left_whole():
    members = [*gang("v", 1, 4, minimum=2), *gang("v", 1, 4, minimum=2, first=1, priority=9)]
    world = World(node("n1"), node("n2"), *placed(members, "n1", "n2"), pod("p", 4, priority=1))
    assert world.settle().victims == []


def test_the_members_of_one_job_share_a_victim_gangs_surplus():
    members = placed(gang("v", 3, 4, minimum=2), "n1", "n2", "n3")
    world = World(node("n1"), node("n2"), node("n3"), *members, *gang("g", 2, 4, priority=1))
    assert sorted(world.settle().victims) == ["v-0", "v-1", "v-2"]


def test_a_large_gang_takes_every_low_priority_before_a_higher_one():
    nodes = [node(f"n{index}", 4) for index in range(20)]
    pods = [
        pod(f"p{slot // 2}-{index}-{slot}", 1, node=f"n{index}", priority=slot // 2)
        for index in range(20)
        for slot in range(4)
    ]
    victims = World(*nodes, *pods, *gang("g", 40, 1, priority=5)).settle().victims
    assert (len(victims), {name[:2] for name in victims}) == (40, {"p0"})


# Disruption budgets


@pytest.mark.parametrize("config", [{}, STRICT])
def test_a_budget_outweighs_priority(config):
    pods = [pod("web", 4, node="n1", **WEB), pod("dear", 4, node="n2", priority=1)]
    world = World(node("n1"), node("n2"), budget("web", allowed=0), *pods, **config)
    assert world.add(pod("p", 4, priority=2)).settle().victims == ["dear"]


@pytest.mark.parametrize(("config", "victims"), [({}, 2), (STRICT, 0)])
@pytest.mark.parametrize(
    "pods",
    [
        placed(gang("v", 2, 4, **WEB), "n1", "n2") + gang("g", 1, 4, priority=1),
        placed([pod(name, 4, **WEB) for name in "ab"], "n1", "n2") + gang("g", 2, 4, priority=1),
    ],
    ids=["a victim gang", "victims of two members"],
)
def test_only_best_effort_violates_a_budget_as_a_last_resort(config, victims, pods):
    world = World(node("n1"), node("n2"), budget("web", allowed=1), *pods, **config)
    assert len(world.settle().victims) == victims
    assert len(world.add(budget("web", allowed=2)).settle().victims) == 2


@pytest.mark.parametrize("config", [{}, STRICT])
def test_no_number_of_protected_nodes_hides_one_that_is_not(config):
    world = World(budget("web", allowed=0), **config)
    for i in range(300):
        world.add(node(f"n{i}", 1), pod(f"web-{i}", 1, node=f"n{i}", **WEB))
    world.add(node("last", 1), pod("plain", 1, node="last", priority=5))
    assert world.add(pod("urgent", 1, priority=9)).settle().victims == ["plain"]


def test_a_budget_is_spent_on_the_victim_that_is_enough():
    pods = [pod("small", 1, node="n1", **WEB), pod("large", 3, node="n1", priority=1, **WEB)]
    world = World(node("n1", 4), budget("web", allowed=1), *pods, **STRICT)
    assert world.add(pod("p", 3, priority=2)).settle().victims == ["large"]


def test_an_eviction_counts_against_its_budget_until_the_status_has_caught_up():
    pods = [pod(name, 2, node="n1", **WEB) for name in "ab"]
    world = World(node("n1", 4), budget("web", allowed=1), *pods, **STRICT)
    assert len(world.add(pod("p", 2, priority=1), pod("q", 2, priority=1)).wait(3).victims) == 1
    assert len(world.add(budget("web", allowed=1)).wait(5).victims) == 2


def test_strict_spares_a_pod_with_two_budgets_as_the_eviction_api_would():
    budgets = [budget(name, allowed=1, app="web") for name in "ab"]
    world = World(node("n1"), *budgets, pod("web", 4, node="n1", **WEB), **STRICT)
    assert world.add(pod("p", 4, priority=1)).settle().victims == []


@pytest.mark.parametrize(("config", "victims"), [({}, ["low"]), (STRICT, [])])
def test_an_empty_selector_covers_every_pod_when_strict(config, victims):
    everybody = budget("all", allowed=0, selector={})
    world = World(node("n1"), everybody, pod("low", 4, node="n1"), **config)
    assert world.add(pod("p", 4, priority=1)).settle().victims == victims


def test_a_victim_that_was_refused_is_left_alone_for_a_minute():
    world = World(node("n1"), pod("low", 4, node="n1"), pod("high", 4, priority=1))
    next_eviction(world)
    world.scheduler.eviction_failed(world.get("low").uid, "denied")
    assert (world.settle().report("high").message, world.holds()) == ("EvictionFailed: denied", {})
    assert world.wait(59).victims == []
    assert world.wait(2).victims == ["low"]


def test_the_rest_of_a_gang_that_could_not_be_deleted_is_tried_again():
    members = placed(gang("v", 2, 4), "n1", "n2")
    world = World(node("n1"), node("n2"), *members, pod("p", 4, priority=1))
    decision = next_eviction(world)
    list(islice(world.eviction_steps(decision), 4))
    world.catch_up()
    world.scheduler.eviction_failed(decision.victims[1].pod.uid, "no answer")
    assert len(world.remove("p").wait(59).victims) == 1
    assert len(world.wait(2).victims) == 2


# Restarts


def a_gang_on_lone_pods():
    pods = [pod(f"low-{index}", 2, node=f"n{index // 2}") for index in range(8)]
    return [*pods, *gang("g", 2, 4, priority=1)]


def a_pod_on_a_gang():
    return [*placed(gang("v", 4, 4), "n0", "n1", "n2", "n3"), *gang("g", 1, 4, priority=1)]


def a_queue_on_a_queue():
    pods = [pod(f"a-{i}", 4, node=f"n{i}", priority=9, **in_queue("a")) for i in range(4)]
    return [queue("a"), queue("b"), *pods, *gang("g", 2, 4, **in_queue("b"))]


@pytest.mark.parametrize(
    ("scene", "victims"), [(a_gang_on_lone_pods, 4), (a_pod_on_a_gang, 4), (a_queue_on_a_queue, 2)]
)
def test_a_restart_at_any_step_of_an_eviction_evicts_nobody_more(scene, victims):
    for steps in count():
        manifests = {each["metadata"]["name"]: each for each in scene()}
        world = World(*(node(f"n{index}", 4) for index in range(4)), *manifests.values())
        taken = len(list(islice(world.eviction_steps(next_eviction(world)), steps)))
        for name in world.victims:
            del manifests[name]["spec"]["nodeName"]
            manifests[name]["metadata"]["name"] = f"{name}-again"
            world.add(manifests[name])
        drain(world.restart().settle()).wait(60)
        assert len(world.victims) == victims, f"after {steps} steps"
        assert all(each.node for each in world.all() if each.name.startswith("g-"))
        assert not any(each.evicted_for for each in world.all())
        if taken < steps:
            break


def test_a_stale_mark_on_one_member_evicts_nobody_after_a_restart():
    members = placed(gang("v", 2, 1, minimum=3), "n1", "n1")
    mark = {"record": Record(eviction=Eviction("long-gone", None)), "disruption_target": True}
    world = World(node("n1"), *members).change("v-0", **mark).restart()
    assert world.settle().victims == []
    assert not world.get("v-0").disruption_target


# Public reports


@pytest.fixture
def waiting_on_low():
    return World(node("n1"), pod("low", 4, node="n1"), pod("p", 4, priority=1)).settle()


def test_a_promise_behind_a_stuck_victim_moves_to_a_free_node_kai_1492(waiting_on_low):
    world = waiting_on_low.add(node("n2")).settle()
    assert (world.node("p"), world.holds(), world.victims) == ("n2", {}, ["low"])


def test_a_nomination_is_cleared_when_its_node_is_deleted_kubernetes_85677(waiting_on_low):
    world = waiting_on_low.remove("n1", kind=Node).settle()
    assert (world.report("p").node, world.holds()) == ("", {})
    assert world.add(node("n2"), pod("other", 4, node="n2")).settle().report("p").node == "n2"


def test_a_more_urgent_job_takes_the_promise_over_kueue_7301(waiting_on_low):
    world = drain(waiting_on_low.add(*gang("g", 2, 2, priority=2)).settle())
    assert (world.node("g-0"), world.node("p"), world.victims) == ("n1", "", ["low"])


@pytest.mark.parametrize("hint", ["n1", "gone"])
def test_an_old_nomination_does_not_block_its_gang_volcano_5131(hint):
    world = World(node("n1"), node("n2"), pod("low", 4, node="n2"), *gang("g", 2, 4, priority=1))
    world.change("g-1", condition=ScheduledCondition("Unschedulable", "", hint)).restart().settle()
    assert (world.victims, bool(drain(world).node("g-1"))) == (["low"], True)


def test_no_member_binds_on_the_empty_node_before_both_can_volcano_3291():
    world = World(node("n1"), node("n2"), pod("low", 4, node="n2"), *gang("g", 2, 4, priority=1))
    assert (world.settle().victims, world.holds()) == (["low"], {"pipelined": {"g-0", "g-1"}})
    assert {drain(world).node("g-0"), world.node("g-1")} == {"n1", "n2"}


def test_a_preemptor_binds_only_once_those_it_cannot_stand_are_gone_kai_2115():
    pods = [pod(name, 1, node="n1", **WEB) for name in "ab"]
    world = World(node("n1"), *pods, pod("p", 1, priority=1, **rule("podAntiAffinity"))).settle()
    assert (sorted(world.victims), world.remove("a").settle().node("p")) == (["a", "b"], "")
    assert drain(world).node("p") == "n1"
