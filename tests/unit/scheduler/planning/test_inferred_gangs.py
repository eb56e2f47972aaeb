"""Gangs that are inferred from the owners of their pods."""

import pytest

from berth.model.workloads import Workload
from tests import workloads as w
from tests.fabric import REQUIRED, berth, bound, racks, racks_used
from tests.objects import manifest, node, pod, queue
from tests.world import World

SEGMENTS = berth(segment_size=2, segment_topology_required="rack")
GANGS = {
    "Job": [w.job("g", 3, 3), *w.job_pods("g", range(3))],
    "JobSet": [
        w.job_set("g", w.replicated("a", 2, 1), w.replicated("b", 1, 1)),
        *w.job_set_pods("g", "a", [0, 1], [0]),
        *w.job_set_pods("g", "b", [0], [0]),
    ],
    "TrainJob": [
        w.owned(
            w.job_set("g", w.replicated("node", 1, 3)),
            "trainer.kubeflow.org/v1alpha1",
            "TrainJob",
            "g",
        ),
        *w.job_set_pods("g", "node", [0], range(3)),
    ],
    "LeaderWorkerSet": [w.leader_worker_set("g", 3), *w.lws_pods("g", 0, 3, range(3))],
    "PyTorchJob": [
        w.pytorch_job("g", 2),
        *w.pytorch_pods("g", "worker", [0, 1]),
        *w.pytorch_pods("g", "master", [0]),
    ],
    "MPIJob": [w.mpi_job("g", 2), *w.mpi_workers("g", 2), w.mpi_launcher("g")],
    "RayCluster": [
        w.ray_cluster("g", gpu={"replicas": 2}),
        *w.ray_pods("g", "gpu", [0, 1]),
        *w.ray_pods("g"),
    ],
}


def inferring(*manifests):
    return World(*manifests, gangs={"infer": w.INFER})


def changed(manifest, **metadata):
    return manifest | {"metadata": manifest["metadata"] | metadata}


@pytest.mark.parametrize("kind", GANGS)
def test_the_pods_of_a_listed_kind_bind_together(kind):
    *others, last = GANGS[kind]
    world = World(*racks(a=2), *others, gangs={"infer": [kind]}).settle()
    assert {each.condition.reason for each in world.all()} == {"WaitingForGang"}
    assert bound(world.add(last).settle()) == {}
    assert len(bound(world.add(node("n1")).settle())) == 3
    world.restart().add(pod("urgent", 4, priority=9)).settle()
    assert len(world.victims) == 3


@pytest.mark.parametrize("kind", GANGS)
def test_those_of_a_kind_that_is_not_listed_bind_alone(kind):
    others = [each for each in w.INFER if each != kind and (kind, each) != ("TrainJob", "JobSet")]
    assert len(bound(World(*racks(a=2), *GANGS[kind], gangs={"infer": others}).settle())) == 2


@pytest.mark.parametrize("kind", GANGS)
def test_a_queue_and_a_topology_on_the_owner_count_for_its_pods(kind):
    owner, *pods = GANGS[kind]
    owner = changed(owner, annotations=REQUIRED, labels={"berth.dev/queue": "team"})
    world = inferring(*racks(a=2, b=3, c=2), queue("team"), owner, *pods).settle()
    assert (racks_used(world), {each.queue for each in world.ledger.charges.values()}) == (
        {"b"},
        {"team"},
    )


def test_those_on_a_train_job_count_too():
    annotations = REQUIRED | {"berth.dev/queue": "team"}
    parent = w.workload(
        "trainer.kubeflow.org/v1alpha1", "TrainJob", "g", {}, annotations=annotations
    )
    world = inferring(*racks(a=2, b=3), queue("team"), *GANGS["TrainJob"]).add(parent)
    world.events.clear()  # Its event comes after those of the pods.
    assert (racks_used(world.settle()), {e.queue for e in world.ledger.charges.values()}) == (
        {"b"},
        {"team"},
    )


def test_pods_wait_for_an_owner_that_is_not_there_and_follow_its_edits():
    owner, *pods = GANGS["PyTorchJob"]
    world = inferring(*racks(a=2, b=1), *pods).settle()
    assert "the PyTorchJob g, which does not exist" in world.report("g-master-0").message
    assert bound(world.add(changed(owner, annotations=REQUIRED)).settle()) == {}
    assert len(bound(world.add(owner).settle())) == 3


def test_the_pods_of_an_earlier_owner_of_the_same_name_are_no_members():
    owner, *pods = GANGS["PyTorchJob"]
    old = w.pytorch_pods("g", "worker", [7], uid="earlier", node="a0")
    assert list(bound(inferring(*racks(a=4), owner, *old, *pods[1:]).settle())) == ["g-worker-7"]


