"""Finding volumes for a pod's claims: those bound already, existing ones, and ones to provision."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from berth.ledger.holds import VolumeChoice
from berth.ledger.ledger import Ledger
from berth.ledger.nodes import Amounts, Mask, NodeTable
from berth.model.selectors import NAME, Requirement, Terms, equals, matches
from berth.model.storage import Claim, Volume
from berth.placement import node_affinity
from berth.placement.claims import Claims
from berth.placement.rule import Refusal

AFFINITY = "node(s) didn't match PersistentVolume's node affinity"
NO_VOLUME = "node(s) didn't find available persistent volumes to bind"
NO_SPACE = "node(s) did not have enough free storage"
ZONE = "node(s) had no available volume zone"

_PROVISION = -1
_ZONE_KEYS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}


class VolumePlan:
    """For every node at once, how each claim would be met there."""

    def __init__(self, ledger: Ledger, claims: Claims) -> None:
        self._ledger = ledger
        self._claims = claims
        self._volumes: dict[str, int] = {}
        self._matched: list[NDArray[np.int32]] = []
        for claim in claims.unbound:
            self._matched.append(self._match(claim))

    def refusals(self) -> Iterator[Refusal]:
        nodes, claims = self._ledger.nodes, self._claims
        topics = tuple(claims.topics)
        for volume in claims.bound:
            if volume.affinity is not None:
                yield Refusal(AFFINITY, ~node_affinity.matching(nodes, volume.affinity), topics)
        taken: dict[str, Amounts] = {}
        needs = [
            (claim, matched == _PROVISION)
            for claim, matched in zip(claims.unbound, self._matched, strict=True)
        ]
        for claim, node in claims.selected:
            elsewhere = ~node_affinity.matching(nodes, (equals({NAME: node}),))
            reason = f'node(s) were not {node}, selected for claim "{claim.name}"'
            yield Refusal(reason, elsewhere, topics)
            yield Refusal(_for(NO_VOLUME, claim), ~self._provisionable(claim), topics)
        for claim, needed in needs:
            yield Refusal(_for(NO_VOLUME, claim), needed & ~self._provisionable(claim), topics)
            if (space := self._space(claim)) is not None:
                used = taken.get(claim.storage_class, np.zeros(nodes.size, np.int64))
                taken[claim.storage_class] = used = used + needed * claim.size
                yield Refusal(_for(NO_SPACE, claim), needed & (space < used), topics)
        for volume in claims.bound:
            if volume.labels.keys() & _ZONE_KEYS:
                yield Refusal(ZONE, ~_in_zone(nodes, volume), topics)

    def choices(self, row: int) -> tuple[VolumeChoice, ...]:
        names = [*self._volumes, ""]  # So that _PROVISION picks no volume.
        chosen = [(claim, "") for claim, _ in self._claims.selected]
        for claim, matched in zip(self._claims.unbound, self._matched, strict=True):
            chosen.append((claim, names[matched[row]]))
        return tuple(VolumeChoice(claim.ref, name) for claim, name in chosen)

    def _match(self, claim: Claim) -> NDArray[np.int32]:
        """The smallest volume that each node can reach and no earlier claim took there."""
        nodes = self._ledger.nodes
        matched = np.full(nodes.size, _PROVISION, np.int32)
        seen: Counter[Terms | None] = Counter()
        for volume in self._candidates(claim):
            seen[volume.affinity] += 1
            if seen[volume.affinity] <= len(self._matched) + 1:
                number = self._volumes.setdefault(volume.name, len(self._volumes))
                rows = _rows(nodes, volume.affinity)
                rows = rows[matched[rows] == _PROVISION]
                for earlier in self._matched:
                    rows = rows[earlier[rows] != number]
                matched[rows] = number
        return matched

    def _candidates(self, claim: Claim) -> list[Volume]:
        storage, key = self._ledger.storage, (claim.namespace, claim.name)
        named = storage.volumes.named
        assumed = [named(name) for _, _, name in storage.assumed_claims[key]]
        earmarked = [
            each for each in map(named, storage.earmarked[key]) if each and each.names(claim)
        ]
        for volume in filter(None, (*earmarked, *assumed)):
            if _suits(volume, claim):
                return [volume]
        unclaimed = filter(None, map(named, storage.unclaimed[claim.storage_class]))
        return sorted(
            (
                volume
                for volume in unclaimed
                if volume.available
                and volume.name not in storage.assumed_volumes
                and _suits(volume, claim)
                and claim.access_modes <= volume.access_modes
                and matches(claim.selector, volume.labels)
            ),
            key=lambda volume: (volume.size, volume.name),
        )

    def _provisionable(self, claim: Claim) -> Mask:
        storage_class = self._ledger.storage.classes.named(claim.storage_class)
        allowed = storage_class.topologies if storage_class and storage_class.provisions else ()
        return node_affinity.matching(self._ledger.nodes, allowed)

    def _space(self, claim: Claim) -> Amounts | None:
        """The most that each node could provision, less what is on its way; None if unknown."""
        storage, nodes = self._ledger.storage, self._ledger.nodes
        storage_class = storage.classes.named(claim.storage_class)
        driver = storage_class and storage.drivers.named(storage_class.provisioner)
        if not (driver and driver.reports_capacity):
            return None
        in_flight = self._in_flight(claim.storage_class)
        space = np.zeros(nodes.size, np.int64)
        for uid in storage.capacities_of[claim.storage_class]:
            capacity = storage.capacities.by_uid[uid]
            largest = capacity.free if capacity.largest is None else capacity.largest
            if largest is not None and largest >= claim.size:
                rows = _rows(nodes, (capacity.topology,))
                # Where only the largest volume is known, there is no total to deduct from.
                left = 2**62 if capacity.free is None else capacity.free - in_flight[rows].sum()
                space[rows] = np.maximum(space[rows], left)
        return space

    def _in_flight(self, storage_class: str) -> Amounts:
        storage, nodes = self._ledger.storage, self._ledger.nodes
        destined = {
            key: node
            for key, assumed in storage.assumed_claims.members.items()
            for _, node, volume in assumed
            if not volume
        }
        sizes = np.zeros(nodes.size, np.int64)
        for key in {*destined, *storage.provisioning[storage_class]}:
            claim = storage.claims.named(key)
            if claim is None or claim.bound or claim.storage_class != storage_class:
                continue
            if room := nodes.live(claim.selected_node or destined[key]):
                sizes[room.row] += claim.size
        return sizes


def _for(reason: str, claim: Claim) -> str:
    return f'{reason} for claim "{claim.name}"'


def _suits(volume: Volume, claim: Claim) -> bool:
    return (
        volume.storage_class == claim.storage_class
        and volume.size >= claim.size
        and volume.mode == claim.mode
        and volume.attributes_class == claim.attributes_class
        and not volume.terminating
    )


def _rows(nodes: NodeTable, terms: Terms | None) -> NDArray[np.intp]:
    return nodes.memo(("rows", terms), lambda: np.flatnonzero(node_affinity.matching(nodes, terms)))


def _in_zone(nodes: NodeTable, volume: Volume) -> Mask:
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
