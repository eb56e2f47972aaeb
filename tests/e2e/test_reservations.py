"""Reservations on a real API server: schemas, annotations, placeholders, sets and Koordinator's."""

import json

import pytest
import yaml

from berth.kube.client.api import ApiError
from berth.sandbox.errors import SandboxError
from berth.sandbox.install import shipped
from tests.e2e.cluster import condition
from tests.objects import namespace, node, operating_pod, owned_by, pod, reservation
from tests.reserving import (
    ALLOCATED,
    KOORDINATOR,
    koordinators,
    owner,
    requiring,
    reservation_set,
    reusable,
)

THEIRS = f"Reservation.{KOORDINATOR}"


async def available(cluster, name, kind="Reservation"):
    return await cluster.phase(name, "Available", kind=kind)


async def until_status(cluster, name, test, kind="Reservation"):
    return (await cluster.until_object(kind, name, lambda each: test(each["status"])))["status"]


def names(status):
    return sorted(each["name"] for each in status.get("currentOwners", ()))


def link(held):
    return {key: held["metadata"][key] for key in ("name", "uid")}


async def test_the_schemas_refuse_what_they_can_and_explain_themselves(cluster):
    noon = "2030-01-01T12:00:00Z"
    for spec, complaint in (
        ({"owners": []}, "owners: Invalid value"),
        ({"owners": None}, "owners: Required value"),
        ({"owners": [{}]}, r"owners\[0\]: Invalid value"),
        ({"template": None}, "template: Required value"),
        ({"ttl": "1y"}, "ttl: Invalid value"),
        ({"ttl": "-1h"}, "ttl: Invalid value"),
        ({"expires": "Monday"}, "expires: Invalid value"),
        ({"allocatePolicy": "Loose"}, "allocatePolicy: Unsupported value"),
        ({"backing": "Pod", "allocateOnce": False}, "backing: Pod needs allocateOnce"),
        ({"startsAt": noon, "expires": noon}, "expires must be after startsAt"),
        ({"onNodeLoss": "Wait"}, "onNodeLoss: Unsupported value"),
        ({"evictAtStart": True}, "evictAtStart needs startsAt"),
    ):
        single, several = reservation("r", 1), reservation_set("s", 1, 1)
        single["spec"] |= spec
        several["spec"]["template"]["spec"] |= spec
        for manifest in (single, several):
            with pytest.raises(ApiError, match=complaint):
                await cluster.create(manifest)
    with pytest.raises(SandboxError, match="at most 63 characters"):
        await cluster.kubectl("apply", "-f-", stdin=json.dumps(reservation_set("s" * 64, 1, 1)))
    assert "wins over ttl" in await cluster.kubectl(
        "explain", "reservations.berth.dev.spec.expires"
    )
    assert "all or none" in await cluster.kubectl("explain", "reservationsets.spec.replicas")


async def test_only_a_binding_charges_a_pod_even_across_a_crash(cluster, berth):
    await cluster.create(node("n1", 8), reusable("r", 4))
    claim = {ALLOCATED: json.dumps(link(await available(cluster, "r")))}
    await cluster.create(
        owner("honest", 1),
        owner("preset", 1, node="n1", annotations=claim),
        owner("edited", 1, node="n1"),
        pod("stranger", 1, annotations=claim),
    )
    await cluster.patch("Pod", "edited", {"metadata": {"annotations": claim}})
    stranger = await cluster.running("stranger")
    assert stranger["metadata"]["annotations"][ALLOCATED] == ""
    await until_status(cluster, "r", lambda status: names(status) == ["honest"])

    # As if Berth had crashed between the Binding and the status. Later edits do no harm.
    berth.kill()
    wiped = {"status": {"currentOwners": None, "allocated": None}}
    await cluster.patch("Reservation", "r", wiped, subresource="status")
    await cluster.kubectl("annotate", "pod", "honest", "note=later")
    await berth.start()
    status = await until_status(cluster, "r", names)
    assert (names(status), status["allocated"]) == (["honest"], {"cpu": "1"})
    await cluster.finish("honest")
    await until_status(cluster, "r", lambda status: not {"currentOwners", "allocated"} & {*status})

    # The limit that the manual states: rewritten managedFields work, but only for an owner.
    entry = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    rewritten = {"metadata": {"managedFields": [entry | {"fieldsV1": {"f:spec": {}}}]}}
    for name in ("stranger", "edited"):
        await cluster.patch("Pod", name, {"metadata": {"annotations": claim}})
        await cluster.patch("Pod", name, rewritten)
    assert names(await until_status(cluster, "r", names)) == ["edited"]


