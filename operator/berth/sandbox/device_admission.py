"""Whether the DRA devices of a bound pod are its own.

Neither the API server nor a real kubelet checks this. Like `admission`, it is the check on the
scheduler's arithmetic, and shares no code with it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction

from berth.kube.client.api import Json
from berth.sandbox.admission import Misfit
from berth.sandbox.node_selectors import admits
from berth.sandbox.units import quantity

REASON = "FailedPrepareDynamicResources"

Pool = tuple[str, str]
"""The driver's name and the pool's."""
Holder = tuple[str, Json]
"""A claim's `namespace/name`, and one result of its allocation."""


class Devices:
    """The claims and slices of a cluster, indexed by pool."""

    def __init__(self, claims: Iterable[Json] = (), slices: Iterable[Json] = ()) -> None:
        self._claims: dict[str, Json] = {}
        self._users: defaultdict[Pool, set[str]] = defaultdict(set)
        self._slices: defaultdict[Pool, dict[str, Json]] = defaultdict(dict)
        for each in claims:
            self.put_claim(each)
        for each in slices:
            self.put_slice(each)

    def put_claim(self, claim: Json) -> None:
        self.remove_claim(claim)
        self._claims[_path(claim)] = claim
        for result in _results(claim):
            self._users[_pool(result)].add(_path(claim))

    def remove_claim(self, claim: Json) -> None:
        for result in _results(self._claims.pop(_path(claim), {})):
            self._users[_pool(result)].discard(_path(claim))

    def put_slice(self, item: Json) -> None:
        spec = item["spec"]
        self._slices[spec["driver"], spec["pool"]["name"]][item["metadata"]["name"]] = spec

    def remove_slice(self, item: Json) -> None:
        spec = item["spec"]
        self._slices[spec["driver"], spec["pool"]["name"]].pop(item["metadata"]["name"], None)

    def is_complete(self, pool: Pool) -> bool:
        newest = self._newest(pool)
        return bool(newest) and len(newest) == newest[0]["pool"]["resourceSliceCount"]

    def misfit(self, pod: Json, node: Json) -> Misfit | None:
        """Why the pod may not use its devices on the node, or None if it may."""
        fault = next(self._faults(pod, node), None)
        return Misfit(REASON, fault) if fault else None

    def _faults(self, pod: Json, node: Json) -> Iterator[str]:
        status = pod.get("status", {})
        made = {each["name"]: each for each in status.get("resourceClaimStatuses", [])}
        for entry in pod["spec"].get("resourceClaims", []):
            source = entry if "resourceClaimName" in entry else made.get(entry["name"])
            if source is None:
                yield f"No ResourceClaim has been made for {entry['name']}"
            elif name := source.get("resourceClaimName"):
                yield from self._claim_faults(name, pod, node)
        if extended := status.get("extendedResourceClaimStatus"):
            name = extended["resourceClaimName"]
            yield from self._claim_faults(name, pod, node)
            claim = self._claims.get(_path(pod, name), {})
            yield from _shortfalls(pod, extended["requestMappings"], _results(claim))

    def _claim_faults(self, name: str, pod: Json, node: Json) -> Iterator[str]:
        if not (claim := self._claims.get(_path(pod, name))):
            yield f"ResourceClaim {name} does not exist"
            return
        status = claim.get("status", {})
        if (allocation := status.get("allocation")) is None:
            yield f"ResourceClaim {name} is not allocated"
            return
        if pod["metadata"]["uid"] not in [each["uid"] for each in status.get("reservedFor", [])]:
            yield f"ResourceClaim {name} is not reserved for the pod"
        if "nodeSelector" in allocation and not admits(allocation["nodeSelector"], node):
            yield f"ResourceClaim {name} is allocated for other nodes"
        for result in _results(claim):
            device = "{driver}/{pool}/{device}".format(**result)
            for fault in self._device_faults(result, node):
                yield f"Device {device} of ResourceClaim {name} {fault}"

    def _device_faults(self, result: Json, node: Json) -> Iterator[str]:
        pool = _pool(result)
        slices = self._current(pool)
        listed = {each["name"]: (each, at) for at in slices for each in at.get("devices", [])}
        if result["device"] not in listed:
            yield "is in no ResourceSlice"
            return
        device, spec = listed[result["device"]]
        if not _reaches(node, device if spec.get("perDeviceNodeSelection") else spec):
            yield "cannot be reached from the node"
        if not result.get("adminAccess"):
            holders = self._holders(pool)
            yield from _overuse(device, holders[device["name"]])
            in_use = [listed[name][0] for name in holders if name in listed]
            yield from _overdrawn_counters(device, in_use, slices)

    def _newest(self, pool: Pool) -> list[Json]:
        slices = self._slices[pool].values()
        generation = max(map(_generation, slices), default=0)
        return [each for each in slices if _generation(each) == generation]

    def _current(self, pool: Pool) -> list[Json]:
        """The slices that count, oldest first. Old ones do until the new generation is complete."""
        if self.is_complete(pool):
            return self._newest(pool)
        return sorted(self._slices[pool].values(), key=_generation)

    def _holders(self, pool: Pool) -> dict[str, list[Holder]]:
        """By device name. Admin access holds nothing."""
        holders = defaultdict(list)
        for path in sorted(self._users[pool]):
            for result in _results(self._claims[path]):
                if _pool(result) == pool and not result.get("adminAccess"):
                    holders[result["device"]].append((path, result))
        return holders


