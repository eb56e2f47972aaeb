"""Bookings with `evictAtStart`."""

import pytest

from berth.model.reservations import Reservation, ReservationSet
from berth.model.times import timestamp
from tests import workloads as w
from tests.groups import budget, in_queue
from tests.objects import gang, node, pod, queue, reservation
from tests.reserving import owner, reservation_set
from tests.unit.scheduler.actions.test_starvation import restarts, settle, work
from tests.unit.scheduler.planning.test_bookings import booking, refusal
from tests.world import START, World


def over(name, cpu, start=1000):
    return booking(name, cpu, start, evictAtStart=True)


def booked_over(world, name="r"):
    return sorted(each.name for each in world.status(name).victims)


@restarts
def test_it_warns_at_once_and_evicts_in_time_for_its_start(restart):
    pods = pod("slow", 2, node="n1", grace=120), pod("quick", 2, node="n1", grace=10)
    world = World(node("n1", 4), *pods, over("r", 4), owner("owner", 4)).settle()
    assert (world.status("r").phase, booked_over(world)) == ("Waiting", ["quick", "slow"])
    assert timestamp(START + 1000) in world.notices("slow", "EvictionPlanned")[0]
    assert settle(world, restart).wait(879).victims == []
    assert (world.wait(1).victims, world.wait(109).victims) == (["slow"], ["slow"])
    assert world.wait(1).victims == ["slow", "quick"]
    assert world.evicted[0].message.endswith("which was booked over it")
    world.wait(10).remove("slow", "quick").settle()
    assert (world.node("owner"), booked_over(world)) == ("n1", [])


def test_an_edited_start_is_told_to_its_victims_and_shown_in_its_status():
    world = World(node("n1", 4), pod("p", 4, node="n1"), over("r", 4)).settle()
    world.change("r", Reservation, starts=START + 500).settle()
    _, again = world.notices("p", "EvictionPlanned")
    assert timestamp(START + 500) in again
    assert timestamp(START + 500) in world.status("r").condition("Ready").message


def test_it_is_not_made_over_pods_that_a_hold_with_no_known_start_waits_for():
    world = World(node("n1", 4), pod("p", 4, node="n1"), pod("starved", 2)).settle().wait(301)
    assert world.report("starved")[0] == "Pipelined"
    assert world.add(over("r", 2)).settle().status("r").phase == "Pending"
    assert booked_over(world.remove("starved").settle()) == ["p"]


def test_past_its_start_it_evicts_a_pod_that_was_quicker_to_the_room_that_came_free():
    world = World(node("n1", 4), reservation("old", 4)).settle().add(over("r", 4, 10)).wait(20)
    world.remove("old", kind=Reservation).add(pod("quick", 4, node="n1")).settle()
    assert world.wait(5).victims == ["quick"]


def test_free_room_comes_first_and_then_the_lowest_priority():
    pods = pod("high", 4, node="n1", priority=5), pod("low", 4, node="n2")
    world = World(*(node(name, 4) for name in ("n1", "n2", "n3")), *pods, over("r", 4)).settle()
    assert (world.status("r").node, booked_over(world)) == ("n3", [])
    assert booked_over(world.add(over("s", 4)).settle(), "s") == ["low"]


def test_it_names_only_those_that_it_needs_and_spares_one_that_it_turns_out_not_to():
    pods = pod("a", 2, node="n1", priority=1), pod("b", 2, node="n1")
    world = World(node("n1", 4), *pods, over("r", 2)).settle()
    assert (booked_over(world), world.notices("a")) == (["b"], [])
    world.remove("a").wait(2000 - 1)
    assert (world.victims, booked_over(world), world.status("r").phase) == ([], [], "Available")


def test_no_new_pod_without_a_run_time_gets_into_its_room():
    world = World(node("n1", 4), pod("old", 2, node="n1"), over("r", 4)).settle()
    assert world.add(pod("new", 2)).settle().node("new") == ""


def test_a_gang_is_warned_and_evicted_whole():
    world = (
        World(node("n1", 4), node("n2", 4), *gang("g", 2, 4)).settle().add(over("r", 4)).settle()
    )
    assert all(world.notices(name, "EvictionPlanned") for name in ("g-0", "g-1"))
    assert sorted(world.wait(970).victims) == ["g-0", "g-1"]


@pytest.mark.parametrize(
    "holder",
    [
        pod("p", 4, node="n1", scheduler="other"),
        pod("p", 4, node="n1", priority=2_000_000_000),
        w.owned(pod("p", 4, node="n1"), "apps/v1", "DaemonSet", "d"),
        pod("p", 4, node="n1", **in_queue("protected")),
        reservation("p", 4),
    ],
)
def test_what_it_is_never_booked_over(holder):
    world = World(node("n1", 4), queue("protected", minRuntime="971s"), holder).settle()
    assert "may not evict" in refusal(world.add(over("r", 4)).wait(900), "r")


def test_turning_it_off_spares_the_pods():
    world = World(node("n1", 4), pod("p", 4, node="n1"), over("r", 4)).settle()
    world.add(booking("r", 4, 1000)).wait(1500)
    assert (world.status("r").phase, world.victims) == ("Pending", [])


def test_work_that_outlives_its_run_time_is_then_booked_over():
    world = World(node("n1", 4), work("liar", 4, 100, node="n1"), over("r", 4)).settle()
    assert (booked_over(world), booked_over(world.wait(131))) == ([], ["liar"])


def test_one_whose_start_has_passed_evicts_at_once():
    world = World(node("n1", 4), pod("p", 4, node="n1"), over("r", 4, -10)).settle()
    assert world.victims == ["p"]
    assert world.remove("p").settle().status("r").phase == "Available"


def test_a_strict_budget_wins_and_the_reservation_says_that_it_has_no_room():
    guarded = pod("p", 4, node="n1", labels={"app": "b"}), budget("b", allowed=0)
    world = World(node("n1", 4), *guarded, over("r", 4), preemption={"disruptionBudgets": "strict"})
    assert (world.wait(1100).victims, world.status("r").phase) == ([], "Pending")
    assert world.add(budget("b", allowed=1)).settle().victims == ["p"]


def test_a_set_is_booked_over_one_rack():
    racks = {"a1": "a", "b1": "b", "c1": "c", "b2": "b"}
    world = World(*(node(name, 4, labels={"rack": rack}) for name, rack in racks.items()))
    world.add(*(pod(f"on-{name}", 4, node=name) for name in racks))
    times = {"startsAt": timestamp(START + 1000), "evictAtStart": True}
    world.add(reservation_set("s", 2, 4, topology="rack", **times)).settle()
    assert world.status("s", ReservationSet).placed == 2
    assert sorted(world.wait(970).victims) == ["on-b1", "on-b2"]


def test_it_needs_a_start():
    world = World(node("n1"), reservation("r", 1, evictAtStart=True)).settle()
    assert "evictAtStart needs startsAt" in world.get("r", Reservation).problem
