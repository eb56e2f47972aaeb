"""A move's life: its replacement takes the room that is held, or the room is released."""

from collections.abc import Iterable
from operator import attrgetter

from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.constraints import UNCONSTRAINED, Constraints, NodeRules, Toleration
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.moves import Move
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import fits
from berth.model.tasks import Timing
from berth.model.times import NEVER
from berth.scheduler.planning.admission import can_be_tried
from berth.scheduler.state.context import Context
from berth.scheduler.state.move_state import MoveState, replaces


def reconcile(context: Context, changed: Iterable[str]) -> list[str]:
    """Run before any pod is placed. Returns the pods whose records may have to change."""
    ledger, state, recorders = context.ledger, context.moves, list[str]()
    if not (state.open or state.by_job):
        return recorders
    pods = _arrivals(context, changed)
    for move in list(state.open.values()):
        old = ledger.pods.by_uid.get(move.pod.uid)
        called_off = bool(old and old.running and old.uid not in ledger.preemptor_of)
        ready = (each for each in pods if _takes(ledger, each, move))
        taker = state.replacements.get(move.pod.uid)
        if new := None if called_off or taker else next(ready, None):
            _pass_on(ledger, move, new)
            context.queue.activate(new.uid)
            state.replacements[move.pod.uid] = new.uid
        elif called_off or move.until <= ledger.now or (taker and taker not in ledger.holds):
            _pass_on(ledger, move, None)
            recorders += state.close(move, happened=not called_off)
    for uid, moves in list(state.by_job.items()):
        pod = ledger.pods.by_uid.get(uid)
        is_open = any(each.until for each in moves.values())
        if not (pod and moves and (pod.pending or is_open)):
            del state.by_job[uid]
        elif is_open and pod.record.moves != state.recorded(ledger, pod):
            recorders.append(uid)  # A destination has changed.
    for uid in filter(context.queue.unschedulable.__contains__, recorders):
        context.set_condition(ledger.pods.by_uid[uid], context.sink.statuses[uid].condition)
    return recorders


def next_deadline(state: MoveState) -> float:
    return min((each.until for each in state.open.values()), default=NEVER)


def recover(ledger: Ledger) -> MoveState:
    """Hold again the room that records list. Call it once the pods' own holds are taken up.

    A pod that was not deleted is no longer being moved. Its job plans again, and prefers it.
    """
    state, taken = MoveState(), set[str]()
    for pod in ledger.pods:
        for move in pod.record.moves if ledger.is_responsible_for(pod.scheduler) else ():
            old = ledger.pods.by_uid.get(move.pod.uid)
            if (old and old.running) or move.pod.uid in state.open:
                continue
            if move.until > ledger.now and not _has_replacement(ledger, move, taken):
                _hold_again(ledger, pod, move, old or _newest_of(ledger, move.controller))
                state.add(pod.uid, move)
            else:
                state.add(pod.uid, move.over())
    return state


def _arrivals(context: Context, changed: Iterable[str]) -> list[Pod]:
    ledger, state = context.ledger, context.moves
    pods = filter(None, map(ledger.pods.by_uid.get, dict.fromkeys((*state.arrived, *changed))))
    moves = state.open.values()
    found = [e for e in pods if e.pending and any(replaces(e, move) for move in moves)]
    state.arrived = {each.uid: None for each in found}
    return found


def _takes(ledger: Ledger, pod: Pod, move: Move) -> bool:
    """Its claims are made after it, and an attempt without them would give the room up."""
    waits = ledger.is_pending_for_us(pod) and pod.uid not in ledger.holds
    is_alike = replaces(pod, move) and fits(pod.stated_requests, dict(move.requests))
    return waits and is_alike and can_be_tried(ledger, pod)


def _pass_on(ledger: Ledger, move: Move, replacement: Pod | None) -> None:
    """The replacement gets the room as its promise, which its first attempt then promotes."""
    hold = ledger.holds.get(move.stand_in)
    with Transaction(ledger) as transaction:
        transaction.expect(move.stand_in, None)
        if replacement and hold:
            transaction.hold(replacement.uid, hold._replace(allocation=Allocation(hold.node)))
        transaction.commit()


def _has_replacement(ledger: Ledger, move: Move, taken: set[str]) -> bool:
    """Whether one already has the room. Each pod counts for one move."""
    there = ledger.nodes.by_name.get(move.node)
    for charge in there.charges.values() if there else ():
        pod = charge.task
        if type(pod) is Pod and pod.uid not in taken and replaces(pod, move):
            taken.add(pod.uid)
            return True
    return False


def _newest_of(ledger: Ledger, controller: str) -> Pod | None:
    made = (each for each in ledger.pods if each.controller and each.controller.uid == controller)
    return max(made, key=attrgetter("created"), default=None)


def _hold_again(ledger: Ledger, job: Pod, move: Move, model: Pod | None) -> None:
    """Its rules are not recorded, so it stays on its node and keeps out what `model` would."""
    rules = NodeRules(tolerations=(Toleration(operator="Exists"),), pinned_to=move.node)
    own = model.constraints if model else UNCONSTRAINED
    task = ExpectedMember(
        uid=move.stand_in,
        name=move.pod.name,
        namespace=move.pod.namespace,
        requests=dict(move.requests),
        labels=model.labels if model else {},
        constraints=Constraints(rules, ports=own.ports, anti_affinity=own.anti_affinity),
        created=move.since,
        scheduler=job.scheduler,
        priority=move.priority,
        can_preempt=False,
        queue=move.queue,
        timing=Timing(hold_after=NEVER, deadline=move.until),
        is_sized=True,
    )
    node_info = ledger.nodes.live(move.node)
    if node_info and fits(task.requests, node_info.future()):
        with Transaction(ledger) as transaction:
            transaction.expect(task.uid, task)
            hold = Hold(Allocation(move.node), TaskStatus.PIPELINED, ledger.now, PipelineCause.MOVE)
            transaction.hold(task.uid, hold)
            transaction.commit()
