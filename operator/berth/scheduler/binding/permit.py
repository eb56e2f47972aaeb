"""From Allocated to Binding: waiting for volumes and for the gang, and retrying for it."""

from collections.abc import Sequence
from typing import NamedTuple

from berth.ledger.holds import TaskStatus
from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.model.resources import total
from berth.model.times import NEVER, timestamp
from berth.placement import eligibility, pod_affinity
from berth.placement.base import View
from berth.placement.volumes import pvcs
from berth.scheduler.binding import volumes
from berth.scheduler.decisions import Bind, BindVolumes, Event
from berth.scheduler.state.context import Context, GangState
from berth.scheduler.state.failures import record_failure, unreserve_and_back_off
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.scheduler.state.scheduling_queue import WaitCondition

_GANG_TRIES = 3


class BindGroup(NamedTuple):
    """The allocated tasks that bind together: one pod, or what a gang needs for its minimum."""

    members: list[Pod]
    gang: GangInfo | None
    since: float
    in_flight: bool
    """Other members' Bindings are being written."""

    @property
    def none_bound(self) -> bool:
        return not (self.in_flight or (self.gang and self.gang.running))

    def fail(self, context: Context, culprit: Pod, reason: str, message: str) -> None:
        """Once a member may be bound, the others keep their room while the culprit tries again."""
        unreserve_and_back_off(
            context, self.members if self.none_bound else [culprit], reason, message, culprit
        )


def start_binding(context: Context, members: list[Pod]) -> None:
    """Take newly allocated tasks on: straight to their Bindings, unless volumes come first."""
    holds, with_volumes = context.ledger.holds, False
    for pod in members:
        context.info(pod).volumes_written = False
        if holds[pod.uid].volumes:
            context.decisions.append(BindVolumes(pod, holds[pod.uid]))
            with_volumes = True
    key = members[0].gang_key
    if with_volumes or (key and key not in context.gang_infos):
        try_bind(context, members[0], fresh=True)
    else:
        _bind(context, members[0])


def try_bind(context: Context, pod: Pod, *, fresh: bool = False) -> None:
    """Bind an allocated task, with the rest of its gang, once all their volumes are ready."""
    group = _group_of(context, pod)
    members, gang = group.members, group.gang
    if gang and (gang.gang is None or gang.missing(MemberState.ASSUMED)):
        for each in members:
            context.ledger.set_hold(each.uid, None)
            context.activate(each.uid)
        return
    unready: list[str] = []
    for each in members:
        waits, causes = volumes.check_bindings(context, each)
        unready += waits
        if causes:
            group.fail(context, each, "PodVolumesBindFailure", "; ".join(causes))
            return
        if not fresh and (broken := _no_longer_fits(context.ledger, each)):
            group.fail(context, each, "AssumePodError", broken)
            return
    if unready:
        _wait(context, members, group.since + context.settings.volumes.bind_timeout, unready)
    elif fresh:
        _bind_all(context, group)
    elif group.in_flight:
        _wait(context, members, NEVER)
    else:
        _retry(context, group)


def bind_failed(context: Context, pod: Pod, message: str) -> None:
    """The pod is known not to be bound. A gang that is short of its minimum keeps the room."""
    key = pod.gang_key
    if key is None or context.gang_info(key).at_minimum:
        unreserve_and_back_off(context, [pod], "PodBindFailure", message)
        return
    record_failure(context, pod, "PodBindFailure", message, blame_node=True)
    context.ledger.set_state(pod.uid, TaskStatus.ALLOCATED)
    context.activate(pod.uid)


def volumes_written(context: Context, pod: Pod, error: str) -> None:
    if not error:
        context.info(pod).volumes_written = True
        context.activate(pod.uid)
        return
    _group_of(context, pod).fail(context, pod, "PodVolumesBindFailure", error)


