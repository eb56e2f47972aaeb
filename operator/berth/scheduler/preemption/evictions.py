"""Turning chosen victims into a decision, and dealing with one that could not be evicted."""

from collections.abc import Iterable, Iterator

from berth.ledger.holds import Cause
from berth.model.pods import GangKey, Pod
from berth.scheduler.decisions import Evict, Victim
from berth.scheduler.preemption import pdb
from berth.scheduler.preemption.victims import Unit
from berth.scheduler.state import failures
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import roster

_SPARED_FOR = 60.0


def decide(
    context: Context,
    promised: Iterable[Pod],
    taken: Iterable[tuple[Unit, Pod]],
    hand_overs: Iterable[tuple[Pod, Pod]] = (),
) -> bool:
    """Returns whether anybody is evicted; taking over a promise evicts nobody."""
    victims = [victim for unit, pod in taken if not unit.promise for victim in _victims(unit, pod)]
    pdb.record(context, (victim.pod for victim in victims))
    for occupant, owner in hand_overs:
        message = f"Handed over to {_who(owner)}"
        victims.append(Victim(occupant, owner, "HandedOver", message, handed_over=True))
    if victims:
        context.rosters.clear()
        context.decisions.append(Evict(tuple(pod.uid for pod in promised), tuple(victims)))
    return bool(victims)


def resume(context: Context) -> None:
    """After a restart, finish evicting a gang of which only a part had been deleted."""
    marked = (pod for pod in context.ledger.pods if pod.evicted_for and pod.running)
    _finish(context, {pod.gang_key for pod in marked})


def failed(context: Context, victim: str, message: str | None) -> None:
    """With a message the victim itself was refused. Without, it was merely no longer wanted."""
    ledger = context.ledger
    beneficiary = ledger.evictions.get(victim)
    if beneficiary is None:
        return
    ledger.set_eviction(victim, None)
    ledger.changes.topics.add(("evicted", beneficiary))
    survivor = ledger.pods.by_uid[victim]
    pdb.take_back(context, survivor)
    if key := survivor.gang_key:
        ledger.changes.gangs.add(key)
    if message is None:
        return
    context.spared[victim] = context.now + _SPARED_FOR
    context.step_alarms.no_later("evictions", context.spared[victim])
    if (pod := ledger.task(beneficiary)) and beneficiary in ledger.holds:
        members = roster(ledger, key).waiting if (key := pod.gang_key) else [pod]
        failures.fail(context, members or [pod], "EvictionFailed", message)


def expire(context: Context) -> None:
    """Look again at those who wait, once a pod is no longer spared or a budget has settled."""
    ended = [uid for uid, time in context.spared.items() if time <= context.now]
    for uid in ended:
        del context.spared[uid]
    _finish(context, {pod.gang_key for pod in map(context.ledger.task, ended) if pod})
    context.step_alarms.no_later("refresh", context.now)
    due = min([pdb.expire(context), *context.spared.values()])
    context.step_alarms.set("evictions", max(due, context.now + 1))


def _finish(context: Context, keys: Iterable[GangKey | None]) -> None:
    """All members are marked before the first is deleted, so an unmarked one shows a stale mark."""
    ledger = context.ledger
    for found in (roster(ledger, key) for key in keys if key):
        left = found.running
        if found.at_minimum or not left or not all(pod.evicted_for for pod in left):
            continue
        victims = []
        for pod in left:
            ledger.set_eviction(pod.uid, pod.evicted_for)
            beneficiary = ledger.task(pod.evicted_for)
            message = "Evicted with the rest of its gang"
            if beneficiary and beneficiary is not pod:
                message += f", for {_who(beneficiary)}"
            victims.append(Victim(pod, beneficiary, "EvictedWithGang", message))
        context.decisions.append(Evict((), tuple(victims)))


def _victims(unit: Unit, beneficiary: Pod) -> Iterator[Victim]:
    for pod in unit.pods:
        message = f"Preempted by {_who(beneficiary)} on node {pod.node}"
        if unit.overstayed:
            message += ", whose room it had borrowed"
        elif unit.cause is Cause.RECLAIM:
            message += f", as queue {unit.queue} is over its share"
        yield Victim(pod, beneficiary, "Preempted", message)


def _who(pod: Pod) -> str:
    if pod.template:
        return f"Reservation {pod.name}"
    return f"pod {pod.path}" + (f" of gang {pod.gang.name}" if pod.gang else "")
