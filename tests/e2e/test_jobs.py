"""`jobs`, and `explain` of all that is no pod: as an administrator, and as a tenant."""

import asyncio
import json
import sys
import time

import pytest

from berth.model.times import parse_instant, timestamp
from berth.sandbox.processes import clean_environment
from tests.e2e.test_commands import berth_as, user
from tests.groups import in_queue
from tests.objects import (
    gang,
    job,
    maintenance_window,
    manifest,
    namespace,
    node,
    pod,
    priority_class,
    queue,
    reservation,
)

RBAC = "rbac.authorization.k8s.io"
HOUR = {"berth.dev/expected-runtime": "1h"}


async def ask(cluster, *args, who=None):
    who = who or cluster.plane.kubeconfig
    result = await berth_as(who, *args, "-n", cluster.namespace, "-o", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


async def tenant_of(cluster):
    rules = [{"apiGroups": [""], "resources": ["pods", "events"], "verbs": ["get", "list"]}]
    who = await user(cluster, "t", manifest(f"{RBAC}/v1", "Role", "t", rules=rules), "RoleBinding")
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "berth-tenant"}
    subjects = [{"kind": "ServiceAccount", "name": "t", "namespace": cluster.namespace}]
    await cluster.create(
        manifest(f"{RBAC}/v1", "ClusterRoleBinding", "t", roleRef=role, subjects=subjects)
    )
    return who


@pytest.mark.berth(scheduler_names=["volcano"])
async def test_a_tenant_sees_its_own_jobs_as_an_administrator_does_and_no_others(cluster, berth):
    options = {"scheduler": "volcano", "annotations": HOUR, **in_queue("team")}
    other, tenant = f"{cluster.namespace}-other", await tenant_of(cluster)
    await cluster.create(node("a", 4), queue("team"), namespace(other), pod("now", 4, **options))
    started = parse_instant((await cluster.running("now"))["status"]["startTime"])
    await cluster.create(pod("secret", 4, namespace=other, **options), *gang("g", 2, 2, **options))
    status = await cluster.until_object(
        "SchedulerStatus", "volcano", lambda found: found["status"]["jobs"][1]["expectedStart"]
    )
    assert "secret" not in json.dumps(status)
    await cluster.until_object("Queue", "team", lambda e: e["status"]["pending"] == {"cpu": "8"})

    whole, own, queues, why, refused = await asyncio.gather(
        ask(cluster, "jobs", "-A", "--queue", "team"),
        ask(cluster, "jobs", who=tenant),
        ask(cluster, "queues", "team", who=tenant),
        ask(cluster, "explain", "g-1", who=tenant),
        berth_as(tenant, "jobs", "-A"),
    )
    assert [(e["name"], e["state"], e["position"], e["expectedStart"]) for e in whole["items"]] == [
        ("now", "running", None, None),
        ("secret", "waiting", 1, timestamp(started + 3600)),
        ("g", "waiting", 2, timestamp(started + 7200)),
    ]
    assert own == {"items": [whole["items"][0], whole["items"][2]], "notes": []}
    (team,) = queues["items"]
    assert (team["allocated"], [e["name"] for e in team["usedBy"]]) == ({"cpu": 4}, ["now"])
    assert {e["expectedStart"] for e in why["items"]} == {timestamp(started + 7200)}
    assert (refused.returncode, b"leave out -A" in refused.stderr) == (1, True)
    (found,) = (await ask(cluster, "explain", "gang/g"))["items"][:1]
    assert found["verdict"] == "waiting"
    (occupant,) = found["nearestMisses"][0]["occupants"]
    assert (occupant["name"], occupant["until"]) == ("now", timestamp(started + 3600))


async def test_a_victim_and_its_owner_tell_of_the_eviction_once_it_has_gone(cluster, berth):
    await cluster.create(node("a", 4), priority_class("high", 9))
    await cluster.create(job(pod("low", 2, grace=0), 2, backoffLimit=0))
    await cluster.until_object("Job", "low", lambda found: found["status"]["ready"] == 2)
    victim = await cluster.pod_of("low")
    await cluster.create(pod("urgent", 4, priority_class="high"))
    await cluster.gone("Pod", victim)
    await cluster.event(victim, "Preempted")
    event = await cluster.event("low", "Preempted")
    assert event["involvedObject"]["uid"] == (await cluster.get("Job", "low"))["metadata"]["uid"]
    assert " and 1 more: Preempted by pod " in event["message"]
    for answer in await asyncio.gather(*(ask(cluster, "explain", e) for e in (victim, "job/low"))):
        (eviction,) = answer["evictions"]
        assert eviction["for"] == {"kind": "Pod", "namespace": cluster.namespace, "name": "urgent"}
        assert eviction["reason"] == "Preempted"
        assert abs(parse_instant(eviction["time"]) - time.time()) < 120


async def test_explain_takes_a_set_a_queue_a_window_and_a_job_with_no_pods(cluster, berth):
    members = {"replicas": 2, "template": {"spec": reservation("set", 4)["spec"]}}
    await cluster.create(node("a", 4), queue("q"), pod("old", 1, node="a"))
    await cluster.create(maintenance_window("w"), job(pod("later", 1), suspend=True))
    await cluster.create(manifest("berth.dev/v1alpha1", "ReservationSet", "set", spec=members))
    await cluster.create(pod("kept-out", 1, **in_queue("q")))
    await cluster.until_object("Reservation", "set-1", lambda found: found["status"])
    names = "reservationset/set", "queues.berth.dev/q", "maintenancewindow/w", "job/later"
    of_set, of_queue, of_window, of_job = await asyncio.gather(
        *(ask(cluster, "explain", name) for name in names)
    )
    assert [each["verdict"] for each in of_set["items"]] == ["waiting"] * 2
    assert [e["name"] for e in (*of_queue["jobs"], *of_window["items"])] == ["kept-out"] * 2
    assert [each["name"] for each in of_window["maintenanceWindow"]["inTheWay"]] == ["old"]
    assert of_job["notes"] == ["Job later has no pods: it is suspended."]
    missing = await berth_as(cluster.plane.kubeconfig, "explain", "jobset/nothing")
    assert missing.stderr == b"berth: there is no JobSet nothing in namespace default\n"


async def test_a_watch_prints_the_list_again_when_it_changes(cluster, berth):
    await cluster.create(pod("p", 1))
    await cluster.waiting("p")
    watch = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "berth.cli", "jobs", "-A", "--watch", "-o", "json"),
        *("--kubeconfig", cluster.plane.kubeconfig),
        stdout=asyncio.subprocess.PIPE,
        env=clean_environment(),
    )

    async def state():
        async with asyncio.timeout(60):
            return json.loads(await watch.stdout.readuntil(b"\n}\n"))["items"][0]["state"]

    try:
        assert await state() == "waiting"
        await cluster.create(node("a", 4))
        assert await state() == "running"
    finally:
        watch.kill()
        await watch.wait()
