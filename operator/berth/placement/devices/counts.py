"""How many devices each node has for a request."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.table import Indexes
from berth.ledger.devices.window import Window
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.claims import DeviceQuery, SubRequest
from berth.model.devices import Reach
from berth.placement import node_affinity

T = TypeVar("T")


class Places(NamedTuple):
    """Which places of the device table each node reaches."""

    own: Indexes
    remote: list[tuple[int, Mask]]

    def sums(self, by_place: NDArray[Any]) -> NDArray[Any]:
        result = by_place.take(self.own)
        for number, nodes in self.remote:
            if by_place[number]:
                result += nodes * by_place[number]
        return result

    def least(self, by_place: NDArray[Any]) -> NDArray[Any]:
        result = by_place.take(self.own)
        for number, nodes in self.remote:
            np.minimum(result, by_place[number], out=result, where=nodes)
        return result


def remembered(ledger: Ledger, key: Hashable, compute: Callable[[], T]) -> T:
    """For what depends on the nodes and the inventory alone."""
    present, entry = ledger.nodes.present, ledger.devices.matches.remembered(key, list[Any])
    if not entry or entry[0] is not present:  # It is made anew when any node changes.
        entry[:] = present, compute()
    value: T = entry[1]
    return value


def places(ledger: Ledger) -> Places:
    def own_places() -> Indexes:
        numbers, own = ledger.devices.table.places, np.zeros(ledger.nodes.size, np.intp)
        for each in ledger.nodes:
            own[each.row] = numbers.get(Reach(each.name), 0)
        return own

    def compute() -> Places:
        numbers, remote = ledger.devices.table.places, ledger.devices.inventory.remote.members
        own = ledger.nodes.memo((Places, len(numbers)), own_places)  # A place keeps its number.
        return Places(own, [(numbers[each], reached(ledger, each)) for each in remote])

    return remembered(ledger, Places, compute)


def reached(ledger: Ledger, reach: Reach) -> Mask:
    if not reach.node:
        return node_affinity.matching(ledger.nodes, reach.terms)
    mask = np.zeros(ledger.nodes.size, np.bool_)
    if node_info := ledger.nodes.live(reach.node):
        mask[node_info.row] = True
    return mask


def of_slots(ledger: Ledger, slots: Indexes) -> Indexes:
    table = ledger.devices.table
    return places(ledger).sums(np.bincount(table.place[slots], minlength=len(table.places)))


def selected(ledger: Ledger, query: DeviceQuery) -> Indexes:
    match = ledger.devices.matches.of
    return remembered(ledger, (selected, query), lambda: of_slots(ledger, match(query).selected))


def usable(ledger: Ledger, query: DeviceQuery) -> Indexes:
    match = ledger.devices.matches.of
    return remembered(ledger, (usable, query), lambda: of_slots(ledger, match(query).usable))


def free(ledger: Ledger, request: SubRequest, window: Window) -> Indexes:
    """For IDLE or FUTURE. Devices that cannot all be had at once still count each."""
    if request.admin:
        return usable(ledger, request.query)
    return places(ledger).sums(ledger.devices.matches.of(request.query).free_by_place(window))


def needed(ledger: Ledger, request: SubRequest) -> Indexes | int:
    return request.devices or np.maximum(selected(ledger, request.query), 1)


def with_plugin(ledger: Ledger, resource: str) -> Mask:
    """The nodes that have an extended resource from a device plugin."""

    def compute() -> Mask:
        codes = ledger.nodes.codes(
            lambda node: resource in node.allocatable and resource not in node.from_devices
        )
        return codes.where(bool)

    return ledger.nodes.memo((with_plugin, resource), compute)
