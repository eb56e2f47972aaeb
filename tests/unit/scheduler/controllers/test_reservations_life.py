"""A Reservation from its placement to its end: expiry, loss, resizing and its placeholder."""

import json

import pytest

from berth.model.objects import Node
from berth.model.reservations import Reservation
from berth.model.times import timestamp
from berth.scheduler.decisions import WriteStatus
from tests.objects import node, pod, queue, reservation
from tests.reserving import consumers, owner, reusable, says
from tests.world import START, World

DAY = 86400


@pytest.mark.parametrize("cpu", [1, 100], ids=["placed", "pending"])
@pytest.mark.parametrize(
    ("spec", "lasts"),
    [
        ({}, DAY),
        ({"ttl": "1m30s"}, 90),
        ({"ttl": "1m", "expires": timestamp(START + 7 * DAY)}, 7 * DAY),
        ({"ttl": "0s", "expires": timestamp(START + 5)}, 5),
    ],
)
def test_it_expires_on_time(spec, lasts, cpu):
    world = World(node("n1", 4), reservation("r", cpu, **spec)).wait(lasts - 1)
    assert not world.status("r").ended
    world.wait(1)
    assert (world.status("r").phase, says(world, "Ready")) == ("Failed", (False, "Expired"))
    assert world.holds() == {}


def test_a_ttl_of_zero_never_expires():
    world = World(node("n1"), reservation("r", 1, ttl="0s")).wait(999 * DAY)
    assert says(world, "Scheduled") == (True, "Scheduled")
    assert says(world, "Ready") == (True, "Available")


def test_a_consumed_one_stays_succeeded_until_it_is_cleared_away():  # koordinator#499
    world = World(node("n1"), reservation("r", 4, ttl="1m"), reservations={"keepEnded": "1h"})
    world.settle().add(owner("o", 1)).settle().remove("o").wait(3000).restart().wait(599)
    assert (world.status("r").phase, consumers(world), world.holds()) == ("Succeeded", ["o"], {})
    assert world.wait(1).all(Reservation) == []


def test_its_end_frees_the_rest_and_leaves_consumers_running():
    world = World(node("n1", 4), reusable("r", 4, ttl="1m")).settle()
    world.add(owner("o", 1), pod("stranger", 3)).settle()
    assert world.node("stranger") == ""
    assert (world.wait(60).node("stranger"), world.get("o").running) == ("n1", True)


def test_a_lost_node_has_its_own_reason_and_a_cordon_changes_nothing():
    world = World(node("n1"), reservation("r", 1)).settle()
    assert world.add(node("n1", unschedulable=True)).settle().status("r").phase == "Available"
    world.remove("n1", kind=Node).settle()
    assert (says(world, "Ready"), world.holds()) == ((False, "NodeLost"), {})


def test_a_pending_one_says_why_and_is_placed_when_it_can_be():
    world = World(node("n1", 4), node("n2", 1), reservation("r", model=pod("r", 2, node="n2")))
    assert says(world.settle(), "Scheduled") == (False, "Unschedulable")
    assert "Insufficient cpu" in world.notices("r", "FailedScheduling")[0]
    assert world.add(node("n2", 2)).settle().status("r").node == "n2"


@pytest.fixture
def nominated():
    world = World(node("n1", 4), pod("old", 4, node="n1")).terminate("old")
    assert world.add(reservation("r", 4)).settle().status("r").nominated == "n1"
    return world


def test_it_is_promised_releasing_room_across_a_restart(nominated):
    nominated.remove("old").add(pod("stranger", 4)).restart().settle()
    assert (nominated.status("r").node, nominated.status("r").nominated) == ("n1", "")
    assert nominated.node("stranger") == ""


@pytest.mark.parametrize(
    "leave",
    [
        lambda world: world.remove("r", kind=Reservation),
        lambda world: world.change("r", Reservation, terminating=True),
        lambda world: world.add(reservation("r", model=pod("r", 4, scheduler="other"))),
    ],
    ids=["deleted", "terminating", "other-scheduler"],
)
def test_a_nomination_goes_with_it(nominated, leave):  # koordinator#1985, #3091, #3154
    assert leave(nominated).remove("old").settle().holds() == {}


def test_a_place_that_was_not_written_is_given_up_when_it_changes_scheduler():
    world = World(node("n1", 4), reservation("r", 4))
    world.cycle()
    world.add(reservation("r", model=pod("r", 4, scheduler="other")))
    assert world.settle().holds() == {}


