"""Reservations and sets of them that start later."""

import pytest

from berth.model.objects import Node
from berth.model.reservations import Reservation, ReservationSet, ReservationStatus
from berth.model.times import timestamp
from tests.objects import ZONE, manifest, node, pod, queue, reservation
from tests.unit.scheduler.actions.test_starvation import SOON, promise, restarts, settle, work
from tests.world import START, World


def booking(name, cpu, start, seconds=1000, **options):
    times = {"startsAt": timestamp(START + start), "ttl": f"{seconds}s"}
    return reservation(name, cpu, allocateOnce=False, **times, **options)


def booked_set(name, replicas, cpu, start, **spec):
    spec |= {"replicas": replicas, "template": {"spec": booking(name, cpu, start)["spec"]}}
    return manifest("berth.dev/v1alpha1", "ReservationSet", name, spec=spec)


def phases(world):
    return {each.name: each.status.phase for each in world.all(Reservation)}


def refusal(world, name):
    return world.status(name).condition("Scheduled").message


@restarts
def test_it_is_placed_at_once_and_its_ttl_counts_from_its_start(restart):
    world = World(node("n1", 4), booking("r", 4, 5000), pod("owner", 4, labels={"owner": "r"}))
    settle(world.settle(), restart)
    assert (world.status("r").phase, world.status("r").node) == ("Waiting", "n1")
    assert world.wait(4999).node("owner") == ""
    settle(world.wait(1), restart)
    assert (world.status("r").phase, world.node("owner")) == ("Available", "n1")
    assert world.wait(999).status("r").phase == "Available"
    assert (world.wait(1).status("r").phase, world.holds()) == ("Failed", {})


@restarts
def test_its_room_is_lent_until_it_starts_and_then_taken_back(restart):
    world = World(node("n1", 4), booking("r", 4, 500)).settle()
    settle(world.add(work("short", 1, 470), work("long", 1, 471), work("vague", 1)), restart)
    assert [world.node(name) for name in ("short", "long", "vague")] == ["n1", "", ""]
    assert settle(world.wait(499), restart).victims == []
    settle(world.wait(1), restart)
    assert (world.victims, world.status("r").phase) == (["short"], "Available")
    world.add(pod("owner", 4, labels={"owner": "r"})).settle().remove("short").settle()
    assert world.node("owner") == "n1"


@pytest.mark.parametrize(("seconds", "phase"), [(470, "Waiting"), (471, "Pending"), (0, "Pending")])
def test_it_counts_only_on_work_that_is_gone_by_its_start(seconds, phase):
    world = World(node("n1", 4), work("old", 4, seconds, node="n1"), booking("r", 4, 500))
    assert world.settle().status("r").phase == phase


def test_room_beside_it_is_not_given_away_on_the_strength_of_a_pod_in_its_grace_period():
    world = World(node("n1", 4), work("old", 1, 490, node="n1"), booking("r", 3, 500)).settle()
    assert world.add(pod("web", 1)).settle().node("web") == ""


@restarts
def test_bookings_share_a_node_unless_they_overlap_and_a_refusal_comes_at_once(restart):
    world = World(node("n1", 4), booking("first", 4, 1000), booking("second", 4, 2000)).settle()
    settle(world.add(booking("before", 4, 500, 500), booking("across", 1, 2999)), restart)
    assert phases(world) == dict.fromkeys(["first", "second", "before"], "Waiting") | {
        "across": "Pending"
    }
    assert refusal(world, "across").startswith(
        f"It cannot be booked from {timestamp(START + 2999)}. 0/1 nodes are available"
    )
    assert world.remove("second", kind=Reservation).settle().status("across").phase == "Waiting"


def test_a_refused_booking_is_placed_when_the_one_in_its_way_is_shortened():
    world = World(node("n1", 4), booking("first", 4, 1000)).settle()
    world.add(booking("second", 4, 1500)).settle().add(booking("first", 4, 1000, 500)).settle()
    assert phases(world) == {"first": "Waiting", "second": "Waiting"}


