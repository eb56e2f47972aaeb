"""Offering freed capacity to the parked tasks that could use it, one at a time and in order.

One pod's room usually goes to one task, however many could fit in it. So the next is woken only
once the last has had its turn, and only if enough is left.
"""

import heapq
from collections.abc import Callable, Hashable
from functools import partial

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.ledger import Ledger
from berth.model.holds import PipelineCause
from berth.model.reservations import ReservationTask
from berth.model.resources import Resources, accumulate, excess, fits, largest
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import eligibility
from berth.placement.base import View
from berth.scheduler.preemption.policy import PreemptibleClasses, preemptible_classes
from berth.scheduler.state.context import Context
from berth.scheduler.state.fair_share import FairShares
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.scheduling_queue import FreedCapacity, WaiterClass
from berth.scheduler.state.wait_condition import CapacityInterest

_MOST_NODES = 8
"""With more than this freed at once, it is cheaper to wake all than to keep looking."""
_REFRESH_SECONDS = 30.0


def record(
    context: Context, changed: set[str], freed: set[str], newly_preemptible: set[str]
) -> None:
    """Note the nodes that changed, have freed capacity, or have a task that became preemptible."""
    ledger, queue = context.ledger, context.queue
    for waiters, shapes in queue.by_class.items():
        preemptible = _preemptible(context, waiters)
        names = freed | newly_preemptible if preemptible else freed
        if waiters.interest is CapacityInterest.NEW_NODES:
            names = changed
        if not names:
            continue
        eligible = eligibility.eligible(ledger, waiters.nodes)
        names = {name for name in names if (each := ledger.nodes.live(name)) and eligible[each.row]}
        if earlier := queue.freed.get(waiters):
            names |= earlier.nodes
        most = _most(context, waiters, preemptible, names)
        candidates = [
            queue.unschedulable[uid].sort_key
            for shape, uids in shapes.members.items()
            if all(amount <= most(name) for name, amount in shape)
            for uid in uids
        ]
        if len(names) > _MOST_NODES:
            tried: set[Hashable] = set()
            for task in (queue.unschedulable[sort_key.uid].task for sort_key in candidates):
                if task.gang_key not in tried and _gang_could_fit(context, task, tried):
                    queue.activate(task.uid)
        elif candidates:
            heapq.heapify(candidates)
            queue.freed[waiters] = FreedCapacity(names, candidates)


def activate_next(context: Context) -> None:
    """For each class of waiters whose last candidate has had its turn, wake the next."""
    queue = context.queue
    for waiters, freed in list(queue.freed.items()):
        if freed.offered_to in queue.active:
            continue
        could_use, last = (
            _test(context, waiters, freed.nodes),
            queue.unschedulable.get(freed.offered_to),
        )
        if last and last.task.gang and last.task.uid not in context.ledger.holds:
            freed.tried.add(_elastic_kind(context.ledger, last.task))
        while freed.candidates:
            parked = queue.unschedulable.get(heapq.heappop(freed.candidates).uid)
            if (
                not parked
                or parked.waiter_class != waiters
                or _was_tried(context.ledger, parked.task, freed)
            ):
                continue
            if could_use(parked.task) and _gang_could_fit(context, parked.task, freed.tried):
                freed.offered_to = parked.task.uid
                queue.activate(parked.task.uid)
                break
        if not freed.candidates:
            del queue.freed[waiters]


def _was_tried(ledger: Ledger, task: Task, freed: FreedCapacity) -> bool:
    if not (task.gang and freed.tried):
        return False
    return task.gang_key in freed.tried or _elastic_kind(ledger, task) in freed.tried


def _elastic_kind(ledger: Ledger, task: Task) -> Hashable:
    """Equal for members of which one fails wherever the other does. New segments are all alike."""
    assert task.gang is not None
    assert task.gang_key is not None
    of = ledger.gangs.members(task.gang_key).of
    groups = tuple(
        each.path
        if of(each.path).nodes or not (each.is_segment or each.optional)
        else (each._replace(path=()), of(each.path).size)
        for each in task.gang.subgroups
    )
    return task.gang_key, groups, tuple(task.requests.items()), task.constraints


