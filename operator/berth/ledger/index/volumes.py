"""The cluster's storage, and the volumes that holds have assumed."""

from collections import Counter
from collections.abc import Hashable, Iterator
from enum import Enum, auto

from berth.ledger.charges import Charge, Presence
from berth.ledger.events import (
    ClaimChanged,
    ClusterEvent,
    DriverChanged,
    StorageCapacityChanged,
    StorageClassChanged,
    VolumeChanged,
    WakeEvent,
)
from berth.ledger.index.attach_limits import UNLIMITED, AttachCounts
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask, NodeTable
from berth.model.objects import Node, Object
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
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.util.containers import Deadlines, MultiMap, ReadOnlyMultiMap
from berth.util.store import Store

ClaimKey = tuple[str, str]
Presences = tuple[Presence, ...]

DETACH_TIMEOUT = 360.0
"""Seconds for which an attachment counts as being released once its pod has gone.

It is how long the attach-detach controller waits for an unmount before it detaches by force.
"""


class ClassIndex(Enum):
    """With a class's name, the key of an index that the volume rules keep in `NodeTable.memo`."""

    AVAILABLE_PVS = auto()
    CAPACITIES = auto()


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

        self.unclaimed: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """Names of the volumes that have no claimRef, by class."""
        self.prebound: ReadOnlyMultiMap[ClaimKey, str] = ReadOnlyMultiMap()
        self.capacities_of: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        self.provisioning: ReadOnlyMultiMap[str, ClaimKey] = ReadOnlyMultiMap()
        """Unbound claims that have a selected node, by class."""
        self.assumed_claims: ReadOnlyMultiMap[ClaimKey, tuple[str, str, str]] = ReadOnlyMultiMap()
        """For each claim: the task that assumed it, and the node or the volume that it chose."""
        self.assumed_volumes: ReadOnlyMultiMap[str, tuple[str, ClaimKey]] = ReadOnlyMultiMap()
        self.users: ReadOnlyMultiMap[ClaimKey, tuple[str, str]] = ReadOnlyMultiMap()
        self._attached_to: MultiMap[str, str] = MultiMap()
        self._attachments_of: MultiMap[str, str] = MultiMap()
        self._limited: Counter[str] = Counter()
        self._detaching: Deadlines[str] = Deadlines()
        """The attachments whose pods have gone, and until when they are expected to follow."""
        self._slots: dict[tuple[str, Presences], AttachCounts] = {}

    def _index(self, value: Object, sign: int) -> Iterator[WakeEvent]:
        """Add or take back an object, and yield the events that this amounts to."""
        match value:
            case PVC():
                key = value.namespace, value.name
                if value.selected_node and not value.bound:
                    self.provisioning._apply(value.storage_class, key, sign)
                    yield StorageCapacityChanged(value.storage_class)
                self._recount_users(key)
                yield ClaimChanged(*key)
            case PV():
                if value.claim is None:
                    self.unclaimed._apply(value.storage_class, value.name, sign)
                    if sign > 0:
                        self._nodes._memo.forget((ClassIndex.AVAILABLE_PVS, value.storage_class))
                        yield StorageClassChanged(value.storage_class)
                else:
                    key = value.claim.namespace, value.claim.name
                    self.prebound._apply(key, value.name, sign)
                    self._recount_users(key)
                    yield ClaimChanged(*key)
                for uid in self._attachments_of[value.name]:
                    self._recount(self.attachments.by_uid[uid].node)
                    yield ClusterEvent.ATTACHMENTS
                yield VolumeChanged(value.name)
            case StorageClass():
                self._slots.clear()
                yield StorageClassChanged(value.name)
            case CSIDriver():
                yield DriverChanged(value.name)
            case CSIStorageCapacity():
                self.capacities_of._apply(value.storage_class, value.uid, sign)
                self._nodes._memo.forget((ClassIndex.CAPACITIES, value.storage_class))
                yield StorageCapacityChanged(value.storage_class)
            case CSINode():
                self._limited.update(dict.fromkeys(value.counts, sign))
                self._recount(value.name)
                for driver in value.drivers:
                    self._nodes._memo.forget((CSINode, driver))
                yield ClusterEvent.ATTACHMENTS
            case VolumeAttachment():
                self._attached_to.apply(value.node, value.uid, sign)
                self._attachments_of.apply(value.volume, value.uid, sign)
                if value.uid not in self.attachments.by_uid:
                    self._detaching.set(value.uid, NEVER)
                self._recount(value.node)
                yield ClusterEvent.ATTACHMENTS

    def _apply(self, charge: Charge, sign: int) -> None:
        task = charge.task
        if not (task.constraints.claims or task.constraints.disks):
            return
        self._recount(charge.node)
        for use in task.constraints.claims:
            self.users._apply((task.namespace, use.name), (task.uid, charge.node), sign)
        for claim, volume, node in charge.volumes:
            key = claim.namespace, claim.name
            self.assumed_claims._apply(key, (task.uid, node, volume), sign)
            if volume:
                self.assumed_volumes._apply(volume, (task.uid, key), sign)

    def needs(self, task: Task) -> MultiMap[str, Hashable]:
        """The volumes that a node must attach for this pod, by driver, where that has a limit."""
        found: list[tuple[str, Hashable]] = [
            (disk.driver, disk.identity) for disk in task.constraints.disks
        ]
        for use in task.constraints.claims:
            if claim := self.claims.get_by_key((task.namespace, use.name)):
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

    def slots(self, driver: str, presences: Presences) -> AttachCounts:
        """Each node's free slots, counting these pods. Only changed nodes are counted again."""
        nodes, slots = self._nodes, self._slots.get((driver, presences))
        if slots is None or len(slots.free) != nodes.size:
            slots = self._slots[driver, presences] = AttachCounts(nodes.size, set(nodes.by_name))
        while slots._stale:
            if node_info := nodes.live(slots._stale.pop()):
                slots._set(node_info.row, *self._count(node_info, driver, presences))
        return slots

    def without_driver(self, driver: str) -> Mask:
        """The nodes on which a CSI driver is not installed."""

        def lacks(node: Node) -> bool:
            csi_node = self.limits.get_by_key(node.name)
            return csi_node is None or driver not in csi_node.drivers

        return self._nodes.memo((CSINode, driver), lambda: self._nodes.codes(lacks).where(bool))

    def is_detaching(self, node: str) -> bool:
        return any(uid in self._detaching.times for uid in self._attached_to[node])

    def _pod_left(self, pod: Pod, now: float) -> None:
        """A pod's attachments outlive it for a while, and go on counting as being released."""
        names: set[str] = set()
        for use in pod.constraints.claims:
            names.update(self.prebound[pod.namespace, use.name])
            if claim := self.claims.get_by_key((pod.namespace, use.name)):
                names.add(claim.volume)
        for uid in self._attached_to[pod.node]:
            if self.attachments.by_uid[uid].volume in names:
                self._expect_detach(uid, now + DETACH_TIMEOUT)

    def _unused_attachments(self, node: str) -> Iterator[str]:
        """Those that no bound pod uses. A promise may be waiting for its own volume's to go."""
        node_info = self._nodes.by_name.get(node)
        bound = {uid for uid, e in (node_info.charges if node_info else {}).items() if e.task.node}
        for uid in self._attached_to[node]:
            volume = self.volumes.get_by_key(self.attachments.by_uid[uid].volume)
            users = self.users[volume.claim[:2]] if volume and volume.claim else ()
            if bound.isdisjoint(user for user, _ in users):
                yield uid

    def _expect_detach(self, uid: str, until: float) -> None:
        self._detaching.set(uid, until)
        self._recount(self.attachments.by_uid[uid].node)

    def _expire(self, now: float) -> bool:
        """Give up on the detaches that are overdue. Returns whether there were any."""
        overdue = list(self._detaching.due(now))
        for uid in overdue:
            self._recount(self.attachments.by_uid[uid].node)
        return bool(overdue)

    def _count(
        self, node_info: NodeInfo, driver: str, presences: Presences
    ) -> tuple[int, set[Hashable]]:
        """A node's free slots, and the volumes that its pods use."""
        used: set[Hashable] = set()
        releasing: set[Hashable] = set()
        limits = self.limits.get_by_key(node_info.name)
        if limits is None or driver not in limits.counts:
            return UNLIMITED, used
        for charge in node_info.charges.values():
            if charge.counted and charge.presence in presences:
                used.update(self.needs(charge.task)[driver])
            elif charge.presence is Presence.RELEASING:
                releasing.update(self.needs(charge.task)[driver])
        gone = () if Presence.RELEASING in presences else self._detaching.times
        staying = (uid for uid in self._attached_to[node_info.name] if uid not in gone)
        volumes = (self.volumes.get_by_key(self.attachments.by_uid[uid].volume) for uid in staying)
        attached = {volume.handle for volume in volumes if volume and volume.driver == driver}
        return limits.counts[driver] - len(used | (attached - releasing)), used

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        for driver, presences in list(self._slots):
            for name in list(self._nodes.by_name):
                if (node_info := self._nodes.live(name)) and (driver, presences) in self._slots:
                    fresh = self._count(node_info, driver, presences)
                    yield (driver, name), self.slots(driver, presences)._has(node_info.row, *fresh)

    def _recount(self, node: str) -> None:
        for slots in self._slots.values():
            slots._stale.add(node)

    def _recount_users(self, claim: ClaimKey) -> None:
        for _, node in self.users[claim]:
            self._recount(node)
