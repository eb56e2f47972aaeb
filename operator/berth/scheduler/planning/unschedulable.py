"""Why a job that was tried waits, and which events should wake it."""

from itertools import islice

from berth.ledger.events import (
    ClusterEvent,
    EvictionEnded,
    NodeCapacityChanged,
    ReservationChanged,
    WakeEvent,
)
from berth.ledger.ledger import Ledger
from berth.model import sentences
from berth.model.holds import PipelineCause
from berth.model.pods import Pod
from berth.model.selectors import PodSelector
from berth.model.settings import Starvation
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import NEVER
from berth.placement import resources
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.admission import eviction_obstacle, limit_condition
from berth.scheduler.planning.job import Job
from berth.scheduler.state.context import Context
from berth.scheduler.state.wait_condition import CapacityInterest, WaitCondition

_SHAPES_EXPLAINED = 8
_FREED = ClusterEvent.CAPACITY_FREED


def diagnose(context: Context, job: Job) -> WaitCondition:
    """Why a job could not be placed, and which events should wake it."""
    ledger, first = context.ledger, job.members[0]
    shapes = {(tuple(task.requests.items()), task.constraints): task for task in job.needed()}
    filters = [PodFilter(ledger, task) for task in islice(shapes.values(), _SHAPES_EXPLAINED)]
    events = job.wake_events | {ClusterEvent.BUDGETS} if ledger.budgets.strict else job.wake_events
    if any(reservation_match.is_required(each.task) for each in filters):
        events = events.union(*map(_conflict_events, filters), [_FREED])
        condition = _for_reservation(ledger, first)
        return WaitCondition(condition, events, interest=CapacityInterest.NEW_NODES)
    if passed := context.shares.over_limit(ledger.queue_of(first), job.requests(), View.FUTURE):
        condition = limit_condition(ledger, *passed)
        return WaitCondition(condition, events, interest=CapacityInterest.QUEUE_LIMIT)
    return _for_capacity(context, job, filters, events)


def park_pipelined(context: Context, job: Job, members: list[Task], until: float = NEVER) -> None:
    for task in members:
        context.park([task], _for_promise(context, job, task, until))
    park_elastic_members(context, job, members)


def park_elastic_members(context: Context, job: Job, placed: list[Task]) -> None:
    """Park the members above the minimum until the minimum is bound."""
    if job.gang_info and len(placed) < len(job.members):
        uids = {task.uid for task in placed}
        wait = job.wait(Reason.GANG, f"Gang {job.gang_info.name} is binding its minimum first.")
        context.park((task for task in job.members if task.uid not in uids), wait)


def _for_capacity(
    context: Context, job: Job, filters: list[PodFilter], events: frozenset[WakeEvent]
) -> WaitCondition:
    ledger, first = context.ledger, job.members[0]
    diagnoses = [(each, each.diagnose(View.FUTURE)) for each in filters]
    events = _with_label_events(events.union(*(each.wake_events for _, each in diagnoses)))
    interest = CapacityInterest.NEW_NODES
    if _FREED in events or job.gang_info:
        ignores = reservation_match.ignores(ledger, first)
        interest = CapacityInterest.RESERVED if ignores else CapacityInterest.EVICTABLE
    # For a gang, explain a member that fits nowhere even on its own, if there is one.
    stranded = (each for each in diagnoses if not each[0].nodes(View.FUTURE).any())
    pod_filter, diagnosis = next(stranded, (None, None)) if job.gang_info else diagnoses[0]
    reason, message, could_fit = Reason.UNSCHEDULABLE, _together(job), True
    if pod_filter and diagnosis:
        message, requests = diagnosis.message, pod_filter.task.requests
        could_fit = bool(resources.could_ever_fit(ledger, requests, pod_filter.eligible).any())
        if not could_fit and pod_filter.eligible.any():
            message += " No node is large enough: it can never fit on these nodes."
        if job.is_all_or_nothing and job.gang_info:
            message += f" Gang {job.gang_info.name} waits as a whole."
        if not diagnosis.more_nodes_help:
            reason, could_fit = Reason.VOLUME, False
    until = starves_at = NEVER
    if obstacle := eviction_obstacle(context, job):
        message, until = f"{message} {obstacle.message}", obstacle.until
        events = events.union(*(each.claims.wake_events for each in filters))
    elif could_fit and not context.shares.usage_known:
        message += " Nothing is reclaimed while Berth cannot read the queue of some running pods."
    if could_fit and interest is CapacityInterest.EVICTABLE and not job.elastic:
        if (denied_until := context.starvation.no_hold_until(first.uid)) > ledger.now:
            until = min(until, denied_until)
        else:
            starves_at = _starves_at(ledger.settings.starvation, first)
    volume_error = bool(diagnosis and diagnosis.volume_error)
    condition = ScheduledCondition(reason, message)
    return WaitCondition(condition, events - {_FREED}, until, interest, starves_at, volume_error)


