"""Replaying a live cluster's ledger: its present jobs, or a list on its nodes."""

from contextlib import nullcontext

import pytest

from berth.model.settings import Settings
from berth.replay import live, page, quota, traces
from berth.replay.comparison import Policy, compare
from tests import devices
from tests.objects import (
    GPU,
    claim,
    flavor,
    gang,
    maintenance_window,
    node,
    pod,
    queue,
    reservation,
    storage_class,
    taint,
)
from tests.unit.replay.command import HEADER
from tests.world import START, World

HOUR = 3600


def lasting(runtime):
    return {"berth.dev/expected-runtime": runtime}


def owned(model, kind="Job"):
    version = "batch/v1" if kind == "Job" else "apps/v1"
    owner = {"apiVersion": version, "kind": kind, "name": "o", "uid": "o", "controller": True}
    model["metadata"]["ownerReferences"] = [owner]
    model["spec"]["restartPolicy"] = "Never" if kind == "Job" else "Always"
    return model


def replayed(workload, *configs):
    policies = [Policy("", Settings.model_validate(each)) for each in configs or [{}]]
    return compare(workload, policies, 1, lambda *_: nullcontext(lambda: None))


def present(world, *configs):
    return replayed(live.present_jobs("live", world.settle().ledger, HOUR), *configs)


def times(comparison, column=0):
    """Of each run, from the time of the snapshot."""
    now, runs = comparison.window[0], comparison.outcomes[column].runs
    return sorted((e.job.name.removeprefix("default/"), e.start - now, e.end - now) for e in runs)


def figure(comparison, label):
    return next(cells for name, *cells in comparison.table() if name == label)


def test_running_pods_keep_their_place_and_the_time_that_they_have_left():
    world = World(node("a", gpu=4), node("b", gpu=4))
    world.add(pod("old", gpu=4, node="b", annotations=lasting("2h"))).wait(HOUR)
    world.add(*gang("next", 2, gpu=4, annotations=lasting("10m"))).wait(600)
    result = present(world)
    assert times(result) == [("next", 3000, 3600), ("old", -4200, 3000)]
    assert result.outcomes[0].runs[0].node == "b"
    assert figure(result, "Wait, 5-8 GPUs (1)") == ["50m / 50m"]
    assert figure(result, "GPU utilisation") == ["58.3%"]


def test_taints_selectors_and_other_schedulers_pods_count():
    world = World(
        node("tainted", gpu=4, taints=[taint("team")]),
        node("open", gpu=4, labels={"disk": "fast"}),
        pod("theirs", gpu=2, node="open", scheduler="other"),
        *(pod(name, gpu=2, annotations=lasting("1m")) for name in "ab"),
        pod("tolerant", gpu=4, tolerations=[{"key": "team", "operator": "Exists"}]),
        pod("picky", gpu=3, nodeSelector={"disk": "fast"}),
    )
    result = present(world)
    assert times(result) == [("a", 0, 60), ("b", 60, 120), ("tolerant", 0, HOUR)]
    assert [each.name for each in result.left_out] == ["default/picky"]
    notes = " ".join(result.workload.notes)
    assert "taken to run for 1.0h more (see --assume-runtime): 2." in notes
    assert "keep their room and are in no figure: 1." in notes


def test_a_pod_past_its_run_time_has_none_and_a_service_never_ends():
    world = World(node("a", gpu=4), pod("late", gpu=2, annotations=lasting("1m")))
    world.add(owned(pod("web", gpu=2), "ReplicaSet")).wait(600)
    result = present(world.add(pod("next", gpu=2, annotations=lasting("1h"))))
    assert times(result) == [("late", -600, HOUR), ("next", HOUR, 7200), ("web", -600, 7200)]


@pytest.mark.parametrize("has_controller", [True, False])
def test_a_victim_comes_back_only_if_it_has_a_controller(has_controller):
    gentle = {"preemption": {"enabled": False}}
    low = pod("low", gpu=4, annotations=lasting("2h"))
    world = World(node("a", gpu=4), owned(low) if has_controller else low, **gentle).wait(HOUR)
    result = present(
        world.add(pod("high", gpu=4, priority=9, annotations=lasting("1m"))), gentle, {}
    )
    assert times(result) == [("high", HOUR, 3660), ("low", -HOUR, HOUR)]
    again = [("low", 90, 7290)] * has_controller
    assert times(result, 1) == [("high", 30, 90), ("low", -HOUR, 30), *again]
    assert figure(result, "GPU-hours lost to them") == ["0.0", "4.0"]


