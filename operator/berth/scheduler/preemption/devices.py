"""Ordering victims by the device that they are on, since freeing a device takes all its shares."""

from collections.abc import Hashable

from berth.ledger.ledger import Ledger
from berth.scheduler.preemption.cost import TotalCost
from berth.scheduler.preemption.victims import VictimGroup
from berth.util.containers import MultiMap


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
