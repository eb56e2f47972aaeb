"""Quota by flavor, minimum run times and usage over time."""

import asyncio
import csv
import json
import math
import time

import pytest
import yaml

from berth.model.times import parse_instant
from berth.sandbox.install import shipped
from tests.e2e.cluster import condition, logged
from tests.e2e.test_commands import berth_as, user
from tests.objects import GPU, flavor, manifest, node, pod, queue

FLAVORS = flavor("a100", model="a100"), flavor("h100", model="h100")
LAB = "lab"
"""Its part of the usage is the first that a new leader stores."""


def gpu_node(model, gpus):
    return node(model, 8, gpu=gpus, labels={"model": model})


def gpu_pod(name, team, gpus=1, model=None):
    only = {"nodeSelector": {"model": model}} if model else {}
    return pod(name, gpu=gpus, labels={"berth.dev/queue": team}, grace=0, **only)


def allocated(item):
    found = item["status"]["flavors"]
    return {each["name"]: each["allocated"][GPU] for each in found if each["allocated"]}


async def printed(kubeconfig, *args):
    result = await berth_as(kubeconfig, *args)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


async def test_quota_by_flavor_comes_back_while_another_flavor_is_idle(cluster, berth):
    await cluster.create(
        *FLAVORS,
        gpu_node("a100", 2),
        gpu_node("h100", 2),
        queue("owner", flavors=[{"name": "h100", "deserved": {GPU: 1}}]),
        queue("guest", limit={"gpu": 1}, flavors=[{"name": "a100", "limit": {GPU: 0}}]),
    )
    warned = await cluster.until_object(
        "Queue", "guest", lambda found: f"Did you mean {GPU}?" in found["status"]["warning"]
    )
    assert "names gpu" in warned["status"]["warning"]
    await cluster.create(gpu_pod("first", "guest"), gpu_pod("second", "guest"))
    assert [await cluster.bound("first"), await cluster.bound("second")] == ["h100", "h100"]

    await cluster.create(gpu_pod("claimant", "owner", model="h100"))
    assert await cluster.bound("claimant") == "h100"
    for name in ("owner", "guest"):
        await cluster.until_object("Queue", name, lambda found: allocated(found) == {"h100": "1"})
    h100s = f'flavor="h100",queue="owner",resource="{GPU}"'
    expected = {
        f'berth_queue_flavor_resources{{{h100s},state="allocated"}}': 1,
        f'berth_queue_flavor_resources{{{h100s},state="deserved"}}': 1,
        'berth_queue_evictions_total{queue="guest",reason="Preempted"}': 1,
        'berth_queue_pod_wait_seconds_count{queue="guest"}': 2,
    }
    metrics = await berth.metrics()
    assert {name: metrics.get(name) for name in expected} == expected
    assert metrics[f"berth_queue_resource_hours_total{{{h100s}}}"] > 0

    await cluster.create(flavor("twin", model="h100"))
    twin = await cluster.until_object("Flavor", "twin", lambda found: found["status"]["warning"])
    assert twin["status"]["nodes"] == 0
    assert "overlaps with Flavor h100" in twin["status"]["warning"]


async def test_a_minimum_run_time_gives_an_expected_start_and_ends_by_itself(cluster, berth):
    await cluster.create(
        gpu_node("h100", 1), queue("owner", deserved={GPU: 1}), queue("guest", minRuntime="3s")
    )
    await cluster.create(gpu_pod("young", "guest"))
    young = await cluster.running("young")
    started = parse_instant(young["status"]["startTime"])
    await cluster.create(gpu_pod("claimant", "owner"))
    waiting = await cluster.waiting("claimant", "Pipelined", "minRuntime of queue guest")
    hold = json.loads(condition(waiting, "berth.dev/Record")["message"])["hold"]
    assert (hold["node"], hold["willEvict"]) == ("h100", True)
    assert hold["victims"] == [young["metadata"]["uid"]]
    assert parse_instant(hold["start"]) == pytest.approx(started + 3, abs=1)
    assert f"Expected start: {hold['start']}" in condition(waiting, "PodScheduled")["message"]

    await cluster.gone("Pod", "young")
    assert time.time() >= started + 3
    assert await cluster.bound("claimant") == "h100"
    await cluster.until_holds({})


