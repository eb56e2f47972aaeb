"""Placing a Reservation that starts later, in the room that will be free by then."""

from berth.cycle.context import Context
from berth.cycle.forecast import Forecast
from berth.cycle.jobs import Job, limit_report
from berth.cycle.waitlist import Wait
from berth.ledger.transaction import Transaction
from berth.model.pods import Pod, Reason, Report
from berth.model.reservations import Reservation
from berth.model.resources import total
from berth.model.times import timestamp
from berth.placement.fit import Fit
from berth.placement.rule import When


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
        if members := forecast.place(transaction, job, wanted.starts, ledger.nodes.present):
            return members
        free = forecast.free(wanted.starts, wanted.expires, first.requests)
        fit = Fit(ledger, first)
        detail = fit.diagnose(When.LATER, free).message
        if fit.nodes(When.LATER, free).any():
            detail = f"There is no room for all {len(job.need)} together."
        message = f"It cannot be booked from {timestamp(wanted.starts)}. {detail}"
        report = Report(Reason.UNSCHEDULABLE, message)
    return Wait(report, job.topics | {"nodes", "freed"}, wanted.starts)


def _over_limit(context: Context, job: Job, wanted: Reservation) -> Report | None:
    """What will be running by then is not known, so only the bookings that overlap it count."""
    ledger, accounts = context.ledger, context.ledger.accounts
    for name in accounts.paths[context.queue(job.members[0])]:
        overlapping = (
            charge.ahead
            for room in ledger.nodes.held_ahead.values()
            for charge in room.ahead.values()
            if charge.pod.template
            and charge.queue in accounts.families[name]
            and (charge.start or 0) < wanted.expires
            and charge.end > wanted.starts
        )
        limit = accounts.queues[name].limit
        booked = total((job.requests(), *overlapping)) if limit else {}
        for resource in limit:
            if booked.get(resource, 0) > limit[resource]:
                return limit_report(context, name, resource)
    return None
