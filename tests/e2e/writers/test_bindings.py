"""The writer of Bindings, on a real API server."""

import json
import time
from datetime import datetime

import pytest

from berth.model.times import timestamp
from tests.e2e.cluster import condition
from tests.e2e.writers.harness import Writers, before, connect
from tests.objects import STOP_AFTER, node, pod, reservation
from tests.proxy import Detour, drop, fail
from tests.reserving import ALLOCATED, owner

BINDING = "^POST .*/pods/p/binding$"
STATUS = "^PATCH .*/pods/p/status$"


@pytest.fixture
async def writers(cluster, proxy):
    async with connect(proxy) as api:
        yield Writers(cluster, api)


@pytest.fixture
async def decided(cluster, writers):
    """Pod `p` is to be bound to `n1`, which it fills."""
    await cluster.create(node("n1", 4), pod("p", 4))
    await writers.decide()


async def node_of(cluster, name="p"):
    return (await cluster.get("Pod", name))["spec"].get("nodeName")


async def annotations(cluster):
    return (await cluster.get("Pod", "p"))["metadata"].get("annotations", {})


async def touch(cluster):
    await cluster.patch("Pod", "p", {"metadata": {"labels": {"at": str(time.time_ns())}}})


async def failure(cluster, writers):
    """What `p` says once the scheduler has heard that its bind failed."""
    await writers.settle()
    found = await cluster.waiting("p", "SchedulerError", "binding to node n1 failed")
    return condition(found, "PodScheduled")["message"]


async def room_is_free(cluster, writers):
    """Whether a pod that needs all of `n1` is bound there."""
    await cluster.create(pod("next", 4))
    await writers.settle()
    return await node_of(cluster, "next") == "n1"


async def test_a_pod_is_bound_by_one_write_and_gets_an_event(cluster, proxy, writers, decided):
    await writers.write()
    assert await node_of(cluster) == "n1"
    assert len(proxy.seen(BINDING)) == 1
    assert not proxy.seen("^PATCH .*/pods/p$")
    (event,) = await cluster.events("p", "Scheduled")
    assert event["message"] == f"Successfully assigned {cluster.namespace}/p to n1"


async def test_the_binding_names_the_reservation(cluster, proxy, writers):
    held = await cluster.create(node("n1", 4), reservation("r", 4))
    await writers.settle()
    await cluster.create(owner("p", 4))
    await writers.settle()
    assert await node_of(cluster) == "n1"
    source = json.loads((await annotations(cluster))[ALLOCATED])
    assert source == {"name": "r", "uid": held["metadata"]["uid"]}
    assert not proxy.seen("^PATCH .*/pods/p$")


async def test_the_binding_blanks_a_reservation_that_the_pod_made_up(cluster, writers):
    forged = {ALLOCATED: json.dumps({"name": "r", "uid": "made-up"})}
    await cluster.create(node("n1", 4), pod("p", 4, annotations=forged))
    await writers.settle()
    assert await node_of(cluster) == "n1"
    assert (await annotations(cluster))[ALLOCATED] == ""


async def test_the_binding_says_until_when_room_is_borrowed(cluster, writers):
    tomorrow = int(time.time()) + 86400
    await cluster.create(node("n1", 4), reservation("r", 4, startsAt=timestamp(tomorrow), ttl="1h"))
    await writers.settle()
    short = {"berth.dev/expected-runtime": "1h"}
    await cluster.create(pod("p", 1, annotations=short, restartPolicy="Never"))
    await writers.settle()
    until = (await annotations(cluster))["berth.dev/borrowed-until"]
    assert time.time() < datetime.fromisoformat(until).timestamp() <= tomorrow


async def test_a_stale_version_is_tried_again(cluster, proxy, writers, decided):
    await touch(cluster)
    await writers.write()
    assert await node_of(cluster) == "n1"
    assert len(proxy.seen(BINDING)) == 2


async def test_a_pod_that_keeps_changing_is_given_up(cluster, proxy, writers, decided):
    proxy.inject(BINDING, before(lambda: touch(cluster)))
    await writers.write()
    assert "the pod kept changing" in await failure(cluster, writers)


async def test_a_pod_that_is_gone_is_not_tried_again(cluster, proxy, writers, decided):
    await cluster.delete("Pod", "p")
    await writers.write()
    assert len(proxy.seen(BINDING)) == 1
    assert not await cluster.events("p", "Scheduled")
    assert await room_is_free(cluster, writers)


