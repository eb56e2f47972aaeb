"""Gangs, queues and evictions on a real API server."""

import time

import pytest

from berth.kube.client.api import ApiError
from berth.model.times import timestamp
from berth.sandbox.install import shipped
from tests.e2e.cluster import condition
from tests.e2e.policies import protecting
from tests.groups import DIALECTS, budget, in_queue, members, volcano_group, volcano_queue
from tests.objects import (
    HOSTNAME,
    STOP_AFTER,
    deployment,
    gang,
    node,
    pod,
    priority_class,
    queue,
)

FOREIGN = [
    f"--filename={shipped('crds') / 'compat' / name}.yaml"
    for name in ("volcano-podgroups", "volcano-queues", "scheduler-plugins-podgroups")
]
VOLCANO_GROUP = "PodGroup.scheduling.volcano.sh"
STUCK = {STOP_AFTER: "never"}


async def deleted(cluster):
    pods = await cluster.list("Pod")
    return {each["metadata"]["name"] for each in pods if "deletionTimestamp" in each["metadata"]}


async def until_deleted(cluster, *names):
    async def exactly():
        return await deleted(cluster) == set(names)

    await cluster.until(exactly, f"just {names} to be terminating")


@pytest.fixture
async def install_foreign(cluster):
    async def install():
        await cluster.kubectl("apply", *FOREIGN)
        for kind in (VOLCANO_GROUP, "Queue.scheduling.volcano.sh", "PodGroup.scheduling.x-k8s.io"):
            cluster.kinds.clear()
            await cluster.kind(kind)

    yield install
    await cluster.kubectl("delete", "--ignore-not-found", *FOREIGN)


async def test_the_example_job_runs_as_a_gang(cluster, berth):
    await cluster.create(node("n1", 18, zone="a"))
    await cluster.kubectl("apply", f"--filename={shipped('manifests') / 'examples/gang.yaml'}")
    await cluster.until_object("Job", "train", lambda job: job["status"]["active"] == 4)
    names = [each["metadata"]["name"] for each in await cluster.list("Pod")]
    for name in names:
        await cluster.waiting(name, "Unschedulable", "no room for all 4 members")
    await cluster.create(node("n2", 24, zone="b"))
    assert {await cluster.bound(name) for name in names} == {"n2"}
    for name in names:
        await cluster.finish(name)
    await cluster.until_object("Job", "train", lambda job: job["status"]["succeeded"] == 4)
    await cluster.until_holds({})


@pytest.mark.berth(scheduler_names=["volcano"])
async def test_every_dialect_works_while_its_definitions_come_and_go(
    cluster, berth, install_foreign
):
    ours = {"scheduler": "volcano"}
    await cluster.create(node("n1", 1), *members("volcano", "early", 1, None, **ours))
    await cluster.waiting("early-0", "WaitingForGang", "does not exist yet")
    await install_foreign()

    await cluster.create(volcano_group("early", 1), volcano_group("job", 1, queue="team"))
    await cluster.bound("early-0")
    await cluster.phase("job", "Pending", kind=VOLCANO_GROUP)
    await cluster.create(volcano_queue("team", capability={"cpu": "1"}))
    await cluster.phase("job", "Inqueue", kind=VOLCANO_GROUP)

    for name, build in DIALECTS.items():
        await cluster.create(*build(name, 2, 1, **ours))
        for index in range(2):
            await cluster.waiting(f"{name}-{index}", "Unschedulable", "no room for all 2")
    await cluster.phase("plugins", "Scheduling", kind="PodGroup.scheduling.x-k8s.io")
    await cluster.until_object(
        VOLCANO_GROUP, "volcano", lambda g: "no room" in condition(g, "Unschedulable")["message"]
    )
    await cluster.create(node("n2", 10), *members("volcano", "job", 2, 1, **ours))
    for name in DIALECTS:
        await cluster.bound(f"{name}-1")
    await cluster.phase("plugins", "Running", kind="PodGroup.scheduling.x-k8s.io")
    await cluster.phase("volcano", "Running", kind=VOLCANO_GROUP)
    await cluster.waiting("job-1", "QueueLimitReached")
    await cluster.until_object(
        "Queue.scheduling.volcano.sh",
        "team",
        lambda q: q["status"]["allocated"] == {"cpu": "1", "pods": "1"},
    )

    await cluster.kubectl("delete", *FOREIGN)
    await cluster.waiting("job-1", "WaitingForGang", "does not exist yet")
    await cluster.create(pod("plain", **ours))
    await cluster.bound("plain")
    await install_foreign()
    await cluster.create(volcano_group("job", 1))
    await cluster.bound("job-1")
    assert await deleted(cluster) == set()


