"""Following each gang: whether it has started, needs repair or must be rolled back; its status."""

from collections.abc import Iterable

from berth.ledger.holds import State
from berth.ledger.index.gang_members import Standing
from berth.model.gangs import Gang, GangPhase, GangStatus
from berth.model.pods import DEFAULT_QUEUE, GangKey
from berth.model.times import NEVER
from berth.scheduler.decisions import Evict, Victim
from berth.scheduler.planning.job import gang_problem, limit_report, queue_problem
from berth.scheduler.state import failures
from berth.scheduler.state.context import GANG_STARTED, Context, GangMemory
from berth.scheduler.state.gang_info import STARTED, Roster, roster


def follow(context: Context, keys: Iterable[GangKey]) -> None:
    for key in keys:
        found = roster(context.ledger, key)
        if key not in context.ledger.members:
            context.attempted.pop(key, None)
        if not found.count(Standing.RUNNING, Standing.ASSUMED) or not key[0]:
            context.gangs.pop(key, None)
            context.gang_alarms.set(key, NEVER)
            continue
        new, at_minimum = key not in context.gangs, found.at_minimum
        memory = context.gangs.setdefault(key, GangMemory())
        memory.repairing = bool(found.count(Standing.RUNNING)) and not at_minimum
        if at_minimum or found.gang is None or found.count(Standing.SUCCEEDED):
            memory.reached, memory.starting_since = memory.reached or at_minimum, None
        elif new and any(
            p.report and p.report.message.endswith(GANG_STARTED) for p in found.waiting
        ):
            memory.reached = memory.repairing
        elif new and _was_interrupted(found):
            memory.starting_since = context.now
        since = NEVER if memory.starting_since is None else memory.starting_since
        deadline = since + context.settings.gangs.start_timeout
        if deadline <= context.now:
            deadline = _roll_back(context, found)
        context.gang_alarms.set(key, deadline)


def publish(context: Context, keys: Iterable[GangKey]) -> None:
    ledger = context.ledger
    for key in keys:
        for group in (ledger.groups.by_uid[uid] for uid in ledger.groups_named[key]):
            found = Roster(ledger, key, group)
            schedulers = found.schedulers
            if any(map(ledger.serves, schedulers)) if schedulers else context.settings.primary:
                with failures.Contained(context, group):
                    context.write_status(group, _status(context, found, group))


def _was_interrupted(found: Roster) -> bool:
    """After a restart: a member that was there before the others bound is no replacement."""
    first_bound = min((pod.started or pod.created for pod in found.running), default=-NEVER)
    return any(pod.created <= first_bound for pod in found.waiting + found.assumed)


def _roll_back(context: Context, found: Roster) -> float:
    """Returns when to look again: a Binding whose outcome is unknown has to be waited for."""
    ledger = context.ledger
    if any(ledger.state(pod.uid) is State.BINDING for pod in found.assumed):
        return context.now + 1
    del context.gangs[found.key]
    message = f"Gang {found.name} did not reach its minimum in time and is rolled back"
    if unbound := found.assumed + found.waiting:
        failures.fail(context, unbound, "GangRolledBack", message)
    victims = tuple(Victim(pod, None, "GangRolledBack", message) for pod in found.running)
    for victim in victims:
        ledger.set_eviction(victim.pod.uid, victim.pod.uid)
    if victims:
        context.decisions.append(Evict((), victims))
    return NEVER


def _status(context: Context, found: Roster, group: Gang) -> GangStatus:
    running, succeeded, failed = map(found.count, (*STARTED, Standing.FAILED))
    counts = running, succeeded, failed
    unfinished = found.count(Standing.RUNNING, Standing.ASSUMED, Standing.WAITING)
    if found.at_minimum:
        return GangStatus(GangPhase.RUNNING if unfinished else GangPhase.FINISHED, *counts)
    if not unfinished and group.status and group.status.phase is GangPhase.FINISHED:
        return group.status
    if refusal := _refusal(context, group):
        return GangStatus(GangPhase.REFUSED, *counts, refusal)
    if failed and not unfinished:
        return GangStatus(GangPhase.FAILED, *counts)
    first = next(iter(found.members(Standing.WAITING)), None)
    report = context.memory(first).report if first else None
    phase = GangPhase.SCHEDULING
    if found.need(Standing.ASSUMED, Standing.WAITING):
        phase = GangPhase.GATHERING
    return GangStatus(phase, *counts, report.message if report else "")


def _refusal(context: Context, group: Gang) -> str:
    """Admission holds no room, so it fails only for a group that its queue could never run."""
    queue, accounts = group.queue or DEFAULT_QUEUE, context.ledger.accounts
    if report := queue_problem(context, queue, group.namespace):
        return report.message
    for name in accounts.paths[queue]:
        for resource, limit in accounts.queues[name].limit.items():
            if group.min_resources.get(resource, 0) > limit:
                return limit_report(context, name, resource).message
    return gang_problem(group)
