"""What is written to a claim: its allocation, and for extended resources the claim itself."""

import json
import time
import uuid
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from berth.kube.parse.claims import FINALIZER, FOR_EXTENDED
from berth.kube.parse.requests import is_sidecar
from berth.kube.parse.values import EMPTY, Json, amounts
from berth.ledger.devices.inventory import DeviceInventory
from berth.model.claims import ClaimSpec, DeviceResult, Results, SubRequest
from berth.model.devices import Device
from berth.model.pods import Pod
from berth.model.quantities import format_quantity
from berth.model.resources import MILLI
from berth.model.times import timestamp


class ChangedError(Exception):
    """An object is no longer as the plan found it."""


def allocation(inventory: DeviceInventory, spec: ClaimSpec, results: Results, node: str) -> Json:
    """A claim's `status.allocation`."""
    requests = {each.name: each for request in spec.requests for each in request}
    if not all(each.request in requests for each in results):
        raise ChangedError("it asks for other devices than were chosen")
    devices = [_device(inventory, each) for each in results]
    chosen = [requests[each.request] for each in results]
    listed = list(map(_result, results, chosen, devices))
    config = list(_config(inventory, spec, list(dict.fromkeys(chosen))))
    body: Json = {"devices": {"results": listed, "config": config}}
    if term := _node_term(devices, node):
        body["nodeSelector"] = {"nodeSelectorTerms": [term]}
    if any(each.binding_conditions for each in devices):
        body["allocationTimestamp"] = timestamp(time.time())
    return body


def _device(inventory: DeviceInventory, result: DeviceResult) -> Device:
    if found := inventory.by_id.get(result.device):
        return found.device
    raise ChangedError(f"device {result.device} is gone")


def _result(result: DeviceResult, request: SubRequest, device: Device) -> Json:
    fields = {
        **dict(zip(("driver", "pool", "device"), result.device, strict=True)),
        "request": result.request,
        "adminAccess": result.admin,
        "tolerations": request.tolerations and json.loads(request.tolerations),
        "bindingConditions": device.binding_conditions,
        "bindingFailureConditions": device.failure_conditions,
        "shareID": result.consumed is not None and str(uuid.uuid4()),
        "consumedCapacity": {
            device.capacity[name].name: format_quantity(amount)
            for name, amount in result.consumed or ()
            if name in device.capacity
        },
    }
    return {key: each for key, each in fields.items() if each}


def _config(
    inventory: DeviceInventory, spec: ClaimSpec, chosen: list[SubRequest]
) -> Iterator[Json]:
    """That of each class that is used, and then the claim's own that applies."""
    for name in dict.fromkeys(each.query.device_class for each in chosen):
        if (of_class := inventory.classes.get_by_key(name)) is None:
            raise ChangedError(f'deviceclass "{name}" is gone')
        users = [each.name for each in chosen if each.query.device_class == name]
        for entry in map(json.loads, of_class.config):
            yield entry | {"source": "FromClass", "requests": users}
    for entry in map(json.loads, spec.config):
        names = frozenset(entry.get("requests") or ())
        if not names or any(each.is_among(names) for each in chosen):
            yield entry | {"source": "FromClaim"}


def _node_term(devices: list[Device], node: str) -> Json:
    if any(each.reach.node or each.binds_to_node for each in devices):
        return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    joined: dict[str, list[Json]] = {}
    for text in dict.fromkeys(each.reach.selector for each in devices if each.reach.selector):
        for field, requirements in json.loads(text)[0].items():
            there = joined.setdefault(field, [])
            there += (each for each in requirements or () if each not in there)
    return joined


class ExtendedClaim(NamedTuple):
    manifest: Json
    results: Results
    """With the names of the manifest's requests."""
    mappings: list[Json]


class _Asker(NamedTuple):
    """A container that asks for an extended resource."""

    container: str
    place: int
    lasts: bool
    request: str
    devices: int


def for_extended(pod: Pod, raw_spec: Json, results: Results) -> ExtendedClaim:
    """Divide the devices among the containers. Each result is named after its resource.

    An init container has ended before the later ones start, so it uses their devices.
    """
    classes = {e.name: e.query.device_class for e in (pod.devices.extended if pod.devices else ())}
    requests: list[Json] = []
    named: list[DeviceResult] = []
    mappings: list[Json] = []
    for resource in dict.fromkeys(each.request for each in results):
        if resource not in classes:
            raise ChangedError(f"no class serves {resource} any more")
        left = [each for each in results if each.request == resource]
        made: list[_Asker] = []
        for asker in _askers(raw_spec, resource):
            used = _reused(asker, made)
            if (missing := asker.devices - sum(each.devices for each in used)) > 0:
                exactly = {"deviceClassName": classes[resource], "count": missing}
                requests.append({"name": asker.request, "exactly": exactly})
                named += (each._replace(request=asker.request) for each in left[:missing])
                del left[:missing]
                made.append(asker._replace(devices=missing))
                used.append(asker)
            about = {"containerName": asker.container, "resourceName": resource}
            mappings += (about | {"requestName": each.request} for each in used)
    if not len(named) == len(results) == sum(each["exactly"]["count"] for each in requests):
        raise ChangedError("its containers ask for other devices than were chosen")
    reference = {
        "apiVersion": "v1",
        "kind": "Pod",
        "name": pod.name,
        "uid": pod.uid,
        "controller": True,
    }
    metadata = {
        "name": extended_claim_name(pod),
        "annotations": {FOR_EXTENDED: "true"},
        "finalizers": [FINALIZER],
        "ownerReferences": [reference],
    }
    manifest = {"metadata": metadata, "spec": {"devices": {"requests": requests}}}
    return ExtendedClaim(manifest, tuple(named), mappings)


def _askers(raw_spec: Json, resource: str) -> list[_Asker]:
    """Those that last first, and then the init containers from the largest down."""
    inits, found = raw_spec.get("initContainers") or [], []
    for place, container in enumerate([*inits, *raw_spec["containers"]]):
        asked = (container.get("resources") or EMPTY).get("requests") or EMPTY
        if devices := amounts(asked, "requests").get(resource, 0) // MILLI:
            request = f"container-{place}-request-{sorted(asked).index(resource)}"
            lasts = place >= len(inits) or is_sidecar(container)
            found.append(_Asker(container["name"], place, lasts, request, devices))
    return sorted(found, key=lambda each: (not each.lasts, -each.devices))


def _reused(asker: _Asker, made: list[_Asker]) -> list[_Asker]:
    """One request if that is enough, since Kubernetes 1.34 maps a container to no more."""
    if asker.lasts:
        return []
    idle = [each for each in made if not each.lasts or each.place > asker.place]
    if enough := [each for each in idle if each.devices >= asker.devices]:
        return [min(enough, key=lambda each: each.devices)]
    used: list[_Asker] = []
    while idle and sum(each.devices for each in used) < asker.devices:
        used.append(idle.pop(0))
    return used


def extended_claim_name(pod: Pod) -> str:
    """It is fixed, so that a creation whose answer is lost makes no second claim."""
    return f"{pod.name[:200].rstrip('.-')}-extended-resources-{zlib.crc32(pod.uid.encode()):08x}"
