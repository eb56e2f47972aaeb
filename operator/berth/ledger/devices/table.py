"""All devices as columns of NumPy arrays, so that a request is counted on all nodes at once."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.inventory import DeviceInventory
from berth.ledger.devices.pools import Pool, PoolDevice
from berth.ledger.devices.usage import DeviceUsage
from berth.ledger.devices.window import FUTURE, IDLE, Window
from berth.model import cel
from berth.model.devices import DeviceId, Reach

Indexes = NDArray[np.intp]

UNKNOWN, TRUE, FALSE, ERROR = range(4)
_MOST_EXPRESSIONS = 1024
_DEAD_NUMBERS = 64


class State(NamedTuple):
    """Of each device, in one window."""

    free: NDArray[np.bool_]
    """It can be taken whole, or if it is shareable, for a share that is small enough."""
    fill: NDArray[np.float32]
    taken: dict[str, NDArray[np.float64]]
    """By capacity."""


class DeviceTable:
    """A cache of the inventory and the usage. It catches up when it is read."""

    def __init__(self, inventory: DeviceInventory, usage: DeviceUsage) -> None:
        self._inventory, self._usage = inventory, usage
        self._kinds_kept = 0
        self._reset()

    def _reset(self) -> None:
        self.slot_of: dict[DeviceId, int] = {}
        self.devices: list[PoolDevice | None] = []
        self._spare: list[int] = []
        self.places: dict[Reach | None, int] = {None: 0}
        """A number for each reach."""
        self.place: Indexes = np.zeros(0, np.intp)
        self.models: list[PoolDevice | None] = [None]
        """One device of each kind. A kind is alike in all but attributes, counters and reach."""
        self._kinds: dict[Hashable, int] = {}
        self.kind: Indexes = np.zeros(0, np.intp)
        self._verdicts: dict[str, NDArray[np.int8]] = {}
        self._states = {each: _empty_state() for each in (IDLE, FUTURE)}
        self._stale: dict[Window, set[DeviceId]] = {each: set() for each in self._states}
        self._versions: Indexes = np.zeros(1, np.intp)
        self.memo: dict[Hashable, Any] = {}
        """For what depends on the inventory. It is emptied when that changes."""
        self.large_memo: dict[Hashable, Any] = {}
        """The same, for values that have arrays as long as the table."""

    def verdicts(self, expression: str, slots: Indexes) -> NDArray[np.int8]:
        """A selector's answer for each of these. It is asked only of devices that are new to it."""
        if (column := self._verdicts.get(expression)) is None:
            if len(self._verdicts) >= _MOST_EXPRESSIONS:
                del self._verdicts[next(iter(self._verdicts))]
            column = self._verdicts[expression] = np.zeros(len(self.devices), np.int8)
        for slot in slots[column[slots] == UNKNOWN].tolist():
            column[slot] = _verdict(cel.evaluate(expression, self.at(slot).device))
        return column[slots]

    def at(self, slot: int) -> PoolDevice:
        found = self.devices[slot]
        assert found is not None
        return found

    def state(self, window: Window) -> State:
        """For IDLE or FUTURE."""
        self._take_touched()
        state, stale = self._states[window], self._stale[window]
        if stale:
            for slot, free, fill, taken in self._rows(stale, window):
                state.free[slot], state.fill[slot] = free, fill
                for name, amount in taken.items():
                    if name not in state.taken:
                        state.taken[name] = np.zeros(len(self.devices))
                    state.taken[name][slot] = amount
            stale.clear()
        return state

    def versions(self) -> Indexes:
        """For each place, a number that grows whenever the use of a device there changes."""
        self._take_touched()
        return self._versions

    def _rows(
        self, devices: set[DeviceId], window: Window
    ) -> Iterator[tuple[int, bool, float, dict[str, int]]]:
        """Each counter set is loaded by itself, so a row does not depend on what else is stale."""
        by_id, loads = self._inventory.by_id, {}
        for device in devices & self.slot_of.keys():
            found = by_id[device]
            if (group := found.counter_sets or device) not in loads:
                loads[group] = self._usage.load([device], window)
            load, shareable = loads[group], found.device.shareable
            names = found.device.capacity if shareable else ()
            taken = {name: load.taken.get((device, name), 0) for name in names}
            free = load.admits(found, () if shareable else None)
            yield self.slot_of[device], free, load.fill(found), taken

    def _take_touched(self) -> None:
        if touched := self._usage._touched:
            devices = self._inventory.with_siblings(touched & self.slot_of.keys())
            touched.clear()
            for stale in self._stale.values():
                stale |= devices
            for device in devices:
                self._versions[self.place[self.slot_of[device]]] += 1

    def _changed(self) -> None:
        """The numbers of places and kinds are not reused, so start afresh once most are dead."""
        inventory = self._inventory
        live = len(inventory.on_node.members) + len(inventory.remote.members)
        if max(len(self.places), len(self.models)) > 2 * live + _DEAD_NUMBERS + self._kinds_kept:
            self._reset()
            for each in inventory.by_id.values():
                self._add(each)
            self._kinds_kept = len(self.models)
            for state in self._states.values():
                state.free[:] = True
        self.memo.clear()
        self.large_memo.clear()

    def _replace(self, old: Pool | None, new: Pool | None) -> None:
        for each in old.devices if old else ():
            slot = self.slot_of.pop(each.device.id)
            self.devices[slot], self.kind[slot], self.place[slot] = None, 0, 0
            self._spare.append(slot)
        slots = [self._add(each) for each in (new.devices if new else ())]
        for column in self._verdicts.values():
            column[slots] = UNKNOWN
        for state in self._states.values():
            state.free[slots], state.fill[slots] = True, 0
            for taken in state.taken.values():
                taken[slots] = 0

    def _add(self, found: PoolDevice) -> int:
        if not self._spare:
            self._grow()
        device, slot = found.device, self._spare.pop()
        self.slot_of[device.id], self.devices[slot] = slot, found
        self.place[slot] = self.places.setdefault(device.reach, len(self.places))
        if len(self.places) > len(self._versions):
            self._versions = np.pad(self._versions, (0, len(self._versions)))
        traits = device.id.driver, device.shareable, tuple(device.capacity.items()), found.taints
        key = *traits, bool(found.draws), found.weight, found.resources, found.problem
        if key not in self._kinds:
            self._kinds[key] = len(self.models)
            self.models.append(found)
        self.kind[slot] = self._kinds[key]
        if found.draws or device.id in self._usage._uses:
            self._usage._touched.add(device.id)
        return slot

    def _grow(self) -> None:
        size = len(self.devices)
        more = max(64, size // 8)
        self._spare.extend(reversed(range(size, size + more)))
        self.devices.extend([None] * more)
        self.place, self.kind = np.pad(self.place, (0, more)), np.pad(self.kind, (0, more))
        self._verdicts = {key: np.pad(each, (0, more)) for key, each in self._verdicts.items()}
        for window, (free, fill, taken) in self._states.items():
            padded = {name: np.pad(each, (0, more)) for name, each in taken.items()}
            self._states[window] = State(np.pad(free, (0, more)), np.pad(fill, (0, more)), padded)

    def _check_caches(self) -> Iterator[tuple[object, bool]]:
        yield "slots", self.slot_of.keys() == self._inventory.by_id.keys()
        for device in list(self.slot_of):
            for window in self._states:
                for slot, free, fill, taken in self._rows({device}, window):
                    state = self.state(window)
                    cached = {k: state.taken[k][slot] if k in state.taken else 0 for k in taken}
                    same = (state.free[slot], state.fill[slot]) == (free, np.float32(fill))
                    yield device, same and cached == {k: float(n) for k, n in taken.items()}


def _empty_state() -> State:
    return State(np.zeros(0, np.bool_), np.zeros(0, np.float32), {})


def _verdict(answer: bool | str) -> int:
    return TRUE if answer is True else FALSE if answer is False else ERROR
