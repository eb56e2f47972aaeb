"""Wherever an attempt fails, it holds nothing, says why, and another pod gets the room."""

import pytest

from berth.model.objects import Node
from berth.model.storage import PV, PVC
from berth.scheduler.decisions import Bind, BindVolumes
from tests.objects import SELECTED_NODE, claim, gang, node, pod, storage_class
from tests.placing import (
    DRIVER,
    NO_PROVISIONER,
    attach_limit,
    bound_claim,
    csi_driver,
    free_volume,
)
from tests.world import World


def cluster(*more, claims=("data",), **config):
    """Pod p needs all of node a."""
    return World(
        node("a", cpu=1, zone="a"),
        storage_class("local", provisioner=NO_PROVISIONER),
        storage_class("disk", provisioner=DRIVER),
        *more,
        pod("p", cpu=1, claims=claims),
        **config,
    )


def assert_nothing_is_held(world):
    storage = world.settle().ledger.storage
    assert world.holds() == {}
    assert not storage.assumed_claims.members
    assert not storage.assumed_volumes.members
    assert world.add(pod("rival", cpu=1)).settle().node("rival") == "a"


def assert_failed(world, reason, *causes):
    world.settle()
    assert not world.node("p")
    assert world.get("p").phase == "Pending"
    for cause in causes:
        assert cause in world.report("p").message
        assert any(cause in message for message in world.notices("p", reason))
    assert_nothing_is_held(world)


def next_write(world, kind):
    """Carry on until the scheduler asks for such a write, and keep that one back."""
    for _ in range(10):
        world.catch_up()
        world.cycle()
        while world.writes:
            if isinstance(decision := world.writes.popleft(), kind):
                return decision
            world.carry_out(decision)
    raise AssertionError(f"no {kind.__name__} was decided")


BEFORE_ASSUMING = {
    "missing": ([], '"data" not found'),
    "immediate": ([claim("data")], '"data" is not bound yet'),
    "no class": ([claim("data", "gold")], '"data" is unbound and its storage class "gold"'),
    "no volume": ([bound_claim("data")[1]], '"data" is bound to non-existent persistentvolume'),
    "no match": ([claim("data", "local")], 'persistent volumes to bind for claim "data"'),
    "no space": ([csi_driver(), claim("data", "disk")], 'free storage for claim "data"'),
    "affinity": (bound_claim("data", zone="b"), 'node affinity for claim "data"'),
    "zone": (
        bound_claim("data", labels={"topology.kubernetes.io/zone": "b"}),
        'volume zone for claim "data"',
    ),
    "limit": (
        [attach_limit("a", 0), *bound_claim("data")],
        f'max volume count of {DRIVER} for claim "data"',
    ),
    "in use": (
        [*bound_claim("data", access="ReadWriteOncePod"), pod("q", node="a", claims=["data"])],
        'another pod for claim "data"',
    ),
}


@pytest.mark.parametrize(("manifests", "cause"), BEFORE_ASSUMING.values(), ids=BEFORE_ASSUMING)
def test_an_error_in_getting_claims_finding_volumes_or_conflicts(manifests, cause):
    world = cluster(*manifests).wait(100)
    assert len(world.notices("p", "AssumePodError")) == 1
    assert_failed(world, "AssumePodError", cause)


def test_every_unusable_claim_is_named():
    world = cluster(claim("doomed", "disk"), *bound_claim("lost"), claims=["doomed", "lost", "x"])
    world.change("doomed", PVC, terminating=True).change("lost", PVC, lost=True)
    causes = '"doomed" is being deleted', '"lost" is bound to non-existent', '"x" not found'
    assert_failed(world, "AssumePodError", *causes)


def test_every_conflict_on_a_node_is_named():
    manifests = *bound_claim("far", zone="b"), claim("data", "local"), attach_limit("a", 0)
    world = cluster(*manifests, claims=["far", "data"])
    causes = 'affinity for claim "far"', 'bind for claim "data"', "exceed max volume count"
    assert_failed(world, "AssumePodError", *causes)


def test_a_failed_volume_write():
    world = cluster(free_volume("pv", "local"), claim("data", "local"))
    write, cause = next_write(world, BindVolumes), 'persistentvolumeclaim "data": conflict'
    assert "pv" in world.ledger.storage.assumed_volumes
    world.scheduler.volumes_written(write.pod.uid, write.hold, cause)
    assert_failed(world, "PodVolumesBindFailure", cause)


WHILE_WAITING = {
    "was refused by its provisioner": lambda world: world.change("data", PVC, selected_node=""),
    "is being provisioned for b": lambda world: world.change("data", PVC, selected_node="b"),
    "was deleted": lambda world: world.remove("data", kind=PVC),
    "was not bound in time": lambda world: world.wait(600),
    'was bound to "pv-data", which a cannot reach': lambda world: world.add(
        *bound_claim("data", "disk", zone="b")
    ),
}


@pytest.mark.parametrize(("cause", "change"), WHILE_WAITING.items(), ids=WHILE_WAITING)
def test_a_failure_while_provisioning(cause, change):
    world = cluster(claim("data", "disk")).settle()
    assert world.holds() == {"assumed": {"p"}}
    assert_failed(change(world), "PodVolumesBindFailure", f'"data" {cause}')


def test_every_claim_that_fails_during_the_wait_is_named():
    manifests = free_volume("pv", "local"), claim("old", "local"), claim("new", "disk")
    world = cluster(*manifests, claims=["old", "new"]).settle()
    world.change("pv", PV, claim=None).change("new", PVC, selected_node="")
    assert_failed(world, "PodVolumesBindFailure", '"old" lost its volume "pv"', '"new" was refused')


