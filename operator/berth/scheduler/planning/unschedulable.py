"""Why a job waits, and what it should listen for."""

from collections.abc import Hashable
from itertools import islice

from berth.ledger.holds import PipelineCause
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.model.selectors import PodSelector
from berth.model.times import NEVER
from berth.placement import resources
from berth.placement.base import ROOM, View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.job import Job, limit_condition
from berth.scheduler.state import nominations
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import CapacityInterest, WaitCondition

_SHAPES_EXPLAINED = 8


def diagnose(context: Context, job: Job) -> WaitCondition:
    """For a job that could not be placed."""
    ledger, first = context.ledger, job.members[0]
    shapes = {(tuple(pod.requests.items()), pod.constraints): pod for pod in job.needed()}
    fits = [PodFilter(ledger, pod) for pod in islice(shapes.values(), _SHAPES_EXPLAINED)]
    strict = context.settings.preemption.disruption_budgets == "strict"
    events = job.wake_events | {"budgets"} if strict else job.wake_events
    if first.placeholder_for or any(
        pod_filter.pod.reservation_affinity.required for pod_filter in fits
    ):
        events = events.union(*map(_conflict_events, fits), ["freed"])
        return WaitCondition(
            _for_reservation(context, first), events, interest=CapacityInterest.NEW_NODES
        )
    if passed := context.shares.over_limit(context.queue_name(first), job.requests(), View.FUTURE):
        return WaitCondition(
            limit_condition(context, *passed), events, interest=CapacityInterest.QUEUE_LIMIT
        )

    diagnoses = [(pod_filter, pod_filter.diagnose(View.FUTURE)) for pod_filter in fits]
    events = _with_context(events.union(*(diagnosis.wake_events for _, diagnosis in diagnoses)))
    interest = CapacityInterest.NEW_NODES
    if ROOM in events or job.gang_info:
        interest = (
            CapacityInterest.RESERVED
            if reservation_match.ignores(ledger, first)
            else CapacityInterest.EVICTABLE
        )
    stranded = (each for each in diagnoses if not each[0].nodes(View.FUTURE).any())
    pod_filter, diagnosis = next(stranded, (None, None)) if job.gang_info else diagnoses[0]
    reason, message, contends = Reason.UNSCHEDULABLE, _together(job), True
    if pod_filter and diagnosis:
        message = diagnosis.message
        contends = bool(
            resources.could_ever_fit(ledger, pod_filter.pod.requests, pod_filter.eligible).any()
        )
        if not contends and pod_filter.eligible.any():
            message += " No node is large enough: it can never fit on these nodes."
        if job.is_all_or_nothing and job.gang_info:
            message += f" Gang {job.gang_info.name} waits as a whole."
        if not diagnosis.more_nodes_help:
            reason, contends = Reason.VOLUME, False
    contends &= interest is CapacityInterest.EVICTABLE and not (first.template or job.elastic)
    pause = context.info(first).no_hold_until
    until = pause if contends and pause > context.now else NEVER
    volume_error = bool(diagnosis and diagnosis.volume_error)
    contends &= until == NEVER
    return WaitCondition(
        ScheduledCondition(reason, message),
        events - {ROOM},
        until,
        interest,
        contends,
        volume_error,
    )


def _for_promise(context: Context, job: Job, pod: Pod, until: float) -> WaitCondition:
    """For a member that is pipelined."""
    ledger, hold = context.ledger, context.ledger.holds[pod.uid]
    events = {*job.wake_events, ("room", hold.node), ("evicted", pod.uid)}
    events |= _conflict_events(PodFilter(ledger, pod))
    if hold.source:
        events.add(("reservation", hold.source.uid))
    if any(context.shares.under_limits(context.queue_name(pod), View.IDLE)):
        events.add("freed")
    starved = hold.cause is PipelineCause.AHEAD
    interest = CapacityInterest.EVICTABLE if starved else CapacityInterest.FREE
    return WaitCondition(
        nominations.encode(hold), frozenset(events), until, interest, may_starve=starved
    )


def _conflict_events(pod_filter: PodFilter) -> frozenset[Hashable]:
    found = {event for failure in pod_filter.conflicts(View.IDLE) for event in failure.wake_events}
    return _with_context(frozenset(found | pod_filter.claims.wake_events)) - {ROOM}


def _with_context(events: frozenset[Hashable]) -> frozenset[Hashable]:
    """Which pods count in which domain also depends on the labels of nodes and namespaces."""
    counts_pods = "namespaces" in events or any(isinstance(each, PodSelector) for each in events)
    return events | {"nodes", "namespaces"} if counts_pods else events


def _together(job: Job) -> str:
    if job.gang_info is None or job.gang is None:
        return ""
    domain = f" within one {job.gang.required_topology}" if job.gang.required_topology else ""
    if job.elastic:
        return f"There is no room beside gang {job.gang_info.name}{domain}."
    return (
        f"There is no room for all {job.gang.minimum} members of gang {job.gang_info.name}{domain}."
    )


def _for_reservation(context: Context, pod: Pod) -> ScheduledCondition:
    if pod.placeholder_for:
        backed = context.ledger.reservations.effective.get(pod.placeholder_for)
        scheduled = backed and backed.status.condition("Scheduled")
        # Only a pod can show an autoscaler that a Reservation lacks room.
        if scheduled and scheduled.reason == Reason.UNSCHEDULABLE:
            return ScheduledCondition(Reason.UNSCHEDULABLE, scheduled.message)
        return ScheduledCondition(
            Reason.RESERVATION, "The Reservation that it stands in for is not available."
        )
    if found := reservation_match.matching_reservations(context.ledger, pod):
        names = ", ".join(sorted(each.ref.name for each in found)[:3])
        message = (
            f"It requires a reservation, and fits in none of those open to it, such as {names}."
        )
    else:
        message = "It requires a reservation, and none that is available matches it."
    return ScheduledCondition(Reason.RESERVATION, message)


def park_pipelined(context: Context, job: Job, members: list[Pod], until: float = NEVER) -> None:
    for pod in members:
        context.park([pod], _for_promise(context, job, pod, until))
    park_elastic_members(context, job, members)


def park_elastic_members(context: Context, job: Job, placed: list[Pod]) -> None:
    """The members above the minimum have their turn once it is bound."""
    if job.gang_info and len(placed) < len(job.members):
        uids = {pod.uid for pod in placed}
        wait = job.wait(Reason.GANG, f"Gang {job.gang_info.name} is binding its minimum first.")
        context.park((pod for pod in job.members if pod.uid not in uids), wait)
