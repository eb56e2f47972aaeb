"""Topologies, inferred gangs and leaders on a real API server, under Berth's own account."""

import json

import pytest

from berth.sandbox.fleet import fleet
from berth.sandbox.install import shipped
from tests import fabric
from tests import workloads as w
from tests.e2e.cluster import condition
from tests.e2e.test_commands import berth_as
from tests.fabric import REQUIRED, blocks, hyper_node, racks, topology
from tests.groups import members, volcano_group
from tests.objects import RUN_FOR, deployment, gang, job, manifest, node, pod

COMPAT = shipped("crds") / "compat"
KINDS = {
    "LeaderWorkerSet": ("leaderworkerset.x-k8s.io/v1", "Namespaced"),
    "PyTorchJob": ("kubeflow.org/v1", "Namespaced"),
    "MPIJob": ("kubeflow.org/v2beta1", "Namespaced"),
    "Topology": ("kueue.x-k8s.io/v1beta1", "Cluster"),
    "HyperNode": ("topology.volcano.sh/v1alpha1", "Cluster"),
}


def definition(kind):
    """With no schema, as the least that another project's CRD could be."""
    api_version, scope = KINDS[kind]
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s".replace("ys", "ies")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
    return manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec
    )


@pytest.fixture
async def define(cluster):
    """Installs CRDs by kind, and stand-ins by the names of their files."""
    made = []

    async def install(*kinds):
        for each in kinds:
            made.append(
                json.dumps(definition(each)) if each in KINDS else (COMPAT / each).read_text()
            )
            await cluster.kubectl("create", "--filename=-", stdin=made[-1])
        cluster.kinds.clear()

    yield install
    await cluster.kubectl("delete", "--filename=-", stdin="\n---\n".join(["", *made]))


async def create_with_pods(cluster, owner, *pods):
    """The pods get the owner's real UID, or no owner: the garbage collector runs here."""
    uid = (
        owner
        and (await cluster.create(owner | {"metadata": owner["metadata"] | {"uid": None}}))[
            "metadata"
        ]["uid"]
    )
    for each in pods:
        [reference] = each["metadata"].pop("ownerReferences")
        if owner and reference["kind"] == owner["kind"]:
            each["metadata"]["ownerReferences"] = [reference | {"uid": uid}]
    if pods:
        await cluster.create(*pods)


async def names(cluster, count):
    async def all_there():
        found = sorted(each["metadata"]["name"] for each in await cluster.list("Pod"))
        return len(found) == count and found

    return await cluster.until(all_there, f"{count} pods")


async def test_the_example_runs_in_segments_on_the_sandboxs_fabric(cluster, berth):
    nodes = {each["metadata"]["name"]: each["metadata"]["labels"] for each in fleet(16)}
    await cluster.create(*fleet(16))
    await cluster.kubectl("apply", f"--filename={shipped('manifests') / 'examples/topology.yaml'}")
    placed = [nodes[await cluster.bound(name)] for name in await names(cluster, 4)]
    rack = [each["sandbox.berth.dev/rack"] for each in placed]
    assert (rack[::2], len({each["sandbox.berth.dev/block"] for each in placed})) == (rack[1::2], 1)
    with pytest.raises(Exception, match="a nodeLabel of its own"):
        await cluster.create(topology("rack", "rack"))


async def test_other_projects_topologies_are_read_in_the_version_that_is_served(
    cluster, define, new_berth
):
    await define("Topology", "HyperNode", "volcano-podgroups.yaml")
    await cluster.create(*blocks(x=(1,), y=(1,)), hyper_node("top", 1, "x00", "y00"))
    await cluster.create(topology("block", "rack", api_version=KINDS["Topology"][0]))
    await new_berth().start()
    await cluster.create(*gang("g", 2, 4, annotations=REQUIRED))
    await cluster.waiting("g-0", "Unschedulable", "In the best rack, x/0, g-1 does not fit")
    shown = await berth_as(cluster.plane.kubeconfig, "explain", "g-0", "-n", cluster.namespace)
    assert b"room found for 1" in shown.stdout
    group = volcano_group("v", 2, networkTopology={"highestTierAllowed": 1})
    await cluster.create(group, *members("volcano", "v", 2, 4))
    assert {await cluster.bound("v-0"), await cluster.bound("v-1")} == {"x00", "y00"}


async def test_koordinators_group_gets_its_status_with_no_subresource(cluster, define, berth):
    await define("koordinator-podgroups.yaml")
    group = manifest("scheduling.sigs.k8s.io/v1alpha1", "PodGroup", "g", spec={"minMember": 2})
    labels = {"pod-group.scheduling.sigs.k8s.io": "g"}
    await cluster.create(node("n1"), group, *(pod(f"g-{n}", 4, labels=labels) for n in range(2)))
    await cluster.waiting("g-0", "Unschedulable")
    await cluster.create(node("n2"))
    await cluster.phase("g", "Running", kind="PodGroup.scheduling.sigs.k8s.io")


