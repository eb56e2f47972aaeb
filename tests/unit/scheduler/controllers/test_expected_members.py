"""Room for members that do not exist yet: behind a leader, and for a restart of a stuck gang."""

import pytest

from berth.explain import cluster
from berth.kube.parse.workloads import workload as parse_workload
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.scheduler.decisions import Bind, Evict
from berth.service.metrics import Metrics
from tests import placing
from tests import workloads as w
from tests.fabric import (
    REQUIRED,
    berth,
    bound,
    filling,
    finish_evictions,
    racks,
    racks_used,
    ranked,
)
from tests.groups import in_queue, members, volcano_group
from tests.objects import gang, node, pod, queue, taint
from tests.reserving import requiring, reusable
from tests.world import World, stored

RESTARTS = REQUIRED | berth(gang_when_stuck="restart")


def spark(name, cpu=8, **options):
    """A driver of 1 CPU, in a group that needs `cpu` in all."""
    group = volcano_group(name, 1, minResources={"cpu": str(cpu)})
    return [group, *members("volcano", name, 1, 1, **options)]


def held(world):
    """The millicores that are held for expected members, by node."""
    views = (each for each in cluster.holds(world.ledger) if each.kind == "expected-member")
    return {each.node: each.amounts["cpu"] for each in views}


def leading(*manifests, size=3, annotations=None, worker=None):
    owner = w.leader_worker_set(
        "g", size, worker, w.sized(1), "LeaderReady", annotations=annotations
    )
    return World(*manifests, owner, gangs={"infer": w.INFER})


def leader(size=3, **options):
    return w.lws_pods("g", 0, size, [0], 1, **options)


# minResources


@pytest.mark.parametrize("restart", [False, True])
def test_drivers_start_only_as_far_as_their_executors_fit_spark_operator_594(restart):
    world = World(*racks(a=4), *(each for n in range(4) for each in spark(f"s{n}", 7))).settle()
    assert sorted(bound(world, "s")) == ["s0-0", "s1-0"]
    assert world.report("s2-0")[:2] == (
        "Unschedulable",
        "Gang default/s2 needs minResources of cpu=7. "
        "The nodes that it can use have less to spare: Insufficient cpu.",
    )
    before = held(world)
    world.add(*(pod(f"rival-{n}", 1) for n in range(4)))
    assert held((world.restart() if restart else world).settle()) == before
    for name in ("s0", "s1"):
        world.add(*members("volcano", name, 6, 1, first=1))
    assert (len(bound(world.settle(), "s")), len(bound(world, "rival")), world.holds()) == (
        14,
        2,
        {},
    )


def test_executors_of_a_whole_node_find_the_room_in_one_piece():
    world = World(*racks(a=3), *spark("g", 9), *(pod(f"rival-{n}", 1) for n in range(9))).settle()
    assert len(bound(world.add(*members("volcano", "g", 2, 4, first=1)).settle())) == 3


@pytest.mark.parametrize(
    "out_of_reach", [{"taints": [taint("gpu")]}, {"unschedulable": True}, {"labels": {"pool": "b"}}]
)
def test_min_resources_is_looked_for_on_nodes_that_the_job_can_use(out_of_reach):
    nodes = (
        node("mine", labels={"pool": "a"}),
        node("large", 64, **({"labels": {"pool": "a"}} | out_of_reach)),
    )
    world = World(*nodes, *spark("g", nodeSelector={"pool": "a"})).settle()
    assert (bound(world), world.holds()) == ({}, {})


def test_a_driver_on_cpu_nodes_has_gpus_held_where_they_are():
    group = volcano_group("g", 1, minResources={"cpu": "5", "nvidia.com/gpu": "2"})
    world = World(node("cpu", 1), node("gpu", 8, gpu=2, taints=[taint("dedicated")]), group)
    assert held(world.add(*members("volcano", "g", 1, 1)).settle()) == {"gpu": 4000}


def test_a_spark_application_says_how_many_executors_there_are_and_where_they_go():
    spec = {"executor": {"instances": 2, "nodeSelector": {"rack": "b"}}}
    owner = parse_workload(
        stored(w.workload("sparkoperator.k8s.io/v1beta2", "SparkApplication", "g", spec))
    )
    labels = {"sparkoperator.k8s.io/app-name": "g", "spark-role": "driver"}
    world = World(
        *racks(a=1), *racks(2, b=3), *spark("g", 7, labels=labels, nodeSelector={"rack": "a"})
    )
    world.owners[owner.key] = owner
    assert bound(world.settle()) == {}
    assert held(world.add(node("b9", 6, labels={"rack": "b"})).settle()) == {"b9": 6000}


