"""Koordinator's Reservations: those that name Berth, and those that do not."""

import pytest

from berth.model.reservations import Reservation
from tests.objects import node, pod, reservation
from tests.reserving import consumers, koordinators, owner
from tests.world import World


@pytest.mark.parametrize(
    ("made", "phase"),
    [
        (koordinators("r", 1), "Available"),
        (koordinators("r", 1, scheduler=None), "Pending"),
        (koordinators("r", 1, scheduler="koord-scheduler"), "Pending"),
        (reservation("r", model=pod("r", 1, scheduler=None)), "Available"),
    ],
)
def test_the_scheduler_name_says_who_serves_it(made, phase):
    assert World(node("n1"), made).settle().status("r").phase == phase


def test_one_that_names_berth_is_consumed():
    world = World(node("n1", 4), koordinators("r", 4)).settle().add(owner("o", 4)).settle()
    assert (world.status("r").phase, consumers(world)) == ("Succeeded", ["o"])


@pytest.mark.parametrize("spec", [{}, {"preAllocation": True}], ids=["plain", "unsupported"])
def test_the_room_of_another_schedulers_is_respected(spec):
    world = World(node("n1", 4), pod("theirs", 1, node="n1", scheduler="koord-scheduler"))
    status = {
        "phase": "Available",
        "nodeName": "n1",
        "allocatable": {"cpu": "3"},
        "currentOwners": [
            {"namespace": "default", "name": "theirs", "uid": world.get("theirs").uid}
        ],
    }
    theirs = koordinators("r", 3, "koord-scheduler", allocateOnce=False, ttl="1m", **spec)
    before = world.add(theirs | {"status": status}).get("r", Reservation)
    world.add(owner("o", 2), pod("small", 1)).wait(3600)
    assert (world.node("o"), world.node("small")) == ("", "n1")
    assert world.get("r", Reservation).version == before.version
