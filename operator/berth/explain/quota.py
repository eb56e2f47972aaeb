"""Who uses a queue's quota, and which other queues have more than they deserve of what it lends."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from berth.explain.cluster import QueueView
from berth.explain.jobs import JobView
from berth.ledger.ledger import Ledger
from berth.model.resources import NOTHING, PODS, Resources


class QuotaUser(NamedTuple):
    """A job or a Reservation."""

    kind: str
    namespace: str
    name: str
    queue: str
    amounts: Resources


class Loan(NamedTuple):
    """One resource that the queue deserves, in total or in one flavor."""

    flavor: str
    resource: str
    deserved: int
    used: int
    borrowers: tuple[tuple[str, int], ...]
    """If it uses less than it deserves, each queue that could be reclaimed from, and how much."""


class QueueDetail(NamedTuple):
    tree: list[QueueView]
    """The queue, and those below it."""
    users: list[QuotaUser]
    loans: list[Loan]
    namespace: str = ""
    """Set if `users` has only the jobs of this one."""


def detail(
    ledger: Ledger, tree: Sequence[QueueView], name: str, jobs: list[JobView]
) -> QueueDetail:
    within = [each for each in tree if name in each.path]
    names = {each.queue.name for each in within}
    users = [each for each in _users(ledger, jobs) if each.queue in names and each.amounts]
    loans = list(_Tree(tree).loans(within[0]))
    # The largest first, by what the queue has a quota for.
    order = sorted({each.resource for each in loans}, reverse=True)
    users.sort(key=lambda each: ([-each.amounts.get(key, 0) for key in order], each[:3]))
    return QueueDetail(within, users, loans)


def _users(ledger: Ledger, jobs: list[JobView]) -> Iterator[QuotaUser]:
    for job in jobs:
        running = JobView(job.kind, job.namespace, job.name, job.queue, job.running)
        yield QuotaUser(job.kind, job.namespace, job.name, job.queue, _shown(running.requests))
    for uid, reservation in ledger.reservations.effective.items():
        if charge := ledger.charges.get(uid):
            yield QuotaUser(
                "Reservation", "", reservation.name, charge.queue, _shown(charge.from_idle)
            )


def _shown(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if name != PODS}


class _Tree:
    """The empty flavor stands for the total."""

    def __init__(self, tree: Sequence[QueueView]) -> None:
        self._by_path = {each.path: each for each in tree}
        self._children: dict[tuple[str, ...], list[QueueView]] = {}
        for each in tree:
            self._children.setdefault(each.path[:-1], []).append(each)

    def loans(self, lender: QueueView) -> Iterator[Loan]:
        below = [e.queue for e in self._by_path.values() if lender.queue.name in e.path]
        named = {
            (scope.flavor, resource)
            for queue in below
            for scope, quota in queue.quotas()
            for resource in quota.deserved
        }
        for flavor, resource in sorted(named):
            deserved = self._deserved(lender, flavor, resource) or 0
            used = _used(lender, flavor, resource)
            found = self._borrowers(lender, flavor, resource) if used < deserved else ()
            borrowers = tuple(sorted(found, key=lambda each: (-each[1], each[0])))
            yield Loan(flavor, resource, deserved, used, borrowers)

    def _borrowers(self, lender: QueueView, flavor: str, name: str) -> Iterator[tuple[str, int]]:
        """As for a reclaim, no ancestor that is not shared may be within what it deserves."""
        for path, other in self._by_path.items():
            if lender.queue.name in path:
                continue
            below = sum(_used(each, flavor, name) for each in self._children.get(path, ()))
            amounts = [_used(other, flavor, name) - below]
            for depth in range(1, len(path) + 1):
                if path[:depth] != lender.path[:depth]:
                    amounts.append(self._surplus(self._by_path[path[:depth]], flavor, name))
            if min(amounts) > 0:
                yield other.queue.name, min(amounts)

    def _surplus(self, view: QueueView, flavor: str, name: str) -> int:
        if (deserved := self._deserved(view, flavor, name)) is None and flavor:
            return self._surplus(view, "", name)
        return _used(view, flavor, name) - (deserved or 0)

    def _deserved(self, view: QueueView, flavor: str, name: str) -> int | None:
        """What it names, or else the sum of its flavors' or of its children's."""
        queue = view.queue
        if name in (own := queue.deserved_in(flavor) if flavor else queue.deserved):
            return own[name]
        parts = [] if flavor else [each.deserved.get(name) for each in queue.scoped.values()]
        if all(each is None for each in parts):
            parts = [self._deserved(e, flavor, name) for e in self._children.get(view.path, ())]
        named = [each for each in parts if each is not None]
        return sum(named) if named else None


def _used(view: QueueView, flavor: str, name: str) -> int:
    amounts = view.status.flavors.get(flavor) if flavor else view.status.amounts
    return (amounts.allocated if amounts else NOTHING).get(name, 0)
