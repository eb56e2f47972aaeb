"""Kubernetes' own controllers."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base
from berth.cli.manifests.controllers.base import Controller, Made
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.positions import JOB
from berth.kube.parse.values import EMPTY, Json

_REPLICATED = {"replicas": int, "template": shapes.POD}


def job_pods(job: Json, path: str = "spec") -> Iterator[Json]:
    """Those that run at one time. `path` is that of the Job's spec in its document."""
    name, spec = job["metadata"]["name"], job["spec"]
    parallelism = spec.get("parallelism", 1)
    field = "completions" if spec.get("completions", parallelism) < parallelism else "parallelism"
    template = base.marked(
        spec["template"], {"job-name": name, "batch.kubernetes.io/job-name": name}
    )
    for index in range(base.count(spec.get(field, 1), f"{path}.{field}")):
        labels = {"batch.kubernetes.io/job-completion-index": str(index)}
        indexed = spec.get("completionMode") == "Indexed"
        yield base.pod(job, name, index, base.marked(template, labels) if indexed else template)


def ephemeral_claims(pod: Json) -> Iterator[Json]:
    metadata = pod["metadata"]
    for volume in pod["spec"].get("volumes", ()):
        if "ephemeral" in volume:
            name = f"{metadata['name']}-{volume['name']}"
            template = volume["ephemeral"]["volumeClaimTemplate"]
            claim = base.claim(name, metadata["namespace"], template)
            claim["metadata"]["ownerReferences"] = [{"uid": metadata["uid"], "controller": True}]
            yield claim


def _job(job: Json, _: Admission) -> Iterator[Made]:
    yield job
    yield from job_pods(job)


def _cron_job(cron_job: Json, _: Admission) -> Iterator[Made]:
    job = base.child(cron_job, JOB, cron_job["metadata"]["name"], cron_job["spec"]["jobTemplate"])
    yield job
    yield from job_pods(job, "spec.jobTemplate.spec")


def _replica_set(owner: Json, _: Admission) -> Iterator[Made]:
    yield from _replicas(owner, owner["metadata"]["name"], EMPTY)


def _deployment(deployment: Json, _: Admission) -> Iterator[Made]:
    """It passes its annotations on to its ReplicaSet."""
    metadata = deployment["metadata"]
    renamed = metadata | {"name": f"{metadata['name']}-{base.DRAFT}"}
    owner = deployment | {"kind": "ReplicaSet", "metadata": renamed}
    yield from _replicas(owner, metadata["name"], {"pod-template-hash": base.DRAFT})


def _replicas(owner: Json, stem: str, labels: Json) -> Iterator[Made]:
    yield owner
    template = base.marked(owner["spec"]["template"], labels)
    for index in _indexes(owner):
        yield base.pod(owner, stem, index, template)


def _stateful_set(owner: Json, _: Admission) -> Iterator[Made]:
    """Its pods have predictable names, which may match existing pods."""
    yield owner
    spec = owner["spec"]
    for index in _indexes(owner):
        template = base.marked(spec["template"], {"apps.kubernetes.io/pod-index": str(index)})
        pod = base.child(owner, ("v1", "Pod"), f"{owner['metadata']['name']}-{index}", template)
        yield from base.with_claims(pod, spec.get("volumeClaimTemplates", ()))


def _indexes(owner: Json) -> range:
    return range(base.count(owner["spec"].get("replicas", 1), "spec.replicas"))


CONTROLLERS = {
    ("apps/v1", "Deployment"): Controller(_REPLICATED, _deployment),
    ("apps/v1", "ReplicaSet"): Controller(_REPLICATED, _replica_set),
    ("v1", "ReplicationController"): Controller(_REPLICATED, _replica_set),
    ("apps/v1", "StatefulSet"): Controller(
        _REPLICATED | {"podManagementPolicy": str, "volumeClaimTemplates": [shapes.CLAIM_TEMPLATE]},
        _stateful_set,
    ),
    JOB: Controller(shapes.JOB, _job),
    ("batch/v1", "CronJob"): Controller({"jobTemplate": {"spec": shapes.JOB}}, _cron_job),
}
