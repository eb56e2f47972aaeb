"""Operating pods on a real API server: every way out, and the hand-over."""

import asyncio
import json

import pytest

from berth.sandbox.install import shipped
from tests.objects import STOP_AFTER, manifest, namespace, node, operating_pod, pod
from tests.reserving import ALLOCATED, owner, requiring, reusable

MODE = "berth.dev/operating-mode"
CLAIM = "berth.dev/reservation-current-owner"


def consumers(reservation):
    return {each["name"] for each in reservation["status"]["currentOwners"]}


async def evict(cluster, name):
    eviction = manifest("policy/v1", "Eviction", name)
    await cluster.api.send("POST", await cluster.path("Pod", f"{name}/eviction"), eviction)


async def relabel(cluster, name, mode):
    await cluster.patch("Pod", name, {"metadata": {"labels": {MODE: mode}}})


async def replace(cluster, name):
    await cluster.delete("Pod", name, grace=0)
    await cluster.create(pod(name, node="n1"))


EXITS = {
    "deleted": lambda cluster, name: cluster.delete("Pod", name),
    "forced": lambda cluster, name: cluster.delete("Pod", name, grace=0),
    "evicted": evict,
    "succeeded": lambda cluster, name: cluster.finish(name),
    "failed": lambda cluster, name: cluster.finish(name, 1),
    "unlabelled": lambda cluster, name: relabel(cluster, name, None),
    "runnable": lambda cluster, name: relabel(cluster, name, "Runnable"),
    "replaced": replace,
}
ANNOTATIONS = ("absent", "malformed", "valid")


def leaver(road, annotation):
    """Only a Binding makes the annotation valid, so that pod is scheduled into a Reservation."""
    host = "doomed" if road == "node" else "n1"
    options = {
        "absent": {"node": host},
        "malformed": {"node": host, "annotations": {ALLOCATED: "{"}},
        "valid": {"labels": {"owner": host}},
    }[annotation]
    place = "doomed" if road == "namespace" else None
    return operating_pod(f"{road}-{annotation}", 1, owner="x", namespace=place, grace=1, **options)


@pytest.mark.parametrize("down", [False, True], ids=["running", "down"])
async def test_every_exit_ends_with_no_hold(cluster, berth, down):  # koordinator#1341
    roads = (*EXITS, "node", "namespace")
    await cluster.create(namespace("doomed"))
    for name in ("n1", "doomed"):
        await cluster.create(node(name, 64), reusable(name, model=pod(name, 16, node=name)))
        await cluster.phase(name, "Available", kind="Reservation")
    await cluster.create(*(leaver(road, each) for road in roads for each in ANNOTATIONS))
    await cluster.until_holds({"operating-pod": 3 * len(roads), "reservation": 2})
    await cluster.until_object("Reservation", "n1", lambda r: len(consumers(r)) == len(roads) - 1)

    if down:
        berth.kill()
    await cluster.delete("Node", "doomed")
    await cluster.delete("Namespace", "doomed")
    await asyncio.gather(
        *(leave(cluster, f"{road}-{each}") for road, leave in EXITS.items() for each in ANNOTATIONS)
    )
    for each in ANNOTATIONS:
        await cluster.gone("Pod", f"namespace-{each}", namespace="doomed")
    if down:
        await berth.start()
    await cluster.until_holds({"reservation": 1})
    still_running = {"runnable-valid", "unlabelled-valid"}
    await cluster.until_object("Reservation", "n1", lambda r: consumers(r) == still_running)
    await cluster.delete("Reservation", "n1")
    await cluster.until_holds({})
    assert (await berth.metrics())["berth_ledger_drift_total"] == 0


async def test_a_restart_resumes_or_undoes_what_a_claim_began(cluster, new_berth):
    heir = await cluster.create(node("n1", 8), owner("heir", 4, annotations=requiring()))
    for name, uid in (("claimed", heir["metadata"]["uid"]), ("abandoned", "gone")):
        annotations = {CLAIM: json.dumps({"name": "heir", "uid": uid}), STOP_AFTER: "never"}
        await cluster.create(operating_pod(name, 4, owner="r", node="n1", annotations=annotations))
        await cluster.running(name)
    berth = new_berth()
    await berth.start()
    await cluster.waiting("heir", "Pipelined", "by hand-over")
    await cluster.event("claimed", "HandedOver")
    await cluster.until_object(
        "Pod", "abandoned", lambda p: CLAIM not in p["metadata"]["annotations"]
    )

    berth.kill()
    await cluster.delete("Pod", "claimed", grace=0)
    await cluster.create(pod("stranger", 4))
    await berth.start()
    annotations = (await cluster.running("heir"))["metadata"]["annotations"]
    assert json.loads(annotations[ALLOCATED])["name"] == "claimed"
    await cluster.waiting("stranger", "Unschedulable")
    await cluster.until_holds({"operating-pod": 1})


async def test_the_example_warm_pool_hands_over_and_fills_up_again(cluster, berth):
    async def until_ready(name, count):
        await cluster.until_object(
            "Deployment", name, lambda d: d["status"]["readyReplicas"] == count, namespace="default"
        )

    await cluster.create(node("n1", 8))
    await cluster.plane.kubectl("apply", "-f", shipped("manifests") / "examples" / "warm-pool.yaml")
    await until_ready("warm-pool", 2)
    await cluster.plane.kubectl("scale", "deployment", "notebook", "--replicas=1")
    await until_ready("notebook", 1)
    await cluster.until_holds({"operating-pod": 1})
    await cluster.create(node("n2", 8))
    await cluster.until_holds({"operating-pod": 2})
