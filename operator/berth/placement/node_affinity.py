"""Node selectors and node affinity."""

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import Mask, NodeTable, Scores
from berth.model.selectors import Requirement, Terms
from berth.model.tasks import Task
from berth.util.containers import MultiMap

REASON = "node(s) didn't match Pod's node affinity/selector"


def matching(nodes: NodeTable, terms: Terms | None) -> Mask:
    """The nodes that match one of the terms. None stands for no constraint."""
    if terms is None:
        return nodes.present

    def compute() -> Mask:
        result = np.zeros(nodes.size, np.bool_)
        for term in terms:
            mask = nodes.present
            for requirement in term:
                mask = mask & _admitted(nodes, requirement)
            result |= mask
        return result

    return nodes.memo(("terms", terms), compute)


def rows(nodes: NodeTable, terms: Terms | None) -> NDArray[np.intp]:
    """Like `matching`, but returns row numbers.

    A single `In` requirement has a fast path, since each node may have a local PV with its own
    terms.
    """
    match terms:
        case ((Requirement(key, "In", values),),):
            by_value = nodes.memo(("rows", key), lambda: _rows_by_value(nodes, key))
            return np.array([row for value in values for row in by_value[value]], np.intp)
    return np.flatnonzero(matching(nodes, terms))


def score(nodes: NodeTable, task: Task, among: Mask) -> Scores | None:
    preferred = task.constraints.preferred_nodes
    if not preferred:
        return None
    weights = np.zeros(nodes.size, np.float32)
    for weight, terms in preferred:
        weights += matching(nodes, terms) * np.float32(weight)
    best = weights[among].max()
    return weights / best if best > 0 else None


def _rows_by_value(nodes: NodeTable, key: str) -> MultiMap[str | None, int]:
    label, found = nodes.label(key), MultiMap[str | None, int]()
    values = list(label.numbers)
    for row, number in enumerate(label.ids.tolist()):
        found.add(values[number], row)
    return found


def _admitted(nodes: NodeTable, requirement: Requirement) -> Mask:
    label = nodes.label(requirement.key)
    if requirement.operator in ("Gt", "Lt"):
        return nodes.memo(requirement, lambda: label.where(requirement.admits))
    # A hostname has as many values as there are nodes, so look up only those that are named.
    table = np.full(len(label.numbers), requirement.operator in ("NotIn", "Exists"))
    table[0] = requirement.admits(None)
    for value in requirement.values & label.numbers.keys():
        table[label.numbers[value]] = requirement.admits(value)
    return table[label.ids]
