"""Cases in which a promise could break, room could leak, or a pod could be evicted for nothing."""

import pytest

from berth.model import sentences
from berth.model.objects import Node
from berth.model.reservations import Reservation
from berth.model.storage import PVC, VolumeAttachment
from berth.model.times import NEVER
from berth.scheduler.decisions import Bind, DryRunBindings
from tests.groups import budget
from tests.objects import claim, gang, node, operating_pod, pod, reservation, storage_class, taint
from tests.placing import DRIVER, apart, attach_limit, attachment, beside, bound_claim, term
from tests.properties.workloads import INVALID
from tests.reserving import owner
from tests.world import World

SLOW = storage_class("slow", provisioner=DRIVER), claim("data", "slow")

with_and_without_a_restart = pytest.mark.parametrize(
    "then", [World.settle, World.restart], ids=["running", "restarted"]
)


# Gangs that have started


@pytest.mark.parametrize("restarts", ["before the loss", "after the loss", "after the replacement"])
def test_a_started_gang_is_never_rolled_back(restarts):
    world = World(node("n1"), *gang("g", 3, 1)).wait(3600)
    world.refuses_bind = lambda _: True
    steps = {
        "before the loss": lambda: None,
        "after the loss": lambda: world.remove("g-2"),
        "after the replacement": lambda: world.add(*gang("g", 1, 1, minimum=3, first=3)),
    }
    for name, step in steps.items():
        step()
        if name == restarts:
            world.restart().settle()
    assert world.wait(600).victims == []
    world.refuses_bind = lambda _: False
    assert world.wait(60).node("g-3") == "n1"


@with_and_without_a_restart
def test_a_gang_that_never_started_is_rolled_back(then):
    world = World(node("n1"), *gang("g", 3, 1))
    world.refuses_bind = lambda each: each.name == "g-2"
    assert sorted(then(world.settle()).wait(600).victims) == ["g-0", "g-1"]


# Attachments that outlive their pods


@pytest.fixture
def detaching():
    """`high` has evicted for an attach slot. The victim is gone, and its attachment is not."""
    world = World(*bound_claim("data"))
    for name in "ab":
        world.add(node(name), attach_limit(name, 1), *bound_claim(name))
        world.add(pod(name, node=name, claims=[name]), attachment(f"pv-{name}", name))
    [victim] = world.add(pod("high", priority=1, claims=["data"])).settle().victims
    return world.remove(victim).settle()


@with_and_without_a_restart
def test_room_stays_promised_until_the_detach(detaching, then):
    world = then(detaching).wait(30)
    [freed] = world.victims
    assert (world.node("high"), world.report("high").node) == ("", freed)
    world.drop(next(each for each in world.all(VolumeAttachment) if each.node == freed))
    assert (world.settle().node("high"), world.victims) == (freed, [freed])


@with_and_without_a_restart
def test_so_it_does_if_the_attachment_is_that_of_its_own_volume(then):
    world = World(node("a"), attach_limit("a", 1), *bound_claim("data"))
    world.add(pod("old", node="a", claims=["data"]), attachment("pv-data", "a")).settle()
    world.remove("old").add(pod("new", claims=["data"])).settle()
    assert then(world).wait(30).report("new").node == "a"


def test_a_gang_that_shares_a_volume_does_not_spare_the_victim_whose_slot_it_needs():
    world = World(node("a"), attach_limit("a", 1), *bound_claim("old"), *bound_claim("shared"))
    world.add(pod("low", 1, node="a", claims=["old"])).settle()
    world.add(*gang("g", 2, 1, priority=9, claims=["shared"])).settle()
    assert world.victims == ["low"]


def test_a_promise_ends_when_the_victim_whose_slot_it_awaits_is_stuck():
    world = World(node("a"), attach_limit("a", 1), *bound_claim("old"), *bound_claim("new"))
    world.add(pod("low", 1, node="a", claims=["old"])).settle()
    world.add(pod("high", 1, priority=9, claims=["new"])).settle()
    assert world.report("high").node == "a"
    assert world.wait(100).holds() == {}


def test_a_detach_that_never_comes_does_not_keep_the_promise_for_ever(detaching):
    [stuck] = detaching.victims
    assert detaching.wait(361).report("high").node != stuck


# Preemptors that cannot run


@pytest.fixture
def unbindable():
    """`high` has evicted once and was refused. Another low pod has taken the room."""
    world = World(node("n1"), pod("low", 4, node="n1"), pod("high", 4, priority=1))
    world.refuses_bind = lambda each: each.name == "high"
    return world.settle().remove("low").settle().add(pod("again", 4)).settle()


