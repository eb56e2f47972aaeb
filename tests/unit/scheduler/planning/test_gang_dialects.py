"""Gangs by Koordinator's labels and groups, Volcano's annotation and Kubernetes' own PodGroup."""

import json

import pytest

from berth.kube import kinds
from berth.kube.parse.workloads import workload as parse_workload
from berth.kube.write import statuses
from berth.model.gangs import Gang, GangPhase
from berth.scheduler.controllers.workloads import POLL_SECONDS
from berth.scheduler.decisions import ReadWorkload
from tests import workloads
from tests.fabric import bound, racks, racks_used
from tests.groups import members, volcano_group
from tests.objects import manifest, namespace, node, pod
from tests.world import World, stored

LABEL = "pod-group.scheduling.sigs.k8s.io"
KOORDINATOR = "gang.scheduling.koordinator.sh/"
MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
VERSIONS = ["v1alpha2", "v1alpha3", "v1beta1"]


def labelled(name, size, labels, **options):
    return [pod(f"{name}-{index}", 4, labels=labels, **options) for index in range(size)]


def koordinator_group(name, minimum, **more):
    return manifest(
        "scheduling.sigs.k8s.io/v1alpha1", "PodGroup", name, spec={"minMember": minimum}, **more
    )


def native(version, size, **spec):
    spec = {"schedulingPolicy": {"gang": {"minCount": size}}} | spec
    group = manifest(f"scheduling.k8s.io/{version}", "PodGroup", "g", spec=spec)
    return [group, *labelled("g", size, None, schedulingGroup={"podGroupName": "g"})]


@pytest.mark.parametrize(
    "gang",
    [
        [koordinator_group("g", 2), *labelled("g", 2, {LABEL: "g"})],
        labelled("g", 2, {f"{LABEL}/name": "g", f"{LABEL}/min-available": "2"}),
        *(native(version, 2) for version in VERSIONS),
    ],
)
def test_its_members_bind_together(gang):
    world = World(node("n1"), *gang).settle()
    assert bound(world) == {}
    assert len(bound(world.add(node("n2")).settle())) == 2


def linked(name, size, groups, **options):
    annotations = {"name": name, "min-available": str(size), "groups": json.dumps(groups)}
    return labelled(
        name,
        size,
        None,
        annotations={KOORDINATOR + k: v for k, v in annotations.items()},
        **options,
    )


def test_koordinators_groups_start_together_across_namespaces():
    groups = ["default/g-a", "other/g-b"]
    world = World(namespace("other"), *racks(a=2), *linked("g-a", 2, groups)).settle()
    assert world.report("g-a-0").message.endswith("in the role other/g-b, but none exists.")
    assert bound(world.add(*linked("g-b", 1, groups, namespace="other")).settle()) == {}
    assert len(bound(world.add(node("n2")).settle())) == 3


def test_a_stranger_cannot_join_or_hold_up_a_group_by_listing_it():
    groups = ["default/g-a", "default/g-b"]
    world = World(*racks(a=2), *linked("x", 5, groups, namespace="other"))
    assert len(bound(world.add(*linked("g-a", 1, groups), *linked("g-b", 1, groups)).settle())) == 2


def test_pod_groups_that_start_together_each_keep_their_status():
    more = {"annotations": {f"{KOORDINATOR}groups": '["default/g-a", "default/g-b"]'}}
    world = World(
        *racks(a=2), koordinator_group("g-a", 2, **more), koordinator_group("g-b", 1, **more)
    )
    world.add(*labelled("g-a", 2, {LABEL: "g-a"}), *labelled("g-b", 1, {LABEL: "g-b"})).settle()
    assert (bound(world), world.status("g-b", Gang).phase) == ({}, GangPhase.SCHEDULING)
    world.add(node("n2")).settle()
    assert [world.status(name, Gang)[:2] for name in ("g-a", "g-b")] == [
        ("running", 2),
        ("running", 1),
    ]


def test_gangs_that_start_together_keep_their_own_terms():
    more = {"annotations": {f"{KOORDINATOR}groups": '["default/g-a", "default/g-b"]'}}
    groups = [koordinator_group(name, 1, **more) for name in ("g-a", "g-b")]
    groups[0]["spec"]["minResources"] = {"cpu": "400"}
    world = World(
        *racks(a=2),
        *groups,
        *labelled("g-a", 1, {LABEL: "g-a"}),
        *labelled("g-b", 1, {LABEL: "g-b"}),
    )
    assert "minResources" in world.settle().report("g-b-0").message
    [unsized] = linked("x", 1, ["default/y"])
    del unsized["metadata"]["annotations"][f"{KOORDINATOR}min-available"]
    assert world.add(unsized).settle().report("x-0").reason == "Invalid"


# Volcano's annotation on a workload


def annotated(world, minimum, kind="ReplicaSet"):
    made = workloads.workload("apps/v1", kind, "g", {}, annotations={MIN_MEMBER: str(minimum)})
    owner = parse_workload(stored(made, version=next(world._versions)))
    world.owners[owner.key] = owner
    return world


def replicas(size, kind="ReplicaSet"):
    return [workloads.owned(each, "apps/v1", kind, "g") for each in labelled("g", size, None)]


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet"])
def test_the_pods_of_an_annotated_workload_are_a_gang_before_they_have_a_group(kind):
    world = annotated(World(node("n1")), 2, kind).add(*replicas(2, kind)).settle()
    assert (bound(world), sum(isinstance(each, ReadWorkload) for each in world.decided)) == ({}, 1)
    assert len(bound(world.add(node("n2")).settle())) == 2
    world.restart().settle().add(pod("urgent", 4, priority=9)).settle()
    assert sorted(world.victims) == ["g-0", "g-1"]
    assert len(world.remove("g-0", "g-1").settle().ledger.workloads) == 0


