"""Which domains to try for a group, and in what order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import Mask
from berth.model.resources import PODS
from berth.placement.domains import Domains, Hierarchy, Ids
from berth.scheduler.planning.capacity import Capacity, Demand, nests
from berth.scheduler.planning.tree import Group

Sizes = NDArray[np.float64]

_MOST_WIDER_TRIED = 8
_GROWTH = (0, 1, 3)
"""How many domains to add to those that should be enough, for the rules that a count cannot see."""


class Hints(NamedTuple):
    """The nodes whose domains go first."""

    promised: list[int]
    """Evictions may have been made there."""
    reserved: Mask | None
    near: list[int]
    """Those of the gang's members that are not in the job."""
    coming: int
    """How many more members the group will have."""


def pinned(domains: Domains, rows: list[int]) -> int:
    """The domain that most of these nodes are in. Zero if none is in any."""
    counts = np.bincount(domains.ids[rows], minlength=1)
    counts[0] = 0
    return int(counts.argmax())


def ordered(
    capacity: Capacity,
    hierarchy: Hierarchy,
    demand: Demand,
    within: Mask | None,
    hints: Hints,
    step: int = -1,
) -> Ids:
    """The domains that might hold the members: the least harm first, then near, then tight."""
    domains = hierarchy.domains
    (found,) = capacity.could_hold(demand, within, domains, step).nonzero()
    if len(found) < 2:
        return found
    (present,) = demand.counts.nonzero()
    places = capacity.places(0)[present]
    places = places if within is None else places * within
    sums = np.array([domains.sums(each)[found] for each in places])
    counts = demand.counts[present, np.newaxis]
    keys: list[NDArray[np.generic]] = [~np.isin(found, domains.ids[hints.promised])]
    step %= len(capacity.steps)
    enough = [capacity.could_hold(demand, within, domains, each)[found] for each in range(step)]
    keys += [~each for each in enough]
    if least := next((index for index, each in enumerate(enough) if each.any()), step):
        short = np.zeros(len(domains.names))
        short[found] = np.maximum(demand.need - np.minimum(sums, counts).sum(axis=0), 0)
        keys.append(_victims(capacity, domains, demand, within, short, least)[found])
    if hints.reserved is not None:
        keys.append(-domains.sums(places.sum(axis=0) * hints.reserved)[found].clip(max=demand.need))
    # As many as possible of the members above the minimum, and of those to come, should follow.
    keys.append(-np.minimum(sums, counts + hints.coming).sum(axis=0))
    used = capacity.used
    used[hints.near] = True
    if used.any():
        levels = hierarchy.levels[: hierarchy.depth + 1]
        keys += [each.sums(used)[each.ids[domains.rows[found]]] == 0 for each in levels]
    keys.append((sums / counts).sum(axis=0))
    return found[np.lexsort(keys[::-1])]


def _victims(
    capacity: Capacity,
    domains: Domains,
    demand: Demand,
    within: Mask | None,
    short: Sizes,
    step: int,
) -> Sizes:
    """For each domain, about how many pods must go to gain these places on its cheapest nodes."""
    shape, names = int(demand.counts.argmax()), capacity.shapes.resources
    gained = capacity.places(step)[shape] - capacity.places(0)[shape]
    (rows,) = (gained * (True if within is None else within) > 0).nonzero()
    if PODS not in names or not len(rows):
        return short
    pods = (capacity.steps[step] - capacity.steps[0])[names.index(PODS), rows]
    order = np.lexsort((pods / gained[rows], domains.ids[rows]))
    ids, places, pods = domains.ids[rows][order], gained[rows][order], pods[order]
    before = places.cumsum() - places
    taken = (short[ids] - (before - before[np.searchsorted(ids, ids)])).clip(0, places)
    return np.bincount(ids, taken / places * pods, len(short)).round(3).astype(np.float64)


def fewest(
    capacity: Capacity, hierarchy: Hierarchy, demand: Demand, within: Mask | None
) -> Iterator[Mask]:
    """The fewest domains whose free room is enough, in the fewest of the next level up."""
    shape, domains = int(demand.counts.argmax()), hierarchy.domains
    if demand.units and demand.units.shape == shape and nests(demand.units.domains, domains):
        places = capacity.in_units(demand.units, within, 0)
    else:
        places = capacity.places(0)[shape] * (True if within is None else within)
    sizes = domains.sums(places).round()
    sizes[0] = 0
    need = min(demand.counts[shape], max(sizes.sum(), demand.least[shape]))
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if not len(largest) or sizes.sum() < need:
        return
    count = int(np.searchsorted(sizes[largest].cumsum(), need)) + 1
    parents = [each.ids[domains.rows] for each in reversed(hierarchy.wider)]
    pool = _closest(largest, sizes, count, need, parents)
    last = pool[count - 1 :][sizes[pool[count - 1 :]] >= need - sizes[pool[: count - 1]].sum()][-1]
    chosen = np.append(pool[: count - 1], last)
    order = np.concatenate((chosen, pool[~np.isin(pool, chosen)], largest[~np.isin(largest, pool)]))
    for more in _GROWTH:
        if count + more <= len(order):
            mask = np.isin(domains.ids, order[: count + more])
            yield mask if within is None else mask & within


def spread(group: Group, rows: list[int]) -> tuple[int, ...]:
    """Over how many domains these nodes lie, from the preferred level up."""
    if group.preferred is None:
        return ()
    levels = group.preferred.levels[group.preferred.depth :: -1]
    return tuple(len(set(each.ids[[*rows, *group.rows]].tolist())) for each in levels)


def _closest(largest: Ids, sizes: Sizes, count: int, need: float, parents: list[Ids]) -> Ids:
    """Narrow the domains down to those of a few parents, among which `count` are still enough."""
    if not parents:
        return largest
    pools = [
        largest[ids[largest] == each]
        for ids in parents
        for each in _sufficient(largest, sizes, count, need, ids)[:_MOST_WIDER_TRIED]
    ]
    narrowed = (_few_parents(each, sizes, count, need, parents[0]) for each in (*pools, largest))
    return min(narrowed, key=lambda pool: [len(set(ids[pool].tolist())) for ids in parents])


def _best_sums(largest: Ids, sizes: Sizes, count: int, parent_of: Ids) -> Sizes:
    """For each parent, the sum of its `count` largest domains."""
    by_parent = largest[np.argsort(parent_of[largest], kind="stable")]
    parents = parent_of[by_parent]
    among_best = np.arange(len(parents)) - np.searchsorted(parents, parents) < count
    return np.bincount(parents, sizes[by_parent] * among_best).astype(np.float64)


def _sufficient(largest: Ids, sizes: Sizes, count: int, need: float, parent_of: Ids) -> Ids:
    """The parents that are enough alone, tightest first."""
    (found,) = (_best_sums(largest, sizes, count, parent_of) >= need).nonzero()
    totals = np.bincount(parent_of[largest], sizes[largest])
    return found[np.argsort(totals[found], kind="stable")]


def _few_parents(largest: Ids, sizes: Sizes, count: int, need: float, parent_of: Ids) -> Ids:
    ranked = np.argsort(-_best_sums(largest, sizes, count, parent_of), kind="stable")
    place = np.argsort(ranked)[parent_of[largest]]
    pools = (largest[place <= last] for last in range(len(ranked)))
    return next((pool for pool in pools if sizes[pool[:count]].sum() >= need), largest)
