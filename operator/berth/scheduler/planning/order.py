"""The order in which a gang's members are placed: the hardest first."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from berth.ledger.ledger import Ledger
from berth.model.holds import Hold
from berth.model.resources import accumulate, fits
from berth.model.tasks import Task
from berth.placement import pod_affinity
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning.capacity import Capacity
from berth.scheduler.planning.shapes import Shapes
from berth.scheduler.planning.tree import Group

_MOST_AFFINITIES = 64


def sort(ledger: Ledger, root: Group, capacity: Capacity, promises: Mapping[str, Hold]) -> None:
    """Members go after those that their affinity needs. Among equals, the lowest rank is first."""
    if len(capacity.shapes.kinds) == 1 and not (promises or root.children):
        root.sort(_rank)
        return
    shapes, whole = capacity.shapes, ledger.nodes.capacity
    depths, nominated = _affinity_depths(shapes), _promises_with_room(ledger, root, promises)

    @cache
    def ease(kind: int) -> tuple[int, float, float]:
        task = shapes.kinds[kind]
        shape = shapes.shape_of[task.uid]
        nodes = capacity.allowed[shape]
        if task.constraints.claims and shapes.shapes[shape].model is not task:
            nodes = PodFilter(ledger, task).allowed(View.FUTURE, nodes)
        size = max(
            (amount / whole.get(name, 1) for name, amount in task.requests.items()), default=0
        )
        # Of members with devices, those with the least choice of them go first.
        choice = float(capacity.places()[shape].sum()) if task.devices else np.inf
        return int(np.count_nonzero(nodes)), choice, -size

    def key(item: Task | Group) -> tuple[object, ...]:
        tasks = item.members if isinstance(item, Group) else [item]
        kinds = {shapes.kind_of[task.uid] for task in tasks}
        first, confined = tasks[0], isinstance(item, Group) and item.required is not None
        sized = isinstance(item, Group) and not item.is_segment
        return (
            min(depths[kind] for kind in kinds),
            first.uid not in nominated,
            first.uid not in promises,
            not confined,
            not (confined and isinstance(item, Group) and item.rows),
            min(map(ease, kinds)),
            -len(tasks) if sized else 0,
            _rank(first),
        )

    root.sort(key)


def _rank(item: Task | Group) -> int:
    return (item.gang.rank or 0) if isinstance(item, Task) and item.gang else 0


def _affinity_depths(shapes: Shapes) -> list[int]:
    """Each kind's place in the chains of required affinity. Those that nobody needs are last."""
    rules = {task.constraints.affinity for task in shapes.kinds} - {()}
    if len(rules) > _MOST_AFFINITIES:
        return [bool(task.constraints.affinity) for task in shapes.kinds]
    needs = {
        terms: [
            task
            for task in shapes.selected_by(pod_affinity.wanted_by(terms))
            if task.constraints.affinity != terms
        ]
        for terms in rules
    }
    depth = dict.fromkeys((*rules, ()), 0)
    for _ in rules:
        depth |= {
            terms: 1 + max((depth[task.constraints.affinity] for task in tasks), default=0)
            for terms, tasks in needs.items()
        }
    needed = {task.uid for tasks in needs.values() for task in tasks}
    last = len(rules) + 1
    return [depth[e.constraints.affinity] if e.uid in needed else last for e in shapes.kinds]


def _promises_with_room(ledger: Ledger, root: Group, promises: Mapping[str, Hold]) -> set[str]:
    """Members whose nominated node still fits. They go first, so none displaces them."""
    found, free = set(), dict[str, dict[str, int]]()
    for task in root.members if promises else ():
        hold = promises.get(task.uid)
        if hold and (node_info := ledger.nodes.live(hold.node)):
            if hold.node not in free:
                free[hold.node] = node_info.future()
            if fits(task.requests, free[hold.node]):
                accumulate(free[hold.node], task.requests, -1)
                found.add(task.uid)
    return found
