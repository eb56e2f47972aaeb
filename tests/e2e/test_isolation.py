"""A fault in one write, or in one namespace, stays there."""

from aiohttp import web

from berth.kube.write.queue import URGENT_AT_ONCE
from berth.model.reservations import Phase
from tests.e2e.cluster import logged
from tests.e2e.policies import hanging_bindings
from tests.groups import budget
from tests.objects import namespace, node, pod, priority_class, reservation
from tests.proxy import drop, fail


async def test_a_namespace_whose_bindings_hang_delays_no_other(cluster, new_berth):
    stuck = [pod(f"p-{i}", namespace="stuck") for i in range(2 * URGENT_AT_ONCE)]
    await cluster.create(namespace("stuck"), node("n1", pods=500), *stuck, pod("last", 1))
    async with hanging_bindings(cluster.api, "stuck"):
        berth = new_berth()
        await berth.start()
        await cluster.bound("last")
        assert "backing off" not in berth.log  # So it did not wait for the others to time out.

        waiting = stuck[-1]["metadata"]["name"]
        await cluster.waiting(waiting, message="stuck keep failing", namespace="stuck", timeout=60)
        assert (await berth.metrics())["berth_backed_off_namespaces"] == 1
    await cluster.bound(waiting, namespace="stuck", timeout=90)


async def test_a_budgets_refusal_is_not_taken_for_throttling(cluster, proxy, new_berth):
    config = {"preemption": {"disruptionBudgets": "strict"}}
    low = pod("low", 4, node="n1", labels={"app": "low"})
    await cluster.create(node("n1", 4), priority_class("high", 100), low)
    await cluster.running("low")
    await new_berth(proxy.kubeconfig, config=config).start()
    proxy.lose_events("PodDisruptionBudget")
    await cluster.create(budget("low", maxUnavailable=0), pod("urgent", 4, priority_class="high"))
    assert "disruption budget" in (await cluster.event("urgent", "EvictionFailed"))["message"]
    assert len(proxy.seen("/low/eviction")) == 1


async def test_a_placeholder_whose_creation_was_not_answered_is_no_failure(
    cluster, proxy, new_berth
):
    await new_berth(proxy.kubeconfig).start()
    creation = "^POST .*/pods$"
    proxy.lose_events("berth.dev/placeholder")
    proxy.inject(creation, drop(landed=True), times=1)
    held = reservation("r", 1, backing="Pod")
    held["spec"]["template"]["metadata"]["namespace"] = cluster.namespace
    await cluster.create(node("n1"), held)
    await cluster.phase("r", Phase.AVAILABLE, kind="Reservation")
    await cluster.until(lambda: proxy.seen("/binding"))
    assert len(proxy.seen(creation)) > 1
    await cluster.create(pod("later", 1))
    await cluster.event("later", "Scheduled")
    assert not [e for e in await cluster.events("r", "FailedCreate") if "exists" in e["message"]]


async def test_a_placeholder_that_goes_before_it_can_be_read_is_no_failure(
    cluster, proxy, new_berth
):
    await new_berth(proxy.kubeconfig).start()
    creation = "^POST .*/pods$"

    async def already_exists(_):
        status = {"kind": "Status", "code": 409, "message": 'pods "r-1" already exists'}
        return web.json_response(status, status=409)

    proxy.inject(creation, already_exists, times=1)
    held = reservation("r", 1, backing="Pod")
    held["spec"]["template"]["metadata"]["namespace"] = cluster.namespace
    await cluster.create(node("n1"), held)
    await cluster.until(lambda: proxy.seen("/binding"))
    await cluster.create(pod("later", 1))
    await cluster.event("later", "Scheduled")
    assert not [e for e in await cluster.events("r", "FailedCreate") if "exists" in e["message"]]


async def test_a_status_that_meets_a_conflict_is_written_again_after_a_pause(
    cluster, proxy, new_berth
):
    berth = new_berth(proxy.kubeconfig)
    await berth.start()
    for name in ("pods/p", "reservations/r"):
        proxy.inject(f"{name}/status", fail(409), times=2)
    await cluster.create(pod("p", 1), reservation("r", 1))
    await cluster.waiting("p", "Unschedulable")
    await cluster.until_object("Reservation", "r", lambda found: found["status"]["conditions"])
    for name in ("pods/p", "reservations/r"):
        first, second, third, *_ = (each.at for each in proxy.seen(f"{name}/status"))
        assert (second - first > 0.4, third - second > 0.9) == (True, True)  # Only floors.
    assert not logged(berth, "error")
