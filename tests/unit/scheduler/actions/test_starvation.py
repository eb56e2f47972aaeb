"""Holding room for a job that has waited too long, and lending it meanwhile."""

import pytest

from berth.model.objects import Node
from berth.model.times import timestamp
from tests.objects import HOSTNAME, gang, node, pod, queue
from tests.world import START, World

SOON = {"berth.dev/hold-after": "1s"}
ACCEPTS_EVICTION = {"berth.dev/backfill": "true"}

restarts = pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])


def work(name, cpu, seconds=None, annotations=None, **options):
    """A pod that ends by itself: after `seconds`, or nobody knows when."""
    stated = {"berth.dev/expected-runtime": f"{seconds}s"} if seconds else {}
    annotations = stated | (annotations or {})
    return pod(name, cpu, annotations=annotations, restartPolicy="Never", **options)


def controlled(model, kind):
    owner = {"kind": kind, "name": "x", "uid": "x", "controller": True}
    model["metadata"]["ownerReferences"] = [owner]
    return model


def settle(world, restart):
    return (world.restart() if restart else world).settle()


def promise(world, name):
    """The node, and the expected start in seconds from the world's."""
    report = world.report(name)
    if report.reason != "Pipelined":
        return None
    start = world.ledger.holds[world.get(name).uid].start
    assert report.message.endswith(f"start: {timestamp(start) if start else 'unknown'}.")
    return report.node, start and start - START


def held(seconds, **config):
    """`big` is promised all of n1, of which half is idle and half is `old`'s."""
    old = work("old", 2, seconds, node="n1")
    return World(node("n1", 4), old, work("big", 4, annotations=SOON), **config).wait(1)


@pytest.mark.parametrize(
    ("annotations", "starvation", "due"),
    [
        ({}, {}, 300),
        ({}, {"holdAfter": "1m"}, 60),
        ({"berth.dev/hold-after": "10m"}, {}, 600),
        ({"berth.dev/hold-after": "0s"}, {}, 1),
        (SOON, {"minHoldAfter": "20s"}, 20),
    ],
)
def test_a_hold_begins_when_the_job_has_waited_long_enough(annotations, starvation, due):
    pods = work("old", 2, 1000, node="n1"), pod("big", 4, annotations=annotations)
    world = World(node("n1", 4), *pods, starvation=starvation)
    assert promise(world.wait(due - 0.5), "big") is None
    assert promise(world.wait(0.5), "big") == ("n1", 1000)


def test_a_deadline_is_a_run_time_too():
    old = pod("old", 2, node="n1", activeDeadlineSeconds=700)
    world = World(node("n1", 4), old, pod("big", 4, annotations=SOON))
    assert promise(world.wait(1), "big") == ("n1", 700)


@restarts
@pytest.mark.parametrize("seconds", [1000, None])
def test_room_accumulates_for_the_holder_and_nobody_is_evicted(seconds, restart):
    world = settle(held(seconds).add(work("small", 1)), restart)
    assert (promise(world, "big"), world.node("small")) == (("n1", seconds), "")
    settle(world.remove("old"), restart)
    assert (world.node("big"), world.node("small")) == ("n1", "")
    assert (world.holds(), world.victims) == ({}, [])


@restarts
def test_a_gang_is_held_on_the_nodes_that_are_ready_soonest(restart):
    ends = {"n1": 900, "n2": 300, "n3": 600}
    world = World(*(node(name, 4) for name in ends), *gang("g", 2, 4, annotations=SOON))
    world.add(*(work(f"on-{name}", 1, end, node=name) for name, end in ends.items())).wait(1)
    assert {promise(world, "g-0"), promise(world, "g-1")} == {("n2", 600), ("n3", 600)}
    settle(world.wait(299).remove("on-n2").add(work("small", 4)), restart)
    assert [world.node(name) for name in ("g-0", "g-1", "small")] == ["", "", ""]
    settle(world.wait(300).remove("on-n3"), restart)
    assert {world.node("g-0"), world.node("g-1")} == {"n2", "n3"}


@pytest.mark.parametrize("seconds", [1000, None])
def test_a_hold_moves_when_an_earlier_start_appears(seconds):
    world = held(seconds).add(node("n2", 4), pod("web", 1, node="n2"), work("a", 3, 200, node="n2"))
    assert promise(world.wait(10), "big") == ("n1", seconds)
    assert promise(world.remove("web").wait(2), "big") == ("n2", 201)


