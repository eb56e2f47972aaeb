"""Which volumes a pod gets, and where they let it go."""

import pytest

from berth.model.storage import PV, PVC
from tests.objects import SELECTED_NODE, ZONE, claim, node, pod, storage_class
from tests.placing import (
    DRIVER,
    NO_PROVISIONER,
    allowed,
    attach_limit,
    attachment,
    bound_claim,
    capacity,
    csi_driver,
    free_volume,
)
from tests.world import World

BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
USER = pod("p", claims=["data"])


def cluster(*more):
    return World(
        node("a", zone="a"),
        node("b", zone="b"),
        storage_class("local", provisioner=NO_PROVISIONER),
        storage_class("disk", provisioner=DRIVER),
        *more,
    )


def claimed(world):
    return {each.claim.name: each.name for each in world.settle().all(PV) if each.claim}


@pytest.mark.parametrize(
    ("place", "nodes"),
    [
        ({}, {"a", "b", "x"}),
        ({"zone": "b"}, {"b"}),
        ({"labels": {ZONE: "b"}}, {"b", "x"}),
        ({"labels": {ZONE: "a__c"}}, {"a", "x"}),
        ({"labels": {BETA_ZONE: "a"}}, {"a", "x"}),
    ],
)
def test_a_bound_claim_confines_its_pod(place, nodes):
    assert allowed(cluster(node("x"), *bound_claim("data", **place)), USER) == nodes


def test_the_smallest_volume_that_is_large_enough_is_taken():
    volumes = [free_volume(f"pv{size}", "local", f"{size}Gi") for size in (9, 3, 1)]
    assert claimed(cluster(*volumes, claim("data", "local", "2Gi"), USER)) == {"data": "pv3"}


@pytest.mark.parametrize(
    "misfit",
    [
        {"access": "ReadOnlyMany"},
        {"volumeMode": "Block"},
        {"volumeAttributesClassName": "gold"},
        {"storageClassName": "other"},
        {"labels": {"tier": "slow"}},
        {"claimRef": {"namespace": "default", "name": "other"}},
        {"claimRef": {"namespace": "default", "name": "data", "uid": "an-earlier-claim"}},
    ],
    ids=str,
)
def test_a_volume_that_does_not_suit_is_passed_over(misfit):
    fast = {"labels": {"tier": "fast"}}
    world = cluster(
        free_volume("misfit", "local", node="a", **(fast | misfit)),
        free_volume("fit", "local", node="b", **fast),
        claim("data", "local", selector={"matchLabels": fast["labels"]}),
    )
    assert allowed(world, USER) == {"b"}


def test_a_volume_that_names_the_claim_leaves_no_other_in_question():
    ref = {"namespace": "default", "name": "data"}
    earmarked = free_volume("mine", "local", "9Gi", node="b", claimRef=ref)
    world = cluster(earmarked, free_volume("any", "local"), claim("data", "local"))
    assert allowed(world, USER) == {"b"}


def test_each_claim_of_a_pod_needs_a_volume_of_its_own():
    world = cluster(
        free_volume("anywhere", "local", "2Gi"),
        free_volume("only-b", "local", node="b"),
        claim("small", "local"),
        claim("large", "local", "2Gi"),
    )
    user = pod("p", claims=["large", "small"])
    assert allowed(world, user) == {"b"}
    assert claimed(world.add(user)) == {"small": "only-b", "large": "anywhere"}


def test_pods_placed_in_one_cycle_get_different_volumes():
    world = cluster(
        *(free_volume(f"pv{n}", "local", zone="a") for n in range(3)),
        *(each for n in "0123" for each in (claim(n, "local"), pod(f"p{n}", claims=[n]))),
    )
    assert claimed(world) == {"0": "pv0", "1": "pv1", "2": "pv2"}
    assert 'persistent volumes to bind for claim "3"' in world.report("p3").message


def test_one_pod_mixes_an_existing_volume_with_a_provisioned_one():
    world = cluster(
        free_volume("pv", "local", node="b"),
        claim("old", "local"),
        claim("new", "disk"),
        pod("p", claims=["old", "new"]),
    )
    assert claimed(world) == {"old": "pv"}
    assert world.get("new", PVC).selected_node == "b"


def test_pods_that_share_an_unbound_claim_go_to_one_node():
    world = cluster(claim("data", "disk"), USER, pod("q", claims=["data"])).settle()
    assert len({hold.node for hold in world.ledger.holds.values()}) == 1
    world.add(*bound_claim("data", "disk")).settle()
    assert world.node("p") == world.node("q") != ""