async def test_a_new_pod_of_the_same_name_is_not_bound(cluster, proxy, writers, decided):
    await cluster.delete("Pod", "p")
    created = await cluster.create(pod("p", 8))
    await writers.write()
    assert await cluster.get("Pod", "p") == created
    assert len(proxy.seen(BINDING)) == 1


async def test_a_pod_that_another_bound_is_left_there(cluster, proxy, writers, decided):
    await cluster.create(node("n2", 4))
    await cluster.bind("p", "n2")
    await writers.write()
    assert len(proxy.seen(BINDING)) == 1
    assert not await cluster.events("p", "Scheduled")
    assert await room_is_free(cluster, writers)


@pytest.mark.parametrize("code", [403, 409])
async def test_a_refusal_is_final_and_frees_the_room(cluster, proxy, writers, decided, code):
    proxy.inject(BINDING, fail(code))
    await writers.write()
    assert len(proxy.seen(BINDING)) == 1
    assert f"injected {code}" in await failure(cluster, writers)
    assert await room_is_free(cluster, writers)


async def test_an_error_that_did_not_land_is_tried_again(cluster, proxy, writers, decided):
    proxy.inject(BINDING, fail(500), times=1)
    await writers.write()
    assert await node_of(cluster) == "n1"


@pytest.mark.parametrize("fault", [fail(500, landed=True), drop(landed=True)], ids=["500", "drop"])
async def test_an_error_that_landed_counts_as_bound(cluster, proxy, writers, decided, fault):
    proxy.inject(BINDING, fault, times=1)
    await writers.write()
    assert await node_of(cluster) == "n1"
    assert len(await cluster.events("p", "Scheduled")) == 1
    assert not await room_is_free(cluster, writers)
    assert not await cluster.events("p", "PodBindFailure")


async def test_room_is_kept_until_a_late_binding_cannot_land(cluster, proxy, writers, decided):
    late = Detour(fail(504))
    proxy.inject(BINDING, late, times=1)
    proxy.inject(BINDING, fail(403))

    async def offer_the_room():
        await cluster.create(pod("early", 4))
        await writers.settle()

    proxy.inject(STATUS, fail(500), times=1)
    proxy.inject(STATUS, before(offer_the_room), times=1)
    await writers.write()
    assert await node_of(cluster, "early") is None
    assert await late.deliver() == 409
    assert await node_of(cluster) is None
    await writers.settle()
    assert await node_of(cluster, "early") == "n1"


async def test_a_late_binding_that_beats_the_fence_counts(cluster, proxy, writers, decided):
    late = Detour(fail(504))
    proxy.inject(BINDING, late, times=1)
    proxy.inject(BINDING, fail(403))
    proxy.inject(STATUS, before(late.deliver), times=1)
    await writers.write()
    assert condition(await cluster.get("Pod", "p"), "PodScheduled")["status"] == "True"
    assert len(await cluster.events("p", "Scheduled")) == 1
    assert not await room_is_free(cluster, writers)


async def test_nothing_is_sent_if_the_room_was_taken(cluster, proxy, writers, decided):
    await cluster.create(pod("intruder", 1, node="n1"))
    await writers.look()
    await writers.write()
    assert not proxy.seen(BINDING)
    assert "no longer has enough cpu" in await failure(cluster, writers)


async def test_nothing_is_sent_if_the_node_is_gone(cluster, proxy, writers, decided):
    await cluster.delete("Node", "n1")
    await writers.look()
    await writers.write()
    assert not proxy.seen(BINDING)


async def test_nothing_is_sent_if_the_hold_was_dropped(cluster, proxy, writers, decided):
    await cluster.patch("Pod", "p", {"metadata": {"finalizers": ["example.com/keep"]}})
    await cluster.delete("Pod", "p")
    await writers.decide()
    await writers.write()
    assert not proxy.seen(BINDING)


async def test_a_nomination_to_another_node_is_cleared(cluster, writers):
    await cluster.create(node("n1", 4), pod("old", 4, node="n1", annotations={STOP_AFTER: "never"}))
    await cluster.running("old")
    await cluster.delete("Pod", "old")
    await cluster.create(pod("p", 4))
    await writers.settle()
    assert (await cluster.get("Pod", "p"))["status"]["nominatedNodeName"] == "n1"

    await cluster.create(node("n2", 4))
    await writers.decide()
    await writers.write()
    assert await node_of(cluster) == "n2"
    assert "nominatedNodeName" not in (await cluster.get("Pod", "p"))["status"]