@with_and_without_a_restart
def test_a_preemptor_that_cannot_bind_evicts_once(unbindable, then):
    world = then(unbindable).wait(100)
    assert (world.victims, world.node("again"), world.holds()) == (["low"], "n1", {})
    assert "PodBindFailure" in world.report("high").message
    assert 1 < sum(isinstance(each, DryRunBindings) for each in world.decided) < 10


def test_it_evicts_again_once_a_dry_run_passes(unbindable):
    world = unbindable.wait(100)
    world.refuses_bind = lambda _: False
    assert world.wait(31).victims == ["low", "again"]
    assert world.remove("again").settle().node("high") == "n1"


def test_a_gang_with_one_member_that_cannot_bind_evicts_once():
    world = World(node("n1"), pod("low", 4, node="n1"), *gang("g", 2, 2, priority=1))
    world.refuses_bind = lambda each: each.name == "g-1"
    world.settle().remove("low").wait(300).remove("g-0").add(pod("again", 4)).settle()
    world.add(*gang("g", 1, 2, minimum=2, priority=1)).wait(300)
    assert (world.victims, world.node("again")) == (["low", "g-0"], "n1")


def test_an_owner_that_cannot_bind_is_handed_over_to_once():
    warm = [operating_pod(name, 4, owner="r", node=name) for name in ("n1", "n2")]
    world = World(node("n1"), node("n2"), *warm, owner("heir", 4))
    world.refuses_bind = lambda each: each.name == "heir"
    [first] = world.settle().victims
    assert world.remove(first).settle().add(pod("again", 4)).wait(100).victims == [first]


def test_a_preemptor_whose_volume_is_refused_evicts_once():
    world = World(node("n1"), *SLOW, pod("low", 4, node="n1"))
    world.add(pod("high", 4, priority=1, claims=["data"])).settle().remove("low").settle()
    world.change("data", PVC, selected_node="").settle().add(pod("again", 4))
    assert world.wait(590).victims == ["low"]
    assert world.wait(11).victims == ["low", "again"]


@pytest.fixture
def refused():
    """`high` has evicted, and then its volume was refused."""
    world = World(node("n1"), *SLOW, pod("low", 4, node="n1"), volumes={"bindTimeout": "1h"})
    world.add(pod("high", 4, priority=1, claims=["data"])).settle().remove("low").settle()
    return world.change("data", PVC, selected_node="").settle()


def test_it_still_takes_its_room_back_from_a_borrower(refused):
    world = refused.add(pod("runs", 2)).wait(301)
    world.add(pod("small", 2, annotations={"berth.dev/backfill": "true"})).settle()
    assert world.remove("runs").settle().victims == ["low", "small"]


def test_it_still_takes_the_room_of_an_unbound_pod(refused):
    world = refused.add(claim("other", "slow"), pod("again", 4, claims=["other"])).wait(5)
    assert (world.holds(), world.victims) == ({"assumed": {"high"}}, ["low"])


# Marks


@pytest.mark.parametrize("victims", [[pod("low", 4)], gang("low", 2, 2)], ids=["one pod", "a gang"])
def test_a_victim_whose_deletion_is_refused_loses_its_mark(victims):
    world = World(node("n1"), *victims).settle()
    world.refuses_deletion = lambda _: True
    world.add(pod("high", 4, priority=1)).settle()
    assert world.notices("high", "EvictionFailed")
    assert not any(each.disruption_target or each.evicted_for for each in world.all())


def test_a_mark_goes_if_its_preemptor_is_deleted_during_a_crash():
    world = World(node("n1"), pod("low", 4, node="n1"), pod("high", 4, priority=1))
    steps = world.eviction_steps(world.cycle()[-1])
    while not world.get("low").disruption_target:
        next(steps)
    world.remove("high").restart().settle()
    assert (world.get("low").disruption_target, world.victims) == (False, [])


# Pods that wait for their volumes


@pytest.fixture
def waiting():
    return World(node("n1"), *SLOW, pod("low", 4, claims=["data"])).settle()


@with_and_without_a_restart
def test_an_unbound_pod_yields_before_a_running_one_is_evicted(waiting, then):
    world = then(waiting).add(node("n2"), pod("runs", 4, node="n2"), pod("high", 4, priority=1))
    assert (world.settle().node("high"), world.victims, world.holds()) == ("n1", [], {})


def test_a_pod_whose_binding_may_be_in_flight_does_not_yield(waiting):
    waiting.provision("data").catch_up()
    assert any(isinstance(each, Bind) for each in waiting.cycle())
    waiting.add(pod("high", 4, priority=1)).catch_up()
    waiting.cycle()
    assert waiting.holds() == {"assumed": {"low"}}


def test_a_gang_that_waits_for_a_volume_yields_as_a_whole():
    world = World(node("n1"), *SLOW, *gang("g", 2, 2, claims=["data"])).settle()
    assert (world.add(pod("high", 2, priority=1)).settle().node("high")) == "n1"
    assert world.holds() == {}


