"""The sentences that say why a gang waits."""

from typing import NamedTuple

from berth.ledger.events import WakeEvent
from berth.ledger.index.gang_members import MemberState
from berth.ledger.transaction import Transaction
from berth.model.pods import ExpectedMember
from berth.model.resources import describe
from berth.model.tasks import Reason, Task
from berth.model.times import NEVER, timestamp
from berth.placement import domains
from berth.placement.base import View
from berth.placement.filter import OUTSIDE_DOMAIN, PodFilter
from berth.scheduler.decisions import Event
from berth.scheduler.planning import topology
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.shortfall import Misfit, Shortfall
from berth.scheduler.planning.tree import Group
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import STARTED

_REASONS_SHOWN = 3
_RESTART_TRIED_EVERY = 30.0


class Cause(NamedTuple):
    reason: Reason
    message: str
    could_fit: bool = True
    """Room that comes free might be enough."""
    until: float = NEVER
    wake_events: frozenset[WakeEvent] = frozenset()


def no_room(context: Context, job: Job, stranded: tuple[Task, Cause] | None) -> Cause:
    """`stranded` is a member that fits on no node even alone, and the reason for that."""
    assert job.gang_info is not None
    name, shortfall = job.gang_info.name, Shortfall(context, job)
    if stranded and not isinstance(stranded[0], ExpectedMember):
        task, cause = stranded
        if job.is_all_or_nothing:
            cause = _and(
                cause, f"Gang {name} waits as a whole: its member {task.name} fits on no node."
            )
    elif (retry := context.gangs.searches.get(job.gang_info.key)) is not None:
        # More nodes would end the search, but an autoscaler is not asked before the longest.
        reason = Reason.UNSCHEDULABLE if retry.is_spent else Reason.GANG
        message = f"The search for a way to place gang {name} ran out of steps."
        message += " It may fit, and is tried again."
        return Cause(reason, message, until=retry.at)
    else:
        cause = Cause(Reason.UNSCHEDULABLE, _together(job))
    if level := shortfall.unknown_level():
        what = f"Nothing defines {level}" if " " in level else f'No node has the label "{level}"'
        message = f"{what}, which gang {name} requires."
        return (
            _and(cause, message)._replace(could_fit=False)
            if stranded
            else Cause(Reason.GANG, message, False)
        )
    if not stranded or isinstance(stranded[0], ExpectedMember):
        cause = _with_misfit(context, job, shortfall, cause)
    if cause.could_fit and (group := shortfall.too_large()):
        where = (
            f"No {group.required.domains.level}" if group.required else "The nodes that it may use"
        )
        can = "could ever" if group.required else "could never"
        if not (group.rows and group.required):
            cause = _and(
                cause, f"{where} {can} hold {_title(group)}, even with nothing else there."
            )
        cause = cause._replace(could_fit=False)
    return cause


def warn_of_unmet(context: Context, job: Job, first: Task) -> None:
    """Say what a gang that is about to start asked for and does not get."""
    ledger, gang_info = context.ledger, job.gang_info
    if gang_info is None or job.elastic:
        return
    for level in {rule.preferred for _, rule in gang_info.rules(first) if rule.preferred}:
        if level.name and not domains.hierarchy(ledger, level).domains.ids.any():
            message = f'No node has the label "{level}", which gang {gang_info.name} prefers.'
            context.sink.emit(Event(first, "InvalidAnnotation", message))
    if not gang_info.count(*STARTED) and any(e.uid not in ledger.holds for e in gang_info.expected):
        message = f"No node suits the members of gang {gang_info.name} that come later"
        context.sink.emit(
            Event(first, "NoRoomHeld", f"{message}, so no room is held for them yet.")
        )


