"""Whether a pod fits on its node, as a kubelet decides it.

This is the check on the scheduler's arithmetic, so it is plain, slow and shares no code with it.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

from berth.kube.client.api import Json
from berth.sandbox.units import quantity

ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    address: str
    protocol: str
    number: int

    def clashes_with(self, other: Self) -> bool:
        addresses = {self.address, other.address}
        same_port = (self.protocol, self.number) == (other.protocol, other.number)
        return same_port and (len(addresses) == 1 or ANY_ADDRESS in addresses)


@dataclass(frozen=True)
class Demand:
    """What one pod takes from a node. CPU is in millicores, and `pods` is always 1."""

    amounts: Counter[str]
    ports: list[HostPort]


@dataclass(frozen=True)
class Misfit:
    reason: str
    message: str


def demand_of(pod: Json) -> Demand:
    spec = pod["spec"]
    inits = spec.get("initContainers", [])
    lasting = spec["containers"] + [each for each in inits if _is_sidecar(each)]

    extended = pod.get("status", {}).get("extendedResourceClaimStatus", {})
    claimed = {(m["containerName"], m["resourceName"]) for m in extended.get("requestMappings", [])}

    def from_node(container: Json) -> dict[str, Fraction]:
        """What a DRA claim serves is not taken from the node's allocatable."""
        requests = _requests(container).items()
        return {name: n for name, n in requests if (container["name"], name) not in claimed}

    # The containers that run at once: each init container with the sidecars started before it,
    # and at last the main containers with all sidecars.
    stages = [[*filter(_is_sidecar, inits[:index]), each] for index, each in enumerate(inits)]
    peak: dict[str, Fraction] = {}
    for stage in [*stages, lasting]:
        for name, amount in _total([from_node(each) for each in stage]).items():
            peak[name] = max(amount, peak.get(name, amount))

    for name, amount in _requests(spec).items():
        if name in ("cpu", "memory") or name.startswith("hugepages-"):
            peak[name] = amount
    overhead = _exact(spec.get("overhead", {}))

    ports = [
        HostPort(port.get("hostIP") or ANY_ADDRESS, port.get("protocol", "TCP"), port["hostPort"])
        for container in lasting
        for port in container.get("ports", [])
        if port.get("hostPort")
    ]
    return Demand(_rounded(_total([{"pods": Fraction(1)}, peak, overhead])), ports)


def misfit(demand: Demand, node: Json, residents: Collection[Demand]) -> Misfit | None:
    """Why the node cannot take `demand` beside `residents`, or None if it can."""
    allocatable = _rounded(_exact(node.get("status", {}).get("allocatable", {})))
    for name, requested in demand.amounts.items():
        used = sum(resident.amounts[name] for resident in residents)
        if requested > 0 and used + requested > allocatable[name]:
            return Misfit(
                f"OutOf{name}",
                f"Node didn't have enough resource: {name}, "
                f"requested: {requested}, used: {used}, capacity: {allocatable[name]}",
            )
    for port in demand.ports:
        if any(port.clashes_with(taken) for resident in residents for taken in resident.ports):
            return Misfit("NodePorts", f"Host port {port.number}/{port.protocol} is taken")
    return None


def _is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def _requests(owner: Json) -> dict[str, Fraction]:
    return _exact(owner.get("resources", {}).get("requests", {}))


def _exact(resources: Json) -> dict[str, Fraction]:
    return {name: quantity(str(text)) for name, text in resources.items()}


def _total(parts: list[dict[str, Fraction]]) -> dict[str, Fraction]:
    total: dict[str, Fraction] = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total.get(name, 0) + amount
    return total


def _rounded(amounts: dict[str, Fraction]) -> Counter[str]:
    scale = {"cpu": 1000}
    return Counter({name: math.ceil(each * scale.get(name, 1)) for name, each in amounts.items()})