def test_a_hold_moves_when_its_node_goes():
    world = held(100).add(node("n2", 4), work("other", 2, 500, node="n2")).settle()
    assert promise(world.change("n1", Node, cordoned=True).settle(), "big") == ("n2", 501)


def test_the_start_becomes_unknown_when_work_outlives_its_run_time():
    world = held(7200).wait(7200 + 30)
    assert (promise(world, "big"), world.victims) == (("n1", None), [])


def test_nothing_is_held_behind_endless_pods_or_for_what_can_never_fit():
    world = World(
        node("n1", 4),
        controlled(pod("web", 1, node="n1"), "ReplicaSet"),
        work("old", 2, 900, node="n1"),
    )
    world.add(pod("huge", 5), pod("blocked", 4)).wait(1)
    assert world.wait(400).holds() == {}
    assert world.add(pod("feasible", 3)).wait(300).holds() == {"pipelined": {"feasible"}}


def test_a_job_is_held_for_once_the_endless_pod_in_its_way_is_gone():
    world = World(
        node("n1", 4),
        controlled(pod("web", 1, node="n1"), "ReplicaSet"),
        work("old", 2, 900, node="n1"),
    )
    world.add(pod("big", 4, annotations=SOON)).wait(1)
    assert promise(world.remove("web").wait(3), "big") == ("n1", 900)


ALONE = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchLabels": {"app": "train"}}, "topologyKey": HOSTNAME}
        ]
    }
}


@pytest.mark.parametrize(
    ("running", "waiting"),
    [
        ({"ports": [80]}, {"ports": [80]}),
        ({"labels": {"app": "train"}}, {"affinity": ALONE}),
        ({"affinity": ALONE}, {"labels": {"app": "train"}}),
    ],
    ids=["port", "its own anti-affinity", "another's anti-affinity"],
)
def test_a_hold_also_waits_for_a_conflict_to_end(running, waiting):
    world = World(node("n1", 4), work("old", 1, 900, node="n1", **running))
    world.add(work("other", 2, 100, node="n1"), pod("big", 3, annotations=SOON, **waiting)).wait(1)
    assert promise(world, "big") == ("n1", 900)
    assert world.remove("other").add(work("rival", 1, **running)).settle().node("big") == ""
    assert (world.remove("old").settle().node("big"), world.node("rival")) == ("n1", "")


def test_only_the_first_of_a_queue_is_held_for_and_a_higher_priority_comes_first():
    world = held(1000, preemption={"enabled": False})
    world.add(pod("second", 4, annotations=SOON)).wait(5)
    assert world.holds() == {"pipelined": {"big"}}
    world.add(pod("urgent", 4, annotations=SOON, priority=1)).wait(5)
    assert world.holds() == {"pipelined": {"urgent"}}
    assert world.report("big").node == ""


def test_nothing_is_held_beyond_a_queues_limit():
    world = World(node("n1", 4), queue("default", limit={"cpu": "5"}))
    world.add(work("old", 2, 900, node="n1"), pod("big", 4, annotations=SOON)).wait(5)
    assert (world.holds(), world.report("big").reason) == ({}, "QueueLimitReached")


@pytest.mark.parametrize(
    ("starvation", "holders"),
    [
        ({"maxHolds": 0}, ""),
        ({"maxHolds": 1}, "c"),
        ({}, "cb"),
        ({"maxShare": 1.0}, "cba"),
        ({"maxShare": 0.1}, "c"),
    ],
)
def test_holds_are_capped_in_number_and_share(starvation, holders):
    world = World(starvation=starvation, preemption={"enabled": False})
    for index in range(4):
        world.add(node(f"n{index}", 4), work(f"old{index}", 1, 900, node=f"n{index}"))
    for name in "cba":
        world.add(queue(name), pod(name, 4, labels={"berth.dev/queue": name})).wait(1)
    assert world.wait(300).holds().get("pipelined", set()) == set(holders)


def test_a_hold_that_makes_no_progress_is_given_up_and_tried_again():
    world = held(None).add(work("small", 1)).wait(3599)
    assert world.holds() == {"pipelined": {"big"}}
    assert (world.wait(1).node("small"), world.holds()) == ("n1", {})
    world.wait(60).add(node("tiny", "500m"))
    assert world.wait(3500).holds() == {}
    assert world.wait(60).holds() == {"pipelined": {"big"}}


