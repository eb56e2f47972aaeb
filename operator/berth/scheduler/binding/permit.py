"""From Allocated to Binding: waiting for the allocation and the gang, and retrying for the gang."""

from collections.abc import Mapping
from typing import NamedTuple

from berth.ledger.events import ClusterEvent, GangChanged, NodeCapacityChanged
from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import release
from berth.model import sentences
from berth.model.holds import PipelineCause, TaskStatus
from berth.model.pods import Pod
from berth.model.record import FailedStep
from berth.model.tasks import Reason, ScheduledCondition
from berth.model.times import NEVER, timestamp
from berth.scheduler.binding import allocation, recheck
from berth.scheduler.binding.part import AllocationPart
from berth.scheduler.decisions import Bind, Event
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import record_failure, unreserve_and_back_off
from berth.scheduler.state.gang_info import STARTED, GangInfo, get_gang_info
from berth.scheduler.state.gang_state import GangState
from berth.scheduler.state.wait_condition import WaitCondition

_GANG_TRIES = 3
_AWAITED_SHOWN = 3


class BindGroup(NamedTuple):
    """The allocated pods that bind together: one pod, or what a minimum needs."""

    members: list[Pod]
    gang: GangInfo | None
    """None for an elastic member too."""
    since: float
    in_flight: bool
    """Other members' Bindings are being written."""

    @property
    def none_bound(self) -> bool:
        return not (self.in_flight or (self.gang and self.gang.count(MemberState.RUNNING)))


def start_binding(context: Context, members: list[Pod]) -> None:
    """Take newly allocated pods on: straight to their Bindings, unless other writes come first."""
    waits = False
    for pod in members:
        if allocation.pre_bind(context.ledger, context.sink, pod):
            waits = True
            context.queue.info(pod).checked_at = context.ledger.outside_changes
    if not (waits or members[0].gang):
        _bind(context, members[0])
        return
    # Members above the minimum that were planned together need not bind together.
    key = members[0].gang_key
    apart = key is not None and get_gang_info(context.ledger, key).at_minimum
    for pod in members if apart else members[:1]:
        if context.ledger.status(pod.uid) is TaskStatus.ALLOCATED:
            try_bind(context, pod, just_placed=True)


def try_bind(context: Context, pod: Pod, *, just_placed: bool = False) -> None:
    """Bind an allocated pod, with the rest of its gang, once all their allocations are ready."""
    ledger, group = context.ledger, _group_of(context.ledger, pod)
    if group.gang and (group.gang.gang is None or group.gang.missing(MemberState.ASSUMED)):
        release(ledger, (each.uid for each in group.members))
        for each in group.members:
            context.queue.activate(each.uid)
        return
    deadline = group.since + ledger.settings.volumes.bind_timeout
    awaited: dict[str, Reason] = {}
    is_writing = False
    for each in group.members:
        for part in allocation.PARTS:
            progress = part.check(ledger, each, ledger.holds[each.uid], late=ledger.now >= deadline)
            awaited |= dict.fromkeys(progress.awaited, part.waiting_reason)
            is_writing |= progress.is_writing
            if progress.failures:
                _part_failed(context, group, each, part, "; ".join(progress.failures))
                return
    if is_writing and not awaited:
        _wait(context, group, deadline)
    elif not just_placed and (misfit := _recheck(context, group, pod, ready=not awaited)):
        _fail(context, group, misfit[0], "AssumePodError", misfit[1])
    elif awaited:
        _wait(context, group, deadline, awaited)
    elif just_placed:
        _bind_all(context, group)
    elif group.in_flight:
        _wait(context, group, NEVER)
    else:
        _retry(context, group)


def on_pre_bind(context: Context, pod: Pod, part: AllocationPart, error: str) -> None:
    """The write for one part of the pod's allocation has been answered."""
    ledger = context.ledger
    if error:
        _part_failed(context, _group_of(ledger, pod), pod, part, error)
    else:
        ledger.set_unwritten(pod.uid, ledger.holds[pod.uid].unwritten - {part.name})
        context.queue.activate(pod.uid)


def on_bind_failed(context: Context, pod: Pod, message: str) -> None:
    """The pod is known not to be bound. A gang that is short of its minimum keeps the room."""
    ledger, key = context.ledger, pod.gang_key
    context.queue.info(pod).failed_step = FailedStep.BINDING
    if key is None or get_gang_info(ledger, key).at_minimum:
        unreserve_and_back_off(context, [pod], "PodBindFailure", message)
        return
    ledger.set_status(pod.uid, TaskStatus.ALLOCATED)
    record_failure(context, pod, "PodBindFailure", message, ledger.holds[pod.uid].node)
    context.queue.activate(pod.uid)


def bind_obstacle(context: Context, pod: Pod) -> str:
    """Why a Binding that was decided must not be written any more, if it must not."""
    ledger, info = context.ledger, context.queue.info(pod)
    # Slices that have changed since the last cycle are not among the outside changes yet.
    ledger.catch_up_devices()
    if info.checked_at == ledger.outside_changes:
        return recheck.admission_error(ledger, pod)
    misfit = recheck.first_misfit(ledger, [pod], peers=False)
    return misfit[1] if misfit else ""


def _group_of(ledger: Ledger, pod: Pod) -> BindGroup:
    gang = get_gang_info(ledger, key) if (key := pod.gang_key) else None
    if gang and gang.at_minimum:
        together = _with_its_subgroup(gang, pod)
        gang = None
    else:
        together = gang.assumed if gang else [pod]
    members = [each for each in together if ledger.status(each.uid) is not TaskStatus.BINDING]
    since = min((ledger.holds[each.uid].since for each in members), default=ledger.now)
    return BindGroup(members, gang, since, len(members) < len(together))


