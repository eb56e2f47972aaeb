"""Cases in which a promise was once broken, room leaked, or a pod was evicted for nothing."""

from berth.model.times import NEVER
from tests.groups import budget
from tests.objects import claim, gang, node, operating_pod, pod, reservation, storage_class
from tests.placing import DRIVER, attach_limit, attachment, bound_claim
from tests.properties.workloads import INVALID
from tests.reserving import owner
from tests.world import World

SLOW = storage_class("slow", provisioner=DRIVER), claim("data", "slow")


def test_a_started_gang_is_not_rolled_back_after_a_restart():
    world = World(node("n1"), *gang("g", 3, 1)).wait(3600).remove("g-2").restart().settle()
    world.refuses_bind = lambda _: True
    assert world.add(*gang("g", 1, 1, minimum=3, first=3)).wait(600).victims == []


def test_room_stays_promised_until_the_detach():
    world = World(*bound_claim("data"))
    for name in "ab":
        world.add(node(name), attach_limit(name, 1), *bound_claim(name))
        world.add(pod(name, node=name, claims=[name]), attachment(f"pv-{name}", name))
    [victim] = world.add(pod("high", priority=1, claims=["data"])).settle().victims
    assert world.remove(victim).wait(30).victims == [victim]


def test_a_preemptor_that_cannot_bind_evicts_once():
    world = World(node("n1"), pod("low", 4, node="n1"), pod("high", 4, priority=1))
    world.refuses_bind = lambda each: each.name == "high"
    world.settle().remove("low").settle().add(pod("again", 4)).wait(100)
    assert world.victims == ["low"]


def test_a_victim_whose_deletion_is_refused_loses_its_mark():
    world = World(node("n1"), pod("low", 4, node="n1"), pod("high", 4, priority=1))
    world.refuses_deletion = lambda _: True
    assert not world.settle().get("low").evicted_for


def test_a_pod_that_waits_for_its_volume_yields_to_a_higher_priority():
    world = World(node("n1"), *SLOW, pod("low", 4, claims=["data"])).settle()
    assert world.add(pod("high", 4, priority=1)).settle().node("high") == "n1"


def test_the_hold_of_a_pod_that_waits_for_its_volume_is_recovered():
    world = World(node("n1"), *SLOW, pod("low", 4, claims=["data"])).settle()
    world.add(pod("high", 4, priority=1, preemptionPolicy="Never")).restart().settle()
    assert world.holds() == {"assumed": {"low"}}


def test_a_gang_shares_a_new_claim_across_nodes():
    shared = claim("data", "slow", access="ReadWriteMany")
    world = World(node("n1"), node("n2"), SLOW[0], shared, *gang("g", 2, 4, claims=["data"]))
    assert world.settle().holds() == {"assumed": {"g-0", "g-1"}}


def test_a_member_that_is_made_invalid_is_released():
    world = World(node("n1"), *SLOW, *gang("g", 2, 1, claims=["data"])).settle()
    assert world.change("g-0", problem=INVALID).settle().holds() == {}


def test_a_port_that_is_taken_during_the_wait_stops_the_bind():
    world = World(node("n1"), *SLOW, pod("p", ports=[80], claims=["data"])).settle()
    world.add(pod("outsider", ports=[80], node="n1")).provision("data").settle()
    assert not world.node("p")


def test_the_first_job_that_is_due_gets_the_hold():
    patient = pod("patient", 4, annotations={"berth.dev/hold-after": "1000h"})
    world = World(node("n1"), pod("runs", 2, node="n1"), patient).wait(1).add(pod("next", 4))
    assert world.wait(301).holds() == {"pipelined": {"next"}}


def test_a_failed_hand_over_refunds_no_other_pods_debit():
    web = {"labels": {"app": "web"}}
    world = World(
        *map(node, ("n1", "n2", "n3")),
        budget("web", allowed=1),
        *(pod(name, 4, node=name, **web) for name in ("n1", "n2")),
        operating_pod("warm", 4, owner="r", node="n3", priority=9, **web),
        preemption={"disruptionBudgets": "strict"},
    )
    world.refuses_deletion = lambda each: each.name == "warm"
    world.add(pod("first", 4, priority=1)).settle().add(owner("heir", 4)).settle()
    assert len(world.add(pod("second", 4, priority=1)).settle().victims) == 1


def test_a_borrower_cannot_shake_off_its_loan():
    world = World(node("n1"), pod("runs", 2, node="n1"), pod("large", 4)).wait(301)
    world.add(pod("small", 2, annotations={"berth.dev/backfill": "true"})).settle()
    world.change("small", timing=world.get("small").timing._replace(borrowed_until=NEVER))
    assert world.remove("runs").settle().victims == ["small"]


def test_a_consumer_that_ends_during_a_crash_has_still_consumed():
    world = World(node("n1"), reservation("r", 2)).settle().add(owner("p", 2))
    world.catch_up()
    for decision in world.cycle():
        world.carry_out(decision)
    assert world.change("p", phase="Succeeded").restart().settle().status("r").phase == "Succeeded"
