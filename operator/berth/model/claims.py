"""DRA claims: what they ask for, what they are given, and what a task needs of them."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from berth.model.constraints import Toleration
from berth.model.devices import DeviceClass, DeviceId, DeviceTaintRule, ResourceSlice
from berth.model.objects import Object
from berth.model.resources import NOTHING, Resources
from berth.model.selectors import NAME, Requirement, Terms
from berth.model.times import NEVER

MOST_RESULTS = 32
MOST_CONSUMERS = 256
"""These two are the API's limits for one claim."""
MOST_DEVICES = 128
"""For one task, which bounds the depth of the search."""
ALL = 0

Quantities = tuple[tuple[str, int], ...]


class DeviceQuery(NamedTuple):
    """All that decides whether a device can serve a request."""

    device_class: str
    selectors: tuple[str, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    capacity: Quantities = ()
    """A name without a domain is in that of the device's driver."""


class SubRequest(NamedTuple):
    """A request's `exactly`, or one of its `firstAvailable`."""

    name: str
    """As a result names it: `request`, or `request/alternative`."""
    query: DeviceQuery
    devices: int = 1
    """How many, or ALL."""
    admin: bool = False
    tolerations: str = ""
    """As JSON, to be copied into the results."""

    @property
    def parent(self) -> str:
        return self.name.partition("/")[0]

    def is_among(self, names: frozenset[str]) -> bool:
        """No names stand for all, and a request's name for its alternatives too."""
        return not names or self.name in names or self.parent in names


Request = tuple[SubRequest, ...]
"""Its alternatives, the preferred one first."""


class DeviceConstraint(NamedTuple):
    attribute: str
    distinct: bool
    requests: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"{'distinct' if self.distinct else 'match'}Attribute {self.attribute}"


class ClaimSpec(NamedTuple):
    requests: tuple[Request, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()
    config: tuple[str, ...] = ()
    """Each entry as JSON."""
    unsupported: str = ""
    """Why Berth cannot allocate it."""


class DeviceResult(NamedTuple):
    device: DeviceId
    request: str = ""
    consumed: Quantities | None = None
    """A share's part of each capacity, by qualified name. None takes the whole device."""
    admin: bool = False
    """Admin access takes nothing."""


Results = tuple[DeviceResult, ...]


def same_devices(one: Results, other: Results) -> bool:
    """Whether the two take the same, whatever their requests are called."""
    return one == other or Counter(e._replace(request="") for e in one) == Counter(
        e._replace(request="") for e in other
    )


class ClaimAllocation(NamedTuple):
    """The devices of one claim, in a hold."""

    key: str
    """The claim's UID, or one made by `own_key` for a claim that does not exist."""
    results: Results
    node: str = ""
    """Set if its pods can run on that node only."""
    charged: bool = True
    """False if another pod that shares the claim is charged for it."""


def own_key(task_uid: str, entry: str = "") -> str:
    """With no entry, it is the key of the claim for the task's extended resources."""
    return f"{task_uid}/{entry}"


@dataclass(frozen=True, slots=True, kw_only=True)
class ResourceClaim(Object):
    spec: ClaimSpec
    owner_uid: str = ""
    for_extended: bool = False
    """A scheduler made it for its owner's extended resources."""
    terminating: bool = False
    protected: bool = False
    """It has the finalizer without which it is not deallocated when its pods are gone."""
    results: Results | None = None
    """None while it is not allocated."""
    nodes: Terms | None = None
    reserved_for: tuple[str, ...] = ()
    """The UIDs of its consumers."""
    has_other_consumer: bool = False
    """One of them is not a pod."""
    awaited: tuple[str, ...] = ()
    """The binding conditions that are not true yet."""
    allocated_at: float = NEVER
    """Known only if it has binding conditions."""
    failure: str = ""
    """A binding failure condition that is true."""

    def without(self, consumers: Collection[str]) -> "ResourceClaim":
        """As it is once these are taken off it. With the last it is deallocated, if protected."""
        rest = tuple(each for each in self.reserved_for if each not in consumers)
        if rest or not self.protected:
            return replace(self, reserved_for=rest)
        return replace(self, reserved_for=(), results=None, nodes=None, awaited=(), failure="")

    @property
    def node(self) -> str:
        """The one node on which its pods can run, if its allocation names one."""
        match self.nodes:
            case ((Requirement(key, "In", names),),) if key == NAME and len(names) == 1:
                return min(names)
        return ""

    @property
    def allocation_key(self) -> str:
        return own_key(self.owner_uid) if self.for_extended else self.uid


@dataclass(frozen=True, slots=True, kw_only=True)
class ResourceClaimTemplate(Object):
    spec: ClaimSpec


class ClaimName(NamedTuple):
    namespace: str
    name: str
    is_template: bool = False


class ClaimRef(NamedTuple):
    """An entry of `spec.resourceClaims`."""

    entry: str
    claim: str = ""
    """For an entry with a template, it is empty until the claim has been made."""
    template: str = ""


class ClaimNeed(NamedTuple):
    key: str
    entry: str
    spec: ClaimSpec
    shared: bool = False
    """Other pods name it too, or it has been allocated by others."""
    charged: bool = True
    """Its devices are among this task's requests. Of the pods that share a claim, one has them."""


class DeviceNeeds(NamedTuple):
    """A task's claims, as the ledger has looked them up."""

    stated: Resources
    """The task's own requests, before devices were added."""
    claims: tuple[ClaimNeed, ...] = ()
    extended: tuple[SubRequest, ...] = ()
    """One for each extended resource that a class serves, named after the resource."""
    overlap: Resources = NOTHING
    """As in a charge."""
    problem: str = ""
    """Why no node will do, until a claim or a class changes."""
    unsupported: bool = False

    @property
    def signature(self) -> Hashable:
        """Equal for tasks that fit the same devices."""
        claims = tuple((e.entry, e.spec, e.shared and e.key) for e in self.claims)
        return claims, self.extended


DEVICE_MODELS = DeviceClass, DeviceTaintRule, ResourceSlice, ResourceClaim, ResourceClaimTemplate
