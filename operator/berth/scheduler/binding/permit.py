"""From Allocated to Binding: waiting for volumes and for the gang, and retrying for it."""

from collections.abc import Sequence
from typing import NamedTuple

from berth.ledger.holds import State
from berth.ledger.index.gang_members import Standing
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod, Reason, Report
from berth.model.resources import total
from berth.model.times import NEVER, timestamp
from berth.placement import eligibility, pod_affinity
from berth.placement.base import When
from berth.placement.volumes import pvcs
from berth.scheduler.binding import volumes
from berth.scheduler.decisions import Bind, BindVolumes, Event
from berth.scheduler.state.context import Context, GangMemory
from berth.scheduler.state.failures import fail, note
from berth.scheduler.state.gang_info import Roster, roster
from berth.scheduler.state.scheduling_queue import Wait

_GANG_TRIES = 3


class Batch(NamedTuple):
    """The allocated tasks that bind together: one pod, or what a gang needs for its minimum."""

    members: list[Pod]
    gang: Roster | None
    since: float
    in_flight: bool
    """Other members' Bindings are being written."""

    @property
    def untouched(self) -> bool:
        return not (self.in_flight or (self.gang and self.gang.running))

    def fail(self, context: Context, culprit: Pod, reason: str, message: str) -> None:
        """Once a member may be bound, the others keep their room while the culprit tries again."""
        fail(context, self.members if self.untouched else [culprit], reason, message, culprit)


def begin(context: Context, members: list[Pod]) -> None:
    """Take newly allocated tasks on: straight to their Bindings, unless volumes come first."""
    holds, with_volumes = context.ledger.holds, False
    for pod in members:
        context.memory(pod).volumes_written = False
        if holds[pod.uid].volumes:
            context.decisions.append(BindVolumes(pod, holds[pod.uid]))
            with_volumes = True
    key = members[0].gang_key
    if with_volumes or (key and key not in context.rosters):
        advance(context, members[0], fresh=True)
    else:
        _bind(context, members[0])


def advance(context: Context, pod: Pod, *, fresh: bool = False) -> None:
    """Bind an allocated task, with the rest of its gang, once all their volumes are ready."""
    batch = _batch(context, pod)
    members, gang = batch.members, batch.gang
    if gang and (gang.gang is None or gang.need(Standing.ASSUMED)):
        for each in members:
            context.ledger.set_hold(each.uid, None)
            context.wake(each.uid)
        return
    unready: list[str] = []
    for each in members:
        waits, causes = volumes.progress(context, each)
        unready += waits
        if causes:
            batch.fail(context, each, "PodVolumesBindFailure", "; ".join(causes))
            return
        if not fresh and (broken := _no_longer_fits(context.ledger, each)):
            batch.fail(context, each, "AssumePodError", broken)
            return
    if unready:
        _wait(context, members, batch.since + context.settings.volumes.bind_timeout, unready)
    elif fresh:
        _bind_all(context, batch)
    elif batch.in_flight:
        _wait(context, members, NEVER)
    else:
        _retry(context, batch)


def bind_failed(context: Context, pod: Pod, message: str) -> None:
    """The pod is known not to be bound. A gang that is short of its minimum keeps the room."""
    key = pod.gang_key
    if key is None or context.roster(key).at_minimum:
        fail(context, [pod], "PodBindFailure", message)
        return
    note(context, pod, "PodBindFailure", message, blame_node=True)
    context.ledger.set_state(pod.uid, State.ALLOCATED)
    context.wake(pod.uid)


def volumes_written(context: Context, pod: Pod, error: str) -> None:
    if not error:
        context.memory(pod).volumes_written = True
        context.wake(pod.uid)
        return
    _batch(context, pod).fail(context, pod, "PodVolumesBindFailure", error)


def overfull(ledger: Ledger, pod: Pod) -> str:
    """Why the kubelet would refuse an assumed pod by now, if it would."""
    name = ledger.holds[pod.uid].node
    room = ledger.nodes.live(name)
    if room is None:
        return f"node {name} is gone"
    short = [key for key in pod.requests if room.now[key] > room.allocatable.get(key, 0)]
    if short:
        real = total(charge.now for charge in room.charges.values() if not charge.pod.template)
        short = [key for key in short if real[key] > room.allocatable.get(key, 0)]
    return f"node {name} no longer has enough {', '.join(short)}" if short else ""


def _batch(context: Context, pod: Pod) -> Batch:
    ledger, key = context.ledger, pod.gang_key
    gang = roster(ledger, key) if key else None
    if gang and gang.at_minimum:
        gang = None
    together = gang.assumed if gang else [pod]
    members = [each for each in together if ledger.state(each.uid) is State.ALLOCATED]
    since = min((ledger.holds[each.uid].since for each in members), default=context.now)
    return Batch(members, gang, since, len(members) < len(together))


def _retry(context: Context, batch: Batch) -> None:
    """Bind, unless Bindings of this batch have failed: then back off, and in the end give up."""
    failures = (context.memory(pod).failure for pod in batch.members)
    recent = [each for each in failures if each and each.retry_at > batch.since]
    if not recent:
        _bind_all(context, batch)
        return
    worst, retry_at = max(recent), max(each.retry_at for each in recent)
    overdue = context.now >= batch.since + context.settings.gangs.start_timeout
    if batch.gang and (overdue or (batch.untouched and worst.tries >= _GANG_TRIES)):
        fail(context, batch.members, "PodBindFailure", worst.message)
    elif retry_at > context.now:
        _wait(context, batch.members, retry_at)
    else:
        _bind_all(context, batch)


def _wait(context: Context, members: list[Pod], until: float, unready: Sequence[str] = ()) -> None:
    for pod in members:
        hold, report = context.ledger.holds[pod.uid], None
        if unready:
            message = f"Placed on {hold.node}, waiting for {', '.join(unready[:3])}."
            report = Report(Reason.BINDING_VOLUMES, message)
        topics = {
            ("gang", pod.gang_key),
            ("room", hold.node),
            *pvcs.of(context.ledger, pod).topics,
        }
        topics.update(("volume", name) for _, name in hold.volumes)
        context.park(
            [pod], Wait(report, frozenset(topics), until if until > context.now else NEVER)
        )


def _bind_all(context: Context, batch: Batch) -> None:
    if batch.gang and batch.members:
        memory = context.gangs.setdefault(batch.gang.key, GangMemory())
        if not memory.reached and memory.starting_since is None:
            memory.starting_since = context.now
    for pod in batch.members:
        _bind(context, pod)


def _bind(context: Context, pod: Pod) -> None:
    context.ledger.set_state(pod.uid, State.BINDING)
    context.waitlist.remove(pod.uid)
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
    if problems := list(filter(None, (overfull(ledger, pod), *pvcs.of(ledger, pod).problems))):
        return "; ".join(problems)
    room = ledger.nodes.rooms[ledger.holds[pod.uid].node]
    source = ledger.charges[pod.uid].inside
    with ledger.without([pod.uid, source]):
        for refusal in (
            *eligibility.refusals(ledger, pod.constraints.nodes),
            *pod_affinity.repulsions(ledger, pod, When.NOW),
        ):
            if refusal.nodes[room.row]:
                return f"{room.name} is now one of the {refusal.reason}"
    return ""
