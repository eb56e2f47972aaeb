"""The cluster's storage, and the volumes that holds have assumed."""

from collections import Counter
from collections.abc import Hashable, Iterator

from berth.ledger.charges import Charge, Presence
from berth.ledger.index.attach_limits import UNLIMITED, AttachCounts
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import NodeTable
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.storage import (
    PV,
    PVC,
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    StorageClass,
    VolumeAttachment,
)
from berth.util.containers import MultiMap
from berth.util.store import Store

ClaimKey = tuple[str, str]


class VolumeIndex:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self.claims: Store[PVC] = Store()
        self.volumes: Store[PV] = Store()
        self.classes: Store[StorageClass] = Store()
        self.drivers: Store[CSIDriver] = Store()
        self.capacities: Store[CSIStorageCapacity] = Store()
        self.limits: Store[CSINode] = Store()
        self.attachments: Store[VolumeAttachment] = Store()

        self.unclaimed: MultiMap[str, str] = MultiMap()
        """Names of the volumes that have no claimRef, by class."""
        self.prebound: MultiMap[ClaimKey, str] = MultiMap()
        self.capacities_of: MultiMap[str, str] = MultiMap()
        self.provisioning: MultiMap[str, ClaimKey] = MultiMap()
        """Unbound claims that have a selected node, by class."""
        self.assumed_claims: MultiMap[ClaimKey, tuple[str, str, str]] = MultiMap()
        """For each claim: the task that assumed it, its node, and the volume if there is one."""
        self.assumed_volumes: MultiMap[str, tuple[str, ClaimKey]] = MultiMap()
        self.users: MultiMap[ClaimKey, tuple[str, str]] = MultiMap()
        self.generations: Counter[tuple[str, str]] = Counter()
        """For a class's free volumes and its capacities, a number that outdates their index."""
        self._attached_to: MultiMap[str, str] = MultiMap()
        self._attachments_of: MultiMap[str, str] = MultiMap()
        self._limited: Counter[str] = Counter()
        self._slots: dict[tuple[str, bool], AttachCounts] = {}

    def index(self, value: Object, sign: int) -> Iterator[Hashable]:
        """Add or take back an object. Yields the topics on which waiting pods are to be woken."""
        match value:
            case PVC():
                key = value.namespace, value.name
                if value.selected_node and not value.bound:
                    self.provisioning.apply(value.storage_class, key, sign)
                    yield "capacity", value.storage_class
                self._recount_users(key)
                yield "claim", *key
            case PV():
                if value.claim is None:
                    self.unclaimed.apply(value.storage_class, value.name, sign)
                    if sign > 0:
                        self.generations["volumes", value.storage_class] += 1
                        yield "class", value.storage_class
                else:
                    key = value.claim.namespace, value.claim.name
                    self.prebound.apply(key, value.name, sign)
                    self._recount_users(key)
                    yield "claim", *key
                for uid in self._attachments_of[value.name]:
                    self._recount(self.attachments.by_uid[uid].node)
                    yield "attachments"
                yield "volume", value.name
            case StorageClass():
                self._slots.clear()
                yield "class", value.name
            case CSIDriver():
                yield "driver", value.name
            case CSIStorageCapacity():
                self.capacities_of.apply(value.storage_class, value.uid, sign)
                self.generations["capacities", value.storage_class] += 1
                yield "capacity", value.storage_class
            case CSINode():
                self._limited.update(dict.fromkeys(value.counts, sign))
                self._recount(value.name)
                yield "attachments"
            case VolumeAttachment():
                self._attached_to.apply(value.node, value.uid, sign)
                self._attachments_of.apply(value.volume, value.uid, sign)
                self._recount(value.node)
                yield "attachments"

    def apply(self, charge: Charge, sign: int) -> None:
        pod = charge.pod
        if not (pod.constraints.claims or pod.constraints.disks):
            return
        self._recount(charge.node)
        for use in pod.constraints.claims:
            self.users.apply((pod.namespace, use.name), (pod.uid, charge.node), sign)
        for claim, volume in charge.volumes:
            key = claim.namespace, claim.name
            self.assumed_claims.apply(key, (pod.uid, charge.node, volume), sign)
            if volume:
                self.assumed_volumes.apply(volume, (pod.uid, key), sign)

    def needs(self, pod: Pod) -> MultiMap[str, Hashable]:
        """The volumes that a node must attach for this pod, by driver, where that has a limit."""
        found: list[tuple[str, Hashable]] = [
            (disk.driver, disk.identity) for disk in pod.constraints.disks
        ]
        for use in pod.constraints.claims:
            if claim := self.claims.get_by_key((pod.namespace, use.name)):
                found.append(self.attached_as(claim))
        needs: MultiMap[str, Hashable] = MultiMap()
        for driver, identity in found:
            if self._limited[driver] > 0:
                needs.add(driver, identity)
        return needs

    def attached_as(self, claim: PVC) -> tuple[str, Hashable]:
        """The driver of a claim's volume, made or not, and the volume's identity to it."""
        if volume := self.volumes.get_by_key(claim.volume):
            return volume.driver, volume.handle
        storage_class = self.classes.get_by_key(claim.storage_class)
        return storage_class.driver if storage_class else "", claim.key

    def slots(self, driver: str, *, later: bool) -> AttachCounts:
        """Only nodes that changed are counted again."""
        nodes, slots = self._nodes, self._slots.get((driver, later))
        if slots is None or len(slots.free) != nodes.size:
            slots = self._slots[driver, later] = AttachCounts(nodes.size, set(nodes.by_name))
        while slots.stale:
            if node_info := nodes.live(slots.stale.pop()):
                slots.set(node_info.row, *self._count(node_info, driver, later))
        return slots

    def node_changed(self, name: str) -> None:
        self._recount(name)

    def _count(self, node_info: NodeInfo, driver: str, later: bool) -> tuple[int, set[Hashable]]:
        """A node's free slots, and the volumes that its pods use."""
        used: set[Hashable] = set()
        leaving: set[Hashable] = set()
        limits = self.limits.get_by_key(node_info.name)
        if limits is None or driver not in limits.counts:
            return UNLIMITED, used
        for charge in node_info.charges.values():
            if charge.counted:
                gone = later and charge.presence is Presence.RELEASING
                (leaving if gone else used).update(self.needs(charge.pod)[driver])
        names = (self.attachments.by_uid[uid].volume for uid in self._attached_to[node_info.name])
        volumes = filter(None, map(self.volumes.get_by_key, names))
        attached = {volume.handle for volume in volumes if volume.driver == driver}
        return limits.counts[driver] - len(used | (attached - leaving)), used

    def _recount(self, node: str) -> None:
        for slots in self._slots.values():
            slots.stale.add(node)

    def _recount_users(self, claim: ClaimKey) -> None:
        for _, node in self.users[claim]:
            self._recount(node)
