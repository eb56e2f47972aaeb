"""A gang that has run, and loses a member."""

import pytest

from berth.model.objects import Node
from tests.objects import gang, node, pod
from tests.world import World


@pytest.mark.parametrize("restart", [False, True])
def test_a_gang_that_has_run_is_not_rolled_back_for_an_old_spare(restart):
    world = World(node("n1", 2), node("n2", 2), *gang("g", 3, 2, minimum=2)).wait(3600)
    world.remove("g-1").remove(*{"n1", "n2"} - {world.node("g-0")}, kind=Node).settle()
    if restart:
        world.restart()
    assert (world.wait(3600).victims, world.get("g-0").running) == ([], True)


def test_a_replacement_takes_its_members_room_back_from_an_equal_that_was_waiting():
    world = World(node("n1", 4), *gang("g", 2, 2)).settle().add(pod("rival", 2)).settle()
    assert world.terminate("g-1").settle().holds() == {"pipelined": {"rival"}}
    world.add(*gang("g", 1, 2, minimum=2, first=2)).settle().remove("g-1").settle()
    assert (world.node("g-2"), world.node("rival")) == ("n1", "")


def test_but_not_room_for_which_the_equal_has_evicted():
    world = World(node("n1", 4), *gang("g", 2, 2, priority=1), node("n2", 2), pod("low", 2))
    world.settle().add(pod("rival", 2, priority=1)).settle()
    lost = world.node("g-1")
    world.remove("g-1").add(pod("outsider", 2, node=lost, priority=9))
    world.add(*gang("g", 1, 2, minimum=2, first=2, priority=1)).settle()
    assert (world.holds(), world.victims) == ({"pipelined": {"rival"}}, ["low"])
