"""Holding room for a job that has waited too long, on the nodes that will be ready soonest."""

from collections.abc import Callable, Mapping
from functools import cache

from berth.ledger.charges import Charge
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, PipelineCause
from berth.model.resources import PODS, excess, fits, total
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.devices import held as held_devices
from berth.placement.filter import PodFilter
from berth.scheduler.planning import unschedulable
from berth.scheduler.planning.admission import eviction_obstacle, pre_enqueue
from berth.scheduler.planning.forecast import Forecast, is_sibling, siblings_gone_by, window
from berth.scheduler.planning.job import Job, job_of
from berth.scheduler.planning.planner import place_minimum
from berth.scheduler.preemption.policy import passed_limit
from berth.scheduler.state.context import Context, Step
from berth.scheduler.state.failures import IsolateErrors

_FORECAST_EVERY = 2.0


def run(context: Context, keep_going: Callable[[], bool]) -> None:
    """Give each queue's first job that is due a hold. The queues go in their turn."""
    ledger, state = context.ledger, context.starvation
    # What runs does not change during this step, so one forecast serves every job.
    forecast = cache(lambda: Forecast(ledger, booking=False))
    while context.queue.starvation_candidates.by_queue or state.has_due:
        if not (state.failures.allows(ledger.now) and keep_going()):
            later = not state.failures.allows(ledger.now)
            due = state.failures.next_batch_at if later else ledger.now
            context.steps.no_later(Step.STARVATION, due)
            return
        if task := _next_candidate(context):
            with IsolateErrors(context, task):
                job, queue = job_of(context, task), ledger.queue_of(task)
                if task.gang_key:
                    context.gangs.attempted.add(task.gang_key)
                stopped = pre_enqueue(context, job) or job.reserved_only
                if stopped or not _start(context, forecast(), job, queue):
                    state.failures.spend(1, ledger.now)
                    _deny_hold(context, [*job.members, task], ledger.now + _FORECAST_EVERY)
        elif uids := state.next_due():
            for uid in context.queue.unschedulable.keys() & uids:
                due = context.queue.unschedulable[uid].wait.starves_at
                context.queue.starve_at(uid, max(due, state.no_hold_until(uids[0])))
        else:
            return


def renew(context: Context, transaction: Transaction, job: Job, old: Mapping[str, Hold]) -> bool:
    """Keep the hold that a job had, move it if it can start sooner elsewhere, or give it up."""
    ledger, settings, first = context.ledger, context.ledger.settings.starvation, job.members[0]
    over_limit = passed_limit(ledger, ledger.queue_of(first), job.shape(context))
    if over_limit or job.reserved_only or not settings.max_holds:
        return False
    progress, savepoint = context.starvation.progress(first.uid), transaction.savepoint()
    start = next(iter(old.values())).start
    if start is not None:
        # Waiting for a known start counts as progress, however little comes free meanwhile.
        progress.shortfall, progress.progress_at = NEVER, min(start, ledger.now)
    members = _restore(ledger, transaction, job, old)
    looked = members is None or ledger.now >= progress.forecast_at
    if looked:
        progress.forecast_at = ledger.now + _FORECAST_EVERY
        before = None if members is None else NEVER if start is None else start
        transaction.roll_back(savepoint)
        moved = _plan(ledger, transaction, Forecast(ledger, booking=False), job, before)
        members = moved or _restore(ledger, transaction, job, old)
    if members is None:
        return False
    holds = [ledger.holds[task.uid] for task in members]
    node_infos = {ledger.nodes.by_name[hold.node] for hold in holds}
    if (
        holds[0].start is None
        and (shortfall := sum(map(_shortfall, node_infos))) < progress.shortfall
    ):
        progress.shortfall, progress.progress_at = shortfall, ledger.now
    deadline = max(progress.progress_at, holds[0].start or 0) + settings.give_up_after
    if ledger.now >= deadline:
        transaction.roll_back(savepoint)
        _deny_hold(context, job.members, ledger.now + settings.give_up_after)
        return False
    loans = [e.evictable_from for node_info in node_infos for e in node_info.charges.values()]
    until = min(deadline, NEVER if looked else progress.forecast_at)
    if obstacle := eviction_obstacle(context, job):
        until = min(until, obstacle.until)
    transaction.commit()
    unschedulable.park_pipelined(
        context, job, members, min([until, *(time for time in loans if time > ledger.now)])
    )
    # Room that comes free anywhere may bring an earlier start, even if no member fits in it yet.
    context.starvation.retry_when_freed(members[0].uid, progress.forecast_at)
    return True