def test_nothing_is_bound_or_evicted_while_the_owners_kind_cannot_be_read():
    _, *pods = GANGS["PyTorchJob"]
    running = w.pytorch_pods("other", "worker", [0], node="a0")
    world = inferring(*racks(a=3), *running).cannot_read("pytorchjobs.kubeflow.org", listed=False)
    world.add(
        *pods, pod("urgent", 4, priority=9, nodeSelector={"kubernetes.io/hostname": "a0"})
    ).settle()
    assert (world.report("g-master-0").reason, world.victims) == ("KindUnavailable", [])


def test_a_stated_gang_wins():
    stated = berth(gang="mine", gang_min=1)
    world = inferring(
        node("n1"), w.pytorch_job("g", 2), *w.pytorch_pods("g", "worker", [0], annotations=stated)
    )
    assert world.settle().node("g-worker-0") == "n1"


def test_a_role_for_another_scheduler_is_not_counted():
    owner = w.pytorch_job("g", 2, master=w.sized(1, scheduler="default-scheduler"))
    assert (
        len(bound(inferring(*racks(a=2), owner, *w.pytorch_pods("g", "worker", [0, 1])).settle()))
        == 2
    )


def test_a_malformed_owner_is_named_on_its_pods():
    world = inferring(
        node("n1"), w.pytorch_job("g", "two"), *w.pytorch_pods("g", "master", [0])
    ).settle()
    assert (
        "PyTorchJob g: spec.pytorchReplicaSpecs.Worker.replicas"
        in world.report("g-master-0").message
    )


@pytest.mark.parametrize("collected", [False, True])
def test_a_minimum_never_exceeds_the_work_that_is_left_kai_1347(collected):
    world = inferring(*racks(a=4), w.job("g", 4, 5), *w.job_pods("g", range(4))).settle()
    for n in range(4):
        world.remove(f"g-{n}") if collected else world.change(f"g-{n}", phase="Succeeded")
    assert (
        world.add(*w.job_pods("g", [4]), w.job("g", 4, 5, status={"succeeded": 4}))
        .settle()
        .node("g-4")
    )


def test_a_job_that_is_nearly_done_is_still_evicted_whole():
    world = inferring(*racks(a=3), w.job("g", 3, 3), *w.job_pods("g", range(3))).settle()
    world.change("g-0", phase="Succeeded").add(w.job("g", 3, 3, status={"succeeded": 1}))
    world.add(pod("other", 4, priority=9), pod("urgent", 4, priority=9)).settle()
    assert sorted(world.victims) == ["g-1", "g-2"]


def test_a_launcher_that_waits_for_its_workers_is_not_counted_mpi_operator_608():
    owner = w.mpi_job("g", 2, launcherCreationPolicy="WaitForWorkersReady")
    world = inferring(*racks(a=2), node("small", 1), owner, *w.mpi_workers("g", 2)).settle()
    assert len(bound(world.add(pod("rival", 1)).settle())) == 2
    assert (world.add(w.mpi_launcher("g")).settle().node("g-launcher-0"), world.node("rival")) == (
        "small",
        "",
    )


@pytest.mark.parametrize("owner", [[], [w.leader_worker_set("g", 2)]])
def test_whole_replicas_run_when_not_all_fit_lws_167(owner):
    leaders = [each for group in range(4) for each in w.lws_pods("g", group, 2, [0])]
    workers = [each for group in range(4) for each in w.lws_pods("g", group, 2, [1])]
    world = inferring(*racks(a=5), *owner, *leaders).settle().add(*workers).settle()
    assert sorted(bound(world)) == ["g-0-0", "g-0-1", "g-1-0", "g-1-1"]


def test_each_ray_group_keeps_its_minimum_kai_924():
    owner = w.ray_cluster(
        "g",
        cpu={"replicas": 3, "minReplicas": 1},
        gpu={"minReplicas": 1},
        off={"replicas": 2, "suspend": True},
    )
    world = inferring(
        *racks(a=3), owner, *w.ray_pods("g"), *w.ray_pods("g", "cpu", range(3))
    ).settle()
    assert world.report("g-cpu-0-0").message.endswith("in the role gpu, but none exists.")
    assert "g-gpu-0-0" in bound(world.add(*w.ray_pods("g", "gpu")).settle())


def test_an_autoscaled_ray_cluster_starts_with_its_head():
    owner = w.ray_cluster("g", {"enableInTreeAutoscaling": True}, gpu={"replicas": 9})
    assert (
        len(
            bound(inferring(*racks(a=2), owner, *w.ray_pods("g"), *w.ray_pods("g", "gpu")).settle())
        )
        == 2
    )


