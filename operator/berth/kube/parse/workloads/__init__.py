"""Workloads of any kind. A kind that gangs are inferred from has an adapter for its roles."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from berth.kube.parse import gang_options, positions, queues
from berth.kube.parse.values import (
    DEEPEST_TEMPLATE,
    EMPTY,
    Invalid,
    Json,
    api_group,
    at_most,
    checked_name,
    identity,
)
from berth.kube.parse.workloads import (
    deadlines,
    job,
    job_set,
    kubeflow,
    leader_worker_set,
    ray,
    spark,
)
from berth.kube.parse.workloads.roles import Roles
from berth.kube.wellknown import QUEUE
from berth.model.gangs import LARGEST_GANG, GangOptions
from berth.model.objects import ObjectRef
from berth.model.workloads import Workload, workload_key

_MOST_ROLES = 64
_ADAPTERS: dict[tuple[str, str], Callable[[Json], Roles]] = {
    positions.JOB: job.roles,
    positions.JOB_SET: job_set.roles,
    positions.LEADER_WORKER_SET: leader_worker_set.roles,
    positions.PYTORCH_JOB: kubeflow.pytorch_roles,
    positions.MPI_JOB: kubeflow.mpi_roles,
    positions.RAY_CLUSTER: ray.roles,
    positions.SPARK_APPLICATION: spark.roles,
}


def workload(raw: Json) -> Workload:
    metadata, kind = raw["metadata"], (raw["apiVersion"], raw["kind"])
    fields: Json = identity(raw) | {
        "group": api_group(raw),
        "api_version": kind[0],
        "kind": kind[1],
    }
    if gang_options.MIN_MEMBER in _annotations(raw):  # So that its pods hear of a fault in it.
        fields["options"] = GangOptions(min_member=1)
    # Each part is read alone, so that a fault in one does not take running pods out of the others.
    for read, problem in ((_options, "problem"), (_queue, "problem"), (_roles, "roles_problem")):
        try:
            fields |= read(raw)
        except Invalid as error:
            fields[problem] = str(error)
    with suppress(Invalid):  # Its own controller could not read it either.
        fields |= deadlines.deadline(raw)
        if kind == positions.JOB:
            fields |= {"will_replace": job.will_replace(raw), "successors": job.successors(raw)}
    schedulers = frozenset(_scheduler_names(raw.get("spec")))
    return Workload(**fields, schedulers=schedulers, parent=_parent(metadata))


def _annotations(raw: Json) -> Json:
    return raw["metadata"].get("annotations") or EMPTY


def _options(raw: Json) -> Json:
    namespace = raw["metadata"].get("namespace", "")
    return {"options": gang_options.options(EMPTY, _annotations(raw), namespace)}


def _queue(raw: Json) -> Json:
    labels, annotations = raw["metadata"].get("labels") or EMPTY, _annotations(raw)
    name = queues.queue_name(labels, annotations) or annotations.get(QUEUE, "")
    return {
        "queue": checked_name(name, "the queue"),
        "optional_queues": queues.optional_queues(labels, annotations),
    }


def _roles(raw: Json) -> Json:
    if (adapter := _ADAPTERS.get((raw["apiVersion"], raw["kind"]))) is None:
        return EMPTY
    roles, finished = adapter(raw)
    at_most(_MOST_ROLES, roles, "roles")
    if (wanted := sum(each.minimum for each in roles)) > LARGEST_GANG:
        raise Invalid(f"its minimum of {wanted} is above the limit of {LARGEST_GANG}")
    return {"roles": tuple(roles), "finished": finished}


def _parent(metadata: Json) -> ObjectRef | None:
    for each in metadata.get("ownerReferences") or ():
        if each.get("controller"):
            namespace = metadata.get("namespace", "")
            return workload_key(each["apiVersion"], each["kind"], namespace, each["name"])
    return None


def _scheduler_names(value: object, depth: int = 0) -> Iterator[str]:
    """Each kind keeps its pod templates somewhere else, so the whole spec is searched."""
    if isinstance(value, dict):
        if (name := value.get("schedulerName")) and isinstance(name, str):
            yield name
        value = list(value.values())
    for each in value if isinstance(value, list) and depth < DEEPEST_TEMPLATE else ():
        yield from _scheduler_names(each, depth + 1)
