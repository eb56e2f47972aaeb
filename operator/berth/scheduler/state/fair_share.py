"""Fair shares: what each queue is entitled to, whose turn it is, and who may reclaim from whom."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from berth.ledger.ledger import Ledger
from berth.model.resources import NOTHING, PODS, Resources, excess, fits, total
from berth.model.tasks import UNKNOWN_QUEUE
from berth.model.times import NEVER
from berth.placement.base import View


class FairShares:
    """The queues' shares for one cycle. Neither a placement nor an eviction changes demand."""

    def __init__(self, ledger: Ledger) -> None:
        self._queues = ledger.queues
        self._capacity = ledger.nodes.capacity
        totals = ledger.queues.from_idle, ledger.queues.from_future
        self.usage_known = not any(each.get(UNKNOWN_QUEUE) for each in totals)
        """If not, any queue may be using more than it seems to, so nothing is reclaimed."""

    @cached_property
    def by_queue(self) -> dict[str, dict[str, int]]:
        result: dict[str, dict[str, int]] = {name: {} for name in self._queues.by_name}
        for resource, amount in self._capacity.items():
            if resource != PODS:
                for queue, share in self._divide("", resource, amount):
                    result[queue][resource] = share
        return result

    def usage(self, queue: str) -> Resources:
        return self._queues.sum(self._queues.from_future, queue)

    def next_queue(self, queues: Iterable[str]) -> str:
        """The queue that is furthest behind, comparing from the top of the tree down."""
        names = list(queues)
        if len(names) == 1:
            return names[0]
        paths = self._queues.ancestors
        return min(names, key=lambda name: [self._load(each) for each in paths.get(name, ())])

    def over_limit(self, queue: str, requests: Resources, view: View) -> tuple[str, str] | None:
        """The queue, this one or an ancestor, and the resource whose limit would be passed."""
        for name, left in self.under_limits(queue, view):
            for resource, amount in left.items():
                if requests.get(resource, 0) > max(amount, 0):
                    return name, resource
        return None

    def under_limits(self, queue: str, view: View) -> Iterator[tuple[str, Resources]]:
        queues = self._queues
        for name in queues.ancestors[queue]:
            if limit := queues.by_name[name].limit:
                for totals in (queues.from_future, queues.from_idle)[
                    : 2 if view is View.IDLE else 1
                ]:
                    used = queues.sum(totals, name)
                    yield name, {key: amount - used.get(key, 0) for key, amount in limit.items()}

    # One test, `_within`, serves both sides: the preemptor must pass it with what it asks for, and
    # the victim must fail it with what it has. So the victim cannot reclaim in return.

    def can_reclaim(self, preemptor: str, victim: str, requests: Resources) -> bool:
        return all(
            self._within(name, total((self.usage(name), requests)), requests)
            for name in self._below_common_ancestor(preemptor, victim) or (preemptor,)
        )

    def is_reclaimable(
        self, victim: str, preemptor: str, held: Resources, gone: Mapping[str, Resources]
    ) -> bool:
        """Whether the victim's queue is over its share, less `gone`: what is being taken."""
        queues = self._queues
        for name in self._below_common_ancestor(victim, preemptor) or (victim,):
            usage = self.usage(name)
            for queue, lost in gone.items():
                if name in queues.ancestors[queue]:
                    usage = excess(usage, lost)
            if not queues.by_name[name].reclaimable or self._within(name, usage, held):
                return False
        return True

    def is_over(self, queue: str) -> bool:
        """Whether the queue uses more than its share of any resource."""
        share = self.by_queue[queue]
        return any(amount > share.get(key, NEVER) for key, amount in self.usage(queue).items())

    def claimable(self, queue: str, resource: str) -> float:
        """An upper bound on the requests that pass `can_reclaim`."""
        deserved = self._queues.by_name[queue].deserved
        if resource == PODS or (deserved and resource not in deserved):
            return NEVER
        entitled = max(self.by_queue[queue].get(resource, 0), deserved.get(resource, 0))
        return entitled - self.usage(queue).get(resource, 0)

    def _within(self, queue: str, usage: Resources, concerned: Resources) -> bool:
        mine = {key: usage.get(key, 0) for key in concerned if key != PODS}
        deserved = self._queues.by_name[queue].deserved
        named = {key: amount for key, amount in mine.items() if key in deserved}
        return (bool(named) and fits(named, deserved)) or fits(mine, self.by_queue[queue])

    def _below_common_ancestor(self, queue: str, other: str) -> list[str]:
        """The queue and those of its ancestors that are not also the other's."""
        paths = self._queues.ancestors
        return [name for name in paths[queue] if name not in paths[other]]

    def _load(self, name: str) -> tuple[bool, float]:
        queue, usage = self._queues.by_name[name], self.usage(name)
        owed = [usage.get(key, 0) / amount for key, amount in queue.deserved.items() if amount]
        if owed and max(owed) < 1:
            return False, max(owed)
        borrowed = (
            (usage.get(key, 0) - queue.deserved.get(key, 0)) / amount
            for key, amount in self._capacity.items()
            if key != PODS
        )
        return True, max(borrowed, default=0) / queue.weight

    def _demand(self, name: str, resource: str) -> int:
        queues = self._queues
        below = sum(self._demand(child, resource) for child in queues.children[name])
        wanted = below + self._own_demand(name, resource)
        return min(wanted, queues.by_name[name].limit.get(resource, wanted))

    def _own_demand(self, name: str, resource: str) -> int:
        totals = (self._queues.from_future, self._queues.pending)
        return sum(each.get(name, NOTHING).get(resource, 0) for each in totals)

    def _divide(self, parent: str, resource: str, amount: int) -> Iterator[tuple[str, int]]:
        """Divide among children: what each deserves, then the rest by weight, up to demand."""
        queues, children = self._queues.by_name, self._queues.children[parent]
        demand = {name: self._demand(name, resource) for name in children}
        weight = {name: queues[name].weight for name in children}
        share = {name: min(demand[name], queues[name].deserved.get(resource, 0)) for name in demand}
        if (promised := sum(share.values())) > amount:
            share = {name: part * amount // promised for name, part in share.items()}
        # The parent's own pods take part like one more child.
        demand[parent], weight[parent], share[parent] = self._own_demand(parent, resource), 1, 0
        surplus, weights = amount - sum(share.values()), sum(weight.values())
        for name in sorted(demand, key=lambda each: (demand[each] - share[each]) / weight[each]):
            extra = min(demand[name] - share[name], surplus * weight[name] // weights)
            share[name] += extra
            surplus, weights = surplus - extra, weights - weight[name]
        for name in children:
            yield name, share[name]
            yield from self._divide(name, resource, share[name])