def test_an_owner_that_outstays_its_booking_makes_way_for_the_next():
    world = World(node("n1", 4), booking("first", 4, 1000), booking("second", 4, 2000)).wait(1000)
    world.add(pod("owner", 4, labels={"owner": "first"})).wait(999)
    assert (world.node("owner"), world.victims) == ("n1", [])
    assert (world.wait(1).victims, world.status("second").phase) == (["owner"], "Available")


def test_one_that_can_no_longer_be_kept_says_so_before_the_day_and_moves():
    world = World(node("n1", 4), work("liar", 4, 100, node="n1"), booking("r", 4, 5000)).wait(131)
    assert (world.status("r").phase, world.victims) == ("Pending", [])
    assert "cannot be booked" in refusal(world, "r")
    assert world.add(node("n2", 4)).settle().status("r").node == "n2"


def test_a_queues_limit_applies_to_what_is_reserved_at_any_one_time():
    world = World(node("n1", 16), queue("default", limit={"cpu": "4"}))
    world.add(reservation("now", 2, ttl="1000s"), booking("a", 2, 1000), booking("b", 2, 2000))
    world.settle().add(booking("along", 2, 500, 3000)).settle()
    world.add(booking("over", 1, 600, 100)).settle()
    assert (world.status("along").phase, world.status("over").phase) == ("Waiting", "Pending")
    assert refusal(world, "over") == "Queue default would pass its limit of cpu=4."


@pytest.mark.parametrize(("seconds", "expected"), [(870, ("n1", 100)), (871, None)])
def test_a_starved_job_is_held_for_before_a_booking_only_if_it_ends_in_time(seconds, expected):
    world = World(node("n1", 4), work("old", 2, 100, node="n1"), booking("r", 4, 1000)).settle()
    assert promise(world.add(work("big", 4, seconds, SOON)).wait(1), "big") == expected
    world.wait(99).remove("old").settle()
    assert (bool(world.node("big")), world.status("r").phase) == (bool(expected), "Waiting")


@restarts
def test_a_set_is_booked_all_or_none(restart):
    world = World(node("n1", 4), node("n2", 4), node("n3", 4), pod("web", 1, node="n3"))
    settle(world.add(booked_set("s", 3, 4, 1000)).settle(), restart)
    assert (set(phases(world).values()), world.holds()) == ({"Pending"}, {})
    assert "no room for all 3 together" in world.status("s", ReservationSet).message
    settle(world.remove("web"), restart)
    assert list(phases(world).values()) == ["Waiting"] * 3
    assert world.wait(1000).status("s", ReservationSet).available == 3


def test_a_set_whose_statuses_were_written_in_part_is_completed_after_a_restart():
    world = World(node("n1", 4), node("n2", 4), booked_set("s", 2, 4, 1000)).settle()
    booked = world.status("s-1").node
    world.change("s-1", Reservation, status=ReservationStatus()).add(pod("rival", 4))
    world.change("rival", created=0).restart().settle()
    assert (world.status("s-1").node, world.node("rival")) == (booked, "")
    assert set(phases(world).values()) == {"Waiting"}


def test_a_set_is_booked_within_one_domain_and_replaces_a_lost_node_there():
    zones = {"a1": "a", "b1": "b", "c1": "c", "b2": "b", "d1": "d", "b3": "b"}
    world = World(*(node(name, 4, zone=zone) for name, zone in zones.items()))
    world.add(booked_set("s", 2, 4, 1000, topologyKey=ZONE)).settle()
    assert [zones[each.status.node] for each in world.all(Reservation)] == ["b", "b"]
    world.remove(world.status("s-0").node, kind=Node).settle()
    assert [zones[each.status.node] for each in world.all(Reservation)] == ["b", "b"]