def _gang_could_fit(context: Context, task: Task, tested: set[Hashable]) -> bool:
    """One count stands for a whole gang. If it fails, its message is renewed later."""
    key = task.gang_key
    if key is None or get_gang_info(context.ledger, key).at_minimum:
        return True
    tested.add(key)
    could_fit = context.gangs.could_fit.get(key)
    if could_fit is None or could_fit():
        return True
    context.queue.deadlines.no_later(task.uid, context.ledger.now + _REFRESH_SECONDS)
    return False


def _test(context: Context, waiters: WaiterClass, nodes: set[str]) -> Callable[[Task], bool]:
    """A predicate: whether a task of this class could use what is left on these nodes."""
    ledger, preemptible = context.ledger, _preemptible(context, waiters)
    if waiters.interest is CapacityInterest.QUEUE_LIMIT:
        most = _most(context, waiters, preemptible, nodes)
        return lambda task: all(amount <= most(name) for name, amount in task.requests.items())
    attainable = partial(_attainable, context.shares, waiters, preemptible)
    bounds = [
        (each, attainable(each, None)) for each in filter(None, map(ledger.nodes.live, nodes))
    ]

    def could_use(task: Task) -> bool:
        timeless = isinstance(task, ReservationTask) or task.timing.accepts_eviction
        for node_info, bound in bounds:
            if fits(task.requests, bound) and (
                timeless
                or not node_info.held_ahead
                or fits(task.requests, attainable(node_info, ledger.now + task.timing.runtime))
            ):
                return True
        return False

    return could_use


def _most(
    context: Context, waiters: WaiterClass, preemptible: PreemptibleClasses, nodes: set[str]
) -> Callable[[str], float]:
    """The most of each resource that a task of this class could get."""
    ledger, shares = context.ledger, context.shares
    if waiters.interest is not CapacityInterest.QUEUE_LIMIT:
        node_infos = filter(None, map(ledger.nodes.live, nodes))
        most = largest(_attainable(shares, waiters, preemptible, each, None) for each in node_infos)
        return lambda name: most.get(name, 0)
    preempts = PipelineCause.PREEMPTION in preemptible.values()
    if preempts or waiters.queue not in ledger.queues.by_name:
        return lambda _: NEVER
    left = [each for _, each in shares.under_limits(waiters.queue, View.FUTURE)]
    return lambda name: min((each.get(name, NEVER) for each in left), default=NEVER)


def _preemptible(context: Context, waiters: WaiterClass) -> PreemptibleClasses:
    ledger, queue = context.ledger, waiters.queue
    if waiters.interest is CapacityInterest.FREE or queue not in ledger.queues.by_name:
        return {}
    priority, can_preempt = waiters.priority, waiters.can_preempt
    return preemptible_classes(
        ledger, context.shares, queue, priority, can_preempt=can_preempt, requests=None
    )


def _attainable(
    shares: FairShares,
    waiters: WaiterClass,
    preemptible: PreemptibleClasses,
    node_info: NodeInfo,
    end: float | None,
) -> Resources:
    """What a task that ends at `end` could get on the node. None is the briefest of its class."""
    if waiters.interest in (CapacityInterest.RESERVED, CapacityInterest.NEW_NODES):
        return node_info.allocatable
    if end is None and waiters.borrows:
        amounts = excess(node_info.allocatable, node_info.from_future)
    else:
        amounts = node_info.future(NEVER if end is None else end)
    reclaimed: dict[str, int] = {}
    for charge in node_info.charges.values() if preemptible else ():
        if cause := preemptible.get(VictimClass.of(charge)):
            held = charge.from_start or charge.from_future
            accumulate(reclaimed if cause is PipelineCause.RECLAIM else amounts, held)
    for name, amount in reclaimed.items():
        own = amounts.get(name, 0)
        amounts[name] = int(max(own, min(own + amount, shares.claimable(waiters.queue, name))))
    return amounts
