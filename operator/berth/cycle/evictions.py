"""Turning chosen victims into a decision, and dealing with one that could not be evicted."""

from collections.abc import Iterable, Iterator

from berth.cycle import binding, budgets
from berth.cycle.context import Context
from berth.cycle.decisions import Evict, Victim
from berth.cycle.preempt import Unit
from berth.cycle.rosters import roster
from berth.ledger.holds import Cause
from berth.model.pods import Pod

_SPARED_FOR = 60.0


def decide(
    context: Context,
    promised: Iterable[Pod],
    taken: Iterable[tuple[Unit, Pod]],
    hand_overs: Iterable[tuple[Pod, Pod]] = (),
) -> bool:
    """Returns whether anybody is evicted; taking over a promise evicts nobody."""
    victims = [victim for unit, pod in taken if not unit.promise for victim in _victims(unit, pod)]
    budgets.record(context, (victim.pod for victim in victims))
    for occupant, owner in hand_overs:
        message = f"Handed over to {_who(owner)}"
        victims.append(Victim(occupant, owner, "HandedOver", message, handed_over=True))
    if victims:
        context.rosters.clear()
        context.decisions.append(Evict(tuple(pod.uid for pod in promised), tuple(victims)))
    return bool(victims)


def resume(context: Context) -> None:
    """After a restart, finish evicting a gang of which only a part had been deleted."""
    ledger = context.ledger
    marked = [pod for pod in ledger.pods if pod.evicted_for and pod.running and pod.gang]
    for key in {pod.gang_key for pod in marked if pod.gang_key}:
        if not roster(ledger, key).at_minimum:
            victims = []
            for pod in (pod for pod in marked if pod.gang_key == key):
                ledger.set_eviction(pod.uid, pod.evicted_for)
                message = "Evicted with the rest of its gang"
                victims.append(Victim(pod, ledger.task(pod.evicted_for), "Preempted", message))
            context.decisions.append(Evict((), tuple(victims)))


def failed(context: Context, victim: str, message: str | None) -> None:
    """Without a message the eviction was merely no longer wanted."""
    ledger = context.ledger
    beneficiary = ledger.evictions.get(victim)
    if beneficiary is None:
        return
    ledger.set_eviction(victim, None)
    ledger.changes.topics.add(("evicted", beneficiary))
    if message is None:
        return
    context.spared = {uid: time for uid, time in context.spared.items() if time > context.now}
    context.spared[victim] = context.now + _SPARED_FOR
    if (pod := ledger.task(beneficiary)) and beneficiary in ledger.holds:
        members = roster(ledger, key).waiting if (key := pod.gang_key) else [pod]
        binding.fail(context, members or [pod], "EvictionFailed", message)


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
