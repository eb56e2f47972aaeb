"""Repeat the API server's validation for the fields that affect scheduling."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

from berth.cli.manifests import shapes, validate_devices
from berth.cli.manifests.controllers import CONTROLLERS, train_job
from berth.cli.manifests.defaults import RUNTIMES
from berth.cli.manifests.load import Document
from berth.kube.parse.schemas import OWNERS, QUANTITIES, SELECTOR, TEMPLATE
from berth.kube.parse.values import Invalid, nanos, quote, typed

_RESERVATION = {
    "template": TEMPLATE,
    "owners": OWNERS,
    "ttl": str,
    "expires": str,
    "startsAt": str,
    "allocateOnce": bool,
    "allocatePolicy": str,
    "backing": str,
    "evictAtStart": bool,
    "onNodeLoss": str,
}
_SPECS = {
    "Pod": shapes.POD_SPEC,
    "PersistentVolumeClaim": shapes.CLAIM,
    "PersistentVolume": {"capacity": QUANTITIES, "accessModes": [str], "storageClassName": str},
    "Reservation": _RESERVATION,
    "ReservationSet": {"replicas": int, "topologyKey": str, "template": {"spec": _RESERVATION}},
    "PodGroup": {"minMember": int, "minResources": QUANTITIES, "queue": str},
    "Topology": {"levels": [{"nodeLabel": str}]},
    "Flavor": {"nodeLabels": {str: str}},
    "MaintenanceWindow": {
        "nodeSelector": SELECTOR,
        "startsAt": str,
        "duration": str,
        "evict": bool,
    },
    "Queue": {
        "parent": str,
        "flavors": [{"name": str, "deserved": QUANTITIES, "limit": QUANTITIES}],
        "minRuntime": str,
        "maxRuntime": str,
        "movable": bool,
        "budget": {"period": str, "hours": QUANTITIES},
        "deserved": QUANTITIES,
        "limit": QUANTITIES,
        "weight": int,
        "reclaimable": bool,
        "namespaces": [str],
    },
    "LimitRange": {"limits": [{"type": str, "default": QUANTITIES, "defaultRequest": QUANTITIES}]},
    **{kind: train_job.RUNTIME_SPEC for _, kind in RUNTIMES},
    **validate_devices.SPECS,
}
_BODIES: dict[str, Any] = {
    "PriorityClass": {"value": int, "globalDefault": bool, "preemptionPolicy": str},
    "Node": {"status": {"allocatable": QUANTITIES}},
    "RuntimeClass": {
        "overhead": {"podFixed": QUANTITIES},
        "scheduling": {"nodeSelector": {str: str}},
    },
}
_ALIKE = 0.86


def review(document: Document) -> None:
    value, kind = document.value, document.kind[1]
    controller = CONTROLLERS.get(document.kind)
    spec = controller.spec if controller else _SPECS.get(kind, {})
    shape = {"metadata": shapes.METADATA, "spec": spec} | _BODIES.get(kind, {})
    try:
        typed(value, shape, "")
        _check_fields(value, shape, "")
        validate_devices.review(kind, value)
    except Invalid as error:
        message = str(error).lstrip(".")
        hint = ": put it in quotes" if message.endswith("is not a string") else ""
        raise document.fault(message + hint, message) from None
    if not {"name", "generateName"} & value.get("metadata", {}).keys():
        raise document.fault(f"this {kind} has no metadata.name", "metadata")
    if kind == "Flavor" and not value.get("spec", {}).get("nodeLabels"):
        raise document.fault("this Flavor has no spec.nodeLabels", "spec")


def suggest(word: str, known: Iterable[str]) -> str:
    """The known word of which this looks like a misspelling, if any."""
    lower = {each.lower(): each for each in known}
    alike = get_close_matches(normalize("NFKC", word).lower(), lower, 1, _ALIKE)
    return lower[alike[0]] if alike else ""


def _check_fields(value: Any, shape: Any, path: str) -> None:
    """Check quantities, and reject misspelt fields, which would otherwise count as absent."""
    if shape is QUANTITIES:
        for name, each in value.items():
            nanos(each, f"{path}.{name}")
    elif shape is validate_devices.QUANTITY:
        nanos(value, path)
    elif isinstance(shape, tuple) and isinstance(shape[-1], str):
        if value not in shape:
            raise Invalid(f"{path}: {quote(value)} is not one of {', '.join(shape[1:])}")
    elif isinstance(shape, list):
        for index, each in enumerate(value):
            _check_fields(each, shape[0], f"{path}[{index}]")
    elif isinstance(shape, dict) and str in shape:
        for key, each in value.items():
            _check_fields(each, shape[str], f"{path}.{key}")
    elif isinstance(shape, dict):
        for key, each in value.items():
            if key in shape:
                _check_fields(each, shape[key], f"{path}.{key}")
            elif alike := suggest(key, shape.keys() - value.keys()):
                raise Invalid(f"{path}.{key}: no such field: did you mean {alike}?")
        is_whole_pod = "containers" in shape and shape is not shapes.PARTIAL_POD_SPEC
        if is_whole_pod and not value.get("containers"):
            raise Invalid(f"{path}: there are no containers")
        if shape is shapes.POD_SPEC:
            validate_devices.review_pod(value, path)