def stuck(context: Context, job: Job) -> tuple[str, float]:
    """What to add for a gang that cannot be repaired in its domain, and when to look again."""
    state = context.gangs.by_key.get(job.gang_info.key) if job.gang_info else None
    if not (state and state.stuck_since is not None and (place := confinement(job))):
        return "", NEVER
    message = f" The gang is stuck below its minimum: its running members keep it in {place}."
    if not (job.gang and job.gang.options.restarts):
        return message, NEVER
    due, now = state.stuck_since + context.ledger.settings.gangs.restart_after, context.ledger.now
    if now < due:
        return f"{message} From {timestamp(due)} it is restarted if all of it fits elsewhere.", due
    return f"{message} It is restarted once all of it fits elsewhere.", now + _RESTART_TRIED_EVERY


def confinement(job: Job) -> str:
    """The narrowest domain to which running members tie one that the job needs, if there is any."""
    gang_info, found = job.gang_info, ""
    if gang_info is None or job.elastic or not gang_info.count(MemberState.RUNNING):
        return found
    nodes = gang_info.ledger.nodes
    for task in {task.gang and task.gang.subgroups: task for task in job.needed()}.values():
        for path, rule in gang_info.rules(task):
            running = (
                gang_info.index.of(path).in_state(MemberState.RUNNING) if rule.required else ()
            )
            rows = [each.row for each in map(nodes.live, {t.node for t in running}) if each]
            level = rule.required and domains.hierarchy(gang_info.ledger, rule.required).domains
            if level and (pinned := topology.pinned(level, rows)):
                found = f"{level.level} {level.names[pinned]}"
        if found:
            break
    return found


def _together(job: Job) -> str:
    assert job.gang_info is not None
    gang_info, required = job.gang_info, job.gang_info.topology.required
    domain = f" within one {required}" if required else ""
    if job.elastic:
        what = f" for its {job.path[-1]}" if job.path else ""
        return f"There is no room beside gang {gang_info.name}{what}{domain}."
    size = len(job.missing) + gang_info.count(*STARTED, MemberState.ASSUMED)
    return f"There is no room for all {size} members of gang {gang_info.name}{domain}."


def _with_misfit(context: Context, job: Job, shortfall: Shortfall, cause: Cause) -> Cause:
    with Transaction(context.ledger) as transaction:
        if (misfit := shortfall.misfit(transaction)) is None:
            return cause
        diagnosis = PodFilter(context.ledger, misfit.task, misfit.within).diagnose(View.FUTURE)
    reasons = [each for each, _ in diagnosis.reasons.most_common() if each != OUTSIDE_DOMAIN]
    why = f": {', '.join(sorted(reasons[:_REASONS_SHOWN]))}" if reasons else ""
    cause, task = (
        cause._replace(reason=diagnosis.reason, wake_events=diagnosis.wake_events),
        misfit.task,
    )
    if not isinstance(task, ExpectedMember):
        return _and(cause, f"{_where(misfit)} {task.name} does not fit{why}.")
    # The pods that exist do fit, so with no placeholders an autoscaler would add no node.
    if not context.ledger.settings.autoscaling.max_placeholders:
        cause = cause._replace(reason=Reason.GANG)
    if not (task.is_share and job.gang and job.gang_info):
        return _and(cause, f"{_where(misfit)} {task.name}, which is made later, does not fit{why}.")
    message = f"Gang {job.gang_info.name} needs minResources of {describe(job.gang.min_resources)}."
    where = f"{_where(misfit)} there is" if misfit.group else "The nodes that it can use have"
    return cause._replace(message=f"{message} {where} less to spare{why}.")


def _where(misfit: Misfit) -> str:
    group = misfit.group
    if group is None or group.required is None:
        return "Beside the others,"
    level, whose = group.required.domains.level, f" for {_title(group)}" if group.path else ""
    if group.rows:
        return f"In its {level}{whose}, {misfit.domain},"
    return f"In the best {level}{whose}, {misfit.domain},"


def _title(group: Group) -> str:
    if group.path is None:
        return "the members that have affinity to each other"
    if not group.path:
        return "the gang"
    return group.path[-1] if group.is_segment else f"sub-group {group.path[-1]}"


def _and(cause: Cause, sentence: str) -> Cause:
    return cause._replace(message=f"{cause.message.rstrip('.')}. {sentence}")
