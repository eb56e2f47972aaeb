"""Turning chosen victims into a decision, and dealing with one that could not be evicted."""

from collections.abc import Iterable, Iterator

from berth.ledger.holds import PipelineCause
from berth.model.pods import GangKey, Pod
from berth.scheduler.decisions import Evict, Victim
from berth.scheduler.preemption import pdb
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state import failures
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info

_SPARED_FOR = 60.0


def emit_evictions(
    context: Context,
    promised: Iterable[Pod],
    taken: Iterable[tuple[VictimGroup, Pod]],
    hand_overs: Iterable[tuple[Pod, Pod]] = (),
) -> bool:
    """Returns whether anybody is evicted; taking over a promise evicts nobody."""
    victims = [victim for group, pod in taken if not group.hold for victim in _victims(group, pod)]
    pdb.record(context, (victim.pod for victim in victims))
    for occupant, owner in hand_overs:
        message = f"Handed over to {_who(owner)}"
        victims.append(Victim(occupant, owner, "HandedOver", message, handed_over=True))
    if victims:
        context.gang_infos.clear()
        context.decisions.append(Evict(tuple(pod.uid for pod in promised), tuple(victims)))
    return bool(victims)


def recover(context: Context) -> None:
    """After a restart, finish evicting a gang of which only a part had been deleted."""
    marked = (pod for pod in context.ledger.pods if pod.evicted_for and pod.running)
    _evict_rest_of_gang(context, {pod.gang_key for pod in marked})


def on_eviction_failed(context: Context, victim: str, message: str | None) -> None:
    """With a message the victim itself was refused. Without, it was merely no longer wanted."""
    ledger = context.ledger
    preemptor = ledger.preemptor_of.get(victim)
    if preemptor is None:
        return
    ledger.set_eviction(victim, None)
    ledger.changes.events.add(("evicted", preemptor))
    survivor = ledger.pods.by_uid[victim]
    pdb.forget_eviction(context, survivor)
    if key := survivor.gang_key:
        ledger.changes.gangs.add(key)
    if message is None:
        return
    context.eviction_backoff[victim] = context.now + _SPARED_FOR
    context.step_alarms.no_later("evictions", context.eviction_backoff[victim])
    if (pod := ledger.task(preemptor)) and preemptor in ledger.holds:
        members = get_gang_info(ledger, key).waiting if (key := pod.gang_key) else [pod]
        failures.unreserve_and_back_off(context, members or [pod], "EvictionFailed", message)


def expire(context: Context) -> None:
    """Look again at those who wait, once a pod is no longer spared or a budget has settled."""
    ended = [uid for uid, time in context.eviction_backoff.items() if time <= context.now]
    for uid in ended:
        del context.eviction_backoff[uid]
    _evict_rest_of_gang(context, {pod.gang_key for pod in map(context.ledger.task, ended) if pod})
    context.step_alarms.no_later("refresh", context.now)
    due = min([pdb.expire(context), *context.eviction_backoff.values()])
    context.step_alarms.set("evictions", max(due, context.now + 1))


def _evict_rest_of_gang(context: Context, keys: Iterable[GangKey | None]) -> None:
    """All members are marked before the first is deleted, so an unmarked one shows a stale mark."""
    ledger = context.ledger
    for found in (get_gang_info(ledger, key) for key in keys if key):
        left = found.running
        if found.at_minimum or not left or not all(pod.evicted_for for pod in left):
            continue
        victims = []
        for pod in left:
            ledger.set_eviction(pod.uid, pod.evicted_for)
            preemptor = ledger.task(pod.evicted_for)
            message = "Evicted with the rest of its gang"
            if preemptor and preemptor is not pod:
                message += f", for {_who(preemptor)}"
            victims.append(Victim(pod, preemptor, "EvictedWithGang", message))
        context.decisions.append(Evict((), tuple(victims)))


def _victims(group: VictimGroup, preemptor: Pod) -> Iterator[Victim]:
    for pod in group.pods:
        message = f"Preempted by {_who(preemptor)} on node {pod.node}"
        if group.overstayed:
            message += ", whose room it had borrowed"
        elif group.cause is PipelineCause.RECLAIM:
            message += f", as queue {group.queue} is over its share"
        yield Victim(pod, preemptor, "Preempted", message)


def _who(pod: Pod) -> str:
    if pod.template:
        return f"Reservation {pod.name}"
    return f"pod {pod.path}" + (f" of gang {pod.gang.name}" if pod.gang else "")
