"""Amounts of resources, as exact integers: thousandths of cpu and devices, whole units of the rest.

A pod's slot on a node is the resource `pods`, so the pod limit needs no special case.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

K = TypeVar("K")
Resources = Mapping[str, int]

NOTHING: Resources = {}
CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"
"""With the name of a class, the resource that its devices count as."""
MILLI = 1000

_BINARY_UNITS = (("Pi", 2**50), ("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


def accumulate(into: dict[K, int], amounts: Mapping[K, int], sign: int = 1) -> None:
    """Add to a running total, dropping what comes to zero so that equal totals compare equal."""
    for name, amount in amounts.items():
        if value := into.get(name, 0) + sign * amount:
            into[name] = value
        else:
            into.pop(name, None)


def total(parts: Iterable[Resources]) -> dict[str, int]:
    result: dict[str, int] = {}
    for part in parts:
        accumulate(result, part)
    return result


def largest(parts: Iterable[Resources]) -> dict[str, int]:
    result: dict[str, int] = {}
    for part in parts:
        for name, amount in part.items():
            if amount > result.get(name, 0):
                result[name] = amount
    return result


def excess(amounts: Resources, over: Resources) -> dict[str, int]:
    """What is left of `amounts` once `over` is taken out, never below zero."""
    return {
        name: left for name, amount in amounts.items() if (left := amount - over.get(name, 0)) > 0
    }


def fits(request: Resources, capacity: Resources) -> bool:
    for name, amount in request.items():  # noqa: SIM110 (thrice as fast as `all`, on a hot path)
        if amount > capacity.get(name, 0):
            return False
    return True


@lru_cache(maxsize=1024)
def is_extended(name: str) -> bool:
    """Whether this is a device, such as `nvidia.com/gpu`, rather than a native resource."""
    return "/" in name and ("kubernetes.io/" not in name or name.startswith(DEVICE_CLASS))


def unit(name: str) -> int:
    """The amount that stands for one core, device, byte or pod."""
    return MILLI if name == CPU or is_extended(name) else 1


def grain(name: str, *amounts: int) -> int:
    """What to round to when dividing these amounts. Whole devices are divided into whole ones."""
    return MILLI if is_extended(name) and not any(each % MILLI for each in amounts) else 1


def round_down(amount: float, step: int) -> int:
    return int(amount) // step * step


def quantity(name: str, amount: int) -> str:
    """The amount as Kubernetes writes it, without rounding."""
    if unit(name) == MILLI:
        return f"{amount}m" if amount % MILLI else str(amount // MILLI)
    if amount and name != PODS:
        for suffix, size in _BINARY_UNITS:
            if amount % size == 0:
                return f"{amount // size}{suffix}"
    return str(amount)


def in_base_units(name: str, amount: float) -> float:
    """Cores, devices, bytes or pods."""
    return amount / MILLI if unit(name) == MILLI else amount


def as_number(name: str, amount: int) -> float:
    """In base units, and an exact integer if it is a whole number of them."""
    one = unit(name)
    return amount / one if amount % one else amount // one


def bulk(amounts: Resources) -> float:
    """A rough size to sort by: the sum of millicores, bytes, pods and devices."""
    return sum(as_number(name, n) if is_extended(name) else n for name, n in amounts.items())


def hours_text(name: str, hours: float, form: str = ".10g") -> str:
    """Resource-hours for people to read. Those of memory and storage are in Gi."""
    if name in (CPU, PODS) or is_extended(name):
        return format(in_base_units(name, hours), form)
    return f"{hours / 2**30:{form}}Gi"


def describe(amounts: Resources) -> str:
    """Format as `cpu=2, memory=4Gi`. `pods` is omitted unless it is the only resource."""
    shown = {name: amount for name, amount in amounts.items() if name != PODS} or amounts
    return ", ".join(f"{name}={quantity(name, shown[name])}" for name in sorted(shown))
