"""Other projects' workloads in the files of `explain -f`."""

import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

from berth.cli import drafts
from berth.cli.manifests import dry_apply, load
from berth.cli.manifests.load import BadManifest
from berth.model.gangs import Gang
from tests import workloads as made
from tests.objects import GPU, manifest, node, pod, priority_class, queue
from tests.unit.cli.test_manifests import drafted
from tests.unit.explain.test_explain import listed
from tests.workloads import LWS, job_set, replicated, sized
from tests.world import World

MANUAL = (Path(__file__).parents[3] / "docs" / "workloads.md").read_text()
RECIPES = {
    found[1]: text
    for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
    if (found := re.search(r"^kind: (\w+)", text, re.MULTILINE))
}
RACK, BLOCK, MI = "example.com/rack", "example.com/block", 2**20


def cluster(*racks, more=(), infer=made.INFER):
    """Racks of so many nodes, in one block."""
    nodes = (
        node(f"r{rack}-{n}", 4, gpu=8, labels={RACK: f"r{rack}", BLOCK: "b", "pool": "spot"})
        for rack, size in enumerate(racks)
        for n in range(size)
    )
    config = {"gangs": {"infer": infer}, "schedulerNames": ["berth", "volcano"]}
    return World(*nodes, queue("research"), *more, **config)


def answer(world, *manifests, text=None):
    documents = load.read((text or yaml.safe_dump_all(manifests)).encode(), "f.yaml")
    dry_apply.check(documents)
    ledger = listed(world)
    return drafts.for_draft(ledger, dry_apply.draft(documents, [], ledger, "default"))


def judged(world, *manifests, text=None):
    return [each for _, each in answer(world, *manifests, text=text).items]


def tally(world, *manifests, text=None):
    verdicts = Counter(each.verdict for each in judged(world, *manifests, text=text))
    return verdicts["fits"], verdicts["waiting"]


def recipe(kind, **spec):
    found = next(yaml.safe_load_all(RECIPES[kind]))
    found["spec"] |= spec
    return found


CASES = [
    ("JobSet", (8, 8, 8, 8), 32, 0),
    ("JobSet", (8, 8, 8, 7, 7), 0, 32),
    ("TrainJob", (8, 8), 16, 0),
    ("TrainJob", (15,), 0, 16),
    ("LeaderWorkerSet", (12, 12), 24, 0),
    ("LeaderWorkerSet", (7, 5, 3), 8, 16),
    ("PyTorchJob", (16, 16), 32, 0),
    ("PyTorchJob", (15, 15, 7), 0, 32),
    ("MPIJob", (8,), 9, 0),
    ("MPIJob", (7, 7), 0, 9),
    ("RayCluster", (8,), 9, 0),
    ("RayCluster", (5,), 6, 3),
    ("RayCluster", (3,), 0, 9),
    ("SparkApplication", (11,), 11, 0),
    ("SparkApplication", (10,), 0, 11),
    ("Job", (6,), 6, 0),
    ("Job", (5,), 5, 1),
    ("Job", (3,), 0, 6),
]


@pytest.mark.parametrize(("kind", "racks", "fit", "wait"), CASES)
def test_the_manuals_recipes_are_judged_as_gangs(kind, racks, fit, wait):
    assert tally(cluster(*racks), text=RECIPES[kind]) == (fit, wait)


def test_every_recipe_is_tried():
    assert set(RECIPES) == {kind for kind, *_ in CASES}


@pytest.mark.parametrize("kind", ["TrainJob", "Job"])
@pytest.mark.parametrize("nodes", [1, 16])
def test_the_owners_queue_counts(kind, nodes):
    assert {each.queue for each in judged(cluster(nodes), text=RECIPES[kind])} == {"research"}


def test_a_queues_limit_stops_the_whole_gang():
    found = judged(cluster(6), recipe("Job"), queue("research", limit={GPU: 24}))
    assert {(each.verdict, each.reason) for each in found} == {("waiting", "QueueLimitReached")}


def test_a_kind_that_is_not_inferred_is_placed_pod_by_pod():
    assert tally(cluster(3, infer=[]), made.pytorch_job("p", 3)) == (3, 1)


