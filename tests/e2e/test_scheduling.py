"""`berth run` on a real API server: binding, waiting, promises and the plainest Reservation."""

import json

from tests.e2e.cluster import condition
from tests.objects import STOP_AFTER, deployment, node, operating_pod, pod, reservation

STUCK = {STOP_AFTER: "never"}


async def test_it_binds_its_own_pods_and_leaves_no_trace(cluster, berth):
    await cluster.create(
        node("n1", 4),
        pod("theirs", 1, scheduler="default-scheduler"),
        pod("ours", 1, annotations={"kopf.zalando.org/last-handled-configuration": "not json"}),
    )
    assert await cluster.bound("ours") == "n1"
    event = await cluster.event("ours", "Scheduled")
    assert event["message"] == f"Successfully assigned {cluster.namespace}/ours to n1"
    assert event["reportingComponent"] == "berth"
    theirs, ours = await cluster.get("Pod", "theirs"), await cluster.get("Pod", "ours")
    assert "nodeName" not in theirs["spec"]
    assert not condition(theirs, "PodScheduled")
    assert len(ours["metadata"]["annotations"]) == 1
    assert "finalizers" not in ours["metadata"]
    assert all(json.loads(line)["level"] == "info" for line in berth.log.splitlines())


async def test_a_pod_says_why_it_waits_and_binds_when_another_schedulers_pod_ends(cluster, berth):
    await cluster.create(node("n1", 4), pod("theirs", 3, node="n1", scheduler="other"))
    await cluster.running("theirs")
    await cluster.create(pod("ours", 2))
    message = "0/1 nodes are available: 1 Insufficient cpu."
    await cluster.waiting("ours", "Unschedulable", message)
    assert (await cluster.event("ours", "FailedScheduling"))["message"] == message
    await cluster.finish("theirs")
    assert await cluster.bound("ours") == "n1"


async def test_a_deployment_comes_up(cluster, berth):
    await cluster.create(node("n1", 4), node("n2", 4), deployment(pod("web", 1), replicas=8))
    await cluster.until_object("Deployment", "web", lambda d: d["status"]["readyReplicas"] == 8)


async def test_a_promise_outlives_a_restart_and_room_that_comes_free_in_parts(cluster, berth):
    await cluster.create(node("n1", 4), *(pod(name, 2, annotations=STUCK) for name in "ab"))
    for name in "ab":
        await cluster.running(name)
        await cluster.delete("Pod", name)
    await cluster.create(pod("big", 4))
    promised = await cluster.waiting("big", "Pipelined")
    assert promised["status"]["nominatedNodeName"] == "n1"

    berth.kill()
    await cluster.delete("Pod", "a", grace=0)
    await cluster.create(pod("small", 1))
    await berth.restart()
    await cluster.waiting("small", "Unschedulable")
    await cluster.until_holds({"pipelined": 1})

    await cluster.delete("Pod", "b", grace=0)
    assert await cluster.bound("big") == "n1"
    await cluster.until_holds({})


async def test_a_promise_that_moves_leaves_no_nomination_behind(cluster, berth):
    await cluster.create(node("n1", 4), pod("old", 4, annotations=STUCK))
    await cluster.running("old")
    await cluster.delete("Pod", "old")
    await cluster.create(pod("new", 4))
    await cluster.waiting("new", "Pipelined")
    await cluster.create(node("n2", 4))
    assert await cluster.bound("new") == "n2"
    await cluster.until_object("Pod", "new", lambda p: "nominatedNodeName" not in p["status"])


async def test_a_reservation_is_held_against_others_and_consumed_by_its_owner(cluster, berth):
    await cluster.create(node("n1", 4), reservation("r", 3))
    held = await cluster.phase("r", "Available", kind="Reservation")
    assert held["status"]["allocatable"] == {"cpu": "3"}
    await cluster.create(pod("stranger", 2))
    await cluster.waiting("stranger", "Unschedulable")

    await cluster.create(pod("owner", 2, labels={"owner": "r"}))
    used = await cluster.phase("r", "Succeeded", kind="Reservation")
    assert [each["name"] for each in used["status"]["currentOwners"]] == ["owner"]
    annotations = (await cluster.get("Pod", "owner"))["metadata"]["annotations"]
    link = json.loads(annotations["berth.dev/reservation-allocated"])
    assert link == {"name": "r", "uid": held["metadata"]["uid"]}
    assert await cluster.bound("stranger") == "n1"
    await cluster.until_holds({})


async def test_an_operating_pod_is_a_hold_until_it_is_deleted(cluster, berth):
    await cluster.create(node("n1", 4), operating_pod("warm", 2, owner="x", grace=0))
    await cluster.until_holds({"operating-pod": 1})
    await cluster.delete("Pod", "warm")
    await cluster.until_holds({})


async def test_what_vanished_while_the_api_server_was_away_is_released(cluster, berth):
    await cluster.create(node("n1", 4), operating_pod("warm", 4, owner="x"), pod("next", 4))
    await cluster.until_holds({"operating-pod": 1})
    await cluster.waiting("next")
    berth.pause()
    await cluster.plane.restart_api_server()
    await cluster.delete("Pod", "warm", grace=0)
    # The new server's watch history starts after the deletion, so no event can tell of it.
    await cluster.plane.restart_api_server()
    berth.resume()
    assert await cluster.bound("next") == "n1"
    await cluster.until_holds({})


async def test_sigterm_stops_it_cleanly(berth):
    await berth.stop()
    assert berth.process.exit_code == 0
    assert all(json.loads(line)["level"] == "info" for line in berth.log.splitlines())