def _starves_at(settings: Starvation, first: Task) -> float:
    """When a job is due a hold against starvation. It goes by its first member."""
    if not (settings.max_holds and isinstance(first, Pod)):
        return NEVER
    asked = settings.hold_after if first.timing.hold_after is None else first.timing.hold_after
    return first.created + max(asked, settings.min_hold_after)


def _for_promise(context: Context, job: Job, task: Task, until: float) -> WaitCondition:
    """The condition and wake-up events of a pipelined member."""
    ledger, hold = context.ledger, context.ledger.holds[task.uid]
    events = {*job.wake_events, NodeCapacityChanged(hold.node), EvictionEnded(task.uid)}
    events |= _conflict_events(PodFilter(ledger, task))
    if hold.source:
        events.add(ReservationChanged(hold.source.uid))
    if any(context.shares.under_limits(ledger.queue_of(task), View.IDLE)):
        events.add(_FREED)
    message, interest, starves_at = sentences.promised(hold), CapacityInterest.FREE, NEVER
    if hold.cause is PipelineCause.AHEAD:
        interest, starves_at = CapacityInterest.EVICTABLE, -NEVER
        if ledger.budgets.strict:
            events.add(ClusterEvent.BUDGETS)
    elif ClusterEvent.ATTACHMENTS in events and ledger.storage.is_detaching(hold.node):
        message += " A volume there is still to be detached."
    condition = ScheduledCondition(Reason.PIPELINED, message, hold.node)
    return WaitCondition(condition, frozenset(events), until, interest, starves_at)


def _conflict_events(pod_filter: PodFilter) -> frozenset[WakeEvent]:
    found = {event for failure in pod_filter.conflicts(View.IDLE) for event in failure.wake_events}
    return _with_label_events(frozenset(found | pod_filter.claims.wake_events)) - {_FREED}


def _with_label_events(events: frozenset[WakeEvent]) -> frozenset[WakeEvent]:
    """Add the events for labels of nodes and namespaces, which affinity and spread read."""
    selects = any(isinstance(each, PodSelector) for each in events)
    if selects or ClusterEvent.NAMESPACES in events:
        return events | {ClusterEvent.NODES, ClusterEvent.NAMESPACES}
    return events


def _together(job: Job) -> str:
    if job.gang_info is None or job.gang is None:
        return ""
    domain = f" within one {job.gang.required_topology}" if job.gang.required_topology else ""
    if job.elastic:
        return f"There is no room beside gang {job.gang_info.name}{domain}."
    return (
        f"There is no room for all {job.gang.minimum} members of gang {job.gang_info.name}{domain}."
    )


def _for_reservation(ledger: Ledger, task: Task) -> ScheduledCondition:
    if isinstance(task, Pod) and task.placeholder_for:
        backed = ledger.reservations.effective.get(task.placeholder_for)
        scheduled = backed and backed.status.condition("Scheduled")
        # Only a pod can show an autoscaler that a Reservation lacks room.
        if scheduled and scheduled.reason == Reason.UNSCHEDULABLE:
            return ScheduledCondition(Reason.UNSCHEDULABLE, scheduled.message)
        return ScheduledCondition(
            Reason.RESERVATION, "The Reservation that it stands in for is not available."
        )
    if found := reservation_match.matching_reservations(ledger, task):
        names = ", ".join(sorted(each.ref.name for each in found)[:3])
        message = (
            f"It requires a reservation, and fits in none of those open to it, such as {names}."
        )
    else:
        message = "It requires a reservation, and none that is available matches it."
    return ScheduledCondition(Reason.RESERVATION, message)
