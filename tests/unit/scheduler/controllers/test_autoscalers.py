"""What autoscalers see. None runs here, so these are their documented rules."""

import json

import pytest

from berth.model.objects import Node
from berth.model.reservations import Reservation
from berth.model.times import timestamp
from tests.groups import members, volcano_group
from tests.objects import GPU, container, node, pod, queue, reservation, taint
from tests.reserving import owner, says
from tests.unit.scheduler.actions.test_starvation import held, restarts, settle, work
from tests.unit.scheduler.controllers.test_expected_members import spark
from tests.world import START, World

KEEP = {"karpenter.sh/do-not-disrupt": "true"}


def seen(world):
    """The pods for which an autoscaler adds nodes."""
    waiting = (each for each in world.all() if each.pending and each.condition)
    return [e for e in waiting if e.condition.reason == "Unschedulable" and not e.condition.node]


def cpus(pods):
    return sum(each.requests["cpu"] for each in pods) / 1000


def placeholders(world):
    return [each for each in world.all() if each.placeholder_for]


def manifest_of(world):
    return json.loads(world.get("r", Reservation).placeholder.manifest)


@restarts
def test_a_gang_shows_all_of_its_min_resources_until_it_starts(restart):
    world = World(node("n1", 4), *spark("s", 8)).settle()
    before = {each.uid for each in placeholders(world)}
    assert cpus(seen(settle(world, restart))) == 8
    assert {each.uid for each in placeholders(world)} == before
    world.add(node("n2", 4)).settle()
    assert (bool(world.node("s-0")), placeholders(world)) == (True, [])


@restarts
def test_they_go_with_their_leader(restart):
    world = World(node("n1", 4), *spark("s", 8)).settle().remove("s-0")
    assert settle(world, restart).all() == []


def test_they_hold_no_room_and_one_that_is_deleted_comes_back():
    world = World(node("n1", 4), *spark("s", 8)).settle()
    world.remove(placeholders(world)[0].name).add(pod("p", 4)).settle()
    assert (world.node("p"), cpus(seen(world)), world.holds()) == ("n1", 8, {})


def test_they_ask_for_the_gpus_and_tolerate_their_nodes():
    group = volcano_group("g", 1, minResources={"cpu": "5", GPU: "4"})
    nodes = node("cpu", 1), node("gpu", 8, gpu=2, taints=[taint("dedicated")])
    found = placeholders(World(*nodes, group, *members("volcano", "g", 1, 1)).settle())
    assert [each.requests[GPU] for each in found] == [1000] * 4
    assert "dedicated" in {each.key for each in found[0].constraints.nodes.tolerations}


def test_a_gang_that_waits_for_its_queue_shows_none():
    world = World(node("n1", 4), queue("default", limit={"cpu": 4}), *spark("s", 8)).settle()
    assert (world.report("s-0").reason, placeholders(world)) == ("QueueLimitReached", [])


def test_a_gang_gets_a_quarter_of_the_bound_and_still_shows_all_that_it_needs():
    world = World(node("n1", 1), *spark("s", 65), autoscaling={"maxPlaceholders": 16}).settle()
    assert (len(placeholders(world)), cpus(seen(world))) == (4, 65)


def test_a_namespace_gets_half_and_its_next_gang_waits_for_its_turn():
    group = volcano_group("z", 1, minResources={"cpu": "2"})
    group["metadata"]["namespace"] = "other"
    world = World(node("n1", 1), autoscaling={"maxPlaceholders": 16})
    for name in "abc":
        world.add(*spark(name, 2)).settle()
    world.add(group, *members("volcano", "z", 1, 1, namespace="other")).settle()
    assert {each.name[0] for each in placeholders(world)} == {*"abz"}
    assert {each.name[0] for each in placeholders(world.remove("a-0").settle())} == {*"bcz"}


def test_with_none_allowed_the_gang_buys_no_node():
    world = World(node("n1", 4), *spark("s", 8), autoscaling={"maxPlaceholders": 0}).settle()
    assert (world.report("s-0").reason, seen(world)) == ("WaitingForGang", [])


@restarts
@pytest.mark.parametrize(
    ("nominate", "seconds", "visible"),
    [
        ("always", None, False),
        ("known-start", None, True),
        ("known-start", 100, False),
        ("never", 100, True),
    ],
)
def test_a_held_pod_can_stay_visible_and_keeps_its_hold(nominate, seconds, visible, restart):
    world = settle(held(seconds, autoscaling={"nominateHolds": nominate}), restart)
    assert [each.name for each in seen(world)] == ["big"] * visible
    assert world.add(pod("rival", 2)).settle().node("rival") == ""
    assert world.remove("old").settle().node("big") == "n1"


def test_a_placeholder_keeps_the_templates_limits_and_what_it_says_to_autoscalers():
    limited = container("a", 2, "1Gi") | {
        "resources": {"requests": {"cpu": 2}, "limits": {"cpu": 3}}
    }
    model = pod(
        "", annotations=KEEP | {"other": "x"}, containers=[limited, container("b", 1, "1Gi")]
    )
    manifest = manifest_of(World(node("n1"), reservation("r", model=model, backing="Pod")))
    assert manifest["metadata"]["annotations"] == KEEP
    assert manifest["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "3", "memory": "1Gi"},
        "limits": {"cpu": "4"},
    }


def test_a_reservation_says_when_it_is_not_backed():
    world = World(node("n1"), reservation("r", 1, backing="Pod"))
    uid = world.get("r", Reservation).uid
    world.create = lambda _: world.scheduler.placeholder_refused(uid, "over the quota")
    assert says(world.settle(), "Backed") == (False, "FailedCreate")
    assert world.status("r").condition("Backed").message == "over the quota"
    del world.create
    assert says(world.restart().settle(), "Backed") == (True, "Backed")


@restarts
def test_a_backed_booking_keeps_its_node_in_use_and_its_room_open_to_borrowers(restart):
    booked = reservation("r", 4, backing="Pod", startsAt=timestamp(START + 1000))
    world = settle(World(node("n1", 4), node("n2", 2), booked).settle(), restart)
    [empty] = placeholders(world)
    assert (empty.node, empty.requests, says(world, "Backed")[0]) == ("n1", {"pods": 1}, True)
    assert KEEP.items() <= manifest_of(world)["metadata"]["annotations"].items()
    assert world.add(work("short", 4, 100)).settle().node("short") == "n1"
    [full] = placeholders(world.remove("short").wait(1000))
    assert (full.node, full.requests["cpu"]) == ("n1", 4000)
    world.add(owner("owner", 4)).settle().remove(full.name).settle()
    assert world.node("owner") == "n1"


def test_its_placeholder_follows_it_and_it_has_none_while_it_has_no_node():
    booked = reservation("r", 4, backing="Pod", startsAt=timestamp(START + 1000))
    world = World(node("n1", 4), booked).settle().remove("n1", kind=Node).settle()
    assert placeholders(world) == []
    assert [each.node for each in placeholders(world.add(node("n2", 4)).settle())] == ["n2"]