def test_the_room_counts_against_the_queues_limit_and_is_open_to_the_members():
    group = volcano_group("g", 1, queue="q", minResources={"cpu": "6"})
    world = World(
        *racks(a=3), queue("q", limit={"cpu": 6}), group, *members("volcano", "g", 1, 1)
    ).settle()
    assert (
        world.add(pod("rival", 1, **in_queue("q"))).settle().report("rival").reason
        == "QueueLimitReached"
    )
    world.add(*members("volcano", "g", 1, 4, first=1), *members("volcano", "g", 1, 1, first=2))
    assert len(bound(world.settle())) == 3


def test_room_that_is_reserved_for_the_job_is_not_held_twice():
    world = World(*racks(a=2), reusable("r", 4)).settle()
    assert len(bound(world.add(*spark("g", labels={"owner": "r"})).settle())) == 1


@pytest.mark.parametrize("restart", [False, True])
def test_the_room_comes_back_when_the_time_is_up(restart):
    world = World(*racks(a=2), *spark("g"), pod("rival", 4), gangs={"holdTimeout": "50s"}).wait(49)
    assert (world.restart() if restart else world).settle().node("rival") == ""
    assert (world.wait(2).holds(), len(world.notices("g-0", "HoldExpired"))) == ({}, 1)
    assert (world.node("rival") != "", world.get("g-0").record.expected) == (True, None)
    assert world.restart().settle().holds() == {}


@pytest.mark.parametrize(
    "end", [{"phase": "Succeeded"}, {"phase": "Failed"}, {"deleted": 2e9}, None]
)
def test_the_room_comes_back_however_the_leader_ends(end):
    world = World(*racks(a=2), *spark("g")).settle()
    (world.change("g-0", **end) if end else world.remove("g-0")).settle()
    assert (
        world.holds(),
        dict(world.ledger.expected),
        world.scheduler.context.gangs.expectations,
    ) == ({}, {}, {})


def test_room_is_not_held_again_for_executors_that_have_come_and_gone():
    world = World(*racks(a=2), *spark("g", 5)).settle().add(*members("volcano", "g", 1, 4, first=1))
    assert world.settle().remove("g-1").settle().restart().settle().holds() == {}


def test_a_leader_that_cannot_bind_holds_nothing_for_others():
    world = World(*racks(a=2), *spark("g"), pod("rival", 4))
    world.refuses_bind = lambda each: each.name == "g-0"
    assert (world.wait(20).holds(), world.node("rival") != "") == ({}, True)


def test_the_room_is_recorded_before_the_leader_is_bound():
    world = World(*racks(a=2), *spark("g"))
    world.carry_out(next(each for each in world.cycle() if isinstance(each, Bind)))
    assert sum(held(world.add(pod("rival", 4)).restart().settle()).values()) == 7000


def test_room_on_a_node_that_is_lost_is_held_elsewhere():
    world = World(*racks(a=2), *spark("g", 5)).settle()
    [lost] = (name for name, cpu in held(world).items() if name != world.node("g-0"))
    world.add(node("spare")).remove(lost, kind=Node).settle()
    assert (sum(held(world).values()), lost in held(world)) == (4000, False)
    assert held(world) == held(world.restart().settle())


def test_a_higher_priority_takes_the_room_over():
    world = World(*racks(a=2), *spark("g")).settle().add(pod("urgent", 4, priority=9)).settle()
    assert (world.node("urgent") != "", world.victims) == (True, [])


@pytest.mark.parametrize("restart", [False, True])
def test_a_leader_evicts_once_for_its_followers(restart):
    nodes = racks(a=2)
    world = World(*nodes, *filling(nodes), *spark("g", priority=5)).settle()
    world.add(pod("rival", 1, priority=5))
    assert len((world.restart() if restart else world).settle().victims) == 2
    finish_evictions(world)
    assert (list(bound(world)), sum(held(world).values()), world.node("rival")) == (
        ["g-0"],
        7000,
        "",
    )


