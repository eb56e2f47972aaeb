"""Array indexes of a storage class's unclaimed PVs and capacities, to query all nodes at once.

Each is built on first use, and rebuilt after a node changes or its class gains an object.
"""

from collections.abc import Container, Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import Amounts, Mask, NodeTable
from berth.ledger.index.volumes import ClassIndex
from berth.ledger.ledger import Ledger
from berth.model.selectors import Terms, matches
from berth.model.storage import PV, PVC
from berth.placement import node_affinity
from berth.util.memo import agree

Numbers = NDArray[np.intp]

NONE = np.iinfo(np.intp).max
"""The PV number that means "no PV". It sorts after every real number."""

_MOST_SHAPES = 64
_UNKNOWN = 2**62


class NodeReachability(NamedTuple):
    """Parallel arrays that pair each topology (`places`) with each node row that it matches."""

    places: Numbers
    rows: Numbers

    @classmethod
    def of(cls, nodes: NodeTable, places: Iterable[Terms | None]) -> "NodeReachability":
        rows = [node_affinity.rows(nodes, terms) for terms in places]
        numbers = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        return cls(numbers, np.concatenate([np.zeros(0, np.intp), *rows]))


class AvailablePVs:
    """A storage class's unclaimed PVs, numbered in order of increasing size."""

    def __init__(self, nodes: NodeTable, volumes: Iterable[PV]) -> None:
        self._size = nodes.size
        self._volumes = sorted(volumes, key=lambda volume: (volume.size, volume.name))
        self.names = [volume.name for volume in self._volumes]
        self._sizes = np.array([volume.size for volume in self._volumes], np.int64)
        places: dict[Terms | None, int] = {}
        numbers = [places.setdefault(volume.affinity, len(places)) for volume in self._volumes]
        self._places, self._place_count = np.array(numbers, np.intp), len(places)
        self._reach = NodeReachability.of(nodes, places)
        self._offered: dict[Hashable, Mask] = {}

    def among(self, names: Container[str]) -> Mask:
        return np.fromiter(map(names.__contains__, self.names), np.bool_, len(self.names))

    def agrees_with(self, fresh: "AvailablePVs") -> bool:
        """For the audit: whether this has every PV of `fresh`, and picks the same per node."""
        return self.first_among(fresh.names) == fresh.first_among(fresh.names)

    def first_among(self, names: list[str]) -> tuple[list[PV], list[str]]:
        """The volumes with these names, and the smallest of them that each node can reach."""
        among = self.among(set(names))
        smallest = ["" if each == NONE else self.names[each] for each in self.smallest(among, [])]
        return [self._volumes[index] for index in np.flatnonzero(among)], smallest

    def offered_to(self, claim: PVC) -> Mask:
        shape = claim.mode, claim.attributes_class, claim.access_modes, claim.selector
        if shape not in self._offered:
            if len(self._offered) >= _MOST_SHAPES:
                self._offered.clear()
            offered = (
                volume.available
                and volume.is_of_kind(claim)
                and claim.access_modes <= volume.access_modes
                and matches(claim.selector, volume.labels)
                for volume in self._volumes
            )
            self._offered[shape] = np.fromiter(offered, np.bool_, len(self.names))
        return self._offered[shape] & (self._sizes >= claim.size)

    def smallest(self, among: Mask, taken: Sequence[Numbers]) -> Numbers:
        """For each node, the smallest reachable PV in `among` that is not in `taken` there."""
        places, rows = self._reach
        best, left = np.full(self._size, NONE), np.flatnonzero(among)
        # Per topology, only the smallest len(taken) + 1 PVs can be chosen.
        for _ in range(len(taken) + 1):
            firsts = np.full(self._place_count, NONE)
            np.minimum.at(firsts, self._places[left], left)
            candidates = firsts[places]
            for earlier in taken:
                candidates[earlier[rows] == candidates] = NONE
            np.minimum.at(best, rows, candidates)
            left = left[firsts[self._places[left]] != left]
        return best


class StorageCapacities:
    """A class's CSIStorageCapacity objects."""

    def __init__(self, ledger: Ledger, storage_class: str) -> None:
        storage = ledger.storage
        pools = [storage.capacities.by_uid[uid] for uid in storage.capacities_of[storage_class]]
        self._reach = NodeReachability.of(ledger.nodes, ((pool.topology,) for pool in pools))
        largest = [pool.free if pool.largest is None else pool.largest for pool in pools]
        self._largest = np.array([-1 if each is None else each for each in largest], np.int64)
        # If only maximumVolumeSize is reported, treat the total capacity as unlimited.
        free = np.array([_UNKNOWN if pool.free is None else pool.free for pool in pools], np.int64)
        self._free = np.maximum(free, self._largest)

    def agrees_with(self, fresh: "StorageCapacities") -> bool:
        return agree(list(vars(self).values()), list(vars(fresh).values()))

    def space(self, size: int, in_flight: Amounts) -> Amounts:
        """Per node, the most free capacity in any pool that allows a volume of this size."""
        places, rows = self._reach
        left = self._free.copy()
        np.subtract.at(left, places, in_flight[rows])
        left[self._largest < size] = 0
        space = np.zeros_like(in_flight)
        np.maximum.at(space, rows, left[places])
        return space


def available_pvs(ledger: Ledger, storage_class: str) -> AvailablePVs:
    """The class's cached index. It may list PVs claimed or deleted since it was built."""

    def build() -> AvailablePVs:
        volumes = map(ledger.storage.volumes.get_by_key, ledger.storage.unclaimed[storage_class])
        return AvailablePVs(ledger.nodes, filter(None, volumes))

    return ledger.nodes.memo((ClassIndex.AVAILABLE_PVS, storage_class), build)


def storage_capacities(ledger: Ledger, storage_class: str) -> StorageCapacities:
    build = partial(StorageCapacities, ledger, storage_class)
    return ledger.nodes.memo((ClassIndex.CAPACITIES, storage_class), build)
