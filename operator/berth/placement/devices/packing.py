"""Packing devices: used ones first, then those on used nodes, and small ones before large.

The same order chooses the node, by a score, and then the devices on it. A node is passed over,
even for an empty one, if the task would leave its devices without cpu or memory.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.load import Load
from berth.ledger.devices.matches import Match, Offer
from berth.ledger.devices.pools import PoolDevice
from berth.ledger.devices.table import Indexes, State
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.node_table import Amounts, Scores
from berth.ledger.ledger import Ledger
from berth.model.claims import Request, SubRequest
from berth.model.devices import qualified
from berth.model.resources import MEMORY
from berth.model.tasks import Task
from berth.placement.devices import counts
from berth.placement.fragmentation import WorkloadProfile

# Each outweighs all that follow it.
_ALTERNATIVE, _OPENS = 1.2, 0.6
_STRANDS = 0.22
"""For one device stranded, or one less, and no more than that."""
_EMPTY = _STRANDS / 4
_SIZE, _LEFT_ON_DEVICE, _LEFT_ON_NODE = 0.03, 0.02, 0.002
FRAGMENTATION = 0.02
"""For the fragmentation score of the other extended resources."""
_WORST = _OPENS + _SIZE + _LEFT_ON_DEVICE


def rank(found: PoolDevice, load: Load) -> tuple[float, ...]:
    """Among a node's devices, the least is taken first."""
    fill = load.fill(found)
    return bool(found.device.binding_conditions), found.weight, not fill, size(found), -fill


def size(found: PoolDevice) -> int:
    """Its memory, or else all its capacities."""
    capacity = found.device.capacity
    memory = capacity.get(qualified(MEMORY, found.device.id.driver))
    return memory.value if memory else sum(each.value for each in capacity.values())


def resources(ledger: Ledger, task: Task) -> list[str]:
    """Those that the task can get only as DRA devices. `costs` is their fragmentation score."""
    inventory = ledger.devices.inventory
    return [e for e in task.requests if e in inventory.served_by and not inventory.has_plugin(e)]


def costs(ledger: Ledger, task: Task, profile: WorkloadProfile) -> Scores:
    """For each node, how badly the task's devices would pack there: the mean of its requests."""
    assert task.devices is not None
    requests = [each for need in task.devices.claims for each in need.spec.requests]
    requests += ((each,) for each in task.devices.extended)
    cost = partial(_of_alternative, ledger, task, profile)
    result = np.zeros(ledger.nodes.size, np.float32)
    for each in requests:
        result += _of_request(ledger, each, cost) / len(requests)
    return result


def _of_request(ledger: Ledger, request: Request, cost: Callable[[SubRequest], Scores]) -> Scores:
    """A node is judged by the first alternative that it has enough for."""
    result = cost(request[-1])
    for each in request[-2::-1]:
        enough = counts.free(ledger, each, FUTURE) >= counts.needed(ledger, each)
        result = np.where(enough, cost(each), result + _ALTERNATIVE)
    return result


def _of_alternative(
    ledger: Ledger, task: Task, profile: WorkloadProfile, request: SubRequest
) -> Scores:
    match = ledger.devices.matches.of(request.query)
    names = (name for each in match.offers.values() for name in each.model.resources)
    resource = next(iter(match.least), None) or next(names, "")
    column = ledger.nodes.column(resource)
    cost: Scores = column.future.astype(np.float32)
    cost *= ledger.nodes.memo((costs, resource), lambda: _cost_per_unit(column.allocatable))
    cost += np.float32(_EMPTY) * (column.future >= column.allocatable)
    demand = profile.demand(resource) if resource in task.requests else None
    if demand and (stranded := demand.stranding(ledger.nodes, task.requests)) is not None:
        cost += _STRANDS * stranded.clip(-1, 1)
    sizes = ledger.devices.matches.remembered((size, request.query), lambda: _size_costs(match))
    if len(sizes):
        of_devices = partial(_of_devices, match, sizes, ledger.devices.table.state(FUTURE))
        cost += counts.places(ledger).least(match.by_place(costs, of_devices, np.minimum, _WORST))
    return cost


def _cost_per_unit(allocatable: Amounts) -> Scores:
    return np.asarray(_LEFT_ON_NODE / np.maximum(allocatable, 1), np.float32)


def _of_devices(
    match: Match, sizes: NDArray[np.float64], state: State, positions: Indexes
) -> NDArray[np.float64]:
    fill = state.fill[match.usable[positions]]
    cost = sizes[positions] + _OPENS * (fill == 0) + _LEFT_ON_DEVICE * (1 - fill)
    return np.where(match.free(state, positions), cost, _WORST)


def _size_costs(match: Match) -> NDArray[np.float64]:
    """For each usable device. It is empty if they are all whole and of one size."""

    def key(offer: Offer) -> tuple[int, int]:
        return offer.model.weight, size(offer.model)

    ranks = sorted({key(each) for each in match.offers.values()})
    divided = any(e.model.draws or e.consumed is not None for e in match.offers.values())
    if len(ranks) < 2 and not divided:
        return np.zeros(0)
    return match.of_usable(lambda offer: _SIZE * ranks.index(key(offer)) / max(len(ranks) - 1, 1))