@pytest.mark.parametrize(
    ("workload", "pods"),
    [
        (job_set("w", replicated("a", 2, 2)), made.job_set_pods("w", "a", (0, 1), (0, 1))),
        (made.leader_worker_set("w", 3), made.lws_pods("w", 0, 3, range(3))),
        (
            made.pytorch_job("w", 2),
            made.pytorch_pods("w", "master", [0]) + made.pytorch_pods("w", "worker", (0, 1)),
        ),
        (made.mpi_job("w", 2), [*made.mpi_workers("w", 2), made.mpi_launcher("w")]),
        (
            made.ray_cluster("w", g={"replicas": 2, "numOfHosts": 2}),
            made.ray_pods("w") + made.ray_pods("w", "g", (0, 1), hosts=2),
        ),
    ],
)
def test_pods_stand_where_the_controllers_own_do(workload, pods):
    real = [World(each).get(each["metadata"]["name"]).position for each in pods]
    ours = [each.task.position for each in judged(cluster(1), workload)]
    assert [e._replace(owner_uid="") for e in ours] == [e._replace(owner_uid="") for e in real]


def after(status, first=1):
    later = replicated("b", 1, 2, dependsOn=[{"name": "a", "status": status}])
    return job_set("s", replicated("a", 1, first), later)


def test_a_stage_has_the_room_of_the_one_that_completed():
    assert tally(cluster(2), after("Complete")) == (3, 0)
    assert tally(cluster(1), after("Complete")) == (1, 2)


def test_pods_after_a_stage_that_does_not_fit_say_so():
    last = judged(cluster(2), after("Complete", first=3))[-1]
    message = "It is made only once the replicated Job a has completed."
    assert (last.verdict, last.reason, last.message) == ("waiting", "WaitingForGang", message)


@pytest.mark.parametrize(
    "workload",
    [
        after("Ready"),
        made.leader_worker_set("s", 3, policy="LeaderReady"),
        made.mpi_job("s", 2, launcherCreationPolicy="WaitForWorkersReady"),
    ],
)
def test_room_is_held_for_late_members(workload):
    assert tally(cluster(2), workload) == (0, 3)
    found = judged(cluster(3), workload, pod("rival", 4))
    assert [each.verdict for each in found] == ["fits"] * 3 + ["waiting"]


def test_exclusive_topology_gives_each_job_or_replica_a_domain_of_its_own():
    annotations = {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}
    jobs = job_set("s", replicated("a", 2, 2), annotations=annotations)
    serve = made.leader_worker_set("s", 2, annotations={f"{LWS}exclusive-topology": RACK})
    serve["spec"]["replicas"] = 2
    assert [tally(cluster(2, 2), each) for each in (jobs, serve)] == [(4, 0), (4, 0)]
    assert [tally(cluster(4), each) for each in (jobs, serve)] == [(0, 4), (2, 2)]


@pytest.mark.parametrize(("size", "units"), [(4, [0, 0, 1, 1]), (5, [0, 0, 0, 1, 1])])
def test_a_leader_that_is_left_over_joins_the_first_subgroup(size, units):
    serve = made.leader_worker_set("s", size)
    serve["spec"]["leaderWorkerTemplate"]["subGroupPolicy"] = {"subGroupSize": 2}
    assert [each.position.unit for _, each in drafted(serve).tasks] == units


def test_a_workload_that_runs_already_is_judged_as_a_second_run():
    running = made.job_set_pods("s", "a", [0], (0, 1))
    world = cluster(3, more=[job_set("s", replicated("a", 1, 2)), *running])
    world.settle()
    assert tally(world, job_set("s", replicated("a", 1, 2))) == (0, 2)


def test_workloads_of_two_kinds_may_have_one_name():
    assert tally(cluster(6), made.pytorch_job("w", 2), made.mpi_job("w", 2)) == (6, 0)
    assert tally(cluster(6), made.mpi_job("w", 2), made.mpi_job("w", 2)) == (3, 0)


def test_a_ray_jobs_submitter_comes_after_its_cluster():
    spec = {"rayClusterSpec": recipe("RayCluster")["spec"], "submitterPodTemplate": sized(1)}
    job = manifest("ray.io/v1", "RayJob", "j", spec=spec, labels={"berth.dev/queue": "research"})
    assert (tally(cluster(8), job), tally(cluster(7), job)) == ((10, 0), (8, 2))
    assert judged(cluster(8), job)[0].queue == "research"


def test_the_autoscaler_adds_to_a_ray_head():
    (_, head), *_ = drafted(recipe("RayCluster", enableInTreeAutoscaling=True)).tasks
    assert (head.requests["cpu"], head.requests["memory"]) == (1500, 512 * MI)


def test_a_tf_job_has_its_pods_and_no_gang():
    specs = {"PS": {"template": sized(4)}, "Worker": {"replicas": 2, "template": sized(4)}}
    job = manifest("kubeflow.org/v1", "TFJob", "t", spec={"tfReplicaSpecs": specs})
    assert tally(cluster(2), job) == (2, 1)


