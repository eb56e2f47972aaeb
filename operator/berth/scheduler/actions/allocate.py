"""Attempts: take the next job, plan it in a transaction, and commit it or say why it waits.

A job that holds a promise comes first and goes through the same attempt, with its promise as its
first choice. That is how a promise is promoted, kept, moved or revoked.
"""

from collections.abc import Callable, Iterable, Mapping

from berth.ledger.events import EvictionEnded
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.transaction import Transaction, release
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import fits
from berth.model.tasks import Task
from berth.scheduler.actions import min_runtime, restart, starvation
from berth.scheduler.binding import devices, dry_run, permit
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.controllers import workloads
from berth.scheduler.planning import (
    bookings,
    expected_members,
    gang_messages,
    moves,
    planner,
    unschedulable,
)
from berth.scheduler.planning.admission import is_admissible, pre_enqueue
from berth.scheduler.planning.job import Job, job_of
from berth.scheduler.planning.substitution import Substitution
from berth.scheduler.planning.task_planner import Plan
from berth.scheduler.preemption import evictions
from berth.scheduler.requeue import gang_throttle
from berth.scheduler.requeue.events import Requeue
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.scheduler.state.wait_condition import WaitCondition


def resolve_overcommit(context: Context, node_infos: Iterable[NodeInfo]) -> None:
    """Where more is promised than there will be, the weakest promises look elsewhere first."""
    holds = context.ledger.holds
    for node_info in node_infos:
        if fits(node_info.from_future, node_info.allocatable):
            continue
        waiting = (each for each in node_info.charges.values() if not each.from_idle)
        promised = [each.task for each in waiting if each.from_future and each.task.uid in holds]
        promised.sort(key=context.queue.sort_key, reverse=True)
        for task in sorted(promised, key=lambda t: holds[t.uid].cause >= PipelineCause.RECLAIM):
            if task.uid in node_info.charges and node_info.overcommitted(task.requests):
                with IsolateErrors(context, task):
                    schedule_job(context, task)


def run(context: Context, requeue: Requeue, keep_going: Callable[[], bool]) -> None:
    queue = context.queue
    requeue.activate_next(keep_going)
    while uid := queue.pop(context.turns.first):
        if task := context.ledger.task(uid):
            if key := task.gang_key:
                context.gangs.attempted.add(key)
            if not (key and gang_throttle.throttle(context, task, key)):
                with IsolateErrors(context, task):
                    schedule_job(context, task)
        requeue.activate_next(keep_going)
        if not keep_going():
            return


def schedule_job(context: Context, task: Task) -> None:
    """One attempt at the job that the task belongs to."""
    ledger = context.ledger
    if not ledger.is_pending_for_us(task) or _awaits_owner(context, task):
        return
    if _continue_binding(context, task):
        return
    job = job_of(context, task)
    if job.gang_info and not job.elastic:
        context.gangs.could_fit.pop(job.gang_info.key, None)
    for each in job.members:
        if each.uid in ledger.victims_of:
            # Until the evictions show, the plan that they were made for stands as it is.
            context.park(job.members, WaitCondition(None, frozenset([EvictionEnded(each.uid)])))
            return
    usage = ledger.devices.usage
    if (usage.claims or usage.writes) and (wait := devices.awaited_undo(context, job.members)):
        context.park(job.members, wait)
        return
    wait = pre_enqueue(context, job)
    promises = {each.uid: hold for each in job.members if (hold := ledger.holds.get(each.uid))}
    with Transaction(ledger) as transaction:
        for uid in promises:
            transaction.hold(uid, None)
        result = wait or _plan(context, transaction, job, promises)
        if isinstance(result, Plan):
            _commit(context, transaction, job, result, promises)
            return
        if result is None and restart.on_failure(context, transaction, job):
            return
        if result is None and min_runtime.hold(context, transaction, job, promises):
            return
        starved = any(
            e.cause is PipelineCause.AHEAD and not e.will_evict for e in promises.values()
        )
        if result is None and starved and starvation.renew(context, transaction, job, promises):
            return
        transaction.commit()
    for each in job.members if result is None else ():
        devices.give_up_unused(context, each)
    context.park(job.members, result or unschedulable.diagnose(context, job))


def _awaits_owner(context: Context, task: Task) -> bool:
    """A hold from before a restart is kept meanwhile."""
    if not (isinstance(task, Pod) and task.position.owner):
        return False
    hold, wait = context.ledger.holds.get(task.uid), workloads.awaited(context, task)
    if wait is None or (hold and hold.status is TaskStatus.BINDING):
        return False
    if hold and wait.condition:
        release(context.ledger, [task.uid])
    context.park([task], wait)
    return True


