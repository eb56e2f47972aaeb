"""What a queue deserves comes back, whatever lies idle where its job cannot use it."""

import pytest

from berth.model.queues import Queue
from tests import fabric, groups
from tests.objects import GPU, node, pod, queue, reservation, taint
from tests.teams import churn, gang, gpus, held, nodes, options, pods
from tests.world import World

OWNER = queue("owner", deserved=gpus(16))
GUESTS = [*pods("guest", 1, node="h100-0"), *pods("guest", 1, first=1, node="h100-1")]


def test_one_guest_makes_way_for_a_whole_node():
    world = World(*nodes("h100", 2), OWNER, queue("guest"), *GUESTS, *pods("owner", 1, 8))
    assert (len(churn(world).victims), bool(world.node("owner-0"))) == (1, True)
    assert world.evicted[0].message.endswith("as queue guest has more than it deserves")
    assert held(world) == {("owner", "h100"): 8, ("guest", "h100"): 2}


def test_one_guest_makes_way_for_a_gang_that_needs_a_rack():
    racks = [node(f"{r}{n}", 64, gpu=8, labels={"rack": r}) for r in "ab" for n in range(2)]
    guests = [*pods("guest", 1, node="a0"), *pods("guest", 1, first=1, node="b1")]
    job = gang("owner", "g", 2, 8, annotations=fabric.REQUIRED)
    world = churn(World(*racks, OWNER, queue("guest"), *guests, *job))
    assert (len(world.victims), held(world)["owner", None]) == (1, 16)


@pytest.mark.parametrize("deserved", [{}, gpus(4)], ids=["nothing", "only GPUs"])
def test_a_guest_without_gpus_gives_back_the_cpus_of_a_gpu_node(deserved):
    guest = [queue("guest", deserved=deserved), *pods("guest", 1, 0, cpu=64, node="h100-0")]
    world = World(*nodes("h100", 1), node("cpus", 500), OWNER, *guest, *pods("owner", 1, 8))
    assert (churn(world).victims, world.node("owner-0")) == (["guest-0"], "h100-0")


def test_deserved_cpus_do_not_shield_the_gpus_that_come_with_them():
    guest = [queue("guest", deserved={"cpu": 64}), *pods("guest", 1, 8, node="h100-0")]
    world = churn(World(*nodes("h100", 1), OWNER, *guest, *pods("owner", 1, 8)))
    assert (world.victims, world.node("owner-0")) == (["guest-0"], "h100-0")


def test_a_cordoned_node_is_no_surplus():
    world = World(*nodes("h100", 1), *nodes("spare", 1, unschedulable=True), OWNER, queue("guest"))
    churn(world.add(*pods("guest", 8)).settle().add(*pods("owner", 1, 8)))
    assert (len(world.victims), held(world)) == (8, {("owner", "h100"): 8})


def test_idle_gpus_of_another_model_are_no_surplus_even_with_no_flavors():
    world = World(*nodes("h100", 4), *nodes("a100", 4), queue("a"), queue("b", deserved=gpus(16)))
    world.add(*pods("a", 4, 8, "h100")).settle().add(*pods("b", 2, 8, "h100"))
    assert held(churn(world)) == {("a", "h100"): 16, ("b", "h100"): 16}


def test_a_parent_that_names_nothing_passes_on_what_its_children_deserve():
    tree = [queue("org"), queue("owner", parent="org", deserved=gpus(16)), queue("guest", weight=9)]
    world = World(*nodes("h100", 2), *tree, *pods("guest", 16)).settle()
    assert held(churn(world.add(*pods("owner", 2, 8)))) == {("owner", "h100"): 16}


@pytest.mark.parametrize(
    ("spare", "others"),
    [
        ({"taints": [taint("broken")]}, []),
        ({"unschedulable": True}, []),
        ({}, []),
        (
            {"taints": [taint("theirs")]},
            pods("c", 40, tolerations=[{"operator": "Exists"}], model="x"),
        ),
    ],
    ids=["tainted", "cordoned", "not selected", "a third queue's"],
)
def test_surplus_is_divided_over_the_nodes_that_the_demand_can_use(spare, others):
    world = World(*nodes("h100", 1), *nodes("x", 4, **spare), *map(queue, "abc"), *others)
    world.add(*pods("a", 8, 1, "h100")).settle().add(*pods("b", 8, 1, "h100"))
    assert [held(churn(world))[name, "h100"] for name in "ab"] == [4, 4]


