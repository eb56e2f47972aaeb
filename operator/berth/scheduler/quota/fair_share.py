"""Fair shares: what each queue is entitled to in each node set, given what every queue asks for.

A change in demand is passed up the queue's path. Shares are worked out when they are read, down
the same path, and a division among siblings is kept until a change could alter it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from berth.ledger.changes import Changes
from berth.ledger.index.queue_tree import parent_in
from berth.ledger.index.queue_usage import TaskShape
from berth.ledger.ledger import Ledger
from berth.model.queues import Queue
from berth.model.resources import NOTHING, PODS, accumulate
from berth.scheduler.quota import deserved
from berth.scheduler.quota.demand import Amounts, Demand, SetResource

_NONE: Amounts = {}
_SLACK = 1e-9
"""Shares are fractions, so that no queue wins a remainder by its name. This allows for rounding."""


class _Ask(NamedTuple):
    """What a queue brings to the division of its parent's share."""

    parent: str
    weight: int
    demand: Amounts
    guaranteed: Amounts


class _Division(NamedTuple):
    amount: float
    level: float
    """The surplus for each unit of weight."""
    scale: float
    """The part of what is guaranteed that there is enough for."""


class FairShares:
    """It shows the ledger as it was at the last `refresh`."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next `refresh` works it all out again."""
        ledger, self._queues = self._ledger, self._ledger.queues
        self.demand = Demand(ledger)
        self._asks: dict[str, _Ask] = {}
        self._own: dict[str, Amounts] = {}
        """The demand of its own tasks, which take part like one more child."""
        self._demand_below: dict[str, dict[SetResource, int]] = {}
        self._guaranteed_below: dict[str, dict[SetResource, int]] = {}
        self._divisions: dict[str, dict[SetResource, _Division]] = {}
        self._shares: dict[tuple[str, SetResource], float] = {}
        """Those that have been read since the last change."""
        self.memo: dict[object, Any] = {}
        """For others to keep what holds until the next change."""
        self._is_reset = True

    def observe(self, changes: Changes) -> None:
        """At a cycle's start. With no Queue and no Flavor, no decision needs the shares."""
        if self._ledger.queues.objects or self._ledger.flavors:
            self.refresh(changes)
        elif not self._is_reset:
            self.reset()

    def refresh(self, changes: Changes) -> None:
        """Call it only while no placement or eviction is tentative."""
        if self._is_reset:
            self._is_reset, changes.demand = False, set()
            everything = ((name, None) for name in self._queues.by_name)
            self._update([*self._ledger.usage.waiting, *everything])
        elif changes.demand or changes.nodes:
            changed, changes.demand = changes.demand, set()
            self._update(changed)

    def share(self, queue: str, key: SetResource) -> float:
        """The top level, which has the empty name, has all that there is to divide."""
        if (found := self._shares.get((queue, key))) is None:
            amount = self._part(self._asks[queue], key) if queue else self.demand.divisible(key)
            found = self._shares[queue, key] = _whole_if_nearly(amount)
        return found

    def shares(self, queue: str) -> Iterator[tuple[SetResource, float]]:
        return ((key, self.share(queue, key)) for key in self._asks[queue].demand)

    def guaranteed(self, queue: str) -> Amounts:
        return self._asks[queue].guaranteed if queue in self._asks else _NONE

    def audit(self) -> list[str]:
        """Work all out afresh, and return the queues for which that has made a difference."""
        self.refresh(self._ledger.changes)
        before = {name: (ask, dict(self.shares(name))) for name, ask in self._asks.items()}
        self.reset()
        self.refresh(self._ledger.changes)
        faults = before.keys() ^ self._asks.keys()
        for name in before.keys() & self._asks.keys():
            ask, shares = before[name]
            if ask != self._asks[name] or not all(
                math.isclose(shares[key], amount) for key, amount in self.shares(name)
            ):
                faults.add(name)
        return [f"fair shares: {name}" for name in sorted(faults)]

    def _update(self, changed: Iterable[tuple[str, TaskShape | None]]) -> None:
        paths, names = self._queues.ancestors, self.demand.update(changed)
        self._shares.clear()
        self.memo.clear()
        for name in list(names):
            # A queue that has moved or gone leaves its old parent first.
            old, path = self._asks.get(name), paths.get(name)
            if old and (path is None or parent_in(path) != old.parent):
                self._replace(name, None)
                names.add(old.parent)
            if path is None:
                for each in (self._own, self._divisions):
                    each.pop(name, None)
        stale = {each for name in names for each in paths.get(name, ())}
        for name in sorted(stale, key=lambda each: -len(paths[each])):
            self._replace(name, self._ask(self._queues.by_name[name]))

    def _ask(self, queue: Queue) -> _Ask:
        name, used = queue.name, self._ledger.usage.from_future
        own = {
            (node_set, resource): amount
            for node_set, amounts in used.own(name).items()
            for resource, amount in amounts.items()
            if resource != PODS
        }
        accumulate(own, self.demand.of(name))
        if own != self._own.get(name):
            self._own[name] = own
            self._divisions.pop(name, None)
        demand = dict(own)
        accumulate(demand, self._demand_below.get(name, _NONE))
        demand = self._within_limits(queue, demand)
        guaranteed = deserved.guaranteed(queue, demand, self._guaranteed_below.get(name, _NONE))
        return _Ask(parent_in(self._queues.ancestors[name]), queue.weight, demand, guaranteed)

    def _within_limits(
        self, queue: Queue, demand: dict[SetResource, int]
    ) -> dict[SetResource, int]:
        """In each node set it can use no more than a limit leaves beside the other sets."""
        used = self._ledger.usage.from_future
        for scope, quota in queue.quotas():
            if not quota.limit:
                continue
            by_set, whole = used.by_node_set(queue.name), used.of(queue.name, scope)
            for (node_set, name), amount in demand.items():
                if name in quota.limit and scope.covers(node_set):
                    elsewhere = whole.get(name, 0) - by_set.get(node_set, NOTHING).get(name, 0)
                    demand[node_set, name] = min(amount, quota.limit[name] - elsewhere)
        return {key: amount for key, amount in demand.items() if amount > 0}

    def _replace(self, name: str, new: _Ask | None) -> None:
        old = self._asks.pop(name, None)
        if new:
            self._asks[name] = new
        if old == new:
            return
        for ask, sign in ((old, -1), (new, 1)):
            if ask:
                _add(self._demand_below, ask.parent, ask.demand, sign)
                _add(self._guaranteed_below, ask.parent, ask.guaranteed, sign)
        if not (old and new and old.weight == new.weight):
            self._divisions.pop(next(filter(None, (old, new))).parent, None)
        elif divisions := self._divisions.get(new.parent):
            for key in [key for key, each in divisions.items() if _alters(old, new, key, each)]:
                del divisions[key]

    def _part(self, ask: _Ask, key: SetResource) -> float:
        parent, weight, demand, guaranteed = ask
        if not (wanted := demand.get(key)):
            return 0
        amount = self.share(parent, key)
        if amount >= self._own.get(parent, _NONE).get(key, 0) + self._demand_below[parent][key]:
            return wanted
        _, level, scale = self._division(parent, key, amount)
        return min(wanted, guaranteed.get(key, 0) * scale + level * weight)

    def _division(self, parent: str, key: SetResource, amount: float) -> _Division:
        """First what each child deserves, and then the rest by weight, up to its demand."""
        known = self._divisions.setdefault(parent, {})
        if (found := known.get(key)) and found.amount == amount:
            return found
        promised = self._guaranteed_below.get(parent, _NONE).get(key, 0)
        if promised > amount:
            found = _Division(amount, 0, amount / promised)
        else:
            wants = [
                (more, ask.weight)
                for ask in map(self._asks.__getitem__, self._queues.children[parent])
                if (more := ask.demand.get(key, 0) - ask.guaranteed.get(key, 0))
            ]
            wants.append((self._own.get(parent, _NONE).get(key, 0), 1))
            found = _Division(amount, _level(wants, amount - promised), 1)
        known[key] = found
        return found


def _whole_if_nearly(amount: float) -> float:
    return whole if abs((whole := round(amount)) - amount) < _SLACK * amount else amount


def _level(wants: list[tuple[int, int]], surplus: float) -> float:
    """The surplus for each unit of weight, once those who want less than that have had theirs."""
    weights, level = sum(weight for _, weight in wants), 0.0
    for want, weight in sorted(wants, key=lambda each: each[0] / each[1]):
        if want > (level := surplus / weights) * weight:
            break
        surplus, weights = surplus - want, weights - weight
    return level


def _alters(old: _Ask, new: _Ask, key: SetResource, division: _Division) -> bool:
    """A change in demand alters nothing while the demand stays above the queue's share."""
    guaranteed, demands = old.guaranteed.get(key, 0), {e.demand.get(key, 0) for e in (old, new)}
    if guaranteed != new.guaranteed.get(key, 0):
        return True
    return len(demands) > 1 and min(demands) <= guaranteed + division.level * new.weight


def _add(
    sums: dict[str, dict[SetResource, int]],
    name: str,
    amounts: Mapping[SetResource, int],
    sign: int,
) -> None:
    accumulate(sums.setdefault(name, {}), amounts, sign)
    if not sums[name]:
        del sums[name]