def _overuse(device: Json, holders: list[Holder]) -> Iterator[str]:
    names = ", ".join(path for path, _ in holders)
    if not (device.get("allowMultipleAllocations") and all("shareID" in r for _, r in holders)):
        if len(holders) > 1:
            yield f"is allocated more than once: to {names}"
        return
    for name, capacity in device.get("capacity", {}).items():
        used = sum(_consumed(result, name) for _, result in holders)
        if used > quantity(capacity["value"]):
            yield f"has less {name} than its shares consume: those of {names}"


def _consumed(result: Json, capacity: str) -> Fraction:
    """A name in the driver's own domain may be written with or without it."""
    domain = f"{result['driver']}/"
    amounts = {key.removeprefix(domain): n for key, n in result.get("consumedCapacity", {}).items()}
    return quantity(amounts.get(capacity.removeprefix(domain), "0"))


def _overdrawn_counters(device: Json, in_use: list[Json], slices: list[Json]) -> Iterator[str]:
    available = {
        (each["name"], name): quantity(counter["value"])
        for spec in slices
        for each in spec.get("sharedCounters", [])
        for name, counter in each["counters"].items()
    }
    uses = {each["name"]: _counters(each) for each in in_use}
    for key, amount in _counters(device).items():
        if amount and sum(use.get(key, 0) for use in uses.values()) > available.get(key, 0):
            names = ", ".join(name for name, use in uses.items() if use.get(key))
            yield f"overdraws counter {'/'.join(key)}, which is consumed by {names}"


def _counters(device: Json) -> dict[tuple[str, str], Fraction]:
    return {
        (each["counterSet"], name): quantity(counter["value"])
        for each in device.get("consumesCounters", [])
        for name, counter in each["counters"].items()
    }


def _shortfalls(pod: Json, mappings: list[Json], results: list[Json]) -> Iterator[str]:
    """Each container must get as many devices as it requests of the extended resource."""
    for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
        own = [each for each in mappings if each["containerName"] == container["name"]]
        for name, amount in container.get("resources", {}).get("requests", {}).items():
            requests = {each["requestName"] for each in own if each["resourceName"] == name}
            got = sum(result["request"] in requests for result in results)
            if requests and got < quantity(amount):
                yield f"Container {container['name']} requests {amount} {name}, and is given {got}"


def _reaches(node: Json, owner: Json) -> bool:
    if "nodeSelector" in owner:
        return admits(owner["nodeSelector"], node)
    return bool(owner.get("allNodes")) or owner.get("nodeName") == node["metadata"]["name"]


def _results(claim: Json) -> list[Json]:
    allocation = claim.get("status", {}).get("allocation", {})
    return list(allocation.get("devices", {}).get("results", []))


def _generation(spec: Json) -> int:
    return int(spec["pool"].get("generation", 0))


def _pool(result: Json) -> Pool:
    return result["driver"], result["pool"]


def _path(item: Json, name: str = "") -> str:
    """That of the item, or of `name` in the item's namespace."""
    return f"{item['metadata'].get('namespace', '')}/{name or item['metadata']['name']}"