def test_a_terminating_one_keeps_its_room_and_takes_no_consumer():  # koordinator#1354
    world = World(node("n1", 4), reusable("r", 4)).settle()
    world.change("r", Reservation, terminating=True).add(owner("o", 1)).settle()
    assert (world.node("o"), world.holds()) == ("", {"reservation": {"r"}})


def test_late_and_repeated_events_bring_nothing_back():  # koordinator#1709, koordinator#2416
    world = World(node("n1", 4), reusable("r", 4)).settle().add(owner("o", 1)).settle()
    held, consumer = world.get("r", Reservation), world.get("o")
    world.deliver((consumer, False))
    assert world.settle().status("r").allocated == {"cpu": 1000}
    world.remove("r", kind=Reservation).settle().deliver((held, False))
    assert world.settle().holds() == {}


def test_a_namesake_inherits_nothing_though_the_deletion_was_missed():  # koordinator#3059
    world = World(node("n1", 4), reusable("r", 4)).settle().add(owner("o", 1)).settle()
    world.remove("r", kind=Reservation).events.clear()
    world.add(reusable("r", 3)).settle()
    assert (world.status("r").allocatable, consumers(world)) == ({"cpu": 3000}, [])


def test_a_restart_writes_only_what_has_changed():  # koordinator#468, koordinator#3151
    world = World(node("n1"), reusable("r", 4)).settle().add(owner("a", 1), owner("b", 2)).settle()
    assert not any(isinstance(each, WriteStatus) for each in world.restart().cycle())
    world.remove("a").restart().settle()
    assert (consumers(world), world.status("r").allocated) == (["b"], {"cpu": 2000})


def test_a_consumer_bound_just_before_a_crash_spends_it():
    world = World(node("n1", 4), reservation("r", 4)).settle().add(owner("o", 1))
    world.catch_up()
    for decision in world.cycle():
        world.carry_out(decision)
    assert (world.node("o"), consumers(world)) == ("n1", [])
    assert world.restart().settle().status("r").phase == "Succeeded"


def outsider(cpu):
    return pod("outsider", cpu, node="n1", scheduler="other")


def test_an_unused_one_whose_room_is_taken_says_so_and_is_placed_again():
    world = World(node("n1", 4), reservation("r", 3)).settle().add(outsider(2)).settle()
    assert (world.status("r").phase, says(world, "Displaced")) == ("Pending", (True, "RoomTaken"))
    assert "n1, leaving it short of" in world.notices("r", "RoomTaken")[0]
    world.add(node("n2", 4)).settle()
    assert (world.status("r").node, says(world, "Displaced")) == ("n2", (False, "RoomTaken"))


def test_room_that_is_only_promised_to_an_owner_counts_as_taken_too():
    world = World(node("n1", 4), reusable("r", 4)).settle().add(owner("old", 4)).settle()
    world.terminate("old").add(owner("next", 1)).settle()
    assert world.report("next")[0] == "Pipelined"
    assert says(world.add(outsider(1)).settle(), "Displaced") == (True, "RoomTaken")


def test_one_in_use_stays_and_has_its_room_back_when_the_outsider_goes():
    world = World(node("n1", 4), reusable("r", 4)).settle().add(owner("o", 1)).settle()
    world.add(outsider(2), node("n2", 4)).settle()
    assert (world.status("r").node, says(world, "Displaced")) == ("n1", (True, "RoomTaken"))
    assert says(world.remove("outsider").settle(), "Displaced") == (False, "RoomTaken")


def test_a_promise_to_another_reservation_gives_way_first():
    world = World(node("n1", 4), pod("old", 2, node="n1"), reservation("r", 2)).settle()
    world.terminate("old").add(reservation("later", 2)).settle()
    world.remove("old").add(outsider(2)).settle()
    assert (world.notices("r", "RoomTaken"), world.status("later").phase) == ([], "Pending")


def test_it_grows_where_there_is_room_and_otherwise_says_why_not():  # koordinator#2500
    world = World(node("n1", 4), pod("other", 1, node="n1"), reservation("r", 2)).settle()
    assert world.add(reservation("r", 3)).settle().status("r").allocatable == {"cpu": 3000}
    world.add(reservation("r", 4)).settle()
    assert world.status("r").allocatable == {"cpu": 3000}
    assert "n1 is short of" in world.status("r").condition("Resized").message
    world.remove("other").settle()
    assert world.status("r").allocatable == {"cpu": 4000}
    assert says(world, "Resized") == (True, "Resized")