def _with_its_subgroup(gang_info: GangInfo, pod: Pod) -> list[Pod]:
    """An optional sub-group binds its own minimum together."""
    for each in pod.gang.subgroups if pod.gang else ():
        members = gang_info.index.of(each.path)
        if sum(len(members.in_state(state)) for state in STARTED) < each.minimum:
            pods = gang_info.ledger.pods.by_uid
            return [pods[task.uid] for task in members.in_state(MemberState.ASSUMED)]
    return [pod]


def _recheck(
    context: Context, group: BindGroup, pod: Pod, *, ready: bool
) -> tuple[Pod, str] | None:
    """Spread and affinity may yet come right during the wait, so they count only at its end."""
    ledger, rules = context.ledger, pod.constraints
    # Berth's own later placements can break these rules. Only an outside change breaks the others.
    is_exposed = pod.gang or rules.spread or rules.affinity or rules.claims
    if not is_exposed and context.queue.info(pod).checked_at == ledger.outside_changes:
        problem = recheck.admission_error(ledger, pod)
        return (pod, problem) if problem else None
    misfit = recheck.first_misfit(ledger, group.members, peers=ready)
    if misfit is None and ready and (key := pod.gang_key):
        return recheck.outside_domain(get_gang_info(ledger, key), group.members)
    return misfit


def _part_failed(
    context: Context, group: BindGroup, culprit: Pod, part: AllocationPart, message: str
) -> None:
    hold = context.ledger.holds[culprit.uid]
    if hold.cause >= PipelineCause.PREEMPTION:  # The evictions for it have been wasted.
        info = context.queue.info(culprit)
        info.failed_step, info.failed_at = FailedStep(part.name), context.ledger.now
    _fail(context, group, culprit, part.failure_reason, message)


def _fail(context: Context, group: BindGroup, culprit: Pod, reason: str, message: str) -> None:
    """Once a member may be bound, only the culprit gives its room up."""
    members = group.members if group.none_bound and culprit in group.members else [culprit]
    unreserve_and_back_off(context, members, reason, message, culprit)


def _retry(context: Context, group: BindGroup) -> None:
    """Bind, unless Bindings of this group have failed: then back off, and in the end give up."""
    ledger = context.ledger
    backoffs = (context.queue.info(pod).backoff for pod in group.members)
    recent = [each for each in backoffs if each and each.retry_at > group.since]
    if not recent:
        _bind_all(context, group)
        return
    worst, retry_at = max(recent), max(each.retry_at for each in recent)
    overdue = ledger.now >= group.since + ledger.settings.gangs.start_timeout
    if group.gang and (overdue or (group.none_bound and worst.tries >= _GANG_TRIES)):
        unreserve_and_back_off(context, group.members, "PodBindFailure", worst.message)
    elif retry_at > ledger.now:
        _wait(context, group, retry_at)
    else:
        _bind_all(context, group)


def _wait(
    context: Context, group: BindGroup, until: float, awaited: Mapping[str, Reason] | None = None
) -> None:
    """Park the members. Only the wait for another member's Binding has no deadline."""
    ledger = context.ledger
    # While a gang is partly bound, preempting one member would get the others rolled back.
    starting = group.gang and context.gangs.is_starting(group.gang.key) and not group.none_bound
    preemptible = until != NEVER and not starting
    for pod in group.members:
        hold, condition = ledger.holds[pod.uid], None
        if preemptible and hold.status is TaskStatus.ALLOCATED:
            ledger.set_status(pod.uid, TaskStatus.WAITING)
        if awaited:
            message = sentences.placed(hold.node, list(awaited)[:_AWAITED_SHOWN])
            condition = ScheduledCondition(next(iter(awaited.values())), message)
        events = allocation.wake_events(ledger, pod)
        events |= {NodeCapacityChanged(hold.node), ClusterEvent.QUEUES}
        if key := pod.gang_key:
            events.add(GangChanged(key))
        context.park([pod], WaitCondition(condition, frozenset(events), until))


def _bind_all(context: Context, group: BindGroup) -> None:
    # With members running already, this is a repair or the rest of a start that is being timed.
    if group.gang and group.none_bound and not group.gang.count(MemberState.SUCCEEDED):
        state = context.gangs.by_key.setdefault(group.gang.key, GangState())
        if state.starting_since is None:
            state.starting_since = context.ledger.now
    for pod in group.members:
        _bind(context, pod)


def _bind(context: Context, pod: Pod) -> None:
    ledger = context.ledger
    ledger.set_status(pod.uid, TaskStatus.BINDING)
    context.queue.remove(pod.uid)
    context.queue.info(pod).checked_at = ledger.outside_changes
    hold = ledger.holds[pod.uid]
    context.sink.emit(Bind(pod, hold))
    if (until := hold.allocation.borrowed_until) != NEVER:
        due = "as soon as the holder is ready"
        if until > ledger.now:
            due = f"if it outlives its run time or {timestamp(until)}"
        if until > ledger.now and not pod.timing.is_bounded:
            due = f"if it still runs at {timestamp(until)}"
        message = f"Borrows room on {hold.node} that is held for another. It is evicted {due}."
        context.sink.emit(Event(pod, "Backfilled", message, warning=False))
