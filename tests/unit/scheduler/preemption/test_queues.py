"""Queues: shares, borrowing, limits, reclaim, and what their status says."""

from collections import Counter

import pytest

from berth.kube import kinds
from berth.model.gangs import Gang, GangPhase
from berth.model.queues import Queue, QueueStatus
from tests.groups import in_queue, members, volcano_group, volcano_queue
from tests.objects import GPU, gang, node, pod, queue, reservation
from tests.world import World, stored


def work(name, count, cpu=1, first=0, **options):
    """Pods `<queue>-0` and so on."""
    names = (f"{name}-{index}" for index in range(first, first + count))
    return [pod(each, cpu, **in_queue(name), **options) for each in names]


def running(world):
    return Counter(each.queue for each in world.all() if each.running)


def churn(world, seconds=30):
    """Victims stop at once, and a controller replaces each with its like."""
    for _ in range(seconds):
        for victim in [each for each in world.wait(1).all() if each.deleted]:
            cpu, name = f"{victim.requests['cpu']}m", f"{victim.name}x"
            world.add(pod(name, cpu, priority=victim.priority, **in_queue(victim.queue)))
            world.settle().remove(victim.name)
    return world.settle()


def test_a_queue_borrows_idle_room_up_to_its_limit():
    world = World(node("n1", 8), queue("a", deserved={"cpu": 2}, limit={"cpu": 5}), *work("a", 6))
    assert running(world.settle()) == {"a": 5}
    assert world.report("a-5")[:2] == (
        "QueueLimitReached",
        "Queue a would pass its limit of cpu=5.",
    )
    assert world.remove("a-0").settle().node("a-5") == "n1"


def test_a_limit_covers_the_queues_below_and_a_gang_as_a_whole():
    tree = [queue("org", limit={"cpu": 3}), queue("a", parent="org"), queue("b", parent="org")]
    world = World(node("n1", 8), *tree, *work("a", 2)).settle()
    world.add(*gang("g", 2, 1, **in_queue("b"))).settle()
    assert (running(world), world.report("g-0").reason) == ({"a": 2}, "QueueLimitReached")


@pytest.mark.parametrize(
    ("queues", "expected"),
    [
        ([queue("a"), queue("b")], {"a": 6, "b": 6}),
        ([queue("a", weight=2), queue("b")], {"a": 8, "b": 4}),
        ([queue("a"), queue("b", deserved={"cpu": 8})], {"a": 2, "b": 10}),
        ([queue("a"), queue("b", limit={"cpu": 3})], {"a": 9, "b": 3}),
        ([queue("org", weight=3), queue("b", parent="org"), queue("a")], {"a": 3, "b": 9}),
        ([volcano_queue("a", weight=2, parent="root"), volcano_queue("b")], {"a": 8, "b": 4}),
    ],
    ids=["equal", "weights", "deserved", "limit", "tree", "volcano"],
)
@pytest.mark.parametrize("late", [False, True], ids=["together", "by reclaim"])
def test_the_cluster_is_divided_alike_whoever_comes_first(queues, expected, late):
    world = World(node("n1", 12), *queues, *work("a", 12, priority=9))
    if late:
        world.settle()
    churn(world.add(*work("b", 12)))
    assert (running(world), len(world.victims)) == (expected, expected["b"] * late)


def test_surplus_is_shared_by_dominant_resource():
    pods = [*work("a", 9, 1, memory="4Gi"), *work("b", 9, 3, memory="1Gi")]
    world = World(node("n1", 9, "18Gi"), queue("a"), queue("b"), *pods)
    assert (running(churn(world)), world.victims) == ({"a": 3, "b": 2}, [])


def test_reclaim_never_goes_so_far_that_the_roles_reverse():
    world = World(node("n1", 9), queue("a"), queue("b"), *work("a", 3, 3)).settle()
    assert (running(churn(world.add(*work("b", 3, 3)))), len(world.victims)) == (
        {"a": 2, "b": 1},
        1,
    )


def test_a_sibling_reclaims_under_the_limit_of_their_parent():
    tree = [queue("org", limit={"cpu": 4}), queue("a", parent="org"), queue("b", parent="org")]
    world = World(node("n1", 8), node("n2", 8), *tree, *work("a", 4)).settle()
    assert running(churn(world.add(*work("b", 4)))) == {"a": 2, "b": 2}


