"""Gangs: together or not at all, in each dialect, within a domain, and when a bind fails."""

import pytest

from berth.kube import kinds
from berth.model.gangs import Gang, GangPhase
from berth.model.objects import Node
from berth.model.storage import PV, PVC
from berth.scheduler.decisions import Bind
from tests.fabric import PREFERRED, REQUIRED, bound, racks, racks_used
from tests.groups import DIALECTS, members, volcano_group
from tests.objects import claim, gang, node, pod, queue, storage_class, volume
from tests.world import World, stored


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_minimum_is_placed_together_or_not_at_all(dialect):
    *others, last = DIALECTS[dialect]("g", 3, 2)
    world = World(node("n1", 4), *others).settle()
    assert world.report("g-0").reason == "WaitingForGang"
    world.add(last).settle()
    assert (bound(world), world.holds(), world.report("g-0").reason) == ({}, {}, "Unschedulable")
    assert len(bound(world.add(node("n2", 2)).settle())) == 3


def test_members_may_differ_in_shape():
    shapes = [*gang("g", 2, 1, minimum=3), *gang("g", 1, 4, minimum=3, first=2)]
    world = World(node("n1", 4), node("n2", 2), *shapes).settle()
    assert bound(world) == {"g-0": "n2", "g-1": "n2", "g-2": "n1"}


def test_members_above_the_minimum_are_elastic():
    world = World(node("n1", 3), *gang("g", 4, 1, minimum=2)).settle()
    assert (len(bound(world)), world.report("g-3").reason) == (3, "Unschedulable")
    assert len(bound(world.add(node("n2", 1)).settle())) == 4


def test_a_member_that_cannot_fit_does_not_hold_up_a_minimum_that_can():
    world = World(node("n1", 4), *gang("g", 1, 9, minimum=2), *gang("g", 2, 2, first=1)).settle()
    assert set(bound(world)) == {"g-1", "g-2"}


def test_if_one_member_is_pipelined_all_are():
    world = World(node("n1", 4), node("n2", 4), pod("old", 4, node="n1"), *gang("g", 2, 4))
    assert world.terminate("old").settle().holds() == {"pipelined": {"g-0", "g-1"}}
    assert len(bound(world.remove("old").settle())) == 2


def test_a_promise_goes_when_a_needed_member_does():
    world = World(node("n1", 4), pod("old", 4, node="n1"), *gang("g", 2, 2)).terminate("old")
    world.settle().remove("g-1").settle()
    assert (world.holds(), world.report("g-0").node) == ({}, "")


def test_no_member_binds_before_the_volumes_of_all_are_ready():
    world = World(node("n1", 4), storage_class("disk"), claim("data", "disk"))
    world.add(*gang("g", 1, 1, minimum=2), *gang("g", 1, 1, minimum=2, first=1, claims=["data"]))
    assert (bound(world.settle()), world.holds()) == ({}, {"assumed": {"g-0", "g-1"}})
    world.add(volume("pv", "disk")).change("pv", PV, claim=world.get("data", PVC).ref)
    assert len(bound(world.change("data", PVC, volume="pv", bound=True).settle())) == 2


@pytest.fixture
def half_bound():
    world = World(node("n1", 4), *gang("g", 2, 2), gangs={"startTimeout": "40s"})
    world.refuses_bind = lambda each: each.name == "g-1"
    return world.settle().add(pod("rival", 2)).settle()


def test_a_failed_bind_is_retried_with_the_room_held(half_bound):
    assert (half_bound.wait(10).holds(), half_bound.node("rival")) == ({"assumed": {"g-1"}}, "")
    half_bound.refuses_bind = lambda _: False
    assert len(bound(half_bound.wait(20))) == 2


@pytest.mark.parametrize("restart", [False, True])
def test_a_gang_that_does_not_reach_its_minimum_in_time_is_rolled_back(half_bound, restart):
    if restart:
        half_bound.restart()
    assert half_bound.wait(39).victims == []
    assert half_bound.wait(2).victims == ["g-0"]
    assert (half_bound.node("rival"), half_bound.holds()) == ("n1", {})


@pytest.mark.parametrize("restart", [False, True])
def test_a_gang_that_once_ran_is_not_rolled_back(restart):
    world = World(node("n1", 2), node("n2", 2), *gang("g", 2, 2)).wait(5)
    world.remove(world.node("g-1"), kind=Node).remove("g-1")
    world.add(*gang("g", 1, 2, minimum=2, first=2)).settle()
    if restart:
        world.restart()
    assert world.wait(1000).victims == []


def test_a_replacement_goes_ahead_of_new_work_volcano_5805():
    world = World(node("n1", 4), node("n2", 4), *gang("g", 2, 4)).settle()
    drained = world.node("g-1")
    world.add(pod("rival", 4)).wait(5).change(drained, Node, cordoned=True).remove("g-1").settle()
    world.add(*gang("g", 1, 4, minimum=2, first=2)).settle()
    world.change(drained, Node, cordoned=False).settle()
    assert (world.node("g-2"), world.node("rival")) == (drained, "")


