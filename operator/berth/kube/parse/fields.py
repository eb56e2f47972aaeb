"""The fields that the parsers read of pods and nodes, so that lists and watches decode no others.

A dict names an object's fields, a list holds the shape of its items, and `Any` keeps a value whole.
A test fails if a parser looks for a field that is missing here.
"""

from typing import Any, NamedTuple, TypedDict

import msgspec

from berth.kube.parse.reservation_annotations import ALLOCATED, PREFIXES
from berth.kube.parse.storage import MIGRATED_SOURCES


def _whole(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, Any)


_IDENTITY = _whole("uid", "name", "namespace", "resourceVersion")
_CONTAINERS = [
    _whole("name", "image", "resources", "restartPolicy")
    | {"ports": [_whole("hostPort", "hostIP", "containerPort", "protocol")]}
    | {"restartPolicyRules": [_whole("action")], "volumeMounts": [_whole("bindMountOptions")]}
]
_CONTAINER_STATUSES = [_whole("name", "resources", "allocatedResources")]
_ALLOCATED = _whole(*(f"f:{prefix}{ALLOCATED}" for prefix in PREFIXES))

IDENTITY = {"metadata": _IDENTITY}
POD = {
    "metadata": {
        **_IDENTITY,
        **_whole("creationTimestamp", "deletionTimestamp", "generation"),
        **_whole("labels", "annotations", "ownerReferences"),
        "managedFields": [{"fieldsV1": {"f:metadata": {"f:annotations": _ALLOCATED}}}],
    },
    "spec": {
        **_whole("schedulerName", "nodeName", "schedulingGates", "priority", "preemptionPolicy"),
        **_whole("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"),
        **_whole("resources", "overhead", "resourceClaims", "hostNetwork", "hostUsers"),
        **_whole("activeDeadlineSeconds", "terminationGracePeriodSeconds", "restartPolicy"),
        **_whole("schedulingGroup", "workloadRef"),
        "containers": _CONTAINERS,
        "initContainers": _CONTAINERS,
        "volumes": [
            _whole("name", "persistentVolumeClaim", "iscsi", "rbd", *MIGRATED_SOURCES)
            | {"ephemeral": {}}
        ],
    },
    "status": {
        **_whole("phase", "startTime", "nominatedNodeName", "resources", "allocatedResources"),
        "conditions": [_whole("type", "status", "reason", "message", "lastTransitionTime")],
        "containerStatuses": _CONTAINER_STATUSES,
        "initContainerStatuses": _CONTAINER_STATUSES,
        "resourceClaimStatuses": Any,
    },
}
NODE = {
    "metadata": _IDENTITY | _whole("labels"),
    "spec": _whole("taints", "unschedulable"),
    "status": _whole("allocatable", "images", "declaredFeatures"),
}
DRA = {
    "metadata": _IDENTITY
    | _whole("annotations", "ownerReferences", "finalizers", "deletionTimestamp"),
    # A field that is not known must be seen, to be refused.
    **_whole("spec", "status"),
    # A watch's error fits this shape too.
    **_whole("code", "message"),
}


class Decoders(NamedTuple):
    """Both give plain dicts."""

    page: msgspec.json.Decoder[Any]
    event: msgspec.json.Decoder[Any]


def decoders(shape: object) -> Decoders:
    page, event = {"metadata": Any, "items": [shape]}, {"type": Any, "object": shape}
    return Decoders(*(msgspec.json.Decoder(_type(each)) for each in (page, event)))


def _type(shape: object) -> Any:
    if isinstance(shape, list):
        return list[_type(shape[0])] | None  # type: ignore[misc]
    if isinstance(shape, dict):
        fields = {name: _type(each) for name, each in shape.items()}
        return TypedDict("Fields", fields, total=False)  # type: ignore[operator]
    return shape


WHOLE = decoders(Any)
