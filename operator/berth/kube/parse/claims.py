"""ResourceClaims, their templates, and a pod's references to them."""

import json
from collections.abc import Iterator
from functools import lru_cache

from berth.kube.parse import selectors
from berth.kube.parse.devices import (
    as_json,
    billionths,
    device_selectors,
    unknown_field,
    unsupported,
)
from berth.kube.parse.values import EMPTY, Invalid, Json, at_most, identity, instant, quote
from berth.model.claims import (
    ALL,
    MOST_RESULTS,
    ClaimRef,
    ClaimSpec,
    DeviceConstraint,
    DeviceQuery,
    DeviceResult,
    Request,
    ResourceClaim,
    ResourceClaimTemplate,
    SubRequest,
)
from berth.model.devices import DeviceId, qualified
from berth.model.quantities import format_quantity

FINALIZER = "resource.kubernetes.io/delete-protection"
FOR_EXTENDED = "resource.kubernetes.io/extended-resource-claim"
MOST_CLAIMS = 64

STORED_DEVICE = {
    **dict.fromkeys(("driver", "pool", "device", "request"), str),
    **{"consumedCapacity": {str: str}, "shared": bool, "adminAccess": bool},
}
"""How a pod's record and a Reservation's status list a device."""

_REQUEST_FIELDS = {
    *("name", "deviceClassName", "selectors", "allocationMode", "count", "adminAccess"),
    *("tolerations", "capacity"),
}


class _UnsupportedError(Exception):
    pass


def claim(raw: Json) -> ResourceClaim:
    metadata, status = raw["metadata"], raw.get("status") or EMPTY
    owners = (e for e in metadata.get("ownerReferences") or () if e.get("controller"))
    owner = next((each["uid"] for each in owners if each["kind"] == "Pod"), "")
    consumers, allocation = status.get("reservedFor") or (), status.get("allocation")
    fields: Json = {}
    if allocation is not None:
        listed = (allocation.get("devices") or EMPTY).get("results") or []
        fields["results"] = tuple(result(each, bool(each.get("shareID"))) for each in listed)
        if selector := allocation.get("nodeSelector"):
            terms = selector["nodeSelectorTerms"]
            fields["nodes"] = selectors.node_terms(terms, "nodeSelector", strict=False)
        if stamp := allocation.get("allocationTimestamp"):
            fields["allocated_at"] = instant(stamp)
        fields["awaited"] = tuple(_conditions(listed, status, "bindingConditions", False))
        fields["failure"] = next(_conditions(listed, status, "bindingFailureConditions", True), "")
    return ResourceClaim(
        **identity(raw),
        **fields,
        spec=_spec(as_json(raw.get("spec") or EMPTY)),
        owner_uid=owner,
        for_extended=bool(owner) and FOR_EXTENDED in (metadata.get("annotations") or EMPTY),
        terminating="deletionTimestamp" in metadata,
        protected=FINALIZER in (metadata.get("finalizers") or ()),
        reserved_for=tuple(each["uid"] for each in consumers),
        has_other_consumer=any(e.get("apiGroup") or e["resource"] != "pods" for e in consumers),
    )


def template(raw: Json) -> ResourceClaimTemplate:
    spec = (raw.get("spec") or EMPTY).get("spec") or EMPTY
    return ResourceClaimTemplate(**identity(raw), spec=_spec(as_json(spec)))


def references(spec: Json, status: Json) -> tuple[ClaimRef, ...]:
    """A status entry with no claim says that the pod needs none for it."""
    entries = spec.get("resourceClaims") or ()
    at_most(MOST_CLAIMS, entries, "resourceClaims")
    made = {
        e["name"]: e.get("resourceClaimName") for e in status.get("resourceClaimStatuses") or ()
    }
    found = []
    for each in entries:
        name, claim_name = each.get("name", ""), each.get("resourceClaimName") or ""
        if bool(claim_name) == bool(template_name := each.get("resourceClaimTemplateName") or ""):
            raise Invalid(
                f"resourceClaims entry {quote(name)} needs either resourceClaimName "
                "or resourceClaimTemplateName"
            )
        if claim_name or made.get(name, True):
            found.append(ClaimRef(name, claim_name or made.get(name) or "", template_name))
    return tuple(found)


