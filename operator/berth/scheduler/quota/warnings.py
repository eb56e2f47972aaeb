"""What looks wrong in a Queue's spec, though the queue can be used."""

from collections.abc import Iterator, Set
from difflib import get_close_matches

from berth.ledger.index.queue_tree import parent_in
from berth.ledger.ledger import Ledger
from berth.model.flavors import ALL_NODES, DEFAULT_FLAVOR, QuotaScope
from berth.model.queues import Queue, Quota
from berth.model.resources import Resources, describe, total

_MOST = 5


def warning(ledger: Ledger, queue: Queue, siblings: Resources) -> str:
    """`siblings` is what the queues with its parent deserve together."""
    found = [f"Berth ignores spec.{name}." for name in queue.ignored]
    for scope, quota in queue.quotas():
        found += _of_quota(ledger, scope, quota)
    if queue.budget:
        found += _unknown("budget", ALL_NODES, queue.budget.hours.keys(), ledger.nodes.capacity)
    if not found:
        found += _oversubscribed(ledger, queue, siblings)
    found += _of_min_runtime(ledger, queue)
    return " ".join(found[:_MOST])


def _of_quota(ledger: Ledger, scope: QuotaScope, quota: Quota) -> Iterator[str]:
    if scope.flavor not in ("", DEFAULT_FLAVOR, *(each.name for each in ledger.flavors)):
        yield f"There is no Flavor {scope.flavor}."
        return
    if not any(quota):
        return
    capacity = total(each for key, each in ledger.nodes.capacity_of.items() if scope.covers(key))
    for field, amounts in quota._asdict().items():
        yield from _unknown(field, scope, amounts.keys(), capacity)
    for name, amount in quota.deserved.items():
        deserves = f"It deserves {describe({name: amount})}{scope.suffix}"
        if amount > capacity.get(name, amount):
            yield f"{deserves}, but the nodes have only {describe({name: capacity[name]})}."
        elif amount > quota.limit.get(name, amount):
            yield f"{deserves}, which is above its limit."


def _unknown(field: str, scope: QuotaScope, names: Set[str], known: Resources) -> Iterator[str]:
    for name in sorted(names - known.keys()):
        near = [each for each in known if each.endswith(f"/{name}")]
        near = near or get_close_matches(name, known, n=1, cutoff=0.8)
        hint = f" Did you mean {near[0]}?" if near else ""
        yield f"Its {field} names {name}, which no node{scope.suffix} has.{hint}"


def _oversubscribed(ledger: Ledger, queue: Queue, siblings: Resources) -> Iterator[str]:
    parent = parent_in(ledger.queues.ancestors[queue.name])
    whole = ledger.queues.by_name[parent].deserved if parent else ledger.nodes.capacity
    for name in sorted(queue.deserved.keys() & whole.keys()):
        if siblings.get(name, 0) > whole[name]:
            has = f"queue {parent} deserves" if parent else "the nodes have"
            yield f"With its siblings it deserves more {name} than {has}."


def _of_min_runtime(ledger: Ledger, queue: Queue) -> Iterator[str]:
    for name in ledger.queues.ancestors[queue.name][:-1] if queue.min_runtime else ():
        above = ledger.queues.by_name[name].min_runtime
        if above is not None and above < (queue.min_runtime or 0):
            yield f"Its minRuntime is cut to that of queue {name}."
            return
