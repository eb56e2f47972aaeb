"""What the adapters share: a role from a pod template."""

from typing import Any, NamedTuple

from berth.kube.parse import claims, gang_options, limits, requests, schemas
from berth.kube.parse.constraints import constraints
from berth.kube.parse.pods import checked_requests
from berth.kube.parse.values import EMPTY, Json, checked, typed
from berth.model.pods import Pod
from berth.model.workloads import Role

TEMPLATE = dict
"""In an adapter's schema, a pod template. It is checked only as far as it is read."""

_HEADER = {"metadata": schemas.TEMPLATE["metadata"], "spec": {"schedulerName": str}}


class Roles(NamedTuple):
    roles: list[Role]
    finished: dict[str, int]
    """As in `Workload`."""


def fields(raw: Json, key: str, shape: Json) -> Any:
    """The workload's spec or status. Its CRD may have no schema, so the types are checked."""
    return typed(raw.get(key) or EMPTY, shape, key)


def role(raw: Json, name: str, template: Json, replicas: int, **more: Any) -> Role:
    """`more` are fields of `Role`. Its minimum is all its replicas unless one is given."""
    namespace, replicas = raw["metadata"]["namespace"], max(replicas, 0)
    header = typed(template, _HEADER, "template")
    metadata = header.get("metadata", EMPTY)
    labels, annotations = metadata.get("labels", EMPTY), metadata.get("annotations", EMPTY)
    found = Role(
        name,
        replicas,
        min(max(more.pop("minimum", replicas), 0), replicas),
        header.get("spec", EMPTY).get("schedulerName", ""),
        gang_options.options(labels, annotations, namespace),
        **more,
    )
    if not (found.starts_late or found.has_followers):
        return found
    spec = checked(template, schemas.TEMPLATE, "template").get("spec", EMPTY)
    spec = {key: each for key, each in spec.items() if key != "volumes"}
    limits.check_rules(spec)
    pod = Pod(
        uid="",
        name=name,
        namespace=namespace,
        requests=checked_requests(requests.effective(spec, EMPTY)),
        labels=labels,
        constraints=constraints(spec, namespace, name, labels, template=True),
        claim_refs=claims.references(spec, EMPTY),
        options=found.options,
    )
    return found._replace(template=pod)