def result(raw: Json, shared: bool) -> DeviceResult:
    device = DeviceId(raw["driver"], raw["pool"], raw["device"])
    listed = (raw.get("consumedCapacity") or EMPTY).items()
    consumed = tuple(sorted((qualified(k, device.driver), billionths(n)) for k, n in listed))
    return DeviceResult(
        device, raw.get("request", ""), consumed if shared else None, bool(raw.get("adminAccess"))
    )


def from_stored(raw: Json) -> DeviceResult:
    return result(raw, raw.get("shared", False))


def stored(value: DeviceResult) -> Json:
    fields = {
        **dict(zip(("driver", "pool", "device"), value.device, strict=True)),
        "request": value.request,
        "shared": value.consumed is not None,
        "consumedCapacity": {name: format_quantity(n) for name, n in value.consumed or ()},
        "adminAccess": value.admin,
    }
    return {key: each for key, each in fields.items() if each}


def _conditions(results: list[Json], status: Json, field: str, wanted: bool) -> Iterator[str]:
    """The conditions in this field of the results that are true, or that are not."""

    def key(raw: Json) -> tuple[object, ...]:
        return tuple(raw.get(name) for name in ("driver", "pool", "device", "shareID"))

    for each in (each for each in results if each.get(field)):
        # A driver that knows nothing of shares reports on the device.
        keys = key(each), (*key(each)[:3], None)
        reports = (e for e in status.get("devices") or () if key(e) in keys)
        true = {
            c["type"] for e in reports for c in e.get("conditions") or () if c["status"] == "True"
        }
        yield from (name for name in each[field] if (name in true) == wanted)


@lru_cache(maxsize=1024)  # The claims of one template are all alike.
def _spec(text: str) -> ClaimSpec:
    raw = json.loads(text)
    devices = raw.get("devices") or EMPTY
    try:
        _refuse(unknown_field(raw, ["devices"]))
        _refuse(unknown_field(devices, ("requests", "constraints", "config")))
        requests = tuple(map(_request, devices.get("requests") or ()))
        constraints = tuple(map(_constraint, devices.get("constraints") or ()))
        if sum(min(each.devices or 1 for each in request) for request in requests) > MOST_RESULTS:
            raise _UnsupportedError(
                f"asks for more than the {MOST_RESULTS} devices that it can have"
            )
    except _UnsupportedError as error:
        return ClaimSpec(unsupported=str(error))
    return ClaimSpec(requests, constraints, tuple(map(as_json, devices.get("config") or ())))


def _request(raw: Json) -> Request:
    _refuse(unknown_field(raw, ("name", "exactly", "firstAvailable")))
    if exactly := raw.get("exactly"):
        return (_sub_request(exactly, raw["name"]),)
    if not (alternatives := raw.get("firstAvailable")):
        raise _UnsupportedError(f"has a request {quote(raw['name'])} of a kind that is not known")
    return tuple(_sub_request(each, f"{raw['name']}/{each['name']}") for each in alternatives)


def _sub_request(raw: Json, name: str) -> SubRequest:
    expressions, strange = device_selectors(raw)
    capacity, mode = raw.get("capacity") or EMPTY, raw.get("allocationMode") or "ExactCount"
    _refuse(strange or unknown_field(raw, _REQUEST_FIELDS) or unknown_field(capacity, ["requests"]))
    if mode not in ("ExactCount", "All"):
        raise _UnsupportedError(f"has the allocationMode {quote(mode)}, which is not known")
    amounts = sorted((k, billionths(n)) for k, n in (capacity.get("requests") or EMPTY).items())
    tolerations = raw.get("tolerations")
    return SubRequest(
        name,
        DeviceQuery(
            raw["deviceClassName"], expressions, selectors.tolerations(tolerations), tuple(amounts)
        ),
        ALL if mode == "All" else min(max(raw.get("count") or 1, 1), MOST_RESULTS + 1),
        bool(raw.get("adminAccess")),
        as_json(tolerations) if tolerations else "",
    )


def _constraint(raw: Json) -> DeviceConstraint:
    _refuse(unknown_field(raw, ("requests", "matchAttribute", "distinctAttribute")))
    if not (attribute := raw.get("matchAttribute") or raw.get("distinctAttribute")):
        raise _UnsupportedError("has a constraint of a kind that is not known")
    requests = frozenset(raw.get("requests") or ())
    return DeviceConstraint(attribute, not raw.get("matchAttribute"), requests)


def _refuse(field: str) -> None:
    if field:
        raise _UnsupportedError(unsupported(field))
