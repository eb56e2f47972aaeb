"""The parked tasks that wait for capacity, by class and queue, each list in the queue's order."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Mapping
from typing import NamedTuple

from berth.ledger.index.queue_usage import TaskShape
from berth.model.resources import accumulate
from berth.scheduler.state.heaps import SortKey
from berth.scheduler.state.wait_condition import CapacityInterest, CapacityWait
from berth.util.containers import MultiMap


class WaiterClass(NamedTuple):
    """One look at the nodes serves all tasks of a class, whatever their queues."""

    wait: CapacityWait
    shape: TaskShape
    borrows: bool


class Waiters:
    """A class goes by a number, since hashing the class itself is slow."""

    def __init__(self) -> None:
        self._numbers: dict[WaiterClass, int] = {}
        self._last_number = 0
        self.classes: dict[int, WaiterClass] = {}
        self._keys: dict[int, dict[str, list[SortKey]]] = {}
        self._runtimes: dict[int, dict[float, int]] = {}
        self.by_queue: MultiMap[str, int] = MultiMap()
        self.by_interest: MultiMap[CapacityInterest, int] = MultiMap()
        self.by_limit: MultiMap[str, int] = MultiMap()
        """By a queue with a limit, the classes that it holds up."""

    def queues_of(self, number: int) -> Collection[str]:
        return self._keys.get(number, _NOBODY).keys()

    def shortest_runtime(self, number: int) -> float:
        return min(self._runtimes.get(number, [0]))

    def after(self, number: int, queue: str, key: SortKey | None) -> SortKey | None:
        """The next of a class in a queue, or with no key the first."""
        keys = self._keys.get(number, _NOBODY).get(queue, ())
        index = bisect_right(keys, key) if key else 0
        return keys[index] if index < len(keys) else None

    def add(self, waiter_class: WaiterClass, queue: str, key: SortKey, runtime: float) -> None:
        if (number := self._numbers.get(waiter_class)) is None:
            number = self._numbers[waiter_class] = self._last_number = self._last_number + 1
            self.classes[number], self._keys[number] = waiter_class, {}
            self._runtimes[number] = {}
            self._index(number, 1)
        self.by_queue.add(queue, number)
        insort(self._keys[number].setdefault(queue, []), key)
        accumulate(self._runtimes[number], {runtime: 1})

    def remove(self, waiter_class: WaiterClass, queue: str, key: SortKey, runtime: float) -> None:
        number = self._numbers[waiter_class]
        accumulate(self._runtimes[number], {runtime: -1})
        keys = self._keys[number][queue]
        del keys[bisect_left(keys, key)]
        if not keys:
            del self._keys[number][queue]
            self.by_queue.discard(queue, number)
        if not self._keys[number]:
            self._index(number, -1)
            del self._keys[number], self.classes[number], self._numbers[waiter_class]
            del self._runtimes[number]

    def _index(self, number: int, sign: int) -> None:
        wait = self.classes[number].wait
        self.by_interest.apply(wait.interest, number, sign)
        for name in wait.limited_by:
            self.by_limit.apply(name, number, sign)


_NOBODY: Mapping[str, list[SortKey]] = {}
