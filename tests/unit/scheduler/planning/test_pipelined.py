"""Promises of room that is being released: promoted, kept, moved and revoked."""

import pytest

from berth.model import sentences
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.objects import Node, ObjectRef
from berth.model.reservation_terms import KOORDINATOR_PREFIX
from berth.model.tasks import ScheduledCondition
from tests.objects import node, pod
from tests.world import World


@pytest.fixture
def world():
    """`big` is promised the whole node, which `a` and `b` are leaving."""
    world = World(node("n1", 4), pod("a", 2, node="n1"), pod("b", 2, node="n1"))
    return world.terminate("a", "b").add(pod("big", 4, priority=10)).settle()


def test_a_task_that_fits_only_on_releasing_room_is_promised_it(world):
    assert world.report("big") == ScheduledCondition(
        "Pipelined", "Promised room on n1 that is being released.", "n1"
    )
    assert world.holds() == {"pipelined": {"big"}}


def test_it_is_promoted_when_the_room_is_free(world):
    world.remove("a", "b").settle()
    assert (world.node("big"), world.holds()) == ("n1", {})


@pytest.mark.parametrize("priority", [0, 10])
@pytest.mark.parametrize("restart", [False, True])
def test_room_that_comes_free_in_parts_is_kept_for_it(world, priority, restart):
    world.remove("a").add(pod("small", 1, priority=priority))
    if restart:
        world.change("small", created=0).restart()
    world.settle()
    assert world.report("small").reason == "Unschedulable"
    world.remove("b").settle()
    assert (world.node("big"), world.node("small")) == ("n1", "")


def test_it_moves_to_a_node_where_it_fits_now(world):
    world.add(node("n2", 4)).settle()
    assert (world.node("big"), world.holds()) == ("n2", {})


def test_a_higher_priority_takes_the_promise_over(world):
    world.remove("a").add(pod("urgent", 2, priority=11)).settle()
    assert world.node("urgent") == "n1"
    assert (world.report("big").reason, world.report("big").node) == ("Unschedulable", "")
    assert (world.holds(), world.victims) == ({}, [])


@pytest.mark.parametrize(
    "upset",
    [
        lambda world: world.remove("n1", kind=Node),
        lambda world: world.change("n1", Node, cordoned=True),
        lambda world: world.add(pod("outsider", 1, node="n1", priority=99)),
    ],
    ids=["node gone", "cordoned", "taken by another scheduler"],
)
def test_it_is_revoked_when_it_cannot_be_kept(world, upset):
    upset(world).settle()
    assert (world.report("big").reason, world.report("big").node) == ("Unschedulable", "")
    assert world.holds() == {}


def test_it_is_revoked_a_minute_past_the_deletion_time_of_a_stuck_pod(world):
    assert world.wait(30 + 59).holds() == {"pipelined": {"big"}}
    assert world.wait(1).holds() == {}
    assert world.remove("a", "b").settle().node("big") == "n1"


def test_the_promise_goes_with_its_pod(world):
    world.add(pod("next", 4)).settle().remove("big").settle()
    assert world.holds() == {"pipelined": {"next"}}


def test_keeping_a_promise_writes_nothing(world):
    world.decided.clear()
    world.remove("a").wait(20).restart().settle()
    assert world.decided == []


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("Promised room on n1 that is being released.", {}),
        ("Promised room on n1 by preemption.", {"cause": PipelineCause.PREEMPTION}),
        ("Promised room on n1 by reclaim from another queue.", {"cause": PipelineCause.RECLAIM}),
        (
            "Promised room on n1 by hand-over. Reserved by team/warm (uid 1-2).",
            {"cause": PipelineCause.HAND_OVER, "source": ObjectRef("team", "warm", "1-2")},
        ),
        (
            "Promised room on n1 that is being released. "
            "Reserved by r (uid 3, scheduling.koordinator.sh/).",
            {"source": ObjectRef("", "r", "3"), "prefix": KOORDINATOR_PREFIX},
        ),
        (
            "Promised room on n1 as running work ends. Expected start: 2027-01-15T08:00:00Z.",
            {"cause": PipelineCause.AHEAD, "start": 1_800_000_000},
        ),
        (
            "Promised room on n1 as running work ends. Expected start: unknown.",
            {"cause": PipelineCause.AHEAD},
        ),
    ],
)
def test_the_sentence_of_a_promise(message, fields):
    given = {key: value for key, value in fields.items() if key in Allocation._fields}
    others = {key: value for key, value in fields.items() if key not in given}
    hold = Hold(Allocation("n1", **given), TaskStatus.PIPELINED, 0, **others)
    assert sentences.promised(hold) == message
    assert sentences.read_condition(ScheduledCondition("Pipelined", message, "n1")).hold == hold
