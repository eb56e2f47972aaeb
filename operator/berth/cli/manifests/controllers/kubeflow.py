"""Kubeflow's training operator and MPI operator make so many pods of each replica type."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base, built_in
from berth.cli.manifests.controllers.base import Controller, Made, Note, Wait
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.positions import JOB, MPI_JOB
from berth.kube.parse.schemas import QUANTITIES
from berth.kube.parse.values import EMPTY, InvalidField, Json

_LABEL = "training.kubeflow.org/"
_KINDS = {
    "PyTorchJob": ("pytorchReplicaSpecs", "Master", "Worker"),
    "TFJob": ("tfReplicaSpecs", "Chief", "Master", "PS", "Worker", "Evaluator"),
    "XGBoostJob": ("xgbReplicaSpecs", "Master", "Worker"),
    "PaddleJob": ("paddleReplicaSpecs", "Master", "Worker"),
    "JAXJob": ("jaxReplicaSpecs", "Worker"),
    "MPIJob": ("mpiReplicaSpecs", "Launcher", "Worker"),
}
"""The field that has each kind's replica types, and their names."""
_FOR_POD_GROUP = {"queue": str, "priorityClass": str, "minResources": QUANTITIES}
_RUN_POLICY = {
    "activeDeadlineSeconds": int,
    "schedulingPolicy": {"minAvailable": int} | _FOR_POD_GROUP,
}
_MPI = {
    "launcherCreationPolicy": shapes.one_of("AtStartup", "WaitForWorkersReady"),
    "runLauncherAsWorker": bool,
}


def _training_job(job: Json, _: Admission) -> Iterator[Made]:
    yield from _start(job)
    name, operator = job["metadata"]["name"], f"{job['kind'].lower()}-controller"
    for role, (count, template) in _roles(job, operator).items():
        for index in range(count):
            labels = {f"{_LABEL}replica-type": role, f"{_LABEL}replica-index": str(index)}
            yield base.pod(job, f"{name}-{role}", index, base.marked(template, labels))


def _mpi_job(job: Json, _: Admission) -> Iterator[Made]:
    """Its launcher belongs to a Job."""
    yield from _start(job)
    name, spec, roles = job["metadata"]["name"], job["spec"], _roles(job, "mpi-operator")
    if "launcher" not in roles:
        raise InvalidField("spec.mpiReplicaSpecs has no Launcher")

    def template(role: str, index: int) -> Json:
        labels = {f"{_LABEL}job-role": role, f"{_LABEL}replica-index": str(index)}
        return base.marked(roles[role][1], labels)

    first = int(spec.get("runLauncherAsWorker", False))
    workers = [
        base.pod(job, f"{name}-worker", index, template("worker", first + index))
        for index in range(roles["worker"][0] if "worker" in roles else 0)
    ]
    yield from workers
    launcher = {"spec": {"template": template("launcher", 0)}}
    yield (launcher := base.child(job, JOB, f"{name}-launcher", launcher))
    late = spec.get("launcherCreationPolicy") == "WaitForWorkersReady"
    wait = Wait((base.dependency("every worker", workers),) if late else ())
    yield from base.after(wait, built_in.job_pods(launcher))


def _start(job: Json) -> Iterator[Made]:
    yield job
    policy = job["spec"].get("runPolicy", EMPTY).get("schedulingPolicy", EMPTY)
    for field in (each for each in _FOR_POD_GROUP if each in policy):
        yield Note(
            f"schedulingPolicy.{field} is not applied: "
            "it counts only where the operator is set to make PodGroups."
        )


def _roles(job: Json, operator: str) -> dict[str, tuple[int, Json]]:
    """The number and the template of the pods of each replica type, by its name in lower case."""
    field, *names = _KINDS[job["kind"]]
    labels = {f"{_LABEL}job-name": job["metadata"]["name"], f"{_LABEL}operator-name": operator}
    found = {}
    for name, each in job["spec"][field].items():
        path = f"spec.{field}.{name}"
        if name.lower() not in map(str.lower, names):
            raise InvalidField(f"{path}: no such replica type: use {' or '.join(names)}")
        restarts = "Always" if each.get("restartPolicy") == "Always" else "OnFailure"
        template = base.merged(each["template"], {"spec": {"restartPolicy": restarts}})
        count = base.count(each.get("replicas", 1), f"{path}.replicas")
        found[name.lower()] = count, base.marked(template, labels)
    return found


def _spec(kind: str, more: Json = EMPTY) -> Json:
    replicas = {str: {"replicas": int, "restartPolicy": str, "template": shapes.POD}}
    elastic = {"elasticPolicy": {"minReplicas": int, "maxReplicas": int}}
    return {_KINDS[kind][0]: replicas, "runPolicy": _RUN_POLICY} | elastic | more


CONTROLLERS = {
    **{("kubeflow.org/v1", kind): Controller(_spec(kind), _training_job) for kind in _KINDS},
    MPI_JOB: Controller(_spec("MPIJob", _MPI), _mpi_job),
}