@pytest.mark.parametrize("restart", [False, True])
def test_a_gang_that_waits_for_such_room_gets_a_starvation_hold(restart):
    finite = {"activeDeadlineSeconds": 900, "restartPolicy": "Never"}
    world = World(*racks(a=2), pod("old", 3, node="a0", **finite), *spark("g")).wait(400)
    assert "as running work ends" in world.report("g-0").message
    world.add(pod("rival", 1))
    (world.restart() if restart else world).settle().change("old", phase="Succeeded").settle()
    assert (list(bound(world)), world.node("rival")) == (["g-0"], "")


# Workloads whose leader goes first


@pytest.mark.parametrize("restart", [False, True])
def test_a_leader_picks_a_rack_that_its_workers_fit_in(restart):
    world = leading(*racks(a=1, b=3, c=2), annotations=REQUIRED).add(*leader()).settle()
    world.add(*(pod(f"rival-{n}", 4) for n in range(5)))
    assert racks_used((world.restart() if restart else world).wait(200)) == {"b"}
    assert len(bound(world.add(*w.lws_pods("g", 0, 3, [1])).settle())) == 1
    assert (len(bound(world.add(*w.lws_pods("g", 0, 3, [2])).settle())), world.holds()) == (3, {})
    assert (
        len(world.add(pod("urgent", 4, priority=9, nodeSelector={"rack": "b"})).settle().victims)
        == 3
    )


def test_the_room_is_on_the_nodes_that_the_workers_template_names():
    world = (
        leading(*racks(a=3, b=1), worker=w.sized(4, nodeSelector={"rack": "b"}))
        .add(*leader())
        .settle()
    )
    assert world.report("g-0-0")[0] == "Unschedulable"
    assert ", which is made later, does not fit" in world.report("g-0-0").message
    assert set(held(world.add(node("b1", labels={"rack": "b"})).settle())) == {"b0", "b1"}


def test_workers_may_have_a_reservation():
    world = leading(
        node("n1", 9), reusable("r", 8), worker=w.sized(4, labels={"owner": "r"})
    ).settle()
    assert len(bound(world.add(*leader()).settle())) == 1
    assert (
        len(bound(world.add(*w.lws_pods("g", 0, 3, [1, 2], labels={"owner": "r"})).settle())) == 3
    )


def test_an_exclusive_leader_worker_set_needs_no_owner_to_be_read():
    exclusive = {f"{w.LWS}exclusive-topology": "rack"}
    world = World(
        *racks(a=1, b=2),
        *w.lws_pods("g", 0, 2, [0], annotations=exclusive),
        gangs={"infer": w.INFER},
    )
    assert (racks_used(world.settle()), sum(held(world).values())) == ({"b"}, 4000)


@pytest.mark.parametrize("restart", [False, True])
def test_the_first_pod_of_each_exclusive_job_holds_a_rack_for_the_rest(restart):
    owner = w.job_set(
        "g",
        w.replicated("w", 2, 2),
        annotations={"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"},
    )
    world = World(
        *racks(a=1, b=2, c=1, d=2),
        owner,
        *w.job_set_pods("g", "w", [0, 1], [0]),
        gangs={"infer": w.INFER},
    )
    assert racks_used(world.settle()) == {"b", "d"}
    world.add(*(pod(f"rival-{n}", 4) for n in range(4)))
    (world.restart() if restart else world).settle().add(
        *w.job_set_pods("g", "w", [0, 1], [1])
    ).settle()
    assert all(world.node(f"g-w-{job}-0")[0] == world.node(f"g-w-{job}-1")[0] for job in (0, 1))


def test_jobs_that_start_in_order_each_find_their_room():
    jobs = w.replicated("a", 1, 1, 1), w.replicated("b", 1, 2), w.replicated("c", 1, 1, 3)
    owner = w.job_set("g", *jobs, spec={"startupPolicy": {"startupPolicyOrder": "InOrder"}})
    world = World(
        *racks(a=3), owner, *w.job_set_pods("g", "a", [0], [0], 1), gangs={"infer": w.INFER}
    ).settle()
    world.add(pod("rival", 1), *w.job_set_pods("g", "b", [0], [0, 1])).settle()
    assert (len(bound(world)), sum(held(world).values())) == (3, 3000)
    assert (
        len(bound(world.add(*w.job_set_pods("g", "c", [0], [0], 3)).settle())),
        world.holds(),
    ) == (4, {})


