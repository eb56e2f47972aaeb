"""The simulated kubelets and drivers, against the real API server and controllers."""

import asyncio

import pytest

from berth.kube.client.api import ApiError, Client
from berth.kube.client.login import Login
from berth.sandbox.mirror import Mirror
from tests import devices, objects
from tests.e2e.cluster import condition
from tests.objects import (
    EXIT_CODE,
    HOSTNAME,
    READY,
    RUN_FOR,
    SELECTED_NODE,
    STOP_AFTER,
    ZONE,
    claim,
    container,
    node,
    pod,
    sidecar,
    storage_class,
)

DEFAULT = "default-scheduler"


async def test_a_bare_node_becomes_ready_and_untainted(cluster):
    await cluster.create(objects.manifest("v1", "Node", "bare"))
    ready = await cluster.until_object(
        "Node", "bare", lambda node: condition(node, "Ready")["status"] == "True"
    )
    assert "taints" not in ready["spec"]


async def test_a_pod_starts_once_its_node_exists_and_turns_ready_when_told(cluster):
    inits = [container("setup"), sidecar()]
    await cluster.create(pod("web", node="a", annotations={READY: "false"}, initContainers=inits))
    await cluster.create(node("a"))
    started = await cluster.running("web")
    states = [[*each["state"]] for each in started["status"]["initContainerStatuses"]]
    assert states == [["terminated"], ["running"]]
    assert condition(started, "Ready")["status"] == "False"

    await cluster.patch("Pod", "web", {"metadata": {"annotations": {READY: None}}})
    ready = await cluster.until_object(
        "Pod", "web", lambda pod: condition(pod, "Ready")["status"] == "True"
    )
    assert ready["status"]["startTime"] == started["status"]["startTime"]


