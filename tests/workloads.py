"""Workloads, and the pods that their controllers would make."""

from tests.objects import manifest, pod, template

INFER = ["JobSet", "TrainJob", "LeaderWorkerSet", "PyTorchJob", "MPIJob", "RayCluster", "Job"]
LWS = "leaderworkerset.sigs.k8s.io/"
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"


def owned(made, api_version, kind, name, uid=None):
    """Gives the pod or workload this controller."""
    owner = {
        "apiVersion": api_version,
        "kind": kind,
        "name": name,
        "uid": uid or uid_of(kind, name),
    }
    made["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    return made


def uid_of(kind, name):
    return f"{kind.lower()}-{name}"


def workload(api_version, kind, name, spec, **more):
    made = manifest(api_version, kind, name, spec=spec, **more)
    made["metadata"]["uid"] = uid_of(kind, name)
    return made


def sized(cpu, **options):
    return template(pod("", cpu, **options))


def job(name, parallelism, completions, **more):
    spec = {"parallelism": parallelism, "completions": completions, "template": sized(1)}
    return workload("batch/v1", "Job", name, spec, **more)


def job_pods(name, indexes, cpu=4, **options):
    made = (pod(f"{name}-{n}", cpu, labels={COMPLETION_INDEX: str(n)}, **options) for n in indexes)
    return [owned(each, "batch/v1", "Job", name) for each in made]


def replicated(name, replicas, parallelism, cpu=4, **fields):
    spec = {"parallelism": parallelism, "completions": parallelism, "template": sized(cpu)}
    return {"name": name, "replicas": replicas, "template": {"spec": spec}} | fields


def job_set(name, *jobs, spec=None, **more):
    spec = {"replicatedJobs": list(jobs)} | (spec or {})
    return workload("jobset.x-k8s.io/v1alpha2", "JobSet", name, spec, **more)


def job_set_pods(name, role, jobs, indexes, cpu=4, *, attempt=0, **options):
    """Pods `<name>-<role>-<job>-<index>`, with any later attempt's number after the name."""
    made = []
    for number in jobs:
        marks = {"jobset-name": name, "replicatedjob-name": role, "job-index": str(number)}
        marks |= {"restart-attempt": str(attempt)}
        labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in marks.items()}
        owner = f"{name}{attempt or ''}-{role}-{number}"
        for index in indexes:
            each = pod(
                f"{owner}-{index}", cpu, labels=labels | {COMPLETION_INDEX: str(index)}, **options
            )
            made.append(owned(each, "batch/v1", "Job", owner))
    return made


def leader_worker_set(name, size, worker=None, leader=None, policy="LeaderCreated", **more):
    group = {"size": size, "workerTemplate": worker or sized(4)}
    group |= {"leaderTemplate": leader} if leader else {}
    spec = {"startupPolicy": policy, "leaderWorkerTemplate": group}
    return workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name, spec, **more)


def lws_pods(name, group, size, ranks, cpu=4, *, annotations=None, labels=None, **options):
    """Pods `<name>-<group>-<rank>`. Rank 0 is the leader."""
    marks = {f"{LWS}name": name, f"{LWS}group-index": str(group)} | (labels or {})
    annotations = {f"{LWS}size": str(size)} | (annotations or {})
    made = []
    for rank in ranks:
        labels = marks | {f"{LWS}worker-index": str(rank)}
        each = pod(f"{name}-{group}-{rank}", cpu, labels=labels, annotations=annotations, **options)
        made.append(owned(each, "apps/v1", "StatefulSet", f"{name}-{group}" if rank else name))
    return made


def pytorch_job(name, workers, master=None, worker=None, spec=None, **more):
    specs = {
        "Master": {"replicas": 1, "template": master or sized(4)},
        "Worker": {"replicas": workers, "template": worker or sized(4)},
    }
    spec = {"pytorchReplicaSpecs": specs} | (spec or {})
    return workload("kubeflow.org/v1", "PyTorchJob", name, spec, **more)


def pytorch_pods(name, role, indexes, cpu=4, *, uid=None, **options):
    made = (_kubeflow_pod(name, "pytorchjob-controller", role, n, cpu, options) for n in indexes)
    return [owned(each, "kubeflow.org/v1", "PyTorchJob", name, uid) for each in made]


def mpi_job(name, workers, **spec):
    specs = {
        "Launcher": {"template": sized(1)},
        "Worker": {"replicas": workers, "template": sized(4)},
    }
    return workload("kubeflow.org/v2beta1", "MPIJob", name, {"mpiReplicaSpecs": specs} | spec)


def mpi_workers(name, count):
    made = (_kubeflow_pod(name, "mpi-operator", "worker", n, 4, {}) for n in range(count))
    return [owned(each, "kubeflow.org/v2beta1", "MPIJob", name) for each in made]


def mpi_launcher(name):
    made = _kubeflow_pod(name, "mpi-operator", "launcher", 0, 1, {})
    return owned(made, "batch/v1", "Job", f"{name}-launcher")


def _kubeflow_pod(name, operator, role, index, cpu, options):
    marks = {"job-name": name, "operator-name": operator, "replica-index": str(index)}
    marks["job-role" if operator == "mpi-operator" else "replica-type"] = role
    labels = {f"training.kubeflow.org/{key}": value for key, value in marks.items()}
    return pod(f"{name}-{role}-{index}", cpu, labels=labels, **options)


def ray_cluster(name, spec=None, annotations=None, **groups):
    workers = [{"groupName": key, "template": sized(4)} | each for key, each in groups.items()]
    spec = {"headGroupSpec": {"template": sized(1)}, "workerGroupSpecs": workers} | (spec or {})
    return workload("ray.io/v1", "RayCluster", name, spec, annotations=annotations)


def ray_pods(name, group="headgroup", replicas=(0,), cpu=4, hosts=1):
    """Pods `<name>-<group>-<replica>-<host>`."""
    made = []
    for replica, host in ((replica, host) for replica in replicas for host in range(hosts)):
        marks = {"cluster": name, "group": group, "worker-group-replica-index": str(replica)}
        marks["node-type"] = "head" if group == "headgroup" else "worker"
        marks |= {"replica-host-index": str(host)} if hosts > 1 else {}
        labels = {f"ray.io/{key}": value for key, value in marks.items()}
        each = pod(f"{name}-{group}-{replica}-{host}", cpu, labels=labels)
        made.append(owned(each, "ray.io/v1", "RayCluster", name))
    return made