def test_a_restart_does_not_let_a_preemptor_split_a_gang_whose_owner_is_still_to_be_read():
    world = annotated(World(*racks(a=2)), 2).add(*replicas(2)).settle()
    world.add(pod("urgent", 4, priority=9)).restart().settle()
    assert sorted(world.victims) == ["g-0", "g-1"]


def test_the_gang_stays_one_while_volcanos_controller_gives_its_pods_a_group():
    world = annotated(World(node("n1")), 2).add(*replicas(2)).settle()
    name = f"podgroup-{workloads.uid_of('ReplicaSet', 'g')}"
    first = replicas(1)[0]
    first["metadata"]["annotations"] = members("volcano", name, 1, 4)[0]["metadata"]["annotations"]
    assert bound(world.add(volcano_group(name, 2), first).settle()) == {}
    assert len(bound(world.add(node("n2")).settle())) == 2


def test_a_change_to_the_annotation_is_seen_while_the_pods_wait():
    world = annotated(World(*racks(a=2)), 3).add(*replicas(2)).settle()
    assert bound(world) == {}
    assert len(bound(annotated(world, 2).wait(POLL_SECONDS))) == 2


def test_a_malformed_annotation_on_the_owner_is_named_on_its_pods():
    report = annotated(World(node("n1")), "two").add(*replicas(1)).settle().report("g-0")
    assert (report.reason, "ReplicaSet g: annotation" in report.message) == ("Invalid", True)


def test_a_pod_whose_owner_is_not_read_yet_waits_and_says_so():
    world = World(node("n1"), *replicas(1), pod("other"))
    world.cycle()
    world.writes.remove(next(each for each in world.writes if isinstance(each, ReadWorkload)))
    assert (world.wait(3).report("g-0").reason, world.node("other")) == ("KindUnavailable", "n1")


def test_a_pod_whose_owner_is_gone_or_hidden_is_placed_and_nothing_is_kept():
    world = World(node("n1"), *replicas(1)).wait(POLL_SECONDS)
    assert (world.node("g-0"), world.scheduler.context.workload_reads.by_key) == ("n1", {})


# Kubernetes' PodGroup


def condition(world):
    group = world.get("g", Gang)
    [found] = statuses._encode(group, group.status)["conditions"]
    raw = stored(
        native(group.api_version.split("/")[1], 1)[0] | {"status": {"conditions": [found]}}
    )
    assert kinds.parse(raw).status == group.status
    return found["type"], found["status"], found["reason"]


@pytest.mark.parametrize(
    ("version", "type_", "later"),
    [("v1alpha2", "PodGroupScheduled", "False"), ("v1beta1", "PodGroupInitiallyScheduled", "True")],
)
def test_its_condition_follows_the_gang_as_its_version_has_it(version, type_, later):
    group, *pods = native(version, 2)
    world = World(node("n1"), group).wait(60)
    assert world.status("g", Gang) is None
    assert condition(world.add(*pods).settle()) == (type_, "False", "Unschedulable")
    assert condition(world.add(node("n2")).settle()) == (type_, "True", "Scheduled")
    world.remove("g-1").add(pod("rival", 4)).settle().add(pods[1]).settle()
    assert condition(world)[1] == later


def test_another_schedulers_group_gets_no_status():
    group, member = native("v1beta1", 1)
    member["spec"]["schedulerName"] = "default-scheduler"
    assert World(node("n1"), group, member).wait(60).status("g", Gang) is None


def test_its_topology_is_required():
    constraints = {"topology": [{"key": "rack"}]}
    world = World(*racks(a=1, b=2), *native("v1beta1", 2, schedulingConstraints=constraints))
    assert racks_used(world.settle()) == {"b"}


def test_the_basic_policy_is_no_gang():
    assert (
        len(
            bound(World(node("n1"), *native("v1beta1", 2, schedulingPolicy={"basic": {}})).settle())
        )
        == 1
    )


@pytest.mark.parametrize(
    ("version", "mode", "victims"),
    [
        ("v1alpha2", "PodGroup", 2),
        ("v1alpha2", "Pod", 1),
        ("v1beta1", {"all": {}}, 2),
        ("v1beta1", {"single": {}}, 1),
    ],
)
def test_its_disruption_mode_says_whether_a_spare_member_may_go_alone(version, mode, victims):
    gang = native(version, 2, disruptionMode=mode, schedulingPolicy={"gang": {"minCount": 1}})
    world = World(*racks(a=2), *gang).settle().add(pod("urgent", 4, priority=9)).settle()
    assert len(world.victims) == victims


def test_its_preemption_policy_counts_for_its_pods():
    group, member = native("v1beta1", 1, preemptionPolicy="Never")
    member["spec"]["priority"] = 9
    assert World(node("n1"), pod("low", 4, node="n1"), group, member).settle().victims == []


@pytest.mark.parametrize(
    "spec", [{"resourceClaims": [{"name": "a"}]}, {"parentCompositePodGroupName": "p"}]
)
def test_what_is_not_served_is_refused(spec):
    world = World(node("n1"), *native("v1beta1", 1, **spec)).settle()
    assert (world.report("g-0").reason, condition(world)[2]) == ("Invalid", "SchedulerError")
