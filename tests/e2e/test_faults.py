"""Berth behind a proxy that loses, delays and falsifies what the API server says."""

import asyncio

import pytest
import yaml

from tests.e2e.cluster import logged
from tests.objects import node, operating_pod, pod
from tests.proxy import Detour, drop, fail

DRIFT = "berth_ledger_drift_total"


@pytest.fixture
async def berth(new_berth, proxy):
    berth = new_berth(proxy.kubeconfig, config={"auditPeriod": "0.2s"})
    await berth.start()
    yield berth
    assert set(logged(berth, "error")) <= {"the ledger had drifted"}


async def contest(cluster, proxy, name):
    """A node with room for one of two pods, of which `name` comes first."""
    only_there = {"nodeSelector": {"for": name}}
    await cluster.create(node(name, 1, labels={"for": name}), pod(name, 1, **only_there))
    await cluster.until(lambda: proxy.seen(f"{name}/binding"))
    return pod(f"{name}-rival", 1, **only_there)


async def test_a_binding_in_doubt_keeps_its_room_until_the_outcome_is_known(cluster, proxy, berth):
    # It errs but has landed, and the watch does not say so (kubernetes#100140).
    proxy.lose_events('"nodeName":"landed"')
    proxy.inject("landed/binding", fail(500, landed=True), times=1)
    await cluster.create(await contest(cluster, proxy, "landed"))
    await cluster.event("landed", "Scheduled")
    await cluster.waiting("landed-rival", "Unschedulable")
    proxy.heal()

    # It errs and lands later, while Berth can find out nothing (kubernetes#106361).
    proxy.inject("late/binding", late := Detour(drop()), times=1)
    proxy.inject("pods/late(/|$)", fail(503))
    await cluster.create(await contest(cluster, proxy, "late"))
    await cluster.until(lambda: "the outcome of a bind is not known yet" in berth.log)
    await cluster.waiting("late-rival", "Unschedulable")
    assert await late.deliver() == 201
    await cluster.running("late")

    # It errs, and Berth gives the room to another. Then it must not land any more.
    proxy.inject("fenced/binding", stray := Detour(drop()), times=1)
    proxy.inject("fenced/binding", drop())
    await cluster.create(await contest(cluster, proxy, "fenced"))
    await cluster.running("fenced-rival")
    assert await stray.deliver() == 409
    await cluster.until_holds({})


async def test_bindings_that_hang_are_refused_or_throttled(cluster, proxy, berth):
    proxy.inject("hung/binding", Detour(), times=1)  # yunikorn-k8shim#1041
    await contest(cluster, proxy, "hung")

    proxy.inject("refused/binding", fail(403))  # KAI-Scheduler#2075
    rival = await contest(cluster, proxy, "refused")
    assert "injected 403" in (await cluster.event("refused", "PodBindFailure"))["message"]
    await cluster.create(rival)
    await cluster.running("refused-rival")

    proxy.inject("throttled/binding", fail(429, retry_after=2), times=1)
    await contest(cluster, proxy, "throttled")
    await cluster.running("throttled")
    first, second, *_ = proxy.seen("throttled/binding")
    assert second.at - first.at > 1.9  # A floor, which no slow machine can break.

    proxy.inject("reborn/binding", old := Detour(), times=1)  # kubernetes#121436
    await contest(cluster, proxy, "reborn")
    await cluster.delete("Pod", "reborn", grace=0)
    await cluster.create(pod("reborn", 2))
    assert await old.deliver() == 409
    await cluster.waiting("reborn", "Unschedulable")

    await cluster.running("hung")
    await cluster.until_holds({})
    assert (await berth.metrics())[DRIFT] == 0


async def test_a_stale_ledger_is_not_ready_and_binds_nothing(cluster, proxy, berth):
    await cluster.create(node("doomed", 4), operating_pod("first", owner="x", node="doomed"))
    await cluster.until_holds({"operating-pod": 1})  # So Berth has heard of the node.
    proxy.inject("/nodes$", fail(500))
    proxy.break_watches()

    async def stale():
        return not await berth.ready()

    await cluster.until(stale)
    await cluster.delete("Node", "doomed")
    await cluster.create(
        node("sound", 4), pod("p", 1), operating_pod("sign", owner="x", node="doomed")
    )
    await cluster.until_holds({"operating-pod": 2})  # So Berth has heard of the earlier pod.
    assert not await berth.ready()
    assert not proxy.seen("/binding")

    proxy.heal()
    await proxy.expire_watches()
    assert await cluster.bound("p") == "sound"
    assert (await berth.metrics())[DRIFT] == 0


async def test_the_audit_repairs_and_counts_a_lost_event_but_no_race(cluster, proxy, berth):
    await cluster.create(node("n1", 4), operating_pod("ghost", 4, owner="x"))
    await cluster.running("ghost")

    async def churn():
        while True:
            await cluster.create(pod("passing", scheduler="other"))
            await cluster.delete("Pod", "passing", grace=0)
            await asyncio.sleep(0.01)

    churning = asyncio.create_task(churn())
    audits = len(proxy.seen("GET /api/v1/pods$"))
    await cluster.until(lambda: len(proxy.seen("GET /api/v1/pods$")) > audits + 1)
    assert (await berth.metrics())[DRIFT] == 0

    proxy.lose_events('"name":"ghost"')
    await cluster.delete("Pod", "ghost", grace=0)
    await cluster.create(pod("heir", 4))
    await cluster.running("heir")
    churning.cancel()
    await cluster.until_holds({})
    assert (await berth.metrics())[DRIFT] == 1
    assert logged(berth, "error") == ["the ledger had drifted"]


def token_of(kubeconfig):
    return yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]


def plugin(file):
    version = "client.authentication.k8s.io/v1"
    reply = f'{{"apiVersion":"{version}","kind":"ExecCredential","status":{{"token":"%s"}}}}'
    script = f"printf '{reply}' \"$(cat '{file}')\""
    return {"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script]}}


@pytest.mark.parametrize(
    "user", [lambda file: {"tokenFile": str(file)}, plugin], ids=["file", "exec"]
)
async def test_a_token_rotates(user, cluster, proxy, new_berth, account, tmp_path):
    old, file = token_of(proxy.kubeconfig), tmp_path / "token"
    file.write_text(old)
    kubeconfig = yaml.safe_load(proxy.kubeconfig.read_text())
    kubeconfig["users"][0]["user"] = user(file)
    proxy.kubeconfig.write_text(yaml.safe_dump(kubeconfig))
    berth = new_berth(proxy.kubeconfig, leader_elect=True)
    await berth.start()
    await cluster.until(lambda: "scheduling" in logged(berth, "info"))

    file.write_text(token_of(account))
    proxy.inject("", fail(401), when=lambda: proxy.requests[-1].authorization == f"Bearer {old}")
    proxy.break_watches()
    await cluster.create(node("n1"), pod("p", 1))
    await cluster.running("p")
    await cluster.until(
        lambda: any(old not in each.authorization for each in proxy.seen("PUT .*/leases/"))
    )
    assert not logged(berth, "error")
