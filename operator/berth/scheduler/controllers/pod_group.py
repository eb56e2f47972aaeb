"""Each PodGroup's status."""

from collections.abc import Iterable

from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang, GangPhase, GangStatus
from berth.model.tasks import DEFAULT_QUEUE, GangKey
from berth.scheduler.planning.admission import gang_problem, limit_condition, queue_problem
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.scheduler.state.gang_info import STARTED, GangInfo


def update_status(context: Context, keys: Iterable[GangKey]) -> None:
    ledger = context.ledger
    for key in keys:
        for group in (ledger.pod_groups.by_uid[uid] for uid in ledger.pod_groups_named[key]):
            gang_info = GangInfo(ledger, key, group)
            # A group with no members names no scheduler, so it is the primary instance's.
            if any(map(ledger.is_responsible_for, gang_info.schedulers or {""})):
                with IsolateErrors(context, group):
                    context.sink.write_status(group, _status(context, gang_info, group))


def _status(context: Context, gang_info: GangInfo, group: Gang) -> GangStatus:
    running, succeeded, failed = map(gang_info.count, (*STARTED, MemberState.FAILED))
    counts = running, succeeded, failed
    unfinished = gang_info.count(MemberState.RUNNING, MemberState.ASSUMED, MemberState.WAITING)
    if gang_info.at_minimum:
        return GangStatus(GangPhase.RUNNING if unfinished else GangPhase.FINISHED, *counts)
    if not unfinished and group.status and group.status.phase is GangPhase.FINISHED:
        return group.status
    if refusal := _refusal(context.ledger, group):
        return GangStatus(GangPhase.REFUSED, *counts, refusal)
    if failed and not unfinished:
        return GangStatus(GangPhase.FAILED, *counts)
    first = next(iter(gang_info.members(MemberState.WAITING)), None)
    condition = context.sink.condition_of(first) if first else None
    phase = GangPhase.SCHEDULING
    if gang_info.missing(MemberState.ASSUMED, MemberState.WAITING):
        phase = GangPhase.GATHERING
    return GangStatus(phase, *counts, condition.message if condition else "")


def _refusal(ledger: Ledger, group: Gang) -> str:
    """Why the group's queue could never run it. Admission holds no capacity."""
    queue, queues = group.queue or DEFAULT_QUEUE, ledger.queues
    if condition := queue_problem(ledger, queue, group.namespace):
        return condition.message
    for name in queues.ancestors[queue]:
        for resource, limit in queues.by_name[name].limit.items():
            if group.min_resources.get(resource, 0) > limit:
                return limit_condition(ledger, name, resource).message
    return gang_problem(group)
