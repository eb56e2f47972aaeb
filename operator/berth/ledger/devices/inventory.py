"""The devices that there are: by pool, by node, and as amounts under their classes' names."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from berth.ledger.charges import STUCK_AFTER
from berth.ledger.devices import pools
from berth.ledger.devices.pools import BEING_PUBLISHED, WITHDRAWN, Pool, PoolDevice, PoolKey
from berth.model.claims import DeviceResult
from berth.model.devices import DeviceClass, DeviceId, DeviceTaintRule, Reach, ResourceSlice
from berth.model.objects import Node, Object
from berth.model.resources import MILLI, accumulate, is_extended
from berth.model.selectors import NAME, matches
from berth.model.times import NEVER
from berth.util.containers import Deadlines, MultiMap, ReadOnlyMultiMap
from berth.util.store import Store


class Published(NamedTuple):
    """A pool's slices when it was last complete."""

    slices: tuple[ResourceSlice, ...]
    until: float = NEVER
    """When it ceased to be."""


class DeviceInventory:
    """Objects only mark pools as stale, so that a burst of them is worked through once."""

    def __init__(self) -> None:
        self.classes: Store[DeviceClass] = Store()
        self.rules: Store[DeviceTaintRule] = Store()
        self.slices: Store[ResourceSlice] = Store()
        self._slices_of: MultiMap[PoolKey, str] = MultiMap()
        self._pools: dict[PoolKey, Pool] = {}
        self._published: dict[PoolKey, Published] = {}
        self._reviews: Deadlines[PoolKey] = Deadlines()
        self._stale: dict[PoolKey, None] = {}
        self._by_id: dict[DeviceId, PoolDevice] = {}
        self.by_id: Mapping[DeviceId, PoolDevice] = MappingProxyType(self._by_id)
        self.on_node: ReadOnlyMultiMap[str, DeviceId] = ReadOnlyMultiMap()
        self.remote: ReadOnlyMultiMap[Reach, DeviceId] = ReadOnlyMultiMap()
        """Those that several nodes can reach."""
        self.partitions: ReadOnlyMultiMap[tuple[PoolKey, str], DeviceId] = ReadOnlyMultiMap()
        self.incomplete: ReadOnlyMultiMap[Reach, PoolKey] = ReadOnlyMultiMap()
        self._served_by: dict[str, str] = {}
        self.served_by: Mapping[str, str] = MappingProxyType(self._served_by)
        """For each resource name, its class."""
        self._plugins: Counter[str] = Counter()
        """For each extended resource, how many nodes have it from a device plugin."""

    def reached_from(self, node: Node) -> list[PoolDevice]:
        found = [self._by_id[each] for each in self.on_node[node.name]]
        for reach, devices in self.remote.members.items():
            if reaches(reach, node):
                found += map(self._by_id.__getitem__, devices)
        return found

    def may_lack_devices(self, node: Node) -> bool:
        return any(reaches(each, node) for each in self.incomplete.members)

    def with_siblings(self, devices: Iterable[DeviceId]) -> set[DeviceId]:
        """These, and all that draw on the same counters."""
        found = set(devices)
        if self.partitions.members:
            known = filter(None, map(self._by_id.get, found))
            for key in {key for each in known for key in each.counter_sets}:
                found.update(self.partitions[key])
        return found

    def has_plugin(self, resource: str) -> bool:
        return self._plugins[resource] > 0

    def amounts(self, results: Iterable[DeviceResult]) -> tuple[dict[str, int], dict[str, int]]:
        """What the results are charged as, and the overlap in that. See `Charge.overlap`."""
        amounts: dict[str, int] = {}
        overlap: dict[str, int] = {}
        for result in results:
            if (found := self._by_id.get(result.device)) and not result.admin:
                most, least = found.part(result.consumed)
                accumulate(amounts, dict.fromkeys(found.resources, most))
                accumulate(overlap, dict.fromkeys(found.resources, most - least))
        return amounts, overlap

    def with_devices(self, node: Node) -> Node:
        """The node with its devices in its allocatable, but for what a device plugin reports."""
        units: MultiMap[str, Hashable] = MultiMap()
        for each in self.reached_from(node) if self._by_id else ():
            for name in each.resources:
                for unit in each.counter_sets or (each.device.id,):
                    units.add(name, unit)
        if not (names := sorted(units.members.keys() - node.allocatable.keys())):
            return node
        added = {name: MILLI * len(units[name]) for name in names}
        allocatable = {**node.allocatable, **added}
        return replace(node, allocatable=allocatable, from_devices=frozenset(added))

    def _count_plugins(self, old: Node | None, new: Node | None) -> bool:
        """Returns whether a resource that a class serves has gained its first, or lost its last."""
        before = [self.has_plugin(name) for name in self._served_by]
        for node, sign in ((old, -1), (new, 1)):
            for name in filter(is_extended, node.allocatable) if node else ():
                self._plugins[name] += sign
        return before != [self.has_plugin(name) for name in self._served_by]

    def _index(self, value: Object, sign: int) -> None:
        match value:
            case ResourceSlice():
                self._slices_of.apply((value.driver, value.pool), value.uid, sign)
                self._stale[value.driver, value.pool] = None
            case DeviceTaintRule(selects=DeviceId(driver, pool, _)):
                covered = (e for e in self._pools if driver in ("", e[0]) and pool in ("", e[1]))
                self._stale |= dict.fromkeys(covered)
            case DeviceClass():
                self._stale |= dict.fromkeys(self._pools)
                self._served_by.clear()
                # Of several classes with one extended resource, the newest wins, then the first.
                for each in sorted(self.classes, key=lambda e: (-e.created, e.name)):
                    for name in filter(None, (each.resource, each.extended_resource)):
                        self._served_by.setdefault(name, each.name)

    def _catch_up(
        self, now: float, in_use: Callable[[DeviceId], object]
    ) -> Iterator[tuple[Pool | None, Pool | None]]:
        """Yields each pool that has changed, as it was and as it is."""
        stale, self._stale = self._stale, {}
        served = self._served_by.items()
        classes = [(e, tuple(k for k, name in served if name == e.name)) for e in self.classes]
        for key in stale:
            slices, problem = self._in_force(key, now, in_use)
            old = self._pools.get(key)
            new = pools.build(slices, classes, list(self.rules), problem) if slices else None
            if old != new:
                for pool, sign in ((old, -1), (new, 1)):
                    if pool:
                        self._apply(key, pool, sign)
                yield old, new

    def _set_published(self, published: Mapping[PoolKey, Published]) -> None:
        keys = self._published.keys() | published.keys()
        self._stale |= {key: None for key in keys if self._published.get(key) != published.get(key)}
        self._published = dict(published)

    def _in_force(
        self, key: PoolKey, now: float, in_use: Callable[[DeviceId], object]
    ) -> tuple[Sequence[ResourceSlice], str]:
        """A pool's slices, and why its devices cannot be allocated if these are not the latest.

        Drivers replace slices one by one, and lose them all when they restart. Meanwhile the pool
        stays as it was: for a while so that holds last, and then as long as claims have it.
        """
        current = pools.latest([self.slices.by_uid[uid] for uid in self._slices_of[key]])
        last = self._published.pop(key, None)
        self._reviews.set(key, NEVER)
        if pools.is_complete(current):
            self._published[key] = Published(tuple(current))
        elif last:
            since = min(last.until, now)
            is_recent = now < since + STUCK_AFTER
            if is_recent or any(in_use(each.id) for part in last.slices for each in part.devices):
                self._published[key] = last._replace(until=since)
                self._reviews.set(key, (since if is_recent else now) + STUCK_AFTER)
                return last.slices, BEING_PUBLISHED if is_recent else WITHDRAWN
        return current, ""

    def _apply(self, key: PoolKey, pool: Pool, sign: int) -> None:
        if sign > 0:
            self._pools[key] = pool
        else:
            del self._pools[key]
        for reach in pool.incomplete_for:
            self.incomplete._apply(reach, key, sign)
        for each in pool.devices:
            device, reach = each.device.id, each.device.reach
            if sign > 0:
                self._by_id[device] = each
            else:
                del self._by_id[device]
            if reach.node:
                self.on_node._apply(reach.node, device, sign)
            else:
                self.remote._apply(reach, device, sign)
            for counter_set in each.counter_sets:
                self.partitions._apply(counter_set, device, sign)


def reaches(reach: Reach, node: Node) -> bool:
    if reach.node or reach.terms is None:
        return reach.node in ("", node.name)
    labels = {**node.labels, NAME: node.name}
    return any(matches(term, labels) for term in reach.terms)
