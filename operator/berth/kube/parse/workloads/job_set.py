"""A JobSet, which is also what a TrainJob makes: a role for each replicated Job."""

from berth.kube.parse.values import EMPTY, Json, at_most, checked_name
from berth.kube.parse.workloads import job
from berth.kube.parse.workloads.roles import Roles, fields, role
from berth.model.topology import Level

_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
_BY_SELECTOR = "alpha.jobset.sigs.k8s.io/node-selector"
_SPEC = {
    "startupPolicy": {"startupPolicyOrder": str},
    "replicatedJobs": [
        {
            "name": str,
            "replicas": int,
            "dependsOn": [{"name": str, "status": str}],
            "template": {"metadata": {"annotations": {str: str}}, "spec": job.SPEC},
        }
    ],
}
_STATUS = {"replicatedJobsStatus": [{"name": str, "succeeded": int}]}
_MOST_JOBS = 64


def roles(raw: Json) -> Roles:
    """Jobs that wait for the same ones to complete are a stage. To wait for Ready is to be late."""
    spec = fields(raw, "spec", _SPEC)
    at_most(_MOST_JOBS, jobs := spec.get("replicatedJobs", []), "replicatedJobs")
    in_order = spec.get("startupPolicy", EMPTY).get("startupPolicyOrder") == "InOrder"
    completed: dict[str, frozenset[str]] = {}
    found = []
    for each in jobs:
        name, template = checked_name(each.get("name", ""), "a Job"), each.get("template", EMPTY)
        awaited = {one.get("name", ""): one.get("status") for one in each.get("dependsOn", ())}
        if in_order:
            awaited = dict.fromkeys(completed, "Ready")
        completed[name] = frozenset(n for n in awaited if awaited[n] == "Complete").union(
            *(completed.get(other, ()) for other in awaited)
        )
        late = any(completed.get(other) == completed[name] for other in awaited)
        annotations = raw["metadata"].get("annotations") or EMPTY
        annotations = annotations | template.get("metadata", EMPTY).get("annotations", EMPTY)
        exclusive = checked_name(annotations.get(_EXCLUSIVE, ""), _EXCLUSIVE)
        # A webhook refuses the other pods of an exclusive Job until its first is bound.
        follows = exclusive and _BY_SELECTOR not in annotations
        job_spec = template.get("spec", EMPTY)
        size = job.parallelism(job_spec)
        found.append(
            role(
                raw,
                name,
                job_spec.get("template", EMPTY),
                each.get("replicas", 1) * size,
                unit_size=size,
                exclusive=Level(exclusive) if exclusive else None,
                stage=f"after-{'+'.join(sorted(completed[name]))}" if completed[name] else "",
                starts_late=late,
                has_followers=bool(follows),
            )
        )
    statuses = fields(raw, "status", _STATUS).get("replicatedJobsStatus", ())
    succeeded = {each.get("name"): each.get("succeeded", 0) for each in statuses}
    finished = {e.name: succeeded[e.name] * e.unit_size for e in found if succeeded.get(e.name)}
    return Roles(found, finished)
