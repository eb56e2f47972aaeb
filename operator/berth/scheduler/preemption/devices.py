"""Where amounts mislead about devices: victims that free one only together, and its true charge."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from berth.ledger.devices.window import FUTURE
from berth.ledger.ledger import Ledger
from berth.model.resources import total
from berth.placement import resources
from berth.placement.base import View
from berth.placement.devices.allocator import Terms
from berth.placement.filter import PodFilter
from berth.scheduler.preemption.cost import TotalCost, of_all
from berth.scheduler.preemption.victims import VictimGroup
from berth.util.containers import MultiMap

_NODES_SIZED = 16


def by_device(ledger: Ledger, groups: list[VictimGroup]) -> list[VictimGroup]:
    """Those on the device that costs least to clear come first. Empty if none shares a device."""
    on: MultiMap[Hashable, VictimGroup] = MultiMap()
    for group in groups:
        for charge in filter(None, (ledger.charges.get(task.uid) for task in group.tasks)):
            for device in ledger.devices.usage.devices_of(charge):
                found = ledger.devices.inventory.by_id.get(device)
                on.add((found and found.counter_sets) or device, group)
    if all(len(each) < 2 for each in on.members.values()):
        return []
    devices = sorted(on.members.values(), key=lambda each: TotalCost.of([g.cost for g in each], 0))
    return list(dict.fromkeys((*(group for each in devices for group in each), *groups)))


def by_shared_claim(ledger: Ledger, groups: list[VictimGroup]) -> list[VictimGroup]:
    """Join the lone pods that share claims, since their queue is charged until the last is gone."""
    lone = {each.tasks[0].uid: each for each in groups if not (each.gang or each.hold)}
    users, joined = ledger.devices.usage.users, dict[VictimGroup, VictimGroup | None]()

    def sharing(uid: str) -> set[str]:
        needs = ledger.charges[uid].task.devices
        return {each for claim in (needs.claims if needs else ()) for each in users[claim.key]}

    for uid, group in lone.items():
        if group in joined or len(uids := sharing(uid)) < 2 or not uids <= lone.keys():
            continue
        parts = [lone[each] for each in sorted(uids)]
        if all(sharing(each) <= uids for each in uids) and len({e.queue for e in parts}) == 1:
            held = total(each.held for each in parts)
            joined |= dict.fromkeys(parts)
            joined[group] = replace(
                group,
                tasks=tuple(each.tasks[0] for each in parts),
                cost=of_all([each.cost for each in parts]),
                held=held,
                frees=held,
                budgets=total(each.disrupts for each in parts),
            )
    kept = filter(None, (joined.get(each, each) for each in groups))
    return sorted(kept, key=lambda each: each.cost)


def at_actual_size(ledger: Ledger, pod_filter: PodFilter) -> Iterator[PodFilter]:
    """The task with what its devices come to on a node where only a limit is in its way."""
    task, devices = pod_filter.task, pod_filter.devices
    if devices is None or ledger.queue_of(task) not in ledger.queues.limits:
        return
    free = resources.free(ledger.nodes, task.requests, View.FUTURE)
    for row in np.flatnonzero(pod_filter.nodes(View.FUTURE, free))[:_NODES_SIZED].tolist():
        if found := devices.allocate(ledger.nodes.at(row), Terms(FUTURE, unlimited=True)):
            amounts, _ = ledger.devices.amounts(task, task.stated_requests, found)
            if amounts != task.requests:
                there = np.arange(ledger.nodes.size) == row
                yield PodFilter(ledger, replace(task, requests=amounts), there)
            return
