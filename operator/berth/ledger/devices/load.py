"""How much of some devices and their counters is taken, and what more they admit."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from berth.ledger.devices.pools import PoolDevice
from berth.model.claims import Quantities
from berth.model.devices import DeviceId
from berth.model.resources import accumulate

WHOLE = ""
"""In place of a capacity's name: the device is held whole."""


class Taking(NamedTuple):
    device: DeviceId
    amounts: Mapping[Hashable, int]
    opens: bool
    is_first: bool


class Load(NamedTuple):
    """The most that is taken at any moment of a window."""

    taken: dict[Hashable, int]
    """By counter, or by device and capacity."""
    busy: set[DeviceId]
    """In use at some moment."""
    open: set[DeviceId]
    """In use at every moment, so that one more share draws on no counter."""

    def admits(self, found: PoolDevice, consumed: Quantities | None) -> bool:
        """Whether the device can be taken whole, or for this share."""
        device, taken = found.device, self.taken
        if device.id in self.busy and (consumed is None or (device.id, WHOLE) in taken):
            return False
        for name, amount in consumed or ():
            whole = device.capacity[name].value if name in device.capacity else amount
            if taken.get((device.id, name), 0) + amount > whole:
                return False
        draws = () if device.id in self.open else found.draws
        return all(taken.get(counter, 0) + amount <= whole for counter, amount, whole in draws)

    def take(self, found: PoolDevice, consumed: Quantities | None) -> Taking:
        """Count one more result, at every moment."""
        device = found.device.id
        amounts: dict[Hashable, int] = {(device, k): n for k, n in takes(consumed).items()}
        if opens := device not in self.open:
            amounts |= {counter: amount for counter, amount, _ in found.draws}
        taking = Taking(device, amounts, opens, device not in self.busy)
        accumulate(self.taken, amounts)
        self.open.add(device)
        self.busy.add(device)
        return taking

    def give_back(self, taking: Taking) -> None:
        accumulate(self.taken, taking.amounts, -1)
        if taking.opens:
            self.open.remove(taking.device)
        if taking.is_first:
            self.busy.remove(taking.device)

    def fill(self, found: PoolDevice) -> float:
        """How full the device is, or the one that it is a partition of, from 0 to 1."""
        device, taken = found.device, self.taken.get
        parts = [taken(counter, 0) / whole for counter, _, whole in found.draws if whole]
        if parts:
            return sum(parts) / len(parts)
        if device.id not in self.busy:
            return 0
        shares = (taken((device.id, k), 0) / e.value for k, e in device.capacity.items() if e.value)
        return max(*shares, 1e-6, 0)


def takes(consumed: Quantities | None) -> Mapping[str, int]:
    return {WHOLE: 1} if consumed is None else dict(consumed)