def test_shrinking_frees_room_and_evicts_nobody():
    world = World(node("n1", 4), reusable("r", 4)).settle().add(owner("o", 2), pod("next", 2))
    world.settle().add(reusable("r", 1)).settle()
    assert (world.node("next"), consumers(world), world.victims) == ("n1", ["o"], [])


def test_it_grows_only_within_its_queues_limit():
    def sized(cpu):
        return reservation("r", cpu, labels={"berth.dev/queue": "q"})

    world = World(node("n1", 8), queue("q", limit={"cpu": "2"}), sized(2)).settle()
    assert says(world.add(sized(3)).settle(), "Resized") == (False, "QueueLimitReached")
    world.add(queue("q", limit={"cpu": "3"})).wait(5)
    assert world.status("r").allocatable == {"cpu": 3000}


def backed(cpu=4, **options):
    return reservation("r", cpu, backing="Pod", **options)


def placeholder(world):
    (only,) = (each for each in world.all() if each.placeholder_for)
    return only


def test_a_placeholder_is_counted_once():
    world = World(node("n1", 6), backed()).settle().add(pod("a", 2), pod("b", 1)).settle()
    assert (placeholder(world).node, world.node("a"), world.node("b")) == ("n1", "n1", "")
    assert (world.holds(), consumers(world)) == ({"reservation": {"r"}}, [])


def test_a_placeholder_fills_a_withheld_slice_too():
    withheld = {"node.koordinator.sh/reservation": '{"resources": {"cpu": "1"}}'}
    world = World(node("n1", 4), backed(annotations=withheld, allocatePolicy="Restricted"))
    assert placeholder(world.settle()).node == "n1"


@pytest.mark.parametrize("restart", [False, True])
def test_a_placeholder_is_handed_over_to_an_owner(restart):
    world = World(node("n1", 4), backed(model=pod("r", 4, ports=[80]))).settle()
    assert placeholder(world).constraints.ports
    world.add(pod("stranger", 3), owner("o", 2, ports=[80])).settle()
    assert (world.victims, world.node("o")) == ([placeholder(world).name], "")
    world.drop(placeholder(world))
    (world.restart() if restart else world).settle()
    assert (consumers(world), world.status("r").phase) == (["o"], "Succeeded")
    assert {each.name: each.node for each in world.all()} == {"o": "n1", "stranger": ""}


def test_a_placeholder_comes_back_if_its_owner_gives_up_or_it_is_deleted():
    world = World(node("n1", 4), backed()).settle().add(owner("o", 2)).settle().remove("o")
    for _ in range(2):
        world.drop(placeholder(world.settle()))
        assert placeholder(world.settle()).running


def test_a_pending_placeholder_asks_autoscalers_for_a_node():  # koordinator#2113
    world = World(node("n1", 2), backed()).settle()
    assert placeholder(world).condition.reason == "Unschedulable"
    assert placeholder(world.add(node("n2", 4)).settle()).node == world.status("r").node == "n2"


def test_a_placeholder_follows_a_resize():
    world = World(node("n1", 4), backed(2)).settle()
    for asked, held in ((3, 3), (5, 3), (1, 1)):
        made = placeholder(world.add(backed(asked)).settle())
        assert (made.requests["cpu"], made.node) == (held * 1000, "n1")


@pytest.mark.parametrize(
    "end",
    [
        lambda world: world.wait(DAY),
        lambda world: world.remove("r", kind=Reservation),
        lambda world: world.remove("r", kind=Reservation).restart(),
        lambda world: world.add(reservation("r", 4)),
    ],
    ids=["expired", "deleted", "deleted-while-down", "no-longer-backed"],
)
def test_a_placeholder_goes_with_its_reason(end):
    assert end(World(node("n1", 4), backed()).settle()).settle().all() == []


def test_a_copy_of_a_placeholder_in_another_namespace_gets_no_room():
    world = World(node("n1", 4), backed()).settle()
    blueprint = world.get("r", Reservation).placeholder
    copy = json.loads(blueprint.manifest)
    copy["metadata"] |= {"name": blueprint.name, "namespace": "tenant"}
    copy["spec"]["schedulerName"] = "berth"
    world.drop(placeholder(world))
    world.add(copy).settle().change("r", Reservation).settle()
    assert (placeholder(world).namespace, placeholder(world).node) == ("default", "n1")
