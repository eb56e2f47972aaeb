"""The resource filter and score: whether a request fits, and how full it leaves the node."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from berth.ledger.events import ClusterEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Amounts, Mask, NodeTable, Scores
from berth.ledger.ledger import Ledger
from berth.model.resources import CPU, MEMORY, PODS, Resources, fits
from berth.model.settings import Scoring
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.base import FilterFailure, View

HELD_AHEAD = "node(s) were booked or held for a later start"

Free = Mapping[str, Amounts]
"""Free capacity of every node, by resource name."""


def free(nodes: NodeTable, requests: Resources, view: View) -> Free:
    if view is View.IDLE:
        return {name: nodes.column(name).available for name in requests}
    return {name: nodes.column(name).future for name in requests}


def refusals(requests: Resources, free: Free) -> Iterator[FilterFailure]:
    for name, amount in requests.items():
        reason = "Too many pods" if name == PODS else f"Insufficient {name}"
        yield FilterFailure(
            reason, free[name] < amount, (ClusterEvent.CAPACITY_FREED,), shortage=True
        )


def held_ahead(nodes: NodeTable, requests: Resources) -> FilterFailure:
    """The nodes that have the room now, and hold it for a later start."""
    mask = np.zeros(nodes.size, np.bool_)
    for each in nodes.held_ahead.values():
        mask[each.row] = fits(requests, each.future(-NEVER))
    mask &= ~enough(requests, free(nodes, requests, View.FUTURE), mask)
    return FilterFailure(HELD_AHEAD, mask, (ClusterEvent.CAPACITY_FREED,))


def enough(requests: Resources, free: Free, among: Mask) -> Mask:
    for name, amount in requests.items():
        fitting = free[name] >= amount
        fitting &= among
        among = fitting
    return among


def could_ever_fit(ledger: Ledger, requests: Resources, among: Mask) -> Mask:
    whole = {name: ledger.nodes.column(name).allocatable for name in requests}
    return enough(requests, whole, among)


def fit_on(node_info: NodeInfo, requests: Resources, view: View, until: float) -> bool:
    return fits(requests, node_info.future(until)) and (
        view is View.FUTURE or fits(requests, node_info.idle())
    )


def score(nodes: NodeTable, task: Task, scoring: Scoring, scale: float = 1) -> Scores:
    """Score nodes by least or most allocated, per the strategy, and by cpu and memory balance.

    Both are linear in the rows of `nodes.score_matrix`, so one matrix product computes them.
    """
    cpu, memory, weights = task.requests.get(CPU, 0), task.requests.get(MEMORY, 0), scoring.weights
    spare = scale * weights.resources * (0.5 if scoring.strategy == "spread" else -0.5)
    gap = scale * weights.balance / 2 if cpu or memory else 0
    both = _factors(cpu, memory, spare, gap).dot(nodes.score_matrix)
    spares: Scores = both[0]
    gaps = both[1]
    spares -= np.abs(gaps, gaps)
    return spares


@lru_cache(maxsize=16)
def _factors(cpu: int, memory: int, spare: float, gap: float) -> Scores:
    factors = (spare, 0, -spare * cpu, -spare * memory), (0, gap, -gap * cpu, gap * memory)
    return np.array(factors, np.float32)
