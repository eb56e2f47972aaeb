"""Counting the room that a waiter needs, so that it is tried again only if there may be enough."""

from collections.abc import Callable

import numpy as np

from berth.ledger.index.preemptible import Sums
from berth.ledger.index.queue_usage import TaskShape
from berth.ledger.ledger import Ledger
from berth.model.tasks import Task
from berth.placement import eligibility
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info


def count(ledger: Ledger, shape: TaskShape, *, borrows: bool, gain: Sums | None = None) -> Sums:
    """How many tasks of the shape each node could take. `gain` has more room, by resource."""
    nodes, names = ledger.nodes, [name for name, _ in shape.requests]
    free = np.array([nodes.column(name).future for name in names], np.float64)
    for node_info in nodes.held_ahead.values() if borrows or gain is not None else ():
        whole, taken = node_info.allocatable, node_info.from_future
        free[:, node_info.row] = [whole.get(name, 0) - taken.get(name, 0) for name in names]
    if gain is not None:
        free += gain
    sizes = np.array([[amount] for _, amount in shape.requests], np.float64)
    places = np.floor((free / sizes).min(axis=0) + 1e-9).clip(0)
    return np.asarray(places * eligibility.eligible(ledger, shape.rules))


def gang_count(context: Context, task: Task) -> Callable[[Preemptible | None], bool] | None:
    """The fuller count that the last attempt at the task's gang has left, if it still applies."""
    found = context.gangs.could_fit.get(key) if (key := task.gang_key) else None
    return found if key and found and not get_gang_info(context.ledger, key).at_minimum else None