async def test_the_pods_of_an_annotated_deployment_are_a_gang(cluster, berth):
    workload = deployment(pod("g", 4), 2)
    workload["metadata"]["annotations"] = {"scheduling.volcano.sh/group-min-member": "2"}
    await cluster.create(node("n1"), workload)
    for name in (pods := await names(cluster, 2)):
        await cluster.waiting(name, "Unschedulable", "no room for all 2")
    shown = await berth_as(cluster.plane.kubeconfig, "explain", pods[0], "-n", cluster.namespace)
    assert b"no room for all 2" in shown.stdout
    await cluster.create(node("n2"))
    assert {await cluster.bound(name) for name in pods} == {"n1", "n2"}


@pytest.mark.berth(config={"gangs": {"infer": w.INFER}})
async def test_gangs_are_inferred_from_kinds_that_are_installed_later(cluster, define, berth):
    await define("PyTorchJob", "MPIJob")
    await cluster.create(*racks(a=1, b=2))
    job = w.pytorch_job("g", 1, annotations=REQUIRED)
    await create_with_pods(
        cluster, job, *w.pytorch_pods("g", "master", [0]), *w.pytorch_pods("g", "worker", [0])
    )
    assert [await cluster.bound(name) for name in ("g-master-0", "g-worker-0")] == ["b0", "b1"]
    await create_with_pods(cluster, w.mpi_job("m", 2), *w.mpi_workers("m", 1))
    await cluster.waiting("m-worker-0", "WaitingForGang", "needs 3 members")
    edit = {"spec": {"mpiReplicaSpecs": {"Worker": {"replicas": 1}, "Launcher": None}}}
    await cluster.patch("MPIJob", "m", edit)
    assert await cluster.bound("m-worker-0") == "a0"


@pytest.mark.berth(config={"gangs": {"infer": ["Job"]}})
async def test_a_job_runs_as_a_gang_and_finishes_its_last_wave(cluster, berth):
    await cluster.create(
        node("n1"), job(pod("g", 4, annotations={RUN_FOR: "100ms"}), 3, parallelism=2)
    )
    await cluster.waiting((await names(cluster, 2))[0], "Unschedulable", "no room for all 2")
    await cluster.create(node("n2"))
    await cluster.until_object("Job", "g", lambda each: each["status"]["succeeded"] == 3)


@pytest.mark.berth(config={"gangs": {"infer": w.INFER}})
async def test_room_is_held_behind_a_leader_over_a_crash(cluster, define, berth):
    await define("LeaderWorkerSet")
    await cluster.create(*racks(a=1, b=2))
    owner = w.leader_worker_set("g", 2, policy="LeaderReady", annotations=REQUIRED)
    await create_with_pods(cluster, owner, *w.lws_pods("g", 0, 2, [0]))
    assert await cluster.bound("g-0-0") == "b0"
    berth.kill()
    await cluster.create(pod("rival", 4, nodeSelector={"rack": "b"}))
    await berth.start()
    await cluster.waiting("rival", "Unschedulable")
    shown = await berth_as(cluster.plane.kubeconfig, "holds", "-o", "json")
    assert b'"kind": "expected-member"' in shown.stdout
    await create_with_pods(cluster, None, *w.lws_pods("g", 0, 2, [1]))
    assert await cluster.bound("g-0-1") == "b1"
    await cluster.until_object(
        "Pod", "g-0-0", lambda p: "expected" not in condition(p, "berth.dev/Record")["message"]
    )


@pytest.mark.berth(config={"gangs": {"restartAfter": "0s"}})
async def test_a_stuck_gang_is_made_anew_by_its_controller_in_another_rack(cluster, berth):
    wishes = REQUIRED | fabric.berth(gang="g", gang_min=2, gang_when_stuck="restart")
    await cluster.create(*racks(a=2), deployment(pod("g", 4, annotations=wishes, grace=1), 2))
    first, _ = [(name, await cluster.bound(name)) for name in await names(cluster, 2)]
    await cluster.patch("Node", first[1], {"spec": {"unschedulable": True}})
    await cluster.delete("Pod", first[0], grace=0)

    async def stuck():
        return (await berth.metrics())["berth_stuck_gangs"] == 1

    async def moved():
        return sorted(p["spec"].get("nodeName", "") for p in await cluster.list("Pod")) == [
            "b0",
            "b1",
        ]

    await cluster.until(stuck)
    await cluster.create(*racks(b=2))
    await cluster.until(moved)
    assert (await berth.metrics())['berth_evictions_total{reason="GangRestarted"}'] == 1
