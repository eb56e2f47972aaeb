"""Attempts: take the next job, plan it in a transaction, and commit it or say why it waits.

A job that holds a promise comes first and goes through the same attempt, with its promise as its
first choice. That is how a promise is promoted, kept, moved or revoked.
"""

from collections.abc import Callable, Iterable

from berth.ledger.holds import Cause
from berth.ledger.index.node_info import Room
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import fits
from berth.scheduler.actions import starvation
from berth.scheduler.binding import permit
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.planning import bookings, unschedulable
from berth.scheduler.planning.job import Job, admit, job_of
from berth.scheduler.planning.planner import Plan, Planner
from berth.scheduler.preemption import evictions
from berth.scheduler.requeue import freed_capacity, gang_throttle
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import Contained
from berth.scheduler.state.scheduling_queue import Wait


def shed(context: Context, rooms: Iterable[Room]) -> None:
    """Where more is promised than there will be, the weakest promises look elsewhere first."""
    holds = context.ledger.holds
    for room in rooms:
        if fits(room.later, room.allocatable):
            continue
        pods = [each.pod for each in room.charges.values() if not each.now and each.later]
        promised = [pod for pod in pods if pod.uid in holds]
        promised.sort(key=context.order, reverse=True)
        for pod in sorted(promised, key=lambda pod: holds[pod.uid].cause >= Cause.RECLAIM):
            if pod.uid in room.charges and room.overcommitted(pod.requests):
                with Contained(context, pod):
                    attempt(context, pod)


def run(context: Context, keep_going: Callable[[], bool]) -> None:
    waitlist = context.waitlist
    freed_capacity.offer(context)
    while uid := waitlist.next(context.shares.turn):
        pod = context.ledger.task(uid)
        if pod and not (pod.gang and gang_throttle.defers(context, pod)):
            with Contained(context, pod):
                attempt(context, pod)
        if waitlist.openings:
            freed_capacity.offer(context)
        if not keep_going():
            return


def attempt(context: Context, pod: Pod) -> None:
    ledger = context.ledger
    if not ledger.waits(pod):
        return None
    if (hold := ledger.holds.get(pod.uid)) and not hold.pipelined:
        permit.advance(context, pod)
        return None
    job = job_of(context, pod)
    for each in job.members:
        if each.uid in ledger.victims:
            # Until the evictions show, the plan that they were made for stands as it is.
            context.park(job.members, Wait(None, frozenset([("evicted", each.uid)])))
            return None
    wait = admit(context, job)
    promises = {
        each.uid: ledger.holds[each.uid] for each in job.members if each.uid in ledger.holds
    }
    with Transaction(ledger) as transaction:
        for uid in promises:
            transaction.hold(uid, None)
        if wait is None and (booked := bookings.booking(context, job)):
            result = bookings.place(context, transaction, job, booked)
            if not isinstance(result, Wait):
                return _commit(context, transaction, job, Plan(result, [], []))
            wait = result
        if wait is None and (plan := Planner(context, transaction, job, promises).plan()):
            return _commit(context, transaction, job, plan)
        starved = any(hold.cause is Cause.AHEAD for hold in promises.values())
        if wait is None and starved and starvation.renew(context, transaction, job, promises):
            return None
        transaction.commit()
    context.park(job.members, wait or unschedulable.for_room(context, job))
    return None


def _commit(context: Context, transaction: Transaction, job: Job, plan: Plan) -> None:
    ledger, members = context.ledger, plan.members
    transaction.commit()
    outranked = [pod for unit, _ in plan.evictions if unit.promise for pod in unit.pods]
    for pod in outranked:
        context.wake(pod.uid)
    hold = ledger.holds[members[0].uid]
    if members[0].template and (not hold.pipelined or hold.cause is Cause.AHEAD):
        for pod in members:
            reservation_controller.placed(context, pod)
    elif not hold.pipelined:
        unschedulable.park_spares(context, job, members)
        permit.begin(context, members)
    elif outranked and len(outranked) == len(plan.evictions) and not plan.hand_overs:
        attempt(context, members[0])  # Room that was only promised to another may be idle now.
    else:
        unschedulable.park_pipelined(context, job, members)
        if evictions.decide(context, members, plan.evictions, plan.hand_overs):
            for pod in members:
                ledger.set_hold(pod.uid, ledger.holds[pod.uid]._replace(evicting=True))
