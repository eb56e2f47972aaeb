"""Whose room a task may take, rank by rank, and where there may be enough of it."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.charges import Preemptibility
from berth.ledger.holds import PipelineCause
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import VictimClass
from berth.model.pods import Pod
from berth.model.resources import PODS, Resources
from berth.placement import resources
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.state.context import Context

PreemptibleClasses = dict[VictimClass, PipelineCause]
"""From the least harm to the most. Taking over a promise, which harms no pod, is RELEASE."""

CAUSE_ORDER = {PipelineCause.RELEASE: 0, PipelineCause.RECLAIM: 1, PipelineCause.PREEMPTION: 2}

_FIRST_BATCH = 64


def preemptible_classes(
    context: Context,
    queue: str,
    priority: int,
    *,
    preempts: bool,
    requests: Resources | None,
    repairs: bool = False,
) -> PreemptibleClasses:
    """Without `requests`, it includes all that a request of some size could reclaim."""
    evicts, shares = preempts and context.settings.preemption.enabled, context.shares
    found: PreemptibleClasses = {}
    for victim_class in context.ledger.preemptible.holders.members:
        lower, own = victim_class.priority < priority, victim_class.queue == queue
        if (
            victim_class.preemptibility is Preemptibility.AS_PROMISE
            or victim_class.preemptibility is Preemptibility.AS_RECLAIMED
        ):
            # A running gang's replacement also goes ahead of its equals that are new work.
            ordinary = victim_class.preemptibility is Preemptibility.AS_PROMISE
            equal = (
                repairs
                and own
                and ordinary
                and victim_class.priority == priority
                and not victim_class.ganged
            )
            if equal or (lower and (own or ordinary)):
                found[victim_class] = PipelineCause.RELEASE
        elif evicts and own:
            if lower:
                found[victim_class] = PipelineCause.PREEMPTION
        elif (
            evicts
            and victim_class.preemptibility is Preemptibility.TO_RECLAIM
            and shares.is_over(victim_class.queue)
            and (requests is None or shares.can_reclaim(queue, victim_class.queue, requests))
        ):
            found[victim_class] = PipelineCause.RECLAIM
    order = sorted(
        found,
        key=lambda victim_class: (
            CAUSE_ORDER[found[victim_class]],
            victim_class.priority,
            victim_class.ganged,
        ),
    )
    return {victim_class: found[victim_class] for victim_class in order}


def free_or_preemptible(context: Context, pod: Pod, wanted: Resources) -> Resources:
    """All the room in the cluster that is free or that this pod could take."""
    ledger = context.ledger
    preemptible = preemptible_classes(
        context, context.queue_name(pod), pod.priority, preempts=pod.can_preempt, requests=wanted
    )
    return {
        name: int(
            ledger.nodes.column(name).future.clip(0).sum(dtype=np.float64)
            + sum(ledger.preemptible.sums(victim_class, name).sum() for victim_class in preemptible)
        )
        for name in wanted
    }


def candidate_nodes(
    context: Context, pod_filter: PodFilter, preemptible: PreemptibleClasses
) -> Iterator[NodeInfo]:
    """The nodes where evictions might make room, those that look to do the least harm first."""
    ledger, requests = context.ledger, pod_filter.pod.requests
    possible: Mask = resources.could_ever_fit(ledger, requests, pod_filter.eligible)
    if not preemptible or not possible.any():
        return
    for failure in pod_filter.conflicts(View.FUTURE):
        stays = (
            failure.nodes
            if failure.resolvable_by_preemption is None
            else failure.nodes & (failure.resolvable_by_preemption == 0)
        )
        possible &= ~stays
    short = {name: amount - ledger.nodes.column(name).future for name, amount in requests.items()}
    gain = {name: np.zeros(ledger.nodes.size) for name in requests}
    cost = np.zeros(ledger.nodes.size)
    enough = np.zeros_like(possible)
    for victim_class in preemptible:
        pending = ~enough
        cost += pending
        enough = gain[PODS] + ledger.preemptible.sums(victim_class, PODS) > 0
        for name, sums in gain.items():
            sums += ledger.preemptible.sums(victim_class, name) * pending
            enough &= sums >= short[name]
    rows = np.flatnonzero(possible & enough)
    # Among nodes that need the same ranks, guess the number of victims from their mean size.
    part = np.max([short[name][rows] / np.maximum(gain[name][rows], 1) for name in gain], axis=0)
    victims = np.maximum(part * gain[PODS][rows], 0)
    cost = cost[rows] + victims / (victims + 1)
    if len(rows) > _FIRST_BATCH:
        split = np.argpartition(cost, _FIRST_BATCH)
        batches = [split[:_FIRST_BATCH], split[_FIRST_BATCH:]]
    else:
        batches = [np.arange(len(rows))]
    for group in batches:
        for row in rows[group[np.argsort(cost[group], kind="stable")]].tolist():
            yield ledger.nodes.at(row)