async def test_pods_end_as_their_annotations_and_deadlines_say(cluster):
    await cluster.create(
        node("a"),
        pod("good", node="a", annotations={RUN_FOR: "100ms"}),
        pod("bad", node="a", annotations={RUN_FOR: "0s", EXIT_CODE: "3"}),
        pod("late", node="a", activeDeadlineSeconds=1),
        pod("typo", node="a", annotations={RUN_FOR: "soon"}),
    )
    await cluster.phase("good", "Succeeded")
    bad, late, typo = [
        (await cluster.phase(n, "Failed"))["status"] for n in ("bad", "late", "typo")
    ]
    assert bad["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    assert late["reason"] == "DeadlineExceeded"
    assert RUN_FOR in typo["message"]


async def test_a_deleted_pod_stays_for_its_grace_period(cluster):
    await cluster.create(
        node("a"),
        pod("slow", node="a", grace=3600),
        pod("hung", node="a", grace=1, annotations={STOP_AFTER: "never"}),
        pod("prompt", node="a", grace=3600, annotations={STOP_AFTER: "10ms"}),
        pod("brief", node="a", grace=2),
    )
    for name in ("slow", "hung", "prompt", "brief"):
        await cluster.running(name)
        await cluster.delete("Pod", name)
    await cluster.gone("Pod", "prompt")
    await cluster.gone("Pod", "brief")
    left = {each["metadata"]["name"]: each["status"]["phase"] for each in await cluster.list("Pod")}
    assert left == {"slow": "Running", "hung": "Running"}

    await cluster.delete("Pod", "slow", grace=1)
    await cluster.gone("Pod", "slow")


async def test_a_terminating_pod_takes_room_and_a_finished_one_does_not(cluster):
    await cluster.create(node("a", cpu=2), pod("leaving", cpu=1, node="a", grace=3600))
    await cluster.create(pod("done", cpu=1, node="a"))
    await cluster.finish("done")
    await cluster.delete("Pod", "leaving")
    await cluster.create(pod("large", cpu=2, node="a"), pod("small", cpu=1, node="a"))

    assert (await cluster.phase("large", "Failed"))["status"]["reason"] == "OutOfcpu"
    await cluster.running("small")
    assert [(each.pod, each.node) for each in cluster.unexpected_refusals()] == [("large", "a")]
    cluster.expect_refusal("large")


async def test_kubelets_carry_on_after_the_api_server_restarts(cluster):
    await cluster.create(
        node("a", cpu=2), pod("old", cpu=1, node="a"), pod("kept", cpu=1, node="a")
    )
    await cluster.running("old")
    await cluster.running("kept")
    await cluster.plane.restart_api_server()
    await cluster.delete("Pod", "old", grace=0)
    await cluster.create(pod("new", cpu=1, node="a"))
    await cluster.running("new")

    cluster.expect_refusal("extra")
    await cluster.create(pod("extra", cpu=1, node="a"))
    assert (await cluster.phase("extra", "Failed"))["status"]["reason"] == "OutOfcpu"


async def test_a_mirror_reports_what_it_missed_with_removals_first(cluster):
    seen = []
    mirror = Mirror(
        cluster.api,
        "/api/v1/nodes",
        changed=lambda node: seen.append("+" + node["metadata"]["name"]),
        removed=lambda node: seen.append("-" + node["metadata"]["name"]),
    )

    async def follow_until(count):
        task = asyncio.create_task(mirror.run())
        await cluster.until(lambda: len(seen) >= count)
        task.cancel()

    await cluster.create(node("kept"), node("old"))
    await follow_until(2)
    await cluster.create(node("new"))
    await cluster.delete("Node", "old")
    await follow_until(4)
    assert seen == ["+kept", "+old", "-old", "+new"]


async def test_workloads_come_up_and_jobs_complete(cluster, kube_scheduler):
    batch = pod("batch", scheduler=DEFAULT, annotations={RUN_FOR: "100ms"})
    await cluster.create(
        node("a", zone="east"),
        storage_class("disk"),
        objects.deployment(pod("web", scheduler=DEFAULT), 2),
        objects.stateful_set(pod("db", scheduler=DEFAULT), 2, claims=[claim("data", "disk")]),
        objects.job(batch, 3, completionMode="Indexed"),
    )
    for kind, name in (("Deployment", "web"), ("StatefulSet", "db")):
        await cluster.until_object(kind, name, lambda item: item["status"]["readyReplicas"] == 2)
    done = await cluster.until_object("Job", "batch", lambda job: condition(job, "Complete"))
    assert done["status"]["completedIndexes"] == "0-2"


@pytest.mark.parametrize(
    ("settings", "selected", "place"),
    [
        ({}, {SELECTED_NODE: "a"}, (ZONE, "east")),
        ({"parameters": {"topology": "hostname"}}, {SELECTED_NODE: "a"}, (HOSTNAME, "a")),
        ({"mode": "Immediate", "parameters": {"refuse-on": "a"}}, None, (ZONE, "west")),
    ],
)
async def test_a_volume_lives_as_long_as_its_claim(cluster, settings, selected, place):
    await cluster.create(node("a", zone="east"), node("b", zone="west"))
    await cluster.create(storage_class("disk", **settings))
    await cluster.create(claim("data", "disk", annotations=selected))
    name = (await cluster.phase("data", "Bound", kind="PersistentVolumeClaim"))["spec"][
        "volumeName"
    ]

    affinity = (await cluster.get("PersistentVolume", name))["spec"]["nodeAffinity"]
    [expression] = affinity["required"]["nodeSelectorTerms"][0]["matchExpressions"]
    assert (expression["key"], *expression["values"]) == place

    await cluster.delete("PersistentVolumeClaim", "data")
    await cluster.gone("PersistentVolume", name)


async def test_a_class_can_be_slow_unwilling_or_misspelt(cluster):
    await cluster.create(node("a"))
    classes = {"slow": {"delay": "1h"}, "full": {"refuse-on": "*"}, "typo": {"dealy": "1s"}}
    for name, parameters in classes.items():
        await cluster.create(storage_class(name, parameters=parameters))
        await cluster.create(claim(name, name, annotations={SELECTED_NODE: "a"}))

    await cluster.until_object(
        "PersistentVolumeClaim", "full", lambda c: SELECTED_NODE not in c["metadata"]["annotations"]
    )
    assert "dealy" in (await cluster.event("typo", "ProvisioningFailed"))["message"]
    assert await cluster.list("PersistentVolume") == []


async def test_the_driver_serves_kube_scheduler_and_leaves_what_is_not_its_own(
    cluster, kube_scheduler
):
    own_class = devices.mig_class(config=[devices.opaque({"mine": True})])
    own_slice = devices.resource_slice("whole", [devices.device("nic")], driver="example.com")
    halves = devices.claim_template("half", devices.request(capacity={"memory": "20Gi"}))
    await cluster.create(
        own_class,
        own_slice,
        devices.gpu_node("whole", 2, attach="0s"),
        devices.gpu_node("shared", 1, "shareable"),
        devices.gpu_node("split", 2, "mig"),
        devices.gpu_node("typo", 1, "shared"),
        halves,
        devices.claim_template("small", devices.mig_request(count=7)),
    )
    assert "gpu-mode" in (await cluster.event("typo", "InvalidAnnotation"))["message"]

    async def slices_are(*nodes):
        return sorted(at["spec"]["nodeName"] for at in await cluster.list("ResourceSlice")) == [
            *nodes
        ]

    await cluster.until(lambda: slices_are("shared", "split", "split", "whole", "whole"))
    on = {at: {"scheduler": DEFAULT, "nodeSelector": {HOSTNAME: at}} for at in ("whole", "shared")}
    await cluster.create(
        pod("classic", gpu=2, **on["whole"]),
        *(devices.pod(name, templates=["half"], **on["shared"]) for name in ("left", "right")),
        devices.pod("seven", templates=["small"], scheduler=DEFAULT),
    )
    for name in ("classic", "left", "right", "seven"):
        await cluster.running(name)
    assert await cluster.devices_of("classic") == ["whole/gpu-0", "whole/gpu-1"]
    assert await cluster.devices_of("left") == await cluster.devices_of("right") == ["shared/gpu-0"]

    await cluster.delete("Node", "whole")
    await cluster.patch("Node", "split", {"metadata": {"annotations": {devices.GPU_MODE: None}}})
    await cluster.until(lambda: slices_are("shared", "split", "whole"))
    assert await cluster.get("ResourceSlice", own_slice["metadata"]["name"])
    assert (await cluster.get("DeviceClass", devices.MIG_CLASS))["spec"] == own_class["spec"]


async def test_a_pod_is_refused_a_device_that_is_allocated_twice(cluster):
    await cluster.create(node("a"), devices.gpu_slice("a"))
    cluster.expect_refusal("second")
    for name, phase in (("first", "Running"), ("second", "Failed")):
        await cluster.create(devices.claim(name), devices.pod(name, name))
        await cluster.allocate(name, "a", "gpu-0", pods=[name])
        await cluster.bind(name, "a")
        status = (await cluster.phase(name, phase))["status"]
    assert status["message"].startswith("Pod was rejected: Device gpu.nvidia.com/a/gpu-0")
    assert [(each.pod, each.reason) for each in cluster.kubelets.refusals] == [
        ("second", "FailedPrepareDynamicResources")
    ]


async def test_the_driver_fails_a_binding_condition_once_it_is_asked_to(cluster):
    conditions = {"bindingConditions": ["Up"], "bindingFailureConditions": ["Down"]}
    await cluster.create(node("a", annotations={devices.ATTACH: "never"}), devices.claim("c"))
    await cluster.allocate("c", "a", devices.result("a", **conditions))
    await cluster.patch("Node", "a", {"metadata": {"annotations": {devices.ATTACH: "fail"}}})
    answered = await cluster.until_object("ResourceClaim", "c", lambda c: c["status"]["devices"])
    [answer] = answered["status"]["devices"][0]["conditions"]
    assert (answer["type"], answer["status"]) == ("Down", "True")


async def test_a_service_account_may_do_only_what_it_was_granted(cluster):
    await cluster.create(objects.manifest("v1", "ServiceAccount", "nobody"))
    login = await Login.load(await cluster.plane.kubeconfig_for(cluster.namespace, "nobody"))
    async with Client(login) as api:
        with pytest.raises(ApiError, match='nobody" cannot list resource "pods"'):
            await api.items("/api/v1/pods")
