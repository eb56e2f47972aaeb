"""The fragmentation score: prefer the node where a pod leaves the fewest devices unusable.

A free device, such as a GPU, is usable by a kind of request only if the node has enough free
devices, cpu and memory for that request. A node's usable devices are averaged over the kinds of
request seen recently. The best node is the one where the placement lowers that average least.

DRA devices can be shared, so whole requests say little of them. For those, a node's free devices
are stranded as far as it lacks the cpu or memory that recent requests have had beside a device.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator

import numpy as np

from berth.ledger.index.node_table import Mask, NodeTable, Scores
from berth.model.resources import CPU, MEMORY, MILLI, Resources, is_extended
from berth.placement.base import any_in

_REMEMBERED = 1000
_KINDS = 8
_RELEARN_AFTER = 1 / 8
"""The fraction of the remembered requests that must be new before they are grouped again."""
_ROUNDING = np.float32(1e-4)


class DeviceDemand:
    """The most common kinds of request for one device, and how many devices they can use."""

    def __init__(self, device: str, recent: list[Resources]) -> None:
        self._names = (device, CPU, MEMORY)
        kinds: dict[tuple[int, ...], list[list[int]]] = defaultdict(list)
        for requests in recent:
            count, *beside = amounts = [requests.get(name, 0) for name in self._names]
            # Sizes within a factor of two are one kind, except for small numbers of devices.
            scales = (each.bit_length() for each in (count // MILLI, *beside))
            kinds[min(count, 8 * MILLI), *scales].append(amounts)
        ranked = sorted(kinds, key=lambda kind: -sum(each[0] for each in kinds[kind]))
        for kind in ranked[_KINDS:]:  # Rare kinds are merged by their number of devices.
            kinds[kind[:2]] += kinds.pop(kind)
        groups = [np.array(group, np.float64) / (MILLI, 1, 1) for group in kinds.values()]
        sizes = np.array([group.mean(axis=0) for group in groups])
        asked = np.array([group[:, 0].sum() for group in groups])
        self._per_unit = (1 / np.maximum(sizes, 1e-3)).T.astype(np.float32)[:, :, np.newaxis]
        self._devices = (sizes[:, 0] * asked / asked.sum()).astype(np.float32)
        _, *totals = np.concatenate(groups).sum(axis=0)
        self._served_per_unit = {
            name: np.float32(asked.sum() / amount)
            for name, amount in zip(self._names[1:], totals, strict=True)
            if amount
        }

    def stranding(self, nodes: NodeTable, requests: Resources) -> Scores | None:
        """How many more devices the requests leave stranded on each node, or fewer.

        None if no node has any, before or after.
        """
        device, shortages = self._names[0], []
        free = nodes.column(device).future.astype(np.float32) / MILLI
        for name, served in self._served_per_unit.items():
            short = free - nodes.column(name).future.astype(np.float32) * served
            more = requests.get(name, 0) * served - requests.get(device, 0) / MILLI
            if short[short.argmax()] + max(more, 0) > 0:
                shortages.append((short, short + more))
        if not shortages:
            return None
        before, after = np.max(shortages, axis=0, initial=0)
        stranded: Scores = after - before
        return stranded

    def loss(self, nodes: NodeTable, requests: Resources, among: Mask) -> Scores | None:
        """Each node's loss of usable devices, scaled to 0..1 over `among`. None if all equal."""
        exposed = nodes.column(self._names[0]).future > 0
        exposed &= among
        if not any_in(exposed):
            return None
        if self._names[0] not in requests and any_in(among > exposed):
            return exposed.astype(np.float32)  # Prefer the nodes with no free device.
        (rows,) = exposed.nonzero()
        devices, *beside = (nodes.column(name).future[rows] for name in self._names)
        free = np.array([devices / MILLI, *beside], np.float32)
        count, cpu, memory = (requests.get(name, 0) for name in self._names)
        asked = np.array([[count / MILLI], [cpu], [memory]], np.float32)
        usable = self._usable_devices(np.concatenate((free, free - asked), axis=1))
        lost = usable[: len(rows)] - usable[len(rows) :]
        least, most = lost[lost.argmin()], lost[lost.argmax()]
        if least == most:
            return None
        result = np.zeros(nodes.size, np.float32)
        result[rows] = (lost - least) / (most - least)
        return result

    def _usable_devices(self, free: Scores) -> Scores:
        free = np.maximum(free, 0)
        pods = free[0] * self._per_unit[0]
        for index in (1, 2):
            np.minimum(pods, free[index] * self._per_unit[index], out=pods)
        pods += _ROUNDING
        usable: Scores = np.einsum("k,kn->n", self._devices, np.floor(pods, out=pods))
        return usable


class WorkloadProfile:
    """Recent requests that include an extended resource."""

    def __init__(self) -> None:
        self._recent: deque[Resources] = deque(maxlen=_REMEMBERED)
        self._demands: dict[str, DeviceDemand | None] = {}
        self._unlearnt = 0

    def learn(self, requests: Resources) -> None:
        if any(map(is_extended, requests)):
            self._recent.append(requests)
            self._unlearnt += 1
            if self._unlearnt >= len(self._recent) * _RELEARN_AFTER:
                self._demands, self._unlearnt = {}, 0

    def demand(self, device: str) -> DeviceDemand | None:
        if device not in self._demands:
            recent = [each for each in self._recent if device in each]
            self._demands[device] = DeviceDemand(device, recent) if recent else None
        return self._demands[device]

    def losses(
        self, nodes: NodeTable, requests: Resources, among: Mask, without: Collection[str] = ()
    ) -> Iterator[Scores]:
        """For each recently requested device, each node's loss of usable devices."""
        for device in filter(is_extended, nodes.capacity) if self._recent else ():
            demand = None if device in without else self.demand(device)
            if demand and (loss := demand.loss(nodes, requests, among)) is not None:
                yield loss
