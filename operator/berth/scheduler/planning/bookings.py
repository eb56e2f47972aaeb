"""Placing a Reservation that starts later, in the room that will be free by then."""

from collections.abc import Iterator

from berth.ledger.events import ClusterEvent
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.reservations import Reservation
from berth.model.resources import total
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import timestamp
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import booking_over
from berth.scheduler.planning.forecast import Forecast
from berth.scheduler.planning.job import Job
from berth.scheduler.quota.limits import PassedLimit
from berth.scheduler.state.wait_condition import WaitCondition


def booking(ledger: Ledger, job: Job) -> Reservation | None:
    """The job's Reservation, if it starts later."""
    reservation = ledger.reservations.effective.get(job.members[0].uid)
    return reservation if reservation and reservation.starts > ledger.now else None


def place(transaction: Transaction, job: Job, wanted: Reservation) -> list[Task] | WaitCondition:
    """The members that were placed, or why they cannot be."""
    ledger, first = transaction.ledger, job.members[0]
    passed = list(_passed_limits(ledger, job, wanted))
    sets = [e for e in ledger.nodes.capacity_of if not any(p.limit.scope.covers(e) for p in passed)]
    among = ledger.nodes.in_sets(sets)
    if passed and not (PodFilter(ledger, first).eligible & among).any():
        condition = passed[0].condition
    else:
        forecast = Forecast(ledger, booking=True)
        start, end = wanted.starts, wanted.expires
        if members := forecast.place(transaction, job, start, end, among):
            return members
        if wanted.evict_at_start and (
            members := booking_over.place(transaction, job, wanted, among)
        ):
            return members
        free = forecast.free(start, end, first.requests, job)
        pod_filter = PodFilter(ledger, first)
        detail = pod_filter.diagnose(View.FUTURE, free).message
        if pod_filter.nodes(View.FUTURE, free).any():
            detail = f"There is no room for all {len(job.missing)} together."
            if first.devices and len(job.members) == 1:
                detail = "The devices that it needs are not free then."
        rule = "Work with no known end counts as still running then, unless it sets evictAtStart."
        if wanted.evict_at_start:
            rule = "Work that it may not evict counts as still running then."
        message = f"It cannot be booked from {timestamp(start)}. {detail} {rule}"
        note = f" {passed[0].condition.message}" if passed else ""
        condition = ScheduledCondition(Reason.UNSCHEDULABLE, message + note)
    events = job.wake_events | {ClusterEvent.NODES, ClusterEvent.CAPACITY_FREED}
    return WaitCondition(condition, events, wanted.starts)


def _passed_limits(ledger: Ledger, job: Job, wanted: Reservation) -> Iterator[PassedLimit]:
    """Check the queue's limits against other Reservations only: future pods are not known."""
    queues, asked = ledger.queues, job.requests()
    for limit in queues.limits.get(ledger.queue_of(job.members[0]), ()):
        others = [
            each
            for each in ledger.reservations.effective.values()
            if each.status.placed
            and queues.is_within(ledger.queue_of(each.template), limit.queue)
            and limit.scope.covers(ledger.nodes.set_of(each.status.node))
            and each.starts < wanted.expires
        ]
        for time in {wanted.starts, *(max(each.starts, wanted.starts) for each in others)}:
            booked = total(e.template.requests for e in others if e.starts <= time < e.expires)
            for resource in limit.amounts.keys() & asked.keys():
                if booked.get(resource, 0) + asked[resource] > limit.amounts[resource]:
                    yield PassedLimit(limit, resource)
