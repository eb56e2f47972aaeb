"""The manifests of the objects that Berth creates: placeholders, and the members of a set."""

from collections.abc import Iterable

from berth.kube.parse import requests
from berth.kube.parse.reservation_annotations import OPERATING_MODE
from berth.kube.parse.schemas import REQUIRED
from berth.kube.parse.values import EMPTY, Json
from berth.kube.wellknown import PLACEHOLDER, QUEUE, SET
from berth.model.constraints import HostPort, NodeRules
from berth.model.reservation_terms import BERTH_PREFIX
from berth.model.resources import CPU, MEMORY, PODS, Resources, is_extended, quantity, unit
from berth.model.selectors import NAME, Selector, Terms, equals
from berth.model.tasks import Task
from berth.model.times import NEVER, timestamp

_KEEP_THE_NODE = {
    "karpenter.sh/do-not-disrupt": "true",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}
_NEVER_BOUND = {f"{BERTH_PREFIX}reservation-affinity": '{"name": "-"}'}
"""No Reservation has that name, so a release that knows no gang placeholders binds none either."""


def placeholders(
    reservation: Json, template: Task, spec: Json, annotations: Json
) -> tuple[Json, Json]:
    """The manifests of a Reservation's placeholder, and of the one that it has until its start.

    The first shows other schedulers and autoscalers its requests and node constraints. Neither has
    the template's labels, which would put it behind the owners' Services.
    """
    rules: Json = {
        key: spec[key]
        for key in ("nodeSelector", "tolerations", "priorityClassName")
        if key in spec
    }
    required = spec.get("affinity", EMPTY).get("nodeAffinity", EMPTY).get(REQUIRED)
    if name := spec.get("nodeName"):
        required = _node_selector((equals({NAME: name}),))
    if required:
        rules["affinity"] = {"nodeAffinity": {REQUIRED: required}}
    labels = {BERTH_PREFIX + OPERATING_MODE: "Reservation", PLACEHOLDER: "true"}
    owner = _owned_by(reservation["apiVersion"], "Reservation", reservation["metadata"])
    metadata = {
        "namespace": template.namespace,
        "labels": labels | ({QUEUE: template.queue} if template.queue else {}),
        "ownerReferences": [owner],
    }
    kept = {key: annotations[key] for key in _KEEP_THE_NODE if key in annotations}
    resources = _resources(template.requests, requests.limits(spec))
    ports = template.constraints.ports
    full = _inert(metadata | ({"annotations": kept} if kept else {}), rules, resources, ports)
    # A request that is left out would get a LimitRange's default.
    nothing = {"requests": {CPU: "0", MEMORY: "0"}}
    return full, _inert(metadata | {"annotations": _KEEP_THE_NODE | kept}, rules, nothing, ())


def gang_placeholder(leader: Task, member: Task, rules: NodeRules) -> Json:
    """The manifest of a pod that shows autoscalers a member that does not exist yet."""
    spec: Json = {
        "tolerations": [
            {key: value for key, value in each._asdict().items() if value}
            for each in dict.fromkeys(rules.tolerations)
        ]
    }
    terms = tuple((*each, *rules.node_groups) for each in rules.affinity or ((),))
    if all(terms):
        spec["affinity"] = {"nodeAffinity": {REQUIRED: _node_selector(terms)}}
    metadata = {
        "namespace": leader.namespace,
        "labels": {PLACEHOLDER: "true"},
        "annotations": _NEVER_BOUND,
        "ownerReferences": [_owned_by("v1", "Pod", {"name": leader.name, "uid": leader.uid})],
    }
    resources = _resources(member.stated_requests, member.stated_requests)
    return _inert(metadata, spec, resources, member.constraints.ports)


def _inert(metadata: Json, rules: Json, resources: Json, ports: Iterable[HostPort]) -> Json:
    """A pod that runs no workload. The writer adds its name, image and scheduler."""
    container = {
        "name": "placeholder",
        "resources": resources,
        "ports": [
            {"containerPort": port, "hostPort": port, "protocol": protocol, "hostIP": address}
            for protocol, port, address in ports
        ],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": rules
        | {
            "containers": [container],
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": 65535,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    }


def _resources(amounts: Resources, limits: Resources) -> Json:
    """Only cpu and memory can have a limit that differs from the request, or none."""
    asked = {name: _request(name, amount) for name, amount in amounts.items() if name != PODS}
    limited = {name: each for name, each in asked.items() if name not in (CPU, MEMORY)}
    for name in (each for each in (CPU, MEMORY) if each in limits):
        limited[name] = quantity(name, max(limits[name], amounts.get(name, 0)))
        asked.setdefault(name, "0")
    return {"requests": asked, "limits": limited}


def _node_selector(terms: Terms) -> Json:
    def written(term: Selector) -> Json:
        found: Json = {}
        for key, operator, values in term:
            part, key = (
                ("matchFields", "metadata.name") if key == NAME else ("matchExpressions", key)
            )
            found.setdefault(part, []).append(
                {"key": key, "operator": operator, "values": sorted(values)}
            )
        return found

    return {"nodeSelectorTerms": list(map(written, terms))}


def member(owner: Json, template: Json, expires: float) -> Json:
    """The manifest of a set's member. All members expire together, whenever they are created."""
    metadata, spec = template.get("metadata", EMPTY), template["spec"]
    labels = {key: each for key, each in (owner.get("labels") or EMPTY).items() if key == QUEUE}
    return {
        "apiVersion": "berth.dev/v1alpha1",
        "kind": "Reservation",
        "metadata": {
            "labels": labels | metadata.get("labels", EMPTY) | {SET: owner["name"]},
            "annotations": metadata.get("annotations", EMPTY),
            "ownerReferences": [_owned_by("berth.dev/v1alpha1", "ReservationSet", owner)],
        },
        "spec": spec if expires == NEVER else spec | {"expires": timestamp(expires)},
    }


def _request(name: str, amount: int) -> str:
    """The API server refuses a pod that asks for a part of a device, so that is rounded up."""
    return quantity(name, amount + -amount % unit(name) if is_extended(name) else amount)


def _owned_by(api_version: str, kind: str, metadata: Json) -> Json:
    name, uid = metadata["name"], metadata["uid"]
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
