"""Taints, tolerations and cordons."""

from operator import attrgetter

import numpy as np

from berth.ledger.index.node_table import Mask, NodeTable, Scores
from berth.model.constraints import CORDON, Taint, Toleration, untolerated
from berth.model.tasks import Task

REASON = "node(s) had untolerated taint(s)"
CORDONED = "node(s) were unschedulable"


def cordoned(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Mask:
    closed: Mask = nodes.memo("cordons", lambda: nodes.codes(attrgetter("cordoned")).where(bool))
    return closed & bool(untolerated((CORDON,), tolerations))


def tainted(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Mask:
    return nodes.memo(("tainted", tolerations), lambda: _count(nodes, tolerations, hard=True) > 0)


def score(nodes: NodeTable, task: Task, among: Mask) -> Scores | None:
    tolerations = task.constraints.nodes.tolerations
    counts = nodes.memo(("soft taints", tolerations), lambda: _soft(nodes, tolerations))
    if counts is None:
        return None
    worst = counts[among].max()
    return -counts / worst if worst else None


def _soft(nodes: NodeTable, tolerations: tuple[Toleration, ...]) -> Scores | None:
    counts = _count(nodes, tolerations, hard=False)
    return counts if counts.any() else None


def _count(nodes: NodeTable, tolerations: tuple[Toleration, ...], *, hard: bool) -> Scores:
    def count(taints: tuple[Taint, ...] | None) -> int:
        found = untolerated(taints or (), tolerations)
        return sum((taint.effect != "PreferNoSchedule") == hard for taint in found)

    taints = nodes.memo("taints", lambda: nodes.codes(attrgetter("taints")))
    return taints.where(count).astype(np.float32)