def train_job(runtime=None, **spec):
    job, own = yaml.safe_load_all(RECIPES["TrainJob"])
    job["spec"] |= spec
    own["spec"] |= runtime or {}
    return job, own


def test_a_training_runtime_serves_only_its_own_namespace():
    job, runtime = train_job(runtimeRef={"name": "torch-distributed", "kind": "TrainingRuntime"})
    runtime["kind"] = "TrainingRuntime"
    assert len(drafted(job, runtime).tasks) == 16
    runtime["metadata"]["namespace"] = "other"
    with pytest.raises(BadManifest, match="there is no TrainingRuntime"):
        drafted(job, runtime)


ELSEWHERE = {"spec": {"nodeSelector": {RACK: "r1"}}}
PATCH = {
    "spec": {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": ELSEWHERE}}}]}
}


@pytest.mark.parametrize(
    "patch",
    [
        {"runtimePatches": [{"manager": "me", "trainingRuntimeSpec": {"template": PATCH}}]},
        {"podTemplateOverrides": [{"targetJobs": [{"name": "node"}]} | ELSEWHERE]},
        {"podSpecOverrides": [{"targetJobs": [{"name": "node"}]} | ELSEWHERE["spec"]]},
    ],
)
def test_a_train_job_patches_its_runtime(patch):
    found = judged(cluster(1, 2, 1), *train_job(trainer={}, **patch))
    assert [each.node[:2] for each in found] == ["r1"]


@pytest.mark.parametrize("policy", ["coscheduling", "volcano"])
def test_a_runtime_may_ask_for_a_pod_group(policy):
    files = train_job({"podGroupPolicy": {policy: {}}})
    (group,) = (each for each in drafted(*files).objects if isinstance(each, Gang))
    assert (group.minimum, group.min_resources) == (16, {GPU: 128_000})
    assert [tally(cluster(n, infer=[]), *files) for n in (15, 16)] == [(0, 16), (16, 0)]


def test_under_mpi_the_launcher_may_be_one_of_the_nodes():
    job, runtime = train_job({"mlPolicy": {"mpi": {"runLauncherAsNode": True}}})
    (launcher,) = jobs = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    jobs[:] = replicated("node", 1, 1), launcher | {"name": "launcher"}
    pods = [each for _, each in drafted(job, runtime).tasks]
    assert Counter(each.position.role for each in pods) == {"node": 15, "launcher": 1}
    assert {each.requests[GPU] for each in pods} == {8000}


@pytest.mark.parametrize(
    ("spec", "cpu", "mebibytes"),
    [
        ({"executor": {}}, 1000, 1024 + 384),
        ({"executor": {"memory": "10g", "cores": 2}}, 2000, 10240 + 1024),
        ({"executor": {"memory": "10G", "coreRequest": "500m"}, "type": "Python"}, 500, 14336),
        ({"executor": {"memory": "10g"}, "memoryOverheadFactor": "0.5"}, 1000, 15360),
        ({"executor": {"memory": "2048", "memoryOverhead": "100"}}, 1000, 2148),
        (
            {
                "executor": {"cores": 2},
                "type": "Python",
                "sparkConf": {
                    "spark.executor.cores": "3",
                    "spark.executor.memory": "512m",
                    "spark.executor.pyspark.memory": "1g",
                    "spark.memory.offHeap.enabled": "true",
                    "spark.memory.offHeap.size": str(100 * MI),
                },
            },
            2000,
            512 + 384 + 1024 + 100,
        ),
    ],
)
def test_an_executor_has_sparks_own_size(spec, cpu, mebibytes):
    _, (_, executor) = drafted(recipe("SparkApplication", **spec)).tasks
    assert executor.requests == {"cpu": cpu, "memory": mebibytes * MI, "pods": 1}


def test_dynamic_allocation_starts_with_its_minimum():
    dynamic = {"enabled": True, "minExecutors": 3, "maxExecutors": 50}
    app = recipe("SparkApplication", executor={}, dynamicAllocation=dynamic)
    assert len(drafted(app).tasks) == 4


def test_a_driver_may_fit_while_its_executors_lack_gpus():
    executor = {"instances": 2, "gpu": {"name": GPU, "quantity": 8}}
    options = {"queue": "research", "priorityClassName": "urgent"}
    app = recipe("SparkApplication", executor=executor, batchSchedulerOptions=options)
    found = answer(cluster(1), app)
    assert [(e.verdict, e.queue) for _, e in found.items] == [
        (verdict, "research") for verdict in ("fits", "fits", "waiting")
    ]
    assert "priorityClassName has no effect" in found.notes[0]


def test_without_a_batch_scheduler_no_room_is_held_for_executors():
    conf = {"spark.kubernetes.scheduler.name": "berth"}
    app = recipe("SparkApplication", batchScheduler=None, sparkConf=conf)
    assert tally(cluster(3), app) == (3, 8)


def volcano_job(*tasks, **spec):
    return manifest("batch.volcano.sh/v1alpha1", "Job", "v", spec={"tasks": list(tasks)} | spec)


def task(name, replicas, cpu=4, **fields):
    containers = sized(cpu)["spec"]["containers"]
    template = {"spec": {"containers": containers}}
    return {"name": name, "replicas": replicas, "template": template} | fields


def test_a_volcano_job_passes_on_its_scheduler_priority_and_minimums():
    job = volcano_job(task("ps", 1, 1), task("w", 4, minAvailable=2), priorityClassName="urgent")
    found = drafted(job, priority_class("urgent", 7))
    (group,) = (each for each in found.objects if isinstance(each, Gang))
    assert (group.minimum, group.role_minimums) == (3, {"ps": 1, "w": 2})
    assert group.min_resources["cpu"] == 9000
    assert {(each.scheduler, each.priority) for _, each in found.tasks} == {("volcano", 7)}


def test_a_volcano_task_runs_in_whole_partitions():
    policy = {"totalPartitions": 3, "partitionSize": 2, "minPartitions": 1}
    assert tally(cluster(5), volcano_job(task("w", 6, partitionPolicy=policy))) == (4, 2)


def test_a_volcano_task_that_depends_on_another_must_be_outside_the_minimum():
    tasks = task("w", 2), task("run", 1, dependsOn={"name": ["w"]})
    assert tally(cluster(3), volcano_job(*tasks)) == (0, 3)
    assert tally(cluster(3), volcano_job(*tasks, minAvailable=2)) == (3, 0)


@pytest.mark.parametrize(
    ("kind", "old", "new", "complaint"),
    [
        ("JobSet", "parallelism", "paralelism", "did you mean parallelism?"),
        ("JobSet", "replicas: 4", "replicas: -4", "is -4, and explain takes 0 to"),
        ("JobSet", "kind: JobSet", "kind: Jobset", "did you mean"),
        ("TrainJob", "numNodes: 16", "numNode: 16", "did you mean numNodes?"),
        ("TrainJob", "Ref: {name: torch-", "Ref: {name: ", "there is no ClusterTrainingRuntime"),
        ("TrainJob", "schedulerName", "schedulername", "did you mean schedulerName?"),
        ("LeaderWorkerSet", "size: 4", 'size: "4"', "is not an integer"),
        ("LeaderWorkerSet", "replicas: 6", "startupPolicy: Ready", "is not one of LeaderCreated"),
        ("PyTorchJob", "Worker:", "Workers:", "no such replica type: use Master or Worker"),
        ("MPIJob", "gpu: 8", "gpu: eight", "is not a quantity"),
        ("RayCluster", "minReplicas", "minReplica", "did you mean minReplicas?"),
        ("SparkApplication", "cores: 4", "memory: 4Gi", "is not a size in Spark's form"),
        ("SparkApplication", "cores: 4", "coreRequest: a", "is not a quantity"),
        ("SparkApplication", "instances", "instance", "did you mean instances?"),
        ("Job", "minAvailable: 4", "minAvailable: 7", "is 7, but it has 6 replicas"),
        ("Job", "queue:", "queues:", "did you mean queue?"),
    ],
)
def test_a_fault_is_named_with_its_line(kind, old, new, complaint):
    text = RECIPES[kind]
    with pytest.raises(BadManifest) as raised:
        drafted(data=text.replace(old, new, 1).encode())
    line = text[: text.index(old)].count("\n") + 1
    assert str(raised.value).startswith(f"f.yaml, line {line}: ")
    assert complaint in str(raised.value)


@pytest.mark.parametrize(
    ("workload", "cause"),
    [
        (recipe("RayCluster") | {"apiVersion": "ray.io/v1alpha1"}, "only as ray.io/v1"),
        (recipe("TrainJob") | {"apiVersion": "kubeflow.org/v2alpha1"}, "cannot tell"),
        (manifest("x.example/v1", "Flow", "f", spec={"steps": [{"image": "i"}]}), "cannot tell"),
        (
            recipe("SparkApplication", sparkConf={"spark.kubernetes.driver.podTemplateFile": "f"}),
            "podTemplateFile",
        ),
    ],
)
def test_a_workload_that_cannot_be_known_is_left_out(workload, cause):
    found = answer(cluster(1), workload, pod("p", 1))
    (left_out,) = found.left_out
    assert (len(found.items), left_out.file) == (1, "f.yaml")
    assert cause in left_out.message
