"""DRA claims, from a real API server's point of view."""

import re

import pytest

from berth.kube.client.api import MERGE_PATCH, ApiError, Client
from berth.kube.client.login import Login
from tests import devices as dra
from tests.e2e.cluster import condition, logged
from tests.e2e.policies import unbindable
from tests.objects import (
    HOSTNAME,
    STOP_AFTER,
    container,
    gang,
    manifest,
    node,
    pod,
    priority_class,
    reservation,
    sidecar,
)
from tests.proxy import fail

FOR_EXTENDED = "resource.kubernetes.io/extended-resource-claim"


def on(name):
    return {"nodeSelector": {HOSTNAME: name}}


def asking(name, *requests, constraints=None, config=None, **options):
    """A claim, and a pod of the same name that uses it."""
    claim = dra.claim(name, *requests, constraints=constraints, config=config)
    return claim, dra.pod(name, name, **options)


def numbered(index):
    return f"device.attributes['{dra.DRIVER}'].uuid == 'GPU-{index}'"


def writes(proxy, name):
    """Those of a pod and its claims, each as its method and its kind with any subresource."""
    pattern = rf"(\w+) .*/(pods|resourceclaims)/{name}[^/]*(/.*)?$"
    found = filter(None, (re.match(pattern, each) for each in proxy.writes()))
    return [f"{each[1]} {each[2]}{each[3] or ''}" for each in found]


async def allocation(cluster, name):
    """That of a pod's only claim, once a kubelet has accepted the pod."""
    await cluster.running(name)
    [claim] = await cluster.claims_of(name)
    return claim["status"]["allocation"]


async def deallocated(cluster, name):
    return await cluster.until_object("ResourceClaim", name, lambda claim: not claim["status"])


async def test_claims_are_written_in_full_and_before_the_bindings(cluster, proxy, new_berth):
    of_class, of_claim = dra.opaque({"from": "class"}), dra.opaque({"from": "claim"})
    tolerant = dra.request(tolerations=[dra.toleration("worn")])
    fabric = dra.device_class("fabric", f"device.driver == '{dra.NETWORK_DRIVER}'")
    small = [dra.mig_request("small", count=2), dra.mig_request("large", "3g.20gb")]
    memory = dra.policy("40Gi", "40Gi", minimum="2Gi", step="2Gi")
    await cluster.create(
        *(node(name, zone="z") for name in ("worn", "pair", "shares", "mig")),
        *(dra.gpu_class(config=[of_class]), dra.mig_class(), fabric, dra.claim_template("one")),
        dra.resource_slice("worn", [dra.gpu(0, taints=[dra.taint("worn")])]),
        dra.gpu_slice("pair", 2),
        dra.resource_slice("shares", [dra.shareable_gpu(0, memory)]),
        dra.mig_slice("mig", profiles=["1g.5gb", "3g.20gb"]),
        dra.network_slice("links", [dra.device("link")], {"topology.kubernetes.io/zone": "z"}),
        *asking("named", tolerant, config=[of_claim], **on("worn")),
        *asking("linked", dra.request("link", device_class="fabric")),
        dra.pod("second-user", "linked"),
        *asking("share-a", dra.request(capacity={"memory": "15Gi"}), **on("shares")),
        *asking("share-b", dra.request(capacity={"memory": "24Gi"}), **on("shares")),
        *asking("parts", *small, constraints=[dra.match(f"{dra.DRIVER}/parentUUID")]),
    )
    berth = new_berth(proxy.kubeconfig)
    await berth.start()
    members = gang("train", 2, **on("pair"))
    await cluster.create(*(dra.using(each, templates=["one"]) for each in members))

    assert await allocation(cluster, "named") == {
        "devices": {
            "results": [dra.result("worn", tolerations=[dra.toleration("worn")])],
            "config": [
                of_class | {"source": "FromClass", "requests": ["gpu"]},
                of_claim | {"source": "FromClaim"},
            ],
        },
        "nodeSelector": dra.only_node("worn"),
    }
    claim, user = await cluster.get("ResourceClaim", "named"), await cluster.get("Pod", "named")
    entry = {"resource": "pods", "name": "named", "uid": user["metadata"]["uid"]}
    assert claim["metadata"]["finalizers"] == [dra.FINALIZER]
    assert claim["status"]["reservedFor"] == [entry]
    each_claim = ["PATCH resourceclaims", "PATCH resourceclaims/status"]
    await cluster.running("share-a")
    assert writes(proxy, "share-a") == [*each_claim, "POST pods/binding"]

    for name in ("train-0", "train-1"):
        await cluster.running(name)
    order = [each for each in writes(proxy, "train") if each != "PATCH pods/status"]
    assert (sorted(order[:4]), set(order[4:])) == (sorted(each_claim * 2), {"POST pods/binding"})

    shared = await allocation(cluster, "linked")
    assert shared == await allocation(cluster, "second-user")
    assert shared["nodeSelector"] == dra.node_selector({"topology.kubernetes.io/zone": "z"})

    [a], [b] = [(await allocation(cluster, f"share-{n}"))["devices"]["results"] for n in "ab"]
    assert [each["consumedCapacity"] for each in (a, b)] == [{"memory": "16Gi"}, {"memory": "24Gi"}]
    assert a["shareID"] != b["shareID"]

    parts = (await allocation(cluster, "parts"))["devices"]["results"]
    assert sorted(each["request"] for each in parts) == ["large", "small", "small"]
    await cluster.create(*asking("whole", **on("mig")))
    await cluster.waiting("whole", "Unschedulable")
    await cluster.finish("parts")
    await cluster.running("whole")
    await cluster.until_holds({})
    assert not logged(berth, "error") + logged(berth, "warning")


