"""The tree of queues, and what is charged to each."""

from collections import defaultdict

from berth.ledger.charges import Charge
from berth.model.pods import DEFAULT_QUEUE
from berth.model.queues import Queue
from berth.model.resources import NOTHING, Resources, accumulate, total
from berth.util.store import Store

Totals = defaultdict[str, dict[str, int]]

_IMPLICIT = Queue(uid="", name=DEFAULT_QUEUE)


class QueueUsage:
    """Totals are kept by the queue that is charged directly; ancestors sum them when asked."""

    def __init__(self) -> None:
        self.objects: Store[Queue] = Store()
        self.from_idle: Totals = defaultdict(dict)
        self.from_future: Totals = defaultdict(dict)
        self.pipelined: Totals = defaultdict(dict)
        self.pending: Totals = defaultdict(dict)
        self.rebuild_tree()

    def rebuild_tree(self) -> None:
        self.by_name = {DEFAULT_QUEUE: _IMPLICIT}
        # Berth's own Queue goes last, to win over a foreign one of the same name.
        for queue in sorted(self.objects, key=lambda each: each.group == _IMPLICIT.group):
            self.by_name[queue.name] = queue
        self.problems: dict[str, str] = {}
        self.ancestors = {name: self._path(name) for name in self.by_name}
        """Each queue and its ancestors, from the top down."""
        self.subtree: dict[str, list[str]] = {name: [] for name in self.by_name}
        """Each queue and its descendants."""
        self.children: dict[str, list[str]] = {name: [] for name in ("", *self.by_name)}
        for name, path in sorted(self.ancestors.items()):
            self.children[path[-2] if len(path) > 1 else ""].append(name)
            for ancestor in path:
                self.subtree[ancestor].append(name)

    def admits(self, name: str, namespace: str) -> bool:
        for each in self.ancestors.get(name, ()):
            if not self.by_name[each].admits(namespace):
                return False
        return name in self.ancestors

    def sum(self, totals: Totals, name: str) -> Resources:
        family = self.subtree[name]
        if len(family) == 1:
            return totals.get(name, NOTHING)
        return total(totals.get(each, NOTHING) for each in family)

    def apply(self, charge: Charge, sign: int) -> None:
        # A booking is charged from its start; a starved task's hold, like any promise, at once.
        later = (
            charge.from_future if charge.pod.template else charge.from_start or charge.from_future
        )
        accumulate(self.from_idle[charge.queue], charge.from_idle, sign)
        accumulate(self.from_future[charge.queue], later, sign)
        if not charge.from_idle and not charge.pod.template:
            accumulate(self.pipelined[charge.queue], later, sign)

    def apply_pending(self, queue: str, requests: Resources, sign: int) -> None:
        accumulate(self.pending[queue], requests, sign)

    def _path(self, name: str) -> tuple[str, ...]:
        path = [name]
        while True:
            queue = self.by_name[path[-1]]
            if queue.problem:
                self.problems[name] = f"queue {queue.name}: {queue.problem}"
            elif not queue.parent:
                return tuple(reversed(path))
            elif queue.parent in path:
                cycle = " -> ".join([*path, queue.parent])
                self.problems[name] = f"its parents form a cycle: {cycle}"
            elif queue.parent not in self.by_name:
                self.problems[name] = f"the parent of {queue.name}, {queue.parent}, does not exist"
            else:
                path.append(queue.parent)
                continue
            return (name,)
