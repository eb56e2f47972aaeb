"""Why a job that was tried waits, and which events should wake it."""

from collections.abc import Hashable, Iterable
from itertools import islice

from berth.ledger.events import (
    ClusterEvent,
    EvictionEnded,
    NodeCapacityChanged,
    QuotaFreed,
    ReservationChanged,
    WakeEvent,
)
from berth.ledger.ledger import Ledger
from berth.model import sentences
from berth.model.holds import PipelineCause
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import total
from berth.model.selectors import PodSelector
from berth.model.settings import Starvation
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import NEVER
from berth.placement import pod_affinity
from berth.placement.base import View
from berth.placement.filter import Diagnosis, PodFilter
from berth.scheduler.planning import (
    capacity_wait,
    gang_messages,
    kept_out,
    protections,
    reservation_match,
)
from berth.scheduler.planning.admission import budget_wait, eviction_obstacle, spent_budget
from berth.scheduler.planning.gang_messages import Cause
from berth.scheduler.planning.job import Job
from berth.scheduler.preemption import policy
from berth.scheduler.quota import limits
from berth.scheduler.state.context import Context
from berth.scheduler.state.wait_condition import (
    CapacityInterest,
    CapacityWait,
    JobShape,
    WaitCondition,
)

_SHAPES_EXPLAINED = 8
_FREED = ClusterEvent.CAPACITY_FREED


def diagnose(context: Context, job: Job) -> WaitCondition:
    """Why a job could not be placed, and which events should wake it."""
    ledger, first = context.ledger, job.members[0]
    if job.reserved_only and (spent := spent_budget(context, job)):
        return budget_wait(job, spent)
    shapes = {_kind(task): task for task in job.needed()}
    filters = [PodFilter(ledger, task) for task in islice(shapes.values(), _SHAPES_EXPLAINED)]
    events = job.wake_events | {ClusterEvent.BUDGETS} if ledger.budgets.strict else job.wake_events
    if any(reservation_match.is_required(each.task) for each in filters):
        events = events.union(*map(_conflict_events, filters), [_FREED])
        condition, (stuck, due) = _for_reservation(ledger, first), gang_messages.stuck(context, job)
        condition = condition._replace(message=condition.message + stuck)
        return WaitCondition(condition, events, due, CapacityWait(CapacityInterest.NEW_NODES))
    shape = job.shape(context)
    if passed := policy.passed_limit(ledger, ledger.queue_of(first), shape):
        capacity = capacity_wait.of(context, job, shape, filters, CapacityInterest.QUEUE_LIMIT)
        could_fit = dict(shape.requests)[passed.resource] <= passed.limit.amounts[passed.resource]
        return WaitCondition(passed.condition, events, capacity=capacity, is_demand=could_fit)
    return _for_capacity(context, job, shape, filters, events)


def park_pipelined(
    context: Context, job: Job, members: list[Task], until: float = NEVER, note: str = ""
) -> None:
    choose_recorder(context, job, members)
    stuck, due = gang_messages.stuck(context, job)
    ledger, events = context.ledger, job.wake_events
    # Promises count against a limit at once, so only pods that are yet to go can hold these up.
    if (queue := ledger.queue_of(members[0])) in ledger.queues.limits:
        charges = (ledger.charges[task.uid] for task in members)
        requests = total(each.from_start or each.from_future for each in charges)
        events |= {QuotaFreed(e.queue) for e in limits.awaiting_release(ledger, queue, requests)}
    is_ahead = ledger.holds[members[0].uid].cause is PipelineCause.AHEAD
    capacity = CapacityWait(CapacityInterest.IDLE)
    if is_ahead:
        capacity = CapacityWait(CapacityInterest.EVICTABLE, job.shape(context))
    shared = WaitCondition(None, events, min(until, due), capacity, is_demand=True)
    for task in members:
        context.park([task], _for_promise(ledger, task, shared, note + stuck))
    park_elastic_members(context, job, members)


def park_expected(context: Context, members: Iterable[Task]) -> None:
    """Park expected members whose room is to wait for real ones. Only its loss concerns them."""
    for task in members:
        event = NodeCapacityChanged(context.ledger.holds[task.uid].node)
        context.park([task], WaitCondition(None, frozenset([event, ClusterEvent.QUEUES])))


def choose_recorder(context: Context, job: Job, placed: list[Task]) -> None:
    """The expected members' room is recorded on one that was placed with them."""
    if job.gang_info and job.missing.expected and not job.is_expected:
        first = next(task for task in placed if not isinstance(task, ExpectedMember))
        context.gangs.expectations[job.gang_info.key].recorded_on = first.uid


def park_elastic_members(context: Context, job: Job, placed: list[Task]) -> None:
    """Park the members above the minimum until the minimum is bound."""
    if job.gang_info and len(placed) < len(job.members):
        uids = {task.uid for task in placed}
        wait = job.wait(Reason.GANG, f"Gang {job.gang_info.name} is binding its minimum first.")
        wait = wait._replace(is_demand=True)
        context.park((task for task in job.members if task.uid not in uids), wait)