async def test_usage_outlives_a_crash_and_spends_a_budget(cluster, berth):
    async def stored():
        """The GPU-seconds that are stored, and up to when they are counted."""
        specs = [each["spec"] for each in await cluster.list("Usage")]
        hours = sum(each["queues"][LAB]["hours"]["h100"][GPU] for each in specs)
        return specs and (hours * 3600, max(parse_instant(each["until"]) for each in specs))

    # Four GPUs spend it in under a second, and it does not renew during the test.
    budget = {"period": "5000w", "hours": {GPU: "1m"}}
    await cluster.create(*FLAVORS, gpu_node("h100", 8), queue(LAB, budget=budget))
    await cluster.until_object("Flavor", "h100", lambda found: found["status"]["nodes"])
    earliest = time.time()
    await cluster.create(gpu_pod("long", LAB, 4))
    await cluster.bound("long")
    latest = time.time()
    _, first_until = await cluster.until(stored)

    await berth.restart()
    await cluster.create(gpu_pod("late", LAB))
    await cluster.waiting("late", "QueueBudgetSpent", "It renews at")
    assert await berth.stop() == 0  # It stores the usage as it goes.
    seconds, until = await stored()
    assert until > first_until
    assert 4 * (until - latest) - 0.1 <= seconds <= 4 * (until - earliest) + 0.1
    await cluster.running("long")

    role = yaml.safe_load((shipped("manifests") / "examples" / "viewer-role.yaml").read_text())
    viewer = await user(cluster, "viewer", role, "ClusterRoleBinding")
    hours = pytest.approx(seconds / 3600, abs=1e-6)
    as_json, as_csv, table = await asyncio.gather(
        *(printed(viewer, "usage", "--since", "1d", "-o", each) for each in ("json", "csv", "text"))
    )
    report = json.loads(as_json)
    assert report["items"] == [{"queue": LAB, "flavor": "h100", "hours": {GPU: hours}}]
    assert parse_instant(report["until"]) == math.floor(until)
    [row] = csv.DictReader(as_csv.splitlines())
    assert (row["queue"], row["flavor"], float(row[GPU])) == (LAB, "h100", hours)
    assert table.split()[-3:] == [LAB, "h100", f"{seconds / 3600:.2f}"]


async def test_with_no_rights_to_flavors_or_usage_only_their_queues_wait(cluster, new_berth):
    documents = yaml.safe_load_all((shipped("manifests") / "rbac.yaml").read_text())
    [role] = (each for each in documents if each["kind"] == "ClusterRole")
    rules = [e for e in role["rules"] if not e["resources"][0].startswith(("flavors", "usages"))]
    older = manifest(role["apiVersion"], "ClusterRole", "older", rules=rules)
    account = await user(cluster, "older", older, "ClusterRoleBinding")
    await cluster.create(
        *FLAVORS,
        gpu_node("h100", 8),
        queue("picky", flavors=[{"name": "h100", "limit": {GPU: 1}}]),
        queue("thrifty", budget={"period": "1d", "hours": {GPU: 1}}),
        *(gpu_pod(name, name) for name in ("default", "picky", "thrifty")),
    )
    berth = new_berth(account)
    await berth.start()
    await cluster.bound("default")
    await cluster.waiting("picky", "KindUnavailable", "flavors.berth.dev")
    await cluster.waiting("thrifty", "KindUnavailable", "usages.berth.dev")
    assert await berth.stop() == 0
    assert logged(berth, "error") == []
    assert "cannot write; will try again" not in logged(berth, "warning")
