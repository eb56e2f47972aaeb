"""What drivers and administrators publish for DRA: devices, their classes, and taint rules.

Capacities and counters are in billionths. A qualified name is `domain/name`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.constraints import Taint
from berth.model.objects import Object
from berth.model.resources import DEVICE_CLASS
from berth.model.selectors import Terms


class DeviceId(NamedTuple):
    driver: str
    pool: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)


class Attribute(NamedTuple):
    type: str
    """`int`, `bool`, `string` or `version`. It keeps 1 apart from true."""
    value: int | bool | str


class Capacity(NamedTuple):
    name: str
    """As the device spells it, which may be without the domain."""
    value: int
    default: int | None = None
    valid_values: tuple[int, ...] = ()
    least: int = 0
    most: int | None = None
    step: int = 0

    def consumed_by(self, asked: int | None) -> int | None:
        """What a share takes, by the request policy. None if the policy refuses the request."""
        if asked is None:
            return self.value if self.default is None else self.default
        if self.valid_values:
            return min((each for each in self.valid_values if each >= asked), default=None)
        amount = max(asked, self.least)
        if self.step:
            amount += -(amount - self.least) % self.step
        return amount if self.most is None or amount <= self.most else None


class Reach(NamedTuple):
    """The nodes that can use a device: one, those that match the terms, or with neither all."""

    node: str = ""
    terms: Terms | None = None
    selector: str = ""
    """The terms as JSON, to be copied into an allocation."""


class CounterUse(NamedTuple):
    counter_set: str
    counter: str
    amount: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Device:
    id: DeviceId
    reach: Reach = Reach()  # noqa: RUF009
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """By qualified name, as is `capacity`."""
    capacity: Mapping[str, Capacity] = field(default_factory=dict)
    shareable: bool = False
    """`allowMultipleAllocations`."""
    counters: tuple[CounterUse, ...] = ()
    taints: tuple[Taint, ...] = ()
    binds_to_node: bool = False
    binding_conditions: tuple[str, ...] = ()
    failure_conditions: tuple[str, ...] = ()
    unsupported: str = ""
    """A field of it that Berth does not know, for which it is not allocated."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ResourceSlice(Object):
    driver: str
    pool: str
    generation: int = 0
    slice_count: int = 1
    reach: Reach | None = None
    """None if each device has its own."""
    devices: tuple[Device, ...] = ()
    counter_sets: tuple[tuple[str, Mapping[str, int]], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class DeviceClass(Object):
    selectors: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    """Each entry as JSON."""
    extended_resource: str = ""
    created: float = 0.0
    unsupported: str = ""

    @property
    def resource(self) -> str:
        return DEVICE_CLASS + self.name


@dataclass(frozen=True, slots=True, kw_only=True)
class DeviceTaintRule(Object):
    taint: Taint
    selects: DeviceId | None
    """An empty field matches any device. None matches no device."""
    device_class: str = ""
    selectors: tuple[str, ...] = ()
    """In Kubernetes 1.34 these two narrow it further."""

    def covers(self, device: DeviceId) -> bool:
        wanted = self.selects
        return wanted is not None and all(a in ("", b) for a, b in zip(wanted, device, strict=True))


def qualified(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"
