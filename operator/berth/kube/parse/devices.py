"""ResourceSlices, DeviceClasses and DeviceTaintRules."""

import json
from collections.abc import Collection, Mapping
from functools import lru_cache
from sys import intern

from berth.kube.parse import selectors
from berth.kube.parse.values import EMPTY, Json, identity, instant, quote
from berth.model.devices import (
    Attribute,
    Capacity,
    CounterUse,
    Device,
    DeviceClass,
    DeviceId,
    DeviceTaintRule,
    Reach,
    ResourceSlice,
    qualified,
)
from berth.model.quantities import parse_quantity

_REACH = ("nodeName", "nodeSelector", "allNodes")
_SLICE_FIELDS = {*_REACH, "driver", "pool", "perDeviceNodeSelection", "devices", "sharedCounters"}
_DEVICE_FIELDS = {
    *(*_REACH, "name", "attributes", "capacity", "consumesCounters", "taints", "bindsToNode"),
    *("bindingConditions", "bindingFailureConditions", "allowMultipleAllocations"),
}
_ATTRIBUTE_TYPES = ("int", "bool", "string", "version")


def resource_slice(raw: Json) -> ResourceSlice:
    spec = raw["spec"]
    driver, pool = intern(spec["driver"]), spec["pool"]
    reach = None if spec.get("perDeviceNodeSelection") else _reach(spec)
    strange = unknown_field(spec, _SLICE_FIELDS)
    return ResourceSlice(
        **identity(raw),
        driver=driver,
        pool=pool["name"],
        generation=pool.get("generation", 0),
        slice_count=pool.get("resourceSliceCount", 1),
        reach=reach,
        devices=tuple(
            _device(each, DeviceId(driver, pool["name"], intern(each["name"])), reach, strange)
            for each in spec.get("devices") or ()
        ),
        counter_sets=tuple(
            (each["name"], _counters(each)) for each in spec.get("sharedCounters") or ()
        ),
    )


def device_class(raw: Json) -> DeviceClass:
    spec = raw.get("spec") or EMPTY
    expressions, strange = device_selectors(spec)
    strange = strange or unknown_field(spec, ("selectors", "config", "extendedResourceName"))
    return DeviceClass(
        **identity(raw),
        selectors=expressions,
        config=tuple(map(as_json, spec.get("config") or ())),
        extended_resource=spec.get("extendedResourceName") or "",
        created=instant(raw["metadata"]["creationTimestamp"]),
        unsupported=strange and unsupported(strange),
    )


def taint_rule(raw: Json) -> DeviceTaintRule:
    """A rule with a selector that Berth does not know covers all that its other fields do."""
    spec = raw["spec"]
    wanted = spec.get("deviceSelector")
    selects = None
    if wanted is not None:
        selects = DeviceId._make(wanted.get(key) or "" for key in ("driver", "pool", "device"))
    return DeviceTaintRule(
        **identity(raw),
        taint=selectors.taints([spec["taint"]])[0],
        selects=selects,
        device_class=(wanted or EMPTY).get("deviceClassName") or "",
        selectors=device_selectors(wanted or EMPTY)[0],
    )


def device_selectors(raw: Json) -> tuple[tuple[str, ...], str]:
    """The CEL expressions, and a kind of selector that is not CEL if there is one."""
    listed = raw.get("selectors") or ()
    expressions = tuple(intern(each["cel"]["expression"]) for each in listed if each.get("cel"))
    strange = (unknown_field(each, ["cel"]) or ("" if each else "selectors") for each in listed)
    return expressions, next(filter(None, strange), "")


def unknown_field(raw: Json, known: Collection[str]) -> str:
    """To ignore one might give a pod a device that it must not have."""
    return next((quote(key) for key, each in raw.items() if key not in known and each), "")


def unsupported(field: str) -> str:
    return f"has the field {field}, which Berth does not support"


def as_json(raw: object) -> str:
    return intern(json.dumps(raw, sort_keys=True))


def billionths(text: object) -> int:
    """The API server has checked the form. Less than nothing counts as nothing."""
    return max(parse_quantity(str(text)) or 0, 0)


def _device(raw: Json, name: DeviceId, reach: Reach | None, strange: str) -> Device:
    attributes: dict[str, Attribute] = {}
    for key, value in (raw.get("attributes") or EMPTY).items():
        if kind := next((each for each in _ATTRIBUTE_TYPES if value.get(each) is not None), ""):
            attributes[intern(qualified(key, name.driver))] = _attribute(kind, value[kind])
        else:
            strange = strange or unknown_field(value, ()) or quote(key)
    uses = raw.get("consumesCounters") or ()
    inner = (unknown_field(each, ("counterSet", "counters")) for each in uses)
    return Device(
        id=name,
        reach=reach or _reach(raw),
        attributes=attributes,
        capacity=_capacities(as_json(raw.get("capacity") or EMPTY), name.driver),
        shareable=bool(raw.get("allowMultipleAllocations")),
        counters=tuple(
            CounterUse(each["counterSet"], *pair)
            for each in uses
            for pair in _counters(each).items()
        ),
        taints=selectors.taints(raw.get("taints")),
        binds_to_node=bool(raw.get("bindsToNode")),
        binding_conditions=tuple(raw.get("bindingConditions") or ()),
        failure_conditions=tuple(raw.get("bindingFailureConditions") or ()),
        unsupported=strange or unknown_field(raw, _DEVICE_FIELDS) or next(filter(None, inner), ""),
    )


@lru_cache(maxsize=1024)
def _attribute(kind: str, value: int | bool | str) -> Attribute:
    """Devices of one model share most of them."""
    return Attribute(kind, value)


@lru_cache(maxsize=256)
def _capacities(text: str, driver: str) -> Mapping[str, Capacity]:
    def capacity(name: str, raw: Json) -> Capacity:
        policy = raw.get("requestPolicy") or EMPTY
        bounds = policy.get("validRange") or EMPTY
        return Capacity(
            name,
            billionths(raw.get("value")),
            billionths(policy["default"]) if "default" in policy else None,
            tuple(map(billionths, policy.get("validValues") or ())),
            billionths(bounds.get("min")),
            billionths(bounds["max"]) if "max" in bounds else None,
            billionths(bounds.get("step")),
        )

    return {qualified(name, driver): capacity(name, raw) for name, raw in json.loads(text).items()}


def _counters(raw: Json) -> dict[str, int]:
    counters = raw.get("counters") or EMPTY
    return {intern(name): billionths(each.get("value")) for name, each in counters.items()}


def _reach(raw: Json) -> Reach:
    if selector := raw.get("nodeSelector"):
        terms = selectors.node_terms(selector["nodeSelectorTerms"], "nodeSelector", strict=False)
        return Reach("", terms, as_json(selector["nodeSelectorTerms"]))
    if node := raw.get("nodeName"):
        return Reach(intern(node))
    return Reach() if raw.get("allNodes") else Reach(terms=())
