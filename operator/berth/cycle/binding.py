"""From Allocated to Binding, or to Failed: the one path by which an attempt gives its room back."""

from collections.abc import Hashable

from berth.cycle.context import Context, Failure, GangMemory
from berth.cycle.decisions import Bind, BindVolumes, Event
from berth.cycle.rosters import roster
from berth.cycle.waitlist import Wait
from berth.ledger.holds import Hold, State, VolumeChoice
from berth.ledger.ledger import Ledger
from berth.ledger.rolls import Standing
from berth.model.pods import Pod, Reason, Report
from berth.model.resources import total
from berth.model.times import NEVER, timestamp
from berth.placement import claims, eligibility, node_affinity, pod_affinity
from berth.placement.rule import When

_LONGEST_BACKOFF = 30.0
_NODES_REMEMBERED = 16
_GANG_TRIES = 3


def begin(context: Context, members: list[Pod]) -> None:
    """Take newly allocated tasks on: straight to their Bindings, unless volumes come first."""
    holds = context.ledger.holds
    for pod in members:
        context.memory(pod).volumes_written = False
        if holds[pod.uid].volumes:
            context.decisions.append(BindVolumes(pod, holds[pod.uid]))
    key = members[0].gang_key
    if any(holds[pod.uid].volumes for pod in members) or (key and key not in context.rosters):
        advance(context, members[0], fresh=True)
    else:
        _bind(context, members[0])


def advance(context: Context, pod: Pod, *, fresh: bool = False) -> None:
    """Bind an allocated task, with the rest of its gang, once all their volumes are ready."""
    ledger, key = context.ledger, pod.gang_key
    gang = roster(ledger, key) if key else None
    if gang and gang.at_minimum:
        gang = None
    together = gang.assumed if gang else [pod]
    members = [each for each in together if _allocated(context, each)]
    if not members:
        return None
    if gang and (gang.gang is None or gang.need(Standing.ASSUMED)):
        for each in members:
            ledger.set_hold(each.uid, None)
            context.wake(each.uid)
        return None
    in_flight = len(members) < len(together)
    untouched = not (in_flight or (gang and gang.running))
    unready: list[str] = []
    for each in members:
        waits, causes = _volumes(context, each, ledger.holds[each.uid])
        unready += waits
        broken = "" if fresh else _no_longer_fits(ledger, each)
        if causes or broken:
            reason = "PodVolumesBindFailure" if causes else "AssumePodError"
            message = "; ".join(causes) or broken
            return fail(context, members if untouched else [each], reason, message, culprit=each)
    failures = [failure for each in members if (failure := context.memory(each).failure)]
    worst = max(failures, default=None)
    since = min(ledger.holds[each.uid].since for each in members)
    retry_at = max((each.retry_at for each in failures if not fresh), default=0.0)
    if worst and retry_at > since and not (unready or in_flight):
        overdue = context.now >= since + context.settings.gangs.start_timeout
        if overdue or (untouched and worst.tries >= _GANG_TRIES):
            return fail(context, members, "PodBindFailure", worst.message)
    if not (unready or (in_flight and not fresh) or retry_at > context.now):
        if gang and not (memory := context.gangs.setdefault(gang.key, GangMemory())).reached:
            memory.starting_since = memory.starting_since or context.now
        for each in members:
            _bind(context, each)
        return None
    until = since + context.settings.volumes.bind_timeout if unready else retry_at
    for each in members:
        node, report = ledger.holds[each.uid].node, None
        if unready:
            report = Report(
                Reason.VOLUME, f"Placed on {node}, waiting for {', '.join(unready[:3])}."
            )
        topics = {("gang", key), ("room", node), *claims.of(ledger, each).topics}
        topics.update(("volume", name) for _, name in ledger.holds[each.uid].volumes)
        context.park(
            [each], Wait(report, frozenset(topics), until if until > context.now else NEVER)
        )
    return None


def bind_failed(context: Context, pod: Pod, message: str) -> None:
    """The pod is known not to be bound. A gang that is short of its minimum keeps the room."""
    key = pod.gang_key
    if key is None or context.roster(key).at_minimum:
        fail(context, [pod], "PodBindFailure", message)
        return
    _note_failure(context, pod, "PodBindFailure", message, blame_node=True)
    context.ledger.set_state(pod.uid, State.ALLOCATED)
    context.wake(pod.uid)


