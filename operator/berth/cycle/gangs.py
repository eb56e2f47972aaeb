"""Following each gang: whether it has started, needs repair or must be rolled back; its status."""

from collections.abc import Iterable

from berth.cycle import binding
from berth.cycle.context import Context, GangMemory
from berth.cycle.decisions import Evict, Victim
from berth.cycle.jobs import gang_problem, limit_report, queue_problem
from berth.cycle.rosters import Roster, roster
from berth.ledger.holds import State
from berth.model.gangs import Gang, GangPhase, GangStatus
from berth.model.pods import DEFAULT_QUEUE, GangKey
from berth.model.times import NEVER


def follow(context: Context, keys: Iterable[GangKey]) -> None:
    for key in keys:
        found = roster(context.ledger, key)
        if not (found.running or found.assumed) or not key[0]:
            context.gangs.pop(key, None)
            context.gang_alarms.set(key, NEVER)
            continue
        memory = context.gangs.setdefault(key, GangMemory())
        at_minimum = found.at_minimum
        memory.repairing = bool(found.running) and not at_minimum
        if at_minimum or found.gang is None or found.succeeded:
            memory.reached, memory.starting_since = memory.reached or at_minimum, None
        elif not memory.reached and memory.starting_since is None and _was_interrupted(found):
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
            found = roster(ledger, key)
            members = [pod for pod in map(ledger.task, ledger.members[key]) if pod]
            mine = any(ledger.serves(pod.scheduler) for pod in members)
            if mine or (not members and context.settings.primary):
                found.gang = group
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
        binding.fail(context, unbound, "GangRolledBack", message)
    for pod in found.running:
        ledger.set_eviction(pod.uid, pod.uid)
    victims = tuple(Victim(pod, None, "GangRolledBack", message) for pod in found.running)
    context.decisions.append(Evict((), victims))
    return NEVER


def _status(context: Context, found: Roster, group: Gang) -> GangStatus:
    counts = len(found.running), len(found.succeeded), len(found.failed)
    unfinished = found.running or found.assumed or found.waiting
    if found.at_minimum and found.started:
        return GangStatus(GangPhase.RUNNING if unfinished else GangPhase.FINISHED, *counts)
    if not unfinished and group.status and group.status.phase is GangPhase.FINISHED:
        return group.status
    if refusal := _refusal(context, group):
        return GangStatus(GangPhase.REFUSED, *counts, refusal)
    if found.failed and not unfinished:
        return GangStatus(GangPhase.FAILED, *counts)
    reports = (context.memory(pod).report for pod in found.waiting)
    message = next((report.message for report in reports if report), "")
    complete = not found.shortfall(found.started + found.assumed + found.waiting)
    return GangStatus(GangPhase.SCHEDULING if complete else GangPhase.GATHERING, *counts, message)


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