def test_an_exclusive_job_that_starts_late_comes_in_two_steps():
    jobs = (
        w.replicated("a", 1, 1),
        w.replicated("b", 1, 2, dependsOn=[{"name": "a", "status": "Ready"}]),
    )
    owner = w.job_set(
        "g", *jobs, annotations={"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
    )
    world = World(*racks(a=1, b=2), owner, gangs={"infer": w.INFER})
    for role, index, count in (("a", 0, 1), ("b", 0, 2), ("b", 1, 3)):
        assert len(bound(world.add(*w.job_set_pods("g", role, [0], [index])).settle())) == count


def test_a_template_is_given_the_tolerations_that_admission_would_add():
    gpus = [node(f"gpu{n}", gpu=1, taints=[taint("nvidia.com/gpu")]) for n in range(2)]
    world = leading(node("cpu"), *gpus, worker=w.sized(4, gpu=1)).add(*leader()).settle()
    assert set(held(world)) == {"gpu0", "gpu1"}


def test_affinity_to_a_label_that_the_controller_adds_does_not_hold_the_leader_up():
    worker = w.sized(4, affinity=placing.beside(placing.term("added-later", "rack")))
    assert len(held(leading(*racks(a=3), worker=worker).add(*leader()).settle())) == 2


def test_a_leader_whose_workers_pool_is_empty_goes_ahead_and_says_so():
    world = (
        leading(*racks(a=1), worker=w.sized(4, nodeSelector={"rack": "b"})).add(*leader()).settle()
    )
    assert (world.node("g-0-0"), held(world), len(world.notices("g-0-0", "NoRoomHeld"))) == (
        "a0",
        {},
        1,
    )
    assert set(held(world.add(*racks(b=2)).settle())) == {"b0", "b1"}


def test_one_pod_cannot_ask_for_more_than_a_bounded_number_of_followers():
    exclusive = {f"{w.LWS}exclusive-topology": "rack"}
    world = World(
        *racks(a=1),
        *w.lws_pods("g", 0, 10_000, [0], annotations=exclusive),
        gangs={"infer": w.INFER},
    )
    assert len(world.settle().ledger.expected) == 1024


# Broken gangs


def broken(wish, *more, **config):
    """A gang of two in rack a has lost a node, and g-2 is to replace g-1."""
    world = World(*racks(a=2), *gang("g", 2, 4, annotations=wish), **config).wait(5)
    world.change(world.node("g-1"), Node, cordoned=True).remove("g-1")
    return world.add(*more, *gang("g", 1, 4, minimum=2, first=2, annotations=wish)).settle()


def stuck_gangs(world):
    metrics = Metrics()
    metrics.update(world.ledger, world.scheduler, None)
    return metrics.registry.get_sample_value("berth_stuck_gangs")


def test_a_stuck_gang_says_so_and_is_left_alone():
    world = broken(REQUIRED, *racks(b=2)).wait(1000)
    assert (
        "stuck below its minimum: its running members keep it in rack a."
        in world.report("g-2").message
    )
    assert (stuck_gangs(world), world.victims) == (1, [])
    assert stuck_gangs(world.add(node("a2", labels={"rack": "a"})).settle()) == 0


def test_it_says_so_while_it_has_a_starvation_hold_too():
    finite = pod("old", 4, node="a2", activeDeadlineSeconds=9000, restartPolicy="Never")
    world = broken(REQUIRED, node("a2", labels={"rack": "a"}), finite).wait(400)
    assert (
        world.report("g-2").reason,
        "stuck" in world.report("g-2").message,
        stuck_gangs(world),
    ) == ("Pipelined", True, 1)


@pytest.mark.parametrize("restart", [False, True])
def test_a_stuck_gang_is_restarted_where_room_is_held_for_it(restart):
    world = broken(RESTARTS, *racks(b=2), gangs={"restartAfter": "1m"})
    assert world.wait(59).victims == []
    assert (world.wait(2).victims, world.evicted[0].reason, held(world)) == (
        ["g-0"],
        "GangRestarted",
        {"b0": 4000, "b1": 4000},
    )
    world.add(pod("rival", 4, nodeSelector={"rack": "b"})).remove("g-0")
    (world.restart() if restart else world).wait(100)
    world.add(*gang("g", 1, 4, minimum=2, first=3, annotations=RESTARTS)).settle()
    assert (racks_used(world), len(bound(world)), world.holds(), stuck_gangs(world)) == (
        {"b"},
        2,
        {},
        0,
    )
    assert [each.record.expected for each in world.all()] == [None] * 3


def test_it_is_restarted_only_once_all_of_it_fits_with_nobody_evicted():
    world = broken(RESTARTS, *racks(b=2), *filling(["b1"], priority=-1)).wait(1000)
    assert (world.victims, world.holds(), dict(world.ledger.expected)) == ([], {}, {})
    assert world.remove("on-b1").settle().victims == ["g-0"]


def test_a_gang_that_requires_a_reservation_is_not_restarted_on_free_room():
    wish = RESTARTS | requiring(name="r")
    world = World(
        node("a0", 8, labels={"rack": "a"}), reusable("r", 8), gangs={"restartAfter": "0s"}
    ).settle()
    world.add(*gang("g", 2, 4, annotations=wish, labels={"owner": "r"})).wait(5)
    world.change("a0", Node, cordoned=True).remove("g-1").add(*racks(b=2))
    world.add(*gang("g", 1, 4, minimum=2, first=2, annotations=wish, labels={"owner": "r"})).wait(
        100
    )
    assert (world.victims, "stuck" in world.report("g-2").message) == ([], True)


def test_a_gang_that_only_its_queues_limit_holds_up_is_not_stuck():
    world = broken(REQUIRED, node("a2", labels={"rack": "a"}), queue("default", limit={"cpu": 4}))
    assert (world.report("g-2").reason, stuck_gangs(world)) == ("QueueLimitReached", 0)


def test_a_crash_before_the_deletions_holds_nothing_twice():
    world = broken(RESTARTS, *racks(b=2), gangs={"restartAfter": "1m"}).wait(59)
    world.now += 2
    next(world.eviction_steps(next(each for each in world.cycle() if isinstance(each, Evict))))
    world._sync_condition(world.get("g-2").uid)
    assert world.get("g-2").record.expected
    assert (world.restart().settle().holds(), world.victims) == ({}, [])
    assert world.wait(61).victims == ["g-0"]


def test_a_deletion_that_is_refused_gives_the_room_back():
    world = broken(RESTARTS, *racks(b=2), gangs={"restartAfter": "1m"})
    world.refuses_deletion = lambda _: True
    assert (world.wait(70).holds(), world.get("g-0").disruption_target) == ({}, False)


@pytest.mark.parametrize(("left", "seconds"), [(True, 601), (False, 11)])
def test_the_room_of_a_restart_comes_back_if_the_members_do_not(left, seconds):
    world = broken(RESTARTS, *racks(b=2), gangs={"restartAfter": "0s"}).remove("g-0")
    world.remove(*[] if left else ["g-2"]).wait(seconds - 3)
    assert len(held(world)) == 2
    assert world.wait(4).holds() == {}


def test_a_stuck_segment_may_move_into_room_that_the_gang_frees():
    wish = berth(segment_size=2, segment_topology_required="rack", gang_when_stuck="restart")
    world = World(
        *racks(a=2, b=2), *ranked("g", 4, 4, annotations=wish), gangs={"restartAfter": "0s"}
    ).wait(5)
    world.add(*racks(c=2)).change("a0", Node, cordoned=True).remove("g-0")
    world.add(*ranked("g", 1, 4, minimum=4, annotations=wish)).settle()
    finish_evictions(world).add(*ranked("g", 3, 4, minimum=4, first=1, annotations=wish)).settle()
    assert [world.node(f"g-{n}")[0] for n in range(4)] == list("bbcc")


def test_the_next_run_of_a_job_set_gets_the_room():
    owner = w.job_set("g", w.replicated("w", 1, 2), annotations=RESTARTS)
    config = {"infer": w.INFER, "restartAfter": "0s"}
    world = World(*racks(a=2), owner, *w.job_set_pods("g", "w", [0], [0, 1]), gangs=config).wait(5)
    world.add(*racks(b=2)).change("a1", Node, cordoned=True).remove("g-w-0-1")
    world.add(*w.job_set_pods("g", "w", [0], [1])).settle()
    world.remove(*(each.name for each in world.all(Pod))).add(
        pod("rival", 4, nodeSelector={"rack": "b"})
    ).wait(3)
    world.add(*w.job_set_pods("g", "w", [0], [0, 1], attempt=1)).settle()
    assert (racks_used(world, "g1"), world.holds()) == ({"b"}, {})
