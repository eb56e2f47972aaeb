"""Fields that Kubernetes 1.34 does not store, so they are tested from the parsers on."""

import pytest

from berth.kube import kinds
from berth.model.storage import PVC
from tests.objects import claim, container, manifest, node, pod, storage_class, taint, volume
from tests.world import World, stored

STORAGE = "storage.k8s.io/v1"
DRIVER = "disk.sandbox.berth.dev"


@pytest.mark.parametrize(
    ("operator", "tolerated", "tainted", "runs"),
    [
        ("Gt", "900", "950", True),
        ("Gt", "900", "900", False),
        ("Gt", "900", "1000", True),
        ("Gt", "-5", "0", True),
        ("Lt", "900", "99", True),
        ("Lt", "900", "900", False),
        ("Lt", "900", "950", False),
        ("Gt", "900", "0950", False),
        ("Gt", "900", "high", False),
        ("Lt", "900", None, False),
        ("Gt", "900", str(2**63), False),
    ],
)
def test_a_toleration_compares_numbers(operator, tolerated, tainted, runs):
    toleration = {"key": "sla", "operator": operator, "value": tolerated}
    world = World(node("n1", taints=[taint("sla", tainted)]), pod("p", 1, tolerations=[toleration]))
    assert bool(world.settle().node("p")) == runs


@pytest.mark.parametrize(
    ("spec", "actual", "allocated", "pending", "counted"),
    [
        ("1", "3", "1", None, 3000),
        ("3", "1", "1", "Deferred", 3000),
        ("1", "1", "2", None, 2000),
        ("9", "2", "2", "Infeasible", 2000),
    ],
)
def test_a_pod_level_resize_counts_the_larger_size(spec, actual, allocated, pending, counted):
    status = {
        "resources": {"requests": {"cpu": actual, "memory": "9Gi"}},
        "allocatedResources": {"cpu": allocated},
        "conditions": [{"type": "PodResizePending", "reason": pending}] if pending else [],
    }
    resized = pod("p", "100m", "1Gi", node="n1", pod_resources={"cpu": spec}) | {"status": status}
    assert kinds.parse(stored(resized)).requests == {"cpu": counted, "memory": 2**30, "pods": 1}


def declaring(name, *features):
    made = node(name)
    made["status"]["declaredFeatures"] = list(features)
    return made


@pytest.mark.parametrize(
    ("feature", "spec"),
    [
        ("UserNamespacesHostNetworkSupport", {"hostNetwork": True, "hostUsers": False}),
        (
            "RestartAllContainersOnContainerExits",
            {
                "initContainers": [
                    container(restartPolicyRules=[{"action": "RestartAllContainers"}])
                ]
            },
        ),
        (
            "VolumeBindMountOptions",
            {"containers": [container(volumeMounts=[{"bindMountOptions": ["noexec"]}])]},
        ),
    ],
)
def test_a_pod_waits_for_a_node_that_declares_what_it_uses(feature, spec):
    world = World(node("old"), declaring("new", "Other"), pod("p", **spec), pod("plain")).settle()
    assert "2 node(s) didn't match Pod's required features" in world.report("p").message
    assert world.node("plain")
    assert world.add(declaring("new", "Other", feature)).settle().node("p") == "new"
    assert World(node("old"), pod("p", **spec)).settle().node("p") == "old"


def installed(name, *drivers):
    return manifest(STORAGE, "CSINode", name, spec={"drivers": [{"name": d} for d in drivers]})


def driver(*, required):
    return manifest(STORAGE, "CSIDriver", DRIVER, spec={"preventPodSchedulingIfMissing": required})


@pytest.mark.parametrize("bound", [True, False])
@pytest.mark.parametrize("remedy", [installed("n2", "other", DRIVER), driver(required=False)])
def test_a_driver_can_keep_its_pods_off_nodes_that_lack_it(bound, remedy):
    world = World(node("n1"), node("n2"), installed("n2", "other"), driver(required=True))
    world.add(storage_class("fast", provisioner=DRIVER), claim("data", "fast"), volume("pv"))
    if bound:
        world.change("data", PVC, volume="pv", bound=True)
    world.add(pod("p", 1, claims=["data"]), pod("plain", 1)).settle()
    assert f"2 node(s) didn't have the CSI driver {DRIVER} installed" in world.report("p").message
    assert world.node("plain")

    world.add(remedy).settle()
    placed = world.node("p") or world.get("data", PVC).selected_node
    assert placed == "n2" if remedy["kind"] == "CSINode" else placed