def test_allowed_topologies_and_a_selected_node_confine_provisioning():
    only_b = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    world = cluster(storage_class("zoned", allowedTopologies=only_b), claim("data", "zoned"))
    assert allowed(world, USER) == {"b"}
    assert allowed(cluster(claim("data", "disk", annotations={SELECTED_NODE: "a"})), USER) == {"a"}


def test_more_nodes_cannot_help_a_pod_whose_selected_node_is_full():
    selected = claim("data", "disk", annotations={SELECTED_NODE: "a"})
    world = cluster(pod("old", cpu=4, node="a"), selected, pod("p", cpu=1, claims=["data"]))
    assert world.settle().report("p").reason == "WaitingForVolume"


def test_a_restart_resumes_on_the_selected_node():
    world = cluster(claim("data", "disk"), USER).settle()
    selected = world.get("data", PVC).selected_node
    world.restart().add(pod("busy", cpu=3, node=selected)).settle()
    assert world.add(*bound_claim("data", "disk")).settle().node("p") == selected


def test_an_ephemeral_claim_must_belong_to_the_pod():
    world = cluster(pod("p", volumes=[{"name": "tmp", "ephemeral": {}}])).settle()
    assert '"p-tmp" is not created yet' in world.report("p").message
    world.add(*bound_claim("p-tmp")).settle()
    assert '"p-tmp" was not created for this pod' in world.report("p").message
    assert world.change("p-tmp", PVC, controller_uid=world.get("p").uid).settle().node("p")


def test_capacity_is_checked_against_the_largest_volume_too():
    pools = capacity("disk", "a", "9Gi", maximumVolumeSize="1Gi"), capacity("disk", "b", "2Gi")
    assert allowed(cluster(csi_driver(), *pools, claim("data", "disk", "2Gi")), USER) == {"b"}


def test_capacity_that_is_in_flight_is_deducted():
    world = cluster(
        csi_driver(), capacity("disk", "a", "3Gi"), *(claim(n, "disk", "2Gi") for n in "12")
    )
    assert not allowed(world, pod("p", claims=["1", "2"]))
    world.add(pod("first", claims=["1"]), pod("second", claims=["2"])).settle()
    assert 'enough free storage for claim "2"' in world.report("second").message
    assert world.restart().settle().holds() == {"assumed": {"first"}}
    world.add(*bound_claim("1", "disk")).settle()
    assert world.holds() == {"assumed": {"second"}}


def test_attach_limits_count_distinct_volumes_of_pods_and_attachments():
    claims = [each for name in ("data", "shared", "left") for each in bound_claim(name)]
    users = [pod(name, node="a", claims=["shared"]) for name in ("one", "two")]
    world = cluster(attach_limit("a", 2), *claims, *users, attachment("pv-shared", "a"))
    assert allowed(world, USER) == {"a", "b"}
    assert allowed(world.add(attachment("pv-left", "a")), USER) == {"b"}
    assert allowed(world, pod("p", claims=["shared"])) == {"a", "b"}


def test_a_claim_that_is_not_provisioned_yet_takes_a_slot():
    world = cluster(attach_limit("a", 1), attach_limit("b", 0), claim("data", "disk"))
    assert allowed(world, USER) == {"a"}
    assert not allowed(world.add(claim("other", "disk"), pod("q", claims=["other"])), USER)


@pytest.mark.parametrize(("access", "bound"), [("ReadWriteOncePod", 1), ("ReadWriteOnce", 2)])
def test_only_read_write_once_pod_is_enforced(access, bound):
    world = cluster(*bound_claim("data", access=access), USER, pod("q", claims=["data"])).settle()
    assert sum(bool(each.node) for each in world.all()) == bound


@pytest.mark.parametrize(
    ("kind", "source", "shared_read_only"),
    [
        ("awsElasticBlockStore", {"volumeID": "v"}, False),
        ("gcePersistentDisk", {"pdName": "v"}, True),
        ("iscsi", {"iqn": "v"}, True),
        ("rbd", {"monitors": ["m"], "image": "v"}, True),
    ],
)
def test_inline_disks_are_shared_only_for_reading(kind, source, shared_read_only):
    reads, writes = ([{"name": "v", kind: source | {"readOnly": each}}] for each in (True, False))
    world = cluster(pod("old", node="a", volumes=reads))
    assert allowed(world, pod("p", volumes=writes)) == {"b"}
    assert ("a" in allowed(world, pod("p", volumes=reads))) == shared_read_only


def test_a_pod_is_woken_by_its_claim_though_every_node_was_refused_for_room():
    world = World(node("a"), node("b"), storage_class("slow"), pod("one", 4, node="a"))
    world.add(pod("two", 4, node="b"), claim("data", "slow", annotations={SELECTED_NODE: "a"}))
    world.add(pod("p", 1, claims=["data"])).settle().remove("two").settle()
    assert world.provision("data").settle().node("p") == "b"
