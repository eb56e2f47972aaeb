"""Holding room for a job that has waited too long, on the nodes that will be ready soonest."""

from bisect import bisect_left
from collections.abc import Callable, Mapping

from berth.cycle import waiting
from berth.cycle.context import Context
from berth.cycle.forecast import Forecast, ends_by_itself
from berth.cycle.jobs import Job, admit, job_of
from berth.cycle.planner import assemble
from berth.ledger.charges import Charge
from berth.ledger.holds import Cause, Hold
from berth.ledger.ledger import Ledger
from berth.ledger.nodes import Mask
from berth.ledger.rooms import Room
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod
from berth.model.resources import PODS, total
from berth.model.times import NEVER
from berth.placement.fit import Fit
from berth.placement.rule import When

_FORECAST_EVERY = 2.0


def run(context: Context, keep_going: Callable[[], bool]) -> None:
    """Give the first of each queue a hold, if it is due one."""
    waitlist, settings = context.waitlist, context.settings.starvation
    for queue in list(waitlist.contenders.by_queue):
        while line := waitlist.contenders.by_queue.get(queue):
            pod = waitlist.parked[line.first()].pod
            if pod.uid in context.ledger.holds or not settings.max_holds:
                break
            asked = settings.hold_after if pod.timing.hold_after is None else pod.timing.hold_after
            due = pod.created + max(asked, settings.min_hold_after)
            if due > context.now or not keep_going():
                context.step_alarms.no_later("starvation", due)
                break
            job = job_of(context, pod)
            if admit(context, job) or not _start(context, job, queue):
                _pass_over(context, [pod, *job.members], context.now + _FORECAST_EVERY)


def renew(context: Context, transaction: Transaction, job: Job, old: Mapping[str, Hold]) -> bool:
    """Keep the hold that a job had, move it if it can start sooner elsewhere, or give it up."""
    ledger, memory = context.ledger, context.memory(job.members[0])
    if context.shares.over_limit(context.queue(job.members[0]), job.requests(), When.LATER):
        return False
    savepoint = transaction.savepoint()
    members = _restore(ledger, transaction, job, old)
    looked = members is None or context.now >= memory.forecast_at
    if looked:
        memory.forecast_at = context.now + _FORECAST_EVERY
        start = next(iter(old.values())).start
        before = None if members is None else NEVER if start is None else start
        transaction.roll_back(savepoint)
        members = _plan(context, transaction, job, before) or _restore(
            ledger, transaction, job, old
        )
    if members is None:
        return False
    holds = [ledger.holds[pod.uid] for pod in members]
    rooms = {ledger.nodes.rooms[hold.node] for hold in holds}
    if (shortfall := sum(map(_shortfall, rooms))) < memory.shortfall:
        memory.shortfall, memory.progress_at = shortfall, context.now
    patience = context.settings.starvation.give_up_after
    deadline = max(memory.progress_at, holds[0].start or 0) + patience
    if context.now >= deadline:
        transaction.roll_back(savepoint)
        _pass_over(context, job.members, context.now + patience)
        return False
    loans = [each.lent_until for room in rooms for each in room.charges.values()]
    until = min(deadline, NEVER if looked else memory.forecast_at)
    transaction.commit()
    waiting.park_pipelined(
        context, job, members, min([until, *(time for time in loans if time > context.now)])
    )
    return True


def _start(context: Context, job: Job, queue: str) -> bool:
    ledger, settings = context.ledger, context.settings.starvation
    held = _held(ledger)
    others = [charge for charge in held if charge.queue != queue]
    if len({charge.queue for charge in others}) >= settings.max_holds:
        return False
    amounts = total([job.requests(), *(charge.ahead for charge in others)])
    capacity = ledger.nodes.capacity
    # One hold may be of any size, or the largest jobs would be the ones left to starve.
    if others and any(
        amount > settings.max_share * capacity.get(key, 0) for key, amount in amounts.items()
    ):
        return False
    with Transaction(ledger) as transaction:
        behind = [charge.pod.uid for charge in held if charge.queue == queue]
        for uid in behind:
            transaction.hold(uid, None)
        members = _plan(context, transaction, job, None)
        if members is None:
            return False
        transaction.commit()
    for uid in behind:
        context.wake(uid)
    memory = context.memory(job.members[0])
    memory.shortfall, memory.forecast_at = NEVER, context.now + _FORECAST_EVERY
    waiting.park_pipelined(context, job, members, context.now)
    return True


def _plan(
    context: Context, transaction: Transaction, job: Job, before: float | None
) -> list[Pod] | None:
    """Hold for the earliest start, if it is earlier than `before`. An unknown one is the latest."""
    ledger = context.ledger
    forecast, among = Forecast(ledger, booking=False), _unpromised(ledger)
    times = [time for time in (*forecast.times(), NEVER) if before is None or time < before]

    def fits_at(time: float) -> bool:
        with Transaction(ledger) as trial:
            return forecast.place(trial, job, time, among) is not None

    known = [time for time in times if time != NEVER]
    if known and fits_at(known[-1]):
        times = [known[bisect_left(known, True, hi=len(known) - 1, key=fits_at)]]
    elif NEVER not in times:
        return None
    return forecast.place(transaction, job, times[-1], among)


def _restore(
    ledger: Ledger, transaction: Transaction, job: Job, old: Mapping[str, Hold]
) -> list[Pod] | None:
    def seat(pod: Pod) -> bool:
        hold = old.get(pod.uid)
        room = hold and ledger.nodes.live(hold.node)
        if not (
            hold and room and hold.cause is Cause.AHEAD and Fit(ledger, pod).eligible[room.row]
        ):
            return False
        if hold.start is None:
            lasting = (each for each in room.charges.values() if not ends_by_itself(each))
            used = total(each.ahead or each.later for each in lasting)
            free = {key: amount - used.get(key, 0) for key, amount in room.allocatable.items()}
        else:
            free = room.free_at(hold.start)
        if any(amount > free.get(key, 0) for key, amount in pod.requests.items()):
            return False
        transaction.hold(pod.uid, hold)
        return True

    return assemble(transaction, job, seat)


def _pass_over(context: Context, pods: list[Pod], until: float) -> None:
    for pod in pods:
        context.waitlist.contenders.discard(pod.uid)
        context.memory(pod).no_hold_until = until
        context.passed_over.add(pod.uid)


def _held(ledger: Ledger) -> list[Charge]:
    rooms = ledger.nodes.held_ahead.values()
    return [each for room in rooms for each in room.ahead.values() if not each.pod.template]


def _unpromised(ledger: Ledger) -> Mask:
    """Nodes on which no other task waits, so that no two holds can stand in each other's way."""
    mask = ledger.nodes.present.copy()
    mask[[ledger.nodes.rooms[h.node].row for h in ledger.holds.values() if h.pipelined]] = False
    return mask


def _shortfall(room: Room) -> float:
    """How far the node is from ready, as a part of what is held there."""
    held, free = total(each.ahead for each in room.ahead.values()), room.free_at(None)
    wanted = {key: amount for key, amount in held.items() if key != PODS} or held
    return max(max(-free.get(key, 0), 0) / amount for key, amount in wanted.items())
