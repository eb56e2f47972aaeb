"""Turning chosen victims into decisions, and dealing with one that could not be evicted."""

from collections import Counter
from collections.abc import Iterable

from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.gangs import GangKey
from berth.model.holds import PipelineCause
from berth.model.maintenance import MaintenanceWindow
from berth.model.pods import ExpectedMember, Pod
from berth.model.record import Eviction
from berth.model.tasks import Task
from berth.model.times import NEVER, timestamp
from berth.scheduler.decisions import Event, Evict, Victim
from berth.scheduler.preemption.preemptor import VictimsFor
from berth.scheduler.preemption.reclaim import Ground
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state import failures
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import GangInfo, get_gang_info

_EVICTION_BACKOFF = 60.0


def emit_evictions(
    context: Context,
    promised: Iterable[Task],
    chosen: VictimsFor,
    hand_overs: Iterable[tuple[Pod, Task]] = (),
) -> None:
    """Act on victims that have been committed. One that only loses a hold is tried again."""
    ledger, victims = context.ledger, []
    for group, preemptor in chosen.items():
        if group.cause is PipelineCause.MOVE:
            victims.append(_moved(context, ledger.pods.by_uid[group.tasks[0].uid], preemptor))
            continue
        if group.hold is None:
            victims += _preempted(ledger, group, preemptor)
            continue
        for task in group.tasks:
            context.queue.activate(task.uid)
            if not group.hold.pipelined:
                message = f"Preempted by {_who(preemptor)} on node {group.node} before it was bound"
                context.sink.emit(Event(task, "Preempted", message, warning=False))
    for occupant, owner in hand_overs:
        message = f"Handed over to {_who(owner)}"
        eviction = Eviction(owner.uid)
        victims.append(Victim(occupant, owner, "HandedOver", message, eviction, handed_over=True))
    if victims:
        uids = tuple(task.uid for task in promised)
        context.sink.emit(Evict(uids, _with_gang_sizes(ledger, victims)))


def evict_for_maintenance(context: Context, pods: list[Pod], window: MaintenanceWindow) -> None:
    """They go together, through the Eviction API, so that budgets hold in either mode."""
    ledger, eviction = context.ledger, Eviction(window.uid)
    with Transaction(ledger) as transaction:
        for pod in pods:
            transaction.evict(pod.uid, window.uid)
        transaction.commit()
    message = f"Evicted for MaintenanceWindow {window.name}, from {timestamp(window.starts)}"
    victims = [
        Victim(
            pod,
            None,
            "Maintenance",
            message,
            eviction,
            by_eviction_api=True,
            recorded=_is_recorded(ledger, pod),
        )
        for pod in pods
    ]
    context.sink.emit(Evict((), _with_gang_sizes(ledger, victims)))


def evict_rest_of_gang(context: Context, pods: list[Pod], rolled_back: str = "") -> None:
    """Evict what runs of a gang that is below its minimum.

    Either an eviction of it was cut short, or `rolled_back` says why it is given up.
    """
    ledger, victims = context.ledger, []
    with Transaction(ledger) as transaction:
        for pod in pods:
            # At least one member is missing, so a later look finds fewer than `gang_size`.
            eviction = Eviction(pod.uid if rolled_back else pod.evicted_for, len(pods) + 1)
            transaction.evict(pod.uid, eviction.preemptor)
            if rolled_back:
                victims.append(Victim(pod, None, "GangRolledBack", rolled_back, eviction))
                continue
            preemptor, message = ledger.task(pod.evicted_for), "Evicted with the rest of its gang"
            if preemptor and preemptor is not pod:
                message += f", for {_who(preemptor)}"
            victim = Victim(pod, preemptor, "EvictedWithGang", message, eviction)
            strict = ledger.budgets.strict or pod.evicted_for in ledger.maintenance_windows.by_uid
            victims.append(victim._replace(by_eviction_api=strict))
        transaction.commit()
    if victims:
        context.sink.emit(Evict((), tuple(victims)))


