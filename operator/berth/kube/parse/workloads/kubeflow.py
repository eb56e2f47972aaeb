"""Kubeflow's PyTorchJob and MPIJob: a master or launcher, and its workers."""

from typing import Any

from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role
from berth.model.workloads import Role

_REPLICAS = {str: {"replicas": int, "template": TEMPLATE}}
_RUN_POLICY = {"schedulingPolicy": {"minAvailable": int}}
_PYTORCH = {
    "pytorchReplicaSpecs": _REPLICAS,
    "runPolicy": _RUN_POLICY,
    "elasticPolicy": {"minReplicas": int},
}
_MPI = {
    "mpiReplicaSpecs": _REPLICAS,
    "runPolicy": _RUN_POLICY,
    "launcherCreationPolicy": str,
    "runLauncherAsWorker": bool,
}


def pytorch_roles(raw: Json) -> Roles:
    """The workers wait for the master, so it is always in the minimum."""
    spec = fields(raw, "spec", _PYTORCH)
    specs = spec.get("pytorchReplicaSpecs", EMPTY)
    minimum = _min_available(spec) or spec.get("elasticPolicy", EMPTY).get("minReplicas", 0)
    master = _role(raw, specs, "master")
    masters = sum(each.replicas for each in master)
    least = {"minimum": minimum - masters} if minimum else {}
    return Roles(master + _role(raw, specs, "worker", first_rank=masters, **least), {})


def mpi_roles(raw: Json) -> Roles:
    spec = fields(raw, "spec", _MPI)
    specs, minimum = spec.get("mpiReplicaSpecs", EMPTY), _min_available(spec)
    late = spec.get("launcherCreationPolicy") == "WaitForWorkersReady"
    launcher = _role(raw, specs, "launcher", starts_late=late)
    least = {"minimum": max(minimum - len(launcher), 1)} if minimum else {}
    first = int(spec.get("runLauncherAsWorker", False))
    workers = _role(raw, specs, "worker", first_rank=first, first_ordinal=first, **least)
    return Roles(launcher + workers, {})


def _min_available(spec: Json) -> int:
    count: int = spec.get("runPolicy", EMPTY).get("schedulingPolicy", EMPTY).get("minAvailable", 0)
    return count


def _role(raw: Json, specs: Json, name: str, **more: Any) -> list[Role]:
    """The operators take the names of replica types in any case."""
    return [
        role(raw, name, each.get("template", EMPTY), each.get("replicas", 1), **more)
        for key, each in specs.items()
        if key.lower() == name
    ][:1]
