"""Taking up the holds that waiting tasks' statuses show, after a restart."""

from collections.abc import Iterator
from operator import attrgetter

from berth.ledger.devices.window import ACTUAL, Window
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model import sentences
from berth.model.claims import own_key
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.pods import Pod
from berth.model.tasks import FOR_ROOM, Reason, Task
from berth.model.times import NEVER
from berth.placement.devices import held as held_devices
from berth.placement.filter import PodFilter
from berth.scheduler.binding import allocation, devices, recheck
from berth.scheduler.controllers import expected_members, moves
from berth.scheduler.planning import reservation_match
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors


def recover(context: Context) -> None:
    """Promises first, since one may have taken an assumed pod's place."""
    ledger = context.ledger
    for pod in sorted((each for each in ledger.pods if each.node), key=attrgetter("created")):
        context.profile.learn(pod.requests)
    recover_demand(ledger)
    recorded = sorted(recorded_holds(ledger), key=lambda each: not each[1].pipelined)
    for task, hold in recorded:
        # The order within one second is lost, but it had come before those without a hold.
        context.queue.info(task).arrival = 0
        if hold.pipelined:
            with Transaction(ledger) as transaction:
                transaction.hold(task.uid, hold)
                transaction.commit()
            # Its victims may have gone, and left their attachments behind.
            if ledger.storage.needs(task).members:
                ledger.expect_detaches(hold.node)
        elif isinstance(task, Pod):
            with IsolateErrors(context, task):
                _recover_assumed(context, task, hold)
    context.gangs.expectations = expected_members.recover(ledger)
    context.moves = moves.recover(ledger)


def recover_demand(ledger: Ledger) -> None:
    """Leave out the pods that were not demand, or shares would shift until all had been tried."""
    starting = {task.gang_key for task, _ in recorded_holds(ledger) if task.gang}
    for pod in ledger.pods:
        if pod.pending and pod.condition and not pod.record.hold:
            reason = pod.condition.reason
            is_for_room = reason in FOR_ROOM or reason in ("", "SchedulingGated")
            # An elastic member that waits for its gang's minimum to bind is demand too.
            is_for_room |= reason == Reason.GANG and pod.gang_key in starting
            ledger.set_blocked(pod.uid, pod.record.too_large or not is_for_room)


def recorded_holds(ledger: Ledger) -> Iterator[tuple[Task, Hold]]:
    """Each waiting task's hold as its status shows it. An assumed one is ALLOCATED."""
    for pod in ledger.pods:
        if not pod.node and (hold := pod.record.hold) and ledger.is_pending_for_us(pod):
            status = hold.status if hold.pipelined else TaskStatus.ALLOCATED
            yield pod, hold._replace(status=status, since=hold.since or ledger.now)
        elif pod.devices and (node := devices.allocated_node(ledger, pod)):
            # Claims that have been written say as much as a record would.
            yield pod, Hold(Allocation(node), TaskStatus.ALLOCATED, ledger.now)
    for reservation in ledger.reservations.effective.values():
        task, node = reservation.template, reservation.status.nominated
        if node and ledger.is_pending_for_us(task):
            said = task.condition and sentences.read_condition(task.condition).hold
            cause = said.cause if said else PipelineCause.RELEASE
            yield task, Hold(Allocation(node), TaskStatus.PIPELINED, ledger.now, cause)


def _recover_assumed(context: Context, pod: Pod, hold: Hold) -> None:
    """Keep it only if it still fits: the last leader may have released it and not yet said so."""
    ledger, node_info = context.ledger, context.ledger.nodes.live(hold.node)
    pod_filter = PodFilter(ledger, pod)
    if node_info is None or not pod_filter.finds_volumes(node_info):
        return
    if not _terms_stand(ledger, pod, hold, node_info):
        return
    with Transaction(ledger) as transaction:
        if (held := allocation.reserve(pod_filter, node_info, hold.allocation, ACTUAL)) is None:
            return
        transaction.hold(pod.uid, hold._replace(allocation=held))
        promised_away = node_info.overcommitted(pod.requests)
        if held.devices:
            source = [own_key(held.source.uid)] if held.source else []
            window = Window(until=-NEVER)
            promised_away |= bool(held_devices.problem(ledger, pod, held, window, source))
        if promised_away or recheck.first_misfit(ledger, [pod], peers=False):
            return
        transaction.commit()
    allocation.pre_bind(ledger, context.sink, pod)


def _terms_stand(ledger: Ledger, pod: Pod, hold: Hold, node_info: NodeInfo) -> bool:
    """Whether the hold's Reservation and loan are known and still apply."""
    if hold.source:
        return hold.from_operating_pod or hold.source.uid in ledger.reservations.terms
    if pod.record.has_terms:
        return True
    # If it may have had either, a new attempt finds them again.
    reserved = reservation_match.is_required(pod) or reservation_match.matching_reservations(
        ledger, pod
    )
    return not (reserved or node_info.held_ahead)