def test_priority_preempts_at_a_limit_wherever_the_victims_are():
    nodes = [node(f"n{index}", 4) for index in range(4)]
    world = World(*nodes, queue("a", limit={"cpu": 4}), *work("a", 4)).settle()
    world.add(pod("urgent", 3, priority=1, **in_queue("a"))).settle()
    assert (len(world.victims), world.report("urgent").reason) == (3, "Pipelined")
    assert (bool(churn(world).node("urgent")), len(world.victims)) == (True, 3)


def test_a_limit_costs_no_victim_beyond_those_that_the_node_does():
    nodes = [node("n1", 2, labels={"fast": "yes"}), node("n2", 2)]
    pods = [*work("a", 1, 2, node="n1", priority=1), *work("a", 1, 2, first=1, node="n2")]
    urgent = pod("urgent", 2, priority=2, nodeSelector={"fast": "yes"}, **in_queue("a"))
    assert World(*nodes, queue("a", limit={"cpu": 4}), *pods, urgent).settle().victims == ["a-0"]


def test_priority_does_not_preempt_in_another_queue():
    world = World(node("n1", 4), queue("a"), queue("b"), *work("a", 2), *work("b", 2)).settle()
    world.add(*work("b", 1, 3, first=2, priority=9))
    assert world.wait(10).victims == []


