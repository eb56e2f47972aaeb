"""What the record in a pod's status is for: refusals, edits and restarts, on a real API server."""

import json

from tests.e2e.cluster import condition
from tests.e2e.policies import protecting, unbindable
from tests.objects import claim, gang, node, pod, priority_class, storage_class

DRY_RUNS_FAILED = 'berth_bind_dry_runs_total{result="failed"}'


def record(item):
    return json.loads(condition(item, "berth.dev/Record").get("message", "{}"))


async def restart(berth):
    berth.kill()
    await berth.start()


async def test_a_preemptor_that_cannot_bind_evicts_again_only_once_it_can(cluster, berth):
    async def dry_run_failed():
        return (await berth.metrics())[DRY_RUNS_FAILED]

    await cluster.create(node("n1"), priority_class("high", 100), pod("low", 4, grace=1))
    await cluster.running("low")
    async with unbindable(cluster, "high"):
        await cluster.create(pod("high", 4, priority_class="high"))
        refused = await cluster.waiting("high", "SchedulerError", "not allowed here")
        assert record(refused)["failedStep"] == "binding"
        berth.kill()
        await cluster.create(pod("again", 4, node="n1", grace=1))
        await berth.start()
        await cluster.until(dry_run_failed)
        assert "deletionTimestamp" not in (await cluster.get("Pod", "again"))["metadata"]
    assert await cluster.bound("high") == "n1"
    await cluster.until_holds({})


async def test_a_victim_whose_deletion_is_refused_loses_its_mark(cluster, berth):
    await cluster.create(node("n1"), priority_class("high", 100), pod("low", 4, grace=1))
    await cluster.running("low")
    async with protecting(cluster, "low"):
        await cluster.create(pod("high", 4, priority_class="high"))
        await cluster.event("high", "EvictionFailed")
        low = await cluster.until_object(
            "Pod", "low", lambda each: not condition(each, "DisruptionTarget")
        )
        assert (low["status"]["phase"], record(low)) == ("Running", {})


async def test_the_members_of_a_started_gang_say_so(cluster, berth):
    await cluster.create(node("n1"), *gang("g", 2, 1))
    for name in ("g-0", "g-1"):
        member = await cluster.until_object("Pod", name, record)
        assert record(member) == {"version": 2, "gangStarted": True}


async def test_a_borrower_that_removes_its_annotation_is_still_evicted(cluster, berth):
    large = pod("large", 4, annotations={"berth.dev/hold-after": "1s"})
    await cluster.create(node("n1"), pod("runs", 2, node="n1", restartPolicy="Never"), large)
    await cluster.waiting("large", "Pipelined")
    await cluster.create(pod("small", 2, grace=1, annotations={"berth.dev/backfill": "true"}))
    await cluster.running("small")
    edit = {"berth.dev/borrowed-until": None, "berth.dev/backfill": None}
    await cluster.patch("Pod", "small", {"metadata": {"annotations": edit}})
    await restart(berth)
    await cluster.finish("runs")
    assert await cluster.bound("large") == "n1"
    await cluster.gone("Pod", "small")


async def test_a_wait_for_a_volume_outlasts_a_restart_and_yields_to_a_preemptor(cluster, berth):
    await cluster.create(
        node("n1"),
        priority_class("high", 100),
        priority_class("polite", 100, preemptionPolicy="Never"),
        storage_class("slow", parameters={"delay": "1h"}),
        claim("data", "slow"),
        pod("low", 4, claims=["data"]),
    )
    await cluster.waiting("low", "BindingVolumes")
    berth.kill()
    await cluster.create(pod("polite", 4, priority_class="polite"))
    await berth.start()
    await cluster.waiting("polite", "Unschedulable")
    await cluster.until_holds({"assumed": 1})
    await cluster.delete("Pod", "polite")
    await cluster.create(pod("high", 4, priority_class="high"))
    assert await cluster.bound("high") == "n1"
    assert record(await cluster.waiting("low", "WaitingForVolume")) == {}


async def test_a_gang_shares_a_new_claim_across_nodes(cluster, berth):
    await cluster.create(
        *(node(name, zone="a") for name in ("n1", "n2")),
        storage_class("shared"),
        claim("data", "shared", access="ReadWriteMany"),
        *gang("g", 2, 4, claims=["data"]),
    )
    assert {await cluster.bound("g-0"), await cluster.bound("g-1")} == {"n1", "n2"}
    assert not await cluster.events("g-0", "PodVolumesBindFailure")
    assert not await cluster.events("g-1", "PodVolumesBindFailure")
