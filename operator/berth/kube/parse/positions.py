"""Where a pod stands in its workload, from the labels that each kind's controller gives it."""

from collections.abc import Callable
from functools import lru_cache

from berth.kube.parse.values import Json
from berth.model.gangs import LARGEST_GANG
from berth.model.objects import ObjectRef
from berth.model.selectors import Labels, int64
from berth.model.topology import Level
from berth.model.workloads import NO_POSITION, Position, Role, workload_key

JOB = "batch/v1", "Job"
JOB_SET = "jobset.x-k8s.io/v1alpha2", "JobSet"
TRAIN_JOB = "trainer.kubeflow.org/v1alpha1", "TrainJob"
LEADER_WORKER_SET = "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"
PYTORCH_JOB = "kubeflow.org/v1", "PyTorchJob"
MPI_JOB = "kubeflow.org/v2beta1", "MPIJob"
RAY_CLUSTER = "ray.io/v1", "RayCluster"
INFERRED_KINDS = JOB_SET, TRAIN_JOB, LEADER_WORKER_SET, PYTORCH_JOB, MPI_JOB, RAY_CLUSTER, JOB
WATCHED_KINDS = (
    *INFERRED_KINDS,
    *(("kubeflow.org/v1", kind) for kind in ("TFJob", "XGBoostJob", "PaddleJob", "JAXJob")),
    ("ray.io/v1", "RayJob"),
)
SPARK_APPLICATION = "sparkoperator.k8s.io/v1beta2", "SparkApplication"
PLAIN_KINDS = (JOB, ("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"))
"""The owners on which Volcano's `group-min-member` counts."""

LWS, RAY_HEAD = "leaderworkerset.sigs.k8s.io/", "headgroup"

_JOB_SET, _KUBEFLOW, _RAY = "jobset.sigs.k8s.io/", "training.kubeflow.org/", "ray.io/"
_SPARK = "sparkoperator.k8s.io/app-name"
_COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
_INDEXES = (
    "kueue.x-k8s.io/pod-group-pod-index",
    "volcano.sh/task-index",
    _COMPLETION_INDEX,
    "apps.kubernetes.io/pod-index",
)


def position(
    namespace: str, labels: Labels, annotations: Json, owners: tuple[ObjectRef, ...]
) -> Position:
    controller = next((each for each in owners if each.controller), None)
    if not _KEYS.isdisjoint(labels):
        marks = {**annotations, **labels}
        for key, locate in _BY_LABEL.items():
            if key in labels and (found := locate(namespace, marks, controller)):
                return _with_uid(found, controller)
    plain = _of_controller(controller) if controller else NO_POSITION
    for key in _INDEXES:
        if text := labels.get(key) or annotations.get(key):
            return plain._replace(ordinal=_number(text))
    return plain


@lru_cache(maxsize=1024)
def _of_controller(controller: ObjectRef) -> Position:
    namespace, name, uid, kind, api_version, _ = controller
    if (api_version, kind) not in PLAIN_KINDS:
        return NO_POSITION
    return Position(workload_key(api_version, kind, namespace, name), uid)


def _with_uid(found: Position, controller: ObjectRef | None) -> Position:
    direct = controller and found.owner and found.owner.covers(controller)
    return found._replace(owner_uid=controller.uid) if controller and direct else found


def _job_set(namespace: str, marks: Labels, _: ObjectRef | None) -> Position:
    attempt = _number(marks.get(f"{_JOB_SET}restart-attempt")) or 0
    return Position(
        workload_key(*JOB_SET, namespace, marks[f"{_JOB_SET}jobset-name"]),
        marks.get(f"{_JOB_SET}jobset-uid", ""),
        role=marks.get(f"{_JOB_SET}replicatedjob-name", ""),
        ordinal=_number(marks.get(_COMPLETION_INDEX)),
        unit=_number(marks.get(f"{_JOB_SET}job-index")),
        run=_restart(attempt),
        earlier_run=_restart(attempt - 1) if attempt else None,
    )