@pytest.mark.parametrize(
    "hopeless",
    [
        pods("c", 4, 9),
        pods("c", 8, 1, "no-such-model"),
        gang("c", "g", 3, 8),
        gang("c", "g", 7, 1, minimum=8),
        pods("c", 8, claims=["missing"]),
    ],
    ids=["too large", "no node", "gang too large", "gang too few", "no claim"],
)
def test_what_cannot_run_is_not_demand(hopeless):
    world = World(*nodes("h100", 1), *map(queue, "abc"), *hopeless, *pods("a", 8)).settle()
    assert held(churn(world.add(*pods("b", 8)))) == {("a", "h100"): 4, ("b", "h100"): 4}
    assert (world.status("c", Queue).share, bool(world.status("c", Queue).pending)) == ({}, True)


@pytest.mark.parametrize("hopeless", [gang("c", "g", 3, 8), gang("c", "g", 7, 1, minimum=8)])
def test_nor_is_it_demand_after_a_restart_before_it_has_been_tried(hopeless):
    world = World(*nodes("h100", 1), *map(queue, "ac"), *hopeless, *pods("a", 8)).settle().restart()
    shares = world.scheduler.context.shares
    shares.refresh(world.ledger.changes)
    assert (dict(shares.shares("c")), bool(dict(shares.shares("a")))) == ({}, True)


def test_a_pod_that_is_backing_off_is_not_demand():
    world = World(*nodes("h100", 1), *map(queue, "abc"), *pods("c", 4))
    world.refuses_bind = lambda each: each.queue == "c"
    world.wait(70).add(*pods("a", 8)).settle().add(*pods("b", 8))
    assert held(churn(world, 5)) == {("a", "h100"): 4, ("b", "h100"): 4}


def test_those_over_their_share_go_before_those_that_only_have_more_than_they_deserve():
    world = World(*nodes("h100", 2), queue("owner", deserved=gpus(4)), queue("few"), queue("many"))
    world.add(*pods("many", 14, priority=5)).wait(100).add(*pods("few", 2)).wait(1)
    churn(world.add(*pods("owner", 4)))
    assert [name[:4] for name in world.victims] == ["many"] * 4


def test_a_scattered_queue_is_moved_together_though_it_dips_below_what_it_deserves():
    spread = [*pods("v", 6, node="h100-0"), *pods("v", 6, first=6, node="h100-1")]
    queues = [queue("owner", deserved=gpus(8)), queue("v", deserved=gpus(8))]
    world = churn(World(*nodes("h100", 2), *queues, *spread, *pods("owner", 1, 8)))
    assert (len(world.victims), held(world)) == (6, {("owner", "h100"): 8, ("v", "h100"): 8})


def test_nobody_is_taken_below_what_it_deserves_where_there_is_not_enough_for_all():
    queues = [queue("owner", deserved=gpus(8)), queue("v", deserved=gpus(6))]
    world = World(*nodes("h100", 1), *queues, *pods("v", 8)).settle()
    assert churn(world.add(*pods("owner", 1, 8))).victims == []
    assert "left with less than they deserve" in world.report("owner-0").message


def test_a_hold_against_starvation_does_not_keep_a_queue_from_what_it_deserves():
    finite = {"activeDeadlineSeconds": 9000, "restartPolicy": "Never"}
    world = World(*nodes("h100", 1), queue("owner", deserved=gpus(4)), queue("guest"))
    world.add(*pods("guest", 1, 4, **finite)).settle().add(*pods("guest", 1, 8, first=1)).wait(400)
    assert world.holds() == {"pipelined": {"guest-1"}}
    assert (churn(world.add(*pods("owner", 1, 4))).node("owner-0"), world.victims) == ("h100-0", [])


def test_a_hold_against_starvation_does_not_put_its_queue_over_its_share():
    world = World(*nodes("h100", 2), queue("a"), queue("b"), *pods("a", 2, 8), *pods("b", 2, 8))
    assert (churn(world.wait(295), 10).victims, bool(world.holds())) == ([], True)