def _for_capacity(
    context: Context,
    job: Job,
    shape: JobShape,
    filters: list[PodFilter],
    events: frozenset[WakeEvent],
) -> WaitCondition:
    ledger, first = context.ledger, job.members[0]
    diagnoses = [(each, each.diagnose(View.FUTURE)) for each in filters]
    events = _with_label_events(events.union(*(each.wake_events for _, each in diagnoses)))
    interest = CapacityInterest.NEW_NODES
    if _FREED in events or job.gang_info:
        ignores = reservation_match.ignores(ledger, first)
        interest = CapacityInterest.RESERVED if ignores else CapacityInterest.EVICTABLE
    # For a gang, explain a member that fits nowhere even on its own, if there is one.
    apart = (each for each in diagnoses if not _needs_a_sibling(ledger, job, each[0].task))
    stranded = (each for each in apart if not each[0].nodes(View.FUTURE).any())
    pod_filter, diagnosis = next(stranded, (None, None)) if job.gang_info else diagnoses[0]
    alone = None
    if pod_filter and diagnosis:
        alone = pod_filter.task, _alone(pod_filter, diagnosis)
    cause = gang_messages.no_room(context, job, alone) if job.gang_info or not alone else alone[1]
    if passed := capacity_wait.limits_in_the_way(ledger, job, shape):
        cause = cause._replace(message=f"{cause.message} {passed[0].condition.message}")
    if kept := kept_out.by_later_start(ledger, pod_filter or filters[0]):
        cause = cause._replace(message=cause.message + kept)
    stuck, due = gang_messages.stuck(context, job)
    reason, message, could_fit = cause.reason, cause.message + stuck, cause.could_fit
    until, starves_at = min(cause.until, due), NEVER
    until = min([until, *(each.devices.retry_at() for each in filters if each.devices)])
    events = events.union(*(each.devices.wake_events for each in filters if each.devices))
    events = _with_label_events(events | cause.wake_events)
    reclaim = policy.reclaim_for(context, ledger.queue_of(first), shape)
    if obstacle := eviction_obstacle(context, job):
        message, until = f"{message} {obstacle.message}", min(until, obstacle.until)
        events = events.union(*(each.claims.wake_events for each in filters))
    elif could_fit:
        message += protections.in_the_way(ledger, job, reclaim, pod_filter or filters[0])
    if not (could_fit or job.missing.expected or context.gangs.is_repairing(first)):
        interest = CapacityInterest.NEW_NODES
    if could_fit and interest is CapacityInterest.EVICTABLE and not job.elastic:
        due = due_a_hold_at(ledger.settings.starvation, first)
        starves_at = max(due, context.starvation.no_hold_until(first.uid))
    volume_error = bool(diagnosis and diagnosis.volume_error)
    condition = ScheduledCondition(reason, message)
    capacity = capacity_wait.of(context, job, shape, filters, interest)
    capacity = capacity._replace(is_deserved=reclaim is not None and reclaim.is_deserved)
    return WaitCondition(
        condition, events - {_FREED}, until, capacity, starves_at, volume_error, could_fit
    )


def _kind(task: Task) -> Hashable:
    return tuple(task.requests.items()), task.constraints, task.devices and task.devices.signature


def _needs_a_sibling(ledger: Ledger, job: Job, task: Task) -> bool:
    others = (each for each in job.members if each is not task)
    wanted = task.constraints.affinity and pod_affinity.wanted_by(task.constraints.affinity)
    return any(ledger.pod_counts.selects(wanted, each) for each in others) if wanted else False


def _alone(pod_filter: PodFilter, diagnosis: Diagnosis) -> Cause:
    message, devices = diagnosis.message, pod_filter.devices
    could_fit = bool(pod_filter.could_ever_fit().any())
    if not could_fit and (devices.possible() if devices else pod_filter.in_service).any():
        message += " No node is large enough: it can never fit on these nodes."
    if not diagnosis.more_nodes_help:
        return Cause(Reason.VOLUME, message, could_fit=False)
    return Cause(diagnosis.reason, message, could_fit)


def due_a_hold_at(settings: Starvation, first: Task) -> float:
    """When a job is due a hold against starvation. It goes by its first member."""
    if not (settings.max_holds and isinstance(first, Pod)):
        return NEVER
    asked = settings.hold_after if first.timing.hold_after is None else first.timing.hold_after
    return first.created + max(asked, settings.min_hold_after)


def _for_promise(ledger: Ledger, task: Task, shared: WaitCondition, note: str) -> WaitCondition:
    """The condition and wake-up events of a pipelined member, with those of its whole job."""
    hold = ledger.holds[task.uid]
    events = {*shared.wake_events, NodeCapacityChanged(hold.node), EvictionEnded(task.uid)}
    events |= _conflict_events(PodFilter(ledger, task))
    if hold.source:
        events.add(ReservationChanged(hold.source.uid))
    message, starves_at = sentences.promised(hold), NEVER
    if hold.cause is PipelineCause.AHEAD:
        starves_at = NEVER if hold.will_evict else -NEVER
        if ledger.budgets.strict:
            events.add(ClusterEvent.BUDGETS)
    elif ClusterEvent.ATTACHMENTS in events and ledger.storage.is_detaching(hold.node):
        message += " A volume there is still to be detached."
    condition = ScheduledCondition(Reason.PIPELINED, message + note, hold.node)
    if hold.cause is PipelineCause.AHEAD and not ledger.settings.autoscaling.nominates(hold.start):
        condition = ScheduledCondition(Reason.UNSCHEDULABLE, condition.message)
    return shared._replace(
        condition=condition, wake_events=frozenset(events), starves_at=starves_at
    )


def _conflict_events(pod_filter: PodFilter) -> frozenset[WakeEvent]:
    found = {event for failure in pod_filter.conflicts(View.IDLE) for event in failure.wake_events}
    if pod_filter.devices:
        found |= pod_filter.devices.wake_events
    return _with_label_events(frozenset(found | pod_filter.claims.wake_events)) - {_FREED}


def _with_label_events(events: frozenset[WakeEvent]) -> frozenset[WakeEvent]:
    """Add the events for labels of nodes and namespaces, which affinity and spread read."""
    selects = any(isinstance(each, PodSelector) for each in events)
    if selects or ClusterEvent.NAMESPACES in events:
        return events | {ClusterEvent.NODES, ClusterEvent.NAMESPACES}
    return events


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
