"""The events that wake a waiting task. Each task lists those that could help it."""

from dataclasses import dataclass
from enum import Enum, auto

from berth.ledger.conflicts import ConflictKey
from berth.model.gangs import GangKey, Path
from berth.model.objects import ObjectRef
from berth.model.selectors import PodSelector


class ClusterEvent(Enum):
    NODES = auto()
    NAMESPACES = auto()
    QUEUES = auto()
    """Any queue may have changed. Who listens for this also gets its own `QueueChanged`."""
    BUDGETS = auto()
    ATTACHMENTS = auto()
    TOPOLOGY = auto()
    DEVICES = auto()
    """Slices, classes or taint rules."""
    CAPACITY_FREED = auto()
    """On any node. A task that only lacks capacity is woken by its size instead."""


@dataclass(frozen=True, slots=True)
class NodeCapacityChanged:
    node: str


@dataclass(frozen=True, slots=True)
class QueueChanged:
    """Its spec, or that of an ancestor."""

    name: str


@dataclass(frozen=True, slots=True)
class QuotaFreed:
    """It or a queue below it holds less than it did."""

    queue: str


@dataclass(frozen=True, slots=True)
class GangChanged:
    """Its definition, or the state of a member."""

    key: GangKey


@dataclass(frozen=True, slots=True)
class PodGroupChanged:
    key: GangKey


@dataclass(frozen=True, slots=True)
class SubGroupChanged:
    """The state of one of its members."""

    key: GangKey
    path: Path


@dataclass(frozen=True, slots=True)
class WorkloadChanged:
    key: ObjectRef


@dataclass(frozen=True, slots=True)
class EvictionEnded:
    """A victim of this task is being deleted, or will not be."""

    preemptor: str


@dataclass(frozen=True, slots=True)
class ReservationChanged:
    uid: str


@dataclass(frozen=True, slots=True)
class ClaimChanged:
    namespace: str
    name: str


@dataclass(frozen=True, slots=True)
class ResourceClaimChanged:
    """The claim itself, or a hold or a write for it."""

    key: str


@dataclass(frozen=True, slots=True)
class VolumeChanged:
    name: str


@dataclass(frozen=True, slots=True)
class StorageClassChanged:
    """The class itself, or its supply of unclaimed volumes."""

    name: str


@dataclass(frozen=True, slots=True)
class StorageCapacityChanged:
    storage_class: str


@dataclass(frozen=True, slots=True)
class DriverChanged:
    name: str


WakeEvent = (
    ClusterEvent
    | NodeCapacityChanged
    | QueueChanged
    | QuotaFreed
    | GangChanged
    | PodGroupChanged
    | SubGroupChanged
    | WorkloadChanged
    | EvictionEnded
    | ReservationChanged
    | ClaimChanged
    | ResourceClaimChanged
    | VolumeChanged
    | StorageClassChanged
    | StorageCapacityChanged
    | DriverChanged
    | ConflictKey
    | PodSelector
)
"""The last two stand for the coming or going of a pod that has the key or matches the selector."""