def test_a_gang_whose_every_bind_is_refused_backs_off_kai_2074():
    world = World(node("n1", 4), *gang("g", 2, 2), pod("next", 4))
    world.refuses_bind = lambda each: each.name.startswith("g-")
    assert (world.wait(60).node("next"), world.holds()) == ("n1", {})
    assert sum(isinstance(each, Bind) for each in world.decided) < 10


@pytest.mark.parametrize("wish", [REQUIRED, PREFERRED])
def test_the_tightest_domain_that_fits_is_chosen(wish):
    world = World(*racks(a=1, b=3, c=2), *gang("g", 2, 4, annotations=wish)).settle()
    assert racks_used(world) == {"c"}


def test_only_a_preferred_domain_may_be_left():
    assert racks_used(World(*racks(a=1, b=1), *gang("g", 2, 4, annotations=PREFERRED)).settle())
    world = World(*racks(a=1, b=1), *gang("g", 2, 4, annotations=REQUIRED)).settle()
    assert world.report("g-0").message.startswith(
        "There is no room for all 2 members of gang default/g within one rack."
    )


def test_later_members_join_the_domain_of_the_first():
    world = World(*racks(a=3, b=5), *gang("g", 4, 4, minimum=2, annotations=REQUIRED)).settle()
    assert len(racks_used(world)) == 1


def test_a_gang_preempts_within_one_domain():
    nodes = racks(a=2, b=2)
    full = [pod(f"low-{n}", 4, node=n, priority=9 * (n == "a0")) for n in ("a0", "a1", "b0", "b1")]
    world = World(*nodes, *full, *gang("g", 2, 4, priority=5, annotations=REQUIRED)).settle()
    assert sorted(world.victims) == ["low-b0", "low-b1"]


@pytest.mark.parametrize(
    ("pods", "message"),
    [
        ([pod("g-0", annotations={"berth.dev/gang": "g"})], "no member states its minimum"),
        (gang("g", 1, minimum="few"), '"few" is not a positive integer'),
        (gang("g", 1, minimum=10_001), "above the limit of 10000"),
        (
            [*gang("g", 1, minimum=2), *gang("g", 1, first=1, labels={"berth.dev/queue": "a"})],
            "several queues, a and default",
        ),
    ],
)
def test_a_malformed_gang_says_what_is_wrong(pods, message):
    report = World(node("n1"), queue("a"), *pods).settle().report("g-0")
    assert (report.reason, message in report.message) == ("Invalid", True)


def test_a_pod_waits_for_a_group_that_does_not_exist_yet():
    world = World(node("n1"), *members("volcano", "g", 1, 1)).settle()
    assert world.report("g-0").message == "The group default/g does not exist yet."
    assert world.add(volcano_group("g", 1)).settle().node("g-0") == "n1"


def test_min_resources_keeps_a_driver_from_starting_without_room_for_its_executors():
    group = volcano_group("g", 1, minResources={"cpu": "6"})
    world = World(node("n1", 4), group, *members("volcano", "g", 1, 1)).settle()
    assert "needs minResources of cpu=6" in world.report("g-0").message
    assert world.add(node("n2", 4)).settle().node("g-0")


def test_each_role_has_its_own_minimum():
    group = volcano_group("g", 2, minTaskMember={"chief": 1, "worker": 1})
    world = World(node("n1", 2), group, *members("volcano", "g", 2, 1, role="worker")).settle()
    assert bound(world) == {}
    world.add(*members("volcano", "g", 1, 1, first=2, role="chief")).settle()
    assert set(bound(world)) == {"g-0", "g-2"}


def test_role_minimums_that_add_up_to_more_than_min_member_are_ignored_as_volcano_does():
    group = volcano_group("g", 2, minTaskMember={"worker": 5})
    world = World(node("n1", 2), group, *members("volcano", "g", 5, 1, role="worker")).settle()
    assert len(bound(world)) == 2


def test_a_groups_status_follows_its_members():
    world = World(node("n1", 1), volcano_group("g", 2)).wait(5)
    assert world.status("g", Gang).phase is GangPhase.GATHERING
    status = world.add(*members("volcano", "g", 2, 1)).settle().status("g", Gang)
    assert (status.phase, "no room for all 2" in status.message) == (GangPhase.SCHEDULING, True)
    assert world.add(node("n2", 1)).settle().status("g", Gang)[:2] == (GangPhase.RUNNING, 2)
    world.change("g-0", phase="Succeeded").change("g-1", phase="Succeeded").settle()
    assert world.status("g", Gang)[:3] == (GangPhase.FINISHED, 0, 2)
    assert world.remove("g-0", "g-1").settle().status("g", Gang).phase is GangPhase.FINISHED


def test_a_group_that_its_queue_could_never_run_is_not_admitted():
    group = volcano_group("g", 1, queue="a", minResources={"cpu": "3"})
    world = World(group).wait(5)
    assert world.status("g", Gang).message == "Queue a does not exist."
    assert world.add(queue("a", limit={"cpu": 2})).settle().status("g", Gang).phase == "refused"
    assert world.add(queue("a", limit={"cpu": 3})).settle().status("g", Gang).phase == "gathering"


def test_a_malformed_status_is_ignored():
    raw = volcano_group("g", 2) | {"status": {"phase": "Running", "conditions": "none"}}
    parsed = kinds.parse(stored(raw))
    assert (parsed.minimum, parsed.status) == (2, None)
