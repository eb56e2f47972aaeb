"""A TrainJob makes the JobSet of its runtime, with its own size, resources and patches."""

import json
from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base, job_set
from berth.cli.manifests.controllers.base import Controller, Made
from berth.cli.manifests.defaults import RUNTIMES, Admission
from berth.kube.parse.positions import JOB_SET, TRAIN_JOB
from berth.kube.parse.values import EMPTY, Invalid, InvalidField, Json, quote
from berth.kube.parse.workloads.job import parallelism

_ANCESTOR, _NODE = "trainer.kubeflow.org/trainjob-ancestor-step", "node"
_TARGETS = {"targetJobs": [{"name": str}]}
_JOB_PATCH = {"metadata": shapes.METADATA, "spec": {"template": shapes.PARTIAL_POD}}
_JOB_SET_PATCH = {
    "metadata": shapes.METADATA,
    "spec": {"replicatedJobs": [{"name": str, "template": _JOB_PATCH}]},
}
_SPEC = {
    "runtimeRef": {"name": str, "kind": shapes.one_of(*(kind for _, kind in RUNTIMES))},
    "trainer": {"numNodes": int, "resourcesPerNode": shapes.RESOURCES},
    "labels": {str: str},
    "annotations": {str: str},
    "activeDeadlineSeconds": int,
    "runtimePatches": [{"trainingRuntimeSpec": {"template": _JOB_SET_PATCH}}],
    "podTemplateOverrides": [_TARGETS | shapes.PARTIAL_POD],
    "podSpecOverrides": [
        _TARGETS | {key: shapes.POD_SPEC[key] for key in ("nodeSelector", "tolerations", "volumes")}
    ],
}
RUNTIME_SPEC = {
    "mlPolicy": {"numNodes": int, "mpi": {"runLauncherAsNode": bool}},
    "podGroupPolicy": {"coscheduling": dict, "volcano": {"networkTopology": base.NETWORK_TOPOLOGY}},
    "template": {"metadata": shapes.METADATA, "spec": job_set.SPEC},
}


def runtime_of(train_job: Json) -> tuple[str, str]:
    """Its kind and name."""
    ref = train_job.get("spec", EMPTY).get("runtimeRef", EMPTY)
    return ref.get("kind", "ClusterTrainingRuntime"), ref.get("name", "")


def _expand(train_job: Json, admission: Admission) -> Iterator[Made]:
    yield train_job
    metadata, spec, (kind, name) = train_job["metadata"], train_job["spec"], runtime_of(train_job)
    namespace = metadata["namespace"] if kind == "TrainingRuntime" else ""
    if (runtime := admission.find(kind, name, namespace)) is None:
        raise InvalidField(
            f"spec.runtimeRef: there is no {kind} {quote(name)} in the files or the cluster"
        )
    template = base.marked(
        runtime["spec"]["template"], spec.get("labels", EMPTY), spec.get("annotations", EMPTY)
    )
    for patch in _patches(spec, [each["name"] for each in template["spec"]["replicatedJobs"]]):
        template = base.merged(template, patch)
    # It is edited below. A deep copy would keep the parts that YAML's aliases share.
    template = json.loads(json.dumps(template))
    jobs = template["spec"]["replicatedJobs"]
    _size(jobs, spec.get("trainer", EMPTY), runtime["spec"].get("mlPolicy", EMPTY))
    if policy := runtime["spec"].get("podGroupPolicy"):
        yield (group := _pod_group(train_job, template, policy))
        for each in (job["template"]["spec"] for job in jobs):
            each["template"] = base.in_group(each["template"], group)
    try:
        yield from job_set.expand(
            base.child(train_job, JOB_SET, metadata["name"], template), admission
        )
    except InvalidField as error:
        raise Invalid(f"in the template of {kind} {name}, {error}") from None


def _patches(spec: Json, names: list[str]) -> Iterator[Json]:
    """Each as a patch of the JobSet's template. Overrides are the older forms of patches."""

    def known(jobs: list[Json], path: str) -> list[Json]:
        for job in (each for each in jobs if each["name"] not in names):
            raise InvalidField(f"{path}: its runtime has no replicated Job {quote(job['name'])}")
        return jobs

    for field in ("podSpecOverrides", "podTemplateOverrides"):
        for index, each in enumerate(spec.get(field, ())):
            pod = {"spec": each} if field == "podSpecOverrides" else each
            targets = known(each["targetJobs"], f"spec.{field}[{index}].targetJobs")
            jobs = [job | {"template": {"spec": {"template": pod}}} for job in targets]
            yield {"spec": {"replicatedJobs": jobs}} if jobs else EMPTY
    for index, each in enumerate(spec.get("runtimePatches", ())):
        patch = each.get("trainingRuntimeSpec", EMPTY).get("template", EMPTY)
        known(patch.get("spec", EMPTY).get("replicatedJobs", []), f"spec.runtimePatches[{index}]")
        yield patch


def _size(jobs: list[Json], trainer: Json, policy: Json) -> None:
    """Give the trainer's Jobs their size and resources. Under MPI the launcher is the trainer."""
    nodes = [each for each in jobs if each["name"] == _NODE]
    trainers = [
        each
        for each in jobs
        if each["template"].get("metadata", EMPTY).get("labels", EMPTY).get(_ANCESTOR) == "trainer"
    ] or nodes
    counted, count = trainers, trainer.get("numNodes", policy.get("numNodes"))
    if "mpi" in policy:
        counted = nodes
        if policy["mpi"].get("runLauncherAsNode"):
            trainers, count = trainers + nodes, count and max(count - 1, 1)
    if count is not None:
        for spec in (each["template"]["spec"] for each in counted):
            spec["parallelism"] = spec["completions"] = base.count(count, "spec.trainer.numNodes")
    if resources := trainer.get("resourcesPerNode"):
        for spec in (each["template"]["spec"] for each in trainers):
            spec["template"] = base.with_container(
                spec["template"], _NODE, lambda each: each | {"resources": resources}
            )


def _pod_group(train_job: Json, template: Json, policy: Json) -> Json:
    jobs = template["spec"]["replicatedJobs"]
    specs = [(each["template"]["spec"], each.get("replicas", 1)) for each in jobs]
    counts = [(spec["template"], replicas * parallelism(spec)) for spec, replicas in specs]
    spec = {"minMember": sum(n for _, n in counts), "minResources": base.min_resources(counts)}
    kind = base.PLUGINS_GROUP
    if "volcano" in policy:
        queue = template["metadata"]["annotations"].get("scheduling.volcano.sh/queue-name")
        kind, spec = base.VOLCANO_GROUP, spec | policy["volcano"] | {"queue": queue or "default"}
    return base.child(train_job, kind, train_job["metadata"]["name"], {"spec": spec})


CONTROLLERS = {TRAIN_JOB: Controller(_SPEC, _expand)}
