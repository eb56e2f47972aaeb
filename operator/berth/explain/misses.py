"""The nodes that come nearest to fitting a task, and who has the devices that it lacks there."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from berth.explain import devices
from berth.explain.devices import DeviceUse, DeviceView, UseState
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.resources import Resources, excess, is_extended
from berth.model.tasks import Task
from berth.placement import resources
from berth.placement.base import View
from berth.placement.devices.allocator import Terms
from berth.placement.devices.filter import DeviceFilter
from berth.placement.filter import PodFilter

_NEAREST = 3
_MOST_SEARCHED = 64


class Occupant(NamedTuple):
    pod: Pod
    queue: str
    until: float
    """When it is expected to be gone, or NEVER."""


class NearMiss(NamedTuple):
    node: str
    short: Resources
    """Without DRA devices, whose amounts do not tell what is lacking."""
    taken: tuple[DeviceView, ...] = ()
    """If it lacks free devices, those that are in the way."""
    occupants: tuple[Occupant, ...] = ()
    """The pods there that have some of what it lacks, the first to go first."""


def nearest(ledger: Ledger, pod_filter: PodFilter) -> tuple[NearMiss, ...]:
    """Of the nodes that fail only on resources, those that lack the least of the request."""
    requests = pod_filter.task.requests
    free = resources.free(ledger.nodes, requests, View.FUTURE)
    allowed: Mask = pod_filter.allowed(View.FUTURE, pod_filter.eligible)
    if pod_filter.devices:
        allowed = allowed & pod_filter.devices.possible()
    # Prefer nodes whose allocatable covers the request: the others can never fit it.
    if (large := resources.could_ever_fit(ledger, requests, allowed)).any():
        allowed = large
    lacking = np.sum([(1 - free[name] / n).clip(0) for name, n in requests.items() if n], axis=0)
    rows = sorted(
        map(int, np.flatnonzero(allowed)), key=lambda row: (lacking[row], ledger.nodes.at(row).name)
    )

    def misses() -> Iterator[NearMiss]:
        for node_info in map(ledger.nodes.at, rows[:_MOST_SEARCHED]):
            short = excess(requests, {name: int(free[name][node_info.row]) for name in free})
            miss = NearMiss(node_info.name, short)
            if pod_filter.devices is None:
                yield miss
            elif found := _with_devices(ledger, pod_filter.devices, node_info, miss):
                yield found

    return tuple(
        each._replace(occupants=_occupants(ledger, each, requests))
        for each in islice(misses(), _NEAREST)
    )


def mark_planned(
    misses: Iterable[NearMiss], is_planned: Callable[[Task], bool]
) -> tuple[NearMiss, ...]:
    """Mark the uses by tasks that have no devices in the real cluster."""

    def marked(use: DeviceUse) -> DeviceUse:
        planned = use.holders and all(map(is_planned, use.holders))
        return use._replace(state=UseState.PLANNED) if planned else use

    return tuple(
        miss._replace(taken=tuple(e._replace(uses=tuple(map(marked, e.uses))) for e in miss.taken))
        for miss in misses
    )


def _occupants(ledger: Ledger, miss: NearMiss, requests: Resources) -> tuple[Occupant, ...]:
    lacking = {*miss.short, *(filter(is_extended, requests) if miss.taken else ())}
    found = (
        Occupant(pod, charge.queue, charge.end if pod.deleted is None else pod.deleted)
        for charge in ledger.nodes.by_name[miss.node].charges.values()
        if isinstance(pod := charge.task, Pod) and pod.node and not lacking.isdisjoint(pod.requests)
    )
    return tuple(sorted(found, key=lambda each: (each.until, each.pod.path)))


def _with_devices(
    ledger: Ledger, device_filter: DeviceFilter, node_info: NodeInfo, miss: NearMiss
) -> NearMiss | None:
    """None if the node would not have the devices even if all were free."""
    assert node_info.node is not None
    counted = node_info.node.from_devices
    miss = miss._replace(short={k: n for k, n in miss.short.items() if k not in counted})
    if device_filter.allocate(node_info, Terms(FUTURE)) is not None:
        return miss if miss.short else None
    usage, wanted = ledger.devices.usage, device_filter.wanted_on(node_info.node)
    keys = {key for each in wanted for key in usage.keys_on(each)}
    if device_filter.allocate(node_info, Terms(FUTURE, without=keys)) is None:
        return miss if any(map(is_extended, miss.short)) else None  # A device plugin's.
    taken = devices.views(ledger, usage.load(wanted, FUTURE).busy & wanted)
    return miss._replace(taken=taken)