async def test_a_failed_attempt_gives_its_devices_back(cluster, proxy, new_berth):
    await cluster.create(
        *(dra.gpu_class(), dra.gpu_node("slow", attach="never"), node("plain")),
        *(dra.gpu_slice("plain", 2), *asking("attached", **on("slow"))),
    )
    berth = new_berth(proxy.kubeconfig)
    await berth.start()

    async def attach(how):
        await cluster.patch("Node", "slow", {"metadata": {"annotations": {dra.ATTACH: how}}})

    await cluster.waiting("attached", "BindingDevices", "waiting for Attached")
    await attach("fail")
    await cluster.waiting("attached", "SchedulerError", "reports AttachFailed")
    await deallocated(cluster, "attached")
    assert not proxy.seen("/attached/binding")
    await attach("0s")

    async with unbindable(cluster, "refused"):
        await cluster.create(*asking("refused", **on("plain")))
        await cluster.waiting("refused", "SchedulerError", "not allowed here")
        await deallocated(cluster, "refused")
    written = await allocation(cluster, "attached")
    assert written["devices"]["results"][0]["bindingConditions"] == ["Attached"]
    assert written["allocationTimestamp"]
    await cluster.running("refused")
    assert not logged(berth, "error")


async def test_an_extended_resource_gets_a_claim_on_a_dra_node_only(cluster, proxy, new_berth):
    inits = [sidecar("side", gpu=1), container("init", gpu=2)]
    await cluster.create(
        *(dra.gpu_class(), node("dra"), dra.gpu_slice("dra", 4)),
        pod("p", 1, gpu=2, initContainers=inits),
    )
    berth = new_berth(proxy.kubeconfig)
    await berth.start()
    status = (await cluster.running("p"))["status"]["extendedResourceClaimStatus"]
    [claim] = await cluster.claims_of("p")
    counts = {e["name"]: e["exactly"]["count"] for e in claim["spec"]["devices"]["requests"]}
    assert counts == {
        "container-0-request-0": 1,
        "container-2-request-1": 2,
    }
    assert [(each["containerName"], each["requestName"]) for each in status["requestMappings"]] == [
        ("main", "container-2-request-1"),
        ("side", "container-0-request-0"),
        ("init", "container-2-request-1"),
    ]
    assert writes(proxy, "p") == [
        "PATCH resourceclaims/status",
        "PATCH pods/status",
        "POST pods/binding",
    ]

    proxy.inject("/moved/binding", fail(403))
    await cluster.create(pod("moved", gpu=1))
    await cluster.waiting("moved", "SchedulerError", "injected 403")
    await cluster.patch("Node", "dra", {"spec": {"unschedulable": True}})
    await cluster.waiting("moved", "Unschedulable")
    proxy.heal()
    await cluster.create(node("plugin", gpu=1))
    assert await cluster.bound("moved") == "plugin"
    assert "extendedResourceClaimStatus" not in (await cluster.get("Pod", "moved"))["status"]
    assert [each["metadata"] for each in await cluster.list("ResourceClaim")] == [claim["metadata"]]

    await cluster.delete("Pod", "p", grace=0)
    await cluster.gone("ResourceClaim", claim["metadata"]["name"])

    await cluster.patch("Node", "dra", {"spec": {"unschedulable": False}})
    await cluster.create(pod("wide", gpu=1, initContainers=[container("init", gpu=2)]))
    await cluster.waiting("wide", "SchedulerError", "the devices of only one other container")
    assert not logged(berth, "error")


