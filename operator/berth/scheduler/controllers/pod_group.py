"""Each PodGroup's status, and whether it is Berth's to write."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from berth.ledger.index.gang_members import Members, MemberState
from berth.ledger.ledger import Ledger
from berth.model.flavors import ALL_NODES
from berth.model.gangs import Gang, GangKey, GangPhase, GangStatus
from berth.model.objects import KOORDINATOR_GANGS, KUBERNETES_GANGS, PLUGINS, VOLCANO, ObjectRef
from berth.model.tasks import DEFAULT_QUEUE
from berth.model.workloads import Workload
from berth.scheduler.decisions import ReadOwner
from berth.scheduler.planning.admission import gang_problem, queue_problem
from berth.scheduler.quota.limits import PassedLimit
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.util.containers import Deadlines

UNCLAIMED_SECONDS = 5.0
"""How long another scheduler has to write the status of a group that names none."""
OWNER_SECONDS = 30.0
"""How long the read of its owner is waited for."""


@dataclass
class _EmptyGroup:
    """What is known of whose a group with no members is."""

    seen_at: float
    owner: ObjectRef | None = None
    awaits_owner: bool = False
    schedulers: frozenset[str] = frozenset()
    """Those that its owner names."""


class PodGroupController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._empty: dict[str, _EmptyGroup] = {}
        self.deadlines: Deadlines[GangKey] = Deadlines()

    def update_status(self, keys: Iterable[GangKey], gone: Iterable[str]) -> None:
        context, ledger = self._context, self._context.ledger
        for uid in gone if self._empty else ():
            self._empty.pop(uid, None)
        for key in {*keys, *self.deadlines.due(ledger.now)}:
            for group in (ledger.pod_groups.by_uid[uid] for uid in ledger.pod_groups_named[key]):
                with IsolateErrors(context, group):
                    gang_info, members = _members(ledger, key, group)
                    if not self._is_ours(key, members, group):
                        continue
                    status: GangStatus | None = _status(context, gang_info, members, group)
                    if status and group.group == KUBERNETES_GANGS:
                        status = _as_kubernetes_has_it(status, group)
                    if status:
                        context.sink.write_status(group, status)

    def on_owner_read(self, decision: ReadOwner, owner: Workload | None) -> None:
        group = decision.target
        if (empty := self._empty.get(group.uid)) and empty.owner == decision.owner:
            empty.awaits_owner, empty.schedulers = False, owner.schedulers if owner else frozenset()
            self.deadlines.set((group.namespace, group.name), self._context.ledger.now)

    def _is_ours(self, key: GangKey, members: Members[Any], group: Gang) -> bool:
        """Some operators create no pods until a group is admitted, so an empty one counts too."""
        ledger = self._context.ledger
        if (Gang, group.group) in ledger.unavailable:
            return False
        if members.schedulers or group.group == KUBERNETES_GANGS:
            return any(map(ledger.is_responsible_for, members.schedulers))
        if group.group == VOLCANO and ledger.settings.replaces_volcano:
            return True
        if (empty := self._empty.get(group.uid)) is None or empty.owner != group.owner:
            empty = self._empty[group.uid] = _EmptyGroup(ledger.now, group.owner, bool(group.owner))
            if group.owner:
                self._context.sink.emit(ReadOwner(group, group.owner))
        if empty.schedulers:
            return any(map(ledger.is_responsible_for, empty.schedulers))
        if group.foreign_status or not ledger.settings.primary:
            return False
        unclaimed_at = empty.seen_at + (OWNER_SECONDS if empty.awaits_owner else UNCLAIMED_SECONDS)
        if ledger.now < unclaimed_at:
            self.deadlines.no_later(key, unclaimed_at)
        return ledger.now >= unclaimed_at


def _members(ledger: Ledger, key: GangKey, group: Gang) -> tuple[GangInfo, Members[Any]]:
    """A group that starts together with others, or a basic one, is part of another gang."""
    pod = ledger.pods.by_uid.get(next(iter(ledger.pods_of[group.key]), ""))
    if pod and pod.gang and pod.gang_key and not pod.gang.api_group:
        gang_info = get_gang_info(ledger, pod.gang_key)
        return gang_info, gang_info.index.of(
            pod.gang.subgroups[0].path if pod.gang.namespace else ()
        )
    return GangInfo(ledger, key, group), ledger.gangs.members(key)


def _as_kubernetes_has_it(status: GangStatus, group: Gang) -> GangStatus | None:
    """It has one condition, which since v1alpha3 never goes back from True. None leaves it."""
    was_scheduled = group.status and group.status.phase is GangPhase.RUNNING
    if status.phase in (GangPhase.RUNNING, GangPhase.FINISHED):
        return GangStatus(GangPhase.RUNNING)
    if not status.message or (was_scheduled and not group.api_version.endswith("/v1alpha2")):
        return None
    phase = GangPhase.REFUSED if status.phase is GangPhase.REFUSED else GangPhase.SCHEDULING
    return GangStatus(phase, message=status.message)


def _status(
    context: Context, gang_info: GangInfo, members: Members[Any], group: Gang
) -> GangStatus:
    in_phase = members.in_phase
    counts = in_phase("Running"), in_phase("Succeeded"), in_phase("Failed")
    unfinished = gang_info.count(MemberState.RUNNING, MemberState.ASSUMED, MemberState.WAITING)
    finished = group.status and group.status.phase is GangPhase.FINISHED
    if group.status and finished and not (unfinished or gang_info.at_minimum):
        return group.status
    if group.group in (PLUGINS, KOORDINATOR_GANGS):
        return GangStatus(_plugins_phase(group.minimum, members.size, *counts), *counts)
    if gang_info.at_minimum:
        return GangStatus(GangPhase.RUNNING if unfinished else GangPhase.FINISHED, *counts)
    if refusal := _refusal(context.ledger, group):
        return GangStatus(GangPhase.REFUSED, *counts, refusal)
    if gang_info.count(MemberState.FAILED) and not unfinished:
        return GangStatus(GangPhase.FAILED, *counts)
    first = next(iter(gang_info.members(MemberState.WAITING)), None)
    condition = context.sink.condition_of(first) if first else None
    phase = GangPhase.SCHEDULING
    if gang_info.missing(MemberState.ASSUMED, MemberState.WAITING):
        phase = GangPhase.GATHERING
    return GangStatus(phase, *counts, condition.message if condition else "")


def _plugins_phase(minimum: int, pods: int, running: int, succeeded: int, failed: int) -> GangPhase:
    """By the rules of scheduler-plugins' controller, which may be writing the same status."""
    if pods < minimum:
        return GangPhase.GATHERING
    if succeeded >= minimum:
        return GangPhase.FINISHED
    if failed and running + succeeded + failed >= minimum:
        return GangPhase.FAILED
    return GangPhase.RUNNING if running + succeeded >= minimum else GangPhase.SCHEDULING


def _refusal(ledger: Ledger, group: Gang) -> str:
    """Why the group's queue could never run it. Admission holds no capacity."""
    queue, queues = group.queue or DEFAULT_QUEUE, ledger.queues
    if condition := queue_problem(ledger, queue, group.namespace):
        return condition.message
    for limit in (each for each in queues.limits.get(queue, ()) if each.scope == ALL_NODES):
        for resource, amount in limit.amounts.items():
            if group.min_resources.get(resource, 0) > amount:
                return PassedLimit(limit, resource).condition.message
    return gang_problem(group)
