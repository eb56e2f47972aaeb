"""Which classes of tasks a job may preempt, and on which nodes that might be enough."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.charges import Preemptibility
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import Sums, VictimClass
from berth.ledger.ledger import Ledger
from berth.model.holds import PipelineCause
from berth.model.resources import PODS, Resources
from berth.model.tasks import Task
from berth.placement import resources
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.state.fair_share import FairShares

PreemptibleClasses = dict[VictimClass, PipelineCause]
"""From the least costly to the most. Taking over a promise, which evicts no pod, is RELEASE."""

CAUSE_ORDER = {PipelineCause.RELEASE: 0, PipelineCause.RECLAIM: 1, PipelineCause.PREEMPTION: 2}

_PROMISES = (Preemptibility.AS_PROMISE, Preemptibility.AS_RECLAIMED)
_FIRST_BATCH = 64


def preemptible_classes(
    ledger: Ledger,
    shares: FairShares,
    queue: str,
    priority: int,
    *,
    can_preempt: bool,
    requests: Resources | None,
    repairs: bool = False,
) -> PreemptibleClasses:
    """The classes that a job may preempt. With no `requests`, those that any size could."""
    evicts = can_preempt and ledger.settings.preemption.enabled
    found: PreemptibleClasses = {}
    for each in ledger.preemptible.holders.members:
        lower, own = each.priority < priority, each.queue == queue
        if each.preemptibility in _PROMISES:
            ordinary = each.preemptibility is Preemptibility.AS_PROMISE
            # A running gang's replacement also goes ahead of its equals that are new work.
            equal = repairs and own and ordinary and each.priority == priority and not each.in_gang
            if equal or (lower and (own or ordinary)):
                found[each] = PipelineCause.RELEASE
        elif evicts and own:
            if lower:
                found[each] = PipelineCause.PREEMPTION
        elif (
            evicts
            and each.preemptibility is Preemptibility.TO_RECLAIM
            and shares.usage_known
            and shares.is_over(each.queue)
            and (requests is None or shares.can_reclaim(queue, each.queue, requests))
        ):
            found[each] = PipelineCause.RECLAIM
    order = sorted(found, key=lambda c: (c.bound, CAUSE_ORDER[found[c]], c.priority, c.in_gang))
    return {each: found[each] for each in order}


def free_or_preemptible(
    ledger: Ledger, shares: FairShares, task: Task, wanted: Resources
) -> Resources:
    """All the capacity in the cluster that is free or that this task could preempt."""
    queue = ledger.queue_of(task)
    classes = preemptible_classes(
        ledger, shares, queue, task.priority, can_preempt=task.can_preempt, requests=wanted
    )
    return {
        name: int(
            ledger.nodes.column(name).future.clip(0).sum(dtype=np.float64)
            + sum(ledger.preemptible.sums(each, name).sum() for each in classes)
        )
        for name in wanted
    }


def candidate_nodes(
    ledger: Ledger, pod_filter: PodFilter, preemptible: PreemptibleClasses, afar: Mask | None
) -> Iterator[NodeInfo]:
    """The nodes where evictions might make room, those that look the least costly first.

    `afar` has the nodes on which a conflict can be resolved by evicting from other nodes.
    """
    requests = {PODS: 0, **pod_filter.task.requests}
    possible: Mask = resources.could_ever_fit(ledger, requests, pod_filter.eligible)
    if not preemptible or not possible.any():
        return
    for failure in pod_filter.conflicts(View.FUTURE):
        resolvable = failure.resolvable_by_preemption
        refused = failure.nodes if resolvable is None else failure.nodes & (resolvable == 0)
        possible &= ~refused if afar is None or resolvable is None else ~refused | afar
    short = {name: amount - ledger.nodes.column(name).future for name, amount in requests.items()}
    gain = {name: np.zeros(ledger.nodes.size) for name in requests}
    cost = np.zeros(ledger.nodes.size)
    enough = np.zeros_like(possible)
    for tier in _tiers(ledger, preemptible, requests):
        pending = ~enough
        cost += pending
        enough = np.any([gain[name] + tier[name] > 0 for name in gain], axis=0)
        if afar is not None:
            enough |= afar
        for name, sums in gain.items():
            sums += tier[name] * pending
            enough &= sums >= short[name]
        if not (possible & ~enough).any():
            break
    rows = np.flatnonzero(possible & enough)
    # Among nodes that need the same classes, guess the number of victims from their mean size.
    part = np.max([short[name][rows] / np.maximum(gain[name][rows], 1) for name in gain], axis=0)
    victims = np.maximum(part * gain[PODS][rows], 0)
    cost = cost[rows] + victims / (victims + 1)
    if len(rows) > _FIRST_BATCH:
        split = np.argpartition(cost, _FIRST_BATCH)
        batches = [split[:_FIRST_BATCH], split[_FIRST_BATCH:]]
    else:
        batches = [np.arange(len(rows))]
    for batch in batches:
        for row in rows[batch[np.argsort(cost[batch], kind="stable")]].tolist():
            yield ledger.nodes.at(row)


def _tiers(
    ledger: Ledger, preemptible: PreemptibleClasses, wanted: Resources
) -> Iterator[dict[str, Sums]]:
    """What each class holds on each node. The pods that a budget protects come last."""
    protected, last = ledger.protected.current(), []
    for each in preemptible:
        held = {name: ledger.preemptible.sums(each, name) for name in wanted}
        if each in protected.holders:
            last.append({name: protected.sums(each, name) for name in wanted})
            held = {name: sums - last[-1][name] for name, sums in held.items()}
        yield held
    yield from last