def admission_error(ledger: Ledger, pod: Pod) -> str:
    """Why the kubelet would refuse an assumed pod by now, if it would."""
    name = ledger.holds[pod.uid].node
    node_info = ledger.nodes.live(name)
    if node_info is None:
        return f"node {name} is gone"
    short = [
        key for key in pod.requests if node_info.from_idle[key] > node_info.allocatable.get(key, 0)
    ]
    if short:
        real = total(
            charge.from_idle for charge in node_info.charges.values() if not charge.pod.template
        )
        short = [key for key in short if real[key] > node_info.allocatable.get(key, 0)]
    return f"node {name} no longer has enough {', '.join(short)}" if short else ""


def _group_of(context: Context, pod: Pod) -> BindGroup:
    ledger, key = context.ledger, pod.gang_key
    gang = get_gang_info(ledger, key) if key else None
    if gang and gang.at_minimum:
        gang = None
    together = gang.assumed if gang else [pod]
    members = [each for each in together if ledger.state(each.uid) is TaskStatus.ALLOCATED]
    since = min((ledger.holds[each.uid].since for each in members), default=context.now)
    return BindGroup(members, gang, since, len(members) < len(together))


def _retry(context: Context, group: BindGroup) -> None:
    """Bind, unless Bindings of this batch have failed: then back off, and in the end give up."""
    failures = (context.info(pod).backoff for pod in group.members)
    recent = [each for each in failures if each and each.retry_at > group.since]
    if not recent:
        _bind_all(context, group)
        return
    worst, retry_at = max(recent), max(each.retry_at for each in recent)
    overdue = context.now >= group.since + context.settings.gangs.start_timeout
    if group.gang and (overdue or (group.none_bound and worst.tries >= _GANG_TRIES)):
        unreserve_and_back_off(context, group.members, "PodBindFailure", worst.message)
    elif retry_at > context.now:
        _wait(context, group.members, retry_at)
    else:
        _bind_all(context, group)


def _wait(context: Context, members: list[Pod], until: float, unready: Sequence[str] = ()) -> None:
    for pod in members:
        hold, condition = context.ledger.holds[pod.uid], None
        if unready:
            message = f"Placed on {hold.node}, waiting for {', '.join(unready[:3])}."
            condition = ScheduledCondition(Reason.BINDING_VOLUMES, message)
        events = {
            ("gang", pod.gang_key),
            ("room", hold.node),
            *pvcs.of(context.ledger, pod).wake_events,
        }
        events.update(("volume", name) for _, name in hold.volumes)
        context.park(
            [pod],
            WaitCondition(condition, frozenset(events), until if until > context.now else NEVER),
        )


def _bind_all(context: Context, group: BindGroup) -> None:
    if group.gang and group.members:
        info = context.gangs.setdefault(group.gang.key, GangState())
        if not info.started and info.starting_since is None:
            info.starting_since = context.now
    for pod in group.members:
        _bind(context, pod)


def _bind(context: Context, pod: Pod) -> None:
    context.ledger.set_state(pod.uid, TaskStatus.BINDING)
    context.scheduling_queue.remove(pod.uid)
    hold = context.ledger.holds[pod.uid]
    context.decisions.append(Bind(pod, hold))
    if hold.borrowed_until != NEVER:
        due = "as soon as the holder is ready"
        if hold.borrowed_until > context.now:
            due = f"if it outlives its run time or {timestamp(hold.borrowed_until)}"
        message = f"Borrows room on {hold.node} that is held for another. It is evicted {due}."
        context.decisions.append(Event(pod, "Backfilled", message, warning=False))


def _no_longer_fits(ledger: Ledger, pod: Pod) -> str:
    """Others may have changed the node while the pod waited for its volumes or its gang."""
    if problems := list(
        filter(None, (admission_error(ledger, pod), *pvcs.of(ledger, pod).problems))
    ):
        return "; ".join(problems)
    node_info = ledger.nodes.by_name[ledger.holds[pod.uid].node]
    source = ledger.charges[pod.uid].reservation_uid
    with ledger.excluding([pod.uid, source]):
        for failure in (
            *eligibility.refusals(ledger, pod.constraints.nodes),
            *pod_affinity.anti_affinity_filter(ledger, pod, View.IDLE),
        ):
            if failure.nodes[node_info.row]:
                return f"{node_info.name} is now one of the {failure.reason}"
    return ""