@pytest.mark.berth(config={"reservations": {"keepEnded": "1s"}})
async def test_bad_ones_say_so_beside_ones_that_resize_and_expire(cluster, berth):
    bad_owners = {"berth.dev/reservation-owners": "[{"}
    await cluster.create(
        node("n1", 4),
        reservation("bad", "lots"),
        operating_pod("bad-pod", owner="r", annotations=bad_owners),
        reservation("brief", 99, ttl="1s"),
        reservation("r", 2),
    )
    await available(cluster, "r")
    for asked, reason, held in ((3, "Resized", "3"), (5, "InsufficientRoom", "3")):
        await cluster.patch("Reservation", "r", {"spec": reservation("r", asked)["spec"]})
        found = await cluster.until_object(
            "Reservation", "r", lambda r, reason=reason: condition(r, "Resized")["reason"] == reason
        )
        assert found["status"]["allocatable"] == {"cpu": held}
    assert "is not a quantity" in (await cluster.event("bad", "FailedScheduling"))["message"]
    assert (await cluster.event("bad-pod", "InvalidAnnotation"))["type"] == "Warning"
    table = await cluster.kubectl("get", "reservations.berth.dev", "-owide")
    assert "It cannot grow" in table
    assert "is not a quantity" in table
    await cluster.gone("Reservation", "brief")
    await cluster.delete("Node", "n1")
    await cluster.gone("Reservation", "r")
    await cluster.until_holds({})


async def test_a_placeholder_shows_the_room_to_others_and_is_handed_over(
    cluster, berth, kube_scheduler
):
    async def placeholder(test):
        async def found():
            pods = await cluster.list("Pod", "berth.dev/placeholder", namespace="strict")
            return next(filter(test, pods), None)

        return await cluster.until(found)

    made = reservation("r", model=pod("r", 3, "1Gi", gpu=1), backing="Pod")
    made["spec"]["template"]["metadata"]["namespace"] = "strict"
    await cluster.create(made)
    assert '"strict" not found' in (await cluster.event("r", "FailedCreate"))["message"]
    await cluster.create(namespace("strict", {"pod-security.kubernetes.io/enforce": "restricted"}))
    await placeholder(lambda each: condition(each, "PodScheduled").get("reason") == "Unschedulable")
    await cluster.create(node("n1", 4, gpu=1))
    first = await placeholder(lambda each: each["status"]["phase"] == "Running")
    await cluster.delete("Pod", first["metadata"]["name"], namespace="strict")
    await placeholder(lambda each: link(each) != link(first) and each["spec"].get("nodeName"))
    await cluster.until_holds({"reservation": 1})

    await cluster.create(pod("theirs", 2, scheduler="default-scheduler"))
    await cluster.waiting("theirs", "Unschedulable", "Insufficient cpu")
    await cluster.delete("Pod", "theirs")
    await cluster.create(owner("o", 3, gpu=1))
    await cluster.running("o")
    assert names((await cluster.phase("r", "Succeeded", kind="Reservation"))["status"]) == ["o"]
    await cluster.until_holds({})
    assert await cluster.list("Pod", namespace="strict") == []


