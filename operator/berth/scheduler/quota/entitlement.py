"""The usage by which reclaim is judged, and a quick bound on what a queue could reclaim."""

from typing import NamedTuple

from berth.ledger.index.queue_usage import ByNodeSet, QueueTotals
from berth.ledger.ledger import Ledger
from berth.model.resources import NOTHING, PODS, Resources, excess, total
from berth.scheduler.quota.fair_share import FairShares


def claimed(ledger: Ledger, queue: str) -> ByNodeSet:
    """What counts against a queue that wants more. A hold against starvation evicts nobody."""
    return _without(ledger, queue, ledger.usage.starved)


def occupied(ledger: Ledger, queue: str) -> ByNodeSet:
    """What counts for evicting its pods. Room that is held for later would come and go."""
    return _without(ledger, queue, ledger.usage.starved, ledger.usage.deferred)


def could_reclaim(ledger: Ledger, shares: FairShares, queue: str, requests: Resources) -> bool:
    """False only if the requests are neither deserved nor within the queue's share."""
    if (bound := shares.memo.get(queue)) is None:
        bound = shares.memo[queue] = _bound(ledger, shares, queue)
    if all(amount <= bound.share.get(key, 0) for key, amount in requests.items() if key != PODS):
        return True
    named = (
        [(requests[key], e[key]) for key in e.keys() & requests.keys()] for e in bound.deserved
    )
    return any(pairs and all(asked <= left for asked, left in pairs) for pairs in named)


class _Bound(NamedTuple):
    share: dict[str, float]
    """What it lacks of its shares, in all node sets together."""
    deserved: list[Resources]
    """For it and each ancestor, in total and in each flavor, what it lacks of what it deserves."""


def _bound(ledger: Ledger, shares: FairShares, queue: str) -> _Bound:
    bound, usage = _Bound({}, []), claimed(ledger, queue)
    for (node_set, key), share in shares.shares(queue):
        lacking = max(share - usage.get(node_set, NOTHING).get(key, 0), 0)
        bound.share[key] = bound.share.get(key, 0) + lacking
    for each in map(ledger.queues.by_name.__getitem__, ledger.queues.ancestors[queue]):
        usage, by_flavor = claimed(ledger, each.name), dict[str, Resources]()
        for node_set, amounts in usage.items():
            by_flavor[node_set.flavor] = total((by_flavor.get(node_set.flavor, NOTHING), amounts))
        counted = total(
            {key: min(n, each.deserved_in(flavor).get(key, n)) for key, n in used.items()}
            for flavor, used in by_flavor.items()
        )
        bound.deserved.append({key: n - counted.get(key, 0) for key, n in each.deserved.items()})
        entries = [
            {
                key: n - by_flavor.get(scope.flavor, NOTHING).get(key, 0)
                for key, n in quota.deserved.items()
            }
            for scope, quota in each.scoped.items()
        ]
        # A gang may be divided among flavors.
        bound.deserved.extend([*entries, total(excess(e, NOTHING) for e in entries)])
    return bound


def _without(ledger: Ledger, queue: str, *parts: QueueTotals) -> ByNodeSet:
    usage = ledger.usage.from_future.by_node_set(queue)
    for part in parts:
        for node_set, amounts in part.by_node_set(queue).items():
            usage = {**usage, node_set: excess(usage[node_set], amounts)}
    return usage
