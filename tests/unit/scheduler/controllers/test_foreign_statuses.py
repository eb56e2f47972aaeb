"""Which PodGroups and Volcano Queues Berth writes to, and what."""

import pytest

from berth.kube.parse.workloads import workload
from berth.model.gangs import Gang, GangPhase
from berth.model.queues import Queue
from berth.scheduler.controllers.pod_group import OWNER_SECONDS, UNCLAIMED_SECONDS
from berth.scheduler.decisions import ReadOwner, WriteStatus
from berth.scheduler.scheduler import Scheduler
from tests.groups import members, plugins_group, volcano_group, volcano_queue
from tests.objects import job, manifest, node, pod
from tests.world import World, stored

AS_VOLCANO = {"schedulerNames": ["berth", "volcano"]}


def written(world):
    return [each.target.name for each in world.decided if isinstance(each, WriteStatus)]


def managed(value, manager, **status):
    fields = {
        f"f:{k}": {f"f:{n}": {} for n in v} if type(v) is dict else {} for k, v in status.items()
    }
    value["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": {"f:status": fields}}]
    return value | {"status": status}


def owned(group):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "j", "controller": True}
    group["metadata"]["ownerReferences"] = [owner]
    return group


def volcano_job(name):
    return manifest("batch.volcano.sh/v1alpha1", "Job", "j", spec={"schedulerName": name})


@pytest.mark.parametrize(
    ("owner", "config", "at_once", "later"),
    [
        (job(pod("j", scheduler="berth")), {}, True, True),
        (volcano_job("berth"), {}, True, True),
        (volcano_job("volcano"), {}, False, False),
        (volcano_job("volcano"), AS_VOLCANO, True, True),
        (job(pod("j", scheduler=None)), {}, False, True),
        (None, {}, False, True),
        (None, AS_VOLCANO, True, True),
        (None, {"schedulerNames": ["berth-gpu"], "nodeSelector": "a=b"}, False, False),
    ],
)
def test_whose_an_empty_group_is(owner, config, at_once, later):
    world = World(owned(volcano_group("g", 2)), **config)
    world.owners["j"] = owner and workload(stored(owner, "j"))
    assert bool(written(world.settle())) == at_once
    assert bool(written(world.wait(UNCLAIMED_SECONDS))) == later
    assert sum(isinstance(each, ReadOwner) for each in world.decided) <= 1


def test_an_owner_that_is_slow_to_be_read_is_waited_for_a_while(monkeypatch):
    monkeypatch.setattr(Scheduler, "owner_read", lambda *_: None)
    world = World(owned(volcano_group("g", 2)))
    assert not written(world.wait(OWNER_SECONDS - 1))
    assert written(world.wait(2))


def test_an_owner_that_is_added_later_is_read():
    world = World(volcano_group("g", 2)).wait(1)
    world.owners["j"] = workload(stored(volcano_job("volcano"), "j"))
    assert not written(world.add(owned(volcano_group("g", 2))).wait(60))


@pytest.mark.parametrize(("manager", "admitted"), [("vc-scheduler", False), ("berth", True)])
def test_a_group_that_another_has_judged_is_left_alone(manager, admitted):
    world = World(volcano_group("g", 2)).wait(UNCLAIMED_SECONDS / 2)
    world.add(managed(volcano_group("g", 2), manager, phase="Pending")).wait(60)
    assert (world.status("g", Gang).phase is GangPhase.GATHERING) == admitted


@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        (["Pending"], (GangPhase.GATHERING, 0, 0, 0)),
        (["Pending", "Pending"], (GangPhase.SCHEDULING, 0, 0, 0)),
        (["Running", "Pending"], (GangPhase.SCHEDULING, 1, 0, 0)),
        (["Running", "Succeeded"], (GangPhase.RUNNING, 1, 1, 0)),
        (["Running", "Failed"], (GangPhase.FAILED, 1, 0, 1)),
        (["Succeeded", "Succeeded", "Running"], (GangPhase.FINISHED, 1, 2, 0)),
    ],
)
def test_a_group_of_bound_pods_reads_as_scheduler_plugins_would_write_it(phases, expected):
    pods = members("plugins", "g", len(phases), 1, node="n1")
    bound = (each | {"status": {"phase": phase}} for each, phase in zip(pods, phases, strict=True))
    world = World(node("n1"), plugins_group("g", 2), *bound).settle()
    assert world.status("g", Gang)[:4] == expected


@pytest.mark.parametrize(
    ("manager", "status", "config", "writes"),
    [
        ("vc-scheduler", {"allocated": {"cpu": "7"}}, {}, False),
        ("vc-scheduler", {"allocated": {"cpu": "7"}}, AS_VOLCANO, True),
        ("vc-controller-manager", {"state": "Open"}, {}, True),
        ("berth", {"allocated": {"cpu": "7"}}, {}, True),
    ],
)
def test_a_queue_that_another_keeps_is_left_alone(manager, status, config, writes):
    queue = managed(volcano_queue("q"), manager, **status)
    world = World(node("n1"), queue, pod("p", 1, labels={"berth.dev/queue": "q"}), **config).wait(9)
    assert world.status("q", Queue).allocated == (
        {"cpu": 1000, "pods": 1} if writes else {"cpu": 7000}
    )


def test_a_capability_of_no_cpu_or_memory_is_no_limit():
    queue = volcano_queue("q", capability={"cpu": "0", "memory": 0, "nvidia.com/gpu": "0"})
    pods = (pod(n, 1, "1Gi", gpu, labels={"berth.dev/queue": "q"}) for gpu, n in enumerate("ab"))
    world = World(node("n1", gpu=1), queue, *pods).settle()
    assert (world.node("a"), world.report("b").reason) == ("n1", "QueueLimitReached")
