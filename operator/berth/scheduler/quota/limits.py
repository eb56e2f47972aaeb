"""Whether a request would pass a limit of its queue or of an ancestor."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import NamedTuple

from berth.ledger.index.node_table import Mask
from berth.ledger.index.queue_tree import Limit
from berth.ledger.ledger import Ledger
from berth.model.flavors import ALL_NODES, NodeSet
from berth.model.resources import Resources, describe
from berth.model.tasks import Reason, ScheduledCondition
from berth.placement.base import View


class PassedLimit(NamedTuple):
    limit: Limit
    resource: str

    @property
    def condition(self) -> ScheduledCondition:
        queue, scope, amounts = self.limit
        limit = describe({self.resource: amounts[self.resource]})
        message = f"Queue {queue} would pass its limit of {limit}{scope.suffix}."
        return ScheduledCondition(Reason.QUEUE_LIMIT, message)


def left_under(ledger: Ledger, limit: Limit, view: View) -> dict[str, int]:
    return ledger.usage.left_under(limit, now=view is View.IDLE)


def passed(ledger: Ledger, queue: str, requests: Resources, view: View) -> Iterator[PassedLimit]:
    """Each limit that would be passed if all of the requests were placed under it."""
    for limit in ledger.queues.limits.get(queue, ()):
        for name, left in left_under(ledger, limit, view).items():
            if requests.get(name, 0) > max(left, 0):
                yield PassedLimit(limit, name)


def awaiting_release(ledger: Ledger, queue: str, requests: Resources) -> Iterator[Limit]:
    """The limits that a promised job would pass if it were bound now."""
    for limit in ledger.queues.limits[queue]:
        used = ledger.usage.from_idle.of(limit.queue, limit.scope)
        if any(used.get(key, 0) + requests.get(key, 0) > n for key, n in limit.amounts.items()):
            yield limit


def passed_on(
    ledger: Ledger, queue: str, requests: Resources, view: View, node_set: NodeSet
) -> PassedLimit | None:
    found = passed(ledger, queue, requests, view) if queue in ledger.queues.limits else ()
    return next((each for each in found if each.limit.scope.covers(node_set)), None)


def nodes_within(ledger: Ledger, queue: str, requests: Resources, view: View) -> Mask | None:
    """The nodes on which no limit would be passed. None stands for all."""
    if queue not in ledger.queues.limits:
        return None
    if not (scopes := {each.limit.scope for each in passed(ledger, queue, requests, view)}):
        return None
    sets = ledger.nodes.capacity_of
    return ledger.nodes.in_sets({e for e in sets if not any(scope.covers(e) for scope in scopes)})


def passed_everywhere(
    ledger: Ledger,
    queue: str,
    requests: Resources,
    view: View,
    node_sets: Collection[NodeSet],
    member: Resources | None = None,
) -> PassedLimit | None:
    """A limit that stops a job however it is divided among these sets.

    `member` is the least of it that can go to one of them, if it can be divided.
    """
    found = list(passed(ledger, queue, requests, view))
    if total := next((each for each in found if each.limit.scope == ALL_NODES), None):
        return total
    parts = [_part_within(ledger, each, requests, member or requests, view) for each in found]
    tightest: set[int] = set()  # Sets that share a limit also share what is left under it.
    for node_set in node_sets:
        there = [index for index, each in enumerate(found) if each.limit.scope.covers(node_set)]
        if not there:
            return None
        tightest.add(min(there, key=parts.__getitem__))
    if not tightest or sum(parts[index] for index in tightest) >= 1:
        return None
    # A flavor that the queue may not use at all says least about why it waits.
    return max((found[i] for i in sorted(tightest)), key=lambda e: e.limit.amounts[e.resource])


def _part_within(
    ledger: Ledger, passed: PassedLimit, requests: Resources, member: Resources, view: View
) -> Fraction:
    """How much of the job the limit leaves room for."""
    name = passed.resource
    left = max(left_under(ledger, passed.limit, view)[name], 0)
    return Fraction(left if left >= member.get(name, 0) else 0, requests[name])
