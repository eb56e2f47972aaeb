"""Why a job waits, and what it should listen for."""

from collections.abc import Hashable
from itertools import islice

from berth.ledger.holds import Cause
from berth.model.pods import Pod, Reason, Report
from berth.model.selectors import PodSelector
from berth.model.times import NEVER
from berth.placement import resources
from berth.placement.base import ROOM, When
from berth.placement.filter import Fit
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.job import Job, limit_report
from berth.scheduler.state import nominations
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import Sight, Wait

_SHAPES_EXPLAINED = 8


def for_room(context: Context, job: Job) -> Wait:
    """For a job that could not be placed."""
    ledger, first = context.ledger, job.members[0]
    shapes = {(tuple(pod.requests.items()), pod.constraints): pod for pod in job.needed()}
    fits = [Fit(ledger, pod) for pod in islice(shapes.values(), _SHAPES_EXPLAINED)]
    strict = context.settings.preemption.disruption_budgets == "strict"
    topics = job.topics | {"budgets"} if strict else job.topics
    if first.backs or any(fit.pod.wish.required for fit in fits):
        topics = topics.union(*map(_conflict_topics, fits), ["freed"])
        return Wait(_for_reservation(context, first), topics, sight=Sight.NEW_NODES)
    if passed := context.shares.over_limit(context.queue(first), job.requests(), When.LATER):
        return Wait(limit_report(context, *passed), topics, sight=Sight.QUEUE_LIMIT)

    diagnoses = [(fit, fit.diagnose(When.LATER)) for fit in fits]
    topics = _with_context(topics.union(*(diagnosis.topics for _, diagnosis in diagnoses)))
    sight = Sight.NEW_NODES
    if ROOM in topics or job.roster:
        sight = Sight.RESERVED if reservation_match.ignores(ledger, first) else Sight.EVICTABLE
    stranded = (each for each in diagnoses if not each[0].nodes(When.LATER).any())
    fit, diagnosis = next(stranded, (None, None)) if job.roster else diagnoses[0]
    reason, message, contends = Reason.UNSCHEDULABLE, _together(job), True
    if fit and diagnosis:
        message = diagnosis.message
        contends = bool(resources.could_ever_fit(ledger, fit.pod.requests, fit.eligible).any())
        if not contends and fit.eligible.any():
            message += " No node is large enough: it can never fit on these nodes."
        if job.ganged and job.roster:
            message += f" Gang {job.roster.name} waits as a whole."
        if not diagnosis.more_nodes_help:
            reason, contends = Reason.VOLUME, False
    contends &= sight is Sight.EVICTABLE and not (first.template or job.elastic)
    pause = context.memory(first).no_hold_until
    until = pause if contends and pause > context.now else NEVER
    volume_error = bool(diagnosis and diagnosis.volume_error)
    contends &= until == NEVER
    return Wait(Report(reason, message), topics - {ROOM}, until, sight, contends, volume_error)


def _for_promise(context: Context, job: Job, pod: Pod, until: float) -> Wait:
    """For a member that is pipelined."""
    ledger, hold = context.ledger, context.ledger.holds[pod.uid]
    topics = {*job.topics, ("room", hold.node), ("evicted", pod.uid)}
    topics |= _conflict_topics(Fit(ledger, pod))
    if hold.source:
        topics.add(("reservation", hold.source.uid))
    if any(context.shares.under_limits(context.queue(pod), When.NOW)):
        topics.add("freed")
    starved = hold.cause is Cause.AHEAD
    sight = Sight.EVICTABLE if starved else Sight.FREE
    return Wait(nominations.to_report(hold), frozenset(topics), until, sight, contends=starved)


def _conflict_topics(fit: Fit) -> frozenset[Hashable]:
    found = {topic for refusal in fit.conflicts(When.NOW) for topic in refusal.topics}
    return _with_context(frozenset(found | fit.claims.topics)) - {ROOM}


def _with_context(topics: frozenset[Hashable]) -> frozenset[Hashable]:
    """Which pods count in which domain also depends on the labels of nodes and namespaces."""
    counts_pods = "namespaces" in topics or any(isinstance(each, PodSelector) for each in topics)
    return topics | {"nodes", "namespaces"} if counts_pods else topics


def _together(job: Job) -> str:
    if job.roster is None or job.gang is None:
        return ""
    domain = f" within one {job.gang.required_topology}" if job.gang.required_topology else ""
    if job.elastic:
        return f"There is no room beside gang {job.roster.name}{domain}."
    return f"There is no room for all {job.gang.minimum} members of gang {job.roster.name}{domain}."


def _for_reservation(context: Context, pod: Pod) -> Report:
    if pod.backs:
        backed = context.ledger.reserved.current.get(pod.backs)
        scheduled = backed and backed.status.condition("Scheduled")
        # Only a pod can show an autoscaler that a Reservation lacks room.
        if scheduled and scheduled.reason == Reason.UNSCHEDULABLE:
            return Report(Reason.UNSCHEDULABLE, scheduled.message)
        return Report(Reason.RESERVATION, "The Reservation that it stands in for is not available.")
    if found := reservation_match.sources(context.ledger, pod):
        names = ", ".join(sorted(each.ref.name for each in found)[:3])
        message = (
            f"It requires a reservation, and fits in none of those open to it, such as {names}."
        )
    else:
        message = "It requires a reservation, and none that is available matches it."
    return Report(Reason.RESERVATION, message)


def park_pipelined(context: Context, job: Job, members: list[Pod], until: float = NEVER) -> None:
    for pod in members:
        context.park([pod], _for_promise(context, job, pod, until))
    park_spares(context, job, members)


def park_spares(context: Context, job: Job, placed: list[Pod]) -> None:
    """The members above the minimum have their turn once it is bound."""
    if job.roster and len(placed) < len(job.members):
        uids = {pod.uid for pod in placed}
        wait = job.wait(Reason.GANG, f"Gang {job.roster.name} is binding its minimum first.")
        context.park((pod for pod in job.members if pod.uid not in uids), wait)
