"""The cluster's storage, and the volumes that holds have assumed."""

from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np

from berth.ledger.charges import Charge, Presence
from berth.ledger.indexes import Groups
from berth.ledger.nodes import Amounts, NodeTable
from berth.ledger.rooms import Room
from berth.ledger.store import Store
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.storage import (
    AttachLimits,
    Attachment,
    Capacity,
    Claim,
    Driver,
    StorageClass,
    Volume,
)

ClaimKey = tuple[str, str]
Attached = tuple[str, Hashable]
"""A driver, and the volume's identity to it."""

UNLIMITED = 2**31


class Storage:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self.claims: Store[Claim] = Store()
        self.volumes: Store[Volume] = Store()
        self.classes: Store[StorageClass] = Store()
        self.drivers: Store[Driver] = Store()
        self.capacities: Store[Capacity] = Store()
        self.limits: Store[AttachLimits] = Store()
        self.attachments: Store[Attachment] = Store()

        self.unclaimed: Groups[str, str] = Groups()
        """Names of the volumes that have no claimRef, by class."""
        self.earmarked: Groups[ClaimKey, str] = Groups()
        self.capacities_of: Groups[str, str] = Groups()
        self.provisioning: Groups[str, ClaimKey] = Groups()
        """Unbound claims that have a selected node, by class."""
        self.assumed_claims: Groups[ClaimKey, tuple[str, str, str]] = Groups()
        """For each claim: the task that assumed it, its node, and the volume if there is one."""
        self.assumed_volumes: Groups[str, tuple[str, ClaimKey]] = Groups()
        self.users: Groups[ClaimKey, tuple[str, str]] = Groups()
        self._attached_to: Groups[str, str] = Groups()
        self._limited: Counter[str] = Counter()
        self._slots: dict[tuple[str, bool], tuple[Amounts, set[str]]] = {}

    def index(self, value: Object, sign: int) -> Iterator[Hashable]:
        """Add or take back an object. Yields the topics on which waiting pods are to be woken."""
        match value:
            case Claim():
                key = value.namespace, value.name
                if value.selected_node and not value.bound:
                    self.provisioning.apply(value.storage_class, key, sign)
                    yield "capacity", value.storage_class
                self._recount_users(key)
                yield "claim", *key
            case Volume():
                if value.claim is None:
                    self.unclaimed.apply(value.storage_class, value.name, sign)
                    if sign > 0:
                        yield "class", value.storage_class
                else:
                    key = value.claim.namespace, value.claim.name
                    self.earmarked.apply(key, value.name, sign)
                    self._recount_users(key)
                    yield "claim", *key
                yield "volume", value.name
            case StorageClass():
                self._slots.clear()
                yield "class", value.name
            case Driver():
                yield "driver", value.name
            case Capacity():
                self.capacities_of.apply(value.storage_class, value.uid, sign)
                yield "capacity", value.storage_class
            case AttachLimits():
                self._limited.update(dict.fromkeys(value.counts, sign))
                self._recount(value.name)
                yield "attachments"
            case Attachment():
                self._attached_to.apply(value.node, value.uid, sign)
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

    def needs(self, pod: Pod) -> set[Attached]:
        """The volumes that a node must attach for this pod, of drivers that have a limit."""
        found: set[Attached] = {(disk.driver, disk.identity) for disk in pod.constraints.disks}
        for use in pod.constraints.claims:
            if claim := self.claims.named((pod.namespace, use.name)):
                if volume := self.volumes.named(claim.volume):
                    found.add((volume.driver, volume.handle))
                elif storage_class := self.classes.named(claim.storage_class):
                    found.add((storage_class.driver, claim.key))
        return {each for each in found if self._limited[each[0]] > 0}

    def attached(self, room: Room, *, later: bool) -> tuple[set[Attached], set[Attached]]:
        """The volumes that pods on a node use, and the others that are still attached to it."""
        used: set[Attached] = set()
        leaving: set[Attached] = set()
        for charge in room.charges.values():
            if charge.counted:
                gone = later and charge.presence is Presence.LEAVING
                (leaving if gone else used).update(self.needs(charge.pod))
        names = (self.attachments.by_uid[uid].volume for uid in self._attached_to[room.name])
        volumes = filter(None, map(self.volumes.named, names))
        lingering: set[Attached] = {(volume.driver, volume.handle) for volume in volumes}
        return used, lingering - used - leaving

    def free_slots(self, driver: str, *, later: bool) -> Amounts:
        """How many more volumes each node can attach. Only nodes that changed are counted again."""
        nodes = self._nodes
        if (driver, later) not in self._slots or len(self._slots[driver, later][0]) != nodes.size:
            self._slots[driver, later] = np.zeros(nodes.size, np.int64), set(nodes.rooms)
        slots, stale = self._slots[driver, later]
        while stale:
            if room := nodes.rooms.get(stale.pop()):
                limits = self.limits.named(room.name)
                slots[room.row] = limits.counts.get(driver, UNLIMITED) if limits else UNLIMITED
                if slots[room.row] != UNLIMITED:
                    volumes = set.union(*self.attached(room, later=later))
                    slots[room.row] -= sum(each == driver for each, _ in volumes)
        return slots

    def node_changed(self, name: str) -> None:
        self._recount(name)

    def _recount(self, node: str) -> None:
        for _, stale in self._slots.values():
            stale.add(node)

    def _recount_users(self, claim: ClaimKey) -> None:
        for _, node in self.users[claim]:
            self._recount(node)