def test_a_queues_own_hold_against_starvation_does_not_use_up_what_it_deserves():
    world = World(*nodes("h100", 2), queue("owner", deserved=gpus(4)), queue("guest", weight=9))
    world.add(*pods("guest", 16)).settle().add(*pods("owner", 1, 8)).wait(400)
    assert world.holds() == {"pipelined": {"owner-0"}}
    assert churn(world.add(*pods("owner", 1, 4, first=1))).node("owner-1")


def test_a_job_that_is_not_deserved_does_not_preempt_its_queues_pods_that_are():
    """They would reclaim, the guest would take the job's room, and so on for ever."""
    work = [*pods("owner", 1, 1, cpu=40), *pods("guest", 1, 0, cpu=40)]
    world = World(*nodes("h100", 2), OWNER, queue("guest"), *work).settle()
    assert churn(world.add(*pods("owner", 1, 0, cpu=40, first=1, priority=1))).victims == []
    assert churn(world.add(*pods("owner", 1, 1, cpu=40, first=2, priority=1))).node("owner-2")


def test_nor_does_it_take_over_the_room_that_they_have_reclaimed():
    world = World(*nodes("h100", 1), OWNER, queue("guest"), *pods("guest", 1, 0, cpu=40)).settle()
    world.add(*pods("owner", 1, 1, cpu=40)).settle()
    churn(world.add(*pods("owner", 1, 0, cpu=40, first=1, priority=1)))
    assert (world.victims, bool(world.node("owner-0"))) == (["guest-0"], True)


def test_a_team_whose_parent_has_what_it_deserves_reclaims_only_within_it_and_says_so():
    tree = [queue("org", deserved=gpus(8)), queue("a", parent="org", deserved=gpus(8))]
    work = [*pods("b", 1, 8, "a100"), *pods("guest", 1, 8, "h100")]
    world = World(
        *nodes("a100", 1), *nodes("h100", 1), *tree, queue("b", parent="org"), queue("guest"), *work
    )
    said = world.settle().add(*pods("a", 1, 8, "h100")).wait(5).report("a-0").message
    assert said.endswith("pods outside queue org, which has what it deserves.")
    assert world.add(*pods("a", 1, 8, first=1)).settle().victims == ["b-0"]


def on_the_node(**more):
    return pods("guest", 1, 8, node="h100-0", **more)


@pytest.mark.parametrize(
    ("holder", "spec", "own", "config", "named"),
    [
        (on_the_node(), {"reclaimable": False}, {}, {}, "queue guest (reclaimable: false)"),
        (on_the_node(), {"deserved": gpus(8)}, {}, {}, "no more than they deserve"),
        (on_the_node(scheduler="other"), {}, {}, {}, "other schedulers' pods"),
        (on_the_node(priority=2_000_000_000), {}, {}, {}, "system-critical"),
        (on_the_node(), {}, {"preemptionPolicy": "Never"}, {}, "preemptionPolicy is Never"),
        (on_the_node(), {}, {}, {"preemption": {"enabled": False}}, "turned off"),
        (
            [*on_the_node(labels={"app": "b"}), groups.budget("b", allowed=0)],
            *({}, {}, {"preemption": {"disruptionBudgets": "strict"}}),
            "disruption budget",
        ),
        ([reservation("r", model=pod("r", gpu=8, **options("guest")))], {}, {}, {}, "Reservations"),
    ],
)
def test_the_pod_names_the_protection_that_is_in_the_way(holder, spec, own, config, named):
    world = World(*nodes("h100", 1), OWNER, queue("guest", **spec), *holder, **config).settle()
    message = world.add(*pods("owner", 1, 8, **own)).settle().report("owner-0").message
    assert "Queue owner deserves this room, but" in message
    assert (named in message, world.victims) == (True, [])


def test_a_pod_beyond_what_its_queue_deserves_names_no_protection():
    world = World(*nodes("h100", 1), queue("owner"), queue("guest"), *on_the_node())
    message = world.add(*pods("owner", 1, 8)).settle().report("owner-0").message
    assert message == f"0/1 nodes are available: 1 Insufficient {GPU}."
