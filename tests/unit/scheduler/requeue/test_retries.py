"""A waiting pod is tried again at once when something could help it, and otherwise not at all."""

import pytest

from berth.model.objects import Node
from berth.model.storage import PV, VolumeAttachment
from berth.model.times import NEVER
from berth.scheduler.actions import allocate
from tests.objects import ZONE, claim, namespace, node, pod, storage_class, taint
from tests.placing import (
    DRIVER,
    NO_PROVISIONER,
    apart,
    attach_limit,
    attachment,
    beside,
    bound_claim,
    capacity,
    csi_driver,
    free_volume,
    spread,
    term,
)
from tests.world import World

WEB = {"app": "web"}
TEAM = {"namespaceSelector": {"matchLabels": {"team": "a"}}}
EBS = [{"name": "disk", "awsElasticBlockStore": {"volumeID": "vol"}}]


def old(**options):
    return pod("old", node="a", **options)


def adding(*manifests):
    return lambda world: world.add(*manifests)


def removing(name, **kind):
    return lambda world: world.remove(name, **kind)


FULL = [old(cpu=4), pod("p", cpu=1)]
REPELLED = [old(affinity=apart(term("web"))), pod("p", labels=WEB)]
SHUNS = [old(labels=WEB), pod("p", affinity=apart(term("web")))]
SEEKS = [old(), pod("p", affinity=beside(term("web")))]
SKEWED = [
    node("b", zone="b", unschedulable=True),
    old(labels=WEB),
    pod("p", labels=WEB, **spread("web")),
]
WANTS = [claim("data", "disk"), pod("p", claims=["data"])]
LOCAL = [storage_class("disk", provisioner=NO_PROVISIONER), *WANTS]
NO_SPACE = [storage_class("disk", provisioner=DRIVER), csi_driver(), *WANTS]
ONE_SLOT = [attach_limit("a", 1), *bound_claim("data"), *bound_claim("other"), WANTS[1]]
SLOT_TAKEN = [*ONE_SLOT, old(claims=["other"])]
LINGERS = [*ONE_SLOT, attachment("pv-other", "a")]

# What keeps pod p waiting beside node a, and the change that lets it go.
CASES = {
    "a node is added": (FULL, adding(node("b"))),
    "a node grows": (FULL, adding(node("a", cpu=8))),
    "a pod leaves": (FULL, removing("old")),
    "a pod finishes": (FULL, lambda world: world.change("old", phase="Succeeded")),
    "a pod shrinks": (FULL, adding(old(cpu=1))),
    "a port is freed": ([old(ports=[80]), pod("p", ports=[80])], removing("old")),
    "a node is uncordoned": ([node("a", unschedulable=True), pod("p")], adding(node("a"))),
    "a taint goes": ([node("a", taints=[taint("k")]), pod("p")], adding(node("a"))),
    "a toleration is added": (
        [node("a", taints=[taint("k")]), pod("p")],
        adding(pod("p", tolerations=[{"operator": "Exists"}])),
    ),
    "a node is labelled": ([pod("p", nodeSelector={ZONE: "b"})], adding(node("a", zone="b"))),
    "the pod that repels it leaves": (REPELLED, removing("old")),
    "it loses the label that is repelled": (REPELLED, adding(pod("p"))),
    "the pod that it shuns leaves": (SHUNS, removing("old")),
    "the pod that it shuns is relabelled": (SHUNS, adding(old())),
    "a pod that repels it leaves another node of the zone": (
        [
            node("b", zone="a", unschedulable=True),
            pod("old", node="b", affinity=apart(term("web", ZONE))),
            pod("p", labels=WEB),
        ],
        removing("old"),
    ),
    "the pod that it seeks is bound": (SEEKS, adding(pod("web", labels=WEB))),
    "a pod gets the label that it seeks": (SEEKS, adding(old(labels=WEB))),
    "it becomes the first of its kind": (
        [
            node("b", unschedulable=True),
            pod("old", node="b", labels=WEB),
            pod("p", labels=WEB, affinity=beside(term("web"))),
        ],
        removing("old"),
    ),
    "a namespace gets the label that it seeks": (
        [
            namespace("red"),
            old(labels=WEB, namespace="red"),
            pod("p", affinity=beside(term("web", **TEAM))),
        ],
        adding(namespace("red", {"team": "a"})),
    ),
    "its namespace loses the label that is repelled": (
        [
            namespace("default", {"team": "a"}),
            old(affinity=apart(term("web", **TEAM))),
            pod("p", labels=WEB),
        ],
        adding(namespace("default")),
    ),
    "the crowded zone loses a pod": (SKEWED, removing("old")),
    "the empty zone gains a pod": (SKEWED, adding(pod("web", labels=WEB, node="b"))),
    "the empty zone goes": (SKEWED, removing("b", kind=Node)),
    "its claim is created": ([WANTS[1]], adding(*bound_claim("data"))),
    "its claim is bound": ([claim("data"), WANTS[1]], adding(*bound_claim("data"))),
    "its volume appears": ([bound_claim("data")[1], WANTS[1]], adding(bound_claim("data")[0])),
    "its class is created": (WANTS, adding(storage_class("disk"))),
    "a volume becomes available": (LOCAL, adding(free_volume("pv", "disk"))),
    "a volume grows": (
        [*LOCAL, free_volume("pv", "disk", "1Mi")],
        adding(free_volume("pv", "disk")),
    ),
    "a pod that assumed the volume goes": (
        [claim("other", "disk"), pod("old", claims=["other"]), free_volume("pv", "disk"), *LOCAL],
        lambda world: world.remove("old").change("pv", PV, claim=None),
    ),
    "capacity is reported": (NO_SPACE, adding(capacity("disk", "a", "1Gi"))),
    "the driver stops reporting capacity": (NO_SPACE, adding(csi_driver(reports_capacity=False))),
    "the attach limit rises": (SLOT_TAKEN, adding(attach_limit("a", 2))),
    "a pod with a volume leaves": (SLOT_TAKEN, removing("old")),
    "a volume is detached": (LINGERS, removing("pv-other-a", kind=VolumeAttachment)),
    "an attached volume is deleted": (LINGERS, removing("pv-other", kind=PV)),
    "the single user of its claim leaves": (
        [*bound_claim("data", access="ReadWriteOncePod"), old(claims=["data"]), WANTS[1]],
        removing("old"),
    ),
    "the user of its disk leaves": ([old(volumes=EBS), pod("p", volumes=EBS)], removing("old")),
}

each_case = pytest.mark.parametrize(("manifests", "change"), CASES.values(), ids=CASES)


def waiting(manifests):
    """Holds against starvation are off, as they would give the pod a timer."""
    world = World(node("a", zone="a"), *manifests, starvation={"maxHolds": 0}).wait(60)
    assert not placed(world)
    return world


def placed(world):
    return world.node("p") or "p" in world.holds().get("assumed", ())


@each_case
def test_a_pod_is_placed_without_delay_when(manifests, change):
    assert placed(change(waiting(manifests)).settle())


@each_case
def test_a_pod_is_not_tried_again_before(manifests, change, monkeypatch):
    world, tried, attempt = waiting(manifests), [], allocate.schedule_job
    monkeypatch.setattr(
        allocate,
        "schedule_job",
        lambda context, each: (tried.append(each.name), attempt(context, each)),
    )
    world.change("a", Node).add(pod("bystander"), claim("unrelated"), storage_class("unrelated"))
    world.wait(300)
    assert "bystander" in tried
    assert "p" not in tried


def test_nothing_is_due_while_nothing_changes():
    assert waiting(REPELLED).scheduler.next_cycle_at == NEVER
