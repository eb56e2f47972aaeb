"""Operating pods, and handing their room over."""

import json
from itertools import islice

import pytest

from berth.model.objects import Node
from berth.scheduler.decisions import Evict
from tests.objects import gang, node, operating_pod, pod, reservation
from tests.reserving import consumers, owner, requiring
from tests.world import World


def warm(name="warm", at="n1", **options):
    return operating_pod(name, 4, owner="r", node=at, **options)


@pytest.fixture
def world():
    return World(node("n1", 4), warm()).settle()


def test_it_is_claimed_and_deleted_and_its_owner_is_bound_once_it_is_gone(world):
    giver = world.get("warm").uid
    world.add(owner("o", 4)).settle()
    assert world.get("warm").terms.claimant.uid == world.get("o").uid
    assert (world.victims, world.report("o").reason) == (["warm"], "Pipelined")
    world.add(pod("urgent", 4, priority=1000), warm("replacement", None)).settle()
    world.remove("warm").cycle()
    world.remove("urgent").settle()
    assert (world.node("o"), world.get("o").reservation_uid, world.holds()) == ("n1", giver, {})


def test_no_priority_takes_a_hand_over_away(world):
    world.add(owner("o", 4)).settle().add(pod("urgent", 4, priority=1000)).settle()
    assert world.holds() == {"pipelined": {"o"}}
    assert world.restart().settle().holds() == {"pipelined": {"o"}}


def crash_after(world, steps):
    """The steps are promise, claim and delete."""
    world.catch_up()
    (eviction,) = (each for each in world.cycle() if isinstance(each, Evict))
    assert len(list(islice(world.eviction_steps(eviction), steps))) == steps


@pytest.mark.parametrize("annotations", [None, requiring()], ids=["preferred", "required"])
@pytest.mark.parametrize("steps", range(4))
def test_a_crash_at_any_step_resumes(steps, annotations):
    world = World(node("n1", 4), node("n2", 4), warm("a"), warm("b", "n2")).settle()
    crash_after(world.add(owner("o", 4, annotations=annotations)), steps)
    world.add(pod("stranger", 4)).restart().settle()
    assert world.victims == ["a"]
    world.remove("a").restart().settle()
    assert (world.node("o"), world.holds()) == ("n1", {"operating-pod": {"b"}})


@pytest.mark.parametrize("steps", range(3))
def test_a_crash_before_the_deletion_is_undone_if_the_owner_has_gone(world, steps):
    crash_after(world.add(owner("o", 4)), steps)
    world.remove("o").restart().settle()
    assert (world.get("warm").terms.claimant, world.victims) == (None, [])
    assert world.add(owner("next", 4)).settle().victims == ["warm"]


def test_a_claim_is_undone_if_the_pod_is_no_longer_ready(world):
    crash_after(world.add(owner("o", 4)), 2)
    world.change("warm", ready=False).restart().settle()
    assert (world.get("warm").terms.claimant, world.holds()) == (None, {"operating-pod": {"warm"}})


def test_a_claim_outlasts_a_crash_against_a_more_urgent_owner(world):
    crash_after(world.add(owner("o", 4)), 2)
    world.add(owner("rival", 4, priority=9, preemptionPolicy="Never")).restart().settle()
    assert world.holds() == {"pipelined": {"o"}}


@pytest.mark.parametrize("state", [{"ready": False}, {"phase": "Pending"}])
def test_it_is_handed_over_only_when_running_and_ready(world, state):  # koordinator#1354
    assert world.change("warm", **state).add(owner("o", 4)).settle().victims == []
    assert world.change("warm", ready=True, phase="Running").settle().victims == ["warm"]


@pytest.mark.parametrize(
    "asker",
    [pod("p", 4), owner("p", 5), owner("p", 4, nodeSelector={"no": "such"})],
    ids=["stranger", "too-large", "wrong-node"],
)
def test_it_is_not_deleted_in_vain(world, asker):
    assert world.add(asker).settle().victims == []


def test_it_goes_to_one_owner_only(world):
    world.add(owner("a", 3), owner("b", 3)).settle().remove("warm").settle()
    assert (world.victims, world.node("a"), world.node("b")) == (["warm"], "n1", "")


def test_a_gang_takes_all_the_operating_pods_that_it_needs_or_none(world):
    world.add(*gang("g", 2, 4, labels={"owner": "r"})).settle()
    assert world.victims == []
    world.add(node("n2", 4), warm("other", "n2")).settle().remove("warm", "other").settle()
    assert {world.node("g-0"), world.node("g-1")} == {"n1", "n2"}


def test_operating_pods_do_not_take_each_other_over(world):
    assert world.add(warm("twin", None, labels={"owner": "r"})).settle().victims == []


def test_an_owner_prefers_it_to_free_room(world):
    assert world.add(node("n2", 4), owner("o", 4)).settle().victims == ["warm"]


def test_an_owner_prefers_idle_reserved_room(world):
    world.add(node("n2", 4), reservation("r", 4)).settle().add(owner("o", 4)).settle()
    assert (consumers(world), world.victims) == (["o"], [])


def test_an_owner_stops_waiting_for_a_hand_over_when_reserved_room_is_idle(world):
    world.add(owner("o", 4)).settle().add(node("n2", 4), reservation("r", 4)).settle()
    assert (consumers(world), world.holds()) == (["o"], {})


def test_the_promise_ends_if_the_pod_is_stuck_or_its_node_is_lost(world):
    world.add(owner("o", 4)).settle()
    assert world.wait(30 + 60).holds() == {}
    world.add(node("n2", 4), warm("other", "n2")).settle()
    assert world.holds() == {"pipelined": {"o"}}
    assert world.remove("n2", kind=Node).settle().holds() == {}


def test_it_holds_nothing_once_its_node_is_gone(world):
    assert world.remove("n1", kind=Node).settle().holds() == {}


@pytest.mark.parametrize(
    ("owners", "cause"),
    [
        ("[{", "not valid JSON"),
        ("{}", "is not a list"),
        (json.dumps([{"labelSelector": {"owner": "r"}}]), 'unknown field "owner"'),
        (json.dumps([{"selector": {}}]), 'unknown field "selector"'),
    ],
)
def test_malformed_owners_match_nobody_and_it_says_so(owners, cause):
    bad = warm(annotations={"berth.dev/reservation-owners": owners})
    world = World(node("n1", 4), bad, owner("o", 4)).settle()
    assert cause in world.notices("warm", "InvalidAnnotation")[0]
    assert (world.victims, world.holds()) == ([], {})
