"""A pool's devices, as its slices, the classes and the taint rules define them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from berth.model import cel
from berth.model.claims import Quantities
from berth.model.constraints import Taint
from berth.model.devices import Device, DeviceClass, DeviceTaintRule, Reach, ResourceSlice
from berth.model.resources import MEMORY, MILLI

PoolKey = tuple[str, str]
"""The driver and the pool's name."""


BEING_PUBLISHED = "their pool is being published again"
WITHDRAWN = "their pool has not been published again"


class CounterKey(NamedTuple):
    pool: PoolKey
    counter_set: str
    name: str


class Draw(NamedTuple):
    """What a partition takes of one shared counter while it is in use."""

    counter: CounterKey
    amount: int
    whole: int


class PoolDevice(NamedTuple):
    device: Device
    taints: tuple[Taint, ...]
    draws: tuple[Draw, ...]
    counter_sets: tuple[tuple[PoolKey, str], ...]
    weight: int
    """How much of a device it is, in thousandths. A partition is less than one."""
    resources: tuple[str, ...]
    """The names of all its classes, under each of which it counts."""
    problem: str
    """Why it is not allocated, though it keeps the allocations that it has."""

    def part(self, consumed: Quantities | None) -> tuple[int, int]:
        """The thousandths of a device that a result takes, by its largest and smallest capacity.

        The first is never nothing, or a limit of zero would not keep a queue off the device.
        """
        capacity, taken = self.device.capacity, dict(consumed or ())
        if consumed is None:
            return max(self.weight, 1), self.weight
        parts = [self.weight * taken.get(k, 0) // e.value for k, e in capacity.items() if e.value]
        return max([*parts, 1]), min(parts, default=0)


class Pool(NamedTuple):
    devices: tuple[PoolDevice, ...]
    incomplete_for: frozenset[Reach]
    """Where devices may be missing from it."""


def latest(slices: Collection[ResourceSlice]) -> list[ResourceSlice]:
    generation = max((each.generation for each in slices), default=0)
    return sorted((e for e in slices if e.generation == generation), key=lambda e: e.name)


def is_complete(current: Sequence[ResourceSlice]) -> bool:
    return bool(current) and len(current) == current[0].slice_count


def build(
    current: Sequence[ResourceSlice],
    classes: Iterable[tuple[DeviceClass, tuple[str, ...]]],
    rules: Collection[DeviceTaintRule],
    problem: str,
) -> Pool:
    """`classes` has each with the resource names that it gives."""
    listed = [device for each in current for device in each.devices]
    named_sets = [pair for each in current for pair in each.counter_sets]
    devices, sets = {each.id: each for each in listed}, dict(named_sets)
    uses = (use for each in listed for use in each.counters)
    incomplete_for = set[Reach]()
    if problem or not is_complete(current):
        problem = problem or "their pool is incomplete"
        incomplete_for = {e.reach for e in current if e.reach} | {e.reach for e in listed}
    elif len(devices) < len(listed) or len(sets) < len(named_sets):
        problem = "their pool repeats a name"
    elif any(use.counter not in sets.get(use.counter_set, ()) for use in uses):
        problem = "their pool lacks a counter that a device names"
    classes = list(classes)
    built = (_device(each, sets, classes, rules, problem) for each in devices.values())
    return Pool(tuple(built), frozenset(incomplete_for))


def _device(
    device: Device,
    sets: Mapping[str, Mapping[str, int]],
    classes: list[tuple[DeviceClass, tuple[str, ...]]],
    rules: Collection[DeviceTaintRule],
    problem: str,
) -> PoolDevice:
    pool = device.id[:2]
    draws = tuple(
        Draw(CounterKey(pool, name, counter), amount, sets.get(name, {}).get(counter, 0))
        for name, counter, amount in device.counters
    )
    names = dict.fromkeys(use.counter_set for use in device.counters)
    weight = sum(_weight(device, name, sets.get(name, {})) for name in names) if names else MILLI
    own = {each.name: given for each, given in classes if _passes(device, each.selectors)}
    resources = (name for given in own.values() for name in given)
    ruled = sorted(
        rule.taint
        for rule in rules
        if rule.covers(device.id)
        and (not rule.device_class or rule.device_class in own)
        and _passes(device, rule.selectors)
    )
    taints = (e for e in (*device.taints, *ruled) if e.effect in ("NoSchedule", "NoExecute"))
    if device.unsupported:
        problem = problem or f"Berth does not support their field {device.unsupported}"
    counter_sets = tuple((pool, name) for name in names)
    return PoolDevice(
        device, tuple(taints), draws, counter_sets, weight, tuple(sorted(resources)), problem
    )


def _passes(device: Device, selectors: Iterable[str]) -> bool:
    return all(cel.evaluate(each, device) is True for each in selectors)


def _weight(device: Device, name: str, counters: Mapping[str, int]) -> int:
    """A counter set is one device. A partition has its part of the memory, or its mean part.

    Unlike its largest part, either adds up to at most one for partitions that fit together.
    """
    taken = {use.counter: use.amount for use in device.counters if use.counter_set == name}
    measured = [MEMORY] if counters.get(MEMORY) else [k for k, whole in counters.items() if whole]
    parts = [Fraction(taken.get(key, 0), counters[key]) for key in measured]
    return int(MILLI * sum(parts) / max(len(parts), 1))
