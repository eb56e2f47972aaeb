"""What autoscalers see, as the API server stores it. None of them runs here."""

import time

import pytest

from berth.model.times import timestamp
from berth.sandbox.install import shipped
from tests.e2e.cluster import condition
from tests.groups import members, volcano_group
from tests.objects import container, manifest, node, pod, reservation

POD_GROUPS = f"--filename={shipped('crds') / 'compat' / 'volcano-podgroups.yaml'}"
KEEP = {"karpenter.sh/do-not-disrupt": "true"}


@pytest.fixture
async def pod_groups(cluster):
    await cluster.kubectl("create", POD_GROUPS)
    await cluster.kind("PodGroup.scheduling.volcano.sh")
    yield
    await cluster.kubectl("delete", POD_GROUPS)


def asks_for_a_node(found):
    reason = condition(found, "PodScheduled").get("reason")
    return reason == "Unschedulable" and "nominatedNodeName" not in found["status"]


async def placeholders(cluster, count, test=lambda _: True):
    async def all_there():
        found = await cluster.list("Pod", "berth.dev/placeholder")
        return len(found) == count and all(map(test, found)) and [found]

    return (await cluster.until(all_there, f"{count} placeholders"))[0]


async def until_backed(cluster, reason):
    found = await cluster.until_object(
        "Reservation", "r", lambda each: condition(each, "Backed")["reason"] == reason, reason
    )
    return found["status"]["phase"], condition(found, "Backed")


@pytest.mark.berth(config={"autoscaling": {"nominateHolds": "known-start"}})
async def test_a_gangs_missing_members_and_a_held_pod_ask_for_nodes(cluster, pod_groups, berth):
    await cluster.create(
        node("n1", 4),
        volcano_group("etl", 1, minResources={"cpu": "7", "pods": "4"}),
        *members("volcano", "etl", 1, 1),
    )
    assert asks_for_a_node(await cluster.waiting("etl-0", "Unschedulable"))
    for each in await placeholders(cluster, 3, asks_for_a_node):
        assert each["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "2"}
        assert [owner["name"] for owner in each["metadata"]["ownerReferences"]] == ["etl-0"]
    await cluster.create(node("n2", 4))
    await cluster.bound("etl-0")
    await placeholders(cluster, 0)

    pool = {"pool": "large"}
    await cluster.create(node("n3", 16, labels=pool), pod("old", 8, node="n3"))
    await cluster.create(
        pod("big", 16, nodeSelector=pool, annotations={"berth.dev/hold-after": "1s"})
    )
    assert asks_for_a_node(await cluster.waiting("big", "Unschedulable", "n3"))
    await cluster.create(pod("rival", 8, nodeSelector=pool))
    await cluster.waiting("rival", "Unschedulable", "held for another job")
    await cluster.create(node("n4", 16, labels=pool))
    assert [await cluster.bound("big"), await cluster.bound("rival")] == ["n4", "n3"]


async def test_a_booking_is_backed_within_its_namespaces_limits(cluster, berth):
    default = {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    await cluster.create(
        node("n1", 4),
        manifest("v1", "LimitRange", "default", spec=default),
        manifest("v1", "ResourceQuota", "none", spec={"hard": {"pods": "0"}}),
    )
    await cluster.until_object("ResourceQuota", "none", lambda found: found["status"]["used"])
    sized = {"resources": {"requests": {"cpu": "3"}, "limits": {"cpu": "4"}}}
    model = pod("r", annotations=KEEP, containers=[container() | sized])
    booked = reservation("r", model=model, backing="Pod", startsAt=timestamp(time.time() + 86400))
    booked["spec"]["template"]["metadata"]["namespace"] = cluster.namespace
    await cluster.create(booked)
    phase, backed = await until_backed(cluster, "FailedCreate")
    assert (phase, backed["status"]) == ("Waiting", "False")
    assert "exceeded quota: none" in backed["message"]

    await cluster.delete("ResourceQuota", "none")
    await until_backed(cluster, "Backed")
    [empty] = await placeholders(cluster, 1)
    assert empty["spec"]["nodeName"] == "n1"
    assert empty["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "0"
    assert KEEP.items() <= empty["metadata"]["annotations"].items()
    whole = container() | {"resources": {"limits": {"cpu": "4"}}}
    await cluster.create(pod("borrower", containers=[whole], activeDeadlineSeconds=600))
    await cluster.running("borrower")
    await cluster.finish("borrower")

    await cluster.patch("Reservation", "r", {"spec": {"startsAt": timestamp(time.time())}})
    await cluster.gone("Pod", empty["metadata"]["name"])
    [full] = await placeholders(cluster, 1, lambda each: each["status"]["phase"] == "Running")
    assert full["spec"]["containers"][0]["resources"] == sized["resources"]
    assert KEEP.items() <= full["metadata"]["annotations"].items()
    assert (await until_backed(cluster, "Backed"))[0] == "Available"
