"""Volume binding: check a pod's bound PVs, and match or provision PVs for its other claims."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Amounts, Mask, NodeTable
from berth.ledger.ledger import Ledger
from berth.model.holds import VolumeChoice
from berth.model.selectors import NAME, Requirement, equals
from berth.model.storage import PV, PVC
from berth.placement import node_affinity
from berth.placement.base import FilterFailure
from berth.placement.volumes import index
from berth.placement.volumes.index import NONE, AvailablePVs, Numbers
from berth.placement.volumes.pvcs import Claims, about

AFFINITY = "node(s) didn't match PersistentVolume's node affinity"
NO_VOLUME = "node(s) didn't find available persistent volumes to bind"
NO_SPACE = "node(s) did not have enough free storage"
ZONE = "node(s) had no available volume zone"
ELSEWHERE = "node(s) were not the one selected"

_ZONE_KEYS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}


class Match(NamedTuple):
    """For each node, the index in `names` of the existing PV that the claim would get, or NONE."""

    claim: PVC
    names: list[str]
    numbers: Numbers
    prebound: bool = False


class VolumePlan:
    """Which PV each of a pod's claims would bind or provision, computed for all nodes at once."""

    def __init__(self, ledger: Ledger, claims: Claims, *, in_gang: bool) -> None:
        self._ledger = ledger
        self._in_gang = in_gang
        self._claims = claims
        self._matches: list[Match] = []
        self._available: dict[str, AvailablePVs] = {}
        for claim in claims.unbound:
            self._matches.append(self._prebound(claim) or self._smallest(claim))

    def bound_refusals(self) -> Iterator[FilterFailure]:
        """Reject the nodes that fail the node affinity or zone labels of a bound PV."""
        nodes, claims = self._ledger.nodes, self._claims
        events = tuple(claims.wake_events)
        for claim, volume in claims.bound:
            if volume.affinity is not None:
                beyond = ~node_affinity.matching(nodes, volume.affinity)
                yield FilterFailure(about(AFFINITY, claim), beyond, events)
            if volume.labels.keys() & _ZONE_KEYS:
                yield FilterFailure(about(ZONE, claim), ~_in_zone(nodes, volume), events)

    def unbound_refusals(self) -> Iterator[FilterFailure]:
        """Reject the nodes on which an unbound claim can neither match nor provision a PV."""
        nodes, claims = self._ledger.nodes, self._claims
        events = tuple(claims.wake_events)
        for claim, node in claims.selected:
            # A single pod can wait for the selected node's volume to be provisioned. A gang is
            # placed before any volume exists, so its members may share a multi-node claim.
            there = nodes.present
            if not (self._in_gang and claim.spans_nodes):
                there = node_affinity.matching(nodes, (equals({NAME: node}),))
                reason = about(f"{ELSEWHERE} ({node})", claim)
                yield FilterFailure(reason, ~there, events, everywhere=True)
            impossible = there & ~self._provisionable(claim)
            yield FilterFailure(about(NO_VOLUME, claim), impossible, events)
        taken: dict[str, Amounts] = {}
        for claim, names, numbers, prebound in self._matches:
            needed, possible = numbers == NONE, self._provisionable(claim)
            reason = about(NO_VOLUME, claim)
            if prebound:
                reason += f' (volume "{names[0]}" is set aside for it)'
            yield FilterFailure(reason, needed & ~possible, events)
            if (space := self._space(claim)) is not None:
                used = taken.get(claim.storage_class, np.zeros(nodes.size, np.int64))
                taken[claim.storage_class] = used = used + needed * claim.size
                yield FilterFailure(
                    about(NO_SPACE, claim), needed & possible & (space < used), events
                )

    def choices(self, node_info: NodeInfo) -> tuple[VolumeChoice, ...]:
        chosen = [VolumeChoice(claim.ref, node=node) for claim, node in self._claims.selected]
        for claim, names, numbers, _ in self._matches:
            if (number := numbers[node_info.row]) == NONE:
                chosen.append(VolumeChoice(claim.ref, node=node_info.name))
            else:
                chosen.append(VolumeChoice(claim.ref, volume=names[number]))
        return tuple(chosen)

    def _prebound(self, claim: PVC) -> Match | None:
        """Match the PV that is pre-bound or assumed for the claim. It excludes all other PVs."""
        storage, key = self._ledger.storage, (claim.namespace, claim.name)
        assumed = (name for _, _, name in storage.assumed_claims[key])
        for volume in map(storage.volumes.get_by_key, (*storage.prebound[key], *assumed)):
            if volume and volume.suits(claim) and (volume.claim is None or volume.names(claim)):
                reaches = node_affinity.matching(self._ledger.nodes, volume.affinity)
                return Match(claim, [volume.name], np.where(reaches, 0, NONE), prebound=True)
        return None

    def _smallest(self, claim: PVC) -> Match:
        storage = self._ledger.storage
        unclaimed = storage.unclaimed.members.get(claim.storage_class)
        if not unclaimed:
            return Match(claim, [], np.full(self._ledger.nodes.size, NONE))
        if claim.storage_class not in self._available:  # PV numbers are per index.
            self._available[claim.storage_class] = index.available_pvs(
                self._ledger, claim.storage_class
            )
        available = self._available[claim.storage_class]
        free = available.among(unclaimed) & ~available.among(storage.assumed_volumes.members)
        taken = [each.numbers for each in self._matches if each.names is available.names]
        return Match(
            claim, available.names, available.smallest(free & available.offered_to(claim), taken)
        )

    def _provisionable(self, claim: PVC) -> Mask:
        storage_class = self._ledger.storage.classes.get_by_key(claim.storage_class)
        allowed = storage_class.topologies if storage_class and storage_class.provisions else ()
        return node_affinity.matching(self._ledger.nodes, allowed)

    def _space(self, claim: PVC) -> Amounts | None:
        """Storage capacity per node, minus volumes being provisioned. None if not reported."""
        storage = self._ledger.storage
        storage_class = storage.classes.get_by_key(claim.storage_class)
        driver = storage_class and storage.drivers.get_by_key(storage_class.provisioner)
        if not (driver and driver.reports_capacity):
            return None
        pools = index.storage_capacities(self._ledger, claim.storage_class)
        return pools.space(claim.size, self._provisioning_bytes(claim.storage_class))

    def _provisioning_bytes(self, storage_class: str) -> Amounts:
        storage, nodes = self._ledger.storage, self._ledger.nodes
        destined = {
            key: node
            for key, assumed in storage.assumed_claims.members.items()
            for _, node, volume in assumed
            if not volume
        }
        sizes = np.zeros(nodes.size, np.int64)
        for key in {*destined, *storage.provisioning[storage_class]}:
            claim = storage.claims.get_by_key(key)
            if claim is None or claim.bound or claim.storage_class != storage_class:
                continue
            if node_info := nodes.live(claim.selected_node or destined[key]):
                sizes[node_info.row] += claim.size
        return sizes


def _in_zone(nodes: NodeTable, volume: PV) -> Mask:
    unlabelled = tuple(Requirement(key, "DoesNotExist") for key in _ZONE_KEYS)
    mask = nodes.present
    for key, fallback in _ZONE_KEYS.items():
        values = frozenset(each.strip() for each in volume.labels.get(key, "").split("__"))
        if "" not in values:
            terms = (
                unlabelled,
                (Requirement(key, "In", values),),
                (Requirement(key, "DoesNotExist"), Requirement(fallback, "In", values)),
            )
            mask = mask & node_affinity.matching(nodes, terms)
    return mask
