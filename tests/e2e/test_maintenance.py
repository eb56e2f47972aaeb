"""Maintenance windows and failing nodes, on a real API server."""

import time

from berth.model.times import timestamp
from tests.e2e.cluster import condition
from tests.groups import budget
from tests.objects import (
    HOSTNAME,
    gang,
    maintenance_window,
    manifest,
    node,
    pod,
    reservation,
    template,
)

WINDOW = "MaintenanceWindow"


def daemon_set(name):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(pod(name), app=name)}
    spec["template"]["spec"]["nodeSelector"] = {HOSTNAME: "n1"}
    return manifest("apps/v1", "DaemonSet", name, spec=spec)


async def until_in_the_way(cluster, expected):
    def says_so(window):
        return {e["name"]: e["reason"] for e in window["status"]["inTheWay"]} == expected

    return await cluster.until_object(WINDOW, "w", says_so, f"to list {expected}")


async def until_on(cluster, name, host):
    def is_there(found):
        return (found["status"]["phase"], found["status"]["nodeName"]) == ("Available", host)

    await cluster.until_object("Reservation", name, is_there, f"to be available on {host}")


async def test_a_window_empties_its_nodes_and_gives_them_back(cluster, berth):
    in_rack = {"nodeSelector": {"rack": "a"}, "grace": 0}
    await cluster.create(node("n1", 4, labels={"rack": "a"}), node("n2", 3), daemon_set("agent"))
    await cluster.create(pod("guarded", 1, node="n1", labels={"app": "guarded"}, grace=0))
    await cluster.create(budget("guarded", minAvailable=1), *gang("train", 2, 2, grace=0))
    members = {await cluster.bound(name): name for name in ("train-0", "train-1")}
    agent = await cluster.pod_of("agent")
    await cluster.running(agent)

    tomorrow = timestamp(time.time() + 86400)
    await cluster.create(maintenance_window("w", tomorrow, "2d", evict=True, rack="a"))
    due = dict.fromkeys(("guarded", members["n1"]), "ToBeEvicted")
    status = (await until_in_the_way(cluster, due))["status"]
    assert (status["phase"], status["nodes"], status["remaining"]) == ("Pending", 1, 2)
    assert status["emptyAt"] == tomorrow
    await cluster.create(pod("long", **in_rack), pod("short", activeDeadlineSeconds=600, **in_rack))
    await cluster.waiting("long", "Unschedulable", f"MaintenanceWindow w closes n1 from {tomorrow}")
    await cluster.running("short")

    await cluster.patch(WINDOW, "w", {"spec": {"startsAt": timestamp(time.time() + 1)}})
    for name in (*members.values(), "short"):
        await cluster.gone("Pod", name)
        await cluster.event(name, "Maintenance")
    window = await until_in_the_way(cluster, {"guarded": "DisruptionBudget"})
    assert condition(window, "Drained")["status"] == "False"
    assert "emptyAt" not in window["status"]

    await cluster.patch("PodDisruptionBudget", "guarded", {"spec": {"minAvailable": 0}})
    window = await cluster.until_object(
        WINDOW, "w", lambda found: condition(found, "Drained")["status"] == "True", "to be drained"
    )
    assert (window["status"]["phase"], window["status"]["remaining"]) == ("Active", 0)
    assert "inTheWay" not in window["status"]
    assert {each["metadata"]["name"] for each in await cluster.list("Pod")} == {agent, "long"}
    await cluster.waiting("long", "Unschedulable", "MaintenanceWindow w closes n1 until")

    await cluster.patch(WINDOW, "w", {"spec": {"duration": "2s"}})
    assert await cluster.bound("long") == "n1"
    await cluster.phase("w", "Finished", kind=WINDOW)
    await cluster.until_holds({})


async def test_a_reservation_leaves_a_cordoned_node_and_outlives_a_deleted_one(cluster, berth):
    await cluster.create(node("n1", 4), reservation("r", 4, onNodeLoss="Replace"))
    await until_on(cluster, "r", "n1")
    await cluster.patch("Node", "n1", {"spec": {"unschedulable": True}})
    await cluster.until_object(
        "Reservation", "r", lambda found: condition(found, "NodeSchedulable")["status"] == "False"
    )
    await cluster.create(node("n2", 5))
    await until_on(cluster, "r", "n2")
    assert "n1" in (await cluster.event("r", "Moved"))["message"]

    await cluster.create(reservation("plain", 1))
    await until_on(cluster, "plain", "n2")
    await cluster.create(node("n3", 5))
    await cluster.delete("Node", "n2")
    await until_on(cluster, "r", "n3")
    await cluster.phase("plain", "Failed", kind="Reservation")
    await cluster.create(pod("owner", 4, labels={"owner": "r"}))
    assert await cluster.bound("owner") == "n3"
