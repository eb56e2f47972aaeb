"""The tree of queues, and what each inherits from its ancestors."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from berth.model.flavors import QuotaScope
from berth.model.objects import VOLCANO
from berth.model.queues import NodeGroupAffinity, Queue
from berth.model.resources import Resources
from berth.model.tasks import DEFAULT_QUEUE
from berth.model.times import NEVER
from berth.model.workloads import QueuePath
from berth.util.containers import MultiMap, ReadOnlyMultiMap
from berth.util.store import Store

_IMPLICIT = Queue(uid="", name=DEFAULT_QUEUE)


class Limit(NamedTuple):
    queue: str
    scope: QuotaScope
    amounts: Resources


class QueueTree:
    """A change to a queue costs in proportion to the queues below it."""

    def __init__(self) -> None:
        self.objects: Store[Queue] = Store()
        self._by_name = {DEFAULT_QUEUE: _IMPLICIT}
        self._naming: MultiMap[str, str] = MultiMap()
        """The queues that name each parent, whether or not it is usable."""
        self._problems: dict[str, str] = {}
        self._ancestors: dict[str, tuple[str, ...]] = {}
        self._limits: dict[str, tuple[Limit, ...]] = {}
        self._min_runtime: dict[str, float] = {}
        self._max_runtime: dict[str, float] = {}
        self._movable: dict[str, bool] = {}
        self._affinity: dict[str, NodeGroupAffinity] = {}
        self.by_name: Mapping[str, Queue] = MappingProxyType(self._by_name)
        self.problems: Mapping[str, str] = MappingProxyType(self._problems)
        self.ancestors: Mapping[str, tuple[str, ...]] = MappingProxyType(self._ancestors)
        """Each queue and its ancestors, from the top down."""
        self.children: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """The top level is under the empty name."""
        self.limits: Mapping[str, tuple[Limit, ...]] = MappingProxyType(self._limits)
        """Its own and its ancestors', for the queues that have any."""
        self.min_runtime: Mapping[str, float] = MappingProxyType(self._min_runtime)
        """The shortest that it or an ancestor sets, where that is not zero."""
        self.max_runtime: Mapping[str, float] = MappingProxyType(self._max_runtime)
        """The shortest that it or an ancestor sets."""
        self.movable: Mapping[str, bool] = MappingProxyType(self._movable)
        """The nearest that is set."""
        self.affinity: Mapping[str, NodeGroupAffinity] = MappingProxyType(self._affinity)
        """The nearest that is set."""
        self._derive(DEFAULT_QUEUE)

    def admits(self, name: str, namespace: str) -> bool:
        for each in self._ancestors.get(name, ()):
            if not self._by_name[each].admits(namespace):
                return False
        return name in self._ancestors

    def first_existing(self, paths: Iterable[QueuePath]) -> str:
        """The name of the first of these queues that exists, or the empty string.

        Its ancestors must agree with the path as far as both go. Two teams may each have a `dev`.
        """
        for path in paths:
            if ancestors := self._ancestors.get(path[-1]):
                pairs = zip(reversed(path[:-1]), reversed(ancestors[:-1]), strict=False)
                if all(given == name.rpartition(".")[2] for given, name in pairs):
                    return path[-1]
        return ""

    def is_within(self, name: str, ancestor: str) -> bool:
        return ancestor in self._ancestors.get(name, ())

    def common_depth(self, one: str, other: str) -> int:
        """How many queues the two paths from the top have in common."""
        pairs = zip(self._ancestors[one], self._ancestors[other], strict=False)
        return sum(mine == theirs for mine, theirs in pairs)

    def _with_descendants(self, name: str) -> list[str]:
        """The queue and all that name it as an ancestor. They may form a cycle."""
        found, seen = [name], {name}
        for each in found:
            found += [child for child in self._naming[each] if child not in seen]
            seen.update(self._naming[each])
        return found

    def _look_up(self, name: str) -> bool:
        """Take up the object that has the name now. Returns whether its spec has changed."""
        old = self._by_name.pop(name, None)
        # Berth's own Queue wins over a foreign one of the same name.
        stored = (self.objects.get_by_key((each, "", name)) for each in (_IMPLICIT.group, VOLCANO))
        new = next(filter(None, stored), _IMPLICIT if name == DEFAULT_QUEUE else None)
        for queue, sign in ((old, -1), (new, 1)):
            if queue and queue.parent:
                self._naming.apply(queue.parent, name, sign)
        if new:
            self._by_name[name] = new
        return old != new

    def _derive(self, name: str) -> None:
        if old := self._ancestors.pop(name, None):
            self.children._apply(parent_in(old), name, -1)
        for each in (self._problems, self._limits, self._movable, self._affinity):
            each.pop(name, None)
        for inherited in (self._min_runtime, self._max_runtime):
            inherited.pop(name, None)
        if name not in self._by_name:
            return
        path = self._ancestors[name] = self._path(name)
        self.children._apply(parent_in(path), name, 1)
        queues = [self._by_name[each] for each in path]
        quotas = ((queue.name, *each) for queue in queues for each in queue.quotas())
        if limits := tuple(Limit(who, scope, q.limit) for who, scope, q in quotas if q.limit):
            self._limits[name] = limits
        if least := min((q.min_runtime for q in queues if q.min_runtime is not None), default=0):
            self._min_runtime[name] = least
        if (most := min(each.max_runtime for each in queues)) != NEVER:
            self._max_runtime[name] = most
        if movable := [each.movable for each in queues if each.movable is not None]:
            self._movable[name] = movable[-1]
        if affinity := next((each.affinity for each in reversed(queues) if each.affinity), None):
            self._affinity[name] = affinity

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


def parent_in(path: tuple[str, ...]) -> str:
    return path[-2] if len(path) > 1 else ""
