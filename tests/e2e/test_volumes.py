"""Volumes with the real PV controller and the sandbox's provisioner."""

from tests import objects
from tests.e2e.cluster import condition
from tests.objects import SELECTED_NODE, ZONE, claim, node, pod, storage_class, volume
from tests.placing import NO_PROVISIONER, apart, spread, term


async def test_a_stateful_set_comes_up_across_zones_and_returns_to_its_volumes(cluster, berth):
    nodes = [node(f"{zone}{index}", zone=zone) for zone in "ab" for index in range(3)]
    model = pod("db", cpu=1, affinity=apart(term("db")), **spread("db"))
    workload = objects.stateful_set(
        model, 4, claims=[claim("data", "disk")], podManagementPolicy="Parallel"
    )
    await cluster.create(*nodes, storage_class("disk"), workload)
    places = [(await cluster.running(f"db-{index}"))["spec"]["nodeName"] for index in range(4)]
    assert len(set(places)) == 4
    assert sorted(name[0] for name in places) == ["a", "a", "b", "b"]
    for index, place in enumerate(places):
        bound = await cluster.get("PersistentVolumeClaim", f"data-db-{index}")
        spec = (await cluster.get("PersistentVolume", bound["spec"]["volumeName"]))["spec"]
        [only] = spec["nodeAffinity"]["required"]["nodeSelectorTerms"]
        assert only["matchExpressions"] == [{"key": ZONE, "operator": "In", "values": [place[0]]}]

    await cluster.patch("Node", places[0], {"spec": {"unschedulable": True}})
    await cluster.create(pod("marker", nodeSelector={objects.HOSTNAME: places[0]}))
    await cluster.waiting("marker", message="unschedulable")
    await cluster.delete("Pod", "db-0", grace=0)
    again = await cluster.bound("db-0")
    assert again[0] == places[0][0]
    assert again not in places
    await cluster.until_holds({})


async def test_existing_and_ephemeral_volumes_are_bound(cluster, berth):
    scratch = {"volumeClaimTemplate": {"spec": claim("scratch", "disk")["spec"]}}
    await cluster.create(
        node("a", zone="a"),
        node("b", zone="b"),
        storage_class("local", provisioner=NO_PROVISIONER),
        storage_class("disk"),
        pod("static", claims=["data"]),
        pod("ephemeral", volumes=[{"name": "scratch", "ephemeral": scratch}]),
    )
    await cluster.waiting("static", "WaitingForVolume", '"data" not found')
    event = await cluster.event("static", "AssumePodError")
    assert event["type"] == "Warning"
    assert '"data" not found' in event["message"]

    data = await cluster.create(claim("data", "local"))
    await cluster.waiting("static", "Unschedulable", 'volumes to bind for claim "data"')
    await cluster.create(volume("pv", "local", node="b"))
    assert await cluster.bound("static") == "b"
    stored = await cluster.get("PersistentVolume", "pv")
    assert stored["spec"]["claimRef"]["uid"] == data["metadata"]["uid"]
    assert stored["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] == "yes"
    await cluster.running("ephemeral")
    await cluster.until_holds({})


async def test_a_slow_or_refusing_provisioner_keeps_nobody_else_waiting(cluster, berth):
    await cluster.create(
        node("a", cpu=1, zone="a"),
        node("b", cpu=1, zone="b"),
        storage_class("slow", parameters={"delay": "1h"}),
        storage_class("broken", parameters={"refuse-on": "*"}),
        storage_class("picky", parameters={"refuse-on": "a"}),
        *(claim(name, name) for name in ("slow", "broken", "picky")),
        pod("slow", cpu=1, claims=["slow"], nodeSelector={ZONE: "a"}),
    )
    await cluster.waiting("slow", "BindingVolumes", "Placed on a")
    await cluster.create(pod("broken", cpu=1, claims=["broken"]))
    event = await cluster.event("broken", "PodVolumesBindFailure")
    assert event["type"] == "Warning"
    assert '"broken" was refused by its provisioner for node b' in event["message"]
    await cluster.create(pod("rival", cpu=1))
    assert await cluster.bound("rival") == "b"
    await cluster.until_holds({"assumed": 1})

    await cluster.delete("Pod", "slow")
    await cluster.until_object(
        "Pod", "broken", lambda each: "for node a" in condition(each, "PodScheduled")["message"]
    )
    await cluster.delete("Pod", "broken")
    await cluster.until_holds({})

    # Node a is the emptier, so it is tried first.
    await cluster.create(pod("picky", claims=["picky"]))
    assert await cluster.bound("picky") == "b"
    assert await cluster.events("picky", "PodVolumesBindFailure")
    picky = await cluster.get("PersistentVolumeClaim", "picky")
    assert picky["metadata"]["annotations"][SELECTED_NODE] == "b"
