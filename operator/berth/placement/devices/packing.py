"""Packing devices: used ones first, then those on used nodes, and small ones before large.

The same order chooses the node, by a score, and then the devices on it.
"""

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.load import Load
from berth.ledger.devices.matches import Match, Offer
from berth.ledger.devices.pools import PoolDevice
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.node_table import Scores
from berth.ledger.ledger import Ledger
from berth.model.claims import DeviceNeeds, Request, SubRequest
from berth.model.devices import qualified
from berth.model.resources import MEMORY
from berth.placement.devices import counts

# Each outweighs all that follow it.
_ALTERNATIVE, _OPENS, _EMPTY, _SIZE, _LEFT_ON_DEVICE = 1.0, 0.5, 0.25, 0.125, 0.02
FRAGMENTATION = 0.06
"""What is left for the fragmentation score."""
_LEFT_ON_NODE = 0.002


def rank(found: PoolDevice, load: Load) -> tuple[float, ...]:
    """Among a node's devices, the least is taken first."""
    fill = load.fill(found)
    return bool(found.device.binding_conditions), found.weight, not fill, size(found), -fill


def size(found: PoolDevice) -> int:
    """Its memory, or else all its capacities."""
    capacity = found.device.capacity
    memory = capacity.get(qualified(MEMORY, found.device.id.driver))
    return memory.value if memory else sum(each.value for each in capacity.values())


def costs(ledger: Ledger, needs: DeviceNeeds) -> Scores:
    """For each node, how badly the task's devices would pack there: the mean of its requests."""
    requests = [each for need in needs.claims for each in need.spec.requests]
    requests += ((each,) for each in needs.extended)
    parts = [_of_request(ledger, each) for each in requests]
    return np.asarray(sum(parts, np.zeros(ledger.nodes.size)) / max(len(parts), 1), np.float32)


def _of_request(ledger: Ledger, request: Request) -> NDArray[np.float64]:
    """A node is judged by the first alternative that it has enough for."""
    result = _of_alternative(ledger, request[-1])
    for each in request[-2::-1]:
        enough = counts.free(ledger, each, FUTURE) >= counts.needed(ledger, each)
        result = np.where(enough, _of_alternative(ledger, each), result + _ALTERNATIVE)
    return result


def _of_alternative(ledger: Ledger, request: SubRequest) -> NDArray[np.float64]:
    table, match = ledger.devices.table, ledger.devices.matches.of(request.query)
    names = (name for each in match.offers.values() for name in each.model.resources)
    cost = _of_nodes(ledger, next(iter(match.least), None) or next(names, ""))
    sizes = ledger.devices.matches.remembered((size, request.query), lambda: _size_costs(match))
    if not len(sizes):
        return cost
    state = table.state(FUTURE)
    (free,) = match.free(state).nonzero()
    fill = state.fill[match.usable[free]]
    by_device = sizes[free] + _OPENS * (fill == 0) + _LEFT_ON_DEVICE * (1 - fill)
    by_place = np.full(len(table.places), _OPENS + _SIZE + _LEFT_ON_DEVICE)
    np.minimum.at(by_place, match.places[free], by_device)
    return np.asarray(cost + counts.places(ledger).least(by_place))


def _of_nodes(ledger: Ledger, resource: str) -> NDArray[np.float64]:
    column = ledger.nodes.column(resource)
    left = column.future / np.maximum(column.allocatable, 1)
    return np.asarray(_EMPTY * (left >= 1) + _LEFT_ON_NODE * left)


def _size_costs(match: Match) -> NDArray[np.float64]:
    """For each usable device. It is empty if they are all whole and of one size."""

    def key(offer: Offer) -> tuple[int, int]:
        return offer.model.weight, size(offer.model)

    ranks = sorted({key(each) for each in match.offers.values()})
    divided = any(e.model.draws or e.consumed is not None for e in match.offers.values())
    if len(ranks) < 2 and not divided:
        return np.zeros(0)
    return match.of_usable(lambda offer: _SIZE * ranks.index(key(offer)) / max(len(ranks) - 1, 1))
