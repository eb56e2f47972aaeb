"""Moving a gang that is stuck in its domain: hold room for all of it elsewhere, then delete it."""

from dataclasses import replace

from berth.ledger.index.gang_members import MemberState
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.record import Eviction
from berth.model.resources import total
from berth.model.tasks import Reason
from berth.scheduler.decisions import Evict, Victim
from berth.scheduler.planning import expected_members, planner, unschedulable
from berth.scheduler.planning.admission import eviction_obstacle
from berth.scheduler.planning.gang_messages import confinement
from berth.scheduler.planning.job import Job
from berth.scheduler.preemption.policy import passed_limit
from berth.scheduler.state.context import Context
from berth.scheduler.state.expectation import Expectation
from berth.scheduler.state.missing_members import MissingMembers


def on_failure(context: Context, transaction: Transaction, job: Job) -> bool:
    """Note whether a job that was not placed is stuck. Returns whether it has been restarted."""
    ledger, gang_info = context.ledger, job.gang_info
    state = context.gangs.by_key.get(gang_info.key) if gang_info and not job.elastic else None
    if not (gang_info and job.gang and state):
        return False
    queue, has_room = ledger.queue_of(job.members[0]), bool(gang_info.expected)
    limited = not has_room and passed_limit(ledger, queue, job.shape(context))
    if limited or not (state.started and (place := confinement(job))):
        state.stuck_since = None
        return False
    if state.stuck_since is None:
        state.stuck_since = ledger.now
    due = ledger.now >= state.stuck_since + ledger.settings.gangs.restart_after
    if (
        not (due and job.gang.options.restarts)
        or gang_info.assumed
        or eviction_obstacle(context, job)
    ):
        return False
    if any(pod.uid in ledger.eviction_backoff for pod in gang_info.running):
        return False
    return _restart(context, transaction, job, place)


def _restart(context: Context, transaction: Transaction, job: Job, place: str) -> bool:
    """It evicts nobody else. The new members take the room as those of a leader would."""
    ledger, gang_info, savepoint = context.ledger, job.gang_info, transaction.savepoint()
    assert gang_info is not None
    running, waiting = gang_info.running, [task for task in job.needed() if isinstance(task, Pod)]
    first, earlier = waiting[0], [task.uid for task in gang_info.expected]
    for uid in earlier:
        transaction.expect(uid, None)
    for pod in running:
        transaction.evict(pod.uid, first.uid)
    members = [
        replace(expected_members.like(first, number, pod, pod.gang), can_preempt=False)
        for number, pod in enumerate((*running, *waiting))
    ]
    missing = MissingMembers(0)
    missing.expected = len(members)
    for task in members:
        transaction.expect(task.uid, task)
    plan = planner.without_victims(context, transaction, Job(list(members), missing, gang_info))
    if plan is None:
        transaction.roll_back(savepoint)
        for task in members:
            if task.uid not in ledger.expected:
                context.queue.forget(task.uid)
        return False
    for task in members:
        transaction.hold(
            task.uid, expected_members.as_promise(ledger, ledger.holds[task.uid], None)
        )
    transaction.commit()

    until = int(ledger.now + ledger.settings.gangs.hold_timeout) + 1
    asked = total(task.requests for task in (*members, *gang_info.members(MemberState.SUCCEEDED)))
    context.gangs.expectations[gang_info.key] = Expectation(asked, first.uid, until)
    message = (
        f"Gang {gang_info.name} was stuck in {place}, and is restarted where room is held for it"
    )
    unschedulable.park_expected(context, members)
    context.park(job.members, job.wait(Reason.GANG, f"{message}."))
    # One member is missing, so a later look finds fewer than `gang_size` and finishes the rest.
    eviction, strict = Eviction(first.uid, len(running) + 1), ledger.budgets.strict
    victims = (
        Victim(pod, None, "GangRestarted", message, eviction, False, strict) for pod in running
    )
    context.sink.emit(Evict(tuple(each.uid for each in members), tuple(victims), first.uid))
    return True