def _continue_binding(context: Context, task: Task) -> bool:
    """Take an assumed pod on. Returns False if it is not assumed, or must not stay so."""
    ledger, hold = context.ledger, context.ledger.holds.get(task.uid)
    if hold is None or hold.pipelined:
        return False
    if hold.status is TaskStatus.BINDING:
        return True
    if not is_admissible(ledger, task):
        release(ledger, [task.uid])
        return False
    permit.try_bind(context, ledger.pods.by_uid[task.uid])
    return True


def _plan(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> Plan | WaitCondition | None:
    ledger = context.ledger
    for task in job.members if ledger.blocked else ():
        ledger.set_blocked(task.uid, False)
    if booked := bookings.booking(context.ledger, job):
        result = bookings.place(transaction, job, booked)
        return result if isinstance(result, WaitCondition) else Plan(result, {}, [])
    expectation = job.gang_info and context.gangs.expectations.get(job.gang_info.key)
    if not expectation or job.missing.expected:
        return _least_costly(context, transaction, job, promises)
    savepoint = transaction.savepoint()
    substitution = Substitution(transaction, job, promises)
    plan = planner.plan(context, transaction, job, {**promises, **substitution.promises})
    if plan is None:
        transaction.roll_back(savepoint)
        return None
    for uid in substitution.settle(expectation, plan.members):
        context.queue.activate(uid)
    return plan


def _least_costly(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> Plan | None:
    savepoint = transaction.savepoint()
    plan = planner.plan(context, transaction, job, promises)
    if not context.ledger.preemptible.movable or (plan and not plan.evicts_for_good):
        return plan
    holds = {task.uid: context.ledger.holds[task.uid] for task in plan.members} if plan else {}
    transaction.roll_back(savepoint)
    if moved := moves.plan(context, transaction, job, promises, could_evict=plan is not None):
        return moved
    if plan:
        plan.redo(transaction, holds)
    return plan


def _commit(
    context: Context, transaction: Transaction, job: Job, plan: Plan, promises: Mapping[str, Hold]
) -> None:
    ledger, members = context.ledger, plan.members
    hold = ledger.holds[members[0].uid]
    pods = [each for each in members if type(each) is Pod]
    expected = [each for each in members if type(each) is ExpectedMember]
    if (plan.victims or plan.hand_overs) and dry_run.needs_dry_run(context, members):
        placements = [(pod, ledger.holds[pod.uid].node) for pod in pods]
        transaction.roll_back()
        dry_run.request(context, job.members, placements)
        return
    for uid in (each.uid for each in expected):
        promise = expected_members.as_promise(ledger, ledger.holds[uid], promises.get(uid))
        transaction.hold(
            uid, promise if job.gang_info else promise._replace(cause=PipelineCause.MOVE)
        )
    transaction.commit()
    for move in plan.moves:
        context.moves.add(pods[0].uid, move)
        context.moves.next_at = ledger.now + ledger.settings.defragmentation.interval
    context.turns.served(ledger.queue_of(members[0]))
    if job.gang_info and not job.elastic and (state := context.gangs.by_key.get(job.gang_info.key)):
        state.stuck_since = None
    if expected and not pods:
        unschedulable.park_expected(context, expected)
        evictions.emit_evictions(context, members, plan.victims)
    elif not pods and (not hold.pipelined or hold.cause is PipelineCause.AHEAD):
        for task in members:
            reservation_controller.placed(context, task)
    elif not hold.pipelined:
        unschedulable.park_elastic_members(context, job, members)
        unschedulable.choose_recorder(context, job, members)
        unschedulable.park_expected(context, expected)
        gang_messages.warn_of_unmet(context, job, pods[0])
        permit.start_binding(context, pods)
    elif plan.victims and not plan.evicts:
        evictions.emit_evictions(context, members, plan.victims)
        schedule_job(context, members[0])  # Room that was only held for another may be idle now.
    else:
        unschedulable.park_pipelined(context, job, members)
        stand_ins = [ledger.expected[each.stand_in] for each in plan.moves]
        evictions.emit_evictions(context, (*members, *stand_ins), plan.victims, plan.hand_overs)
        for task in members if plan.evicts else ():
            ledger.set_status(task.uid, TaskStatus.EVICTING)