def test_a_gang_is_evicted_and_resubmitted_as_one():
    low = map(owned, gang("low", 2, gpu=2, annotations=lasting("1h")))
    world = World(node("a", gpu=4), *low, preemption={"enabled": False}).settle()
    result = present(world.add(pod("high", gpu=1, priority=9, annotations=lasting("1m"))))
    assert times(result) == [("high", 30, 90), ("low", 0, 30), ("low", 90, 3690)]
    assert figure(result, "Evictions") == ["1"]


def test_an_elastic_member_starts_when_there_is_room():
    world = World(node("a", gpu=4), pod("old", gpu=2, annotations=lasting("1m"))).settle()
    world.add(*gang("wide", 4, minimum=2, gpu=1, annotations=lasting("1h")))
    assert times(present(world)) == [("old", 0, 60), ("wide", 0, HOUR), ("wide", 60, 3660)]


def test_pods_that_are_going_free_their_room_and_promises_stand():
    world = World(node("a", gpu=4), pod("low", gpu=4, grace=100)).settle()
    world.add(pod("high", gpu=4, priority=9)).wait(40)
    assert times(present(world)) == [("high", 60, 3660)]


def test_devices_are_released_and_a_replacement_gets_a_claim_of_its_own():
    def with_gpu(name, **options):
        return owned(devices.pod(name, templates=["gpu"], annotations=lasting("1h"), **options))

    world = World(
        *(node("a"), devices.gpu_class(), devices.gpu_slice("a", 1)),
        *(devices.claim_template("gpu", devices.request()), with_gpu("low")),
        preemption={"enabled": False},
    ).settle()
    result = present(world.add(with_gpu("high", priority=9)))
    assert times(result) == [("high", 30, 3630), ("low", 0, 30), ("low", 3630, 7230)]
    assert figure(result, "GPU utilisation") == ["100.0%"]


def test_reservations_and_maintenance_are_waited_out():
    window = maintenance_window("w", "2027-01-15T08:00:00Z", "9d", part="b")
    world = World(node("a", gpu=4), reservation("r", gpu=4, ttl="1h")).settle()
    world.add(node("b", gpu=8, labels={"part": "b"}), window)
    assert world.now == START
    result = present(world.add(pod("small", gpu=4), pod("big", gpu=8)))
    assert times(result) == [("big", 216 * HOUR, 217 * HOUR), ("small", HOUR, 7200)]


def test_a_volume_that_is_not_provisioned_yet_is_no_obstacle():
    world = World(node("a"), storage_class("disk"), claim("data", "disk"), pod("old", 4)).settle()
    result = present(world.add(pod("new", 4, claims=["data"])))
    assert times(result) == [("new", HOUR, 7200), ("old", 0, HOUR)]


def test_jobs_that_never_start_are_left_out_by_cause():
    world = World(
        *(node("a", gpu=4), queue("small", limit={GPU: 1}), pod("fine", gpu=1)),
        pod("huge", gpu=5),
        pod("greedy", gpu=2, labels={"berth.dev/queue": "small"}),
        pod("gated", gpu=1, schedulingGates=[{"name": "x"}]),
        *gang("half", 1, minimum=2, gpu=1),
    )
    result = present(world)
    assert {each.name.removeprefix("default/"): each.cause for each in result.left_out} == {
        "gated": "Held back by a scheduling gate",
        "greedy": "Over the limit of queue small, or of one above it",
        "half": "Never placed, with the reason WaitingForGang",
        "huge": "Too large for any node",
    }
    assert "Left out: 4 of 5 jobs." in page.page([result])


def test_a_list_on_the_clusters_nodes_and_queues():
    def gpus(name, product, rack):
        labels = {"nvidia.com/gpu.product": product, "example.com/rack": rack}
        return node(name, gpu=4, labels=labels, taints=[taint(GPU)])

    world = World(
        gpus("a1", "NVIDIA-A10", "r1"),
        *(gpus(name, "NVIDIA-A100-SXM4-80GB", f"r{name[1]}") for name in ("b1", "b2", "c2")),
        flavor("small", **{"nvidia.com/gpu.product": "NVIDIA-A10"}),
        queue("team", namespaces=["elsewhere"], limit={GPU: 8}),
        pod("berths", gpu=4, node="b2"),
        pod("theirs", gpu=1, node="a1", scheduler="other"),
    ).settle()
    rows = "pair,1,1,4,0,60,a100,2,yes", "one,1,1,3,1,61,small,1,", "full,1,1,4,2,9,a10,1,"
    text = "\n".join([f"{HEADER},gpu_spec,pods,same_rack,queue", *(f"{e},team" for e in rows)])
    workload = live.with_history("list", world.ledger, traces.history("jobs", text.encode()))
    result = replayed(quota.with_manifests(workload, []))
    placed = [(run.start, {name for name, _ in run.placed}) for run in result.outcomes[0].runs]
    assert placed == [(0, {"b2", "c2"}), (60, {"a1"})]
    assert [each.name for each in result.left_out] == ["full"]
