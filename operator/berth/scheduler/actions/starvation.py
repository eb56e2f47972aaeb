"""Holding room for a job that has waited too long, on the nodes that will be ready soonest."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import cache

from berth.ledger.charges import Charge
from berth.ledger.holds import Hold, PipelineCause
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import PODS, excess, fits, total
from berth.model.times import NEVER
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import unschedulable
from berth.scheduler.planning.forecast import Forecast, is_finite
from berth.scheduler.planning.job import Job, job_of, pre_enqueue
from berth.scheduler.planning.planner import place_minimum
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors

_FORECAST_EVERY = 2.0


def run(context: Context, keep_going: Callable[[], bool]) -> None:
    """Give the first of each queue a hold, if it is due one. The longest waiting goes first."""
    lines = context.scheduling_queue.starvation_candidates.by_queue
    if not (lines and context.settings.starvation.max_holds):
        return
    # What runs does not change during this step, so one forecast serves every job.
    forecast = cache(lambda: Forecast(context.ledger, booking=False))
    for queue in sorted(lines, key=lambda queue: _first(context, queue).created):
        while queue in lines and _is_due(context, pod := _first(context, queue), queue):
            if not keep_going():
                context.step_alarms.no_later("starvation", context.now)
                return
            with IsolateErrors(context, pod):
                job = job_of(context, pod)
                if pre_enqueue(context, job) or not _start(context, forecast(), job, queue):
                    _deny_hold(context, [pod, *job.members], context.now + _FORECAST_EVERY)


def renew(context: Context, transaction: Transaction, job: Job, old: Mapping[str, Hold]) -> bool:
    """Keep the hold that a job had, move it if it can start sooner elsewhere, or give it up."""
    ledger, settings, first = context.ledger, context.settings.starvation, job.members[0]
    over_limit = context.shares.over_limit(context.queue_name(first), job.requests(), View.FUTURE)
    if over_limit or not settings.max_holds:
        return False
    info, savepoint = context.info(first), transaction.savepoint()
    start = next(iter(old.values())).start
    if start is not None:
        # Waiting for a known start is going to plan, however little comes free meanwhile.
        info.shortfall, info.progress_at = NEVER, min(start, context.now)
    members = _restore(ledger, transaction, job, old)
    looked = members is None or context.now >= info.forecast_at
    if looked:
        info.forecast_at = context.now + _FORECAST_EVERY
        before = None if members is None else NEVER if start is None else start
        transaction.roll_back(savepoint)
        moved = _plan(ledger, transaction, Forecast(ledger, booking=False), job, before)
        members = moved or _restore(ledger, transaction, job, old)
    if members is None:
        return False
    holds = [ledger.holds[pod.uid] for pod in members]
    node_infos = {ledger.nodes.by_name[hold.node] for hold in holds}
    if holds[0].start is None and (shortfall := sum(map(_shortfall, node_infos))) < info.shortfall:
        info.shortfall, info.progress_at = shortfall, context.now
    deadline = max(info.progress_at, holds[0].start or 0) + settings.give_up_after
    if context.now >= deadline:
        transaction.roll_back(savepoint)
        _deny_hold(context, job.members, context.now + settings.give_up_after)
        return False
    loans = [each.lent_until for node_info in node_infos for each in node_info.charges.values()]
    until = min(deadline, NEVER if looked else info.forecast_at)
    transaction.commit()
    unschedulable.park_pipelined(
        context, job, members, min([until, *(time for time in loans if time > context.now)])
    )
    # Room that comes free anywhere may bring an earlier start, even if no member fits in it yet.
    _look_again(context, members[0], info.forecast_at)
    return True


def _first(context: Context, queue: str) -> Pod:
    return context.scheduling_queue.unschedulable[
        context.scheduling_queue.starvation_candidates.by_queue[queue].first()
    ].pod


def _is_due(context: Context, pod: Pod, queue: str) -> bool:
    """A queue has one hold, and only a higher priority takes it from the job that has it."""
    settings = context.settings.starvation
    if pod.uid in context.ledger.holds:
        return False
    asked = settings.hold_after if pod.timing.hold_after is None else pod.timing.hold_after
    if (due := pod.created + max(asked, settings.min_hold_after)) > context.now:
        context.step_alarms.no_later("starvation", due)
        return False
    held = _held(context.ledger)
    if any(each.queue == queue and each.pod.priority >= pod.priority for each in held):
        return False
    return len({each.queue for each in held} - {queue}) < settings.max_holds


def _start(context: Context, forecast: Forecast, job: Job, queue: str) -> bool:
    ledger, held = context.ledger, _held(context.ledger)
    others = [charge.from_start for charge in held if charge.queue != queue]
    share, capacity = context.settings.starvation.max_share, ledger.nodes.capacity
    # One hold may be of any size, or the largest jobs would be the ones left to starve.
    if others and any(
        amount > share * capacity.get(key, 0)
        for key, amount in total([job.requests(), *others]).items()
    ):
        return False
    with Transaction(ledger) as transaction:
        behind = [charge.pod.uid for charge in held if charge.queue == queue]
        for uid in behind:
            transaction.hold(uid, None)
        if context.shares.over_limit(queue, job.requests(), View.FUTURE):
            return False
        members = _plan(ledger, transaction, forecast, job, None)
        if members is None:
            return False
        transaction.commit()
    for uid in behind:
        context.activate(uid)
    info = context.info(job.members[0])
    info.shortfall, info.forecast_at = NEVER, -NEVER
    unschedulable.park_pipelined(context, job, members, context.now)
    return True


def _plan(
    ledger: Ledger, transaction: Transaction, forecast: Forecast, job: Job, before: float | None
) -> list[Pod] | None:
    """Hold for the earliest start, if it is earlier than `before`. An unknown one is the latest."""
    among, stay = _unpromised(ledger), _duration(job)

    def fits_at(time: float) -> bool:
        with Transaction(ledger) as dry_run:
            return forecast.place(dry_run, job, time, time + stay, among) is not None

    known = [time for time in forecast.times() if before is None or time < before]
    if known and fits_at(known[-1]):
        start = known[bisect_left(known, True, hi=len(known) - 1, key=fits_at)]
    elif before is None:
        start = NEVER
    else:
        return None
    return forecast.place(transaction, job, start, start + stay, among)


def _restore(
    ledger: Ledger, transaction: Transaction, job: Job, old: Mapping[str, Hold]
) -> list[Pod] | None:
    """Hold the same room again, if it can still be expected to be free in time."""
    stay = _duration(job)

    def place(pod: Pod) -> bool:
        hold = old.get(pod.uid)
        node_info = hold and ledger.nodes.live(hold.node)
        if not (
            hold
            and node_info
            and hold.cause is PipelineCause.AHEAD
            and PodFilter(ledger, pod).eligible[node_info.row]
        ):
            return False
        if hold.start is None:
            lasting = (each for each in node_info.charges.values() if not is_finite(each))
            free = excess(
                node_info.allocatable,
                total(each.from_start or each.from_future for each in lasting),
            )
        else:
            free = node_info.free_during(hold.start, max(hold.start, ledger.now) + stay)
        if not fits(pod.requests, free):
            return False
        transaction.hold(pod.uid, hold)
        return True

    return place_minimum(transaction, job, place)


def _duration(job: Job) -> float:
    """How long the job needs its room: to run before a booking, it must be gone in time."""
    return max(pod.timing.runtime + pod.timing.grace for pod in job.members)


def _deny_hold(context: Context, pods: list[Pod], until: float) -> None:
    for pod in pods:
        context.scheduling_queue.starvation_candidates.discard(pod.uid)
        _look_again(context, pod, until)


def _look_again(context: Context, pod: Pod, not_before: float) -> None:
    """Have it woken once room has come free anywhere."""
    context.info(pod).no_hold_until = not_before
    context.hold_denied.add(pod.uid)


def _held(ledger: Ledger) -> list[Charge]:
    node_infos = ledger.nodes.held_ahead.values()
    return [
        each
        for node_info in node_infos
        for each in node_info.held_ahead.values()
        if not each.pod.template
    ]


def _unpromised(ledger: Ledger) -> Mask:
    """Nodes on which no other task waits, so that no two holds can stand in each other's way."""
    mask = ledger.nodes.present.copy()
    mask[[ledger.nodes.by_name[h.node].row for h in ledger.holds.values() if h.pipelined]] = False
    return mask


def _shortfall(node_info: NodeInfo) -> float:
    """How far the node is from ready, as a part of what is held there."""
    held, free = (
        total(each.from_start for each in node_info.held_ahead.values()),
        node_info.free_at(None),
    )
    wanted = {key: amount for key, amount in held.items() if key != PODS} or held
    return max(max(-free.get(key, 0), 0) / amount for key, amount in wanted.items())
