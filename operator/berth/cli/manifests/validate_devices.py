"""Repeat the API server's validation of DRA objects. Each check runs after that of the types."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from berth.kube.parse import selectors
from berth.kube.parse.schemas import NODE_TERM, QUANTITIES, TOLERATION
from berth.kube.parse.values import EMPTY, Invalid, Json, quote
from berth.model import cel
from berth.model.devices import Device, DeviceId
from berth.model.resources import is_extended

GROUP = "resource.k8s.io"
QUANTITY = QUANTITIES[str]

_SELECTORS = [{"cel": {"expression": str}}]
_OPAQUE = {"opaque": {"driver": str}}
_TAINT = {"key": str, "value": str, "effect": str}
_COUNTERS = {str: {"value": QUANTITY}}
_REACH = {"nodeName": str, "nodeSelector": {"nodeSelectorTerms": [NODE_TERM]}, "allNodes": bool}
_ATTRIBUTE = {"int": int, "bool": bool, "string": str, "version": str}
_POLICY = {
    "default": QUANTITY,
    "validValues": [QUANTITY],
    "validRange": dict.fromkeys(("min", "max", "step"), QUANTITY),
}
_DEVICE = _REACH | {
    "name": str,
    "attributes": {str: _ATTRIBUTE},
    "capacity": {str: {"value": QUANTITY, "requestPolicy": _POLICY}},
    "consumesCounters": [{"counterSet": str, "counters": _COUNTERS}],
    "taints": [_TAINT],
    "bindsToNode": bool,
    "bindingConditions": [str],
    "bindingFailureConditions": [str],
    "allowMultipleAllocations": bool,
}
_REQUEST = {
    "deviceClassName": str,
    "selectors": _SELECTORS,
    "allocationMode": str,
    "count": int,
    "tolerations": [TOLERATION],
    "capacity": {"requests": QUANTITIES},
}
_CLAIM = {
    "devices": {
        "requests": [
            {
                "name": str,
                "exactly": _REQUEST | {"adminAccess": bool},
                "firstAvailable": [_REQUEST | {"name": str}],
            }
        ],
        "constraints": [{"requests": [str], "matchAttribute": str, "distinctAttribute": str}],
        "config": [_OPAQUE | {"requests": [str]}],
    }
}
SPECS: dict[str, Any] = {
    "DeviceClass": {"selectors": _SELECTORS, "config": [_OPAQUE], "extendedResourceName": str},
    "DeviceTaintRule": {
        "deviceSelector": dict.fromkeys(("driver", "pool", "device"), str),
        "taint": _TAINT,
    },
    "ResourceClaim": _CLAIM,
    "ResourceClaimTemplate": {"spec": _CLAIM},
    "ResourceSlice": _REACH
    | {
        "driver": str,
        "pool": {"name": str, "generation": int, "resourceSliceCount": int},
        "perDeviceNodeSelection": bool,
        "devices": [_DEVICE],
        "sharedCounters": [{"name": str, "counters": _COUNTERS}],
    },
}

_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_VERSION = re.compile(r"(?:(?:0|[1-9][0-9]*)\.){2}(?:0|[1-9][0-9]*)(?:[-+][-+.0-9A-Za-z]+)?")
_EFFECTS = ("NoSchedule", "NoExecute", "None")
_ANY_DEVICE = Device(id=DeviceId("", "", ""))


def review(kind: str, value: Json) -> None:
    checks: dict[str, Callable[[Json, str], None]] = {
        "DeviceClass": _class,
        "DeviceTaintRule": _rule,
        "ResourceClaim": _claim,
        "ResourceClaimTemplate": _template,
        "ResourceSlice": _slice,
    }
    if kind in checks:
        checks[kind](value.get("spec", EMPTY), "spec")


def review_pod(spec: Json, path: str) -> None:
    entries = dict(_named(spec, "resourceClaims", path))
    for at, entry in entries.items():
        _one_of(entry, at, ("resourceClaimName", "resourceClaimTemplateName"))
    names = [each["name"] for each in entries.values()]
    for at, container in (*_items(spec, "initContainers", path), *_items(spec, "containers", path)):
        used = container.get("resources", EMPTY).get("claims", [])
        for each in used if isinstance(used, list) else [used]:
            if not (isinstance(each, dict) and "name" in each):
                raise Invalid(f"{at}.resources.claims: each item needs a name, as in `- name: gpu`")
            if each["name"] not in names:
                name = quote(each["name"])
                raise Invalid(f"{at}.resources.claims: {name} is not among the resourceClaims")


def _class(spec: Json, path: str) -> None:
    _selectors(spec, path)
    if (name := spec.get("extendedResourceName")) and not is_extended(name):
        raise Invalid(
            f"{path}.extendedResourceName: {quote(name)} is not a name such as example.com/gpu"
        )


def _rule(spec: Json, path: str) -> None:
    _require(spec, path, "taint")
    _taint(spec["taint"], f"{path}.taint")


def _template(spec: Json, path: str) -> None:
    if "devices" in spec:
        raise Invalid(f"{path}.devices: a template has its devices under spec.spec")
    _require(spec, path, "spec")
    _claim(spec["spec"], f"{path}.spec")


def _claim(spec: Json, path: str) -> None:
    if "requests" in spec:
        raise Invalid(f"{path}.requests: requests belong under {path}.devices")
    devices, path, names = spec.get("devices", EMPTY), f"{path}.devices", list[str]()
    for at, request in _named(devices, "requests", path):
        names.append(request["name"])
        if misplaced := sorted(request.keys() & {*_REQUEST, "adminAccess"}):
            raise Invalid(f"{at}.{misplaced[0]}: in {GROUP}/v1 this belongs under exactly")
        if _one_of(request, at, ("exactly", "firstAvailable")) == "exactly":
            _request(request["exactly"], f"{at}.exactly")
        for inner, alternative in _named(request, "firstAvailable", at):
            names.append(f"{request['name']}/{alternative['name']}")
            _request(alternative, inner)
    for at, constraint in _items(devices, "constraints", path):
        field = _one_of(constraint, at, ("matchAttribute", "distinctAttribute"))
        if "/" not in constraint[field]:
            raise Invalid(f"{at}.{field}: {quote(constraint[field])} lacks its domain/ in front")
    for at, each in (*_items(devices, "constraints", path), *_items(devices, "config", path)):
        if unknown := [name for name in each.get("requests", ()) if name not in names]:
            raise Invalid(f"{at}.requests: the claim has no request {quote(unknown[0])}")


def _request(request: Json, path: str) -> None:
    _require(request, path, "deviceClassName")
    _among(request, path, "allocationMode", ("ExactCount", "All"))
    if request.get("count", 0) < 0:
        raise Invalid(f"{path}.count: {request['count']} is not a positive integer")
    if request.get("count") and request.get("allocationMode") == "All":
        raise Invalid(f"{path}.count: allocationMode All takes no count")
    _selectors(request, path)
    for at, toleration in _items(request, "tolerations", path):
        _among(toleration, at, "operator", ("Equal", "Exists"))
        _among(toleration, at, "effect", _EFFECTS)


def _selectors(owner: Json, path: str) -> None:
    for at, selector in _items(owner, "selectors", path):
        _require(selector, at, "cel")
        _require(selector["cel"], f"{at}.cel", "expression")
        # Any other error may depend on the device, and the answer shows it.
        answer = cel.evaluate(selector["cel"]["expression"], _ANY_DEVICE)
        if isinstance(answer, str) and "Syntax error" in answer:
            raise Invalid(f"{at}.cel.expression: {answer}")


def _slice(spec: Json, path: str) -> None:
    _require(spec, path, "driver", "pool")
    _require(spec["pool"], f"{path}.pool", "name", "resourceSliceCount")
    if spec["pool"]["resourceSliceCount"] < 1:
        raise Invalid(f"{path}.pool.resourceSliceCount: it must be at least 1")
    _reach(spec, path, (*_REACH, "perDeviceNodeSelection"))
    for at, counter_set in _named(spec, "sharedCounters", path):
        _values(counter_set, "counters", at)
    for at, device in _named(spec, "devices", path):
        if "basic" in device:
            raise Invalid(f"{at}.basic: in {GROUP}/v1 these fields belong to the device itself")
        if spec.get("perDeviceNodeSelection"):
            _reach(device, at, tuple(_REACH))
        elif own := [field for field in _REACH if device.get(field)]:
            raise Invalid(f"{at}.{own[0]}: this needs perDeviceNodeSelection on the slice")
        _device(device, at)


def _device(device: Json, path: str) -> None:
    for name, attribute in device.get("attributes", EMPTY).items():
        at = f"{path}.attributes.{name}"
        if len(attribute) != 1:
            raise Invalid(f"{at}: it needs exactly one of {', '.join(_ATTRIBUTE)}")
        if "version" in attribute and not _VERSION.fullmatch(attribute["version"]):
            raise Invalid(f"{at}: {quote(attribute['version'])} is not a version such as 8.0.0")
    _values(device, "capacity", path)
    for name, capacity in device.get("capacity", EMPTY).items():
        if "requestPolicy" in capacity and not device.get("allowMultipleAllocations"):
            raise Invalid(f"{path}.capacity.{name}: requestPolicy needs allowMultipleAllocations")
    for at, use in _items(device, "consumesCounters", path):
        _require(use, at, "counterSet", "counters")
        _values(use, "counters", at)
    for at, taint in _items(device, "taints", path):
        _taint(taint, at)


def _reach(owner: Json, path: str, fields: Collection[str]) -> None:
    if _one_of(owner, path, fields) == "nodeSelector":
        at, terms = f"{path}.nodeSelector", owner["nodeSelector"].get("nodeSelectorTerms", [])
        if len(terms) != 1:
            raise Invalid(f"{at}: it needs exactly one item in nodeSelectorTerms")
        selectors.node_terms(terms, at, strict=True)


def _taint(taint: Json, path: str) -> None:
    _require(taint, path, "key", "effect")
    _among(taint, path, "effect", _EFFECTS)


def _values(owner: Json, field: str, path: str) -> None:
    for name, each in owner.get(field, EMPTY).items():
        _require(each, f"{path}.{field}.{name}", "value")


def _items(owner: Json, field: str, path: str) -> Iterator[tuple[str, Json]]:
    return ((f"{path}.{field}[{n}]", each) for n, each in enumerate(owner.get(field, ())))


def _named(owner: Json, field: str, path: str) -> Iterator[tuple[str, Json]]:
    """Items that each need a name of their own."""
    seen = set()
    for at, each in _items(owner, field, path):
        _require(each, at, "name")
        if not _LABEL.fullmatch(name := each["name"]):
            raise Invalid(f"{at}.name: {quote(name)} may have only a-z, 0-9 and inner hyphens")
        if name in seen:
            raise Invalid(f"{at}.name: {quote(name)} is given twice")
        seen.add(name)
        yield at, each


def _require(owner: Json, path: str, *fields: str) -> None:
    for field in fields:
        if owner.get(field, "") == "":
            raise Invalid(f"{path}: {field} is missing")


def _one_of(owner: Json, path: str, fields: Collection[str]) -> str:
    present = [field for field in fields if owner.get(field) or owner.get(field) == {}]
    if len(present) != 1:
        raise Invalid(f"{path}: it needs exactly one of {', '.join(fields)}")
    return present[0]


def _among(owner: Json, path: str, field: str, known: Collection[str]) -> None:
    if (value := owner.get(field)) and value not in known:
        raise Invalid(f"{path}.{field}: {quote(value)} is none of {', '.join(known)}")