def test_room_that_comes_free_is_progress():
    world = World(node("n1", 4), *(work(name, 2, node="n1") for name in "ab"))
    world.add(pod("big", 4, annotations=SOON)).wait(3000).remove("a")
    assert world.wait(3599).holds() == {"pipelined": {"big"}}
    assert world.wait(1).holds() == {}


def test_a_job_that_was_given_up_on_does_not_take_the_next_ones_hold():
    world = held(None).add(node("n2", 3), work("long", 2, 9000, node="n2"), pod("next", 3))
    assert promise(world.wait(8000), "next") == ("n2", 9001)


@pytest.mark.parametrize(("seconds", "borrows"), [(969, True), (970, False), (None, False)])
def test_a_pod_borrows_if_it_ends_with_its_grace_period_before_the_start(seconds, borrows):
    world = held(1000).add(work("short", 2, seconds)).settle()
    assert bool(world.node("short")) == borrows
    assert promise(world, "big") == ("n1", 1000)


def test_room_that_the_holder_will_not_need_is_free_for_anybody():
    world = World(node("n1", 5), work("old", 2, 900, node="n1"), pod("big", 4, annotations=SOON))
    world.wait(1).add(pod("web", 1), pod("one-more", 1)).settle()
    assert (world.node("web"), world.node("one-more")) == ("n1", "")
    assert world.notices("web", "Backfilled") == []


def test_a_gang_borrows_as_a_whole():
    short = {"berth.dev/expected-runtime": "1m"}
    world = held(1000).add(*gang("three", 3, 1, annotations=short)).settle()
    world.add(*gang("two", 2, 1, annotations=short)).settle()
    assert [world.node(name) for name in ("three-0", "two-0", "two-1")] == ["", "n1", "n1"]


@restarts
def test_a_borrower_that_overstays_is_evicted_only_when_the_holder_is_otherwise_ready(restart):
    world = held(1000).add(work("short", 2, 60)).settle()
    [notice] = world.notices("short", "Backfilled")
    assert "It is evicted" in notice
    settle(world.wait(999), restart)
    assert (promise(world, "big"), world.victims) == (("n1", 1000), [])
    assert settle(world.remove("old"), restart).victims == ["short"]
    settle(world.add(work("sneak", 2, 1)), restart)
    settle(world.remove("short"), restart)
    assert (world.node("big"), world.victims) == ("n1", ["short"])


def test_a_borrower_keeps_its_stated_time_when_the_holder_is_ready_early():
    world = held(1000).add(work("short", 2, 100)).settle().remove("old").wait(2)
    assert promise(world, "big") == ("n1", 101)
    assert world.wait(127).victims == []
    assert world.wait(1).victims == ["short"]


@restarts
def test_with_an_unknown_start_only_pods_that_accept_eviction_borrow(restart):
    world = held(None).add(work("short", 1, 1), pod("willing", 1, annotations=ACCEPTS_EVICTION))
    settle(world.wait(100), restart)
    assert (world.node("short"), world.node("willing"), world.victims) == ("", "n1", [])
    assert settle(world.remove("old"), restart).victims == ["willing"]
    assert world.remove("willing").settle().node("big") == "n1"


def test_a_borrower_is_left_alone_once_the_holder_is_gone():
    world = held(1000).add(work("short", 2, 60)).settle().remove("big", "old").wait(2000)
    assert (world.holds(), world.victims) == ({}, [])


def test_keeping_a_hold_writes_nothing_and_does_not_poll():
    world = held(1000).wait(10)
    world.decided.clear()
    assert world.restart().wait(10).decided == []
    assert world.scheduler.next_cycle_at > START + 1000


@pytest.mark.parametrize(("controller", "held"), [(None, True), ("Rollout", False)])
def test_a_bare_pod_ends_nobody_knows_when_and_a_controlled_server_never(controller, held):
    blocker = pod("blocker", 4, node="n1")
    blocker = controlled(blocker, controller) if controller else blocker
    world = World(node("n1", 4), blocker, pod("big", 4)).wait(600)
    assert world.report("big").message.endswith("Expected start: unknown.") == held
