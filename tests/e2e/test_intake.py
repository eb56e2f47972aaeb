"""How Berth learns of the cluster: by one list, and then by watches that may fail."""

import socket

import pytest
import yaml

from berth.kube.client.api import PAGE_SIZE, ApiError
from berth.sandbox.install import shipped
from berth.sandbox.processes import LOOPBACK
from tests.e2e.cluster import logged
from tests.e2e.test_failover import ENDLESS, lead
from tests.groups import members, volcano_group
from tests.objects import node, pod
from tests.proxy import fail

NO_AUDIT = {"auditPeriod": "1h"}
GROUPS = "podgroups.scheduling.volcano.sh"


async def test_each_kind_is_listed_once_in_pages(cluster, proxy, new_berth):
    await cluster.create(node("n1"), *(pod(f"a-{i}", scheduler="other") for i in range(PAGE_SIZE)))
    await cluster.create(pod("z", 1))
    await new_berth(proxy.kubeconfig, config=NO_AUDIT).start()
    await cluster.bound("z")
    assert [len(proxy.lists(each)) for each in ("/v1/pods", "/v1/nodes")] == [1, 1]
    assert len(proxy.seen("GET /api/v1/pods$")) == 2


async def test_a_binding_carries_the_version_of_a_change_that_bore_on_nothing(
    cluster, proxy, new_berth
):
    await new_berth(proxy.kubeconfig).start()
    await cluster.create(pod("p", 1))
    await cluster.waiting("p")
    await cluster.patch("Pod", "p", {"metadata": {"annotations": {"note": "x"}}})
    await cluster.create(pod("later", 9))
    await cluster.waiting("later")  # So the watch has passed the edit.
    await cluster.create(node("n1"))
    await cluster.bound("p")
    assert len(proxy.seen("/p/binding")) == 1


async def test_a_standby_that_is_behind_catches_up_without_a_list(cluster, proxy, new_berth):
    leader = new_berth(leader_elect=True, config=ENDLESS)
    await lead(cluster, leader)
    await cluster.create(node("n1", 4), pod("small", 2, nodeSelector={"open": "yes"}))
    standby = new_berth(proxy.kubeconfig, leader_elect=True, config=ENDLESS | NO_AUDIT)
    await standby.start()
    await cluster.until(lambda: proxy.seen("WATCH .*/leases"))

    release = proxy.hold_events()
    await cluster.create(pod("first", 3))
    await cluster.bound("first")
    await leader.stop()
    await cluster.patch("Node", "n1", {"metadata": {"labels": {"open": "yes"}}})
    await cluster.until(lambda: len(proxy.seen("WATCH /api/v1/pods$")) > 1)
    assert "scheduling" not in logged(standby, "info")

    release.set()
    await cluster.waiting("small", "Unschedulable", "Insufficient cpu")
    assert not proxy.seen("/binding")
    if "the watch is far behind" not in logged(standby, "warning"):  # Only on a slow machine.
        assert len(proxy.lists("/v1/pods")) == 1


async def test_a_standby_whose_watches_are_dead_lists_again(cluster, proxy, new_berth):
    leader = new_berth(leader_elect=True, config=ENDLESS)
    await lead(cluster, leader)
    standby = new_berth(proxy.kubeconfig, leader_elect=True, config=ENDLESS | NO_AUDIT)
    await standby.start()
    await cluster.until(lambda: proxy.seen("WATCH .*/leases"))
    proxy.hold_events()
    await cluster.create(node("n1"), pod("missed", 1))
    await leader.stop()
    await cluster.create(pod("p", 1))
    await cluster.bound("p")


async def test_after_an_error_in_a_watch_it_schedules_and_stops(cluster, proxy, new_berth):
    berth = new_berth(proxy.kubeconfig)
    await berth.start()
    await cluster.until(lambda: proxy.seen("WATCH /api/v1/pods$"))
    await proxy.expire_watches(500)
    await cluster.create(node("n1"), pod("p", 1))
    await cluster.bound("p")
    assert await berth.stop() == 0
    assert "the watch failed" in logged(berth, "warning")
    assert not logged(berth, "error")


@pytest.fixture
async def break_conversion(cluster):
    """Installs Volcano's PodGroup. Gives a switch for a conversion webhook that is down."""
    definition = yaml.safe_load((shipped("crds") / "compat/volcano-podgroups.yaml").read_text())
    (served,) = definition["spec"]["versions"]
    served["storage"] = False
    definition["spec"]["versions"].append(served | {"name": "v1", "storage": True})

    async def listable():
        try:
            await cluster.api.send(
                "GET", "/apis/scheduling.volcano.sh/v1beta1/podgroups", timeout=2
            )
        except ApiError:
            return False
        return True

    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        url = f"https://{LOOPBACK}:{closed.getsockname()[1]}"
        webhook = {"clientConfig": {"url": url}, "conversionReviewVersions": ["v1"]}

        async def switch(*, broken):
            async def in_force():
                return await listable() != broken

            conversion = {"strategy": "Webhook" if broken else "None", "webhook": None}
            patch = {"spec": {"conversion": conversion | ({"webhook": webhook} if broken else {})}}
            await cluster.patch("CustomResourceDefinition", GROUPS, patch)
            await cluster.until(in_force)

        await cluster.kubectl("create", "-f", "-", stdin=yaml.safe_dump(definition))
        await cluster.until(listable)
        yield switch
        await switch(broken=False)
    await cluster.kubectl("delete", "crd", GROUPS)


async def test_a_kind_that_cannot_be_listed_holds_up_only_its_own(
    cluster, new_berth, break_conversion
):
    path = f"/apis/scheduling.volcano.sh/v1beta1/namespaces/{cluster.namespace}/podgroups"
    await cluster.api.send("POST", path, volcano_group("g", 1))
    await break_conversion(broken=True)
    berth = new_berth()
    await berth.start()
    await cluster.create(node("n1"), *members("volcano", "g", 1, 1), pod("plain", 1))
    await cluster.bound("plain")
    await cluster.waiting("g-0", "KindUnavailable", GROUPS)
    assert await berth.readiness() == f"degraded: cannot read {GROUPS}\n"
    gauge = f'berth_kind_unavailable{{kind="{GROUPS}"}}'
    assert [(await berth.metrics())[each] for each in (gauge, "berth_synced")] == [1, 1]

    await break_conversion(broken=False)
    await cluster.bound("g-0")
    assert (await berth.readiness(), (await berth.metrics())[gauge]) == ("ok\n", 0)


async def test_a_kind_that_fails_later_holds_up_only_its_own(cluster, proxy, new_berth):
    await new_berth(proxy.kubeconfig).start()
    proxy.inject("/csinodes$", fail(403))
    proxy.break_watches()
    await cluster.until(lambda: "going on without a kind" in cluster.berth.log)
    await cluster.create(node("n1"), pod("stateful", claims=["data"]), pod("plain", 1))
    await cluster.bound("plain")
    await cluster.waiting("stateful", "KindUnavailable", "csinodes")
    proxy.heal()
    await cluster.waiting("stateful", "WaitingForVolume")
