"""One node's charges and their sums, in exact integers."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from berth.ledger.charges import Charge
from berth.model.flavors import PLAIN_NODES
from berth.model.objects import Node
from berth.model.resources import NOTHING, Resources, accumulate
from berth.model.times import NEVER


class NodeInfo:
    """A node and its charges. Either may be missing, since pods may be seen before their node."""

    __slots__ = (
        "_charges",
        "_from_future",
        "_from_idle",
        "_held_ahead",
        "charges",
        "from_future",
        "from_idle",
        "held_ahead",
        "name",
        "node",
        "node_set",
        "row",
    )

    def __init__(self, name: str, row: int) -> None:
        self.name = name
        self.row = row
        self.node: Node | None = None
        self.node_set = PLAIN_NODES
        self._charges: dict[str, Charge] = {}
        self.charges: Mapping[str, Charge] = MappingProxyType(self._charges)
        self._held_ahead: dict[str, Charge] = {}
        self.held_ahead: Mapping[str, Charge] = MappingProxyType(self._held_ahead)
        self._from_idle: dict[str, int] = {}
        self.from_idle: Mapping[str, int] = MappingProxyType(self._from_idle)
        self._from_future: dict[str, int] = {}
        self.from_future: Mapping[str, int] = MappingProxyType(self._from_future)

    @property
    def allocatable(self) -> Resources:
        return self.node.allocatable if self.node else NOTHING

    @property
    def is_only_booked(self) -> bool:
        """Whether all that is held ahead here is booked."""
        return all(each.is_reservation for each in self._held_ahead.values())

    def _apply(self, charge: Charge, sign: int) -> None:
        from_idle, from_future = charge.from_idle, charge.from_future
        if charge.overlap:
            from_idle, from_future = charge.on_node(from_idle), charge.on_node(from_future)
        accumulate(self._from_idle, from_idle, sign)
        accumulate(self._from_future, from_future, sign)
        uid = charge.task.uid
        if sign < 0:
            del self._charges[uid]
            self._held_ahead.pop(uid, None)
        else:
            self._charges[uid] = charge
            if charge.from_start:
                self._held_ahead[uid] = charge

    def idle(self) -> dict[str, int]:
        return {
            name: amount - self._from_idle.get(name, 0) for name, amount in self.allocatable.items()
        }

    def overcommitted(self, requests: Resources) -> bool:
        """Whether more is promised than the node will have, of any of these resources."""
        allocatable = self.allocatable
        return any(self._from_future.get(name, 0) > allocatable.get(name, 0) for name in requests)

    def future(self, until: float = NEVER) -> dict[str, int]:
        """What is free once the releasing pods are gone, and stays so from then to `until`.

        With -NEVER, nothing that is held ahead counts.
        """
        free = {
            name: amount - self._from_future.get(name, 0)
            for name, amount in self.allocatable.items()
        }
        if self._held_ahead:
            for start, booked in self._starts(before=until):
                _narrow(free, self.free_at(start, grace=booked))
        return free

    def free_during(self, start: float, end: float, *, grace: bool = False) -> dict[str, int]:
        free = self.free_at(start, grace=grace)
        for other, _ in self._starts(before=end):
            if other is None or other > start:
                _narrow(free, self.free_at(other, grace=grace))
        return free

    def free_at(self, time: float | None, *, grace: bool = False) -> dict[str, int]:
        """What is expected to be free at a time. With None, only borrowers count as gone."""
        free = dict(self.allocatable)
        due = (e for e in self._held_ahead.values() if e.victims and (e.start or 0) <= (time or 0))
        evicted = {uid for each in due for uid in each.victims}
        for uid, charge in self._charges.items():
            if not (
                (uid in evicted and time is not None) or charge.is_absent_at(time, grace=grace)
            ):
                for name, amount in charge.on_node(charge.from_start or charge.from_future).items():
                    free[name] = free.get(name, 0) - amount
        return free

    def _starts(self, before: float) -> Iterator[tuple[float | None, bool]]:
        """The start of each hold ahead, and whether it is a booking's, which cannot start late."""
        for start, booked in {
            (each.start, each.is_reservation) for each in self._held_ahead.values()
        }:
            if (start or 0) < before:
                yield start, booked


def _narrow(free: dict[str, int], other: Resources) -> None:
    for name, amount in free.items():
        free[name] = min(amount, other[name])
