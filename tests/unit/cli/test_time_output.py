"""What the commands print of bookings, maintenance windows, moves and placeholders."""

import json
import re

import pytest

from berth.cli import as_json, as_text
from berth.cli.answers import Answer
from berth.explain import cluster
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer
from berth.model.reservations import Reservation
from berth.model.times import timestamp
from tests.objects import maintenance_window, node, pod, reservation
from tests.unit.cli.test_output import MANUAL, fields
from tests.unit.explain.test_explain import explained, listed, surveyed
from tests.unit.scheduler.controllers.test_expected_members import spark
from tests.unit.scheduler.planning.test_moves import big, replacement, scattered, small
from tests.world import START, World

LATER = timestamp(START + 1000)


@pytest.fixture
def printed(capsys):
    """Gives a command's text on one line, and its JSON, whose fields the manual must name."""

    def run(command, *found):
        getattr(as_text, command)(*found)
        text = " ".join(capsys.readouterr().out.split())
        getattr(as_json, command)(*found)
        data = json.loads(capsys.readouterr().out)
        documented = {*re.findall(r"`(\w+)`", MANUAL.read_text()), "nvidia.com/gpu"}
        assert set(fields(data)) - documented == set()
        return text, data

    return run


def answer(found):
    return Answer([("", found)], [])


def test_a_window_is_among_the_holds_and_marks_its_nodes(printed):
    window = maintenance_window("w", LATER, evict=True, rack="a")
    ledger = surveyed(World(node("n1", labels={"rack": "a"}), node("n2"), window).settle())
    expected = {"name": "w", "startsAt": LATER, "endsAt": timestamp(START + 4600), "evict": True}
    text, data = printed("holds", cluster.holds(ledger), cluster.windows(ledger))
    assert f"n1 w all of 1 node starts {LATER}" in text
    assert data["maintenance"] == [expected | {"nodes": ["n1"]}]
    text, data = printed("nodes", cluster.nodes(ledger))
    assert re.search(r"n1 \((in maintenance|maintenance ahead)\)", text)
    assert [each["maintenance"] for each in data["items"]] == [expected, None]


@pytest.mark.parametrize("placed", [False, True])
def test_a_booking_shows_its_start_and_the_pods_that_it_is_made_over(printed, placed):
    booking = reservation("r", 4, startsAt=LATER, evictAtStart=True)
    world = World(node("n1", 4), pod("old", 2, node="n1"), booking)
    asked = (world.settle() if placed else world).get("r", Reservation).template
    text, data = printed(
        "explanations", answer(Explainer(DryRunScheduler(listed(world))).explain(asked))
    )
    assert f"on n1 from {LATER}." in text
    assert "Awaits default/old on n1, to be evicted" in text
    assert data["items"][0]["expectedStart"] == LATER


def test_a_queue_shows_its_booked_room(printed):
    world = World(node("n1", 4), reservation("r", 3, startsAt=LATER)).settle()
    text, data = printed("queues", cluster.tree(surveyed(world)))
    assert text.endswith("BOOKED default cpu 0 0 0 0 - - 3")
    assert data["items"][0]["booked"] == {"cpu": 3}


def test_a_move_is_shown_for_as_long_as_its_job_waits(printed):
    world = scattered(small("a", "n1")).add(big()).settle()
    text, data = printed("explanations", answer(explained(world, "big")))
    assert "Moves default/a from n1 to n2" in text
    moved = {"namespace": "default", "name": "a"}
    assert data["items"][0]["moves"] == [moved | {"from": "n1", "to": "n2"}]
    _, data = printed("holds", cluster.holds(surveyed(world)))
    assert {e["node"]: (e["kind"], e["why"]) for e in data["items"]} == {
        "n1": ("pipelined", "move"),
        "n2": ("replacement", "move"),
    }
    world.add(replacement("a")).settle()
    text, data = printed("explanations", answer(explained(world, "big")))
    assert "Moves default/a, moved already" in text
    assert data["items"][0]["moves"] == [moved | {"from": None, "to": None}]


def test_no_node_is_blamed_for_a_gangs_placeholder():
    world = World(node("n1", 4), *spark("s", 8)).settle()
    found = explained(world, next(each.name for each in world.all() if each.placeholder_for))
    assert "is never bound" in found.message
    assert (found.blockers, found.misses) == ((), ())
