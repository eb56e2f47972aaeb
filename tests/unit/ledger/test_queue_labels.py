"""KAI's and YuniKorn's queue labels count where such a Queue exists."""

import pytest

from berth.model.queues import Queue
from tests import workloads
from tests.objects import manifest, node, pod, queue
from tests.world import World

KAI, YUNIKORN = "kai.scheduler/queue", "yunikorn.apache.org/queue"
VOLCANO = "scheduling.volcano.sh/v1beta1"
QUEUES = [queue("org"), queue("dev", parent="org"), queue("flat"), queue("lab.dev")]


def charged(world, name="p"):
    return world.settle().ledger.charges[world.get(name).uid].queue


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ({"labels": {KAI: "dev"}}, "dev"),
        ({"labels": {KAI: "absent"}}, "default"),
        ({"labels": {KAI: "absent", YUNIKORN: "flat"}}, "flat"),
        ({"labels": {YUNIKORN: "root.org.dev"}}, "dev"),
        ({"labels": {YUNIKORN: "root.Org"}}, "org"),
        ({"labels": {YUNIKORN: "root.dev"}}, "dev"),
        ({"labels": {YUNIKORN: "root.org.flat"}}, "flat"),
        ({"labels": {YUNIKORN: "root.lab.dev"}}, "lab.dev"),
        ({"labels": {YUNIKORN: "root.other.dev"}}, "default"),
        ({"labels": {YUNIKORN: "root.org.absent"}}, "default"),
        ({"annotations": {YUNIKORN: "root.flat"}}, "flat"),
        ({"annotations": {YUNIKORN: "root.\x1b..."}}, "default"),
        ({"labels": {"queue": "root.flat"}}, "flat"),
        ({"labels": {"queue": "flat", "applicationId": "a"}}, "flat"),
        ({"labels": {"queue": "flat"}}, "default"),
        ({"labels": {KAI: "dev", "berth.dev/queue": "flat"}}, "flat"),
        ({"labels": {KAI: "dev"}, "annotations": {"volcano.sh/queue-name": "flat"}}, "flat"),
    ],
)
def test_which_queue_is_meant(marks, expected):
    assert charged(World(node("a"), *QUEUES, pod("p", 1, **marks))) == expected


def test_a_pod_groups_queue_goes_first():
    member = pod("p", 1, labels={KAI: "dev"}, annotations={"scheduling.k8s.io/group-name": "g"})
    world = World(node("a"), *QUEUES, member).settle()
    assert charged(world.add(manifest(VOLCANO, "PodGroup", "g", spec={"queue": "flat"}))) == "flat"
    assert charged(world.add(manifest(VOLCANO, "PodGroup", "g", spec={}))) == "dev"


def test_pods_follow_a_queue_that_comes_moves_and_goes():
    labels = {YUNIKORN: "root.org.dev"}
    world = World(node("a"), queue("org"), queue("lab"), pod("p", 1, labels=labels))
    assert charged(world) == "default"
    assert charged(world.add(queue("dev", parent="org", limit={"cpu": 1}))) == "dev"
    world.add(pod("q", 1, labels=labels)).settle()
    assert world.report("q").reason == "QueueLimitReached"
    assert charged(world.remove("dev", kind=Queue)) == charged(world, "q") == "default"
    assert charged(world.add(queue("dev", parent="lab"))) == "default"
    assert charged(world.add(queue("dev", parent="org"))) == "dev"
    assert charged(world.restart()) == "dev"


def test_the_label_of_a_workload_that_a_gang_is_inferred_from():
    job, pods = workloads.job("j", 2, 2, labels={KAI: "dev"}), workloads.job_pods("j", (0, 1), 1)
    world = World(node("a"), job, *pods, gangs={"infer": ["Job"]})
    assert charged(world, "j-0") == "default"
    assert charged(world.add(queue("dev")), "j-0") == "dev"
    assert charged(world.remove("dev", kind=Queue), "j-1") == "default"


def test_a_leader_that_waits_takes_its_expected_members_along():
    spec = {"minMember": 1, "minResources": {"cpu": "3"}}
    leader = pod("p", 1, labels={KAI: "dev"}, annotations={"scheduling.k8s.io/group-name": "g"})
    group = manifest(VOLCANO, "PodGroup", "g", spec=spec)
    world = World(node("a"), queue("dev", limit={"cpu": 2}), group, leader).settle()
    assert not world.node("p")
    assert charged(world.remove("dev", kind=Queue)) == "default"


def test_a_new_queue_costs_nothing_for_pods_that_do_not_name_it(monkeypatch):
    pods = [pod(name, 1, labels={KAI: name}) for name in "pqr"]
    world, resolved = World(node("a"), *pods).settle(), []
    resolve = world.ledger.resolved
    monkeypatch.setattr(
        type(world.ledger), "resolved", lambda _, each: resolved.append(each.name) or resolve(each)
    )
    world.add(queue("q")).catch_up()
    assert resolved == ["q"]
