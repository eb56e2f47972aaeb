"""What looks wrong in a Queue's spec, though the queue can be used."""

from collections.abc import Iterator, Mapping, Set
from difflib import get_close_matches

from berth.ledger.index.queue_tree import parent_in
from berth.ledger.ledger import Ledger
from berth.model.flavors import ALL_NODES, DEFAULT_FLAVOR, QuotaScope
from berth.model.queues import Queue, Quota
from berth.model.resources import NOTHING, Resources, describe, total
from berth.model.times import NEVER

_MOST = 5


Deserved = Mapping[QuotaScope, Resources]


def warning(ledger: Ledger, queue: Queue, siblings: Deserved) -> str:
    """`siblings` is what the queues with its parent deserve together."""
    found = [f"Berth ignores spec.{name}." for name in queue.ignored]
    for scope, quota in queue.quotas():
        if scope.flavor and ledger.flavors_unknown:
            continue
        if scope.flavor not in ("", DEFAULT_FLAVOR, *(each.name for each in ledger.flavors)):
            found.append(f"There is no Flavor {scope.flavor}.")
        elif any(quota):
            found += _of_quota(ledger, queue, scope, quota, siblings.get(scope, NOTHING))
    if queue.budget:
        found += _unknown("budget", ALL_NODES, queue.budget.hours.keys(), ledger.nodes.capacity)
    found += _of_min_runtime(ledger, queue)
    found += _of_max_runtime(ledger, queue)
    return " ".join(found[:_MOST])


def _of_quota(
    ledger: Ledger, queue: Queue, scope: QuotaScope, quota: Quota, siblings: Resources
) -> Iterator[str]:
    queues = ledger.queues
    capacity = total(each for key, each in ledger.nodes.capacity_of.items() if scope.covers(key))
    for field, amounts in quota._asdict().items():
        yield from _unknown(field, scope, amounts.keys(), capacity)
    parent = parent_in(queues.ancestors[queue.name])
    whole, has = capacity, "the nodes have"
    if parent:
        above = queues.by_name[parent]
        whole = {**above.deserved, **above.deserved_in(scope.flavor)}
        has = f"queue {parent} deserves"
    limits = [e for e in queues.limits.get(queue.name, ()) if e.scope in (ALL_NODES, scope)]
    for name, amount in quota.deserved.items():
        deserves = f"It deserves {describe({name: amount})}{scope.suffix}"
        if amount > capacity.get(name, amount):
            yield f"{deserves}, but the nodes have only {describe({name: capacity[name]})}."
        elif lower := [each.queue for each in limits if amount > each.amounts.get(name, amount)]:
            limit = "its limit" if lower[-1] == queue.name else f"the limit of queue {lower[-1]}"
            yield f"{deserves}, which is above {limit}."
        elif amount and name in whole and siblings.get(name, 0) > whole[name]:
            yield f"With its siblings it deserves more {name}{scope.suffix} than {has}."


def _unknown(field: str, scope: QuotaScope, names: Set[str], known: Resources) -> Iterator[str]:
    for name in sorted(names - known.keys()):
        near = [each for each in known if each.endswith(f"/{name}")]
        near = near or get_close_matches(name, known, n=1, cutoff=0.8)
        hint = f" Did you mean {near[0]}?" if near else ""
        yield f"Its {field} names {name}, which no node{scope.suffix} has.{hint}"


def _of_min_runtime(ledger: Ledger, queue: Queue) -> Iterator[str]:
    for name in ledger.queues.ancestors[queue.name][:-1] if queue.min_runtime else ():
        above = ledger.queues.by_name[name].min_runtime
        if above is not None and above < (queue.min_runtime or 0):
            yield f"Its minRuntime is cut to that of queue {name}."
            return


def _of_max_runtime(ledger: Ledger, queue: Queue) -> Iterator[str]:
    queues = ledger.queues
    most = queues.max_runtime.get(queue.name, NEVER)
    if most < queue.max_runtime < NEVER:
        path = queues.ancestors[queue.name]
        name = next(each for each in path if queues.by_name[each].max_runtime == most)
        yield f"Its maxRuntime is cut to that of queue {name}."
    if most < queues.min_runtime.get(queue.name, 0):
        yield "Its minRuntime is cut to its maxRuntime."