def test_a_ray_replica_of_several_hosts_runs_whole_and_can_be_a_segment():
    wish = berth(segment_topology_required="rack")
    owner = w.ray_cluster("g", tpu={"replicas": 3, "minReplicas": 1, "numOfHosts": 2})
    pods = [changed(each, annotations=wish) for each in w.ray_pods("g", "tpu", range(3), hosts=2)]
    world = inferring(
        node("cpu", 1), *racks(a=3, b=2, c=1), owner, *w.ray_pods("g", cpu=1), *pods
    ).settle()
    by_replica = [{world.node(f"g-tpu-{n}-{host}")[:1] for host in (0, 1)} for n in range(3)]
    assert sorted(map(sorted, by_replica)) == [[""], ["a"], ["b"]]


def test_an_elastic_pytorch_job_has_its_master_in_its_minimum():
    owner = w.pytorch_job("g", 4, spec={"elasticPolicy": {"minReplicas": 2}})
    world = inferring(*racks(a=2), owner, *w.pytorch_pods("g", "worker", range(4))).settle()
    assert bound(world) == {}
    assert sorted(bound(world.add(*w.pytorch_pods("g", "master", [0])).settle())) == [
        "g-master-0",
        "g-worker-0",
    ]


def test_the_master_is_rank_0_of_segments_that_both_templates_ask_for():
    owner = changed(w.pytorch_job("g", 3), annotations=SEGMENTS)
    world = inferring(
        *racks(a=2, b=2),
        owner,
        *w.pytorch_pods("g", "worker", range(3)),
        *w.pytorch_pods("g", "master", [0]),
    )
    names = ["g-master-0", "g-worker-0", "g-worker-1", "g-worker-2"]
    assert list(map(world.settle().node, names)) == ["a0", "a1", "b0", "b1"]


def test_segments_that_only_the_workers_ask_for_begin_with_the_first_worker():
    owner = w.pytorch_job("g", 4, worker=w.sized(4, annotations=SEGMENTS))
    world = inferring(node("cpu"), *racks(a=2, b=2), owner, *w.pytorch_pods("g", "master", [0]))
    world.add(*w.pytorch_pods("g", "worker", range(4), annotations=SEGMENTS)).settle()
    assert [world.node(f"g-worker-{n}") for n in range(4)] == ["a0", "a1", "b0", "b1"]


def test_each_job_of_a_job_set_is_a_slice_unless_a_size_is_given():
    wish = {"kueue.x-k8s.io/podset-slice-required-topology": "rack"}
    world = inferring(*racks(a=3, b=1, c=2), w.job_set("g", w.replicated("w", 2, 2)))
    world.add(*w.job_set_pods("g", "w", [0, 1], [0, 1], annotations=wish)).settle()
    assert [world.node(f"g-w-{job}-{n}")[0] for job in (0, 1) for n in (0, 1)] == [
        "a",
        "a",
        "c",
        "c",
    ]


def test_the_subgroups_of_a_leader_worker_set_are_taken_as_given():
    wish = {f"{w.LWS}subgroup-size": "2", f"{w.LWS}subgroup-exclusive-topology": "rack"}
    pods = [
        w.lws_pods("g", 0, 5, [rank], annotations=wish, labels={f"{w.LWS}subgroup-index": index})[0]
        for rank, index in enumerate("00011")
    ]
    world = inferring(*racks(a=2, b=3), *pods).settle()
    assert [world.node(f"g-0-{rank}")[0] for rank in range(5)] == list("bbbaa")


def test_the_stages_of_a_train_job_are_gangs_of_their_own():
    def after(name, status):
        return {"dependsOn": [{"name": name, "status": status}]}

    jobs = w.replicated("data", 1, 1), w.replicated("node", 1, 2, **after("data", "Complete"))
    owner = w.job_set("g", *jobs, w.replicated("launcher", 1, 1, 1, **after("node", "Ready")))
    world = inferring(node("n1", 5), owner, *w.job_set_pods("g", "data", [0], [0])).settle()
    assert (list(bound(world)), world.holds()) == (["g-data-0-0"], {})
    world.change("g-data-0-0", phase="Succeeded").add(*w.job_set_pods("g", "node", [0], [0, 1]))
    assert bound(world.settle()) == {}
    assert len(bound(world.add(node("n2")).settle())) == 2
    assert (
        world.add(*w.job_set_pods("g", "launcher", [0], [0], 1)).settle().node("g-launcher-0-0")
        == "n1"
    )


def test_a_restart_of_a_job_set_does_not_count_the_pods_of_the_last_run():
    world = inferring(node("n1"), w.job_set("g", w.replicated("w", 1, 2)))
    world.add(*w.job_set_pods("g", "w", [0], [0], node="n1")).change("g-w-0-0", phase="Succeeded")
    assert bound(world.add(*w.job_set_pods("g", "w", [0], [0, 1], attempt=1)).settle(), "g1") == {}