async def test_one_team_reclaims_from_another_across_a_restart(cluster, berth):
    await cluster.create(
        node("n1", 4),
        priority_class("high", 100),
        queue("a", deserved={"cpu": 2}),
        queue("b", deserved={"cpu": 2}),
        queue("loop", parent="loop"),
        deployment(pod("a", 2, priority_class="high", annotations=STUCK, **in_queue("a")), 2),
    )
    await cluster.until_object("Deployment", "a", lambda d: d["status"]["readyReplicas"] == 2)
    await cluster.create(*gang("g", 2, 1, **in_queue("b")))
    (victim,) = await cluster.until(lambda: deleted(cluster))
    assert (
        "of gang g on node n1, as queue a" in (await cluster.event(victim, "Preempted"))["message"]
    )
    marked = condition(await cluster.get("Pod", victim), "DisruptionTarget")
    assert (marked["status"], marked["reason"]) == ("True", "PreemptionByScheduler")

    await berth.restart()
    shown = await cluster.until_object("Queue", "a", lambda q: q["status"]["pending"]["cpu"])
    assert shown["status"] == {
        "allocated": {"cpu": "4"},
        "pipelined": {},
        "pending": {"cpu": "2"},
        "share": {"cpu": "2"},
        "summary": {"allocated": "cpu=4", "pipelined": "", "pending": "cpu=2", "share": "cpu=2"},
        "flavors": [],
        "problem": "",
        "warning": "",
    }
    await cluster.until_object("Queue", "b", lambda q: q["status"]["pipelined"] == {"cpu": "2"})
    await cluster.until_object("Queue", "loop", lambda q: q["status"]["problem"])
    header, a, b, loop = (await cluster.kubectl("get", "queues.berth.dev")).splitlines()
    assert a[header.index("ALLOCATED") :].startswith("cpu=4")
    assert a[header.index("PENDING") :].startswith("cpu=2")
    assert b[header.index("PIPELINED") :].startswith("cpu=2")
    assert "loop -> loop" in loop

    await cluster.delete("Pod", victim, grace=0)
    await cluster.bound("g-1")
    await cluster.until_holds({})
    assert await deleted(cluster) == set()
    with pytest.raises(ApiError, match=r"spec\.limit\.cpu"):
        await cluster.create(queue("negative", limit={"cpu": -1}))


async def a_gang_under_a_budget(cluster, *, unavailable):
    await cluster.create(
        node("n1", 4),
        priority_class("high", 100),
        *gang("v", 2, 2, labels={"app": "v"}, annotations=STUCK),
        budget("v", minAvailable=2 - unavailable),
    )
    await cluster.until_object(
        "PodDisruptionBudget", "v", lambda b: b["status"]["currentHealthy"] == 2
    )


async def test_best_effort_violates_a_budget_but_a_refusal_harms_no_member(cluster, berth):
    await a_gang_under_a_budget(cluster, unavailable=0)
    await cluster.create(pod("first", 2, priority_class="high"))
    await until_deleted(cluster, "v-0", "v-1")

    await cluster.delete("Pod", "first")
    await cluster.create(node("n2", 8), *gang("w", 2, 4, nodeSelector={HOSTNAME: "n2"}))
    await cluster.running("w-1")
    async with protecting(cluster, "w-1"):
        await cluster.create(pod("second", 8, priority_class="high"))
        assert "w-1" in (await cluster.event("second", "EvictionFailed"))["message"]
        await cluster.waiting("second", "Unschedulable")
    assert not condition(await cluster.get("Pod", "w-0"), "DisruptionTarget")
    assert await deleted(cluster) == {"v-0", "v-1"}


@pytest.mark.berth(config={"preemption": {"disruptionBudgets": "strict"}})
async def test_strict_waits_until_the_budget_allows_the_whole_gang(cluster, berth):
    await a_gang_under_a_budget(cluster, unavailable=1)
    await cluster.create(pod("urgent", 2, priority_class="high"))
    await cluster.waiting("urgent", "Unschedulable")
    assert await deleted(cluster) == set()
    await cluster.patch("PodDisruptionBudget", "v", {"spec": {"minAvailable": 0}})
    await until_deleted(cluster, "v-0", "v-1")
    for name in ("v-0", "v-1"):
        marked = condition(await cluster.get("Pod", name), "DisruptionTarget")
        assert marked["reason"] == "EvictionByEvictionAPI"
        await cluster.delete("Pod", name, grace=0)
    await cluster.bound("urgent")


@pytest.mark.berth(config={"preemption": {"disruptionBudgets": "strict"}})
async def test_a_refusal_by_the_eviction_api_harms_nobody_and_is_not_repeated(cluster, berth):
    await a_gang_under_a_budget(cluster, unavailable=0)
    # To a scheduler, pods that a budget lists as disrupted cost it nothing. The server differs.
    listed = dict.fromkeys(["v-0", "v-1"], timestamp(time.time()))
    await cluster.patch(
        "PodDisruptionBudget", "v", {"status": {"disruptedPods": listed}}, subresource="status"
    )
    await cluster.create(pod("urgent", 2, priority_class="high"))
    assert "disruption budget" in (await cluster.event("urgent", "EvictionFailed"))["message"]
    await cluster.waiting("urgent", "Unschedulable")
    assert (await deleted(cluster), await cluster.holds()) == (set(), {})
    assert not any(condition(each, "DisruptionTarget") for each in await cluster.list("Pod"))

    # Now each passes the dry run alone, and the second is refused once the first has gone.
    berth.kill()
    unlisted = {"status": {"disruptedPods": {"v-0": None}}}
    await cluster.patch("PodDisruptionBudget", "v", unlisted, subresource="status")
    await cluster.patch("PodDisruptionBudget", "v", {"spec": {"minAvailable": 0}})
    await cluster.until_object(
        "PodDisruptionBudget", "v", lambda b: b["status"]["disruptionsAllowed"] == 1
    )
    await berth.restart()
    await until_deleted(cluster, "v-0")
    await cluster.until(lambda: f"cannot evict pod {cluster.namespace}/v-1" in berth.log)
    assert await deleted(cluster) == {"v-0"}