def test_an_owner_keeps_the_room_of_a_hand_over_while_it_waits():
    warm = operating_pod("warm", 4, owner="r", node="n1", priority=9)
    world = World(node("n1"), *SLOW, warm, owner("heir", 4, claims=["data"]))
    world.settle().remove("warm").settle().add(pod("high", 4, priority=1))
    assert world.settle().holds() == {"assumed": {"heir"}}


def test_a_partly_bound_gang_does_not_lose_one_member():
    world = World(node("n1"), *gang("g", 2, 2))
    world.refuses_bind = lambda each: each.name == "g-1"
    world.settle().refuses_bind = lambda _: False
    assert world.add(pod("high", 2, priority=1)).settle().holds() == {"assumed": {"g-1"}}
    assert {victim.reason for victim in world.wait(600).evicted} == {"Preempted"}


@with_and_without_a_restart
@pytest.mark.parametrize("leader", [0, 1])
def test_a_member_may_need_another_whichever_is_checked_first(leader, then):
    lead = gang("g", 1, 1, minimum=2, first=leader, labels={"app": "lead"}, claims=["data"])
    worker = gang("g", 1, 1, minimum=2, first=1 - leader, affinity=beside(term("lead")))
    world = then(World(node("n1"), *SLOW, *worker, *lead).settle()).provision("data").settle()
    assert (world.node("g-0"), world.node("g-1")) == ("n1", "n1")


def test_a_claim_may_be_seen_bound_before_its_volume_is_seen(waiting):
    waiting.provision("data").deliver(waiting.events.pop())
    waiting.cycle()
    assert waiting.holds() == {"assumed": {"low"}}
    assert waiting.settle().node("low") == "n1"


def restart_from_the_sentence(world, name):
    """As after an upgrade: the pod has no record."""
    record = sentences.read_condition(world.report(name))
    return world.change(name, record=record).restart()


@pytest.mark.parametrize("restart", [restart_from_the_sentence, lambda world, _: world.restart()])
def test_a_restart_during_the_wait_keeps_a_reservation_or_a_loan(restart):
    world = World(node("n1", 8), *SLOW, reservation("r", 2)).settle()
    restart(world.add(owner("p", 2, claims=["data"])).settle(), "p").settle()
    assert world.provision("data").settle().status("r").phase == "Succeeded"

    world = World(node("n1"), *SLOW, pod("runs", 2, node="n1"), pod("large", 4)).wait(301)
    world.add(pod("p", 2, claims=["data"], annotations={"berth.dev/backfill": "true"})).settle()
    restart(world, "p").settle().provision("data").settle()
    assert world.remove("runs").settle().victims == ["p"]


def test_a_hold_in_a_reservation_that_has_gone_is_not_recovered():
    world = World(node("n1"), *SLOW, reservation("r", 2)).settle()
    world.add(owner("p", 2, claims=["data"])).settle().remove("r", kind=Reservation).restart()
    bound = world.settle().provision("data").settle().get("p")
    assert (bound.node, bound.reservation_uid) == ("n1", "")


def test_the_terms_of_a_refused_binding_leave_the_record():
    world = World(node("n1"), reservation("r", 2)).settle()
    world.refuses_bind = lambda _: True
    assert world.add(owner("p", 2)).wait(10).get("p").record.hold is None


def test_a_member_that_waits_for_its_volume_does_not_shield_its_gang():
    world = World(node("n1", 6), *SLOW, *gang("g", 2, 2)).settle()
    world.add(*gang("g", 1, 2, minimum=2, first=2, claims=["data"])).settle()
    assert world.holds() == {"assumed": {"g-2"}}
    assert sorted(world.add(pod("high", 6, priority=1)).settle().victims) == ["g-0", "g-1"]


def test_the_hold_of_a_pod_that_waits_for_its_volume_is_recovered(waiting):
    waiting.add(pod("high", 4, priority=1, preemptionPolicy="Never")).restart().settle()
    assert waiting.holds() == {"assumed": {"low"}}
    assert waiting.provision("data").settle().node("low") == "n1"


def test_a_restart_does_not_renew_the_time_to_wait(waiting):
    waiting.wait(500).restart().wait(101)
    assert "not bound in time" in waiting.notices("low", "PodVolumesBindFailure")[0]


@with_and_without_a_restart
def test_a_gang_shares_a_new_claim_across_nodes(then):
    shared = claim("data", "slow", access="ReadWriteMany")
    world = World(node("n1"), node("n2"), SLOW[0], shared, *gang("g", 2, 4, claims=["data"]))
    assert then(world.settle()).settle().holds() == {"assumed": {"g-0", "g-1"}}
    world.provision("data").settle()
    assert {world.node("g-0"), world.node("g-1")} == {"n1", "n2"}