def _next_candidate(context: Context) -> Task | None:
    """A queue has one hold, and only a higher priority takes it from the job that has it."""
    ledger, heaps = context.ledger, context.queue.starvation_candidates.by_queue
    holding = {each.queue: each.task.priority for each in _held(ledger)}
    most = ledger.settings.starvation.max_holds
    queues = (
        heaps
        if len(holding) < most
        else sorted(heaps.keys() & holding)
        if len(holding) == most
        else ()
    )
    for queue in context.turns.in_order(queues):
        task = context.queue.unschedulable[heaps[queue].first()].task
        is_waiting = task.uid not in ledger.holds and ledger.task(task.uid)
        if is_waiting and task.priority > holding.get(queue, -NEVER):
            return task
    return None


def _start(context: Context, forecast: Forecast, job: Job, queue: str) -> bool:
    ledger, held = context.ledger, _held(context.ledger)
    others = [charge.from_start for charge in held if charge.queue != queue]
    share, capacity = context.ledger.settings.starvation.max_share, ledger.nodes.capacity
    # One hold may be of any size, or the largest jobs would be the ones left to starve.
    if others and any(
        amount > share * capacity.get(key, 0)
        for key, amount in total([job.requests(), *others]).items()
    ):
        return False
    with Transaction(ledger) as transaction:
        behind = [charge.task.uid for charge in held if charge.queue == queue]
        for uid in behind:
            transaction.hold(uid, None)
        if passed_limit(ledger, queue, job.shape(context)):
            return False
        members = _plan(ledger, transaction, forecast, job, None)
        if members is None:
            return False
        transaction.commit()
    for uid in behind:
        context.queue.activate(uid)
    progress = context.starvation.progress(job.members[0].uid)
    progress.shortfall, progress.forecast_at = NEVER, -NEVER
    unschedulable.park_pipelined(context, job, members, ledger.now)
    return True


def _plan(
    ledger: Ledger, transaction: Transaction, forecast: Forecast, job: Job, before: float | None
) -> list[Task] | None:
    """Hold for the earliest start, if it is earlier than `before`. An unknown one is the latest."""
    among = _unpromised(ledger)
    start = forecast.earliest_start(job, among, NEVER if before is None else before)
    if start == NEVER and before is not None:
        return None
    return forecast.place(transaction, job, start, job.end(start), among)


def _restore(
    ledger: Ledger, transaction: Transaction, job: Job, old: Mapping[str, Hold]
) -> list[Task] | None:
    """Hold the same room again, if it can still be expected to be free in time."""

    def place(task: Task) -> bool:
        hold = old.get(task.uid)
        start = NEVER if hold is None or hold.start is None else hold.start
        end = job.end(max(start, ledger.now))
        node_info = hold and ledger.nodes.live(hold.node)
        if not (
            hold
            and node_info
            and hold.cause is PipelineCause.AHEAD
            and PodFilter(ledger, task, start=hold.start).eligible[node_info.row]
        ):
            return False
        if hold.start is None:
            charges = node_info.charges.values()
            lasting = (each for each in charges if not each.is_finite or is_sibling(each, task))
            free = excess(
                node_info.allocatable,
                total(each.on_node(each.from_start or each.from_future) for each in lasting),
            )
        else:
            free = node_info.free_during(hold.start, end)
            free = excess(free, siblings_gone_by(node_info, task, hold.start))
        wanted = window(job, start, end)
        if not fits(task.requests, free) or held_devices.problem(
            ledger, task, hold.allocation, wanted
        ):
            return False
        transaction.hold(task.uid, hold)
        return True

    return place_minimum(transaction, job, place)


def _deny_hold(context: Context, tasks: list[Task], until: float) -> None:
    for task in tasks:
        context.queue.starvation_candidates.discard(task.uid)
    context.starvation.deny([task.uid for task in tasks], until)


def _held(ledger: Ledger) -> list[Charge]:
    node_infos = ledger.nodes.held_ahead.values()
    return [
        each
        for node_info in node_infos
        for each in node_info.held_ahead.values()
        if not (each.is_reservation or ledger.holds[each.task.uid].will_evict)
    ]


def _unpromised(ledger: Ledger) -> Mask:
    """Nodes on which no other task waits, so that no two holds can stand in each other's way."""
    mask = ledger.nodes.present.copy()
    mask[[ledger.nodes.by_name[h.node].row for h in ledger.holds.values() if h.pipelined]] = False
    return mask


def _shortfall(node_info: NodeInfo) -> float:
    """How far the node is from ready, as a part of what is held there."""
    held = total(each.from_start for each in node_info.held_ahead.values())
    free = node_info.free_at(None)
    wanted = {key: amount for key, amount in held.items() if key != PODS} or held
    return max(max(-free.get(key, 0), 0) / amount for key, amount in wanted.items())
