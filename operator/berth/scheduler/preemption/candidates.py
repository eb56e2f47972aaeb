"""The nodes on which evictions might make room for a task, by arithmetic over all at once."""

from collections.abc import Iterator

import numpy as np

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import Cells, Sums
from berth.ledger.ledger import Ledger
from berth.model.resources import PODS
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.preemption.policy import Preemptible

_FIRST_BATCH = 64
_MOST_TIERS = 32
_TIE_BREAK = 1e-6


def candidate_nodes(
    ledger: Ledger,
    pod_filter: PodFilter,
    preemptible: Preemptible,
    afar: Mask | None,
    *,
    mixed: bool,
) -> Iterator[NodeInfo]:
    """Those that look the least costly come first.

    `afar` has the nodes on which a conflict can be resolved by evicting from other nodes.
    What a gang would lose is not known here, so nodes with lone pods go before those with gangs.
    With `mixed` they alternate, for a caller that compares many.
    """
    requests = {PODS: 0, **pod_filter.task.requests}
    possible: Mask = pod_filter.could_ever_fit() & pod_filter.eligible
    if not preemptible or not possible.any():
        return
    for failure in pod_filter.conflicts(View.FUTURE):
        resolvable = failure.resolvable_by_preemption
        refused = failure.nodes if resolvable is None else failure.nodes & (resolvable == 0)
        possible &= ~refused if afar is None or resolvable is None else ~refused | afar
    short = np.array([float(n) - ledger.nodes.column(name).future for name, n in requests.items()])
    tiers = preemptible.tiers(list(requests), _MOST_TIERS)
    gain, needed = np.zeros(short.shape), np.zeros(ledger.nodes.size, np.intp)
    enough = np.zeros_like(possible)
    for held in tiers.held:
        needed += ~enough
        gain += held * ~enough
        enough = np.asarray((gain > 0).any(axis=0) | (False if afar is None else afar))
        enough &= (gain >= short).all(axis=0)
        if not (possible & ~enough).any():
            break
    rows = np.flatnonzero(possible & enough)
    if not len(rows):
        return
    # Among nodes that need the same tiers, guess the victims from their mean size.
    pods = np.maximum(gain[0], 1)
    part = np.maximum((short / np.maximum(gain, 1)).max(axis=0), 1 / pods)
    whole = np.array([[ledger.nodes.capacity.get(name, 1)] for name in requests], np.float64)
    size = part * (gain / whole).max(axis=0)
    lost = (size * _unsaved_seconds(ledger, tiers.cells, needed, part - 1 / pods))[rows]
    lost *= ledger.settings.preemption.victim_order == "lost-work"
    victims = (part * pods)[rows]
    cost = needed[rows] + 0.5 * lost / (lost.max() or 1) + _TIE_BREAK * victims / (victims + 1)
    for tier in tiers.of_gangs if mixed else ():
        for members in (needed[rows] == tier, needed[rows] == tier + 1):
            cost[members] = tier + cost[members].argsort(kind="stable").argsort() / len(rows)
    if len(rows) > _FIRST_BATCH:
        split = np.argpartition(cost, _FIRST_BATCH)
        batches = [split[:_FIRST_BATCH], split[_FIRST_BATCH:]]
    else:
        batches = [np.arange(len(rows))]
    for batch in batches:
        for row in rows[batch[np.argsort(cost[batch], kind="stable")]].tolist():
            yield ledger.nodes.at(row)


def _unsaved_seconds(
    ledger: Ledger, cells: Cells, tiers_needed: np.typing.NDArray[np.intp], further: Sums
) -> Sums:
    """For each node, from the newest victim's for one victim to the mean for them all."""
    cells = cells.where(cells.ranks < tiers_needed[cells.rows])
    rows, pods, size = cells.rows, cells.held(PODS), ledger.nodes.size
    least, mean = ((ledger.now - each).clip(0) for each in cells.unsaved_since)
    means = np.bincount(rows, mean * pods, size) / np.maximum(np.bincount(rows, pods, size), 1)
    newest = means.copy()
    np.minimum.at(newest, rows, least)
    return np.asarray(newest + further * (means - newest))