def test_a_shared_volume_that_one_node_cannot_reach_binds_nobody():
    shared = claim("data", "slow", access="ReadWriteMany")
    world = World(node("n1"), node("n2"), SLOW[0], shared, *gang("g", 2, 4, claims=["data"]))
    world.settle().provision("data", node=world.get("data", PVC).selected_node).wait(60)
    assert (world.node("g-0"), world.node("g-1"), world.holds()) == ("", "", {})


@pytest.mark.parametrize("size", [1, 2])
def test_a_member_that_is_made_invalid_is_released(size):
    world = World(node("n1"), *SLOW, *gang("g", size, 1, claims=["data"])).settle()
    assert world.change("g-0", problem=INVALID).settle().holds() == {}
    assert world.report("g-0").reason == "Invalid"


MEANWHILE = {
    "a host port": lambda world: world.add(pod("outsider", ports=[80], node="n1")),
    "its requests": lambda world: world.add(pod("outsider", 4, node="n1")),
    "its anti-affinity": lambda world: world.add(pod("outsider", labels={"app": "foe"}, node="n1")),
    "another's anti-affinity": lambda world: world.add(
        pod("outsider", affinity=apart(term("p")), node="n1")
    ),
    "an attach limit": lambda world: world.add(
        *bound_claim("other"), pod("outsider", claims=["other"], node="n1")
    ),
    "a taint": lambda world: world.add(node("n1", labels={"disk": "ssd"}, taints=[taint("bad")])),
    "a node label": lambda world: world.add(node("n1")),
    "a cordon": lambda world: world.change("n1", Node, cordoned=True),
    "nothing": lambda world: world,
}


@pytest.mark.parametrize("broken", MEANWHILE)
@pytest.mark.parametrize("when", ["during the wait", "before the write"])
def test_every_hard_rule_is_checked_again_before_the_bind(broken, when):
    rules = {"ports": [80], "affinity": apart(term("foe")), "nodeSelector": {"disk": "ssd"}}
    world = World(node("n1", labels={"disk": "ssd"}), attach_limit("n1", 1), *SLOW)
    world.add(pod("p", 1, labels={"app": "p"}, claims=["data"], **rules)).settle()
    world.provision("data")
    if when == "before the write":
        world.catch_up()
        assert any(isinstance(each, Bind) for each in world.cycle())
    MEANWHILE[broken](world)
    assert world.settle().node("p") == ("n1" if broken == "nothing" else "")
    assert world.holds() == {}


def test_berths_own_binds_cause_no_second_check():
    rules = {"labels": {"app": "p"}, "affinity": apart(term("foe")), "nodeSelector": {"a": "b"}}
    world = World(node("n1", labels={"a": "b"}), pod("p", 1, **rules))
    before = world.ledger.outside_changes
    world.cycle()
    assert world.add(pod("p", 1, node="n1", **rules)).settle().ledger.outside_changes == before


# Starvation, budgets, loans and Reservations


@pytest.mark.parametrize("priority", [0, 1])
def test_the_first_job_that_is_due_gets_the_hold(priority):
    patient = pod("patient", 4, priority=priority, annotations={"berth.dev/hold-after": "1000h"})
    world = World(node("n1"), pod("runs", 2, node="n1", priority=1), patient)
    assert world.wait(1).add(pod("next", 4)).wait(301).holds() == {"pipelined": {"next"}}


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


@with_and_without_a_restart
@pytest.mark.parametrize("until", [NEVER, 4e9], ids=["removed", "put off"])
def test_a_borrower_cannot_edit_its_loan(until, then):
    world = World(node("n1"), pod("runs", 2, node="n1"), pod("large", 4)).wait(301)
    world.add(pod("small", 2, annotations={"berth.dev/backfill": "true"})).settle()
    edited = world.get("small").timing._replace(borrowed_until=until, accepts_eviction=False)
    then(world.change("small", timing=edited))
    assert world.remove("runs").settle().victims == ["small"]


@pytest.mark.parametrize(
    "meanwhile",
    [{"phase": "Succeeded"}, {"phase": "Failed"}, {"deleted": 4e9}, {"reservation_uid": ""}],
    ids=["succeeds", "fails", "terminates", "drops its annotation"],
)
def test_a_consumer_that_is_bound_just_before_a_crash_has_consumed(meanwhile):
    world = World(node("n1"), reservation("r", 2)).settle().add(owner("p", 2))
    world.catch_up()
    for decision in world.cycle():
        world.carry_out(decision)
    assert world.status("r").phase == "Available"
    assert world.change("p", **meanwhile).restart().settle().status("r").phase == "Succeeded"
