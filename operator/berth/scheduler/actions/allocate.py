"""Attempts: take the next job, plan it in a transaction, and commit it or say why it waits.

A job that holds a promise comes first and goes through the same attempt, with its promise as its
first choice. That is how a promise is promoted, kept, moved or revoked.
"""

from collections.abc import Callable, Iterable

from berth.ledger.holds import PipelineCause
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import fits
from berth.scheduler.actions import starvation
from berth.scheduler.binding import permit
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.planning import bookings, unschedulable
from berth.scheduler.planning.job import Job, job_of, pre_enqueue
from berth.scheduler.planning.planner import Plan, Planner
from berth.scheduler.preemption import evictions
from berth.scheduler.requeue import freed_capacity, gang_throttle
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.scheduler.state.scheduling_queue import WaitCondition


def resolve_overcommit(context: Context, node_infos: Iterable[NodeInfo]) -> None:
    """Where more is promised than there will be, the weakest promises look elsewhere first."""
    holds = context.ledger.holds
    for node_info in node_infos:
        if fits(node_info.from_future, node_info.allocatable):
            continue
        pods = [
            each.pod
            for each in node_info.charges.values()
            if not each.from_idle and each.from_future
        ]
        promised = [pod for pod in pods if pod.uid in holds]
        promised.sort(key=context.sort_key, reverse=True)
        for pod in sorted(promised, key=lambda pod: holds[pod.uid].cause >= PipelineCause.RECLAIM):
            if pod.uid in node_info.charges and node_info.overcommitted(pod.requests):
                with IsolateErrors(context, pod):
                    schedule_job(context, pod)


def run(context: Context, keep_going: Callable[[], bool]) -> None:
    scheduling_queue = context.scheduling_queue
    freed_capacity.activate_next(context)
    while uid := scheduling_queue.pop(context.shares.next_queue):
        pod = context.ledger.task(uid)
        if pod and not (pod.gang and gang_throttle.throttle(context, pod)):
            with IsolateErrors(context, pod):
                schedule_job(context, pod)
        if scheduling_queue.freed:
            freed_capacity.activate_next(context)
        if not keep_going():
            return


def schedule_job(context: Context, pod: Pod) -> None:
    ledger = context.ledger
    if not ledger.is_pending_for_us(pod):
        return None
    if (hold := ledger.holds.get(pod.uid)) and not hold.pipelined:
        permit.try_bind(context, pod)
        return None
    job = job_of(context, pod)
    for each in job.members:
        if each.uid in ledger.victims_of:
            # Until the evictions show, the plan that they were made for stands as it is.
            context.park(job.members, WaitCondition(None, frozenset([("evicted", each.uid)])))
            return None
    wait = pre_enqueue(context, job)
    promises = {
        each.uid: ledger.holds[each.uid] for each in job.members if each.uid in ledger.holds
    }
    with Transaction(ledger) as transaction:
        for uid in promises:
            transaction.hold(uid, None)
        if wait is None and (booked := bookings.booking(context, job)):
            result = bookings.place(context, transaction, job, booked)
            if not isinstance(result, WaitCondition):
                return _commit(context, transaction, job, Plan(result, [], []))
            wait = result
        if wait is None and (plan := Planner(context, transaction, job, promises).plan()):
            return _commit(context, transaction, job, plan)
        starved = any(hold.cause is PipelineCause.AHEAD for hold in promises.values())
        if wait is None and starved and starvation.renew(context, transaction, job, promises):
            return None
        transaction.commit()
    context.park(job.members, wait or unschedulable.diagnose(context, job))
    return None


def _commit(context: Context, transaction: Transaction, job: Job, plan: Plan) -> None:
    ledger, members = context.ledger, plan.members
    transaction.commit()
    outranked = [pod for group, _ in plan.evictions if group.hold for pod in group.pods]
    for pod in outranked:
        context.activate(pod.uid)
    hold = ledger.holds[members[0].uid]
    if members[0].template and (not hold.pipelined or hold.cause is PipelineCause.AHEAD):
        for pod in members:
            reservation_controller.placed(context, pod)
    elif not hold.pipelined:
        unschedulable.park_elastic_members(context, job, members)
        permit.start_binding(context, members)
    elif outranked and len(outranked) == len(plan.evictions) and not plan.hand_overs:
        schedule_job(context, members[0])  # Room that was only promised to another may be idle now.
    else:
        unschedulable.park_pipelined(context, job, members)
        if evictions.emit_evictions(context, members, plan.evictions, plan.hand_overs):
            for pod in members:
                ledger.set_hold(pod.uid, ledger.holds[pod.uid]._replace(evicting=True))