def _restart(attempt: int) -> str:
    return f"restart-{attempt}" if attempt else ""


def _leader_worker_set(namespace: str, marks: Labels, _: ObjectRef | None) -> Position:
    rank = _number(marks.get(f"{LWS}worker-index")) or 0
    size, subgroup_size = (_number(marks.get(LWS + key)) for key in ("size", "subgroup-size"))
    exclusive, unit_exclusive = (
        _level(marks.get(f"{LWS}{scope}exclusive-topology")) for scope in ("", "subgroup-")
    )
    roles: tuple[Role, ...] = ()
    if size:
        workers = min(size, LARGEST_GANG + 1) - 1
        worker = Role("worker", workers, workers, first_rank=1, starts_late=exclusive is not None)
        roles = Role("leader", 1, 1), worker
    # A leader that is left over joins the first sub-group.
    ranks = (subgroup_size, int(size % subgroup_size > 0)) if size and subgroup_size else None
    return Position(
        workload_key(*LEADER_WORKER_SET, namespace, marks[f"{LWS}name"]),
        role="worker" if rank else "leader",
        ordinal=max(rank - 1, 0),
        unit=_number(marks.get(f"{LWS}subgroup-index")),
        run=marks.get(f"{LWS}group-index", ""),
        exclusive=exclusive,
        unit_exclusive=unit_exclusive,
        roles=roles,
        unit_ranks=ranks,
    )


def _kubeflow(namespace: str, marks: Labels, controller: ObjectRef | None) -> Position:
    """All of Kubeflow's kinds have these labels. An MPIJob's launcher belongs to a Job."""
    operator, role = marks.get(f"{_KUBEFLOW}operator-name", ""), marks.get(f"{_KUBEFLOW}job-role")
    kind = None
    if controller and controller.kind != "Job":
        kind = controller.api_version, controller.kind
    elif operator.startswith("pytorch"):
        kind = PYTORCH_JOB
    elif operator == "mpi-operator" or role in ("launcher", "worker"):
        kind = MPI_JOB
    name = marks[f"{_KUBEFLOW}job-name"]
    return Position(
        workload_key(*kind, namespace, name) if kind and kind in (PYTORCH_JOB, MPI_JOB) else None,
        role=(marks.get(f"{_KUBEFLOW}replica-type") or role or "").lower(),
        ordinal=_number(marks.get(f"{_KUBEFLOW}replica-index")) or 0,
    )


def _ray(namespace: str, marks: Labels, _: ObjectRef | None) -> Position | None:
    node_type = marks.get(f"{_RAY}node-type")
    if node_type not in ("head", "worker"):
        return None
    replica = _number(marks.get(f"{_RAY}worker-group-replica-index"))
    host = _number(marks.get(f"{_RAY}replica-host-index"))
    return Position(
        workload_key(*RAY_CLUSTER, namespace, marks[f"{_RAY}cluster"]),
        role=RAY_HEAD if node_type == "head" else marks.get(f"{_RAY}group", ""),
        ordinal=0 if node_type == "head" else replica if host is None else host,
        unit=None if host is None else replica,
    )


def _spark(namespace: str, marks: Labels, _: ObjectRef | None) -> Position | None:
    if marks.get("spark-role") != "driver":
        return None
    return Position(workload_key(*SPARK_APPLICATION, namespace, marks[_SPARK]), role="driver")


def _number(text: str | None) -> int | None:
    number = int64(text) if text else None
    return number if number is not None and number >= 0 else None


def _level(label: str | None) -> Level | None:
    return Level(label[:317]) if label else None


_BY_LABEL: dict[str, Callable[[str, Labels, ObjectRef | None], Position | None]] = {
    f"{_JOB_SET}jobset-name": _job_set,
    f"{LWS}name": _leader_worker_set,
    f"{_KUBEFLOW}job-name": _kubeflow,
    f"{_RAY}cluster": _ray,
    _SPARK: _spark,
}
_KEYS = frozenset(_BY_LABEL)