def owned_by_a_daemon_set(manifest):
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "d"}
    manifest["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return manifest


@pytest.mark.parametrize(
    ("holder", "spec", "victims"),
    [
        (work("a", 1, 4, node="n1")[0], {}, 1),
        (work("a", 1, 4, node="n1")[0], {"reclaimable": False}, 0),
        (work("a", 1, 4, node="n1", priority=2_000_000_000)[0], {}, 0),
        (work("a", 1, 4, node="n1", scheduler="other")[0], {}, 0),
        (owned_by_a_daemon_set(work("a", 1, 4, node="n1")[0]), {}, 0),
    ],
    ids=["plain", "not reclaimable", "critical", "another scheduler's", "daemon"],
)
def test_what_is_never_reclaimed(holder, spec, victims):
    world = World(
        node("n1", 4), queue("a", **spec), queue("b", deserved={"cpu": 2}), holder, *work("b", 1, 2)
    )
    assert len(world.wait(10).victims) == victims


def test_reclaimed_room_stays_reclaimed_when_its_promise_changes_hands():
    queues = [queue("a"), queue("b", deserved={"cpu": 4})]
    world = World(node("n1", 4), *queues, *work("a", 1, 4, node="n1"), *work("b", 1, 4)).settle()
    world.add(*work("b", 1, 4, first=1, priority=1)).settle()
    world.add(*work("a", 1, 4, first=1, priority=9)).settle()
    assert world.holds() == {"pipelined": {"b-1"}}


@pytest.mark.parametrize(
    ("queues", "reason", "message"),
    [
        ([], "QueueNotFound", "Queue a does not exist."),
        ([queue("a", namespaces=["x"])], "QueueNotAllowed", "does not list the namespace default"),
        ([queue("a", parent="b"), queue("b", namespaces=[])], "QueueNotAllowed", "Queue b does"),
        ([queue("a", parent="b")], "QueueNotAllowed", "b, does not exist"),
        ([queue("a", parent="b"), queue("b", parent="a")], "QueueNotAllowed", "a -> b -> a"),
        ([volcano_queue("a") | {"status": {"state": "Closed"}}], "QueueNotAllowed", "is closed"),
        ([queue("a", limit={"cpu": 0})], "QueueLimitReached", "limit of cpu=0"),
    ],
)
def test_a_pod_says_what_its_queue_has_against_it(queues, reason, message):
    world = World(node("n1"), *queues, *work("a", 1)).settle()
    assert (world.report("a-0").reason, message in world.report("a-0").message) == (reason, True)
    assert world.add(queue("a")).settle().node("a-0") == "n1"


def test_a_cycle_of_parents_is_reported_on_the_queue():
    world = World(queue("a", parent="b"), queue("b", parent="a")).wait(2)
    assert world.status("a", Queue).problem == "its parents form a cycle: a -> b -> a"
    assert world.add(queue("b")).wait(2).status("a", Queue).problem == ""


def test_the_status_counts_pods_and_holds_once_up_the_tree():
    held = reservation("r", model=pod("r", 3, **in_queue("a")), allocateOnce=False)
    world = World(node("n1", 6), queue("org"), queue("a", parent="org"), held).settle()
    owner = pod("owner", 2, labels={"owner": "r", "berth.dev/queue": "a"})
    world.add(owner, pod("old", 3, node="n1")).terminate("old").settle()
    world.add(*work("a", 1, 2), *work("a", 1, 5, first=1)).wait(2)
    expected = QueueStatus({"cpu": 3000}, {"cpu": 2000}, {"cpu": 5000}, {"cpu": 6000})
    assert world.status("a", Queue) == world.status("org", Queue) == expected


def test_the_stored_v1alpha1_format_is_still_read():
    amounts = {"allocated": "3", "pipelined": "500m", "pending": 2, "share": "4"}
    spec = {
        "parent": "org",
        "deserved": {"cpu": 4, "memory": "1Gi"},
        "limit": {"cpu": "8500m", GPU: 0},
        "weight": 3,
        "reclaimable": False,
        "namespaces": ["team-a"],
    }
    status = {key: {"cpu": amount} for key, amount in amounts.items()} | {"problem": "x"}
    parsed = kinds.parse(stored(queue("a", **spec) | {"status": status}))
    assert parsed == Queue(
        uid="uid",
        name="a",
        parent="org",
        deserved={"cpu": 4000, "memory": 2**30},
        limit={"cpu": 8500, GPU: 0},
        weight=3,
        reclaimable=False,
        namespaces=frozenset(["team-a"]),
    )
    assert parsed.status == QueueStatus(*({"cpu": each} for each in (3000, 500, 2000, 4000)), "x")
    assert kinds.parse(stored(queue("a"))) == Queue(uid="uid", name="a")


# Public reports


def test_a_victim_that_is_recreated_at_once_waits_volcano_4947():
    queues = [queue("a", deserved={"cpu": 3}), queue("b", deserved={"cpu": 5})]
    world = World(node("n1", 8), *queues, *work("a", 1, 4, priority=9), *work("b", 1)).settle()
    churn(world.add(*work("b", 1, 4, first=1)))
    assert (world.victims, world.node("b-1"), world.node("a-0x")) == (["a-0"], "n1", "")


@pytest.mark.parametrize(("deserved", "victims"), [(0, 4), (4, 0)])
def test_a_gang_at_its_minimum_is_reclaimed_whole_or_not_at_all_volcano_4607(deserved, victims):
    queues = [queue("a", deserved={"cpu": deserved}), queue("b", deserved={"cpu": 1})]
    world = World(node("n1", 2), node("n2", 2), *queues, *gang("g", 4, 1, **in_queue("a"))).settle()
    assert len(world.add(*work("b", 1)).wait(10).victims) == victims


def test_jobs_that_can_never_fit_do_not_hoard_the_limit_volcano_4471():
    world = World(node("n1", 8), node("n2", 8), volcano_queue("a", capability={"cpu": 20}))
    for name, cpu in (("x", 9), ("y", 9), ("small", 4)):
        group = volcano_group(name, 1, queue="a", minResources={"cpu": cpu})
        world.add(group, *members("volcano", name, 1, cpu)).settle()
    assert world.node("small-0")
    assert all("can never fit" in world.report(name).message for name in ("x-0", "y-0"))


def test_a_group_without_pods_is_admitted_to_a_full_cluster_volcano_569():
    world = World(node("n1", 4), volcano_queue("a"), volcano_queue("b"), *work("a", 4)).settle()
    world.add(volcano_group("g", 2, queue="b", minResources={"cpu": 2})).wait(5)
    assert world.status("g", Gang).phase is GangPhase.GATHERING
    churn(world.add(*members("volcano", "g", 2, 1)))
    assert (len(world.victims), world.status("g", Gang).phase) == (2, GangPhase.RUNNING)


def test_equal_jobs_do_not_evict_each_other_volcano_377():
    jobs = [each for index in range(24) for each in gang(f"j{index}", 1, 1, **in_queue("a"))]
    world = World(node("n1", 12), queue("a"), queue("b"), *jobs)
    for _ in range(24):
        first = next(each for each in world.wait(5).all() if each.running)
        world.change(first.name, phase="Succeeded")
    assert (world.victims, {each.phase for each in world.all()}) == ([], {"Succeeded"})
