"""KubeRay makes a RayCluster's head and workers, and a RayCluster for a RayJob or RayService."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base, built_in
from berth.cli.manifests.controllers.base import Controller, Made, Note, Wait
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.positions import JOB, RAY_CLUSTER, RAY_HEAD
from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads import ray

_CLUSTER = {
    "enableInTreeAutoscaling": bool,
    "autoscalerOptions": {"resources": shapes.RESOURCES},
    "headGroupSpec": {"template": shapes.POD},
    "workerGroupSpecs": [
        dict.fromkeys(("replicas", "minReplicas", "maxReplicas", "numOfHosts"), int)
        | {"groupName": str, "suspend": bool, "template": shapes.POD}
    ],
}
_JOB = {
    "rayClusterSpec": _CLUSTER,
    "clusterSelector": {str: str},
    "submissionMode": shapes.one_of("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode"),
    "submitterPodTemplate": shapes.POD,
    "activeDeadlineSeconds": int,
    "shutdownAfterJobFinishes": bool,
    "ttlSecondsAfterFinished": int,
}
# The containers that KubeRay adds.
_AUTOSCALER = {"requests": {"cpu": "500m", "memory": "512Mi"}}
_SUBMITTER = {"resources": {"requests": {"cpu": "500m", "memory": "200Mi"}}}
_WAIT_FOR_HEAD = {"resources": {"requests": {"cpu": "200m", "memory": "256Mi"}}}


def _cluster(cluster: Json, path: str = "spec", sidecars: tuple[Json, ...] = ()) -> Iterator[Made]:
    yield cluster
    name, spec = cluster["metadata"]["name"], cluster["spec"]

    def pod(group: str, index: int, template: Json, marks: Json) -> Json:
        marks = marks | {"cluster": name, "group": group}
        labels = {f"ray.io/{key}": str(value) for key, value in marks.items()}
        return base.pod(cluster, f"{name}-{group}", index, base.marked(template, labels))

    if spec.get("enableInTreeAutoscaling"):
        resources = spec.get("autoscalerOptions", EMPTY).get("resources", _AUTOSCALER)
        sidecars += ({"resources": resources},)
    head = base.with_more(spec["headGroupSpec"]["template"], "containers", sidecars)
    yield pod(RAY_HEAD, 0, head, {"node-type": "head"})
    roles = ray.roles(cluster).roles[1:]
    for number, group in enumerate(spec.get("workerGroupSpecs", ())):
        template = base.with_more(group["template"], "initContainers", [_WAIT_FOR_HEAD])
        count, hosts = roles[number].replicas, roles[number].unit_size
        for index in range(base.count(count, f"{path}.workerGroupSpecs[{number}].replicas")):
            replica, host = divmod(index, hosts or 1)
            marks = {"node-type": "worker", "worker-group-replica-index": replica}
            marks |= {"replica-host-index": host} if hosts else {}
            yield pod(group["groupName"], index, template, marks)


def _own_cluster(owner: Json, field: str, sidecars: tuple[Json, ...] = ()) -> Iterator[Made]:
    """It gets its owner's labels and annotations."""
    name = f"{owner['metadata']['name']}-{base.DRAFT}"
    cluster = base.child(owner, RAY_CLUSTER, name, owner | {"spec": owner["spec"][field]})
    yield from _cluster(cluster, f"spec.{field}", sidecars)


def _ray_job(job: Json, _: Admission) -> Iterator[Made]:
    yield job
    spec, made = job["spec"], []
    mode = spec.get("submissionMode", "K8sJobMode")
    if not spec.get("clusterSelector"):
        for each in _own_cluster(job, "rayClusterSpec", (_SUBMITTER,) * (mode == "SidecarMode")):
            made.append(each)
            yield each
    if mode == "K8sJobMode" and "submitterPodTemplate" in spec:
        template = {"spec": {"template": spec["submitterPodTemplate"]}}
        yield (submitter := base.child(job, JOB, job["metadata"]["name"], template))
        wait = Wait((base.dependency("all of its RayCluster", made),))
        yield from base.after(wait, built_in.job_pods(submitter))
    elif mode == "K8sJobMode":
        yield Note("with no submitterPodTemplate, the default scheduler places its submitter.")


CONTROLLERS = {
    RAY_CLUSTER: Controller(_CLUSTER, lambda cluster, _: _cluster(cluster)),
    ("ray.io/v1", "RayJob"): Controller(_JOB, _ray_job),
    ("ray.io/v1", "RayService"): Controller(
        {"rayClusterConfig": _CLUSTER}, lambda service, _: _own_cluster(service, "rayClusterConfig")
    ),
}
