"""Whose turn it is: the order in which queues get idle room."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count
from typing import NamedTuple

from berth.ledger.ledger import Ledger
from berth.model.flavors import QuotaScope
from berth.model.queues import Queue
from berth.model.resources import PODS, Resources, accumulate, largest, total
from berth.model.times import NEVER
from berth.scheduler.quota.fair_share import FairShares
from berth.scheduler.quota.history import UsageHistory

_SORTED_WHOLE = 32
_LOOKS_A_HALF_LIFE = 100


class _Load(NamedTuple):
    has_what_it_deserves: bool
    amount: float
    """The part of what it deserves that it has, or else what it borrows, for its weight."""
    waiting_since: int


class Turns:
    """Queues are compared from the top of the tree down."""

    def __init__(self, ledger: Ledger, shares: FairShares, history: UsageHistory) -> None:
        self._ledger, self._shares, self._history = ledger, shares, history
        self._loads: dict[str, _Load] = {}
        self._loads_since = -NEVER
        self._waiting_since: dict[str, int] = {}
        self._clock = count()

    def touch(self, queues: Iterable[str]) -> None:
        """These queues may have changed."""
        ledger, half_life = self._ledger, self._ledger.settings.fair_share.half_life
        aged = half_life and ledger.now > self._loads_since + half_life / _LOOKS_A_HALF_LIFE
        if aged:
            self._loads, self._loads_since = {}, ledger.now
        for queue in queues:
            if queue not in ledger.queues.by_name:
                self._waiting_since.pop(queue, None)
            for name in ledger.queues.ancestors.get(queue, (queue,)):
                self._loads.pop(name, None)

    def served(self, queue: str) -> None:
        """The queue has been given room, so among equals it goes last."""
        for name in self._ledger.queues.ancestors[queue]:
            self._loads.pop(name, None)
            self._waiting_since.pop(name, None)

    def first(self, queues: Collection[str]) -> str:
        """A queue that has been deleted comes last."""
        return next(chain(self.in_order(queues), queues))

    def in_order(self, queues: Collection[str]) -> Iterator[str]:
        """The queue that is furthest behind comes first. The rest are sorted only on demand."""
        if len(queues) > _SORTED_WHOLE:
            return filter(queues.__contains__, self._below(""))
        paths = self._ledger.queues.ancestors
        if len(paths) == 1:
            return iter(queues)
        # A queue's wait counts from the first look at it, so the looks need an order too.
        return iter(
            sorted(sorted(queues), key=lambda name: list(map(self._load, paths.get(name, ()))))
        )

    def borrowed_lately(self, name: str) -> float:
        """Its recent mean use beyond what it deserves, for its weight. Zero with no half-life."""
        queue = self._ledger.queues.by_name[name]
        return self._dominant(self._beyond_deserved_lately(queue)) / queue.weight

    def _below(self, parent: str) -> Iterator[str]:
        for name in sorted(self._ledger.queues.children[parent], key=self._load):
            yield name
            if name in self._ledger.queues.children:
                yield from self._below(name)

    def _load(self, name: str) -> _Load:
        if (load := self._loads.get(name)) is None:
            since = self._waiting_since.setdefault(name, next(self._clock))
            load = self._loads[name] = _Load(*self._standing(name), since)
        return load

    def _standing(self, name: str) -> tuple[bool, float]:
        queue, used = self._ledger.queues.by_name[name], self._ledger.usage.from_future
        usage, deserved = dict(used.of(name)), self._deserved(queue)
        parts = [_part(usage, deserved)]
        # What it deserves of a flavor counts only while it asks for more there than it has.
        for node_set in {key[0] for key in self._shares.guaranteed(name)} if queue.scoped else ():
            there = used.of(name, QuotaScope(node_set.flavor))
            asked = self._guaranteed(name, node_set.flavor)
            named = queue.deserved_in(node_set.flavor)
            parts.append(_part(there, {key: asked.get(key, 0) for key in named}))
        if min(parts) < 1:
            return False, min(parts)
        accumulate(usage, deserved, -1)
        lately = self._beyond_deserved_lately(queue)
        borrowed = {key: usage.get(key, 0) + lately.get(key, 0) for key in {*usage, *lately}}
        return True, self._dominant(borrowed) / queue.weight

    def _deserved(self, queue: Queue) -> Resources:
        """A queue that names nothing deserves what those below it do."""
        if queue.deserved:
            flavors = total(each.deserved for each in queue.scoped.values())
            return largest((queue.deserved, flavors))
        return self._guaranteed(queue.name, "")

    def _guaranteed(self, name: str, flavor: str) -> Resources:
        found = self._shares.guaranteed(name).items()
        return total({key: n} for (nodes, key), n in found if flavor in ("", nodes.flavor))

    def _beyond_deserved_lately(self, queue: Queue) -> dict[str, float]:
        if not (recent := self._history.recent(queue.name)):
            return {}
        deserved = self._deserved(queue)
        return {key: max(amount - deserved.get(key, 0), 0) for key, amount in recent.items()}

    def _dominant(self, amounts: dict[str, float]) -> float:
        capacity = self._ledger.nodes.capacity
        parts = (amounts.get(key, 0) / whole for key, whole in capacity.items() if key != PODS)
        return max(parts, default=0)


def _part(usage: Resources, deserved: Resources) -> float:
    return max((usage.get(key, 0) / n for key, n in deserved.items() if n), default=NEVER)
