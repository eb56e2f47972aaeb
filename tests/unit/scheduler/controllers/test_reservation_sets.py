"""ReservationSets: members that are placed all or none, and follow their set."""

import pytest

from berth.model.objects import Node
from berth.model.reservations import Reservation, ReservationSet
from berth.model.times import timestamp
from tests.objects import node, reservation
from tests.reserving import owner, reservation_set
from tests.world import START, World


def rack(name, size):
    return [node(f"{name}{index}", 4, labels={"rack": name}) for index in range(size)]


def places(world):
    return sorted(each.status.node for each in world.all(Reservation) if each.status.placed)


def summary(world):
    return world.status("s", ReservationSet)


@pytest.fixture
def world():
    return World(*rack("a", 3), reservation_set("s", 2, 4, topology="rack", ttl="1h")).settle()


def test_it_is_placed_all_or_none_within_one_domain():
    world = World(*rack("a", 2), *rack("b", 2), reservation_set("s", 3, 4, topology="rack"))
    assert (places(world.settle()), summary(world)[:4]) == ([], (3, 0, 0, "Pending"))
    assert "within one rack" in summary(world).message
    assert places(world.add(*rack("b", 3)).settle()) == ["b0", "b1", "b2"]
    assert summary(world) == (3, 3, 3, "Available", "")


def test_a_scale_up_is_all_or_none_too_and_a_scale_down_frees_room(world):
    for replicas, placed in ((4, 2), (3, 3), (1, 1), (0, 0)):
        world.add(*rack("b", 2), reservation_set("s", replicas, 4, topology="rack")).settle()
        assert summary(world)[:2] == (replicas, placed)
        assert [name[0] for name in places(world)] == ["a"] * placed


def test_a_crash_between_the_writes_of_its_members_is_made_good():
    world = World(*rack("a", 2), reservation_set("s", 2, 4))
    while not places(world):
        world.catch_up()
        if not world.writes:
            world.cycle()
        if world.writes:
            world.carry_out(world.writes.popleft())
    assert len(places(world)) == 1
    assert places(world.restart().settle()) == ["a0", "a1"]


def test_members_end_together_however_late_one_was_added(world):
    world.wait(1800).change("s", ReservationSet, replicas=3).wait(1799)
    assert len(places(world)) == 3
    assert (places(world.wait(1)), summary(world).phase) == ([], "Failed")
    assert len(world.wait(999_999).all(Reservation)) == 3


def test_an_edit_of_the_template_reaches_the_members(world):
    world.add(reservation_set("s", 2, 3)).settle()
    assert [each.status.allocatable for each in world.all(Reservation)] == [{"cpu": 3000}] * 2
    world.wait(60).add(reservation_set("s", 2, 3, expires=timestamp(START + 1))).settle()
    assert world.holds() == {}


def test_a_member_that_is_deleted_or_loses_its_node_is_replaced_in_the_domain(world):
    world.add(*rack("b", 1)).remove("s-0", kind=Reservation).settle()
    lost = places(world)[0]
    world.remove(lost, kind=Node).settle()
    assert places(world) == sorted({"a0", "a1", "a2"} - {lost})


def test_a_consumed_member_is_not_replaced(world):
    world.add(owner("o", 1, of="s")).wait(60)
    assert summary(world) == (2, 1, 1, "Available", "")


@pytest.mark.parametrize("restart", [False, True])
def test_its_members_go_with_it(world, restart):
    world.remove("s", kind=ReservationSet)
    assert (world.restart() if restart else world).settle().all(Reservation) == []


def test_it_leaves_a_strangers_name_alone_and_says_so():
    world = World(*rack("a", 3), reservation("s-1", 1), reservation_set("s", 2, 4)).settle()
    assert summary(world).message == "A Reservation named s-1 exists, and is not of this set."
    assert [each.member_of for each in world.all(Reservation)] == [None]
    assert summary(world.remove("s-1", kind=Reservation).wait(5)).available == 2


def test_a_bad_template_shows_on_the_set():
    world = World(*rack("a", 2), reservation_set("s", 2, "lots")).settle()
    assert '"lots" is not a quantity' in summary(world).message
    assert world.holds() == {}
