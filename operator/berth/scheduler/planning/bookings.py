"""Placing a Reservation that starts later, in the room that will be free by then."""

from berth.ledger.events import ClusterEvent
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.reservations import Reservation
from berth.model.resources import total
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import timestamp
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning.admission import limit_condition
from berth.scheduler.planning.forecast import Forecast
from berth.scheduler.planning.job import Job
from berth.scheduler.state.wait_condition import WaitCondition


def booking(ledger: Ledger, job: Job) -> Reservation | None:
    """The job's Reservation, if it starts later."""
    reservation = ledger.reservations.effective.get(job.members[0].uid)
    return reservation if reservation and reservation.starts > ledger.now else None


def place(transaction: Transaction, job: Job, wanted: Reservation) -> list[Task] | WaitCondition:
    """The members that were placed, or why they cannot be."""
    ledger, first = transaction.ledger, job.members[0]
    condition = _over_limit(ledger, job, wanted)
    if condition is None:
        forecast = Forecast(ledger, booking=True)
        start, end = wanted.starts, wanted.expires
        if members := forecast.place(transaction, job, start, end, ledger.nodes.present):
            return members
        free = forecast.free(start, end, first.requests, job)
        pod_filter = PodFilter(ledger, first)
        detail = pod_filter.diagnose(View.FUTURE, free).message
        if pod_filter.nodes(View.FUTURE, free).any():
            detail = f"There is no room for all {len(job.missing)} together."
        message = (
            f"It cannot be booked from {timestamp(start)}. {detail} "
            "Work with no known end counts as still running then."
        )
        condition = ScheduledCondition(Reason.UNSCHEDULABLE, message)
    events = job.wake_events | {ClusterEvent.NODES, ClusterEvent.CAPACITY_FREED}
    return WaitCondition(condition, events, wanted.starts)


def _over_limit(ledger: Ledger, job: Job, wanted: Reservation) -> ScheduledCondition | None:
    """Check the queue's limit against other Reservations only: future pods are not known."""
    queues = ledger.queues
    for name in queues.ancestors[ledger.queue_of(job.members[0])]:
        if not (limit := queues.by_name[name].limit):
            continue
        others = [
            each
            for each in ledger.reservations.effective.values()
            if each.status.placed
            and ledger.queue_of(each.template) in queues.subtree[name]
            and each.starts < wanted.expires
        ]
        for time in {wanted.starts, *(max(each.starts, wanted.starts) for each in others)}:
            then = (each.template.requests for each in others if each.starts <= time < each.expires)
            booked, asked = total(then), job.requests()
            for resource in limit.keys() & asked.keys():
                if booked.get(resource, 0) + asked[resource] > limit[resource]:
                    return limit_condition(ledger, name, resource)
    return None
