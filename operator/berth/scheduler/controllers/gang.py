"""Following each gang: whether it has started, needs repair or must be rolled back; its status."""

from collections.abc import Iterable

from berth.ledger.holds import TaskStatus
from berth.ledger.index.gang_members import MemberState
from berth.model.gangs import Gang, GangPhase, GangStatus
from berth.model.pods import DEFAULT_QUEUE, GangKey
from berth.model.times import NEVER
from berth.scheduler.decisions import Evict, Victim
from berth.scheduler.planning.job import gang_problem, limit_condition, queue_problem
from berth.scheduler.state import failures
from berth.scheduler.state.context import GANG_STARTED, Context, GangState
from berth.scheduler.state.gang_info import STARTED, GangInfo, get_gang_info


def reconcile(context: Context, keys: Iterable[GangKey]) -> None:
    for key in keys:
        found = get_gang_info(context.ledger, key)
        if key not in context.ledger.members:
            context.attempted.pop(key, None)
        if not found.count(MemberState.RUNNING, MemberState.ASSUMED) or not key[0]:
            context.gangs.pop(key, None)
            context.gang_alarms.set(key, NEVER)
            continue
        new, at_minimum = key not in context.gangs, found.at_minimum
        info = context.gangs.setdefault(key, GangState())
        info.repairing = bool(found.count(MemberState.RUNNING)) and not at_minimum
        if at_minimum or found.gang is None or found.count(MemberState.SUCCEEDED):
            info.started, info.starting_since = info.started or at_minimum, None
        elif new and any(
            p.condition and p.condition.message.endswith(GANG_STARTED) for p in found.waiting
        ):
            info.started = info.repairing
        elif new and _was_interrupted(found):
            info.starting_since = context.now
        since = NEVER if info.starting_since is None else info.starting_since
        deadline = since + context.settings.gangs.start_timeout
        if deadline <= context.now:
            deadline = _roll_back(context, found)
        context.gang_alarms.set(key, deadline)


def update_status(context: Context, keys: Iterable[GangKey]) -> None:
    ledger = context.ledger
    for key in keys:
        for group in (ledger.pod_groups.by_uid[uid] for uid in ledger.pod_groups_named[key]):
            found = GangInfo(ledger, key, group)
            schedulers = found.schedulers
            if (
                any(map(ledger.is_responsible_for, schedulers))
                if schedulers
                else context.settings.primary
            ):
                with failures.IsolateErrors(context, group):
                    context.write_status(group, _status(context, found, group))


def _was_interrupted(found: GangInfo) -> bool:
    """After a restart: a member that was there before the others bound is no replacement."""
    first_bound = min((pod.started or pod.created for pod in found.running), default=-NEVER)
    return any(pod.created <= first_bound for pod in found.waiting + found.assumed)


def _roll_back(context: Context, found: GangInfo) -> float:
    """Returns when to look again: a Binding whose outcome is unknown has to be waited for."""
    ledger = context.ledger
    if any(ledger.state(pod.uid) is TaskStatus.BINDING for pod in found.assumed):
        return context.now + 1
    del context.gangs[found.key]
    message = f"Gang {found.name} did not reach its minimum in time and is rolled back"
    if unbound := found.assumed + found.waiting:
        failures.unreserve_and_back_off(context, unbound, "GangRolledBack", message)
    victims = tuple(Victim(pod, None, "GangRolledBack", message) for pod in found.running)
    for victim in victims:
        ledger.set_eviction(victim.pod.uid, victim.pod.uid)
    if victims:
        context.decisions.append(Evict((), victims))
    return NEVER


def _status(context: Context, found: GangInfo, group: Gang) -> GangStatus:
    running, succeeded, failed = map(found.count, (*STARTED, MemberState.FAILED))
    counts = running, succeeded, failed
    unfinished = found.count(MemberState.RUNNING, MemberState.ASSUMED, MemberState.WAITING)
    if found.at_minimum:
        return GangStatus(GangPhase.RUNNING if unfinished else GangPhase.FINISHED, *counts)
    if not unfinished and group.status and group.status.phase is GangPhase.FINISHED:
        return group.status
    if failure := _refusal(context, group):
        return GangStatus(GangPhase.REFUSED, *counts, failure)
    if failed and not unfinished:
        return GangStatus(GangPhase.FAILED, *counts)
    first = next(iter(found.members(MemberState.WAITING)), None)
    condition = context.info(first).condition if first else None
    phase = GangPhase.SCHEDULING
    if found.missing(MemberState.ASSUMED, MemberState.WAITING):
        phase = GangPhase.GATHERING
    return GangStatus(phase, *counts, condition.message if condition else "")


def _refusal(context: Context, group: Gang) -> str:
    """Admission holds no room, so it fails only for a group that its queue could never run."""
    queue, queues = group.queue or DEFAULT_QUEUE, context.ledger.queues
    if condition := queue_problem(context, queue, group.namespace):
        return condition.message
    for name in queues.ancestors[queue]:
        for resource, limit in queues.by_name[name].limit.items():
            if group.min_resources.get(resource, 0) > limit:
                return limit_condition(context, name, resource).message
    return gang_problem(group)
