"""The base classes of API objects, and Node, Namespace and DisruptionBudget."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.constraints import Taint
from berth.model.resources import Resources
from berth.model.selectors import Labels, Selector

VOLCANO = "scheduling.volcano.sh"
PLUGINS = "scheduling.x-k8s.io"
KOORDINATOR = "scheduling.koordinator.sh"
KOORDINATOR_GANGS = "scheduling.sigs.k8s.io"
KUBERNETES_GANGS = "scheduling.k8s.io"
"""The API groups of other projects whose objects Berth reads."""


class ObjectRef(NamedTuple):
    """Names an object. In a pattern, an empty field matches anything."""

    namespace: str = ""
    name: str = ""
    uid: str = ""
    kind: str = ""
    api_version: str = ""
    controller: bool | None = None

    def covers(self, other: "ObjectRef") -> bool:
        return all(mine in ("", None, theirs) for mine, theirs in zip(self, other, strict=True))


@dataclass(frozen=True, slots=True, kw_only=True)
class Object:
    """An API object. Equality compares the fields that Berth uses, but not the resource version."""

    uid: str
    name: str
    namespace: str = ""
    version: int = field(default=0, compare=False)

    @property
    def key(self) -> Hashable:
        """The key that is unique among existing objects of this type.

        Unlike a UID, it is reused.
        """
        return (self.namespace, self.name) if self.namespace else self.name

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(self.namespace, self.name, self.uid)

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


KindKey = tuple[type[Object], str]
"""A kind, by its model and its API group. A kind of workload has its name in place of the group."""


class Unavailable(NamedTuple):
    """A kind that cannot be read."""

    name: str
    was_listed: bool
    """The ledger has its objects, as they were last seen."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CustomObject(Object):
    """A custom resource. The same kind may come from several API groups, each with its schema."""

    group: str = "berth.dev"
    problem: str = ""

    @property
    def key(self) -> Hashable:
        return self.group, self.namespace, self.name


@dataclass(frozen=True, slots=True, kw_only=True)
class Node(Object):
    allocatable: Resources
    labels: Labels = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    images: Mapping[str, int] = field(default_factory=dict)
    features: frozenset[str] = frozenset()
    """What its kubelet declares."""
    from_devices: frozenset[str] = frozenset()
    """The resources that the ledger has added to `allocatable` for its DRA devices."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Namespace(Object):
    labels: Labels


@dataclass(frozen=True, slots=True, kw_only=True)
class DisruptionBudget(Object):
    selector: Selector
    allowed: int
    when_healthy: int = field(default=0, compare=False)
    """What it allows while all its pods are ready."""
    disrupted: frozenset[str] = frozenset()
    covers_all: bool = False
    """The selector is empty: the Eviction API then matches every pod, and kube-scheduler none."""
