"""Placing a Reservation that starts later, in the room that will be free by then."""

from berth.ledger.transaction import Transaction
from berth.model.pods import Pod, Reason, Report
from berth.model.reservations import Reservation
from berth.model.resources import total
from berth.model.times import timestamp
from berth.placement.base import When
from berth.placement.filter import Fit
from berth.scheduler.planning.forecast import Forecast
from berth.scheduler.planning.job import Job, limit_report
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import Wait


def booking(context: Context, job: Job) -> Reservation | None:
    reservation = context.ledger.reserved.current.get(job.members[0].uid)
    return reservation if reservation and reservation.starts > context.now else None


def place(
    context: Context, transaction: Transaction, job: Job, wanted: Reservation
) -> list[Pod] | Wait:
    ledger, first = context.ledger, job.members[0]
    report = _over_limit(context, job, wanted)
    if report is None:
        forecast = Forecast(ledger, booking=True)
        start, end = wanted.starts, wanted.expires
        if members := forecast.place(transaction, job, start, end, ledger.nodes.present):
            return members
        free = forecast.free(start, end, first.requests)
        fit = Fit(ledger, first)
        detail = fit.diagnose(When.LATER, free).message
        if fit.nodes(When.LATER, free).any():
            detail = f"There is no room for all {len(job.need)} together."
        message = (
            f"It cannot be booked from {timestamp(start)}. {detail} "
            "Work with no known end counts as still running then."
        )
        report = Report(Reason.UNSCHEDULABLE, message)
    return Wait(report, job.topics | {"nodes", "freed"}, wanted.starts)


def _over_limit(context: Context, job: Job, wanted: Reservation) -> Report | None:
    """What will be running by then is not known, so only the other Reservations count."""
    accounts = context.ledger.accounts
    for name in accounts.paths[context.queue(job.members[0])]:
        if not (limit := accounts.queues[name].limit):
            continue
        others = [
            each
            for each in context.ledger.reserved.current.values()
            if each.status.placed
            and context.queue(each.template) in accounts.families[name]
            and each.starts < wanted.expires
        ]
        for time in {wanted.starts, *(max(each.starts, wanted.starts) for each in others)}:
            then = (each.template.requests for each in others if each.starts <= time < each.expires)
            booked, asked = total(then), job.requests()
            for resource in limit.keys() & asked.keys():
                if booked.get(resource, 0) + asked[resource] > limit[resource]:
                    return limit_report(context, name, resource)
    return None
