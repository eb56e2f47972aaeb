"""The manifests of the objects that Berth creates: placeholders, and the members of a set."""

from berth.kube.parse.reservation_annotations import OPERATING_MODE
from berth.kube.parse.schemas import REQUIRED
from berth.kube.parse.values import EMPTY, Json
from berth.kube.wellknown import PLACEHOLDER, QUEUE, SET
from berth.model.reservation_terms import BERTH_PREFIX
from berth.model.resources import CPU, MEMORY, PODS, is_extended, quantity, unit
from berth.model.tasks import Task
from berth.model.times import NEVER, timestamp


def placeholder(reservation: Json, template: Task, spec: Json) -> Json:
    """The manifest of a Reservation's placeholder pod, which runs no workload.

    It shows other schedulers and autoscalers the Reservation's requests and node constraints. It
    has none of the template's labels, which would put it behind the owners' Services.
    """
    requests = {k: _request(k, amount) for k, amount in template.requests.items() if k != PODS}
    container = {
        "name": "placeholder",
        "resources": {
            "requests": requests,
            "limits": {name: each for name, each in requests.items() if name not in (CPU, MEMORY)},
        },
        "ports": [
            {"containerPort": port, "hostPort": port, "protocol": protocol, "hostIP": address}
            for protocol, port, address in template.constraints.ports
        ],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    copied: Json = {
        key: spec[key]
        for key in ("nodeSelector", "tolerations", "priorityClassName")
        if key in spec
    }
    required = spec.get("affinity", EMPTY).get("nodeAffinity", EMPTY).get(REQUIRED)
    if name := spec.get("nodeName"):
        named = {"key": "metadata.name", "operator": "In", "values": [name]}
        required = {"nodeSelectorTerms": [{"matchFields": [named]}]}
    if required:
        copied["affinity"] = {"nodeAffinity": {REQUIRED: required}}
    labels = {BERTH_PREFIX + OPERATING_MODE: "Reservation", PLACEHOLDER: "true"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "namespace": template.namespace,
            "labels": labels | ({QUEUE: template.queue} if template.queue else {}),
            "ownerReferences": [
                _owned_by(reservation["apiVersion"], "Reservation", reservation["metadata"])
            ],
        },
        "spec": copied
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
