"""Placing a Reservation that starts later, in the room that will be free by then."""

from berth.ledger.transaction import Transaction
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.model.reservations import Reservation
from berth.model.resources import total
from berth.model.times import timestamp
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning.forecast import Forecast
from berth.scheduler.planning.job import Job, limit_condition
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import WaitCondition


def booking(context: Context, job: Job) -> Reservation | None:
    reservation = context.ledger.reservations.effective.get(job.members[0].uid)
    return reservation if reservation and reservation.starts > context.now else None


def place(
    context: Context, transaction: Transaction, job: Job, wanted: Reservation
) -> list[Pod] | WaitCondition:
    ledger, first = context.ledger, job.members[0]
    condition = _over_limit(context, job, wanted)
    if condition is None:
        forecast = Forecast(ledger, booking=True)
        start, end = wanted.starts, wanted.expires
        if members := forecast.place(transaction, job, start, end, ledger.nodes.present):
            return members
        free = forecast.free(start, end, first.requests)
        pod_filter = PodFilter(ledger, first)
        detail = pod_filter.diagnose(View.FUTURE, free).message
        if pod_filter.nodes(View.FUTURE, free).any():
            detail = f"There is no room for all {len(job.missing)} together."
        message = (
            f"It cannot be booked from {timestamp(start)}. {detail} "
            "Work with no known end counts as still running then."
        )
        condition = ScheduledCondition(Reason.UNSCHEDULABLE, message)
    return WaitCondition(condition, job.wake_events | {"nodes", "freed"}, wanted.starts)


def _over_limit(context: Context, job: Job, wanted: Reservation) -> ScheduledCondition | None:
    """What will be running by then is not known, so only the other Reservations count."""
    queues = context.ledger.queues
    for name in queues.ancestors[context.queue_name(job.members[0])]:
        if not (limit := queues.by_name[name].limit):
            continue
        others = [
            each
            for each in context.ledger.reservations.effective.values()
            if each.status.placed
            and context.queue_name(each.template) in queues.subtree[name]
            and each.starts < wanted.expires
        ]
        for time in {wanted.starts, *(max(each.starts, wanted.starts) for each in others)}:
            then = (each.template.requests for each in others if each.starts <= time < each.expires)
            booked, asked = total(then), job.requests()
            for resource in limit.keys() & asked.keys():
                if booked.get(resource, 0) + asked[resource] > limit[resource]:
                    return limit_condition(context, name, resource)
    return None