async def test_the_example_set_is_booked_scaled_started_and_deleted(cluster, berth):
    def gpu_node(name, rack):
        return node(name, 32, "256Gi", 8, labels={"sandbox.berth.dev/rack": rack})

    async def until_set(test):
        return await until_status(cluster, "monday-training", test, "ReservationSet")

    example = shipped("manifests") / "examples" / "reservation-set.yaml"
    nodes = [gpu_node(f"a{index}", "a") for index in range(7)]
    await cluster.create(namespace("team-vision"), *nodes, gpu_node("b0", "b"))
    await cluster.kubectl("apply", "-f", example)
    assert (await until_set(lambda status: "no room" in status["message"]))["placed"] == 0
    await cluster.create(gpu_node("a7", "a"))
    assert (await until_set(lambda status: status["placed"] == 8))["phase"] == "Waiting"

    await cluster.kubectl("scale", "reservationset", "monday-training", "--replicas=2")
    now = {"spec": {"template": {"spec": {"startsAt": None}}}}
    await cluster.patch("ReservationSet", "monday-training", now)
    await until_set(lambda status: status["available"] == status["replicas"] == 2)
    await cluster.create(pod("job", gpu=8, namespace="team-vision", annotations=requiring()))
    assert (await cluster.bound("job", namespace="team-vision")).startswith("a")
    await cluster.kubectl("delete", "-f", example)
    await cluster.until_holds({})


@pytest.fixture
async def koordinator_crd(cluster):
    """Installs or removes it."""
    definition = shipped("crds") / "compat" / "koordinator-reservations.yaml"
    name = yaml.safe_load(definition.read_text())["metadata"]["name"]

    async def switch(*, installed):
        if installed:
            await cluster.kubectl("apply", "-f", definition)
            await cluster.until_object(
                "CustomResourceDefinition",
                name,
                lambda d: condition(d, "Established")["status"] == "True",
            )
        else:
            await cluster.kubectl("delete", "--ignore-not-found", "-f", definition)

    yield switch
    await switch(installed=False)


async def test_koordinators_crd_may_come_before_or_after_berth_and_go(
    cluster, new_berth, koordinator_crd
):
    await koordinator_crd(installed=True)
    await cluster.create(node("n1", 4), koordinators("theirs", 3, "koord-scheduler"))
    placed = {"status": {"phase": "Available", "nodeName": "n1", "allocatable": {"cpu": "3"}}}
    before = await cluster.patch(THEIRS, "theirs", placed, subresource="status")
    await cluster.create(koordinators("r", 1), pod("stranger", 2))
    await new_berth().start()
    held = await available(cluster, "r", THEIRS)
    await cluster.waiting("stranger", "Unschedulable")
    await cluster.create(owner("o", 1, annotations=requiring(KOORDINATOR, name="r")))
    assert names((await cluster.phase("r", "Succeeded", kind=THEIRS))["status"]) == ["o"]
    annotations = (await cluster.get("Pod", "o"))["metadata"]["annotations"]
    assert json.loads(annotations[f"{KOORDINATOR}/reservation-allocated"]) == link(held)
    assert ALLOCATED not in annotations
    assert await cluster.get(THEIRS, "theirs") == before

    await koordinator_crd(installed=False)
    await cluster.bound("stranger")
    await cluster.until_holds({})

    await koordinator_crd(installed=True)
    await cluster.create(koordinators("later", 1))
    await available(cluster, "later", THEIRS)
    labels = {f"{KOORDINATOR}/operating-mode": "Reservation"}
    owners = {f"{KOORDINATOR}/reservation-owners": json.dumps(owned_by("warm"))}
    giver = await cluster.create(pod("warm", 1, node="n2", labels=labels, annotations=owners))
    await cluster.create(node("n2", 1))
    await cluster.running("warm")
    await cluster.create(owner("heir", 1, of="warm", annotations=requiring(KOORDINATOR)))
    claimed = await cluster.until_object(
        "Pod", "warm", lambda p: p["metadata"]["deletionTimestamp"]
    )
    assert "heir" in claimed["metadata"]["annotations"][f"{KOORDINATOR}/reservation-current-owner"]
    await cluster.berth.restart()
    await cluster.delete("Pod", "warm", grace=0)
    annotations = (await cluster.running("heir"))["metadata"]["annotations"]
    assert json.loads(annotations[f"{KOORDINATOR}/reservation-allocated"]) == link(giver)