def volumes_written(context: Context, pod: Pod, error: str) -> None:
    if not error:
        context.memory(pod).volumes_written = True
        context.wake(pod.uid)
        return
    gang = roster(context.ledger, key) if (key := pod.gang_key) else None
    untouched = (
        gang and not gang.running and all(_allocated(context, each) for each in gang.assumed)
    )
    members = gang.assumed if gang and untouched else [pod]
    fail(context, members, "PodVolumesBindFailure", error, culprit=pod)


def fail(
    context: Context, members: list[Pod], reason: str, message: str, culprit: Pod | None = None
) -> None:
    """Release the ask, the allocation and the assumed volumes together, and back off."""
    ledger = context.ledger
    for pod in members:
        blamed = culprit is None or pod.uid == culprit.uid
        text = message if blamed or not culprit else f"gang member {culprit.name}: {message}"
        retry_at = _note_failure(context, pod, reason, text, blame_node=blamed)
        ledger.set_hold(pod.uid, None)
        # Capacity moves with other pods' attempts too, so waking on it would defeat the back-off.
        topics = frozenset(each for each in claims.of(ledger, pod).topics if not _capacity(each))
        context.park([pod], Wait(None, topics, retry_at))
    if key := members[0].gang_key:
        ledger.changes.gangs.add(key)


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


def _allocated(context: Context, pod: Pod) -> bool:
    return context.ledger.state(pod.uid) is State.ALLOCATED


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


def _note_failure(
    context: Context, pod: Pod, reason: str, message: str, *, blame_node: bool
) -> float:
    memory, hold = context.memory(pod), context.ledger.holds.get(pod.uid)
    count, _, nodes, _ = memory.failure or Failure(0, 0.0, (), "")
    if hold and blame_node:
        nodes = (*(name for name in nodes if name != hold.node), hold.node)[-_NODES_REMEMBERED:]
    retry_at = context.now + min(2.0 ** min(count, 10), _LONGEST_BACKOFF)
    memory.failure = Failure(count + 1, retry_at, nodes, message)
    report = Report(Reason.ERROR, f"{reason}: {message}")
    if memory.report != report:
        context.decisions.append(Event(pod, reason, message))
    context.report(pod, report)
    return retry_at


def _capacity(topic: Hashable) -> bool:
    return isinstance(topic, tuple) and topic[0] == "capacity"


def _no_longer_fits(ledger: Ledger, pod: Pod) -> str:
    """Others may have changed the node while the pod waited for its volumes or its gang."""
    if problems := list(filter(None, (overfull(ledger, pod), *claims.of(ledger, pod).problems))):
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


def _volumes(context: Context, pod: Pod, hold: Hold) -> tuple[list[str], list[str]]:
    """The claims that are not bound yet, and every cause for which one never will be."""
    waits, causes = [], []
    written = context.memory(pod).volumes_written
    late = context.now >= hold.since + context.settings.volumes.bind_timeout
    for choice in hold.volumes:
        name = f'persistentvolumeclaim "{choice.claim.name}"'
        state = _volume(context.ledger, choice, hold.node) if written else ""
        if state or (state == "" and late):
            causes.append(f"{name} {state or 'was not bound in time'}")
        elif state == "":
            waits.append(name)
    return waits, causes


def _volume(ledger: Ledger, choice: VolumeChoice, node: str) -> str | None:
    """None if the claim is ready, the cause if it has failed, and otherwise empty."""
    storage, room = ledger.storage, ledger.nodes.live(node)
    claim = storage.claims.by_uid.get(choice.claim.uid)
    if claim is None or claim.terminating:
        return "was deleted"
    if claim.bound:
        volume = storage.volumes.named(claim.volume)
        if volume is None or room is None:
            return ""
        reaches = node_affinity.matching(ledger.nodes, volume.affinity)[room.row]
        return None if reaches else f'was bound to "{volume.name}", which {node} cannot reach'
    if choice.volume:
        volume = storage.volumes.named(choice.volume)
        return "" if volume and volume.names(claim) else f'lost its volume "{choice.volume}"'
    if not claim.selected_node:
        return f"was refused by its provisioner for node {node}"
    return "" if claim.selected_node == node else f"is being provisioned for {claim.selected_node}"
