"""PVCs, PVs, storage classes and the CSI objects."""

from collections.abc import Mapping
from dataclasses import dataclass

from berth.model.objects import Object, ObjectRef
from berth.model.selectors import Labels, Selector, Terms


@dataclass(frozen=True, slots=True, kw_only=True)
class PVC(Object):
    size: int
    storage_class: str = ""
    access_modes: frozenset[str] = frozenset()
    mode: str = "Filesystem"
    attributes_class: str = ""
    selector: Selector = ()
    volume: str = ""
    bound: bool = False
    selected_node: str = ""
    controller_uid: str = ""
    lost: bool = False
    terminating: bool = False

    @property
    def spans_nodes(self) -> bool:
        """Whether pods on several nodes may mount it at once."""
        return not self.access_modes.isdisjoint(("ReadWriteMany", "ReadOnlyMany"))


@dataclass(frozen=True, slots=True, kw_only=True)
class PV(Object):
    size: int
    labels: Labels
    storage_class: str = ""
    access_modes: frozenset[str] = frozenset()
    mode: str = "Filesystem"
    attributes_class: str = ""
    affinity: Terms | None = None
    claim: ObjectRef | None = None
    available: bool = True
    terminating: bool = False
    driver: str = ""
    handle: str = ""

    def names(self, claim: PVC) -> bool:
        return self.claim is not None and self.claim.covers(claim.ref)

    def is_of_kind(self, claim: PVC) -> bool:
        return (
            self.storage_class == claim.storage_class
            and self.mode == claim.mode
            and self.attributes_class == claim.attributes_class
            and not self.terminating
        )

    def suits(self, claim: PVC) -> bool:
        """Whether the size, classes and volume mode match. Required even of a pre-bound PV."""
        return self.size >= claim.size and self.is_of_kind(claim)


@dataclass(frozen=True, slots=True, kw_only=True)
class StorageClass(Object):
    provisioner: str
    driver: str = ""
    """The CSI driver behind the provisioner, which differs for a migrated in-tree one."""
    waits_for_pod: bool = False
    topologies: Terms | None = None

    @property
    def provisions(self) -> bool:
        return self.provisioner not in ("", "kubernetes.io/no-provisioner")


@dataclass(frozen=True, slots=True, kw_only=True)
class CSIDriver(Object):
    reports_capacity: bool
    required_on_node: bool = False
    """`preventPodSchedulingIfMissing`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CSIStorageCapacity(Object):
    storage_class: str
    topology: Selector
    free: int | None
    largest: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CSINode(Object):
    """A CSINode: how many volumes of each driver the node of this name can attach."""

    counts: Mapping[str, int]
    drivers: frozenset[str] = frozenset()
    """All that are installed there, with a limit or without."""


@dataclass(frozen=True, slots=True, kw_only=True)
class VolumeAttachment(Object):
    node: str
    volume: str


STORAGE_MODELS = PVC, PV, StorageClass, CSIDriver, CSIStorageCapacity, CSINode, VolumeAttachment