async def test_promises_reservations_and_written_claims_outlive_a_crash(cluster, new_berth):
    model = dra.pod("r", templates=["one"], **on("held"))
    reserving = reservation("r", model=model)
    reserving["spec"]["template"]["metadata"]["namespace"] = cluster.namespace
    lingers = {"annotations": {STOP_AFTER: "never"}, **on("busy")}
    await cluster.create(
        *(dra.gpu_class(), dra.claim_template("one"), priority_class("high", 100)),
        *(node(name, 2) for name in ("busy", "held", "left")),
        *(dra.gpu_slice("busy", 2), dra.gpu_slice("held"), dra.gpu_slice("left", 3)),
        *asking("spared", dra.request("gpu", 1, numbered(0)), **lingers),
        *asking("victim", dra.request("gpu", 1, numbered(1)), **lingers),
        reserving,
    )
    berth = new_berth()
    await berth.start()
    await cluster.running("victim")
    await cluster.running("spared")
    needy = dra.request("gpu", 1, numbered(1))
    await cluster.create(*asking("urgent", needy, priority_class="high", **on("busy")))
    await cluster.event("victim", "Preempted")
    await cluster.waiting("urgent", "Pipelined")
    held = await cluster.phase("r", "Available", kind="Reservation")
    assert held["status"]["devices"] == [{"driver": dra.DRIVER, "pool": "held", "device": "gpu-0"}]

    berth.kill()
    await cluster.create(*asking("finished"), *asking("undone", cpu=3))
    await cluster.create(dra.claim("theirs"), dra.claim("theirs-too"))
    await cluster.allocate("finished", "left", "gpu-2", pods=["finished"])
    await cluster.allocate("undone", "left", "gpu-1", pods=["undone"])
    for name in ("theirs", "theirs-too"):
        await cluster.allocate(name, "left", "gpu-0")
    await cluster.create(*asking("stranger", **on("held")), *asking("rival", **on("busy")))
    await berth.start()

    await cluster.running("finished")
    assert await cluster.devices_of("finished") == ["left/gpu-2"]
    await deallocated(cluster, "undone")
    assert "left/gpu-0" in (await cluster.event("theirs", "DeviceAllocatedTwice"))["message"]
    assert (await berth.metrics())["berth_overallocated_devices"] == 1

    await cluster.waiting("stranger", "Unschedulable")
    await cluster.create(dra.pod("owner", templates=["one"], labels={"owner": "r"}))
    await cluster.running("owner")
    assert await cluster.devices_of("owner") == ["held/gpu-0"]

    await cluster.delete("Pod", "victim", grace=0)
    await cluster.running("urgent")
    assert await cluster.devices_of("urgent") == ["busy/gpu-1"]
    assert not condition(await cluster.get("Pod", "spared"), "DisruptionTarget")
    assert not logged(berth, "error")


