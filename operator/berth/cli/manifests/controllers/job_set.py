"""A JobSet makes Jobs, some of them only after others."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base, built_in
from berth.cli.manifests.controllers.base import Controller, Dependency, Made, Wait
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.positions import JOB, JOB_SET
from berth.kube.parse.values import EMPTY, InvalidField, Json, quote

_LABEL, _ALPHA = "jobset.sigs.k8s.io/", "alpha.jobset.sigs.k8s.io/"
SPEC = {
    "startupPolicy": {"startupPolicyOrder": shapes.one_of("AnyOrder", "InOrder")},
    "replicatedJobs": [
        {
            "name": str,
            "replicas": int,
            "dependsOn": [{"name": str, "status": shapes.one_of("Ready", "Complete")}],
            "template": {"metadata": shapes.METADATA, "spec": shapes.JOB},
        }
    ],
    "volumeClaimPolicies": [{"templates": [shapes.CLAIM_TEMPLATE]}],
}


def expand(job_set: Json, _: Admission) -> Iterator[Made]:
    yield job_set
    spec, metadata = job_set["spec"], job_set["metadata"]
    volumes = []
    for policy in spec.get("volumeClaimPolicies", ()):
        for template in policy.get("templates", ()):
            volume = template["metadata"]["name"]
            volumes.append(base.claim_volume(volume, name := f"{volume}-{metadata['name']}"))
            yield base.claim(name, metadata["namespace"], template)
    in_order = spec.get("startupPolicy", EMPTY).get("startupPolicyOrder") == "InOrder"
    earlier: dict[str, Dependency] = {}
    for number, replicated in enumerate(spec["replicatedJobs"]):
        path, name = f"spec.replicatedJobs[{number}]", replicated["name"]
        if name in earlier:
            raise InvalidField(f"{path}.name: {quote(name)} is given twice")
        wait = Wait(tuple(earlier.values() if in_order else _awaited(replicated, earlier, path)))
        made: list[Made] = []
        for index in range(base.count(replicated.get("replicas", 1), f"{path}.replicas")):
            made += (own := list(_job(job_set, replicated, index, volumes, path)))
            yield from base.after(wait, own)
        earlier[name] = base.dependency(f"the replicated Job {name}", made)


def _awaited(replicated: Json, earlier: dict[str, Dependency], path: str) -> Iterator[Dependency]:
    for index, each in enumerate(replicated.get("dependsOn", ())):
        if each["name"] not in earlier:
            where = f"{path}.dependsOn[{index}].name"
            raise InvalidField(f"{where}: no earlier replicated Job is {quote(each['name'])}")
        yield earlier[each["name"]]._replace(complete=each["status"] == "Complete")


def _job(
    job_set: Json, replicated: Json, index: int, volumes: list[Json], path: str
) -> Iterator[Made]:
    metadata, template = job_set["metadata"], replicated["template"]
    name = f"{metadata['name']}-{replicated['name']}-{index}"
    key = f"{metadata['namespace']}_{name}"
    marks = {
        "jobset-name": metadata["name"],
        "jobset-uid": metadata["uid"],
        "replicatedjob-name": replicated["name"],
        "job-index": str(index),
        "job-key": key,
        "restart-attempt": "0",
    }
    labels = {_LABEL + each: value for each, value in marks.items()}
    pod = base.marked(template["spec"]["template"], labels)
    pod = base.with_defaults(pod, restartPolicy="OnFailure")
    pod = base.with_more(pod, "volumes", base.mounted(volumes, pod["spec"]["containers"]))
    annotations = metadata.get("annotations", EMPTY)
    annotations = annotations | template.get("metadata", EMPTY).get("annotations", EMPTY)
    level = annotations.get(f"{_ALPHA}exclusive-topology")
    if level and f"{_ALPHA}node-selector" in annotations:
        level = None
        pod = base.merged(pod, {"spec": {"nodeSelector": {f"{_ALPHA}namespaced-job": key}}})
        tolerated = {"key": f"{_ALPHA}no-schedule", "operator": "Exists"}
        pod = base.with_more(pod, "tolerations", [tolerated])
    elif level:
        pod = base.exclusive(pod, f"{_LABEL}job-key", key, level)
    spec = {"completionMode": "Indexed"} | template["spec"] | {"template": pod}
    yield (job := base.child(job_set, JOB, name, template | {"spec": spec}))
    pods = list(built_in.job_pods(job, f"{path}.template.spec"))
    # A webhook refuses the other pods of an exclusive Job until its first is bound.
    first = (base.dependency("the first pod of its Job", pods[:1]),) if level else ()
    yield from pods[:1]
    yield from base.after(Wait(first), pods[1:])


CONTROLLERS = {JOB_SET: Controller(SPEC, expand)}
