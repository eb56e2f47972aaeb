"""Offering freed room to the parked tasks that could use it, one at a time and in order.

One pod's room usually goes to one task, however many could fit in it. So the next is woken only
once the last has had its turn, and only if enough is left.
"""

import heapq
from collections.abc import Callable, Collection

from berth.ledger.holds import Cause
from berth.ledger.index.node_info import Room
from berth.ledger.index.preemptible import Rank
from berth.model.pods import Pod
from berth.model.resources import Resources, accumulate, excess, fits, largest
from berth.model.times import NEVER
from berth.placement import eligibility
from berth.placement.base import When
from berth.scheduler.preemption.policy import Prey, prey_of
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import Opening, Sight, Watch

_MOST_ROOMS = 8
"""With more than this freed at once, it is cheaper to wake all than to keep looking."""


def notice(context: Context, changed: set[str], freed: set[str], exposed: set[str]) -> None:
    """Nodes that changed, where room was freed, and where somebody has become evictable."""
    waitlist, nodes = context.waitlist, context.ledger.nodes
    for watch, shapes in waitlist.watches.items():
        prey = _prey(context, watch)
        names = changed if watch.sight is Sight.NEW_NODES else freed | exposed if prey else freed
        if not names:
            continue
        eligible = eligibility.eligible(context.ledger, watch.nodes)
        rooms = {room for name in names if (room := nodes.live(name)) and eligible[room.row]}
        if earlier := waitlist.openings.get(watch):
            rooms |= earlier.rooms
        most = _most(context, watch, prey, rooms)
        hopeful = [
            waitlist.parked[uid].order
            for shape, uids in shapes.members.items()
            if all(amount <= most(name) for name, amount in shape)
            for uid in uids
        ]
        if len(rooms) > _MOST_ROOMS:
            for order in hopeful:
                context.wake(order[-1])
        elif hopeful:
            heapq.heapify(hopeful)
            waitlist.openings[watch] = Opening(rooms, hopeful)


def offer(context: Context) -> None:
    """Wake the next task for each opening whose last has had its turn."""
    waitlist = context.waitlist
    for watch, opening in list(waitlist.openings.items()):
        if opening.offered_to in waitlist.ready.queue_of:
            continue
        could_use = _test(context, watch, opening.rooms)
        while opening.hopeful:
            parked = waitlist.parked.get(heapq.heappop(opening.hopeful)[-1])
            if parked and parked.watch == watch and could_use(parked.pod):
                opening.offered_to = parked.pod.uid
                context.wake(parked.pod.uid)
                break
        if not opening.hopeful:
            del waitlist.openings[watch]


def _test(context: Context, watch: Watch, rooms: Collection[Room]) -> Callable[[Pod], bool]:
    prey = _prey(context, watch)
    if watch.sight is Sight.QUEUE_LIMIT:
        most = _most(context, watch, prey, rooms)
        return lambda pod: all(amount <= most(name) for name, amount in pod.requests.items())
    reaches = [(room, _in_reach(context, watch, prey, room, None)) for room in rooms]

    def could_use(pod: Pod) -> bool:
        for room, reach in reaches:
            if fits(pod.requests, reach):
                if not room.ahead or pod.template or pod.timing.accepts_eviction:
                    return True
                end = context.now + pod.timing.runtime
                if fits(pod.requests, _in_reach(context, watch, prey, room, end)):
                    return True
        return False

    return could_use


def _most(
    context: Context, watch: Watch, prey: Prey, rooms: Collection[Room]
) -> Callable[[str], float]:
    """The most of each resource that one of these tasks could get."""
    if watch.sight is not Sight.QUEUE_LIMIT:
        most = largest(_in_reach(context, watch, prey, room, None) for room in rooms)
        return lambda name: most.get(name, 0)
    if Cause.PREEMPTION in prey.values() or watch.queue not in context.ledger.accounts.queues:
        return lambda _: NEVER
    left = [each for _, each in context.shares.under_limits(watch.queue, When.LATER)]
    return lambda name: min((each.get(name, NEVER) for each in left), default=NEVER)


def _prey(context: Context, watch: Watch) -> Prey:
    if watch.sight is Sight.FREE or watch.queue not in context.ledger.accounts.queues:
        return {}
    return prey_of(context, watch.queue, watch.priority, preempts=watch.preempts, requests=None)


def _in_reach(
    context: Context, watch: Watch, prey: Prey, room: Room, end: float | None
) -> Resources:
    """For a task that ends at a given time, or for the briefest that this watch could have."""
    if watch.sight in (Sight.RESERVED, Sight.NEW_NODES):
        return room.allocatable
    if end is None and watch.borrows:
        reach = excess(room.allocatable, room.later)
    else:
        reach = room.future(NEVER if end is None else end)
    reclaimed: dict[str, int] = {}
    for charge in room.charges.values() if prey else ():
        if cause := prey.get(Rank.of(charge)):
            accumulate(reclaimed if cause is Cause.RECLAIM else reach, charge.ahead or charge.later)
    for name, amount in reclaimed.items():
        own = reach.get(name, 0)
        reach[name] = int(max(own, min(own + amount, context.shares.claimable(watch.queue, name))))
    return reach
