"""Volcano's Job makes a PodGroup, and the pods of each task."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base
from berth.cli.manifests.controllers.base import Controller, Dependency, Made, Wait
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.values import EMPTY, InvalidField, Json, quote

JOB = "batch.volcano.sh/v1alpha1", "Job"
SCHEDULER = "volcano"
"""That of a Job that names none."""

_TASK, _PARTITION = "volcano.sh/task-spec", "volcano.sh/partition-id"
_SPEC = {
    "schedulerName": str,
    "minAvailable": int,
    "queue": str,
    "priorityClassName": str,
    "networkTopology": base.NETWORK_TOPOLOGY,
    "volumes": [{"volumeClaimName": str, "volumeClaim": shapes.CLAIM}],
    "tasks": [
        {
            "name": str,
            "replicas": int,
            "minAvailable": int,
            "template": shapes.POD,
            "dependsOn": {"name": [str], "iteration": shapes.one_of("any", "all")},
            "partitionPolicy": {
                **dict.fromkeys(("totalPartitions", "partitionSize", "minPartitions"), int),
                "networkTopology": base.NETWORK_TOPOLOGY,
            },
        }
    ],
}


def _expand(job: Json, admission: Admission) -> Iterator[Made]:
    metadata, spec = job["metadata"], job["spec"]
    tasks: dict[str, Json] = {}
    for number, given in enumerate(spec["tasks"]):
        task = _with_defaults(given, number)
        if tasks.setdefault(task["name"], task) is not task:
            raise InvalidField(f"spec.tasks[{number}].name: {quote(task['name'])} is given twice")
    base.count(sum(each["replicas"] for each in tasks.values()), "spec.tasks: the sum of replicas")
    yield (group := _pod_group(job, list(tasks.values()), admission))
    volumes = []
    for number, volume in enumerate(spec.get("volumes", ())):
        if not (name := volume.get("volumeClaimName")):
            name = f"{metadata['name']}-pvc#{number}"
            yield base.claim(name, metadata["namespace"], {"spec": volume["volumeClaim"]})
        volumes.append(base.claim_volume(name, name))
    pods = {name: list(_pods(job, task, group, volumes)) for name, task in tasks.items()}

    def on(name: str, number: int) -> Dependency:
        if name not in tasks:
            raise InvalidField(f"spec.tasks[{number}].dependsOn: there is no task {quote(name)}")
        found = base.dependency(f"the task {name}", pods[name])
        return found._replace(minimum=tasks[name]["minAvailable"])

    for number, (name, task) in enumerate(tasks.items()):
        awaited = task.get("dependsOn", EMPTY)
        dependencies = tuple(on(each, number) for each in awaited.get("name", ()))
        wait = Wait(dependencies, awaited.get("iteration") == "any")
        yield from base.after(wait, pods[name])


def _with_defaults(task: Json, number: int) -> Json:
    """As Volcano's webhook completes and checks it."""
    path, policy = f"spec.tasks[{number}]", task.get("partitionPolicy")
    replicas = least = base.count(task.get("replicas", 0), f"{path}.replicas")
    if policy is not None:
        size = policy["partitionSize"]
        if size <= 0 or size * policy["totalPartitions"] != replicas:
            raise InvalidField(
                f"{path}.partitionPolicy: totalPartitions times partitionSize must be its replicas"
            )
        least = policy.get("minPartitions", 0) * size or replicas
    _check_minimum(task.get("minAvailable", least), replicas, path)
    return {"name": f"default{number}", "replicas": replicas, "minAvailable": least} | task


def _check_minimum(minimum: int, replicas: int, path: str) -> None:
    if not 0 <= minimum <= replicas:
        raise InvalidField(f"{path}.minAvailable is {minimum}, but it has {replicas} replicas")


def _pod_group(job: Json, tasks: list[Json], admission: Admission) -> Json:
    """It gets the Job's labels and annotations."""
    metadata, spec = job["metadata"], job["spec"]
    roles = {each["name"]: each["minAvailable"] for each in tasks}
    minimum = spec.get("minAvailable") or sum(roles.values())
    _check_minimum(minimum, sum(each["replicas"] for each in tasks), "spec")
    group = {
        "minMember": minimum,
        "minTaskMember": roles,
        "minResources": base.min_resources(_minimum(tasks, minimum, admission)),
        "queue": spec.get("queue") or "default",
        "networkTopology": spec.get("networkTopology"),
        "subGroupPolicy": [_policy(each) for each in tasks if "partitionPolicy" in each],
    }
    name = f"{metadata['name']}-{base.DRAFT}"
    return base.child(job, base.VOLCANO_GROUP, name, job | {"spec": group})


def _minimum(tasks: list[Json], left: int, admission: Admission) -> Iterator[tuple[Json, int]]:
    """The pods that `minResources` counts: by priority, and each task's own minimum first."""
    tasks = sorted(tasks, key=lambda each: -admission.priority(each["template"]["spec"]))
    offers = [(each, each["replicas"]) for each in tasks]
    if left >= sum(each["minAvailable"] for each in tasks):
        offers = [(each, each["minAvailable"]) for each in tasks]
        offers += [(each, each["replicas"] - each["minAvailable"]) for each in tasks]
    for task, most in offers:
        yield task["template"], min(most, left)
        left -= min(most, left)


def _policy(task: Json) -> Json:
    policy = task["partitionPolicy"]
    return {
        "name": task["name"],
        "subGroupSize": policy["partitionSize"],
        "minSubGroups": policy.get("minPartitions", 0),
        "labelSelector": {"matchLabels": {_TASK: task["name"]}},
        "matchLabelKeys": [_PARTITION],
        "networkTopology": policy.get("networkTopology"),
    }


def _pods(job: Json, task: Json, group: Json, volumes: list[Json]) -> Iterator[Json]:
    name, spec = job["metadata"]["name"], job["spec"]
    template = base.with_defaults(
        base.with_more(base.in_group(task["template"], group), "volumes", volumes),
        schedulerName=spec.get("schedulerName") or SCHEDULER,
        priorityClassName=spec.get("priorityClassName"),
    )
    for index in range(task["replicas"]):
        marks = {
            _TASK: task["name"],
            "volcano.sh/task-index": str(index),
            "volcano.sh/job-name": name,
            "volcano.sh/queue-name": group["spec"]["queue"],
        }
        if policy := task.get("partitionPolicy"):
            marks[_PARTITION] = str(index // policy["partitionSize"])
        yield base.pod(job, f"{name}-{task['name']}", index, base.marked(template, marks, marks))


CONTROLLERS = {JOB: Controller(_SPEC, _expand)}