def test_a_bound_claim_that_is_deleted_while_another_is_provisioned():
    world = cluster(*bound_claim("old"), claim("new", "disk"), claims=["old", "new"]).settle()
    world.change("old", PVC, terminating=True).add(*bound_claim("new", "disk"))
    assert_failed(world, "AssumePodError", '"old" is being deleted')


def test_a_refused_binding_after_the_volumes_are_ready():
    world = cluster(claim("data", "disk")).settle()
    world.refuses_bind = lambda each: each.name == "p"
    assert_failed(world.add(*bound_claim("data", "disk")), "PodBindFailure", "refused")


@pytest.mark.parametrize("stage", ["writing volumes", "waiting", "binding"])
def test_a_pod_that_disappears_is_no_error(stage):
    world = cluster(claim("data", "disk"))
    write = next_write(world, BindVolumes)
    if stage != "writing volumes":
        world.carry_out(write)
        world.settle()
    if stage == "binding":
        write = next_write(world.add(*bound_claim("data", "disk")), Bind)
    world.remove("p").settle().carry_out(write)
    assert_nothing_is_held(world)
    assert world.notices("p") == []


def test_the_next_attempt_avoids_the_node_that_was_refused():
    world = cluster(node("b", cpu=1), claim("data", "disk")).settle()
    refused = world.get("data", PVC).selected_node
    world.change("data", PVC, selected_node="").wait(1)
    assert {refused, world.get("data", PVC).selected_node} == {"a", "b"}


def test_a_change_to_its_claim_ends_the_back_off():
    world = cluster(claim("data", "disk")).settle().change("data", PVC, selected_node="").settle()
    assert world.holds() == {}
    assert world.add(*bound_claim("data", "disk")).settle().node("p") == "a"


def test_one_members_volume_failure_releases_the_whole_gang():
    members = (
        *gang("g", 1, "500m", minimum=2),
        *gang("g", 1, "500m", minimum=2, first=1, claims="c"),
    )
    world = World(node("a", cpu=1), storage_class("disk"), claim("c", "disk"), *members).settle()
    assert world.holds() == {"assumed": {"g-0", "g-1"}}
    assert_nothing_is_held(world.change("c", PVC, selected_node=""))


def test_a_hold_never_expires_while_its_binding_is_in_flight():
    """kubernetes#106361"""
    world = cluster(claims=())
    write = next_write(world, Bind)
    world.add(pod("rival", cpu=1)).wait(7200)
    assert not world.node("rival")
    world.carry_out(write)
    assert (world.settle().node("p"), world.node("rival")) == ("a", "")


def test_a_pod_made_again_under_its_name_is_scheduled_on_its_own():
    """kubernetes#121436"""
    world = cluster(claims=())
    write = next_write(world, Bind)
    world.remove("p").add(node("b", cpu=2), pod("p", cpu=2)).catch_up()
    world.scheduler.bind_failed(write.pod.uid, write.hold, "the UID differs")
    assert world.settle().node("p") == "b"
    assert world.notices("p") == []
    assert_nothing_is_held(world)


def test_a_half_written_set_of_volumes_is_explained_and_then_finished():
    """kubernetes#73263"""
    volumes = [free_volume(f"{at}{n}", "local", node=at) for at in "ab" for n in "12"]
    claims = [claim(name, "local") for name in ("one", "two", "thief")]
    world = cluster(node("b", unschedulable=True), *volumes, *claims, claims=["one", "two"])
    write = next_write(world, BindVolumes)
    for name, owner in (("a1", "one"), ("a2", "thief")):
        world.change(name, PV, claim=world.get(owner, PVC).ref)
    world.add(node("b")).catch_up()
    world.scheduler.volumes_written(write.pod.uid, write.hold, "a2 is no longer available")
    message = world.wait(1).report("p").message
    assert 'claim "one" (volume "a1" is set aside for it)' in message
    assert 'bind for claim "two"' in message
    assert world.holds() == {}

    world.add(free_volume("a3", "local", node="a")).settle()
    assert world.get("a3", PV).claim.name == "two"
    assert world.get("b1", PV).claim is None


def test_a_selected_node_that_is_gone():
    """kubernetes#100485"""
    world = cluster(node("b"), claim("data", "disk", annotations={SELECTED_NODE: "b"})).settle()
    world.remove("b", kind=Node).wait(1)
    assert_failed(world, "AssumePodError", '"data" is being provisioned for node b, which does not')
    world.remove("rival").change("data", PVC, selected_node="").settle()
    assert world.get("data", PVC).selected_node == "a"


def test_waiting_for_a_volume_delays_no_other_pod():
    """volcano#2843"""
    world = cluster(node("b", cpu=1), claim("data", "disk")).settle()
    assert world.add(pod("later", cpu=1)).settle().node("later")
    assert world.holds() == {"assumed": {"p"}}


def test_an_abandoned_attempt_does_not_pin_the_claim():
    """volcano#1983"""
    world = cluster(claim("data", "disk"))
    next_write(world, BindVolumes)
    world.remove("a", kind=Node).add(node("b")).wait(1)
    assert world.get("data", PVC).selected_node == "b"
    assert world.add(*bound_claim("data", "disk")).settle().node("p") == "b"


def test_a_pod_whose_binding_is_always_refused_backs_off_and_lets_its_rival_in():
    """KAI-Scheduler#2075"""
    world = cluster(claims=())
    world.refuses_bind = lambda each: each.name == "p"
    world.wait(60)
    assert sum(isinstance(each, Bind) for each in world.decided) == 6  # At 0, 1, 3, 7, 15 and 31 s.
    assert_failed(world, "PodBindFailure", "refused")
