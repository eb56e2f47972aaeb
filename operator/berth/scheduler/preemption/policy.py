"""Whose room a task may take, rank by rank, and where there may be enough of it."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.charges import Yields
from berth.ledger.holds import Cause
from berth.ledger.index.node_info import Room
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import Rank
from berth.model.pods import Pod
from berth.model.resources import PODS, Resources
from berth.placement import resources
from berth.placement.base import When
from berth.placement.filter import Fit
from berth.scheduler.state.context import Context

Prey = dict[Rank, Cause]
"""From the least harm to the most. Taking over a promise, which harms no pod, is RELEASE."""

CAUSE_ORDER = {Cause.RELEASE: 0, Cause.RECLAIM: 1, Cause.PREEMPTION: 2}

_FIRST_BATCH = 64


def prey_of(
    context: Context,
    queue: str,
    priority: int,
    *,
    preempts: bool,
    requests: Resources | None,
    repairs: bool = False,
) -> Prey:
    """Without `requests`, it includes all that a request of some size could reclaim."""
    evicts, shares = preempts and context.settings.preemption.enabled, context.shares
    found: Prey = {}
    for rank in context.ledger.ranks.holders.members:
        lower, own = rank.priority < priority, rank.queue == queue
        if rank.yields is Yields.AS_PROMISE or rank.yields is Yields.AS_RECLAIMED:
            # A running gang's replacement also goes ahead of its equals that are new work.
            ordinary = rank.yields is Yields.AS_PROMISE
            equal = repairs and own and ordinary and rank.priority == priority and not rank.ganged
            if equal or (lower and (own or ordinary)):
                found[rank] = Cause.RELEASE
        elif evicts and own:
            if lower:
                found[rank] = Cause.PREEMPTION
        elif (
            evicts
            and rank.yields is Yields.TO_RECLAIM
            and shares.is_over(rank.queue)
            and (requests is None or shares.may_claim(queue, rank.queue, requests))
        ):
            found[rank] = Cause.RECLAIM
    order = sorted(found, key=lambda rank: (CAUSE_ORDER[found[rank]], rank.priority, rank.ganged))
    return {rank: found[rank] for rank in order}


def obtainable(context: Context, pod: Pod, wanted: Resources) -> Resources:
    """All the room in the cluster that is free or that this pod could take."""
    ledger = context.ledger
    prey = prey_of(
        context, context.queue(pod), pod.priority, preempts=pod.preempts, requests=wanted
    )
    return {
        name: int(
            ledger.nodes.column(name).future.clip(0).sum(dtype=np.float64)
            + sum(ledger.ranks.sums(rank, name).sum() for rank in prey)
        )
        for name in wanted
    }


def candidates(context: Context, fit: Fit, prey: Prey) -> Iterator[Room]:
    """The nodes where evictions might make room, those that look to do the least harm first."""
    ledger, requests = context.ledger, fit.pod.requests
    possible: Mask = resources.could_ever_fit(ledger, requests, fit.eligible)
    if not prey or not possible.any():
        return
    for refusal in fit.conflicts(When.LATER):
        stays = (
            refusal.nodes if refusal.culprits is None else refusal.nodes & (refusal.culprits == 0)
        )
        possible &= ~stays
    short = {name: amount - ledger.nodes.column(name).future for name, amount in requests.items()}
    gain = {name: np.zeros(ledger.nodes.size) for name in requests}
    cost = np.zeros(ledger.nodes.size)
    enough = np.zeros_like(possible)
    for rank in prey:
        pending = ~enough
        cost += pending
        enough = gain[PODS] + ledger.ranks.sums(rank, PODS) > 0
        for name, sums in gain.items():
            sums += ledger.ranks.sums(rank, name) * pending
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
    for batch in batches:
        for row in rows[batch[np.argsort(cost[batch], kind="stable")]].tolist():
            yield ledger.nodes.at(row)
