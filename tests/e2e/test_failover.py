"""Two replicas and their Lease. How long a takeover needs is measured by `make chaos`."""

import asyncio

import pytest

from berth.sandbox.install import NAMESPACE
from tests.e2e.cluster import logged
from tests.objects import node, operating_pod, pod
from tests.proxy import delay, fail

BRIEF = {"leaderElection": {"leaseDuration": "3s", "renewDeadline": "2s", "retryPeriod": "0.2s"}}
ENDLESS = {"leaderElection": {"leaseDuration": "1h", "renewDeadline": "9m", "retryPeriod": "0.2s"}}


async def lead(cluster, berth):
    await berth.start()
    await cluster.until(lambda: "scheduling" in logged(berth, "info"))


async def test_a_standby_is_warm_writes_nothing_and_follows_a_leader_that_stops(
    cluster, proxy, new_berth
):
    leader = new_berth(leader_elect=True, config=ENDLESS)
    await lead(cluster, leader)
    standby = new_berth(proxy.kubeconfig, leader_elect=True, config=ENDLESS)
    await standby.start()
    await cluster.create(node("n1", 4), operating_pod("warm", 3, owner="x"), pod("next", 2))
    await cluster.waiting("next", "Unschedulable")
    await cluster.until_holds({"operating-pod": 1})

    # A Lease that is deleted stays with its holder.
    await cluster.delete("Lease", "berth", namespace=NAMESPACE)
    await cluster.until_object("Lease", "berth", bool, namespace=NAMESPACE)
    assert proxy.writes() == []

    assert await leader.stop() == 0
    await cluster.delete("Pod", "warm", grace=0)
    await cluster.running("next")
    assert logged(leader, "info") == ["synced", "scheduling", "stopped"]
    assert not logged(leader, "error") + logged(standby, "error")


async def test_a_status_that_is_never_answered_does_not_keep_the_lease(cluster, proxy, new_berth):
    leader = new_berth(proxy.kubeconfig, leader_elect=True, config=ENDLESS)
    await lead(cluster, leader)
    proxy.inject("/status$", delay(60))
    await cluster.create(pod("waits", 1))
    await cluster.until(lambda: proxy.seen("waits/status"))
    assert await leader.stop() == 0
    lease = await cluster.get("Lease", "berth", namespace=NAMESPACE)
    assert lease["spec"]["holderIdentity"] == ""


async def test_a_leader_that_stops_waits_for_a_slow_binding_and_releases_the_lease(
    cluster, proxy, new_berth
):
    leader = new_berth(proxy.kubeconfig, leader_elect=True, config=ENDLESS)
    await lead(cluster, leader)
    proxy.inject("/binding$", delay(4))
    await cluster.create(node("n1"), pod("p", 1))
    await cluster.until(lambda: proxy.seen("p/binding"))
    assert await leader.stop() == 0
    lease = await cluster.get("Lease", "berth", namespace=NAMESPACE)
    assert lease["spec"]["holderIdentity"] == ""
    await cluster.running("p")


@pytest.mark.parametrize(
    ("unanswered", "warning"),
    [("/binding$", "leaving the Lease to expire"), ("/leases/", "cannot release the Lease")],
)
async def test_a_leader_that_stops_says_why_it_keeps_the_lease(
    unanswered, warning, cluster, proxy, new_berth
):
    leader = new_berth(proxy.kubeconfig, leader_elect=True, config=ENDLESS)
    await lead(cluster, leader)
    proxy.inject(unanswered, delay(60))
    await cluster.create(node("n1"), pod("p", 1))
    await cluster.until(lambda: proxy.seen("p/binding"))
    assert await leader.stop() == 0
    assert warning in logged(leader, "warning")
    lease = await cluster.get("Lease", "berth", namespace=NAMESPACE)
    assert lease["spec"]["holderIdentity"]


@pytest.mark.parametrize("plight", ["paused", "cannot renew"])
async def test_a_leader_whose_time_is_up_writes_nothing(plight, cluster, proxy, new_berth):
    old = new_berth(proxy.kubeconfig, leader_elect=True, config=BRIEF)
    await lead(cluster, old)
    # It is left with a write that it wants to make again and again.
    proxy.inject("/status$", fail(503))
    await cluster.create(pod("first", 1))
    await cluster.until(lambda: proxy.seen("first/status"))
    if plight == "paused":
        old.pause()
    else:
        proxy.inject("/leases/", fail(500))
    new = new_berth(leader_elect=True, config=ENDLESS)
    await lead(cluster, new)

    before = proxy.writes()
    await cluster.create(node("n1"), pod("second", 1))
    await cluster.running("second")
    proxy.heal()
    old.resume()
    await cluster.until(lambda: "no longer the leader" in logged(old, "warning"))
    await cluster.until(old.ready)
    assert [each for each in proxy.writes()[len(before) :] if "/leases" not in each] == []

    await new.stop()
    await cluster.create(pod("third", 1))
    await cluster.running("third")
    assert not logged(old, "error")


async def test_each_pool_has_its_own_nodes_name_and_lease(cluster, new_berth):
    pools = {"berth": "pool!=gpu", "berth-gpu": "pool=gpu"}
    instances = [
        new_berth(scheduler_names=[name], arguments=["--node-selector", nodes], leader_elect=True)
        for name, nodes in pools.items()
    ]
    await asyncio.gather(*(each.start() for each in instances))
    await cluster.create(node("plain", 8), node("gpu", 2, labels={"pool": "gpu"}))
    await cluster.create(pod("a", 1), pod("b", 2, scheduler="berth-gpu"))
    assert await cluster.bound("a") == "plain"
    assert await cluster.bound("b") == "gpu"
    await cluster.create(pod("c", 2, scheduler="berth-gpu"))
    await cluster.waiting("c", "Unschedulable")
    leases = await cluster.list("Lease", namespace=NAMESPACE)
    assert {each["metadata"]["name"] for each in leases} == set(pools)
