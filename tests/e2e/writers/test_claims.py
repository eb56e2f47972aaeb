"""The writers of DRA claims, on a real API server."""

import pytest

from berth.kube.write import claims
from tests import devices as dra
from tests.e2e.writers.harness import Writers, before, connect
from tests.objects import node, pod
from tests.proxy import Detour, drop, fail

ALLOCATION = "^PATCH .*/resourceclaims/[^/]+/status$"
BINDING = "^POST .*/pods/p/binding$"


@pytest.fixture
async def writers(cluster, proxy, monkeypatch):
    """On a node with one GPU."""
    monkeypatch.setattr(claims, "_PAUSE_SECONDS", 0.01)
    await cluster.create(node("n1"), dra.gpu_class(), dra.gpu_slice("n1"))
    async with connect(proxy) as api:
        yield Writers(cluster, api)


@pytest.fixture
async def decided(cluster, writers):
    """The GPU is to be written to the claim `c` of pod `p`."""
    await cluster.create(dra.claim("c"), dra.pod("p", "c"))
    await writers.decide()


async def state(cluster, name="p"):
    """The pod's node, and its claims' devices."""
    return (await cluster.get("Pod", name))["spec"].get("nodeName"), await cluster.devices_of(name)


async def gpu_is_free(cluster, writers):
    await cluster.delete("Pod", "p")
    await cluster.create(dra.claim("next"), dra.pod("next", "next"))
    await writers.settle()
    return await state(cluster, "next") == ("n1", ["n1/gpu-0"])


async def test_lost_answers_and_conflicts_end_in_one_allocation(cluster, proxy, writers, decided):
    async def touch():
        await cluster.patch("ResourceClaim", "c", {"metadata": {"labels": {"touched": "1"}}})

    proxy.inject("^PATCH .*/resourceclaims/c$", drop(landed=True), times=1)
    proxy.inject(ALLOCATION, before(touch), times=1)
    proxy.inject(ALLOCATION, fail(500, landed=True), times=1)
    await writers.settle()
    assert await state(cluster) == ("n1", ["n1/gpu-0"])


async def test_an_unanswered_allocation_cannot_land_once_its_device_is_free(
    cluster, proxy, writers, decided
):
    proxy.inject(ALLOCATION, late := Detour(drop()))
    await writers.settle()
    proxy.heal()
    await cluster.waiting("p", "SchedulerError", 'resourceclaim "c"')
    assert await gpu_is_free(cluster, writers)
    assert await late.deliver() == 409


async def test_an_allocation_that_lands_late_is_undone(cluster, proxy, writers, decided):
    proxy.inject(ALLOCATION, late := Detour(drop()), times=claims._TRIES)
    proxy.inject(
        "^PATCH .*/resourceclaims/c$",
        before(late.deliver),
        times=1,
        when=lambda: proxy.seen(ALLOCATION),
    )
    await writers.settle()
    assert len(proxy.seen(ALLOCATION)) == claims._TRIES + 1
    assert await state(cluster) == (None, [])


async def test_a_claim_that_another_allocates_first_keeps_its_devices(
    cluster, proxy, writers, decided
):
    await cluster.create(dra.pod("theirs", "c", scheduler="another"))
    allocate = before(lambda: cluster.allocate("c", "n2", "gpu-7", pods=["theirs"]))
    proxy.inject(ALLOCATION, allocate, times=1)
    await writers.settle()
    await cluster.waiting("p", "SchedulerError", "it has been given other devices")
    assert await state(cluster) == (None, ["n2/gpu-7"])


async def test_a_binding_cannot_land_after_its_claim_is_undone(cluster, proxy, writers, decided):
    proxy.inject(BINDING, late := Detour(fail(403)))
    proxy.inject(ALLOCATION, drop(landed=True), times=1, when=lambda: proxy.seen(BINDING))
    await writers.settle()
    assert await late.deliver() == 409
    assert await state(cluster) == (None, [])


async def test_an_extended_resource_gets_one_claim_though_answers_are_lost(cluster, proxy, writers):
    await cluster.create(pod("p", gpu=1))
    for pattern in ("^POST .*/resourceclaims$", ALLOCATION, "^PATCH .*/pods/p/status$"):
        proxy.inject(pattern, drop(landed=True), times=1)
    await writers.settle()
    assert await state(cluster) == ("n1", ["n1/gpu-0"])
    assert len(await cluster.list("ResourceClaim")) == 1


async def test_a_pod_cannot_come_to_name_an_extended_claim_that_is_gone(cluster, proxy, writers):
    await cluster.create(pod("p", gpu=1))
    proxy.inject("^PATCH .*/pods/p/status$", late := Detour(drop()), times=claims._TRIES)
    await writers.settle()
    assert await cluster.list("ResourceClaim") == []
    assert await late.deliver() == 409


async def test_opaque_parameters_are_left_as_their_author_wrote_them(cluster, proxy, writers):
    """No patch can add a pod to this claim or take one off, since its allocation has them too."""
    config = [dra.opaque({"z": 1, "a": 2})]
    user = await cluster.create(dra.pod("theirs", "c", scheduler="another"), dra.pod("p", "c"))
    theirs = await cluster.get("Pod", "theirs")
    made = await cluster.create(dra.claim("c", config=config))
    made = dra.allocated(made, "n1", "gpu-0", pods=[theirs])
    made["status"]["allocation"]["devices"]["config"] = [config[0] | {"source": "FromClaim"}]
    await cluster.api.send("PUT", await cluster.path("ResourceClaim", "c/status"), made)
    during = []

    async def refuse(forward):
        during.extend((await cluster.get("ResourceClaim", "c"))["status"]["reservedFor"])
        return await fail(403)(forward)

    proxy.inject(BINDING, refuse)
    await writers.settle()
    assert during[1] == {"resource": "pods", "name": "p", "uid": user["metadata"]["uid"]}
    assert (await cluster.get("ResourceClaim", "c"))["status"] == made["status"]
    assert len(proxy.seen("^PUT .*/c/status$")) == 2
