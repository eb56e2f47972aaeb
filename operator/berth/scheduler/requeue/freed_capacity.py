"""Offering freed room to the parked tasks that could use it, one at a time and in order.

One pod's room usually goes to one task, however many could fit in it. So the next is woken only
once the last has had its turn, and only if enough is left.
"""

import heapq
from collections.abc import Callable, Collection

from berth.ledger.holds import PipelineCause
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.preemptible import VictimClass
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate, excess, fits, largest
from berth.model.times import NEVER
from berth.placement import eligibility
from berth.placement.base import View
from berth.scheduler.preemption.policy import PreemptibleClasses, preemptible_classes
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import CapacityInterest, FreedCapacity, WaiterClass

_MOST_NODES = 8
"""With more than this freed at once, it is cheaper to wake all than to keep looking."""


def record(
    context: Context, changed: set[str], freed: set[str], newly_preemptible: set[str]
) -> None:
    """Nodes that changed, where room was freed, and where somebody has become evictable."""
    scheduling_queue, nodes = context.scheduling_queue, context.ledger.nodes
    for waiter_class, shapes in scheduling_queue.by_class.items():
        preemptible = _preemptible(context, waiter_class)
        names = (
            changed
            if waiter_class.interest is CapacityInterest.NEW_NODES
            else freed | newly_preemptible
            if preemptible
            else freed
        )
        if not names:
            continue
        eligible = eligibility.eligible(context.ledger, waiter_class.nodes)
        node_infos = {
            node_info
            for name in names
            if (node_info := nodes.live(name)) and eligible[node_info.row]
        }
        if earlier := scheduling_queue.freed.get(waiter_class):
            node_infos |= earlier.node_infos
        most = _most(context, waiter_class, preemptible, node_infos)
        candidates = [
            scheduling_queue.unschedulable[uid].sort_key
            for shape, uids in shapes.members.items()
            if all(amount <= most(name) for name, amount in shape)
            for uid in uids
        ]
        if len(node_infos) > _MOST_NODES:
            for order in candidates:
                context.activate(order[-1])
        elif candidates:
            heapq.heapify(candidates)
            scheduling_queue.freed[waiter_class] = FreedCapacity(node_infos, candidates)


def activate_next(context: Context) -> None:
    """Wake the next task for each opening whose last has had its turn."""
    scheduling_queue = context.scheduling_queue
    for waiter_class, freed_capacity in list(scheduling_queue.freed.items()):
        if freed_capacity.offered_to in scheduling_queue.active.queue_of:
            continue
        could_use = _test(context, waiter_class, freed_capacity.node_infos)
        while freed_capacity.candidates:
            parked = scheduling_queue.unschedulable.get(
                heapq.heappop(freed_capacity.candidates)[-1]
            )
            if parked and parked.waiter_class == waiter_class and could_use(parked.pod):
                freed_capacity.offered_to = parked.pod.uid
                context.activate(parked.pod.uid)
                break
        if not freed_capacity.candidates:
            del scheduling_queue.freed[waiter_class]


def _test(
    context: Context, waiter_class: WaiterClass, node_infos: Collection[NodeInfo]
) -> Callable[[Pod], bool]:
    preemptible = _preemptible(context, waiter_class)
    if waiter_class.interest is CapacityInterest.QUEUE_LIMIT:
        most = _most(context, waiter_class, preemptible, node_infos)
        return lambda pod: all(amount <= most(name) for name, amount in pod.requests.items())
    reaches = [
        (node_info, _attainable(context, waiter_class, preemptible, node_info, None))
        for node_info in node_infos
    ]

    def could_use(pod: Pod) -> bool:
        for node_info, reach in reaches:
            if fits(pod.requests, reach):
                if not node_info.held_ahead or pod.template or pod.timing.accepts_eviction:
                    return True
                end = context.now + pod.timing.runtime
                if fits(
                    pod.requests, _attainable(context, waiter_class, preemptible, node_info, end)
                ):
                    return True
        return False

    return could_use


def _most(
    context: Context,
    waiter_class: WaiterClass,
    preemptible: PreemptibleClasses,
    node_infos: Collection[NodeInfo],
) -> Callable[[str], float]:
    """The most of each resource that one of these tasks could get."""
    if waiter_class.interest is not CapacityInterest.QUEUE_LIMIT:
        most = largest(
            _attainable(context, waiter_class, preemptible, node_info, None)
            for node_info in node_infos
        )
        return lambda name: most.get(name, 0)
    if (
        PipelineCause.PREEMPTION in preemptible.values()
        or waiter_class.queue not in context.ledger.queues.by_name
    ):
        return lambda _: NEVER
    left = [each for _, each in context.shares.under_limits(waiter_class.queue, View.FUTURE)]
    return lambda name: min((each.get(name, NEVER) for each in left), default=NEVER)


def _preemptible(context: Context, waiter_class: WaiterClass) -> PreemptibleClasses:
    if (
        waiter_class.interest is CapacityInterest.FREE
        or waiter_class.queue not in context.ledger.queues.by_name
    ):
        return {}
    return preemptible_classes(
        context,
        waiter_class.queue,
        waiter_class.priority,
        preempts=waiter_class.can_preempt,
        requests=None,
    )


def _attainable(
    context: Context,
    waiter_class: WaiterClass,
    preemptible: PreemptibleClasses,
    node_info: NodeInfo,
    end: float | None,
) -> Resources:
    """For a task that ends at a given time, or for the briefest that this watch could have."""
    if waiter_class.interest in (CapacityInterest.RESERVED, CapacityInterest.NEW_NODES):
        return node_info.allocatable
    if end is None and waiter_class.borrows:
        reach = excess(node_info.allocatable, node_info.from_future)
    else:
        reach = node_info.future(NEVER if end is None else end)
    reclaimed: dict[str, int] = {}
    for charge in node_info.charges.values() if preemptible else ():
        if cause := preemptible.get(VictimClass.of(charge)):
            accumulate(
                reclaimed if cause is PipelineCause.RECLAIM else reach,
                charge.from_start or charge.from_future,
            )
    for name, amount in reclaimed.items():
        own = reach.get(name, 0)
        reach[name] = int(
            max(own, min(own + amount, context.shares.claimable(waiter_class.queue, name)))
        )
    return reach