async def test_taint_rules_of_v1alpha3_cover_only_what_they_select(cluster, berth):
    selectors = [{"cel": {"expression": numbered(0)}}]
    await cluster.create(
        dra.taint_rule("by-selector", "broken", selectors=selectors),
        dra.taint_rule("by-class", "broken", deviceClassName="second"),
        dra.taint_rule("by-name", "broken", pool="n1", device="gpu-2"),
        *(dra.gpu_class(), dra.device_class("second", numbered(1))),
        *(node("n1"), dra.gpu_slice("n1", 4)),
    )
    unusable = f'berth_devices{{driver="{dra.DRIVER}",state="unusable"}}'

    async def three_are_tainted():
        return (await berth.metrics()).get(unusable) == 3

    await cluster.until(three_are_tainted)
    await cluster.create(*asking("p"))
    await cluster.running("p")
    assert await cluster.devices_of("p") == ["n1/gpu-3"]


async def only_the_claim_waits(cluster, berth, reason):
    await cluster.create(node("n1", gpu=1), pod("plain", 1), pod("plugin", gpu=1), *asking("p"))
    await berth.start()
    assert (await cluster.bound("plain"), await cluster.bound("plugin")) == ("n1", "n1")
    await cluster.waiting("p", reason)


async def test_a_cluster_need_not_serve_dra(cluster, proxy, new_berth):
    proxy.inject("/apis/resource.k8s.io/", fail(404))
    berth = new_berth(proxy.kubeconfig)
    await only_the_claim_waits(cluster, berth, "WaitingForDevices")
    assert not logged(berth, "error") + logged(berth, "warning")


async def test_the_role_of_an_older_release_still_serves_other_pods(cluster, new_berth):
    role = await cluster.get("ClusterRole", "berth")
    rules = [each for each in role["rules"] if each["apiGroups"] != ["resource.k8s.io"]]
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "older"},
        "subjects": [{"kind": "ServiceAccount", "name": "older", "namespace": cluster.namespace}],
    }
    await cluster.create(
        manifest("v1", "ServiceAccount", "older"),
        manifest(role["apiVersion"], "ClusterRole", "older", rules=rules),
        manifest(role["apiVersion"], "ClusterRoleBinding", "older", **binding),
    )
    berth = new_berth(await cluster.plane.kubeconfig_for(cluster.namespace, "older"))
    await only_the_claim_waits(cluster, berth, "KindUnavailable")
    assert not logged(berth, "error")


async def test_the_account_can_only_protect_claims_and_keep_its_own(cluster, account):
    tenants = dra.claim("tenants", labels={"kept": "1"})
    tenants["metadata"]["finalizers"] = ["example.com/stay"]
    await cluster.create(tenants)
    claims = await cluster.path("ResourceClaim")
    async with Client(await Login.load(account)) as api:

        async def patch(**metadata):
            body = {"metadata": metadata}
            await api.send("PATCH", f"{claims}/tenants", body, content_type=MERGE_PATCH)

        async def enforced():
            try:
                await api.send("POST", claims, dra.claim("any"), query={"dryRun": "All"})
            except ApiError as error:
                return "only the claims of a pod's extended resources" in str(error)

        await cluster.until(enforced)
        await api.send("POST", claims, dra.claim("own", annotations={FOR_EXTENDED: "true"}))
        await api.send("DELETE", f"{claims}/own")
        with pytest.raises(ApiError, match="only the claims"):
            await api.send("DELETE", f"{claims}/tenants")
        await patch(finalizers=["example.com/stay", dra.FINALIZER])
        for change in (
            {"annotations": {FOR_EXTENDED: "true"}},
            {"labels": {"kept": None}},
            {"finalizers": [dra.FINALIZER]},
            {"finalizers": ["example.com/stay", "example.com/another"]},
        ):
            with pytest.raises(ApiError, match="may change only"):
                await patch(**change)