def test_a_job_set_whose_finished_pods_are_collected_still_repairs_the_rest():
    jobs = w.replicated("a", 1, 2), w.replicated("b", 1, 2)
    world = inferring(*racks(a=4), w.job_set("g", *jobs), *w.job_set_pods("g", "a", [0], [0, 1]))
    world.add(*w.job_set_pods("g", "b", [0], [0, 1])).settle().remove(
        "g-a-0-0", "g-a-0-1", "g-b-0-1"
    )
    world.add(*w.job_set_pods("g", "b", [0], [1])).settle()
    world.add(
        w.job_set("g", *jobs, status={"replicatedJobsStatus": [{"name": "a", "succeeded": 1}]})
    )
    assert world.settle().node("g-b-0-1")
    assert world.get("g", Workload).finished == {"a": 2}


def test_a_fault_in_a_running_owner_leaves_its_gang_and_its_queue_as_they_are():
    owner, *pods = GANGS["PyTorchJob"]
    owner = changed(owner, labels={"berth.dev/queue": "team"})
    world = inferring(*racks(a=3), queue("team"), owner, *pods).settle()
    world.add(changed(owner, annotations=berth(gang_when_stuck="Restart"))).settle()
    assert {(each.queue, each.gang.minimum) for each in world.ledger.pods} == {("team", 3)}


def test_a_stated_gang_does_not_depend_on_its_owners_roles():
    pods = w.pytorch_pods("g", "worker", [0], annotations=berth(gang="mine", gang_min=1))
    assert inferring(node("n1"), w.pytorch_job("g", 20_000), *pods).settle().node("g-worker-0")


def test_a_stated_gang_has_its_owners_topology_whatever_the_kind():
    pods = w.job_pods("g", [0, 1], annotations=berth(gang="g", gang_min=2))
    world = World(*racks(a=1, b=2), w.job("g", 2, 2, annotations=REQUIRED), *pods)
    assert racks_used(world.settle()) == {"b"}


def test_a_pod_that_knows_its_size_still_waits_while_its_owners_kind_cannot_be_read():
    world = inferring(*racks(a=2)).cannot_read(
        "leaderworkersets.leaderworkerset.x-k8s.io", listed=False
    )
    assert (
        world.add(*w.lws_pods("g", 0, 2, [0, 1])).settle().report("g-0-0").reason
        == "KindUnavailable"
    )


def test_a_basic_pod_group_does_not_stand_in_the_way_of_inference():
    group = manifest(
        "scheduling.k8s.io/v1beta1", "PodGroup", "b", spec={"schedulingPolicy": {"basic": {}}}
    )
    pods = w.job_pods("g", [0, 1], schedulingGroup={"podGroupName": "b"})
    assert bound(inferring(node("n1"), group, w.job("g", 2, 2), *pods).settle()) == {}


def test_volcanos_minimum_on_a_job_never_exceeds_the_work_that_is_left():
    annotations = {"scheduling.volcano.sh/group-min-member": "4"}
    owner = w.job("g", 4, 5, annotations=annotations, status={"succeeded": 4})
    assert World(node("n1"), owner, *w.job_pods("g", [4])).settle().node("g-4") == "n1"


def test_a_launcher_that_is_a_worker_is_rank_0_of_the_first_segment():
    owner = changed(w.mpi_job("g", 3, runLauncherAsWorker=True), annotations=SEGMENTS)
    world = inferring(node("small", 1, labels={"rack": "c"}), *racks(a=2, b=2), owner)
    world.add(w.mpi_launcher("g"), *w.mpi_workers("g", 4)[1:]).settle()
    by_rank = [
        world.node(name)[0] for name in ("g-launcher-0", *(f"g-worker-{n}" for n in (1, 2, 3)))
    ]
    assert by_rank[::2] == by_rank[1::2]


def test_two_indexed_jobs_in_one_gang_have_segments_of_their_own():
    wish = SEGMENTS | berth(gang="g", gang_min=4)
    pods = [
        *w.job_pods("g-a", [0, 1], annotations=wish),
        *w.job_pods("g-b", [0, 1], annotations=wish),
    ]
    assert len(bound(World(*racks(a=2, b=2), *pods).settle())) == 4


def test_a_ray_head_is_in_no_segment_that_its_owner_asks_for_replicas():
    owner = w.ray_cluster(
        "g",
        annotations=berth(segment_topology_required="rack"),
        tpu={"replicas": 1, "numOfHosts": 2},
    )
    world = inferring(*racks(a=1, b=2), owner, *w.ray_pods("g"), *w.ray_pods("g", "tpu", hosts=2))
    assert racks_used(world.settle(), "g-tpu") == {"b"}
