"""The tree of queues, and what is charged to each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from berth.ledger.charges import Charge
from berth.model.queues import Queue
from berth.model.resources import NOTHING, Resources, accumulate, total
from berth.model.tasks import DEFAULT_QUEUE
from berth.util.store import Store

Totals = Mapping[str, Resources]

_IMPLICIT = Queue(uid="", name=DEFAULT_QUEUE)


class QueueUsage:
    """Totals are kept by the queue that is charged directly; ancestors sum them when asked."""

    def __init__(self) -> None:
        self.objects: Store[Queue] = Store()
        self._from_idle, self._from_future, self._pipelined, self._pending = (
            defaultdict[str, dict[str, int]](dict) for _ in range(4)
        )
        self.from_idle: Totals = MappingProxyType(self._from_idle)
        self.from_future: Totals = MappingProxyType(self._from_future)
        self.pipelined: Totals = MappingProxyType(self._pipelined)
        self.pending: Totals = MappingProxyType(self._pending)
        self._rebuild_tree()

    def _rebuild_tree(self) -> None:
        self._by_name = {DEFAULT_QUEUE: _IMPLICIT}
        # Berth's own Queue goes last, to win over a foreign one of the same name.
        for queue in sorted(self.objects, key=lambda each: each.group == _IMPLICIT.group):
            self._by_name[queue.name] = queue
        self._problems: dict[str, str] = {}
        self._ancestors = {name: self._path(name) for name in self._by_name}
        self._subtree: dict[str, list[str]] = {name: [] for name in self._by_name}
        self._children: dict[str, list[str]] = {name: [] for name in ("", *self._by_name)}
        for name, path in sorted(self._ancestors.items()):
            self._children[path[-2] if len(path) > 1 else ""].append(name)
            for ancestor in path:
                self._subtree[ancestor].append(name)
        self.by_name: Mapping[str, Queue] = MappingProxyType(self._by_name)
        self.problems: Mapping[str, str] = MappingProxyType(self._problems)
        self.ancestors: Mapping[str, tuple[str, ...]] = MappingProxyType(self._ancestors)
        """Each queue and its ancestors, from the top down."""
        self.subtree: Mapping[str, Sequence[str]] = MappingProxyType(self._subtree)
        """Each queue and its descendants."""
        self.children: Mapping[str, Sequence[str]] = MappingProxyType(self._children)

    def admits(self, name: str, namespace: str) -> bool:
        for each in self._ancestors.get(name, ()):
            if not self._by_name[each].admits(namespace):
                return False
        return name in self._ancestors

    def sum(self, totals: Totals, name: str) -> Resources:
        subtree = self._subtree[name]
        if len(subtree) == 1:
            return totals.get(name, NOTHING)
        return total(totals.get(each, NOTHING) for each in subtree)

    def _apply(self, charge: Charge, sign: int) -> None:
        # A booking is charged from its start; a starved pod's hold, like any promise, at once.
        amounts = charge.from_future
        if not charge.from_idle and not charge.is_reservation:
            amounts = charge.from_start or amounts
            accumulate(self._pipelined[charge.queue], amounts, sign)
        accumulate(self._from_idle[charge.queue], charge.from_idle, sign)
        accumulate(self._from_future[charge.queue], amounts, sign)

    def _apply_pending(self, queue: str, requests: Resources, sign: int) -> None:
        accumulate(self._pending[queue], requests, sign)

    def _path(self, name: str) -> tuple[str, ...]:
        path = [name]
        while True:
            queue = self._by_name[path[-1]]
            if queue.problem:
                self._problems[name] = f"queue {queue.name}: {queue.problem}"
            elif not queue.parent:
                return tuple(reversed(path))
            elif queue.parent in path:
                cycle = " -> ".join([*path, queue.parent])
                self._problems[name] = f"its parents form a cycle: {cycle}"
            elif queue.parent not in self._by_name:
                self._problems[name] = f"the parent of {queue.name}, {queue.parent}, does not exist"
            else:
                path.append(queue.parent)
                continue
            return (name,)