def is_cut_short(gang_info: GangInfo) -> bool:
    """Whether the gang was to be evicted entirely, and only some of its members were deleted.

    All are marked before the first is deleted, so with an unmarked one nobody was.
    """
    if gang_info.at_minimum or not (left := gang_info.running):
        return False
    marks = [pod.record.eviction for pod in left]
    return all(each and (each.gang_size is None or each.gang_size > len(left)) for each in marks)


def on_eviction_failed(context: Context, victim: str, message: str | None) -> None:
    """With a message the victim itself was refused. Without, it was merely no longer wanted."""
    ledger = context.ledger
    if (preemptor := ledger.preemptor_of.get(victim)) is None:
        return
    with Transaction(ledger) as transaction:
        transaction.evict(victim, None)
        transaction.commit()
    if message is None:
        return
    ledger.back_off_eviction(victim, ledger.now + _EVICTION_BACKOFF)
    if (
        (task := ledger.task(preemptor))
        and (hold := ledger.holds.get(preemptor))
        and hold.pipelined
    ):
        members = get_gang_info(ledger, key).waiting if (key := task.gang_key) else [task]
        failures.unreserve_and_back_off(context, members or [task], "EvictionFailed", message)


def _preempted(ledger: Ledger, group: VictimGroup, preemptor: Task) -> list[Victim]:
    victims, eviction, strict = [], Eviction(preemptor.uid), ledger.budgets.strict
    for task in group.tasks:
        pod, message = ledger.pods.by_uid[task.uid], _message(ledger, group, task, preemptor)
        recorded = _is_recorded(ledger, pod)
        victims.append(
            Victim(pod, preemptor, "Preempted", message, eviction, False, strict, recorded)
        )
    return victims


def _moved(context: Context, pod: Pod, preemptor: Task) -> Victim:
    """A move is optional, so it keeps to disruption budgets in either mode."""
    node = context.ledger.holds[context.moves.open[pod.uid].stand_in].node
    message = f"Moved from {pod.node} to {node}, to make room for {_who(preemptor)}"
    return Victim(pod, preemptor, "Moved", message, Eviction(preemptor.uid), by_eviction_api=True)


def _is_recorded(ledger: Ledger, pod: Pod) -> bool:
    return pod.gang is not None or ledger.is_responsible_for(pod.scheduler)


def _with_gang_sizes(ledger: Ledger, victims: list[Victim]) -> tuple[Victim, ...]:
    """The victims of a gang that is left with no running member go together."""
    counts = Counter(victim.pod.gang_key for victim in victims if victim.pod.gang)
    sizes: dict[GangKey | None, int] = {
        key: count
        for key, count in counts.items()
        if key and not ledger.gangs.members(key).in_state(MemberState.RUNNING)
    }
    return tuple(
        victim._replace(eviction=Eviction(victim.eviction.preemptor, size))
        if sizes and (size := sizes.get(victim.pod.gang_key))
        else victim
        for victim in victims
    )


def _message(ledger: Ledger, group: VictimGroup, victim: Task, preemptor: Task) -> str:
    message = f"Preempted by {_who(preemptor)} on node {victim.node}"
    if group.overstayed:
        charges = [ledger.charges[task.uid] for task in group.tasks]
        if any(each.is_overdue for each in charges):
            return f"{message}, as it ran longer than the maxRuntime of queue {group.queue}"
        if any(each.lent_until != NEVER for each in charges):
            return f"{message}, whose room it had borrowed"
        return f"{message}, which was booked over it"
    if group.cause is PipelineCause.RECLAIM:
        over = group.cost.ground is Ground.OVER_SHARE
        why = "is over its share" if over else "has more than it deserves"
        return f"{message}, as queue {group.queue} {why}"
    return message


def _who(task: Task) -> str:
    if not isinstance(task, Pod):
        return f"Reservation {task.name}"
    if isinstance(task, ExpectedMember) and task.gang:
        return f"a coming member of gang {task.namespace}/{task.gang.name}"
    return f"pod {task.path}" + (f" of gang {task.gang.name}" if task.gang else "")
